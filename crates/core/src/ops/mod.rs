//! Every operation: one request type, one reply type, and one implementation for all callers.

mod act;
mod alignment;
mod audit;
mod authority;
mod brief;
mod capture;
mod check;
mod commit;
mod compare;
mod deadlock;
mod describe;
mod drift;
mod exec;
mod forget;
mod gate;
mod glance;
mod goal;
mod hold;
mod input;
mod judges;
mod list;
mod log;
mod loose_ends;
mod merge;
mod plan;
mod reasons;
mod receipt;
mod research;
mod scope;
mod search;
mod show;
mod sync;
mod transfer;
mod verify;
mod watched;
mod why;
mod write;

pub use act::{Act, Action};
pub use alignment::{Alignment, Judged};
pub use audit::{Finding, Level};
pub use authority::{
    Ask, Asked, Decide, Enrol, KeyState, Keyring, Keys, Packet, Passkey, Pending, Review, Revoke,
    Signer,
};
pub use brief::{BRIEF_BYTES, Brief, Briefing, Item, Section};
pub use capture::Capture;
pub use check::{CheckHealth, Group, Health};
pub use compare::Compare;
pub use describe::{Describe, FieldDoc, KindDoc};
pub use drift::{Drift, Handle, Remedy, Signal, Touch, Warning, Warnings};
pub use exec::{Exec, Executed};
pub use forget::{Forget, Forgotten};
pub use gate::gate_line;
pub use glance::{
    Basis, Board, Boarded, Census, Counts, Crumb, Diagram, Goal, Inbox, Limb, Lineage, Needs,
    Noted, Outline, Outlined, Overview, Shelf, Situation, Spot, Tie,
};
pub use goal::{
    Branch, Heard, InForce, IntentReport, ListFeedback, ReportIntent, Revision, ShowPolicy, Tree,
};
pub use input::seconds;
pub use judges::{FindJudges, Judges};
pub use list::{List, Next, Page};
pub use log::{Difference, Log, LoggedChange, LoggedTransaction};
pub use loose_ends::{LooseEnd, LooseEnds};
pub use plan::{Plan, Planned};
pub use reasons::{Part, Reason};
pub use receipt::{Changed, Outcomes, Receipt};
pub use research::{Datum, Entry, Inspect, Lens, Report};
pub use search::{Hit, Hits, Search};
pub use show::{Alternative, FileState, Show, Shown};
pub use sync::{Side, SyncLedger, Synced};
pub use transfer::{Adopted, Imported, Stored};
pub use verify::{Checked, Verified, Verify};
pub use why::{Explanation, Why};
pub use write::{Write, Written};

pub use crate::model::FORGOTTEN;
pub use crate::view::{Rank, Share};
pub use crate::workspace::Operation;

/// Returns the time of a version.
fn timestamp(microseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default()
}
