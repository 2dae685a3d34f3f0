//! How each kind of record stands. In each table, the first row that holds decides.

mod claim;
mod decision;
mod work;

use warrant_ledger::Result;

use super::node::{Gate, Verdict};
use super::update::Update;
use super::{Facts, Flag, Mark, Node, Slot};
use crate::model::{Id, Kind, Role, Standing, Status};

/// Returns what follows for one record from the graph as it is.
pub(super) fn judge(graph: &mut Update<'_>, id: &Id, node: &Node) -> Result<Verdict> {
    let mut case = Case { id, node, facts: &node.facts, linked: Vec::new(), v: Verdict::default() };
    for (role, target) in &node.facts.links {
        case.linked.push((*role, graph.node(target)?));
    }
    let tally = graph.tally(id)?.clone();
    let approval = case.approval(&tally);
    case.inherit(approval);
    let standing = match node.kind() {
        Kind::Intent => case.intent(&tally),
        Kind::Job => case.job(),
        Kind::Claim => case.claim(graph, &tally, approval)?,
        Kind::Key | Kind::Revocation | Kind::Decision => case.signed(graph)?,
        _ if node.facts.retracted => Standing::Retracted,
        Kind::Request | Kind::Memory => case.asked(&tally, approval),
        kind if kind.is_finding() && node.facts.said != Standing::Running => {
            case.finding(graph, &tally)?
        }
        _ => node.facts.said,
    };
    let can_end =
        matches!(standing, Standing::Failed | Standing::Open | Standing::Mixed | Standing::Void)
            && matches!(node.kind(), Kind::Note | Kind::Run | Kind::Route | Kind::Obligation);
    let is_resolved = can_end && tally.any(|slot| slot == Slot::link(Role::Resolves));
    case.v.standing = if is_resolved { Standing::Resolved } else { standing };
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
    fn inherit(&mut self, approval: Option<bool>) {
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
        let needs_approval =
            self.facts.kind == Kind::Intent && approval.map_or(self.facts.risky, |yes| !yes);
        self.v.gate = own.max(above).max(if needs_approval { Gate::Approval } else { Gate::Open });
        self.v.mark(Mark::Gated, needs_approval);
        let awaits = needs_approval && approval.is_none() && !self.facts.status.has_ended();
        self.v.mark(Mark::Awaits, awaits && self.v.gate != Gate::Abandoned);
        let priority = priority.filter(|_| self.facts.kind.is_work());
        self.v.priority = self.facts.priority.or(priority).unwrap_or_default();
        self.v.home = home;
        self.v.flag(Flag::Retired, self.v.gate == Gate::Abandoned);
    }
}
