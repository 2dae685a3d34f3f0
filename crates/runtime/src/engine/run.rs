//! Driving a run until it stops, and journalling how it did.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use warrant_memory::Store;

use super::privacy::Known;
use super::task::Brief;
use super::topology::FILTERED;
use super::{Event, Flow, Stop, Task};
use crate::record::{Ending, Fact};
use crate::{
    Crew, Failure, Journal, Report, Result, Runtime, Signal, Spent, Status, Wait, WaitKind,
};

/// How often a run looks for a pause or a cancellation from another process.
const WATCH: Duration = Duration::from_millis(200);

pub(super) struct Run<'a> {
    pub runtime: &'a Runtime,
    pub crew: &'a Crew,
    pub journal: &'a Journal,
    pub halt: CancellationToken,
    pub waits: RefCell<Vec<Wait>>,
    pub spent: RefCell<Spent>,
    /// The shelves of memory that last only as long as the run.
    pub shelves: RefCell<HashMap<String, Rc<Store>>>,
    /// The steps by which this process has shelved what the run brought along.
    pub carried: RefCell<HashSet<String>>,
    pub known: RefCell<Known>,
}

impl Runtime {
    /// Runs until the run ends or has to stop. With `streams`, its answer comes as [`Event::Text`].
    pub async fn drive(&self, crew: &Crew, journal: &Journal, streams: bool) -> Result<Report> {
        let report = journal.report();
        (self.observer)(Event::Started { run: report.name(), agent: crew.name() });
        self.witness(crew.care, Some(journal.id()), || started(crew, journal))?;
        let ((waits, shelves, carried), known, began) =
            (Default::default(), Known::of(journal).into(), Instant::now());
        let (halt, spent) = (self.interrupt.child_token(), RefCell::new(report.spent.clone()));
        let run = Run { runtime: self, crew, journal, halt, waits, spent, shelves, carried, known };
        let watch = async {
            while !run.is_signalled() {
                tokio::time::sleep(WATCH).await;
            }
            std::future::pending().await
        };
        let brief = Brief { input: journal.input().clone(), streams, ..Brief::default() };
        let outcome = tokio::select! { biased; never = watch => never, outcome = Task::perform(&run, None, 0, String::new(), brief) => outcome };
        for (shelf, store) in run.shelves.take() {
            _ = store.clear(&shelf).await;
        }
        let ending = run.ending(outcome);
        let counted = match (ending.status, &ending.error) {
            (Status::Completed, _) => Some("success"),
            (Status::Failed, Some(error)) => {
                Some(if error.code == "timeout" { "timeout" } else { "error" })
            }
            _ => None,
        };
        if let Some((metrics, status)) =
            self.metrics.as_ref().zip(counted).filter(|_| crew.agents[0].is_counted())
        {
            metrics.count_run(status, journal.time_under("") + began.elapsed());
        }
        self.stop(journal, Report { spent: run.spent.take(), ..report }, ending).await
    }

    /// Returns whether each request that a run stopped for still waits, and has time left.
    pub async fn is_unanswered(&self, report: &Report) -> bool {
        let Some(ledger) = &self.ledger else { return true };
        for wait in &report.waits {
            let Some(request) = wait.request.clone() else { continue };
            if wait.until.is_some_and(|until| until < jiff::Timestamp::now())
                || !ledger.is_pending(request).await
            {
                return false;
            }
        }
        true
    }

    /// Pauses or cancels a run. One that is running first ends the writes that it has sent, and is
    /// still running if that takes long.
    pub async fn halt(&self, name: &str, signal: Signal) -> Result<Report> {
        let patience = Instant::now() + Duration::from_secs(10);
        loop {
            let journal = self.runs.read(name)?;
            match (journal.report(), signal) {
                (report, _) if report.status == Status::Running => {
                    journal.signal(signal)?;
                    if Instant::now() > patience {
                        return Ok(report);
                    }
                }
                (report, Signal::Pause) if report.status != Status::Queued => return Ok(report),
                (report, _) => match (self.runs.hold(&report.id), signal) {
                    (Ok(held), Signal::Cancel) => return self.cancel(&held).await,
                    (Ok(held), Signal::Pause) if held.report().status == Status::Queued => {
                        return self.stop(&held, report, Ending::of(Status::Paused)).await;
                    }
                    (Err(error), _) if Instant::now() > patience => return Err(error),
                    _ => {}
                },
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Ends a run that no process is running, for good.
    pub async fn cancel(&self, journal: &Journal) -> Result<Report> {
        match journal.report() {
            report if report.status.is_final() => Ok(report),
            report if report.status == Status::Migrating => Err(report.is_elsewhere()),
            report => self.stop(journal, report, Ending::of(Status::Cancelled)).await,
        }
    }

    /// Cancels a run, and deletes its journal.
    pub async fn remove(&self, journal: Journal) -> Result<Report> {
        let report = self.cancel(&journal).await?;
        journal.delete().map(|()| report)
    }

    /// Journals how a run stopped, and takes back the requests that it no longer waits for.
    async fn stop(&self, journal: &Journal, report: Report, mut ending: Ending) -> Result<Report> {
        let mut requests: Vec<_> = journal.requests().collect();
        if ending.status.is_final() {
            requests.extend(ending.waits.drain(..).filter_map(|wait| wait.request));
        }
        ending.error.iter_mut().for_each(|error| self.secrets.scrub(&mut error.message));
        journal.append(Fact::Stopped(Box::new(ending.clone())), &self.secrets)?;
        let event = || {
            let data = json!({"output": ending.output, "error": ending.error.as_ref().map(|error| &error.message)});
            let code = ending.error.as_ref().map(|error| &error.code);
            json!({"event": "stopped", "agent": report.agent, "status": ending.status, "code": code, "spent": report.spent, "data": data})
        };
        self.witness(journal.opening.care, Some(journal.id()), event)?;
        self.sync_audit(journal.opening.care).await?;
        // A server forgets a run that has ended, and would not take it up after a power cut.
        if journal.is_served() {
            journal.sync().await?;
        }
        if ending.status.is_final() {
            self.withdraw(requests.into_iter(), &format!("its run is {}", ending.status)).await;
        }
        if ending.status == Status::Cancelled {
            journal.clear(Signal::Cancel);
        }
        Ok(report.ended(ending))
    }

    pub(crate) async fn withdraw(&self, requests: impl Iterator<Item = String>, why: &str) {
        for (request, ledger) in requests.zip(self.ledger.iter().cycle()) {
            _ = ledger.withdraw(request, why.into()).await;
        }
    }
}

/// Returns what the audit log says of a process that takes a run up.
fn started(crew: &Crew, journal: &Journal) -> Value {
    let is_new = journal.outcomes().next().is_none();
    let agents = crew.agents.iter().map(|agent| json!({"id": agent.id(), "name": agent.name, "version": agent.version, "signer": agent.signer}));
    json!({
        "event": if is_new { "started" } else { "resumed" }, "agent": crew.name(), "by": journal.opening.origin.by,
        "definitions": crew.bundle.fingerprint(), "agents": agents.collect::<Value>(),
        "data": {"user": crew.options.user, "input": journal.input()},
    })
}

impl Run<'_> {
    /// Halts the run if another process has asked for that.
    pub fn is_signalled(&self) -> bool {
        self.journal.signalled().inspect(|_| self.halt.cancel()).is_some()
    }

    fn ending(&self, outcome: Flow<Value>) -> Ending {
        let mut waits = self.waits.take();
        waits.sort_by(|a, b| a.call.cmp(&b.call));
        let (status, output, error) = match outcome {
            Ok(output) => (Status::Completed, Some(output), None),
            Err(_) if self.journal.signalled() == Some(Signal::Cancel) => {
                (Status::Cancelled, None, None)
            }
            Err(Stop::Failed(failure)) if failure.code == FILTERED => {
                (Status::Cancelled, None, Some(failure))
            }
            Err(Stop::Failed(failure)) => (Status::Failed, None, Some(failure)),
            Err(Stop::Halted) => (Status::Paused, None, None),
            Err(Stop::Budget(message)) => (
                Status::Paused,
                None,
                Some(Failure { code: "budget".into(), message, hint: String::new() }),
            ),
            Err(Stop::Waiting) if waits.iter().all(|wait| wait.kind == WaitKind::Result) => {
                (Status::AwaitingToolResult, None, None)
            }
            Err(Stop::Waiting) => (Status::AwaitingApproval, None, None),
        };
        Ending { status, output, error, waits, transfer: None }
    }
}
