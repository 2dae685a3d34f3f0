//! One agent's part in a run: its place among the others, its limits, and its steps in the journal.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use warrant_aaif::model::{Backoff, Whole};
use warrant_document::quote;

use super::shelf::Shelf;
use super::slots::Slot;
use super::{Event, Flow, Run, Stop};
use crate::Spent;
use crate::crew::Agent;
use crate::record::Fact;
use crate::telemetry::{Context, Span};

const MAX_DEPTH: usize = 16;
const RETRIES: u64 = 2;
/// No time limit is taken to be longer than this.
const FOREVER: u64 = 10 * 365 * 24 * 3600;

/// What a task is given.
#[derive(Default)]
pub(super) struct Brief {
    pub input: Value,
    /// What else its first message says.
    pub notes: Vec<String>,
    pub shelves: Vec<Shelf>,
    /// Whether its answer is that of the task above, as after a handoff.
    pub answers_for_above: bool,
    pub streams: bool,
    /// Stops it, where less than the whole of the task above is to stop.
    pub halt: Option<CancellationToken>,
    /// The span that its own is under, if that is not the one of the task above.
    pub under: Option<Context>,
    /// Whether a human must approve its writes, whatever its definition says.
    pub is_gated: bool,
}

pub(super) struct Task<'a> {
    pub run: &'a Run<'a>,
    pub agent: &'a Agent,
    /// Its agent's place in the crew.
    pub member: usize,
    pub span: Span,
    pub above: Option<&'a Task<'a>>,
    /// What the keys of its steps start with.
    pub path: String,
    pub brief: Brief,
    pub halt: CancellationToken,
    /// When it must have ended, and whose limit that is.
    pub deadline: Option<(Instant, &'a Agent)>,
    pub slot: RefCell<Option<Slot>>,
    /// What each subagent last answered.
    pub steps: RefCell<Map<String, Value>>,
}

pub(crate) fn seconds(whole: &Whole) -> Duration {
    Duration::from_secs(whole.get().min(FOREVER))
}

impl Agent {
    /// Returns an input with the defaults of its schema, or what is wrong with it.
    pub(super) fn admit(&self, input: Value) -> Result<Value, String> {
        let input = self.with_defaults(input);
        if warrant_models::is_too_deep(&input) {
            return Err("it nests more than 64 deep".into());
        }
        self.input.as_ref().and_then(|schema| schema.faults(&input)).map_or(Ok(input), Err)
    }

    pub(super) fn with_defaults(&self, mut input: Value) -> Value {
        let properties =
            self.input.as_ref().and_then(|schema| schema.source()["properties"].as_object());
        for (name, property) in properties.into_iter().flatten() {
            if let (Some(members), Some(default)) = (input.as_object_mut(), property.get("default"))
            {
                members.entry(name).or_insert_with(|| default.clone());
            }
        }
        input
    }
}

impl<'a> Task<'a> {
    /// Runs one of the crew to its answer.
    pub fn perform(
        run: &'a Run<'a>,
        above: Option<&'a Task<'a>>,
        member: usize,
        path: String,
        mut brief: Brief,
    ) -> LocalBoxFuture<'a, Flow<Value>> {
        Box::pin(async move {
            let agent = &run.crew.agents[member];
            let halt = brief
                .halt
                .take()
                .unwrap_or_else(|| above.map_or(&run.halt, |task| &task.halt).clone());
            let deadline = above.and_then(|task| task.deadline);
            if let Some(answer) = run.journal.outcome(&format!("{path}answer")) {
                return Ok(answer.clone());
            }
            let mut under = brief
                .under
                .take()
                .or_else(|| Some(above?.span.context.clone()))
                .unwrap_or_else(|| {
                    Context::of(run.journal.id(), run.journal.opening.origin.traceparent.as_deref())
                });
            under.collector = under.collector.or_else(|| run.crew.collector.clone());
            let (span, (slot, steps)) = (agent.span(under, run.journal.id()), Default::default());
            let mut task =
                Task { run, agent, member, span, above, path, brief, halt, deadline, slot, steps };
            let outcome = task.live().await;
            task.span.note(&outcome);
            outcome
        })
    }

    async fn live(&mut self) -> Flow<Value> {
        if self.chain().count() > MAX_DEPTH {
            return Err(Stop::failed(
                "depth",
                format!("agents are nested more than {MAX_DEPTH} deep"),
                "flatten them",
            ));
        }
        match self.above {
            None => self.expect_wanted().await?,
            Some(_) => {
                self.audit("subagent_started", "", || json!({"data": {"input": self.brief.input}}))?
            }
        }
        self.settle().await?;
        let events = self.agent.events.as_ref();
        self.notify(
            "on_start",
            events.and_then(|e| e.on_start.as_ref()),
            json!({"input": self.brief.input}),
        )
        .await?;
        match self.act().await {
            Ok(output) => {
                self.notify(
                    "on_complete",
                    events.and_then(|e| e.on_complete.as_ref()),
                    json!({"output": output}),
                )
                .await?;
                if self.above.is_some() {
                    self.audit(
                        "subagent_answered",
                        "answer",
                        || json!({"data": {"output": output}}),
                    )?;
                }
                self.record("answer", &output, None).map(|()| output)
            }
            Err(Stop::Failed(failure)) => {
                // A run that is resumed can fail again, and that is news too.
                let name = (0..u32::MAX)
                    .map(|n| format!("on_error{n}"))
                    .find(|name| self.trace(name).attempts == 0)
                    .unwrap_or_default();
                self.notify(
                    &name,
                    events.and_then(|e| e.on_error.as_ref()),
                    json!({"error": failure}),
                )
                .await?;
                Err(Stop::Failed(failure))
            }
            Err(stop) => Err(stop),
        }
    }

    /// Takes a place among the agent's running instances, starts its clock, and opens its memory.
    async fn settle(&mut self) -> Flow<()> {
        let limits = self.agent.runtime.as_ref();
        let is_inside = |task: &Task<'_>| {
            task.agent.identity == self.agent.identity && task.slot.borrow().is_some()
        };
        if let Some(limits) = limits.filter(|_| !self.chain().any(is_inside)) {
            let most = limits.concurrency.as_ref().map_or(1, Whole::get);
            let waiting =
                || self.notice(&format!("it waits for its turn, as its `concurrency` is {most}"));
            let slot = self.until(self.run.runtime.slots.take(self.agent, most, waiting)).await?;
            self.slot.replace(Some(slot.map_err(Stop::because("journal"))?));
        }
        if let Some(limit) = limits.and_then(|limits| limits.timeout_seconds.as_ref()) {
            let end = Instant::now()
                + seconds(limit).saturating_sub(self.run.journal.time_under(&self.path));
            self.deadline =
                self.deadline.filter(|earlier| earlier.0 < end).or(Some((end, self.agent)));
            self.record("clock", &(), None)?;
        }
        self.open_memories().await
    }

    /// Returns this task and those that it works for, nearest first.
    pub fn chain(&self) -> impl Iterator<Item = &Task<'a>> {
        std::iter::successors(Some(self), |task| task.above)
    }

    /// Returns this task and those whose answer its own will be.
    pub fn answerers(&self) -> impl Iterator<Item = &Task<'a>> {
        std::iter::successors(Some(self), |task| {
            task.above.filter(|_| task.brief.answers_for_above)
        })
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    pub fn trace(&self, name: &str) -> crate::record::Trace {
        self.run.journal.trace(&self.key(name))
    }

    /// Returns the outcome of a step that an earlier process took.
    pub fn recorded<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.run.journal.outcome(&self.key(name))?).ok()
    }

    pub fn journal(&self, fact: Fact) -> Flow<()> {
        self.run.journal.append(fact, &self.run.runtime.secrets).map_err(Stop::because("journal"))
    }

    pub fn begin(&self, name: &str, what: String, arguments: Value) -> Flow<()> {
        self.journal(Fact::Began {
            key: self.key(name),
            agent: self.agent.name.clone(),
            what,
            arguments,
            to: None,
        })
    }

    pub fn record(&self, name: &str, outcome: &impl Serialize, spent: Option<Spent>) -> Flow<()> {
        if let Some(spent) = &spent {
            self.audit("model_call", name, || json!({"spent": spent}))?;
            self.run.spent.borrow_mut().add(spent);
            self.run.runtime.budget.usd_spent.update(|so_far| so_far + spent.usd.unwrap_or(0.0));
        }
        self.journal(Fact::Done { key: self.key(name), value: json!(outcome), spent })
    }

    // These three box their work at once. Held inline, it would be copied into each layer above.

    /// Takes a step that does no harm if it is taken twice, unless its outcome is on record.
    pub fn step<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        take: impl Future<Output = Flow<T>>,
    ) -> impl Future<Output = Flow<T>> {
        let take = Box::pin(take);
        async move {
            match self.recorded(name) {
                Some(outcome) => Ok(outcome),
                None => take
                    .await
                    .and_then(|outcome| self.record(name, &outcome, None).map(|()| outcome)),
            }
        }
    }

    /// Does work that may be dropped at any moment, unless the task has to stop first.
    pub fn until<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Flow<T>> {
        let work = self.in_time(work);
        async {
            tokio::select! {
                biased;
                () = self.halt.cancelled() => Err(Stop::Halted),
                outcome = work => outcome,
            }
        }
    }

    /// Does work that only the deadline stops.
    pub fn in_time<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Flow<T>> {
        let work = Box::pin(work);
        async {
            let Some((end, whose)) = self.deadline else { return Ok(work.await) };
            let outcome = if Instant::now() < end {
                tokio::time::timeout_at(end, work).await.ok()
            } else {
                None
            };
            outcome.ok_or_else(|| {
                _ = self.record("clock", &(), None);
                let limit = whose
                    .runtime
                    .as_ref()
                    .and_then(|limits| limits.timeout_seconds.as_ref())
                    .map_or(0, Whole::get);
                let message = format!("{} timed out after {limit} s", quote(&whose.name));
                Stop::failed(
                    "timeout",
                    message,
                    "raise its `runtime.timeout_seconds`, and start a new run",
                )
            })
        }
    }

    /// Returns how long to wait before another try, unless there is to be none.
    pub fn backoff(&self, failures: u32) -> Option<Duration> {
        let limits = self.agent.runtime.as_ref();
        let most =
            limits.and_then(|limits| limits.max_retries.as_ref()).map_or(RETRIES, Whole::get);
        let factor = match limits.and_then(|limits| limits.retry_backoff) {
            Some(Backoff::Fixed) => 1,
            Some(Backoff::Linear) => failures,
            _ => 2_u32.saturating_pow(failures - 1),
        };
        // Runs that failed together should not all come back together.
        let base = Duration::from_millis(500 + u64::from(uuid::Uuid::new_v4().as_bytes()[0] / 2));
        (u64::from(failures) <= most)
            .then(|| base.saturating_mul(factor).min(Duration::from_secs(30)))
    }

    /// Returns whether a wait that a server asks for is worth sitting out.
    pub fn can_wait(&self, time: Duration) -> bool {
        self.deadline.map_or(time <= Duration::from_mins(5), |(end, _)| {
            time < end.saturating_duration_since(Instant::now())
        })
    }

    pub fn notice(&self, text: &str) {
        let runtime = self.run.runtime;
        (runtime.observer)(Event::Notice(
            &runtime.scrubbed(format!("{}: {text}", self.agent.name)),
        ));
    }
}
