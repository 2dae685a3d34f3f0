//! Reading intents: their rank, their feedback, their tree and their history.

mod feedback;
mod rank;
mod report;
mod tree;

pub(super) use feedback::open_feedback;
pub use feedback::{Heard, ListFeedback};
pub(super) use rank::rank_of;
pub use rank::{InForce, ShowPolicy};
pub use report::{IntentReport, ReportIntent, Revision};
pub use tree::{Branch, Tree};
