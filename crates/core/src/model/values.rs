//! The values that records are made of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::field::{Part, is_default};
use super::{Fields, Id, Standing, hash64};

/// Defines closed sets of words, spelled the same in files, requests and reports.
macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident,)+ })+) => {$(
        $(#[$meta])*
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize,
            serde::Deserialize, strum::Display, strum::EnumString, strum::IntoStaticStr,
            strum::VariantArray, strum::VariantNames,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name {
            $($(#[$each])* $variant,)+
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": <Self as strum::VariantNames>::VARIANTS})
            }
        }
    )+};
}

pub(crate) use choices;

choices! {
    /// How soon work should be done, soonest first.
    #[derive(Default)]
    Priority { Critical, High, #[default] Medium, Low, Backlog, }

    /// How much harm pursuing an intent could do.
    Risk { Low, Medium, High, Critical, }

    /// What has been said of a job or intent. Of two concurrent ones, the earlier here holds.
    #[derive(Default)]
    Status { Blocked, Paused, #[default] Open, Started, Dropped, Done, }

    /// Which way evidence speaks.
    Stance {
        Supports,
        Contradicts,
        /// It limits the claim, or is inconclusive.
        Mixed,
        /// The attempt did not get as far as testing the claim.
        Untested,
    }

    /// What a human decided.
    Verdict { Approve, Reject, }

    /// How far a researcher says a claim has come. Warrant holds it to the claim's standing.
    Confidence {
        Learning, LegacySeed, Hypothesis, Coherent, SourceAnchored, Rejected, Deferred,
        LocallyChecked, StressTested, Validated,
        HumanAccepted, Promotable, Promoted,
    }

    /// How a check ended.
    Outcome {
        Passed,
        Failed,
        /// It covered only part of its contract. That counts neither way.
        Partial,
        /// It could not run to the end, or its inputs changed meanwhile. That says nothing.
        Void,
    }
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Dropped | Self::Done)
    }
}

impl Confidence {
    /// Returns the least standing that a claim needs for this state, if it needs any.
    pub fn needs(self) -> Option<Standing> {
        match self {
            Self::LocallyChecked | Self::StressTested | Self::Validated => Some(Standing::Reported),
            Self::HumanAccepted | Self::Promotable | Self::Promoted => Some(Standing::Accepted),
            _ => None,
        }
    }
}

impl Part for Confidence {}
impl Part for Verdict {}
impl Part for Priority {}
impl Part for Risk {}
impl Part for Status {}
impl Part for Stance {}
impl Part for Outcome {}
impl Part for CodeState {}

/// A file or folder with the hash of its content at one time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    /// Relative to the workspace's root, which is `.`.
    pub path: String,
    /// `None` if nothing was there.
    pub sha256: Option<String>,
    /// Whether git leaves it out, so that another clone may never have had it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: bool,
}

/// The repository as it was when a command ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeState {
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// The hash of all that differs from the commit, if anything does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub diff: Option<String>,
}

/// What another tool held of an imported record, beyond the record's own fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub format: String,
    /// What kind of record it was there, if that tool has several.
    #[serde(skip_serializing_if = "is_default")]
    pub family: Option<String>,
    /// Its id there, which keeps naming it here.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// Where its file was, if that does not follow from its id.
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub created: Option<jiff::Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub updated: Option<jiff::Timestamp>,
    /// Text that people wrote, which is shown and searched.
    #[serde(skip_serializing_if = "is_default")]
    pub prose: Fields,
    /// Everything else, kept for export.
    #[serde(skip_serializing_if = "is_default")]
    pub rest: Fields,
    /// A short hash of each field as it was last imported, to tell whose side has changed it.
    #[serde(skip_serializing_if = "is_default")]
    pub seen: std::collections::BTreeMap<String, String>,
}

impl Origin {
    /// Returns the id that the record has here, if it has one over there.
    pub fn own_id(&self) -> Option<Id> {
        let space =
            self.family.iter().fold(self.format.clone(), |format, family| format + " " + family);
        Some(Id::imported(&space, self.id.as_deref()?))
    }
}

/// A command that decides whether a claim holds or a job is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Check<'a> {
    pub command: &'a str,
    pub condition: Option<&'a str>,
    pub inputs: &'a [String],
    pub timeout: Option<u64>,
}

impl Check<'_> {
    /// Returns what binds a result to this check. The time limit is no part of it.
    pub fn digest(&self) -> String {
        let mut parts = vec![self.command, self.condition.unwrap_or_default()];
        parts.extend(self.inputs.iter().map(String::as_str));
        parts[2..].sort_unstable();
        format!("{:016x}", hash64(&parts))
    }

    /// Returns the paths that it rests on: the whole workspace, if it names none.
    pub fn paths(&self) -> Vec<String> {
        if self.inputs.is_empty() { vec![".".to_owned()] } else { self.inputs.to_vec() }
    }
}
