//! What a ledger needs of a database that holds its transactions in place of a folder.

use std::time::Duration;

/// Transactions, numbered from 1 without gaps, of which none is visible before the one ahead of it.
pub trait Log: Send + Sync {
    /// Returns what tells it from every other.
    fn name(&self) -> &str;

    /// Returns whether its user acts on what it reads, so that an old answer is worse than none.
    fn is_at_work(&self) -> bool;

    /// Returns the rows after a number that fit in so many bytes; from [`Page::BULK`] on, at least
    /// the first.
    fn page(&self, after: i64, bytes: usize) -> Result<Page, Trouble>;

    fn get(&self, id: &str) -> Result<Option<String>, Trouble>;

    /// Returns once all of it is on disk, or false if another writer has come first.
    fn add(&self, addition: Addition<'_>) -> Result<bool, Trouble>;
}

/// A transaction, as its file would have it.
pub struct Row {
    pub id: String,
    pub text: String,
}

pub struct Page {
    /// The last number that there is.
    pub head: i64,
    /// How often rows have been edited.
    pub rewrites: i64,
    /// The id of the row that the page comes after.
    pub anchor: Option<String>,
    pub rows: Vec<(i64, Row)>,
}

impl Page {
    pub const BULK: usize = 4 << 20;
    /// How many numbers a page of that size looks at.
    pub const ROWS: i64 = 4000;
}

#[derive(Default)]
pub struct Addition<'a> {
    /// One whose id is there already is left out.
    pub new: &'a [Row],
    pub edited: &'a [Row],
    /// The head that its writer has seen, if it rests on that.
    pub after: Option<i64>,
    /// If it is overtaken, how long other writers are to wait for its next try.
    pub turn: Duration,
}

/// Why a database did not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Trouble {
    pub kind: TroubleKind,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TroubleKind {
    /// It cannot be reached now.
    Away,
    /// It went away during a write, which may have arrived.
    Unsure,
    /// What this worker held has gone to others.
    Lost,
    Refused,
}

impl Trouble {
    pub fn refused(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: TroubleKind::Refused, message: message.into(), hint: hint.into() }
    }

    pub fn lost() -> Self {
        let message = "this worker was silent for too long, and its work has gone to others";
        Self { kind: TroubleKind::Lost, ..Self::refused(message, "see `warrant agent runs`") }
    }
}
