//! Putting a call to a human. An answer is never taken from the journal, only from a signature.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use warrant_aaif::model::Condition;
use warrant_document::quote;

use super::call::{Asked, Outcome, Put};
use super::{Flow, Stop, Task, seconds};
use crate::record::{Entry, Fact};
use crate::tools::Effect;
use crate::{Answer, Journal, Question, Status, WaitKind};

const ASKED: &str = ":asked:";

impl Journal {
    /// Returns the requests that earlier processes filed.
    pub(crate) fn requests(&self) -> impl Iterator<Item = String> {
        self.outcomes().filter_map(|(key, _)| Some(key.split_once(ASKED)?.1.into()))
    }

    fn departures(&self) -> usize {
        let departs = |entry: &&Entry| matches!(&entry.fact, Fact::Stopped(ending) if ending.status == Status::Migrating);
        self.entries().iter().filter(departs).count()
    }
}

impl Task<'_> {
    /// Returns what the model is told if the call is denied. The gate of any task above covers it.
    pub async fn approval(&self, asked: &Asked<'_>) -> Flow<Option<Outcome>> {
        let is_triggered =
            |task: &Task<'_>| match task.agent.approval().and_then(|gate| gate.trigger.as_ref()) {
                Some(Condition::Structured(trigger)) => {
                    trigger.compile().and_then(|c| c.holds(&task.payload_of(asked))).unwrap_or(true)
                }
                _ => false,
            };
        let gates = self.chain().filter(|task| {
            let was_asked = task.above.is_none() && self.run.journal.opening.prior.asks;
            (task.agent.is_gated() || task.brief.is_gated || was_asked)
                && (asked.tool.effect != Effect::Reads || is_triggered(task))
        });
        let limits: Vec<_> = gates
            .map(|task| {
                task.agent
                    .approval()?
                    .timeout_seconds
                    .as_ref()
                    .map(seconds)
                    .filter(|time| !time.is_zero())
            })
            .collect();
        if limits.is_empty() {
            return Ok(None);
        }
        let text =
            format!("May {} call {}?", quote(&self.agent.name), quote(&asked.tool.spec.name));
        let (request, answer, since) =
            self.put(&asked.put(), WaitKind::Approval, &text, &[], 0).await?;
        let limit =
            limits.into_iter().flatten().min().and_then(|time| SignedDuration::try_from(time).ok());
        let until = limit.and_then(|time| since.checked_add(time).ok());
        let is_late = |at: Timestamp| until.is_some_and(|until| at > until);
        let why = match answer {
            Answer::Approved { at, .. } if !is_late(at) => return Ok(None),
            Answer::Pending if !is_late(Timestamp::now()) => {
                return self.wait(WaitKind::Approval, &asked.put(), Some(request), until);
            }
            Answer::Denied { why } => why,
            _ => "no human approved it in time".into(),
        };
        if let Some(ledger) = &self.run.runtime.ledger {
            _ = ledger.withdraw(request, why.clone()).await;
        }
        self.notice(&format!("{} is not called: {why}", quote(&asked.tool.spec.name)));
        Ok(Some(Outcome::error(format_args!("the call was denied, and nothing was done: {why}"))))
    }

    /// Returns what the model is told of a write that may have been carried out, or `None` if a
    /// human says to send it again. That answer is good for one attempt.
    pub async fn unknown_outcome(&self, asked: &Put<'_>, attempts: u32) -> Flow<Option<Outcome>> {
        let (agent, tool) = (quote(&self.agent.name), quote(asked.tool));
        let text = format!(
            "{agent} called {tool}, and the outcome is unknown. Has it happened, or is it to be retried? Reject to go on without it."
        );
        let (request, answer, _) =
            self.put(asked, WaitKind::Outcome, &text, &["happened", "retry"], attempts).await?;
        Ok(Some(match answer {
            Answer::Pending => return self.wait(WaitKind::Outcome, asked, Some(request), None),
            Answer::Approved { option, .. } if option.as_deref() == Some("retry") => return Ok(None),
            Answer::Approved { .. } => Outcome::of("A human confirms that the call was carried out. Its result was lost. Do not repeat it.".into()),
            Answer::Denied { why } => Outcome::error(format_args!("the outcome of the call is unknown. Do not repeat it: {why}")),
        }))
    }

    /// Files a request unless it is on file, and returns it, its answer, and when it was first put.
    async fn put(
        &self,
        asked: &Put<'_>,
        kind: WaitKind,
        text: &str,
        options: &[&str],
        attempt: u32,
    ) -> Flow<(String, Answer, Timestamp)> {
        let (opening, step) = (&self.run.journal.opening, self.key(asked.name));
        let Some(ledger) = &self.run.runtime.ledger else {
            return self.wait(kind, asked, None, None);
        };
        let mut call = json!({
            "agent": self.agent.name, "tool": asked.tool, "to": asked.to, "arguments": asked.arguments,
            "run": opening.id, "step": step, "attempt": attempt.max(1), "salt": opening.salt,
        });
        // Its requests were withdrawn each time that it set out to move.
        if let moves @ 1.. = self.run.journal.departures() {
            call["moves"] = moves.into();
        }
        let question = Question {
            is_confidential: self.run.crew.care.encrypts,
            text: format!("{text} (run {}, step {step})", &opening.id[..8]),
            call: self.run.runtime.scrubbed(format!("{call:#}")),
            options: options.iter().map(|&option| option.into()).collect(),
        };
        // If the model's turn were lost in a power cut, the request would be about nothing.
        self.run.journal.sync().await.map_err(Stop::because("journal"))?;
        let (request, answer) = ledger.ask(question).await.map_err(Stop::because("ledger"))?;
        let since = self
            .step(&format!("{}{ASKED}{request}", asked.name), async { Ok(Timestamp::now()) })
            .await?;
        let said = match &answer {
            Answer::Pending => "pending",
            Answer::Approved { option, .. } => option.as_deref().unwrap_or("approved"),
            Answer::Denied { .. } => "denied",
        };
        self.audit("request", asked.name, || json!({"tool": asked.tool, "request": request, "answer": said, "data": {"arguments": asked.arguments}}))?;
        Ok((request, answer, since))
    }
}
