//! Signs that the work has parted from its goals. They warn, and block nothing.

mod attention;
mod checks;
mod files;
mod handle;
mod text;
mod topic;
mod work;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::files::Touch;
pub(super) use self::files::strays_of;
pub use self::handle::{Handle, Remedy};
use super::Operation;
use super::scope::Scope;
use crate::graph::{Mark, Node, Slot, warning_key};
use crate::model::{Id, Kind, Standing, choices, content_of, hash64};
use crate::view::{Found, Summary, View};
use crate::{Result, Workspace};

/// How many marked records of one signal a brief looks at.
const GLANCE: usize = 50;

choices! {
    /// A way in which work parts from its goals, gravest first.
    Signal {
        CheckWeakened, CriteriaUnmet, FarFromSigned, OutOfScope, IntentDead, IntentRevised,
        Neglected, AgentEffort, LateFinish, OffTopic,
    }
}

/// List every drift warning.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drift {
    /// Only those under this intent.
    pub under: Option<String>,
    /// Also those that were acknowledged, or put to a human.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Warning {
    pub code: &'static str,
    pub signal: Signal,
    /// The record at fault.
    #[serde(flatten)]
    pub record: Summary,
    pub message: String,
    /// The records that show it.
    pub evidence: Vec<Summary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The note or request that keeps it quiet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Summary>,
    /// What an answer names: the signal, what the record says, and the state of the evidence.
    #[serde(skip)]
    key: String,
}

/// The warnings that were asked for. As JSON it is the array of them.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Warnings {
    pub warnings: Vec<Warning>,
    /// How many were left out because they have an answer.
    #[serde(skip)]
    pub answered: usize,
    /// How many were left out for lack of room.
    #[serde(skip)]
    pub omitted: usize,
}

impl Operation for Drift {
    type Reply = Warnings;

    fn run(self, workspace: &mut Workspace) -> Result<Warnings> {
        workspace.read(|view| {
            let top = self.under.as_deref().map(|name| view.resolve(name)).transpose()?;
            let scope = Scope::refreshed(view, top.as_ref())?;
            warnings(view, &scope, if self.all { Reach::All } else { Reach::Open })
        })
    }
}

impl Workspace {
    /// Returns the records under an intent that have an open warning of a weakened check.
    pub fn weakened(&mut self, under: &Id) -> Result<Vec<Id>> {
        self.read(|view| {
            let scope = &Scope::refreshed(view, Some(under))?;
            let mut patrol =
                Patrol { view, scope, reach: Reach::Open, only: None, found: Warnings::default() };
            patrol.weakened_checks()?;
            Ok(patrol.found.warnings.into_iter().map(|warning| warning.record.id).collect())
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    All,
    Open,
    /// The first so many of each signal, at a cost that does not grow with the ledger. Of off-topic
    /// work, that is only these jobs.
    Few(usize, &'a [Id]),
}

pub(super) fn warnings(view: &View<'_, '_>, scope: &Scope, reach: Reach<'_>) -> Result<Warnings> {
    warnings_among(view, scope, reach, None)
}

/// Is [`warnings`], and looks for marks on just some records if it is given any.
pub(super) fn warnings_among(
    view: &View<'_, '_>,
    scope: &Scope,
    reach: Reach<'_>,
    only: Option<&[(Id, Node)]>,
) -> Result<Warnings> {
    let mut patrol = Patrol { view, scope, reach, only, found: Warnings::default() };
    patrol.weakened_checks()?;
    patrol.unmet_criteria()?;
    patrol.far_from_signed()?;
    patrol.out_of_scope()?;
    patrol.dead_intents()?;
    patrol.revised_intents()?;
    patrol.attention()?;
    patrol.late_finishes()?;
    patrol.off_topic()?;
    Ok(patrol.found)
}

/// What a detector has seen.
#[derive(Clone, Default)]
struct Sign {
    message: String,
    evidence: Vec<Id>,
    files: Vec<String>,
    /// When this changes, an answered warning comes back.
    state: String,
}

impl Sign {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

struct Patrol<'a, 'w> {
    view: &'a View<'a, 'w>,
    scope: &'a Scope,
    reach: Reach<'a>,
    only: Option<&'a [(Id, Node)]>,
    found: Warnings,
}

impl Patrol<'_, '_> {
    /// Returns the records in scope that bear a mark, newest first.
    fn marked(&self, mark: Mark) -> Result<Vec<Found>> {
        if let Some(only) = self.only {
            let marked = only.iter().filter(|(_, node)| node.is_marked(mark));
            return marked.map(|(id, _)| self.view.get(id)).collect();
        }
        let most = if matches!(self.reach, Reach::Few(..)) { GLANCE } else { usize::MAX };
        let ids = self.scope.first(self.view, |slot| slot == Slot::mark(mark), most)?;
        ids.iter().map(|id| self.view.get(id)).collect()
    }

    fn raise(&mut self, signal: Signal, found: &Found, sign: Sign) -> Result<()> {
        let (view, content) = (self.view, serde_json::json!(content_of(&found.record)).to_string());
        let (subject, state) = (format!("{signal}:{}", found.id), hash64(&[&content, &sign.state]));
        let key = format!("{subject}/{state:016x}");
        let (mut answer, mut rejection) = (None, None);
        for (_, id) in
            view.graph.first(&warning_key(&subject), Slot::NAME, usize::MAX)?.into_iter().rev()
        {
            let found = view.get(&id)?;
            let is_own = found.record.to_fields().get("warning").is_some_and(|own| *own == *key);
            // Once a human has said no to this on this record, only a human says otherwise.
            match (found.node.kind(), found.node.standing()) {
                _ if found.node.is_marked(Mark::Rejected) => (answer, rejection) = (None, Some(id)),
                (_, Standing::Approved) if is_own => (answer, rejection) = (Some(id), None),
                (Kind::Request, Standing::Pending) if is_own && rejection.is_none() => {
                    answer = Some(id);
                }
                (Kind::Note, Standing::Noted) if is_own && rejection.is_none() => {
                    answer = answer.or(Some(id));
                }
                _ => {}
            }
        }
        if let Some(id) = rejection {
            let message = format!("{}; a human has rejected going on so", sign.message);
            return self.add(
                signal,
                found,
                Sign { message, evidence: [vec![id], sign.evidence].concat(), ..sign },
                key,
                None,
            );
        }
        if answer.is_some() && !matches!(self.reach, Reach::All) {
            self.found.answered += 1;
            return Ok(());
        }
        self.add(signal, found, sign, key, answer.as_ref())
    }

    fn add(
        &mut self,
        signal: Signal,
        found: &Found,
        Sign { message, mut evidence, files, .. }: Sign,
        key: String,
        answer: Option<&Id>,
    ) -> Result<()> {
        let view = self.view;
        if let Reach::Few(most, _) = self.reach {
            evidence.clear();
            if self.found.warnings.iter().filter(|other| other.signal == signal).count() == most {
                self.found.omitted += 1;
                return Ok(());
            }
        }
        evidence.retain(|id| view.node(id).is_ok());
        view.refresh(&evidence)?;
        self.found.warnings.push(Warning {
            code: "AIIP_DRIFT_WARNING",
            signal,
            record: view.sum_up(found),
            message: crate::text::line(&message, 600),
            evidence: view.summaries(&evidence)?,
            files,
            answer: answer.map(|id| view.summary(id)).transpose()?,
            key,
        });
        Ok(())
    }
}
