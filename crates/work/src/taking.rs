//! Taking ready jobs, several at once, beside any other workers.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use warrant_core::Result;
use warrant_core::model::Id;
use warrant_core::ops::{List, Next};
use warrant_runtime::Status;
use warrant_store::Store;

use crate::desk::DESKS;
use crate::shift::Shift;
use crate::{Handled, Outcome, Progress};

/// How often a worker with room looks for jobs that others have added or left.
const LOOK: Duration = Duration::from_millis(250);

/// A command that cannot start, or a provider that is down, would fail every job in turn.
pub(crate) fn is_down(handled: &[Handled]) -> bool {
    handled.last_chunk::<3>().is_some_and(|last| {
        let is_alike = |job: &Handled| job.outcome == Outcome::Failed && job.why == last[0].why;
        last.iter().all(|job| job.outcome == Outcome::Stuck || is_alike(job))
    })
}

impl Shift<'_> {
    pub fn store(&self) -> Option<&Store> {
        self.runtime.runs.store.as_ref()
    }

    /// Returns the jobs that a dead process left under this name, then the best of those that are
    /// ready; and whether other workers have any.
    async fn candidates(&self, most: usize) -> Result<(Vec<Id>, bool)> {
        let (under, store) = (self.work.under.clone(), self.store().cloned());
        let busy = store.as_ref().map(|store| store.held(DESKS)).transpose()?.unwrap_or_default();
        let (holder, limit) = (Some(self.work.holder.clone()), Some(most + busy.len()));
        let find = move |workspace: &mut warrant_core::Workspace| {
            let taken = List {
                kind: "job".into(),
                standing: Some("taken".into()),
                under: under.clone(),
                ..List::default()
            };
            let mut jobs = workspace.run(taken)?.records;
            let is_busy = |id: &Id| busy.iter().any(|other| other == id.as_str());
            let has_company = jobs.iter().any(|job| is_busy(&job.id));
            jobs.retain(|job| job.holder == holder);
            jobs.extend(workspace.run(Next { under, limit, explain: false })?.records);
            Ok((
                jobs.into_iter().map(|job| job.id).filter(|id| !is_busy(id)).collect(),
                has_company,
            ))
        };
        self.books.with(find).await
    }

    /// Returns up to so many jobs that have not been tried, and whether more may come by waiting.
    async fn untried(&self, room: usize) -> Result<(Vec<Id>, bool)> {
        let left = self.seen.borrow().len();
        let found = self.reconnecting(self.candidates(left + self.work.jobs)).await;
        let (mut found, has_company) = found.transpose()?.unwrap_or((Vec::new(), true));
        found.retain(|id| !self.seen.borrow().contains(id));
        found.truncate(room);
        Ok((found, has_company))
    }

    /// Returns `None` in place of an error that came of losing the database.
    pub async fn reconnecting<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Option<Result<T>> {
        let before = self.store().map(Store::mishaps);
        let outcome = work.await;
        let is_cut_off = self.store().map(Store::mishaps) != before;
        if let (Err(error), true) = (&outcome, is_cut_off) {
            (!self.is_cut_off.replace(true))
                .then(|| (self.tell)(Progress::Warning(&format!("{error}; trying again"))));
            return None;
        }
        self.is_cut_off.set(false);
        Some(outcome)
    }

    /// Works on a job. One that it was cut off from is left as if it had not been tried.
    async fn attend(&self, id: Id) -> Result<Option<Handled>> {
        let before = self.store().map(Store::mishaps);
        let handled =
            self.reconnecting(Box::pin(self.handle(id.clone()))).await.transpose()?.flatten();
        let is_done = handled.as_ref().is_some_and(|job| job.outcome == Outcome::Done);
        // It may be reopened.
        is_done.then(|| self.seen.borrow_mut().remove(&id));
        if is_done || self.store().map(Store::mishaps) == before {
            return Ok(handled);
        }
        (self.tell)(Progress::Warning(&format!(
            "{id} is left to whichever worker comes first, as this one was cut off"
        )));
        tokio::time::sleep(LOOK).await;
        self.seen.borrow_mut().remove(&id);
        Ok(None)
    }

    /// Works on each ready job once, and on those that become ready meanwhile. In a fleet, it stays
    /// for as long as other workers have jobs, as they may die, or make more ready.
    pub async fn work_off(&self, handled: &mut Vec<Handled>) -> Result<()> {
        let (mut running, mut fault) = (FuturesUnordered::new(), None);
        loop {
            let (room, mut has_company) = (self.work.jobs - running.len(), false);
            if fault.is_none() && !self.must_stop() && !is_down(handled) {
                let found;
                (found, has_company) = self
                    .untried(room)
                    .await
                    .map_err(|error| fault = Some(error))
                    .unwrap_or_default();
                self.seen.borrow_mut().extend(found.iter().cloned());
                running.extend(found.into_iter().map(|id| self.attend(id)));
            }
            let looks = running.len() < self.work.jobs
                && (has_company || self.work.wait && !running.is_empty());
            if running.is_empty() && !looks {
                return fault.map_or(Ok(()), Err);
            }
            tokio::select! {
                Some(ended) = running.next() => match ended {
                    Ok(job) => handled.extend(job.inspect(|job| (self.tell)(Progress::Ended(job)))),
                    Err(error) => fault = Some(error),
                },
                () = tokio::time::sleep(LOOK), if looks => self.recall(handled).await,
            }
        }
    }

    /// Returns true once there is a job to try, or false once it has to stop.
    pub async fn await_work(&self, handled: &mut Vec<Handled>) -> bool {
        while !self.must_stop() {
            tokio::time::sleep(LOOK).await;
            self.recall(handled).await;
            if !self.untried(1).await.is_ok_and(|(found, _)| found.is_empty()) {
                return true;
            }
        }
        false
    }

    /// Has the jobs tried again whose runs no longer wait for an answer.
    async fn recall(&self, handled: &mut Vec<Handled>) {
        let mut answered = Vec::new();
        for job in handled.iter().filter(|job| job.outcome == Outcome::Waiting) {
            let Some(report) = job.run.as_ref().and_then(|run| self.runtime.runs.report(run).ok())
            else {
                continue;
            };
            let waits =
                matches!(report.status, Status::AwaitingApproval | Status::AwaitingToolResult);
            if !waits || !self.runtime.is_unanswered(&report).await {
                answered.push(job.id.clone());
            }
        }
        handled.retain(|job| !answered.contains(&job.id));
        answered.iter().for_each(|id| _ = self.seen.borrow_mut().remove(id));
    }
}
