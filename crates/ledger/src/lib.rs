//! Immutable transaction files, and a disposable SQLite index over them.
//!
//! The files are the only source of truth. A [`Ledger`] notices which of them were added or
//! removed, keeps every [`Version`] of every record in the index, and hands each difference to a
//! [`Projection`], which derives its own tables in the same SQLite transaction. This crate knows
//! that a record has an id and revisions, and nothing of what it means.

mod error;
mod fill;
mod folder;
mod history;
mod index;
mod ledger;
mod scan;
mod stamp;
mod transaction;
mod writer;

pub use error::{Error, Result};
pub use fill::{Batch, Projection};
pub use folder::{FOLDER_SIZE, write_atomically};
pub use history::{Entry, History, Problem, Version, heads};
pub use ledger::{Ledger, Progress};
pub use scan::Depth;
pub use stamp::{Stamp, summarise};
pub use transaction::{
    Change, FORMAT, Fault, MAX_DEPTH, MAX_TRANSACTION_BYTES, Transaction, digest, is_name,
    name_from, random_name,
};
pub use writer::Writer;
