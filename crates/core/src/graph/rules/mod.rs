//! How each kind of record stands. In each table, the first row that holds decides.

mod claim;
mod decision;
mod goal;
mod work;

use warrant_ledger::Result;

use super::node::{Gate, Verdict};
use super::update::Update;
use super::{Facts, Flag, Mark, Node, Ruling, Slot, Tally};
use crate::model::{Id, Kind, Role, Standing, Status};

/// Returns what follows for one record from the graph as it is.
pub(super) fn judge(graph: &mut Update<'_>, id: &Id, node: &Node) -> Result<Verdict> {
    let mut case = Case { id, node, facts: &node.facts, linked: Vec::new(), v: Verdict::default() };
    for (role, target) in &node.facts.links {
        case.linked.push((*role, graph.node(target)?));
    }
    let tally = graph.tally(id)?.clone();
    let approval = case.approval(&tally);
    case.inherit(graph, &tally, approval)?;
    let standing = match node.kind() {
        Kind::Intent => case.intent(&tally),
        Kind::Job => case.job(),
        Kind::Claim => case.claim(graph, &tally, approval)?,
        Kind::Key | Kind::Revocation | Kind::Decision => case.signed(graph)?,
        // Taking back a policy that tightened would be a loosening that nobody signed.
        Kind::Policy => case.asked(&tally, approval),
        Kind::Link => case.link(&tally, approval),
        _ if node.facts.retracted => Standing::Retracted,
        Kind::Feedback => case.feedback(),
        Kind::Request | Kind::Memory => case.asked(&tally, approval),
        kind if kind.is_finding() && node.facts.said != Standing::Running => {
            case.finding(graph, &tally)?
        }
        _ => node.facts.said,
    };
    let can_end =
        matches!(standing, Standing::Failed | Standing::Open | Standing::Mixed | Standing::Void)
            && matches!(node.kind(), Kind::Note | Kind::Run | Kind::Route | Kind::Obligation);
    let is_resolved = (can_end || matches!(standing, Standing::Grounded | Standing::Ungrounded))
        && tally.any(|slot| slot == Slot::link(Role::Resolves));
    case.v.standing = if is_resolved { Standing::Resolved } else { standing };
    let absent = case.linked.iter().any(|(_, target)| target.is_none());
    case.v.mark(Mark::Absent, absent || node.facts.incomplete);
    case.v.mark(Mark::Conflict, node.facts.conflict);
    case.v.mark(Mark::Cycle, node.cycles != 0);
    case.v.mark(Mark::Late, node.facts.late);
    case.mark_drift(&tally);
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

    /// Returns the record that it is filed under, if that is here and can hold it.
    fn container(&self) -> Option<&Node> {
        let parent = self.linked(Role::Parent).next().flatten();
        parent.filter(|parent| parent.kind().can_hold(self.facts.kind))
    }

    fn waits(&self) -> bool {
        self.linked(Role::After).any(|work| !work.is_some_and(Node::is_finished))
    }

    /// Takes the home, the priority, the aim and the gate from above.
    fn inherit(
        &mut self,
        graph: &mut Update<'_>,
        below: &Tally,
        approval: Option<bool>,
    ) -> Result<()> {
        let (kind, is_on_cycle) = (self.facts.kind, self.node.is_on_cycle(Role::Parent));
        self.v.home = match self.container() {
            Some(parent) if parent.kind() == Kind::Intent => self.facts.parent().cloned(),
            parent => parent.and_then(|parent| parent.verdict.home.clone()),
        };
        let parent = self.container().filter(|_| !is_on_cycle).map(|parent| &parent.verdict);
        let ended = parent.map(|parent| parent.ended).filter(|&ended| ended != 0);
        let priority = parent.map(|parent| parent.priority).filter(|_| kind.is_work());
        self.v.priority = self.facts.priority.or(priority).unwrap_or_default();
        self.v.aim = kind.is_work().then(|| self.aim(graph, below, approval)).transpose()?;

        let gate_of = |parent: Option<&Node>| {
            let parent = parent.filter(|parent| parent.kind().can_hold(kind));
            parent.map_or(Gate::Waiting, |parent| parent.verdict.gate)
        };
        let above = match is_on_cycle {
            true => Gate::Waiting,
            false => self.linked(Role::Parent).map(gate_of).max().unwrap_or_default(),
        };
        let has_link = |standing| kind == Kind::Intent && below.any(|s| s.is(Kind::Link, standing));
        let (own, own_end) = match self.facts.status {
            _ if has_link(Standing::Retires) => (Gate::Superseded, self.retired_at(graph)?),
            Status::Dropped => (Gate::Abandoned, (kind == Kind::Intent).then_some(self.facts.time)),
            Status::Paused => (Gate::Paused, None),
            Status::Blocked => (Gate::Waiting, None),
            Status::Open | Status::Started if self.waits() || has_link(Standing::Holds) => {
                (Gate::Waiting, None)
            }
            _ => (Gate::Open, None),
        };
        let rulings = self.v.aim.unwrap_or_default().alignment;
        let is_gated = rulings.iter().any(|ruling| ruling.needs_human());
        self.v.gate = own.max(above).max(if is_gated { Gate::Approval } else { Gate::Open });
        self.v.ended = ended.into_iter().chain(own_end).min().unwrap_or(0);
        let can_be_signed = approval.is_none() && !rulings.contains(&Ruling::Exceeds);
        let is_over = self.facts.status.has_ended() || self.v.gate.is_dead();
        self.v.mark(Mark::Gated, is_gated);
        self.v.mark(Mark::Awaits, is_gated && can_be_signed && !is_over);
        self.v.flag(Flag::Retired, self.v.gate.is_dead());
        Ok(())
    }
}
