//! Handing a conversation to another agent, which answers in this one's place.

use serde_json::{Value, json};
use warrant_aaif::condition::Payload;
use warrant_aaif::model::{Condition, Handoff, Scope, each};
use warrant_document::quote;
use warrant_models::Message;

use super::converse::transcript;
use super::task::Brief;
use super::topology::Target;
use super::{Event, Flow, Stop, Task};
use crate::text::untrusted;

const MAX_HOPS: usize = 8;
/// How much of a conversation goes along with a handoff.
const HANDED_BYTES: usize = 200 << 10;

impl<'a> Task<'a> {
    /// Returns the first handoff whose condition holds, on the input or after a turn.
    pub async fn handoff_due(
        &self,
        moment: &str,
        payload: impl Fn() -> Payload,
    ) -> Flow<Option<&'a Handoff>> {
        for (n, rule) in self.plan().into_iter().flat_map(|plan| each(&plan.handoff)).enumerate() {
            let holds = match &rule.condition {
                Condition::Prose(words) => {
                    self.decide(format!("{moment}:handoff{n}."), words, &payload()).await?
                }
                Condition::Structured(condition) => {
                    condition.compile().and_then(|c| c.holds(&payload())).unwrap_or_else(|why| {
                        // Before the first turn there is no output to test.
                        (moment != "input").then(|| {
                            self.notice(&format!(
                                "the handoff to {} counts as false: {why}",
                                quote(&rule.target_agent)
                            ));
                        });
                        false
                    })
                }
            };
            if holds
                && self
                    .takes_over(&format!("{moment}:handoff{n}."), self.target(&rule.target_agent))
                    .await?
            {
                return Ok(Some(rule));
            }
        }
        Ok(None)
    }

    pub async fn hand_off(&self, rule: &'a Handoff, messages: &[Message]) -> Flow<Value> {
        let mut brief = Brief::default();
        if rule.pass_context != Some(false) && !messages.is_empty() {
            let source =
                format!("the conversation of {}, which hands this over to you", self.agent.name);
            brief
                .notes
                .push(untrusted(&source, &json!(transcript(messages, HANDED_BYTES)).to_string()));
        }
        let lasting = self.brief.shelves.iter().filter(|shelf| {
            rule.pass_memory == Some(true) && shelf.memory.scope == Scope::LongTerm
        });
        brief.shelves.extend(lasting.cloned());
        let target = self.target(&rule.target_agent);
        let span = self.span.context.start("handoff", || {
            json!({"target_agent.id": self.run.crew.agents[target.member].id(), "pass_context": rule.pass_context != Some(false)})
        });
        brief.under = Some(span.context.clone());
        let outcome = Box::pin(self.pass_on("handoff", target, brief)).await;
        span.note(&outcome);
        outcome
    }

    /// Has another agent answer in this one's place.
    pub async fn pass_on(&self, name: &str, target: Target<'_>, brief: Brief) -> Flow<Value> {
        if self.answerers().count() > MAX_HOPS {
            let message = format!("the work was handed on more than {MAX_HOPS} times");
            return Err(Stop::failed("hops", message, "check the handoff conditions for a loop"));
        }
        self.slot.take();
        self.brief.streams.then(|| (self.run.runtime.observer)(Event::Aside));
        self.give(
            name,
            target,
            self.brief.input.clone(),
            Brief { answers_for_above: true, streams: self.brief.streams, ..brief },
        )
        .await
    }
}
