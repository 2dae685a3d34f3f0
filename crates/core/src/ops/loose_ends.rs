//! What the holder of a job would leave undone by stopping now.

use jiff::Timestamp;
use serde::Serialize;

use super::scope::Scope;
use super::{Operation, verify};
use crate::graph::{Flag, Slot};
use crate::lease::Leases;
use crate::model::{Id, Kind, Standing};
use crate::view::View;
use crate::{Result, Workspace, text};

/// List the caller's jobs that are unrecorded or unchecked. With no job held, it opens no index.
#[derive(Clone, Copy, Debug)]
pub struct LooseEnds;

#[derive(Clone, Debug, Serialize)]
pub struct LooseEnd {
    pub id: Id,
    /// The name that its users know it by.
    pub name: String,
    /// When it was taken.
    pub since: Timestamp,
    /// Each thing that is missing, with the command for it.
    pub advice: Vec<String>,
}

impl Operation for LooseEnds {
    type Reply = Vec<LooseEnd>;

    fn run(self, workspace: &mut Workspace) -> Result<Self::Reply> {
        let leases = Leases::read(&workspace.root, &workspace.caller);
        let held: Vec<_> = leases.here().filter(|(_, lease)| leases.is_mine(lease)).collect();
        if held.is_empty() {
            return Ok(vec![]);
        }
        workspace.read(|view| {
            held.iter()
                .filter_map(|(job, lease)| examine(view, job, lease.since).transpose())
                .collect()
        })
    }
}

fn examine(view: &View<'_, '_>, job: &Id, since: Timestamp) -> Result<Option<LooseEnd>> {
    let is_open = |standing| matches!(standing, Standing::Ready | Standing::Taken);
    let Some(node) = view.graph.node(job)?.filter(|node| is_open(node.standing())) else {
        return Ok(None);
    };
    let (name, goal) = (view.name(job)?, node.verdict.home.as_ref());
    let (scope, mut advice) = (Scope::refreshed(view, goal)?, Vec::new());
    let is_finding =
        |slot: Slot| slot.kind().is_some_and(|kind| !kind.is_work() && kind != Kind::Claim);
    let is_remark = |slot: Slot| slot.holds(Kind::Note) || slot.holds(Kind::Handoff);
    let latest =
        [scope.first(view, is_finding, 1)?, Scope::of(view, None)?.first(view, is_remark, 1)?];
    let is_since = |id| view.node(id).is_ok_and(|node| node.facts.time >= since.as_microsecond());
    if !latest.iter().flatten().any(is_since) {
        advice.push(format!(
            "nothing is recorded since it was taken, so finish it with `warrant job done {name}`, \
             or say where it stands with `warrant handoff add TEXT`"
        ));
    }
    if node.facts.has_check() && !verify::has_passed(view, job)? {
        advice.push(format!(
            "its check has not passed on the present files, so run `warrant verify {name}`"
        ));
    }
    let due = scope.count(|s| s.holds(Kind::Claim) && s.has(Flag::Due) && !s.has(Flag::Retired));
    if let Some(goal) = goal.filter(|_| due > 0) {
        let (checks, goal) = (text::count(due, "check"), view.name(goal)?);
        advice.push(format!("its goal has {checks} to run, with `warrant verify {goal}`"));
    }
    Ok((!advice.is_empty()).then(|| LooseEnd { id: job.clone(), name, since, advice }))
}
