//! How far a job or an intent has come, and what holds it back.

use schemars::JsonSchema;
use serde::Serialize;

use super::Telling;
use crate::graph::{Node, Signing, Slot};
use crate::model::{Kind, Record, Role, Standing, Status};
use crate::ops::alignment::{Judged, alignment};
use crate::ops::gate::signed_with;
use crate::ops::scope::Scope;
use crate::ops::timestamp;
use crate::view::{Found, View};
use crate::{Result, text};

impl Telling<'_, '_> {
    pub(super) fn job(&mut self) -> Result<()> {
        let Record::Job(job) = &self.found.record else { return Ok(()) };
        self.state(job.outcome.as_deref())?;
        if job.late {
            self.say("finished late: its holder's lease had run out");
        }
        if self.node.standing().is_pending() {
            let (leases, id) = (self.view.leases(), &self.found.id);
            let lease = leases.running(id).or(leases.lapsed(id));
            match lease.map(|lease| (lease.holder(), text::minute(lease.until), lease.finished)) {
                Some((holder, _, true)) => {
                    self.say(format!("finished by {holder}, on a branch that is not merged here"));
                }
                Some((holder, end, _)) if leases.running(id).is_some() => {
                    self.say(format!("held by {holder} until {end}"));
                }
                Some((holder, end, _)) => {
                    self.say(format!("the lease of {holder} ran out at {end}"));
                }
                None if self.node.standing() == Standing::Ready => {
                    self.say("nothing holds it back");
                }
                None => {}
            }
            let is_dropped = |work: &Node| work.is_finished() && work.facts.status != Status::Done;
            self.linked("no longer waits for", Role::After, |work| work.is_some_and(is_dropped))?;
        }
        self.filed("", |slot| slot.is(Kind::CheckResult, Standing::Failed))?;
        self.filed("", |slot| slot.is(Kind::CheckResult, Standing::Passed))?;
        self.check()
    }

    pub(super) fn intent(&mut self) -> Result<()> {
        let Record::Intent(intent) = &self.found.record else { return Ok(()) };
        self.filed("retired by", |slot| slot.is(Kind::Link, Standing::Retires))?;
        for part in alignment(self.view, self.node)?
            .iter()
            .filter(|part| part.outcome == Judged::NeedsHuman)
        {
            self.say(&part.reason);
        }
        self.decisions()?;
        self.state(intent.outcome.as_deref())?;
        self.say(progress_of(self.node, &self.below));
        unsigned_criteria(self.view, self.found)?.iter().for_each(|said| self.say(said));
        self.filed("needs", |slot| slot.is_criterion() && slot.standing().has_fallen())?;
        self.filed("needs", |slot| slot.is_criterion() && !slot.standing().has_fallen())?;
        self.filed("", |slot| slot.is(Kind::Link, Standing::Conflicts))?;
        let fell = |slot: Slot| matches!(slot.standing(), Standing::Suspect | Standing::Failed);
        self.filed("includes", |slot| slot.holds(Kind::Intent) && fell(slot))?;
        let to_do = self.below.first(self.view, |slot| slot.standing().is_pending(), 3)?;
        self.view.refresh(&to_do)?;
        to_do.iter().try_for_each(|id| self.point("still to do:", id))
    }

    /// Says what holds work back, or what was said when it ended.
    fn state(&mut self, outcome: Option<&str>) -> Result<()> {
        let (facts, version) = (&self.node.facts, &self.found.version);
        let word = match (facts.status, facts.kind) {
            (Status::Done, Kind::Intent) => "closed",
            (Status::Dropped, Kind::Intent) => "abandoned",
            (status, _) => status.into(),
        };
        if facts.status != Status::Open {
            let imported = self.found.record.origin().filter(|_| version.revises.is_empty());
            let by = imported
                .map_or(format!("by {}", version.actor), |origin| format!("in {}", origin.format));
            let outcome = outcome.map(|outcome| format!(": {outcome}")).unwrap_or_default();
            self.say(format!("{word} {by}, {}{outcome}", text::minute(timestamp(facts.time))));
        }
        if !facts.status.has_ended() {
            self.linked("waits for", Role::After, |work| !work.is_some_and(Node::is_finished))?;
            self.filed("held back by", |slot| slot.is(Kind::Link, Standing::Holds))?;
            self.linked("held back by", Role::Parent, |parent| {
                !parent.is_some_and(Node::lets_work)
            })?;
        }
        Ok(())
    }
}

/// Says how many of a signed intent's criteria no human has seen.
pub(in crate::ops) fn unsigned_criteria(
    view: &View<'_, '_>,
    intent: &Found,
) -> Result<Option<String>> {
    if intent.node.aim().signing != Signing::Signed {
        return Ok(None);
    }
    let signed = signed_with(view, &intent.id)?;
    let added = view
        .graph
        .filed(&intent.id, Slot::is_criterion)?
        .iter()
        .filter(|id| !signed.contains(id))
        .count();
    Ok((added > 0)
        .then(|| format!("{} added after it was signed", text::count(added, "criterion"))))
}

/// How many of something are met or finished.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Part {
    pub done: usize,
    pub total: usize,
}

impl Part {
    pub(in crate::ops) fn of_criteria(below: &Scope) -> Self {
        let done = below.count(|slot| slot.is_criterion() && slot.standing().is_proven());
        Self { done, total: below.count(Slot::is_criterion) }
    }

    pub(in crate::ops) fn of_work(below: &Scope, kinds: &[Kind]) -> Self {
        let counts = |slot: Slot| kinds.iter().any(|&kind| slot.holds(kind)) && !slot.is_given_up();
        Self {
            done: below.count(|slot| counts(slot) && !slot.is_unfinished()),
            total: below.count(counts),
        }
    }
}

/// Sums up an intent's criteria and work: "1 of 2 criteria met; 3 of 4 jobs finished".
pub(in crate::ops) fn progress_of(intent: &Node, below: &Scope) -> String {
    let part = |noun, verb, Part { done, total }| {
        (total > 0).then(|| format!("{done} of {} {verb}", text::count(total, noun)))
    };
    let criteria = match (intent.facts.status, intent.standing()) {
        (Status::Done, Standing::Achieved) => {
            Some("achieved when it was closed; only a refutation undoes that".into())
        }
        _ => part("criterion", "met", Part::of_criteria(below)),
    };
    let given_up = below.count(|slot| slot.holds(Kind::Intent) && slot.is_given_up());
    let parts = [
        criteria.or(Some("no criteria".into())),
        part("job", "finished", Part::of_work(below, &[Kind::Job])),
        part("sub-intent", "finished", Part::of_work(below, &[Kind::Intent])),
        (given_up > 0).then(|| format!("{} given up", text::count(given_up, "sub-intent"))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
