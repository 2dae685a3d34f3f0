//! Reading intents: their alignment, their rank, their feedback, their tree and their history.

mod alignment;
mod feedback;
mod rank;
mod report;
mod tree;

pub(super) use alignment::alignment;
pub use alignment::{Alignment, Judged};
pub use feedback::{Heard, ListFeedback};
pub(super) use feedback::{cause_of, open_feedback};
pub(super) use rank::rank_of;
pub use rank::{InForce, Rank, Share, ShowPolicy};
pub use report::{IntentReport, ReportIntent, Revision};
pub use tree::{Branch, Tree};
