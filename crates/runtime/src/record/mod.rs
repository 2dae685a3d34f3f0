//! What is kept of runs: journals, the folder that holds them, and what can be read from them.

mod entry;
mod journal;
mod report;
mod runs;

pub(crate) use entry::{Ending, Entry, FORMAT, Fact, Opening};
pub use entry::{Failure, Origin, Spent, Status, Transfer, Wait, WaitKind};
pub use journal::Journal;
pub(crate) use journal::Trace;
pub use report::{Course, Report, Step};
pub(crate) use runs::publish;
pub use runs::{Runs, Signal};
