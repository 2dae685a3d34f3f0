//! The words for how a record stands.

use super::choices;

choices! {
    /// How a record stands now. It is always computed, and never stored in the ledger.
    #[derive(Default)]
    Standing {
        // Claims, from worst to best.
        Refuted, Contested, Suspect, Open, Supported, Reported, Validated, Accepted,
        // Intents and jobs.
        NeedsApproval, Active, Ready, Taken, Blocked, Paused, Done, Achieved, Failed, Abandoned, Dropped,
        // Evidence, runs and results.
        Supports, Contradicts, Succeeded, Passed, Stale, Outdated, Superseded, Mixed, Void,
        Running,
        // Decisions, what awaits one, and keys.
        Pending, Approved, Rejected, Lapsed, Promoted, Enrolled, Revoked,
        // Links between intents, and feedback.
        Holds, Retires, Conflicts, Grounded, Ungrounded,
        // Any record.
        Resolved,
        Retracted, #[default] Noted,
    }
}

/// Whether a standing is good news.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Wary,
    Bad,
    Plain,
}

impl Standing {
    pub fn tone(self) -> Tone {
        match self {
            Self::Validated | Self::Accepted | Self::Achieved | Self::Passed => Tone::Good,
            Self::Suspect
            | Self::Stale
            | Self::Conflicts
            | Self::Blocked
            | Self::Paused
            | Self::Void
            | Self::NeedsApproval
            | Self::Pending
            | Self::Lapsed => Tone::Wary,
            Self::Refuted | Self::Contested | Self::Contradicts | Self::Failed | Self::Rejected => {
                Tone::Bad
            }
            _ => Tone::Plain,
        }
    }

    /// Returns whether a claim of this standing takes those that depend on it down too.
    pub fn has_fallen(self) -> bool {
        matches!(self, Self::Refuted | Self::Contested | Self::Suspect)
    }

    /// Returns whether a claim of this standing stands at least as well as one of another.
    pub fn reaches(self, other: Self) -> bool {
        (other..=Self::Accepted).contains(&self)
    }

    /// Returns whether evidence or a result of this standing speaks for its claim now.
    pub fn speaks_for(self) -> bool {
        matches!(self, Self::Supports | Self::Passed | Self::Reported)
    }

    /// Returns whether a criterion of this standing is met.
    pub fn is_proven(self) -> bool {
        matches!(self, Self::Validated | Self::Accepted)
    }

    /// Returns whether a job or intent of this standing is still to be worked on.
    pub fn is_pending(self) -> bool {
        matches!(
            self,
            Self::NeedsApproval
                | Self::Active
                | Self::Ready
                | Self::Taken
                | Self::Blocked
                | Self::Paused
        )
    }
}
