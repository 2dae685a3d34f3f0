//! Starting and steering runs.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_aaif::model::{Mode, TriggerType};
use warrant_runtime::{Crew, Options, Origin, Report, Signal, Status};

use crate::triggers::passes;
use crate::{Dispatcher, Error, Order, Result, Sender};

const MAX_BATCH: usize = 1000;

/// Start a run. With an `Idempotency-Key` header, a repeat gives the same run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// Its name or id.
    pub agent: String,
    #[serde(default)]
    pub input: Value,
    /// Whether to answer only once the run has stopped. By default, unless its definition says that it is async.
    pub wait: Option<bool>,
    /// By default, its definition's.
    pub queue: Option<String>,
    /// Whose `user` memories to use.
    pub user: Option<String>,
}

/// Start a run for each input, or none if one does not fit. With an `Idempotency-Key` header, a repeat gives the same runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    /// Its name or id.
    agent: String,
    /// At most 1,000.
    inputs: Vec<Value>,
    /// Whether to answer only once all have stopped. By default, unless its definition says that it is async.
    wait: Option<bool>,
    /// By default, its definition's.
    queue: Option<String>,
    /// Whose `user` memories to use.
    user: Option<String>,
}

fn is_async(crew: &Crew) -> bool {
    let agent = &crew.definition().agent;
    agent.io.iter().any(|io| io.mode == Some(Mode::Async))
        || agent.runtime.iter().any(|limits| limits.async_execution == Some(true))
}

impl Order for Start {
    type Reply = Report;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, sender: Sender) -> Result<Report> {
        let Self { agent, input, wait, queue, user } = self;
        Ok(Batch { agent, inputs: vec![input], wait, queue, user }
            .carry_out(dispatcher, sender)
            .await?
            .remove(0))
    }
}

impl Order for Batch {
    type Reply = Vec<Report>;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, sender: Sender) -> Result<Vec<Report>> {
        let (roster, runtime, count) =
            (dispatcher.roster().await, dispatcher.runtime, self.inputs.len());
        if count > MAX_BATCH {
            return Err(Error::new(
                format!("there are {count} inputs"),
                format!("give at most {MAX_BATCH} at a time"),
            ));
        }
        let agent = roster.find(&self.agent)?;
        let for_user = |user| {
            runtime.prepare(
                agent.crew()?.bundle.clone(),
                Options { user: Some(user), ..dispatcher.options_for(agent.is_guest) },
            )
        };
        let own = self.user.map(for_user).transpose()?;
        let crew = own.as_ref().map_or_else(|| agent.crew(), Ok)?;
        crew.expect_ready(runtime).and_then(|()| dispatcher.expect_room(count))?;
        let manual: Vec<_> = agent
            .triggers
            .iter()
            .filter(|armed| armed.trigger.r#type == TriggerType::Manual)
            .collect();
        let (queue, mut runs) = (dispatcher.queue_for(crew, self.queue)?, Vec::new());
        let batch = sender
            .key
            .as_ref()
            .map(|_| runtime.id_for(&[&serde_json::json!(self.inputs).to_string()]));
        for (input, number) in self.inputs.into_iter().zip(1_u32..) {
            let admitted = runtime
                .admit(crew, if input.is_null() { crew.input_of("") } else { input })
                .and_then(|input| {
                    let origin = if manual.is_empty() {
                        Some(Origin::default())
                    } else {
                        passes(crew, manual.iter().copied(), &input, |text| dispatcher.say(text))
                    };
                    let origin = origin.ok_or_else(|| {
                        Error::new(
                            "the filter of its manual trigger does not hold",
                            "see its definition",
                        )
                    })?;
                    let (by, queue, traceparent) = (
                        Some(sender.name.clone()),
                        Some(queue.clone()),
                        sender.traceparent.clone(),
                    );
                    Ok((
                        input,
                        Origin { by, queue, traceparent, batch: batch.clone(), ..origin },
                        number.to_string(),
                    ))
                });
            let place = if count > 1 { format!("input {number}: ") } else { String::new() };
            runs.push(admitted.map_err(|error| Error::new(place + &error.message, error.hint))?);
        }
        let user = own.as_ref().and_then(Crew::user).unwrap_or_default();
        let accept = async |(input, origin, number): (Value, Origin, String)| {
            let key = sender
                .key
                .as_deref()
                .map(|key| ["start", &sender.name, agent.key(), user, key, &number]);
            dispatcher.accept(crew, input, origin, key.as_ref().map(|key| &key[..])).await
        };
        // The first shows whether the key has been used. The others' syncs overlap.
        let mut ids = Vec::new();
        while !runs.is_empty() {
            ids.extend(
                join_all(
                    runs.drain(..runs.len().min(if ids.is_empty() { 1 } else { 16 })).map(accept),
                )
                .await
                .into_iter()
                .collect::<Result<Vec<_>>>()?,
            );
        }
        let waits = self.wait.unwrap_or(!is_async(crew));
        join_all(ids.iter().map(|id| dispatcher.report(id, waits))).await.into_iter().collect()
    }
}

/// Pause, cancel or go on with a run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Steer {
    /// The start of its id.
    id: String,
    action: Action,
    /// To resume: the result of each tool that is not bound, by its step or its name.
    #[serde(default)]
    results: BTreeMap<String, String>,
    /// To resume: whether to answer only once it has stopped again.
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Action {
    Pause,
    Cancel,
    Resume,
}

impl Order for Steer {
    type Reply = Report;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, _: Sender) -> Result<Report> {
        let runtime = dispatcher.runtime;
        // A run from a terminal has the grants and budget that were given there.
        let is_served = |report: &Report| {
            report.queue.is_some()
                && runtime.runs.extent(&report.id).is_ok_and(|found| found.is_some())
        };
        let report =
            runtime.runs.read(&self.id).ok().map(|journal| journal.report()).filter(is_served);
        let Report { id, status, .. } = report.ok_or_else(|| {
            Error::new("no run that was served here has that id", "look it up in the list of runs")
        })?;
        match self.action {
            Action::Pause => runtime.halt(&id, Signal::Pause).await,
            Action::Cancel => runtime.halt(&id, Signal::Cancel).await,
            Action::Resume => {
                if !matches!(status, Status::Queued | Status::Running) || !self.results.is_empty() {
                    let mut journal = runtime.runs.hold(&id)?;
                    let options = dispatcher.options_to_resume(&journal);
                    runtime.reopen(&mut journal, options, &Vec::from_iter(self.results))?;
                    dispatcher.enqueue(&mut journal).await?;
                }
                dispatcher.report(&id, self.wait).await
            }
        }
    }
}

/// The agents that are served.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListAgents {}

#[derive(Serialize, JsonSchema)]
pub struct Offer {
    pub name: String,
    pub agent_id: Option<String>,
    pub description: String,
    pub input_schema: Option<Value>,
    /// The types of its triggers that can fire.
    pub triggers: Vec<TriggerType>,
    /// What keeps it from running.
    pub missing: Vec<String>,
}

impl Order for ListAgents {
    type Reply = Vec<Offer>;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, _: Sender) -> Result<Vec<Offer>> {
        let offer = |served: &crate::roster::Served| {
            let agent = served.crew.as_ref().ok().map(|crew| &crew.definition().agent);
            let lacks =
                |crew: &Crew| crew.needs.missing.iter().map(|need| need.message.clone()).collect();
            Offer {
                name: served.listed.name.clone(),
                agent_id: served.listed.agent_id.clone(),
                description: agent
                    .and_then(|own| own.description.clone())
                    .unwrap_or_else(|| served.listed.goal.clone()),
                input_schema: agent
                    .and_then(|own| Some(own.io.as_ref()?.input_schema.clone()?.into())),
                triggers: served.triggers.iter().map(|armed| armed.trigger.r#type).collect(),
                missing: served
                    .crew
                    .as_ref()
                    .map_or_else(|error| vec![error.message.clone()], lacks),
            }
        };
        Ok(dispatcher.roster().await.agents.iter().map(offer).collect())
    }
}
