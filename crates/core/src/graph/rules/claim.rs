//! How claims stand, and the findings under them.

use warrant_ledger::Result;

use super::Case;
use crate::graph::update::Update;
use crate::graph::{Cause, Flag, Node, Sight, Slot, Tally, broken_basis};
use crate::model::Kind::{self, CheckResult, Evidence};
use crate::model::Standing::{
    self, Accepted, Contested, Contradicts, Failed, Open, Outdated, Passed, Refuted, Reported,
    Stale, Succeeded, Superseded, Supported, Supports, Suspect, Validated, Void,
};
use crate::model::{Role, Status};

impl Case<'_> {
    pub(super) fn claim(
        &mut self,
        graph: &mut Update<'_>,
        below: &Tally,
        approval: Option<bool>,
    ) -> Result<Standing> {
        let checked = |standing, unseen| {
            below.any(|s| s.is(CheckResult, standing) && s.has(Flag::Unseen) == unseen)
        };
        let any = |standing| below.any(|s| s.standing() == standing);
        let (passed, failed) = (checked(Passed, false), checked(Failed, false));
        let passed_elsewhere = checked(Passed, true);
        let passed_once = below.any(|s| s.holds(CheckResult) && s.has(Flag::HeldUp));
        let signed_once = below.any(|s| s.holds(Kind::Decision) && s.has(Flag::HeldUp));
        let stood = any(Supports)
            || any(Reported)
            || passed_once
            || signed_once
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
            () if approval == Some(true) => (Accepted, Cause::Plain),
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
        let held_up = (passed_once || signed_once)
            && !undermined
            && (standing.is_proven() || !failed_once || graph.passed_last(self.id)?);
        let pinned = circular
            || below.any(|s| s.has(Flag::Pinned) && !s.holds(Kind::Memory))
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
    pub(super) fn finding(&mut self, graph: &mut Update<'_>, below: &Tally) -> Result<Standing> {
        let (mut changed, mut unseen) = (false, false);
        for (watch, pinned) in &self.facts.pins {
            let now = graph.sight(watch)?;
            changed |= now.breaks(*pinned);
            // What was absent when it was pinned is not waited for, unless git would never bring it.
            unseen |= now == Sight::Unseen && (watch.is_ignored() || *pinned != Sight::Gone);
        }
        let Some(pro) = self.facts.bearing else {
            return Ok(if self.facts.said == Standing::Mixed { Standing::Mixed } else { Void });
        };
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
