//! What is kept of runs: journals, the folder that holds them, and what can be read from them.

mod entry;
mod journal;
mod report;
mod runs;
mod state;

pub(crate) use entry::{Ending, FORMAT, Fact, Opening};
pub use entry::{Failure, Spent, Status, Wait, WaitKind};
pub use journal::Journal;
pub(crate) use journal::Trace;
pub use report::{Course, Report, Step};
pub(crate) use runs::private_folder;
pub use runs::{Runs, Signal};
