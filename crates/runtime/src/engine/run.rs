//! Starting, resuming and ending runs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use warrant_document::quote;
use warrant_memory::Store;
use warrant_models::{Message, Turn};

use super::task::Brief;
use super::{Event, Flow, Stop, Task};
use crate::record::{Ending, FORMAT, Fact, Opening};
use crate::text::{json_in, plain};
use crate::{
    Crew, Error, Failure, Journal, Options, Report, Result, Runtime, Signal, Spent, Status, Wait,
    WaitKind,
};

/// How often a run looks for a pause or a cancellation from another process.
const WATCH: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Start {
    pub input: Value,
    /// The job or intent to work on. The run then has the ledger's tools, and any input will do.
    pub work: Option<String>,
    /// A completed run whose conversation this one goes on with.
    pub after: Option<Journal>,
}

pub(super) struct Run<'a> {
    pub runtime: &'a Runtime,
    pub crew: &'a Crew,
    pub journal: &'a Journal,
    pub halt: CancellationToken,
    pub waits: RefCell<Vec<Wait>>,
    pub spent: RefCell<Spent>,
    /// The shelves of memory that last only as long as the run.
    pub shelves: RefCell<HashMap<String, Rc<Store>>>,
}

impl Crew {
    /// Returns what a user typed as the input: JSON if it is that and the agent has a use for it.
    pub fn input_of(&self, text: &str) -> Value {
        let wanted = self.agents[0].input.as_ref().map(|schema| &schema.source()["type"]);
        let is_meant = |value: &Value| {
            wanted.map_or(value.is_object() || value.is_array(), |kind| kind != "string")
        };
        let blank = (text.is_empty() && wanted.is_some_and(|kind| kind == "object"))
            .then(|| Value::Object(serde_json::Map::new()));
        blank
            .or_else(|| serde_json::from_str(text).ok().filter(is_meant))
            .unwrap_or_else(|| text.into())
    }

    /// Returns an input with its defaults, or refuses one that does not fit.
    pub fn admit(&self, input: Value) -> Result<Value> {
        let meant = input.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
        let broken = meant
            .and_then(|text| json_in(text).err())
            .map(|error| format!("it is not JSON: {error}"));
        self.agents[0].admit(input).map_err(|faults| {
            let message = format!(
                "the input does not fit {}: {}",
                quote(self.name()),
                broken.unwrap_or(faults)
            );
            Error::new(message, "give JSON that fits its `io.input_schema`")
        })
    }

    /// Returns whether its definition asks for its answer to be streamed, if it says.
    pub fn streams(&self) -> Option<bool> {
        self.agents[0].io.as_ref()?.streaming
    }
}

impl Runtime {
    /// Checks the input and opens a journal. Nothing is sent before [`Self::drive`].
    pub fn begin(&self, crew: &Crew, Start { mut input, work, after }: Start) -> Result<Journal> {
        crew.expect_ready(self)?;
        self.secrets.scrub_value(&mut input);
        if work.is_none() {
            input = crew.admit(input)?;
        }
        let mut history = Vec::new();
        if let Some(earlier) = after {
            let unfinished =
                || Error::new("that run has no answer to go on from", "resume it first");
            let text = plain(&earlier.report().output.ok_or_else(unfinished)?).into();
            history.clone_from(&earlier.opening.history);
            history.extend([
                Message::User(plain(earlier.input()).into()),
                Message::Assistant(Turn { text, ..Turn::default() }),
            ]);
        }
        let [id, salt] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());
        let (root, options, bundle) =
            (self.machine.root.clone(), crew.options.clone(), crew.bundle.clone());
        self.runs.create(
            Opening { format: FORMAT, id, salt, root, work, input, history, options, bundle },
            &self.secrets,
        )
    }

    /// Makes a run that has stopped ready to go on, with more options and the results of unbound tools.
    pub fn reopen(
        &self,
        journal: &mut Journal,
        more: Options,
        results: &[(String, String)],
    ) -> Result<Crew> {
        let report = journal.report();
        if report.status.is_final() {
            return Err(Error::new(
                format!("run {} is {}", report.name(), report.status),
                "start another with `warrant agent run`",
            ));
        }
        let mut options = journal.options();
        options.add(more.clone());
        let crew = self.prepare(journal.opening.bundle.clone(), options)?;
        crew.expect_ready(self)?;
        let mut answers = Vec::new();
        for (call, text) in results {
            let mut waits = report.waits.iter().filter(|wait| {
                wait.kind == WaitKind::Result && (wait.call == *call || wait.tool == *call)
            });
            let (Some(wait), None) = (waits.next(), waits.next()) else {
                let message = format!("{} is not one call that waits for its result", quote(call));
                return Err(Error::new(
                    message,
                    format!("`warrant agent steps {}` lists those that do", report.name()),
                ));
            };
            let value = serde_json::json!({"text": self.scrubbed(text.clone())});
            let (key, what, arguments) =
                (wait.call.clone(), format!("tool {}", wait.tool), wait.arguments.clone());
            answers.push(Fact::Began {
                key: key.clone(),
                agent: "you".into(),
                what,
                arguments,
                to: None,
            });
            answers.push(Fact::Done { key, value, spent: None });
        }
        for fact in [Fact::Resumed(Box::new(more))].into_iter().chain(answers) {
            journal.append_past(fact, &self.secrets)?;
        }
        journal.clear(Signal::Pause);
        Ok(crew)
    }

    /// Runs until the run ends or has to stop. With `streams`, its answer comes as [`Event::Text`].
    pub async fn drive(&self, crew: &Crew, journal: &Journal, streams: bool) -> Result<Report> {
        let report = journal.report();
        (self.observer)(Event::Started { run: report.name(), agent: crew.name() });
        let (waits, shelves) = Default::default();
        let (halt, spent) = (self.interrupt.child_token(), RefCell::new(report.spent.clone()));
        let run = Run { runtime: self, crew, journal, halt, waits, spent, shelves };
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

    /// Ends a run that no process is running, for good.
    pub async fn cancel(&self, journal: &Journal) -> Result<Report> {
        match journal.report() {
            report if report.status.is_final() => Ok(report),
            report => {
                self.stop(
                    journal,
                    report,
                    Ending {
                        status: Status::Cancelled,
                        output: None,
                        error: None,
                        waits: Vec::new(),
                    },
                )
                .await
            }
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
        if let Some(ledger) = self.ledger.as_ref().filter(|_| ending.status.is_final()) {
            for request in requests {
                _ = ledger.withdraw(request, format!("its run is {}", ending.status)).await;
            }
        }
        if ending.status == Status::Cancelled {
            journal.clear(Signal::Cancel);
        }
        Ok(report.ended(ending))
    }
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
        Ending { status, output, error, waits }
    }
}
