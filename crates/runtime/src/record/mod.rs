//! What is kept of runs: journals, the folder or database that holds them, and what can be read from them.

mod entry;
mod file;
mod journal;
mod report;
mod runs;
mod served;
mod shared;
mod sheet;

pub(crate) use entry::{Ending, Entry, FORMAT, Fact, Opening};
pub use entry::{Failure, Origin, Spent, Status, Transfer, Wait, WaitKind};
pub use journal::Journal;
pub(crate) use journal::Trace;
pub use report::{Course, Report, Step};
pub use runs::{Runs, Signal};
pub use served::Lane;
pub use shared::troubled;
