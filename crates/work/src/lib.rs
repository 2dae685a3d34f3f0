//! Where agents meet the ledger.
//!
//! [`Books`] is a workspace as the runtime sees it: the gate, and the ledger's tools. [`Work`] takes
//! ready jobs, gives each to a worker, runs its checks, and files what was learned.

mod assign;
mod attempt;
mod books;
mod desk;
mod enlist;
mod evaluation;
mod judge;
mod outcome;
mod planning;
mod shift;
mod taking;
mod tools;

pub use books::Books;
pub use evaluation::{Recorded, record_evaluation};
pub use outcome::{Ending, Handled, Outcome, Progress, Worked};
pub use shift::Work;
use warrant_core::Error;

/// Returns the runtime's refusal as the ledger's.
pub fn refusal(error: warrant_runtime::Error) -> Error {
    Error::refused(error.message, error.hint)
}
