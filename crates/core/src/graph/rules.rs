//! How each kind of record stands. In each table, the first row that holds decides.

use warrant_ledger::Result;

use super::node::{Gate, Verdict};
use super::update::Update;
use super::{Cause, Facts, Flag, Mark, Node, Sight, Slot, Tally, broken_basis};
use crate::model::Kind::{self, CheckResult, Evidence};
use crate::model::Standing::{
    self, Abandoned, Achieved, Active, Blocked, Contested, Contradicts, Done, Dropped, Failed,
    Noted, Open, Outdated, Passed, Paused, Ready, Refuted, Reported, Retracted, Stale, Succeeded,
    Superseded, Supported, Supports, Suspect, Taken, Validated, Void,
};
use crate::model::{Id, Role, Status};

/// Returns what follows for one record from the graph as it is.
pub(super) fn judge(graph: &mut Update<'_>, id: &Id, node: &Node) -> Result<Verdict> {
    let mut case = Case { id, node, facts: &node.facts, linked: Vec::new(), v: Verdict::default() };
    for (role, target) in &node.facts.links {
        case.linked.push((*role, graph.node(target)?));
    }
    case.inherit();
    let tally = graph.tally(id)?.clone();
    case.v.standing = match node.kind() {
        Kind::Intent => case.intent(&tally),
        Kind::Job => case.job(),
        Kind::Claim => case.claim(graph, &tally)?,
        _ if node.facts.retracted => Retracted,
        Evidence | Kind::Run | CheckResult => case.finding(graph, &tally)?,
        Kind::Note if node.facts.bearing == Some(false) => Failed,
        Kind::Note | Kind::Handoff | Kind::Tombstone => Noted,
    };
    let absent = case.linked.iter().any(|(_, target)| target.is_none());
    case.v.mark(Mark::Absent, absent || node.facts.incomplete);
    case.v.mark(Mark::Conflict, node.facts.conflict);
    case.v.mark(Mark::Cycle, node.cycles != 0);
    case.v.mark(Mark::Late, node.facts.late);
    Ok(case.v)
}

struct Case<'a> {
    id: &'a Id,
    node: &'a Node,
    facts: &'a Facts,
    /// What each of its links leads to, in their order. `None` is a record that is not here.
    linked: Vec<(Role, Option<Node>)>,
    v: Verdict,
}

impl Case<'_> {
    fn linked(&self, role: Role) -> impl Iterator<Item = Option<&Node>> {
        self.linked.iter().filter(move |link| link.0 == role).map(|link| link.1.as_ref())
    }

    /// Takes the gate, the priority and the home from above.
    fn inherit(&mut self) {
        let parent = self.linked(Role::Parent).next().flatten();
        let is_container = |parent: &&Node| parent.kind().can_hold(self.facts.kind);
        let home = match parent.filter(is_container) {
            Some(parent) if parent.kind() == Kind::Intent => self.facts.parent().cloned(),
            parent => parent.and_then(|parent| parent.verdict.home.clone()),
        };
        let gate_of = |parent: Option<&Node>| {
            parent.filter(is_container).map_or(Gate::Waiting, |parent| parent.verdict.gate)
        };
        let (above, priority) = match self.node.is_on_cycle(Role::Parent) {
            true => (Gate::Waiting, None),
            false => (
                self.linked(Role::Parent).map(gate_of).max().unwrap_or_default(),
                parent.filter(is_container).map(|parent| parent.verdict.priority),
            ),
        };
        let waits = self.linked(Role::After).any(|work| !work.is_some_and(Node::is_finished));
        let own = match self.facts.status {
            Status::Dropped => Gate::Abandoned,
            Status::Paused => Gate::Paused,
            Status::Blocked => Gate::Waiting,
            Status::Open | Status::Started if waits => Gate::Waiting,
            _ => Gate::Open,
        };
        self.v.gate = own.max(above);
        let priority = priority.filter(|_| self.facts.kind.is_work());
        self.v.priority = self.facts.priority.or(priority).unwrap_or_default();
        self.v.home = home;
        self.v.flag(Flag::Retired, self.v.gate == Gate::Abandoned);
    }

    fn job(&self) -> Standing {
        match (self.facts.status, self.v.gate) {
            (Status::Done, _) => Done,
            (_, Gate::Abandoned) => Dropped,
            (_, Gate::Paused) => Paused,
            (Status::Started, _) => Taken,
            (_, Gate::Waiting) => Blocked,
            (_, Gate::Open) => Ready,
        }
    }

    fn intent(&mut self, below: &Tally) -> Standing {
        let criteria = |test: &dyn Fn(Slot) -> bool| below.count(|s| s.is_criterion() && test(s));
        let total = criteria(&|_| true);
        let met = criteria(&|s| s.standing().is_proven());
        let refuted = criteria(&|s| s.standing() == Refuted);
        let shaken = criteria(&|s| matches!(s.standing(), Contested | Suspect));
        let is_work = |s: Slot| s.kind().is_some_and(Kind::is_work);
        let closed = self.facts.status == Status::Done;
        let worked = below.any(|s| is_work(s) && !matches!(s.standing(), Dropped | Abandoned));
        let has_work = below.any(|s| is_work(s) && s.is_unfinished());
        let finished = closed || (worked && !has_work);
        let fell_below = below.any(|s| is_work(s) && matches!(s.standing(), Suspect | Failed));
        let fixed =
            closed && self.facts.met == total && criteria(&|s| s.has(Flag::HeldUp)) == total;
        let standing = match self.v.gate {
            Gate::Abandoned if !closed => Abandoned,
            _ if self.node.is_on_cycle(Role::Parent) => Blocked,
            _ if total > 0 && (met == total || fixed) => Achieved,
            Gate::Paused if !closed => Paused,
            _ if finished && refuted > 0 => Failed,
            _ if shaken > 0 && (finished || met + shaken == total) => Suspect,
            _ if finished && fell_below => Suspect,
            _ if finished => Done,
            Gate::Waiting => Blocked,
            _ => Active,
        };
        let is_complete = standing == Achieved || (standing == Done && total == 0);
        self.v.flag(Flag::Due, is_complete && !closed && !has_work && !self.facts.is_bin);
        let counts = |s: Slot| s.is_criterion() || s.holds(Kind::Intent);
        let pinned = below.any(|s| counts(s) && s.has(Flag::Pinned));
        self.v.flag(Flag::Pinned, pinned || self.node.is_on_cycle(Role::Parent));
        self.v.flag(Flag::Unfinished, standing == Suspect && !finished);
        self.v.flag(Flag::Leading, self.facts.parent().is_none());
        self.v.mark(
            Mark::Unmet,
            total > 0 && matches!(standing, Done | Failed | Suspect) && finished,
        );
        standing
    }

    fn claim(&mut self, graph: &mut Update<'_>, below: &Tally) -> Result<Standing> {
        let checked = |standing, unseen| {
            below.any(|s| s.is(CheckResult, standing) && s.has(Flag::Unseen) == unseen)
        };
        let any = |standing| below.any(|s| s.standing() == standing);
        let (passed, failed) = (checked(Passed, false), checked(Failed, false));
        let passed_elsewhere = checked(Passed, true);
        let passed_once = below.any(|s| s.holds(CheckResult) && s.has(Flag::HeldUp));
        let stood = any(Supports)
            || any(Reported)
            || passed_once
            || below.any(|s| s.is(Evidence, Stale) || s.is(CheckResult, Stale));
        let needs_detail = (stood && any(Stale)) || checked(Failed, true);
        let supporters = if needs_detail { graph.supporters(self.id)? } else { Vec::new() };
        // Of results on files that this machine lacks, only the latest can be on the present ones.
        let failed_elsewhere = supporters
            .iter()
            .filter(|node| node.facts.ran && node.has(Flag::Unseen) && node.kind() == CheckResult)
            .max_by_key(|node| (node.facts.time, node.standing() == Failed))
            .is_some_and(|node| node.standing() == Failed);
        let lost_run = below.any(|s| s.is(Evidence, Stale) && s.has(Flag::Undermined));
        let broken = !broken_basis(&supporters, |watch| graph.sight(watch))?.is_empty();
        let circular = self.node.is_on_cycle(Role::Premise);
        let premise =
            |test: fn(&Node) -> bool| self.linked(Role::Premise).any(|p| p.is_none_or(test));

        let (standing, cause) = match () {
            () if self.facts.retracted => (Refuted, Cause::Withdrawn),
            () if failed && !passed => (Refuted, Cause::Failed),
            () if any(Contradicts) => (Contested, Cause::Contradicted),
            () if failed => (Contested, Cause::Flaky),
            () if failed_elsewhere => (Contested, Cause::FailedElsewhere),
            () if circular => (Suspect, Cause::Circular),
            () if passed_once && !passed && !passed_elsewhere => (Suspect, Cause::Inputs),
            () if broken => (Suspect, Cause::Basis),
            () if lost_run => (Suspect, Cause::LostRun),
            () if premise(|p| p.standing().has_fallen()) => (Suspect, Cause::Premise),
            () if passed => (Validated, Cause::Plain),
            () if passed_elsewhere || any(Reported) => (Reported, Cause::Plain),
            () if any(Supports) => (Supported, Cause::Plain),
            () => (Open, Cause::Plain),
        };
        let undermined = matches!(standing, Refuted | Contested)
            || circular
            || lost_run
            || premise(|p| p.has(Flag::Undermined));
        // An edit after a failure does not bring back a pass from before it.
        let failed_once = below.any(|s| s.is(CheckResult, Outdated) && !s.has(Flag::HeldUp));
        let held_up =
            passed_once && !undermined && (passed || !failed_once || graph.passed_last(self.id)?);
        let pinned = circular
            || below.any(|s| s.has(Flag::Pinned))
            || self.linked(Role::Premise).flatten().any(|p| p.has(Flag::Pinned));
        self.v.flag(Flag::Pinned, pinned);
        let closed = self.linked(Role::Parent).flatten().any(|p| p.facts.status == Status::Done);
        let settled = self.facts.criterion && closed && held_up && !standing.is_proven();
        self.v.cause = cause;
        self.v.flag(Flag::Leading, self.facts.criterion);
        self.v.flag(Flag::Undermined, undermined);
        self.v.flag(Flag::HeldUp, held_up);
        self.v.flag(Flag::Inherited, cause == Cause::Premise);
        self.v.flag(Flag::Retired, settled || self.facts.retracted);
        self.v.flag(Flag::Due, self.facts.has_check() && passed == failed);
        Ok(standing)
    }

    /// Judges evidence, a run or a result.
    fn finding(&mut self, graph: &mut Update<'_>, below: &Tally) -> Result<Standing> {
        let (mut changed, mut unseen) = (false, false);
        for (watch, pinned) in &self.facts.pins {
            let now = graph.sight(watch)?;
            changed |= now.breaks(*pinned);
            unseen |= now == Sight::Unseen;
        }
        let Some(pro) = self.facts.bearing else { return Ok(Void) };
        let lost_run = self.linked(Role::Uses).flatten().any(|run| run.facts.retracted);
        let of_old_check = self.linked(Role::Parent).flatten().any(|subject| {
            let (own, present) = (self.facts.checks.first(), &subject.facts.checks);
            let same = |check| Some(check) == own;
            own.is_some_and(Option::is_some)
                && !if pro { present.iter().all(same) } else { present.iter().any(same) }
        });
        let is_pinned = |path: &String| self.facts.pins.iter().any(|pin| pin.0.path() == path);
        let misses_input = pro
            && !self.facts.ran
            && self
                .linked(Role::Parent)
                .flatten()
                .any(|claim| !claim.facts.inputs.iter().all(is_pinned));
        let standing = match (self.facts.kind, self.facts.ran, pro) {
            _ if misses_input => Superseded,
            (Evidence, _, false) => Contradicts,
            (Evidence, ..) if self.linked(Role::Uses).any(|run| run.is_none()) => Void,
            (Evidence, ..) if changed || lost_run => Stale,
            (Evidence, ..) => Supports,
            (Kind::Run, _, false) => Failed,
            (Kind::Run, ..) if changed => Stale,
            (Kind::Run, ..) => Succeeded,
            (_, false, false) if changed => Outdated,
            (_, false, false) => Contradicts,
            _ if of_old_check || below.any(|s| s == Slot::link(Role::Supersedes)) => Superseded,
            (_, false, true) if changed => Stale,
            (_, false, true) => Reported,
            _ if changed => Outdated,
            (.., true) => Passed,
            (.., false) => Failed,
        };
        if standing == Superseded && (of_old_check || misses_input) {
            self.v.cause = Cause::OldCheck;
        }
        self.v.flag(Flag::HeldUp, pro && matches!(standing, Passed | Outdated));
        self.v.flag(Flag::Unseen, unseen && !changed && standing != Superseded);
        self.v.flag(Flag::Undermined, lost_run);
        self.v.flag(Flag::Pinned, !self.facts.pins.is_empty());
        Ok(standing)
    }
}
