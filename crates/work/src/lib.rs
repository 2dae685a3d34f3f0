//! Where agents meet the ledger.
//!
//! [`Books`] is a workspace as the runtime sees it: the gate, and the ledger's tools. [`Work`] takes
//! ready jobs, gives each to a worker, runs its checks, and files what was learned.

mod assign;
mod attempt;
mod books;
mod desk;
mod evaluation;
mod judge;
mod planning;
mod shift;
mod taking;
mod tools;

pub use books::Books;
pub use evaluation::{Recorded, record_evaluation};
pub use shift::{Ending, Handled, Outcome, Progress, Work, Worked};
use warrant_core::Error;

/// Returns the runtime's refusal as the ledger's.
pub fn refusal(error: warrant_runtime::Error) -> Error {
    Error::refused(error.message, error.hint)
}
