//! Errors that say what failed and what to do next.

use warrant_ledger::{Error as LedgerError, Trouble, TroubleKind};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request cannot be met. Nothing was written.
    #[error("{message}")]
    Refused { message: String, hint: String },
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A read found that the index must change. The workspace runs it again under the lock.
    #[doc(hidden)]
    #[error("the index must be brought up to date first")]
    NeedsLock,
}

impl Error {
    pub fn refused(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Refused { message: message.into(), hint: hint.into() }
    }

    /// Says where in the input a refusal arose.
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Refused { message, hint } => Self::refused(format!("{place}: {message}"), hint),
            other => other,
        }
    }

    /// Returns whether the workspace's database cannot be reached.
    pub fn is_away(&self) -> bool {
        matches!(self, Self::Ledger(LedgerError::Shared(trouble)) if trouble.kind == TroubleKind::Away)
    }

    /// Returns whether it went away during a write, which may have arrived.
    pub fn is_unsure(&self) -> bool {
        matches!(self, Self::Ledger(LedgerError::Shared(trouble)) if trouble.kind == TroubleKind::Unsure)
    }

    /// Returns what to do next.
    pub fn hint(&self) -> &str {
        match self {
            Self::Refused { hint, .. } => hint,
            Self::Ledger(LedgerError::NewerFormat { .. }) => {
                "install the latest Warrant with `cargo install`, as its README says"
            }
            Self::Ledger(LedgerError::Shared(trouble)) => &trouble.hint,
            Self::Ledger(LedgerError::Overtaken) => "nothing was written; try again",
            Self::Ledger(LedgerError::TooLarge(_)) => "split it into several writes",
            Self::Ledger(LedgerError::Unreadable(_)) => "flatten that record, then try again",
            Self::Ledger(error) if error.is_unwritable() => {
                "nothing was written; free some space or allow writing there, then try again"
            }
            Self::Ledger(LedgerError::Io { .. }) => "check that path, then try again",
            Self::Ledger(_) | Self::NeedsLock => "delete .warrant/local, then try again",
        }
    }
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        Self::Ledger(trouble.into())
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Ledger(error.into())
    }
}

/// Returns a hint that lists the choices and names the one that `given` is closest to.
pub(crate) fn choose_from<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<_> = choices.into_iter().collect();
    let given = crate::text::clip(given, 64).to_lowercase();
    let scored = choices.iter().map(|choice| (strsim::jaro_winkler(&given, choice), choice));
    match scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, near)) => format!("did you mean `{near}`? Use one of: {}", choices.join(", ")),
        None => format!("use one of: {}", choices.join(", ")),
    }
}
