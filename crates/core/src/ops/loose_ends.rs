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

/// List those of some jobs that the caller holds unrecorded or unchecked, or that were finished
/// with their goal unchecked.
#[derive(Clone, Debug)]
pub struct LooseEnds {
    /// A name that is no job's is passed over.
    pub jobs: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LooseEnd {
    pub id: Id,
    /// The name that its users know it by.
    pub name: String,
    /// When it was taken, unless it is finished.
    pub since: Option<Timestamp>,
    /// Each thing that is missing, with the command for it.
    pub advice: Vec<String>,
}

impl LooseEnds {
    /// Returns the jobs that the caller holds. It opens no index.
    pub fn held(workspace: &Workspace) -> Vec<String> {
        let leases = Leases::read(&workspace.root, workspace.store(), &workspace.caller);
        let held = leases.here().filter(|(_, lease)| leases.is_mine(lease));
        held.map(|(job, _)| job.to_string()).collect()
    }
}

impl Operation for LooseEnds {
    type Reply = Vec<LooseEnd>;

    fn run(self, workspace: &mut Workspace) -> Result<Self::Reply> {
        workspace.read(|view| {
            let jobs = self.jobs.iter().filter_map(|name| view.resolve(name).ok());
            jobs.filter_map(|job| examine(view, &job).transpose()).collect()
        })
    }
}

fn examine(view: &View<'_, '_>, job: &Id) -> Result<Option<LooseEnd>> {
    let (node, leases) = (view.node(job)?, view.leases());
    let lease = leases.running(job).filter(|lease| leases.is_mine(lease));
    let since = match (node.kind(), node.standing(), lease) {
        (Kind::Job, Standing::Ready | Standing::Taken, Some(lease)) => Some(lease.since),
        (Kind::Job, Standing::Done, _) => None,
        _ => return Ok(None),
    };
    let (name, goal) = (view.name(job)?, node.verdict.home.as_ref());
    let (scope, mut advice) = (Scope::refreshed(view, goal)?, Vec::new());
    if let Some(since) = since
        && !has_record(view, &scope, since)?
    {
        advice.push(format!(
            "nothing is recorded since it was taken, so finish it with `warrant job done {name}`, \
             or say where it stands with `warrant handoff add TEXT`"
        ));
    }
    if since.is_some() && node.facts.has_check() && !verify::has_passed(view, job)? {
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

/// Returns whether a goal has a claim or a finding, or the ledger a remark, from after some time.
fn has_record(view: &View<'_, '_>, goal: &Scope, since: Timestamp) -> Result<bool> {
    let is_finding = |slot: Slot| slot.kind().is_some_and(|kind| !kind.is_work());
    let is_remark = |slot: Slot| slot.holds(Kind::Note) || slot.holds(Kind::Handoff);
    let latest =
        [goal.first(view, is_finding, 1)?, Scope::of(view, None)?.first(view, is_remark, 1)?];
    let is_since = |id| view.node(id).is_ok_and(|node| node.facts.time >= since.as_microsecond());
    Ok(latest.iter().flatten().any(is_since))
}
