//! Signs that the work has parted from its goals. They warn, and block nothing.

mod attention;
mod checks;
mod files;
mod handle;
mod text;
mod topic;

use serde::Serialize;

pub use self::files::Touch;
pub(super) use self::files::strays;
pub use self::handle::{Handle, Remedy};
use super::Operation;
use super::reasons::progress_of;
use super::scope::Scope;
use crate::graph::{Mark, Slot, warning_key};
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
#[derive(Clone, Debug, Default)]
pub struct Drift {
    /// Only those under this intent.
    pub under: Option<String>,
    /// Also those that were acknowledged, or put to a human.
    pub all: bool,
}

#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Debug, Default, Serialize)]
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

#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    All,
    Open,
    /// The first few of each signal, at a cost that does not grow with the ledger. Of off-topic
    /// work, that is only these jobs.
    Few(&'a [Id]),
}

pub(super) fn warnings(view: &View<'_, '_>, scope: &Scope, reach: Reach<'_>) -> Result<Warnings> {
    let mut patrol = Patrol { view, scope, reach, found: Warnings::default() };
    patrol.weakened_checks()?;
    patrol.unmet_criteria()?;
    patrol.far_from_signed()?;
    patrol.out_of_scope()?;
    patrol.dead_intents()?;
    patrol.revised_intents()?;
    patrol.attention()?;
    for job in patrol.marked(Mark::Late)? {
        let message = "it was finished after its holder's lease ran out";
        patrol.raise(Signal::LateFinish, &job, Sign::new(message))?;
    }
    patrol.off_topic()?;
    Ok(patrol.found)
}

/// What a detector has seen.
#[derive(Default)]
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
    found: Warnings,
}

impl Patrol<'_, '_> {
    /// Returns the records in scope that bear a mark, newest first.
    fn marked(&self, mark: Mark) -> Result<Vec<Found>> {
        let most = if matches!(self.reach, Reach::Few(_)) { GLANCE } else { usize::MAX };
        let ids = self.scope.first(self.view, |slot| slot == Slot::mark(mark), most)?;
        ids.iter().map(|id| self.view.get(id)).collect()
    }

    fn raise(&mut self, signal: Signal, found: &Found, sign: Sign) -> Result<()> {
        let (view, content) = (self.view, serde_json::json!(content_of(&found.record)).to_string());
        let key = format!("{signal}:{:016x}", hash64(&[found.id.as_str(), &content, &sign.state]));
        let mut answer = None;
        for id in view.graph.in_slot(&warning_key(&key), Slot::NAME)? {
            let node = view.node(&id)?;
            // A human has said that the work is not to go on so, and nothing undoes that but them.
            if node.is_marked(Mark::Rejected) {
                let message = format!("{}; a human has rejected going on so", sign.message);
                let evidence = [vec![id], sign.evidence].concat();
                return self.add(signal, found, Sign { message, evidence, ..sign }, key, None);
            }
            // A request says more than a note.
            if !node.facts.retracted && (answer.is_none() || node.kind() == Kind::Request) {
                answer = Some(id);
            }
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
        if let Reach::Few(_) = self.reach {
            evidence.clear();
            if self.found.warnings.iter().filter(|other| other.signal == signal).count() == 2 {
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

    fn unmet_criteria(&mut self) -> Result<()> {
        for intent in self.marked(Mark::Unmet)? {
            let below = Scope::under(self.view, &intent.id)?;
            let is_unmet = |slot: Slot| slot.is_criterion() && !slot.standing().is_proven();
            let progress = progress_of(&intent.node, &below);
            let mut evidence = below.first(self.view, is_unmet, 20)?;
            evidence.sort_unstable();
            let state = format!("{progress} {evidence:?}");
            let message = format!("all work is finished, but it is not achieved: {progress}");
            let sign = Sign { evidence, state, ..Sign::new(message) };
            self.raise(Signal::CriteriaUnmet, &intent, sign)?;
        }
        Ok(())
    }

    /// Finds work that was done, or is held, for an intent that had been given up.
    fn dead_intents(&mut self) -> Result<()> {
        let (view, mut all) = (self.view, self.marked(Mark::Orphan)?);
        for id in view.leases().held() {
            let is_orphan = view.graph.node(id)?.is_some_and(|job| {
                job.kind() == Kind::Job
                    && job.verdict.ended != 0
                    && !job.facts.status.has_ended()
                    && job.verdict.home.is_some_and(|home| self.scope.has_intent(&home))
            });
            all.extend(is_orphan.then(|| view.get(id)).transpose()?);
        }
        for found in all {
            let Some(home) = &found.node.verdict.home else { continue };
            let did = match found.node.standing() {
                Standing::Dropped => "it is still held, though",
                _ => "it was done after",
            };
            let (name, end) = (view.name(home)?, view.node(home)?.verdict.gate);
            let end = format!("{end:?}").to_lowercase();
            let sign = Sign::new(format!("{did} {name} was {end}"));
            self.raise(Signal::IntentDead, &found, Sign { evidence: vec![home.clone()], ..sign })?;
        }
        Ok(())
    }
}
