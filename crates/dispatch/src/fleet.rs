//! Sharing the queues with other servers: each draws only the runs that it has room to start.

use std::time::Duration;

use warrant_runtime::{Lane, Report, Status, troubled};
use warrant_store::Store;

use crate::{Dispatcher, Result};

/// How often a run that another server may have is looked at, while a request waits for it.
const LOOK: Duration = Duration::from_millis(100);

impl Dispatcher<'_> {
    pub(crate) fn draw(&self, store: &Store) -> Result<()> {
        let lanes = store.lanes().map_err(troubled)?;
        self.undrawn.set(lanes.iter().map(|lane| usize::try_from(lane.1).unwrap_or(0)).sum());
        for (name, _) in lanes.iter().filter(|_| self.runtime.budget.exhausted().is_none()) {
            let Ok(lane) = serde_json::from_str::<Lane>(name) else { continue };
            let room = self.queues.borrow().room(&lane, self.width_of(&lane.queue));
            for id in (room > 0)
                .then(|| store.draw(name, room))
                .transpose()
                .map_err(troubled)?
                .into_iter()
                .flatten()
            {
                let read =
                    (!self.unable.borrow().contains(&id)).then(|| self.runtime.runs.read(&id));
                if let Some(Ok(journal)) = read {
                    // Any other is left to the next look at what has been drawn.
                    (journal.report().status == Status::Queued && self.claim(&id))
                        .then(|| self.line_up(&journal));
                    continue;
                }
                store.expect_near().map_err(troubled)?;
                match read {
                    // Its journal may be a draft that is about to get its name, or may have been removed.
                    Some(_) if self.runtime.runs.extent(&id)?.is_none() => {}
                    Some(Err(error)) => self.leave(&id, &error),
                    _ => store.give_back(&id).map_err(troubled)?,
                }
            }
        }
        Ok(())
    }

    /// Returns a run's report once it has stopped on any server, or this one does.
    pub(crate) async fn follow(&self, id: &str) -> Result<Report> {
        loop {
            tokio::task::yield_now().await;
            let report = self.stopped_here(id).await?;
            let is_going = matches!(report.status, Status::Queued | Status::Running)
                && !self.unable.borrow().contains(id);
            if !is_going || self.runtime.interrupt.is_cancelled() {
                return Ok(report);
            }
            _ = tokio::time::timeout(LOOK, self.lined_up.notified()).await;
        }
    }
}
