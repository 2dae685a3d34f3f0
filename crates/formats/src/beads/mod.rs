//! The `issues.jsonl` of the beads tracker.
//!
//! An epic or any other parent is an intent, and every other issue a job. What has no field of
//! ours stays in the record's origin, so that an export gives it back.

mod export;
mod import;
mod row;

pub(crate) use export::export;
pub use import::BeadsImport;
pub(crate) use import::import;
pub(crate) use row::Row;

const FORMAT: &str = "beads";
