//! Starting the agents that wait for something to happen.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_aaif::condition::Payload;
use warrant_aaif::model::{Condition, TriggerType};
use warrant_runtime::{Crew, Origin, Status};

use crate::roster::{Armed, Served};
use crate::{Dispatcher, Error, Order, Result, Sender};

/// A time that the server has missed by less than this still fires.
const GRACE: SignedDuration = SignedDuration::from_mins(10);

/// Tell the agents that have a trigger for it of an event, a message or a handoff. It does not wait for their runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fire {
    /// `event`, `message`, `agent_handoff` or `webhook`.
    pub r#type: TriggerType,
    /// The event's name, or the webhook's path.
    pub name: Option<String>,
    /// The one agent that it is for. By default, all.
    pub agent: Option<String>,
    /// What filters see, and the runs' input.
    #[serde(default)]
    pub payload: Value,
}

/// What became of it with one agent.
#[derive(Serialize, JsonSchema)]
pub struct Fired {
    pub agent: String,
    /// It is absent if the filter does not hold, or there is an error.
    pub run: Option<String>,
    pub error: Option<String>,
}

/// Returns `None` if no trigger's filter holds, and otherwise the words that a model has yet to decide.
pub(crate) fn passes<'a>(
    crew: &Crew,
    triggers: impl Iterator<Item = &'a Armed>,
    input: &Value,
    say: impl Fn(&str),
) -> Option<Origin> {
    let unsound = |why: &_| say(&format!("a filter of {} cannot be evaluated: {why}", crew.name()));
    let (payload, mut words) = (Payload::new(crew.with_defaults(input.clone())), Vec::new());
    for armed in triggers {
        match (&armed.trigger.filter, &armed.filter) {
            (Some(Condition::Prose(text)), _) => words.push(text.as_str()),
            (_, Some(filter)) if filter.holds(&payload).inspect_err(unsound) != Ok(true) => {}
            _ => return Some(Origin::default()),
        }
    }
    (!words.is_empty()).then(|| Origin { filter: Some(words.join("; or: ")), ..Origin::default() })
}

impl Dispatcher<'_> {
    /// Starts one run if any of these triggers of an agent lets the input through.
    pub(crate) async fn fire<'a>(
        &self,
        agent: &Served,
        triggers: impl Iterator<Item = &'a Armed>,
        input: Value,
        (by, sender): (&str, &Sender),
    ) -> Result<Option<String>> {
        let crew = agent.crew()?;
        let input = if input.is_null() { crew.input_of("") } else { input };
        let Some(origin) = passes(crew, triggers, &input, |text| self.say(text)) else {
            return Ok(None);
        };
        let queue = Some(self.queue_for(crew, None)?);
        let origin = Origin {
            by: Some(by.into()),
            queue,
            traceparent: sender.traceparent.clone(),
            ..origin
        };
        let key = sender.key.as_deref().map(|key| [by, agent.key(), key]);
        self.accept(crew, input, origin, key.as_ref().map(|key| &key[..])).await.map(Some)
    }

    /// Fires each schedule for its latest time. `ticks` has that time for each agent.
    pub(crate) async fn look_at_clock(&self, ticks: &mut HashMap<String, Timestamp>) {
        let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        let latest = |armed: &Armed| {
            Some(
                armed
                    .cron
                    .as_ref()?
                    .find_previous_occurrence(&now.to_zoned_datetime(TimeZone::UTC), true)
                    .ok()?
                    .timestamp(),
            )
        };
        for agent in &self.roster().await.agents {
            let Some(time) = agent.triggers.iter().filter_map(latest).max() else { continue };
            let last = ticks.entry(agent.key().into()).or_insert(Timestamp::MIN);
            if time <= *last || time < agent.changed || now.duration_since(time) > GRACE {
                continue;
            }
            // The run's id keeps it from firing twice only for as long as that run is kept.
            let (runs, note) = (&self.runtime.runs, self.runtime.id_for(&["fired", agent.key()]));
            let Ok(noted) = runs.noted(&note) else { continue };
            let fired = noted.as_ref().and_then(|text| text.split_once(' '));
            *last = time;
            if fired.and_then(|(time, _)| time.parse().ok()) >= Some(time) {
                continue;
            }
            let earlier = fired.and_then(|(_, run)| runs.read(run).ok());
            if earlier
                .is_some_and(|run| run.report().status == Status::Queued && run.steps().is_empty())
            {
                self.say(&format!(
                    "{} skips {time}, as its last run has yet to start",
                    agent.listed.name
                ));
                continue;
            }
            let due = agent.triggers.iter().filter(|armed| latest(armed) == Some(time));
            let sender = Sender { key: Some(time.to_string()), ..Sender::default() };
            let fired = self.fire(agent, due, Value::Null, ("schedule", &sender)).await;
            if let Err(error) = fired
                .and_then(|run| runs.note(&note, &format!("{time} {}", run.unwrap_or_default())))
            {
                self.say(&format!(
                    "{} did not start at {time}: {}",
                    agent.listed.name, error.message
                ));
                runs.store
                    .iter()
                    .filter(|store| store.expect_near().is_err())
                    .for_each(|_| *last = Timestamp::MIN);
            }
        }
    }
}

impl Order for Fire {
    type Reply = Vec<Fired>;

    async fn carry_out(self, dispatcher: &Dispatcher<'_>, sender: Sender) -> Result<Vec<Fired>> {
        let (roster, kind) = (dispatcher.roster().await, self.r#type);
        if matches!(kind, TriggerType::Manual | TriggerType::Schedule | TriggerType::FileChange) {
            return Err(Error::new(
                format!("a {kind} trigger is not fired from outside"),
                "start the agent by its name",
            ));
        }
        let name = self.name.as_deref().map(|name| name.trim_matches('/'));
        let listens = |armed: &&Armed| {
            let own = match kind {
                TriggerType::Event => &armed.trigger.event_name,
                TriggerType::Webhook => &armed.trigger.webhook_path,
                _ => return armed.trigger.r#type == kind,
            };
            armed.trigger.r#type == kind && own.as_deref().map(|own| own.trim_matches('/')) == name
        };
        let only = self.agent.as_deref().map(|name| roster.find(name)).transpose()?;
        let by = format!(
            "{kind}{}, from {}",
            name.map(|name| format!(" {name}")).unwrap_or_default(),
            sender.name
        );
        let mut all = Vec::new();
        for agent in
            roster.agents.iter().filter(|&one| only.is_none_or(|only| std::ptr::eq(only, one)))
        {
            if agent.triggers.iter().any(|armed| listens(&armed)) {
                let fired = dispatcher
                    .fire(
                        agent,
                        agent.triggers.iter().filter(listens),
                        self.payload.clone(),
                        (&by, &sender),
                    )
                    .await;
                let (run, error) =
                    fired.map_or_else(|error| (None, Some(error.message)), |run| (run, None));
                all.push(Fired { agent: agent.listed.name.clone(), run, error });
            }
        }
        Ok(all)
    }
}
