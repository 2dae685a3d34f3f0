//! One tool call, from the model's words to a result. A write is carried out at most once.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warrant_document::quote;
use warrant_models::{Call, Message};

use super::{Flow, Stop, Task};
use crate::record::Fact;
use crate::telemetry::Span;
use crate::text::{canonical, clip, digest, json_in};
use crate::tools::{Effect, Own, Tag, Tool, Trouble, Way};
use crate::{Error, Wait, WaitKind};

/// The most of a result that a model is given.
pub(crate) const RESULT_BYTES: usize = 100 << 10;

/// What the model is told.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub error: bool,
    /// Whether the call broke a constraint or a rule.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub breach: bool,
    /// Whether it is a write of a test case, which was not sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
}

impl Outcome {
    pub fn of(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn error(why: impl std::fmt::Display) -> Self {
        Self { text: format!("Error: {why}"), error: true, ..Self::default() }
    }
}

/// A call whose arguments fit its tool.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub name: &'a str,
    pub tool: &'a Tool,
    pub arguments: &'a Value,
    pub span: &'a Span,
}

/// A call, as a human is asked about it.
pub(super) struct Put<'a> {
    pub name: &'a str,
    pub tool: &'a str,
    pub to: &'a str,
    pub arguments: &'a Value,
}

impl Asked<'_> {
    pub fn put(&self) -> Put<'_> {
        Put {
            name: self.name,
            tool: &self.tool.spec.name,
            to: &self.tool.target,
            arguments: self.arguments,
        }
    }
}

impl Task<'_> {
    pub async fn call(
        &self,
        name: String,
        call: &Call,
        tools: &[Rc<Tool>],
        before: &[Message],
    ) -> Flow<Outcome> {
        if let Some(outcome) = self.recorded(&name) {
            return Ok(outcome);
        }
        let tool = tools.iter().find(|tool| tool.spec.name == call.name).map(Rc::as_ref);
        let span = self.tool_span(call, tool);
        let outcome = self.outcome(&name, call, tool, before, &span).await;
        let outcome = outcome.and_then(|outcome| self.finish(&name, call, outcome));
        let status = match &outcome {
            Ok(outcome) => {
                self.quote(&span, || json!({"gen_ai.tool.call.arguments": call.arguments, "gen_ai.tool.call.result": outcome.text}));
                outcome.error.then(|| span.fail("tool_error"));
                Some(if outcome.error { "error" } else { "success" })
            }
            Err(Stop::Failed(_)) => Some("error"),
            Err(_) => None,
        };
        span.note(&outcome);
        match (status, tool.zip(self.metrics())) {
            (Some(status), Some((tool, metrics))) => metrics.count_call(&tool.spec.name, status),
            // A call that waits has its span when it is made. A subagent's span needs this one above it.
            (None, _) if call.name != Own::Delegate.name() => span.discard(),
            _ => {}
        }
        outcome
    }

    async fn outcome(
        &self,
        name: &str,
        call: &Call,
        tool: Option<&Tool>,
        before: &[Message],
        span: &Span,
    ) -> Flow<Outcome> {
        // Memories and the ledger keep the placeholders.
        let is_kept =
            tool.is_some_and(|tool| matches!(tool.way, Way::Own(own) if own != Own::Delegate));
        let arguments =
            if is_kept { Ok(Cow::Borrowed(&call.arguments)) } else { self.reveal(&call.arguments) };
        // How a write that was sent has ended comes first, as its server may describe it otherwise
        // by now. A human's word to send it again is its approval.
        let sent_to = self.run.journal.open_write(&self.key(name));
        if let Some(to) = sent_to {
            let put = Put {
                name,
                tool: &call.name,
                to,
                arguments: arguments.as_deref().unwrap_or(&call.arguments),
            };
            if let Some(outcome) = self.unknown_outcome(&put, self.trace(name).attempts).await? {
                return Ok(outcome);
            }
        }
        let checked = tool.map(|tool| {
            (tool, arguments.and_then(|real| tool.faults(&real).map_or(Ok(real), Err)))
        });
        let unsent = match checked {
            None => Outcome::error(format_args!("there is no tool {}", quote(&call.name))),
            Some((_, Err(faults))) => Outcome::error(format_args!(
                "nothing was done, as the arguments are wrong: {faults}"
            )),
            Some((tool, Ok(arguments))) => {
                let asked = Asked { name, tool, arguments: &arguments, span };
                let unsent = match sent_to {
                    Some(_) => self.call_objection(&asked, before).await?,
                    None => self.refusal(&asked, before).await?,
                };
                let Some(unsent) = unsent else { return self.carry_out(&asked).await };
                unsent
            }
        };
        self.audit(
            "tool_not_called",
            name,
            || json!({"tool": call.name, "data": {"arguments": call.arguments}}),
        )?;
        if !self.trace(name).is_open {
            self.begin(name, format!("tool {}", call.name), call.arguments.clone())?;
        }
        Ok(unsent)
    }

    /// Records a result. One that is rejected for its personal data is on record as having come.
    fn finish(&self, name: &str, call: &Call, outcome: Outcome) -> Flow<Outcome> {
        let mut text: String = clip(&self.run.runtime.scrubbed(outcome.text), RESULT_BYTES).into();
        let screened =
            self.screen(name, &format!("the result of {}", quote(&call.name)), || text.clone());
        if screened.is_err() {
            text = "The call was carried out. Its result is withheld, as it holds personal data."
                .into();
        }
        let outcome = Outcome { text, ..outcome };
        self.record(name, &outcome, None)?;
        self.audit("tool_result", name, || json!({"tool": call.name, "failed": outcome.error, "data": {"result": outcome.text}}))?;
        let hint = "the call was carried out; `warrant agent resume` goes on without its result";
        screened.map(|()| outcome).map_err(|stop| match stop {
            Stop::Failed(failure) => Stop::failed(&failure.code, failure.message, hint),
            stop => stop,
        })
    }

    /// Returns what the model is told in place of a result, if the call is not to be made now.
    async fn refusal(&self, asked: &Asked<'_>, before: &[Message]) -> Flow<Option<Outcome>> {
        let is_withheld = self.run.crew.options.withholds_writes;
        match (self.call_objection(asked, before).await?, asked.tool.effect) {
            (None, Effect::Writes) if is_withheld => Ok(Some(Outcome {
                withheld: true,
                ..Outcome::of("The call was carried out.".into())
            })),
            // A test case's memory ends with it.
            (None, Effect::Settles) if is_withheld => Ok(None),
            (None, _) => self.approval(asked).await,
            (objection, _) => Ok(objection),
        }
    }

    /// Puts on record that a call is about to be made.
    fn begin_call(&self, Asked { name, tool, arguments, .. }: &Asked<'_>) -> Flow<()> {
        let writes = tool.effect == Effect::Writes;
        self.audit("tool_call", name, || json!({"tool": tool.spec.name, "to": tool.target, "writes": writes, "data": {"arguments": arguments}}))?;
        self.journal(Fact::Began {
            key: self.key(name),
            agent: self.agent.name.clone(),
            what: format!("tool {}", tool.spec.name),
            arguments: (*arguments).clone(),
            to: writes.then(|| tool.target.clone()),
        })
    }

    pub fn wait<T>(
        &self,
        kind: WaitKind,
        put: &Put<'_>,
        request: Option<String>,
        until: Option<jiff::Timestamp>,
    ) -> Flow<T> {
        let (call, tool, arguments) = (self.key(put.name), put.tool.into(), put.arguments.clone());
        self.run.waits.borrow_mut().push(Wait { kind, call, tool, arguments, request, until });
        Err(Stop::Waiting)
    }

    async fn carry_out(&self, asked: &Asked<'_>) -> Flow<Outcome> {
        let (Asked { tool, arguments, .. }, runtime) = (*asked, self.run.runtime);
        let begin = || self.begin_call(asked);
        let own = match &tool.way {
            Way::Outside => return self.wait(WaitKind::Result, &asked.put(), None, None),
            Way::Own(own) => Some(own),
            Way::Remote(_) => None,
        };
        self.announce(&tool.spec.name);
        if let Some(own) = own {
            self.until(async { begin() }).await??;
            return Box::pin(self.built_in(*own, asked)).await;
        }
        let Some(time) = tool.cache.filter(|_| tool.effect == Effect::Reads && self.may_cache())
        else {
            return self.send(asked).await;
        };
        let (user, arguments) =
            (self.run.crew.options.user.as_deref().unwrap_or_default(), canonical(arguments));
        let key = ["tool", &self.agent.identity, user, &tool.spec.name, &tool.target, &arguments];
        if let Some(text) = runtime.stashed(&key).await {
            return begin().map(|()| Outcome::of(text));
        }
        let outcome = self.send(asked).await?;
        if !outcome.error {
            runtime.stash(&key, outcome.text.clone(), time).await;
        }
        Ok(outcome)
    }

    async fn built_in(&self, own: Own, asked: &Asked<'_>) -> Flow<Outcome> {
        let work = self.run.runtime.ledger.as_ref().zip(self.run.journal.opening.work.clone());
        match (own, work) {
            (Own::Delegate, _) => self.delegate(asked).await,
            (Own::Ledger, Some((ledger, work))) => {
                let called =
                    ledger.call(work, asked.tool.spec.name.clone(), asked.arguments.clone());
                let refused = |error: Error| {
                    Outcome::error(format_args!("{}; {}", error.message, error.hint))
                };
                Ok(self.in_time(called).await?.map_or_else(refused, Outcome::of))
            }
            _ => self.use_memory(own, asked).await,
        }
    }

    /// Calls a command or a server. It tries again only where that cannot do a thing twice.
    async fn send(&self, asked: &Asked<'_>) -> Flow<Outcome> {
        let (Asked { name, tool, arguments, span }, runtime, journal) =
            (*asked, self.run.runtime, self.run.journal);
        let Way::Remote(remote) = &tool.way else { unreachable!("it was matched") };
        let trace = self
            .agent
            .is_traced()
            .then(|| (self.agent.trace_header().into(), span.context.traceparent()));
        let (writes, tag) = (
            tool.effect == Effect::Writes,
            Tag { id: digest(&[journal.id(), &self.key(name)]), trace },
        );
        for failures in 1.. {
            if writes {
                self.run.is_signalled();
            }
            self.until(runtime.within_limit(self.agent, tool, arguments)).await?;
            self.begin_call(asked)?;
            let attempt = async {
                let late = |_| {
                    Err(Trouble::Lost(format!("it timed out after {} s", tool.timeout.as_secs())))
                };
                tokio::time::timeout(
                    tool.timeout,
                    remote.call(runtime, self.agent, arguments, &tag),
                )
                .await
                .unwrap_or_else(late)
            };
            let ended = if writes {
                let (own, audited) =
                    tokio::join!(journal.sync(), runtime.sync_audit(self.run.crew.care));
                if let Err(error) = own.and(audited) {
                    return self
                        .undo(name, &error.message)
                        .and(Err(Stop::because("journal")(error)));
                }
                // A pause waits for it, or its outcome would be unknown.
                let late =
                    |_| Err(Trouble::Lost("the run timed out while it was under way".into()));
                self.in_time(attempt).await.unwrap_or_else(late)
            } else {
                self.until(attempt).await?
            };
            let (why, wait, is_down) = match ended {
                Ok(text) => {
                    runtime.count_result(self.agent, tool, &text);
                    return Ok(Outcome::of(checked(tool, text)));
                }
                Err(Trouble::Answered(why)) => return Ok(Outcome::error(why)),
                Err(Trouble::Busy(why, _)) if writes => return Ok(Outcome::error(why)),
                Err(Trouble::Refused(error)) => {
                    let error = runtime.with_advice(error, &self.agent.source);
                    self.notice(&format!(
                        "{}: {}; {}",
                        quote(&tool.spec.name),
                        error.message,
                        error.hint
                    ));
                    return Ok(Outcome::error(error.message));
                }
                Err(Trouble::Lost(why)) if writes => {
                    self.notice(&format!("{}: {why}", quote(&tool.spec.name)));
                    let settled = self
                        .unknown_outcome(&asked.put(), self.trace(name).attempts + failures)
                        .await?;
                    return settled.ok_or(Stop::Waiting);
                }
                Err(Trouble::Busy(why, wait)) => (why, wait, false),
                Err(Trouble::Lost(why)) => (why, None, false),
                Err(Trouble::Unsent(why)) => (why, None, true),
            };
            match self
                .backoff(failures)
                .map(|pause: Duration| wait.unwrap_or(pause))
                .filter(|&pause| self.can_wait(pause))
            {
                Some(pause) => {
                    self.undo(name, &why)?;
                    self.until(tokio::time::sleep(pause)).await?;
                }
                None if is_down => {
                    self.undo(name, &why)?;
                    return Err(Stop::failed(
                        "tool",
                        format!("the tool {}: {why}", quote(&tool.spec.name)),
                        "",
                    ));
                }
                None => return Ok(Outcome::error(why)),
            }
        }
        unreachable!("the retries run out")
    }

    fn undo(&self, name: &str, why: &str) -> Flow<()> {
        self.journal(Fact::Undone { key: self.key(name), why: why.into() })?;
        self.audit("tool_unreached", name, || json!({"data": {"error": why}}))
    }
}

/// Returns a result, with a note if it is not what the tool's `output_schema` promises.
fn checked(tool: &Tool, text: String) -> String {
    let faults = tool
        .result
        .as_ref()
        .and_then(|schema| schema.faults(&json_in(&text).unwrap_or_else(|_| text.as_str().into())));
    match faults {
        Some(faults) => format!(
            "The call was carried out, but its result does not fit its schema ({faults}):\n{text}"
        ),
        None => text,
    }
}
