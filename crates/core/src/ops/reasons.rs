//! Saying in words why one record stands as it does. The deciding reason comes first.

use serde::Serialize;

use super::scope::Scope;
use super::timestamp;
use crate::graph::{Cause, Flag, Mark, Node, Sight, Slot, Watch, broken_basis, read_record};
use crate::model::Kind::{CheckResult, Evidence};
use crate::model::{Id, Kind, Record, Role, Standing, Status};
use crate::view::{Found, Summary, View};
use crate::{Result, text};

/// How many records one reason names before it counts the rest.
const FEW: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reason {
    /// How far below the record in question it lies. Its own reasons are at 1.
    pub depth: usize,
    pub text: String,
    /// The record that it points to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Summary>,
}

pub(super) fn reasons(view: &View<'_, '_>, found: &Found) -> Result<Vec<Reason>> {
    let below = Scope::under(view, &found.id)?;
    let mut telling = Telling { view, found, node: &found.node, below, reasons: Vec::new() };
    match found.node.kind() {
        Kind::Claim => telling.claim()?,
        Kind::Intent => telling.intent()?,
        Kind::Job => telling.job()?,
        _ => telling.finding()?,
    }
    telling.marks()?;
    Ok(telling.reasons)
}

/// Returns the deciding reason, as one line.
pub(super) fn headline(view: &View<'_, '_>, found: &Found) -> Result<String> {
    Ok(match reasons(view, found)?.into_iter().next() {
        Some(Reason { text, record: Some(other), .. }) => match other.kind {
            Kind::Intent | Kind::Job | Kind::Claim => {
                format!("{text} {} ({})", other.name(), other.standing)
            }
            _ => format!("{text} {}: {}", other.name(), text::line(&other.title, 120)),
        },
        reason => reason.map(|reason| reason.text).unwrap_or_default(),
    })
}

/// Returns the pins whose change leaves a claim without its check's answer or its basis.
pub(super) fn broken_pins(view: &View<'_, '_>, claim: &Id) -> Result<Vec<(Watch, Sight)>> {
    let graph = view.graph;
    let supporters =
        graph.supporters(claim)?.iter().map(|id| view.node(id)).collect::<Result<Vec<_>>>()?;
    let mut broken = broken_basis(&supporters, |watch| graph.sight(watch))?;
    let is_answer = |node: &Node| node.kind() == CheckResult && node.standing() == Standing::Passed;
    if !supporters.iter().any(is_answer) {
        let passed_once = |slot: Slot| slot.holds(CheckResult) && slot.has(Flag::HeldUp);
        for result in Scope::under(view, claim)?.first(view, passed_once, 1)? {
            for (watch, pinned) in &view.node(&result)?.facts.pins {
                if graph.sight(watch)?.breaks(*pinned) && broken.iter().all(|pin| pin.0 != *watch) {
                    broken.push((watch.clone(), *pinned));
                }
            }
        }
    }
    Ok(broken)
}

/// Says what happened at some pinned paths: "a.json changed; data is missing".
pub(super) fn describe_changes(view: &View<'_, '_>, pins: &[(Watch, Sight)]) -> Result<String> {
    let (mut changed, mut missing) = (Vec::new(), Vec::new());
    for (watch, pinned) in pins {
        if view.graph.sight(watch)? == Sight::Gone {
            missing.push(watch.path().to_owned());
            continue;
        }
        let files = view.survey.borrow_mut().changed_in(view.graph.0, watch, *pinned);
        let whole = if watch.path() == "." { "the workspace's files" } else { watch.path() };
        changed.extend(if files.is_empty() { vec![whole.to_owned()] } else { files });
    }
    let parts =
        [(missing, "vanished"), (changed, "changed")].into_iter().filter(|part| !part.0.is_empty());
    Ok(parts
        .map(|(paths, verb)| format!("{} {verb}", text::some(&paths, 3)))
        .collect::<Vec<_>>()
        .join("; "))
}

struct Telling<'a, 'w> {
    view: &'a View<'a, 'w>,
    found: &'a Found,
    node: &'a Node,
    below: Scope,
    reasons: Vec<Reason>,
}

impl Telling<'_, '_> {
    fn say(&mut self, text: impl AsRef<str>) {
        self.reasons.push(Reason { depth: 1, text: text::line(text.as_ref(), 400), record: None });
    }

    fn point(&mut self, text: &str, id: &Id) -> Result<()> {
        match self.view.graph.node(id)? {
            Some(_) => {
                let record = Some(self.view.summary(id)?);
                self.reasons.push(Reason { depth: 1, text: text::line(text, 400), record });
            }
            None => self.say(format!("{text} {id}, which is not in this ledger")),
        }
        Ok(())
    }

    fn point_all(&mut self, text: &str, ids: &[Id], total: usize) -> Result<()> {
        ids.iter().take(FEW).try_for_each(|id| self.point(text, id))?;
        if total > FEW {
            self.say(format!("{text} {} more", total - FEW));
        }
        Ok(())
    }

    /// Points to the newest records filed under this one whose slots pass a test.
    fn filed(&mut self, text: &str, test: impl Fn(Slot) -> bool) -> Result<()> {
        let ids = self.below.first(self.view, &test, FEW)?;
        self.point_all(text, &ids, self.below.count(test))
    }

    /// Points to those of this record's links in a role that pass a test. `None` is an absent one.
    fn linked(
        &mut self,
        text: &str,
        role: Role,
        test: impl Fn(Option<&Node>) -> bool,
    ) -> Result<()> {
        let mut ids = Vec::new();
        for id in self.node.facts.targets(role) {
            if test(self.view.graph.node(id)?.as_ref()) {
                ids.push(id.clone());
            }
        }
        self.point_all(text, &ids, ids.len())
    }

    fn claim(&mut self) -> Result<()> {
        let (cause, found) = (self.node.verdict.cause, self.found);
        let here =
            |standing| move |slot: Slot| slot.is(CheckResult, standing) && !slot.has(Flag::Unseen);
        if cause == Cause::Withdrawn {
            self.say(format!(
                "withdrawn as false: {}",
                found.record.retracted().unwrap_or("on another branch")
            ));
        }
        if cause == Cause::Flaky {
            self.say("its check both passed and failed on the same inputs; a rerun settles it");
        }
        self.filed("failed in", here(Standing::Failed))?;
        self.filed("contradicted by", |slot| slot.standing() == Standing::Contradicts)?;
        if cause == Cause::FailedElsewhere {
            self.say("its check last failed, on files that are not on this machine");
        }
        if cause == Cause::Circular {
            self.say("it depends on itself, through its premises");
        }
        let may_be_broken = |s: Slot| {
            s.kind().is_some() && matches!(s.standing(), Standing::Stale | Standing::Outdated)
        };
        if self.node.standing().has_fallen() && self.below.count(may_be_broken) > 0 {
            let changes = describe_changes(self.view, &broken_pins(self.view, &found.id)?)?;
            match cause {
                _ if changes.is_empty() => {}
                Cause::Basis => self.say(format!("{changes} since its evidence was recorded")),
                _ => self.say(format!("{changes} since its check passed")),
            }
        }
        self.filed("a run was retracted under", |s| {
            s.is(Evidence, Standing::Stale) && s.has(Flag::Undermined)
        })?;
        let fallen =
            |premise: Option<&Node>| premise.is_none_or(|node| node.standing().has_fallen());
        self.linked("depends on", Role::Premise, fallen)?;
        self.filed("passed in", here(Standing::Passed))?;
        self.unseen()?;
        self.filed("reported to pass in", |slot| slot.standing() == Standing::Reported)?;
        self.filed("supported by", |slot| slot.is(Evidence, Standing::Supports))?;
        if cause == Cause::Basis {
            self.filed("no longer held up by", |s| {
                s.kind().is_some() && s.standing() == Standing::Stale
            })?;
        }
        if self.node.standing() == Standing::Open {
            self.say(if self.node.facts.has_check() {
                "its check has no answer on the present inputs"
            } else {
                "nothing speaks for it yet"
            });
        }
        self.check()?;
        let is_open =
            |premise: Option<&Node>| premise.is_some_and(|node| node.standing() == Standing::Open);
        self.linked("assumes, with nothing yet for it,", Role::Premise, is_open)?;
        self.linked("depends on", Role::Premise, |premise| !fallen(premise) && !is_open(premise))?;
        let is_retracted =
            |slot: Slot| slot.kind().is_some() && slot.standing() == Standing::Retracted;
        for id in self.below.first(self.view, is_retracted, 4 * FEW)? {
            let other = self.view.get(&id)?;
            if other.node.facts.bearing == Some(false)
                && matches!(other.node.kind(), Evidence | CheckResult)
            {
                let why = text::line(other.record.retracted().unwrap_or_default(), 120);
                self.point(&format!("contrary evidence was retracted ({why}):"), &id)?;
            }
        }
        Ok(())
    }

    fn unseen(&mut self) -> Result<()> {
        let rests_elsewhere = |slot: Slot| slot.kind().is_some() && slot.has(Flag::Unseen);
        let mut paths = Vec::new();
        for id in self.below.first(self.view, rests_elsewhere, FEW)? {
            for (watch, _) in &self.view.node(&id)?.facts.pins {
                if self.view.graph.sight(watch)? == Sight::Unseen
                    && !paths.contains(&watch.path().to_owned())
                {
                    paths.push(watch.path().to_owned());
                }
            }
        }
        if !paths.is_empty() {
            self.say(format!(
                "{}: not on this machine, so not verified here",
                text::some(&paths, 3)
            ));
        }
        self.filed("passed elsewhere in", |s| {
            s.is(CheckResult, Standing::Passed) && s.has(Flag::Unseen)
        })
    }

    /// Says what the check is, who wrote it, and what has kept it from answering.
    fn check(&mut self) -> Result<()> {
        let Some(check) = self.found.record.check() else { return Ok(()) };
        let versions = self.view.graph.history().of(self.found.id.as_str())?;
        let since = |same: &dyn Fn(&Record) -> bool| {
            versions.iter().rev().take_while(|v| read_record(v).is_some_and(|r| same(&r))).last()
        };
        let written = since(&|record| record.check().map(|c| c.digest()) == Some(check.digest()));
        let condition =
            check.condition.map(|c| format!(" with `{}`", text::line(c, 100))).unwrap_or_default();
        let author = written.map_or("?", |version| &version.actor);
        self.say(format!(
            "its check, `{}`{condition}, was written by {author}",
            text::line(check.command, 160)
        ));
        if let Some((rank, id)) =
            self.below.ranked(self.view, |slot| slot.holds(CheckResult), 1)?.pop()
        {
            let last = self.view.node(&id)?;
            let worded = since(&|record| record.title() == self.found.record.title());
            match (last.standing(), worded.filter(|version| version.time > -rank)) {
                (Standing::Void, _) => self.point("last tried in", &id)?,
                _ if last.verdict.cause == Cause::OldCheck => {
                    self.point("its check was revised after", &id)?;
                }
                (Standing::Outdated, _) if !last.has(Flag::HeldUp) => {
                    self.point("failed on other inputs in", &id)?;
                }
                (_, Some(version)) => {
                    self.say(format!("reworded by {} after its check ran", version.actor));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Says what holds a job or intent back, or what was said when it ended.
    fn progress(&mut self, outcome: Option<&str>) -> Result<()> {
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
        if facts.status < Status::Dropped {
            self.linked("waits for", Role::After, |work| !work.is_some_and(Node::is_finished))?;
            self.linked("held back by", Role::Parent, |parent| {
                !parent.is_some_and(Node::lets_work)
            })?;
        }
        Ok(())
    }

    fn job(&mut self) -> Result<()> {
        let Record::Job(job) = &self.found.record else { return Ok(()) };
        self.progress(job.outcome.as_deref())?;
        if job.late {
            self.say("finished late: its holder's lease had run out");
        }
        if self.node.standing().is_pending() {
            let last = self.view.leases().0.get(&self.found.id).and_then(|all| all.last());
            match (self.view.lease(&self.found.id), last) {
                (Some(lease), _) if lease.finished => self.say(format!(
                    "finished by {}, on a branch that is not merged here",
                    lease.holder()
                )),
                (Some(lease), _) => self.say(format!(
                    "held by {} until {}",
                    lease.holder(),
                    text::minute(lease.until)
                )),
                (None, Some(lease)) if !lease.finished => self.say(format!(
                    "the lease of {} ran out at {}",
                    lease.holder(),
                    text::minute(lease.until)
                )),
                _ if self.node.standing() == Standing::Ready => self.say("nothing holds it back"),
                _ => {}
            }
        }
        self.filed("failed in", |slot| slot.is(CheckResult, Standing::Failed))?;
        self.filed("passed in", |slot| slot.is(CheckResult, Standing::Passed))?;
        self.check()
    }

    fn intent(&mut self) -> Result<()> {
        let Record::Intent(intent) = &self.found.record else { return Ok(()) };
        self.progress(intent.outcome.as_deref())?;
        self.say(progress_of(&self.below));
        if intent.status == Status::Done && self.node.standing() == Standing::Achieved {
            self.say(
                "it was closed as achieved, so later edits leave it alone; a refutation would not",
            );
        }
        self.filed("needs", |slot| slot.is_criterion() && slot.standing().has_fallen())?;
        self.filed("needs", |slot| slot.is_criterion() && !slot.standing().has_fallen())?;
        let fell = |slot: Slot| {
            slot.holds(Kind::Intent)
                && matches!(slot.standing(), Standing::Suspect | Standing::Failed)
        };
        self.filed("includes", fell)
    }

    /// Explains evidence, a run, a result or a note.
    fn finding(&mut self) -> Result<()> {
        if let Some(why) = self.found.record.retracted() {
            self.say(format!("retracted by {}: {why}", self.found.version.actor));
        }
        let mut broken = Vec::new();
        for (watch, pinned) in &self.node.facts.pins {
            match self.view.graph.sight(watch)? {
                Sight::Unseen => self.say(format!("{}: not on this machine", watch.path())),
                now if now.breaks(*pinned) => broken.push((watch.clone(), *pinned)),
                _ => {}
            }
        }
        if !broken.is_empty() {
            self.say(format!("{} since it was recorded", describe_changes(self.view, &broken)?));
        }
        if self.node.verdict.cause == Cause::OldCheck {
            self.say("the check has been revised since");
        }
        let settled = Slot::link(Role::Supersedes).0;
        let reruns = self.view.graph.all_in(self.found.id.as_str(), settled..=settled)?;
        self.point_all("settled by the rerun", &reruns, reruns.len())?;
        self.linked("comes from", Role::Uses, |_| true)?;
        match &self.found.record {
            Record::Run(run) => self.say(format!(
                "{}; a run alone is no evidence",
                run.ending.as_deref().unwrap_or("exit 0")
            )),
            Record::CheckResult(result) if !result.ran => {
                self.say("it is a report: Warrant did not run this check");
            }
            Record::Note(_) | Record::Handoff(_) => self.say("it is orientation, and no evidence"),
            _ => {}
        }
        Ok(())
    }

    fn marks(&mut self) -> Result<()> {
        let name = self.view.name(&self.found.id)?;
        if self.node.is_marked(Mark::Conflict) {
            self.say(format!("its revisions conflict, and the less favourable counts until `warrant resolve {name}`"));
        }
        if self.node.facts.incomplete {
            self.say("it revises a transaction that is not in this ledger");
        }
        if self.node.is_on_cycle(Role::Parent) || self.node.is_on_cycle(Role::After) {
            self.say("a merge has put it on a cycle of links; revise one of them");
        }
        Ok(())
    }
}

/// Sums up the criteria and the work in a scope: "1 of 2 criteria met; 3 of 4 jobs finished".
pub(super) fn progress_of(scope: &Scope) -> String {
    let part = |noun, verb, all: &dyn Fn(Slot) -> bool, good: fn(Standing) -> bool| {
        let (total, good) =
            (scope.count(all), scope.count(|slot| all(slot) && good(slot.standing())));
        (total > 0).then(|| format!("{good} of {} {verb}", text::count(total, noun)))
    };
    let is_finished = |standing: Standing| !standing.is_pending();
    let parts = [
        part("criterion", "met", &Slot::is_criterion, Standing::is_proven)
            .or(Some("no criteria".into())),
        part("job", "finished", &|slot| slot.holds(Kind::Job), is_finished),
        part("sub-intent", "finished", &|slot| slot.holds(Kind::Intent), is_finished),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}
