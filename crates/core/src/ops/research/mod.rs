//! Views of a claim's research records: maps, audits and advice. All are read from declared
//! fields and computed standing, never from the wording of a text.

mod audits;
mod dossier;
mod maps;
mod risk;
mod trust;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use self::dossier::Dossier;
pub(super) use self::trust::{lacks_for_label, lacks_for_memory};
use super::Operation;
use crate::error::choose_from;
use crate::model::{Confidence, Id, Kind, Standing, choices};
use crate::view::Summary;
use crate::{Error, Result, Workspace};

choices! {
    /// A view of the research records.
    Lens {
        /// A claim's risk, and what it calls for.
        Execution,
        /// What speaks for it, against it, limits it, or never tested it.
        Relations,
        /// Its records, and the links between them.
        Graph,
        /// What it lacks for a standing or a confidence.
        Preflight,
        Trust,
        FailureModes,
        /// Whether it could be derived again from what is recorded.
        Reconstruction,
        Memory,
        /// A draft contract, from its failure modes and its last run.
        Contract,
        /// Which kinds of record it has and lacks; without an id, each topic's.
        Recording,
        /// Where each topic can be resumed.
        Recovery,
    }
}

/// Look at a claim, or at a session's claim, through a lens.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    pub lens: Lens,
    pub id: Option<String>,
    /// For `preflight`: the standing or confidence that is wanted. By default, validated.
    pub state: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    pub view: Lens,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Summary>,
    /// The outcome in a word.
    pub verdict: String,
    #[serde(serialize_with = "as_map")]
    #[schemars(with = "std::collections::BTreeMap<String, Vec<Entry>>")]
    pub parts: Vec<(&'static str, Vec<Entry>)>,
}

/// A record, a text, or a text about a record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Entry {
    #[serde(flatten)]
    pub record: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What the text says, for a program that needs its parts.
    #[serde(skip)]
    pub datum: Option<Datum>,
}

#[derive(Clone, Debug)]
pub enum Datum {
    Score(u32),
    /// The entry's record names another in a field.
    Edge(String, Id),
    Lacks(Vec<Kind>),
    /// A topic resumes with this session, on this claim.
    Resumes(Id, Id),
    NoSession,
    NoClaim,
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Score(score) => write!(f, "{score}"),
            Self::Edge(field, to) => write!(f, "{field} {to}"),
            Self::Lacks(kinds) if kinds.is_empty() => write!(f, "complete"),
            Self::Lacks(kinds) => write!(f, "lacks")
                .and_then(|()| kinds.iter().try_for_each(|kind| write!(f, " {kind}"))),
            Self::Resumes(session, claim) => write!(f, "recovery_ready {session} {claim}"),
            Self::NoSession => write!(f, "no_session"),
            Self::NoClaim => write!(f, "no_active_claim"),
        }
    }
}

impl Entry {
    fn of(record: Option<Summary>, datum: Datum) -> Self {
        Self { record, text: Some(datum.to_string()), datum: Some(datum) }
    }
}

fn as_map<S: serde::Serializer>(
    parts: &[(&'static str, Vec<Entry>)],
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(parts.iter().map(|(name, entries)| (name, entries)))
}

impl Report {
    pub fn part(&self, name: &str) -> &[Entry] {
        self.parts.iter().find(|part| part.0 == name).map_or(&[], |part| &part.1)
    }
}

fn texts<T: Into<String>>(texts: impl IntoIterator<Item = T>) -> Vec<Entry> {
    let mut seen = foldhash::HashSet::default();
    let distinct =
        texts.into_iter().map(Into::into).filter(|text: &String| seen.insert(text.clone()));
    distinct.map(|text| Entry { record: None, text: Some(text), datum: None }).collect()
}

/// A verdict and its parts.
type Findings = (String, Vec<(&'static str, Vec<Entry>)>);

impl Operation for Inspect {
    type Reply = Report;

    fn run(self, workspace: &mut Workspace) -> Result<Report> {
        let wanted = wanted(self.state.as_deref().unwrap_or("validated"))?;
        workspace.read(|view| {
            let report = |subject, (verdict, parts): Findings| Report {
                view: self.lens,
                subject,
                verdict,
                parts,
            };
            let name = match (self.lens, &self.id) {
                (Lens::Recovery, _) | (Lens::Recording, None) => {
                    return Ok(report(None, audits::topics(view, self.lens)?));
                }
                (_, Some(name)) => name,
                (lens, None) => {
                    return Err(Error::refused(
                        format!("the view `{lens}` is of one claim"),
                        "give its id, or a session's",
                    ));
                }
            };
            let mut dossier = Dossier::of(view, name)?;
            // A topic's lists also hold the records of its claims, which do not speak of the topic.
            if dossier.subject.node.kind().is_work()
                && !matches!(self.lens, Lens::Graph | Lens::Recording)
            {
                dossier
                    .records
                    .retain(|found| found.node.facts.parent() == Some(&dossier.subject.id));
            }
            let findings = match self.lens {
                Lens::Execution => trust::execution(&dossier),
                Lens::Relations => maps::relations(&dossier),
                Lens::Graph => maps::graph(&dossier),
                Lens::Preflight => trust::preflight(&dossier, wanted)?,
                Lens::Trust => audits::trust(&dossier),
                Lens::FailureModes => audits::failure_modes(&dossier),
                Lens::Reconstruction => audits::reconstruction(&dossier),
                Lens::Memory => audits::memory(&dossier)?,
                Lens::Contract => trust::contract(&dossier),
                Lens::Recording | Lens::Recovery => audits::recording(&dossier),
            };
            Ok(report(Some(view.sum_up(&dossier.subject)), findings))
        })
    }
}

/// What a preflight aims for.
#[derive(Clone, Copy, Debug)]
enum Wanted {
    Standing(Standing),
    Label(Confidence),
}

/// Reads a standing or a label. `validated` is both, and means the standing.
fn wanted(word: &str) -> Result<Wanted> {
    let standing =
        word.parse::<Standing>().ok().filter(|standing| standing.reaches(Standing::Supported));
    standing.map(Wanted::Standing).or(word.parse().ok().map(Wanted::Label)).ok_or_else(|| {
        let known = ["supported", "reported", "accepted"]
            .into_iter()
            .chain(Confidence::VARIANTS.iter().copied());
        Error::refused(
            "state: that is no standing or confidence to aim for",
            choose_from(word, known),
        )
    })
}
