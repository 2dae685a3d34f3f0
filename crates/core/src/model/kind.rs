//! What is true of kinds and records beyond their fields.

use super::Form::{Command, Text};
use super::{
    Check, CheckResult, Claim, Field, Fields, Id, Intent, Job, Kind, Mode, Record, Review, Run,
};

impl Kind {
    /// The kinds that a human can approve or reject.
    pub const DECIDED: &[Self] =
        &[Self::Claim, Self::Intent, Self::Request, Self::Memory, Self::Link, Self::Policy];

    pub fn field(self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// Returns the field that says what a record of this kind is.
    pub fn title_field(self) -> &'static Field {
        let is_text = |field: &&Field| matches!(field.form, Text | Command);
        self.fields().iter().find(is_text).expect("each kind has a text")
    }

    pub fn is_work(self) -> bool {
        matches!(self, Self::Intent | Self::Job)
    }

    /// Returns whether it bears on the claim or job that it is filed under.
    pub fn is_finding(self) -> bool {
        matches!(self, Self::Evidence | Self::Run | Self::CheckResult)
    }

    /// Returns whether it bears a human's signature, and so is never revised.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Key | Self::Revocation | Self::Decision)
    }

    /// Returns whether a revision of it is a correction, as opposed to progress.
    pub fn is_corrected(self) -> bool {
        matches!(
            self,
            Self::Claim
                | Self::Evidence
                | Self::CheckResult
                | Self::Note
                | Self::Handoff
                | Self::Feedback
        )
    }

    /// Returns whether a record of this kind can have one of another filed under it.
    pub(crate) fn can_hold(self, other: Self) -> bool {
        match self {
            Self::Intent => true,
            Self::Job | Self::Claim => !other.is_work() && other != Self::Claim,
            Self::Request | Self::Memory | Self::Link | Self::Policy => other == Self::Decision,
            _ => false,
        }
    }

    /// Returns whether users write records of this kind, as opposed to Warrant alone.
    pub fn is_writable(self) -> bool {
        self.fields().iter().any(|field| field.mode != Mode::Kept)
    }
}

impl Review {
    pub(crate) fn clears_failure_modes(&self) -> bool {
        (self.aspect.as_deref(), self.status.as_deref()) == (Some("failure_modes"), Some("passed"))
            && self.retracted.is_none()
    }
}

impl Record {
    pub fn check(&self) -> Option<Check<'_>> {
        match self {
            Self::Job(Job { check, condition, inputs, timeout, .. })
            | Self::Claim(Claim { check, condition, inputs, timeout, .. }) => Some(Check {
                command: check.as_deref()?,
                condition: condition.as_deref(),
                inputs,
                timeout: *timeout,
            }),
            _ => None,
        }
    }

    /// Returns the intent that it is work for, or a criterion of.
    pub fn served(&self) -> Option<&Id> {
        match self {
            Self::Intent(intent) => intent.parent.as_ref(),
            Self::Job(job) => Some(&job.intent),
            Self::Claim(claim) if claim.criterion => claim.intent.as_ref(),
            _ => None,
        }
    }

    /// Returns the stamp that tells which text of that intent it was made for.
    pub(crate) fn made_for(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::Intent(Intent { made_for, .. })
            | Self::Job(Job { made_for, .. })
            | Self::Claim(Claim { made_for, .. }) => Some(made_for),
            _ => None,
        }
    }

    /// Returns whether it tells what Warrant saw a command do, which nobody may alter.
    pub fn is_witnessed(&self) -> bool {
        matches!(
            self,
            Self::Run(Run { ran: true, .. }) | Self::CheckResult(CheckResult { ran: true, .. })
        )
    }

    /// Returns the fields as a transaction holds them.
    pub fn to_fields(&self) -> Fields {
        match serde_json::to_value(self) {
            Ok(serde_json::Value::Object(fields)) => fields,
            _ => unreachable!("a record is a JSON object"),
        }
    }
}
