//! How jobs and intents stand.

use super::Case;
use crate::graph::{Flag, Gate, Mark, Slot, Tally};
use crate::model::Standing::{
    self, Abandoned, Achieved, Active, Blocked, Contested, Done, Dropped, Failed, NeedsApproval,
    Paused, Ready, Refuted, Superseded, Suspect, Taken,
};
use crate::model::{GoalType, Kind, Role, Status};

impl Case<'_> {
    pub(super) fn job(&self) -> Standing {
        match (self.facts.status, self.v.gate) {
            (Status::Done, _) => Done,
            (_, Gate::Abandoned | Gate::Superseded) => Dropped,
            (_, Gate::Approval) => Blocked,
            (_, Gate::Paused) => Paused,
            (Status::Started, _) => Taken,
            (_, Gate::Waiting) => Blocked,
            (_, Gate::Open) => Ready,
        }
    }

    pub(super) fn intent(&mut self, below: &Tally) -> Standing {
        let criteria = |test: &dyn Fn(Slot) -> bool| below.count(|s| s.is_criterion() && test(s));
        let total = criteria(&|_| true);
        let met = criteria(&|s| s.standing().is_proven());
        let refuted = criteria(&|s| s.standing() == Refuted);
        let shaken = criteria(&|s| matches!(s.standing(), Contested | Suspect));
        let is_work = |s: Slot| s.kind().is_some_and(Kind::is_work);
        let goal = self.node.goal_type();
        let is_kept_up = goal == GoalType::Maintain;
        let closed = self.facts.status == Status::Done && !is_kept_up;
        let worked = below.any(|s| is_work(s) && !s.is_given_up());
        let has_work = below.any(|s| is_work(s) && s.is_unfinished());
        let finished = closed || (worked && !has_work);
        let fell_below = below.any(|s| is_work(s) && matches!(s.standing(), Suspect | Failed));
        let fixed =
            closed && self.facts.met == total && criteria(&|s| s.has(Flag::HeldUp)) == total;
        let is_met = total > 0 && (met == total || fixed);
        let standing = match self.v.gate {
            Gate::Superseded if !closed => Superseded,
            Gate::Abandoned if !closed => Abandoned,
            Gate::Approval if !closed => NeedsApproval,
            _ if self.node.is_on_cycle(Role::Parent) => Blocked,
            _ if is_met && (goal != GoalType::Perform || finished) => Achieved,
            Gate::Paused if !closed => Paused,
            _ if refuted > 0 && (finished || is_kept_up) => Failed,
            _ if shaken > 0 && (finished || is_kept_up || met + shaken == total) => Suspect,
            _ if finished && fell_below => Suspect,
            _ if finished && !is_kept_up => Done,
            Gate::Waiting => Blocked,
            _ => Active,
        };
        let is_complete = !is_kept_up && (standing == Achieved || (standing == Done && total == 0));
        self.v.flag(Flag::Due, is_complete && !closed && !has_work && !self.facts.is_bin);
        let counts = |s: Slot| s.is_criterion() || s.holds(Kind::Intent);
        let pinned = below.any(|s| counts(s) && s.has(Flag::Pinned));
        self.v.flag(Flag::Pinned, pinned || self.node.is_on_cycle(Role::Parent));
        self.v.flag(Flag::Unfinished, matches!(standing, Suspect | Failed) && !finished);
        self.v.flag(Flag::Leading, self.facts.parent().is_none());
        self.v.mark(
            Mark::Unmet,
            total > 0 && matches!(standing, Active | Done | Failed | Suspect) && finished,
        );
        standing
    }
}
