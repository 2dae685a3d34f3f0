//! What work takes from the intents above it, and how links and feedback stand.

use warrant_ledger::Result;

use super::Case;
use crate::graph::update::Update;
use crate::graph::{Aim, Flag, Gate, Mark, Node, Signing, Tally};
use crate::model::Standing::{
    self, Conflicts, Grounded, Holds, Lapsed, Noted, Pending, Rejected, Resolved, Retires,
    Ungrounded,
};
use crate::model::{Kind, Priority, Role, Set, Status, Tie};

/// A signal from here up makes an intent important, whatever its level.
const IMPORTANT: u8 = 80;

impl Case<'_> {
    /// Works out a job's or intent's rank and bounds, and an intent's alignment.
    pub(super) fn aim(
        &mut self,
        graph: &mut Update<'_>,
        below: &Tally,
        approval: Option<bool>,
    ) -> Result<Aim> {
        let settings = graph.settings()?;
        let parent = self.container().filter(|_| !self.node.is_on_cycle(Role::Parent));
        let above = parent.and_then(|parent| parent.verdict.aim).unwrap_or_default();
        let mut unconfirmed = parent.is_some_and(|parent| parent.has(Flag::Unconfirmed));
        let mut aim = Aim { signing: Signing::Unsigned, alignment: Default::default(), ..above };
        if let Some(goal) = &self.facts.goal {
            let has_lapsed = below.any(|s| s.is(Kind::Decision, Lapsed) && s.has(Flag::Leading));
            aim.signing = match approval {
                Some(true) => Signing::Signed,
                Some(false) => Signing::Rejected,
                None if has_lapsed => Signing::Lapsed,
                None => Signing::Unsigned,
            };
            aim.alignment = goal.align(aim.signing, &above, &settings);
            aim.signals = std::array::from_fn(|at| goal.signals[at].or(above.signals[at]));
            aim.bound = goal.permissions.within(above.bound);
            let undeclared = Set::of(&settings.risky_permissions).without(goal.permissions);
            aim.permissions = aim.bound.without(undeclared);
            let is_guarded = aim.signing != Signing::Unsigned
                || aim.alignment.iter().any(|ruling| ruling.needs_human())
                || self.node.is_on_cycle(Role::Parent)
                || below.any(|slot| slot.has(Flag::Guarded));
            self.v.flag(Flag::Guarded, is_guarded && self.facts.status != Status::Dropped);
            aim.has_scope |= goal.has_scope;
            aim.confirmed |= aim.signing == Signing::Signed;
            unconfirmed = goal.ever.by_agent && !aim.confirmed;
        }
        aim.score = settings.score(aim.terms(self.v.priority));
        self.v.flag(Flag::Unconfirmed, unconfirmed);
        Ok(aim)
    }

    /// Returns when the first link that retires this intent was made.
    pub(super) fn retired_at(&self, graph: &mut Update<'_>) -> Result<Option<i64>> {
        let mut times = Vec::new();
        for id in graph.referrers(self.id, Role::Parent, Some(Kind::Link))? {
            let retires =
                |link: &Node| link.standing() == Retires && link.facts.parent() == Some(self.id);
            times.extend(graph.node(&id)?.filter(retires).map(|link| link.facts.created));
        }
        Ok(times.into_iter().min())
    }

    /// Marks what `drift` is to look at.
    pub(super) fn mark_drift(&mut self, below: &Tally) {
        let (facts, is_dead) = (self.facts, self.v.gate.is_dead());
        let is_open = !is_dead && !facts.status.has_ended() && !facts.retracted;
        let is_for_old_text = self.container().is_some_and(|parent| {
            (facts.kind.is_work() || facts.criterion)
                && parent.facts.status != Status::Done
                && !self.node.is_for_text_of(parent)
        });
        self.v.mark(Mark::OldText, is_open && is_for_old_text);
        let ended = self.container().filter(|_| is_dead).map_or(0, |parent| parent.verdict.ended);
        let is_effort = match facts.kind {
            Kind::Job => matches!(facts.status, Status::Done | Status::Started),
            kind => matches!(kind, Kind::Run | Kind::Evidence) && !facts.retracted,
        };
        let made = if facts.kind == Kind::Job { facts.time } else { facts.created };
        self.v.mark(Mark::Orphan, is_effort && ended != 0 && made > ended);
        self.v.mark(Mark::Strayed, facts.strayed && facts.kind == Kind::Job);
        self.v.flag(Flag::Eased, facts.strayed && facts.kind == Kind::CheckResult);
        let is_checked = matches!(facts.kind, Kind::Claim | Kind::Job) && !facts.retracted;
        self.v.flag(Flag::Against, facts.kind == Kind::CheckResult && facts.bearing == Some(false));
        let was_eased =
            below.any(|s| s.has(Flag::Eased) || (facts.amended && s.has(Flag::Against)));
        self.v.mark(Mark::Amended, is_checked && was_eased);
        if let (Some(goal), Some(aim)) = (&facts.goal, self.v.aim) {
            let [strategic, _, for_user, ..] = goal.signals;
            let is_important = facts.priority.is_some_and(|level| level <= Priority::High)
                || strategic.max(for_user) >= Some(IMPORTANT);
            let is_active = self.v.standing == Standing::Active;
            self.v.mark(Mark::Important, is_important && is_active);
            let is_given_up = aim.signing == Signing::Signed
                && is_dead
                && facts.status != Status::Done
                && !below.any(|s| s.is(Kind::Link, Retires));
            let is_shirked = aim.confirmed
                && aim.signing == Signing::Unsigned
                && !goal.ever.by_agent
                && facts.status == Status::Dropped
                && self.container().is_some_and(|parent| !parent.verdict.gate.is_dead())
                && below.any(|s| s.is_criterion() && !s.standing().is_proven());
            self.v
                .mark(Mark::Unsigned, aim.signing == Signing::Lapsed || is_given_up || is_shirked);
        }
    }

    /// Judges a link between intents. It is filed under the one that it acts on, or else both.
    pub(super) fn link(&mut self, below: &Tally, approval: Option<bool>) -> Standing {
        // A link that a human approved acts until a human approves its retraction too.
        let is_contested = self.facts.retracted
            && approval != Some(true)
            && below.any(|s| {
                s.holds(Kind::Decision) && !matches!(s.standing(), Rejected | Standing::Void)
            });
        if self.facts.retracted && !is_contested {
            return Standing::Retracted;
        }
        let awaits = is_contested && approval.is_none();
        let approval = if is_contested { Some(true) } else { approval };
        let mut intents = self.linked(Role::Parent);
        let is_pursued =
            |intent: &Node| !intent.is_finished() && intent.verdict.gate != Gate::Paused;
        let is_guarded = |intent: &Node| intent.has(Flag::Guarded);
        let standing = match (self.facts.tie, approval) {
            (_, Some(false)) => Rejected,
            (Some(Tie::DependsOn | Tie::Blocks), _) if self.waits() => Holds,
            (Some(Tie::ConflictsWith), _) if intents.all(|one| one.is_some_and(is_pursued)) => {
                Conflicts
            }
            (Some(Tie::DependsOn | Tie::Blocks | Tie::ConflictsWith), _) => Resolved,
            (Some(Tie::Supersedes), None) if intents.any(|one| one.is_some_and(is_guarded)) => {
                Pending
            }
            (Some(Tie::Supersedes), _) => Retires,
            _ => Noted,
        };
        drop(intents);
        self.v.mark(Mark::Awaits, awaits || (standing == Pending && !self.v.gate.is_dead()));
        standing
    }

    pub(super) fn feedback(&mut self) -> Standing {
        let cited = || self.linked(Role::Grounds);
        let grounds = |wanted| cited().any(|one| one.map_or(Some(false), Node::grounds) == wanted);
        let is_grounded = grounds(Some(true)) && !grounds(Some(false));
        let pinned = cited().flatten().any(|one| one.has(Flag::Pinned) && one.grounds().is_some());
        self.v.flag(Flag::Pinned, pinned);
        if is_grounded { Grounded } else { Ungrounded }
    }
}
