//! What judges a job, and keeping that as it is while `warrant work` holds the job.

use serde::Serialize;
use warrant_ledger::Change;

use super::Operation;
use crate::graph::Slot;
use crate::model::read;
use crate::model::{Id, Job, Kind, Record, hash64};
use crate::view::View;
use crate::{Error, Result, Workspace, text};

/// Find the checks that a job's outcome is held to.
#[derive(Clone, Debug)]
pub struct FindJudges {
    pub job: Id,
}

#[derive(Clone, Debug, Serialize)]
pub struct Judges {
    /// The job, if it has a check, and the criterion that it is to meet. A job that has neither,
    /// and is the last of its intent, is held to all of that intent's criteria.
    pub checks: Vec<Id>,
    /// It changes if the job's check does, or any criterion of the intents above it.
    pub digest: String,
}

/// Returns the part of a job that says how it is judged.
fn terms(job: &Job) -> String {
    let check = Record::from(job.clone()).check().map(|check| check.digest());
    format!("{check:?} {} {:?}", job.intent, job.meets)
}

/// Returns the criteria of the intents above a job, and the claim that it is to meet.
fn criteria(view: &View<'_, '_>, id: &Id, job: &Job) -> Result<Vec<Id>> {
    let mut all = Vec::from_iter(job.meets.clone());
    for (intent, _) in view.above(id)? {
        all.extend(view.graph.filed(&intent, Slot::is_criterion)?);
    }
    all.sort_unstable();
    all.dedup();
    all.retain(|id| view.node(id).is_ok());
    Ok(all)
}

fn job(view: &View<'_, '_>, id: &Id) -> Result<Job> {
    match view.get(id)?.record {
        Record::Job(job) => Ok(job),
        _ => Err(Error::refused(format!("{id} is no job"), "name a job")),
    }
}

impl Operation for FindJudges {
    type Reply = Judges;

    fn run(self, workspace: &mut Workspace) -> Result<Judges> {
        workspace.read(|view| {
            let job = job(view, &self.job)?;
            let mut said = terms(&job);
            for id in criteria(view, &self.job, &job)? {
                said += &serde_json::json!([id, view.get(&id)?.record]).to_string();
            }
            let has_check = |id: &Id| {
                view.node(id).is_ok_and(|node| node.facts.has_check() && !node.facts.retracted)
            };
            let mut checks: Vec<_> =
                [self.job.clone()].into_iter().chain(job.meets.clone()).filter(has_check).collect();
            if checks.is_empty() && view.graph.tally(&job.intent)?.count(Slot::is_unfinished) == 1 {
                checks.extend(
                    view.graph
                        .filed(&job.intent, Slot::is_criterion)?
                        .into_iter()
                        .filter(has_check),
                );
            }
            Ok(Judges { checks, digest: format!("{:016x}", hash64(&[&said])) })
        })
    }
}

/// Refuses changes to what judges a job that a worker has in hand, whoever makes them.
pub(super) fn expect_untouched(view: &View<'_, '_>, changes: &[Change]) -> Result<()> {
    let may_judge = |change: &&Change| {
        matches!(&*change.kind, "claim" | "job")
            && (!change.revises.is_empty() || change.fields.contains_key("criterion"))
    };
    for change in changes.iter().filter(may_judge) {
        let leases = view.leases();
        view.expect_leases()?;
        for (held, lease) in leases.here().filter(|(_, lease)| lease.supervised) {
            let Ok(job) = job(view, held) else { continue };
            let touches = match read(
                if change.kind == "job" { Kind::Job } else { Kind::Claim },
                change.fields.clone(),
            )? {
                Record::Job(new) => held.as_str() == change.id && terms(&new) != terms(&job),
                new => {
                    let is_above = |intent: &Id| {
                        view.above(held).is_ok_and(|all| all.iter().any(|(id, _)| id == intent))
                    };
                    new.served().is_some_and(is_above)
                        || criteria(view, held, &job)?.iter().any(|id| id.as_str() == change.id)
                }
            };
            if touches {
                let message = format!(
                    "that would change how {} is judged, while `warrant work` has a worker on it",
                    view.name(held)?
                );
                let hint = format!(
                    "a worker can file feedback instead; a human can stop `warrant work` first, or wait until {} if it was killed",
                    text::minute(lease.until)
                );
                return Err(Error::refused(message, hint));
            }
        }
    }
    Ok(())
}
