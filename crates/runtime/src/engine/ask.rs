//! Getting one reply from a model: the order of routes, retries and fallbacks.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use warrant_aaif::model::Routing;
use warrant_models::{Fault, FaultKind, Format, Message, Request, Turn};

use super::{Event, Flow, Stop, Task};
use crate::Spent;
use crate::record::Fact;
use crate::routes::Route;
use crate::text::{clip, json_in};

/// The longest that one reply may take.
const REPLY_TIME: Duration = Duration::from_mins(15);
/// How long a route that has used up its retries goes last.
const REST: Duration = Duration::from_secs(30);
/// How many of a route's latest times are kept.
const SAMPLES: usize = 9;

impl Task<'_> {
    /// Returns a reply from the first route that gives one.
    pub async fn ask(
        &self,
        name: &str,
        what: &str,
        routes: &[Route],
        request: Request<'_>,
        shows: bool,
    ) -> Flow<Turn> {
        if let Some(turn) = self.recorded(name) {
            return Ok(turn);
        }
        let runtime = self.run.runtime;
        self.until(async {}).await?;
        runtime.budget.take_step().map_err(Stop::Budget)?;
        let hidden = self.hide_messages(request.messages)?;
        let request = Request { messages: &hidden, ..request };
        self.begin(name, what.into(), Value::Null)?;
        let show = |text: &str| {
            if shows {
                (runtime.observer)(Event::Text(text));
            }
        };
        let attempt = async |route: &Route| {
            let (mut messages, began) =
                (std::borrow::Cow::Borrowed(request.messages), Instant::now());
            loop {
                let request =
                    Request { extended: route.is_primary, messages: &messages, ..request };
                let span = self.model_span("chat", route);
                match runtime.models.chat(&route.wire, &request, &show).await {
                    Ok(turn) => {
                        self.count_reply(&span, route, turn.usage);
                        self.quote_reply(&span, request.system, request.messages, &turn);
                        return Ok((turn, began.elapsed()));
                    }
                    Err(fault) => {
                        span.fail("model");
                        shows.then(|| (runtime.observer)(Event::Aside));
                        let is_roomiest =
                            routes.iter().all(|other| other.facts.window <= route.facts.window);
                        let shorter = shortened(&messages)
                            .filter(|_| fault.kind == FaultKind::TooLong && is_roomiest);
                        messages = shorter.ok_or(fault)?.into();
                        self.notice(&format!(
                            "the conversation is too long for {}, so its older turns are left out",
                            route.name
                        ));
                    }
                }
            }
        };
        let ordered = self.ordered(routes).await;
        let answered = self.first_of(ordered, attempt).await;
        let (route, (mut turn, took)) = answered.inspect_err(|stop| {
            if let Stop::Failed(failure) = stop {
                _ = self
                    .journal(Fact::Undone { key: self.key(name), why: failure.message.clone() });
            }
        })?;
        // What is acted on now must be what a resumed run reads from the journal.
        runtime.secrets.scrub(&mut turn.text);
        turn.calls.iter_mut().for_each(|call| runtime.secrets.scrub_value(&mut call.arguments));
        self.screen(name, "a model's reply", || json!([turn.text, turn.calls]).to_string())?;
        self.hide_turn(&mut turn)?;
        self.record(name, &turn, Some(Spent::on(&route.name, turn.usage, route.cost(turn.usage))))?;
        if self.strategy() == Some(Routing::Latency) {
            let mut times = self.times(route).await;
            times.insert(0, took.as_secs_f64());
            times.truncate(SAMPLES);
            runtime
                .stash(
                    &["latency", &route.place()],
                    json!(times).to_string(),
                    Duration::from_hours(24),
                )
                .await;
        }
        Ok(turn)
    }

    /// Tries each route in turn. One that fails in passing is retried, and one that asks for a wait
    /// gives way to the others first.
    pub async fn first_of<'r, T>(
        &self,
        routes: Vec<&'r Route>,
        attempt: impl AsyncFn(&Route) -> Result<T, Fault>,
    ) -> Flow<(&'r Route, T)> {
        let mut queue: VecDeque<_> =
            routes.into_iter().map(|route| (route, 0, Duration::ZERO)).collect();
        let mut faults = Vec::new();
        while let Some((route, failures, pause)) = queue.pop_front() {
            if !pause.is_zero() {
                self.until(tokio::time::sleep(pause)).await?;
            }
            let late = || Fault {
                kind: FaultKind::Transient,
                message: "it gave no reply in 15 minutes".into(),
                retry_after: None,
            };
            let fault =
                match self.until(tokio::time::timeout(REPLY_TIME, Box::pin(attempt(route)))).await?
                {
                    Ok(Ok(reply)) => return Ok((route, reply)),
                    Ok(Err(fault)) => fault,
                    Err(_) => late(),
                };
            let backoff = self.backoff(failures + 1).filter(|_| fault.kind == FaultKind::Transient);
            let asked = fault
                .retry_after
                .map(|time| format!(" (it asks for a wait of {} s)", time.as_secs()));
            let said = format!("{}: {}{}", route.name, fault.message, asked.unwrap_or_default());
            match (backoff, fault.retry_after) {
                (Some(pause), None) => queue.push_front((route, failures + 1, pause)),
                (Some(_), Some(pause)) if self.can_wait(pause) => {
                    queue.push_back((route, failures + 1, pause));
                }
                _ => faults.push(said.clone()),
            }
            let next = queue.front().map(|next| &next.0.name);
            if fault.kind == FaultKind::Transient && next != Some(&route.name) {
                let rest = fault.retry_after.unwrap_or(REST).min(Duration::from_hours(24));
                self.run.runtime.resting.borrow_mut().insert(route.place(), Instant::now() + rest);
            }
            next.inspect(|next| {
                self.notice(&format!(
                    "{said}; trying {}",
                    if **next == route.name { "again" } else { next }
                ));
            });
        }
        Err(match faults.is_empty() {
            true => Stop::failed(
                "model",
                "it needs a model for this, and has none",
                "resume it with --model PROVIDER/MODEL",
            ),
            false => Stop::failed("model", faults.join("; "), ""),
        })
    }

    fn strategy(&self) -> Option<Routing> {
        self.agent.model.as_ref()?.routing_strategy.filter(|_| self.agent.routes.len() > 1)
    }

    async fn times(&self, route: &Route) -> Vec<f64> {
        let stashed = self.run.runtime.stashed(&["latency", &route.place()]).await;
        stashed.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Applies the strategies that depend on what has happened before.
    async fn ordered<'r>(&self, routes: &'r [Route]) -> Vec<&'r Route> {
        let (runtime, mut order) = (self.run.runtime, Vec::from_iter(routes));
        match self.strategy().filter(|_| std::ptr::eq(routes, &raw const *self.agent.routes)) {
            Some(Routing::RoundRobin) => {
                let key = ["turn", &self.agent.identity];
                let stashed = runtime.stashed(&key).await.and_then(|text| text.parse().ok());
                let turn = self.agent.turn.get().or(stashed).unwrap_or(0) % order.len();
                self.agent.turn.set(Some(turn + 1));
                order.rotate_left(turn);
                runtime.stash(&key, (turn + 1).to_string(), Duration::from_hours(24)).await;
            }
            Some(Routing::Latency) => {
                let mut timed = Vec::new();
                for route in order {
                    let mut times = self.times(route).await;
                    times.sort_by(f64::total_cmp);
                    // One that has no time yet goes first, and so gets one.
                    timed.push((times.get(times.len() / 2).copied().unwrap_or(0.0), route));
                }
                timed.sort_by(|a, b| a.0.total_cmp(&b.0));
                order = timed.into_iter().map(|(_, route)| route).collect();
            }
            _ => {}
        }
        let resting = runtime.resting.borrow();
        order.sort_by_key(|route| {
            resting.get(&route.place()).filter(|&&until| until > Instant::now()).copied()
        });
        order
    }

    /// Puts a question that has an answer in JSON. `read` says what is wrong with one that will not do.
    pub async fn consult<T>(
        &self,
        name: &str,
        routes: &[Route],
        system: &str,
        question: &Value,
        read: impl Fn(Value) -> Result<T, String>,
    ) -> Flow<T> {
        let (mut messages, mut tries) = (vec![Message::User(question.to_string())], 0);
        loop {
            let name = format!("{name}{}", messages.len() / 2);
            tries += u32::from(self.recorded::<Turn>(&name).is_none());
            let request = Request {
                system,
                messages: &messages,
                tools: &[],
                temperature: Some(0.0),
                params: None,
                extended: false,
                format: Format::Json,
                stream: false,
            };
            let turn = self.ask(&name, "judge", routes, request, false).await?;
            let why = match json_in(&turn.text)
                .map_err(|error| format!("it is not JSON: {error}"))
                .and_then(&read)
            {
                Ok(answer) => return Ok(answer),
                Err(why) => why,
            };
            if tries == 2 {
                let message = format!(
                    "a model that was to decide gave no usable answer ({why}): {}",
                    clip(&turn.text, 200)
                );
                return Err(Stop::failed(
                    "judge",
                    message,
                    "set a stronger `judge` in agents.toml",
                ));
            }
            messages.extend([
                Message::Assistant(turn),
                Message::User(format!("That will not do: {why}. Answer with the JSON alone.")),
            ]);
        }
    }
}

/// Leaves out the older half of the model's turns with their results. What the user said stays.
fn shortened(messages: &[Message]) -> Option<Vec<Message>> {
    let calls =
        |message: &Message| matches!(message, Message::Assistant(turn) if !turn.calls.is_empty());
    let starts: Vec<_> = (0..messages.len()).filter(|&at| calls(&messages[at])).collect();
    let from = *starts.get(starts.len() / 2).filter(|_| starts.len() > 1)?;
    let is_old = |at: usize| {
        at < from && (calls(&messages[at]) || matches!(messages[at], Message::Tool { .. }))
    };
    Some((0..messages.len()).filter(|&at| !is_old(at)).map(|at| messages[at].clone()).collect())
}
