//! What a task tells of itself: spans, metrics, and entries in the audit log.

use serde_json::{Value, json};
use warrant_aaif::model::{LogLevel, Provider};
use warrant_models::{Call, Message, Turn, Usage};

use super::{Event, Flow, Stop, Task};
use crate::crew::Agent;
use crate::routes::Route;
use crate::telemetry::{Context, Metrics, Span};
use crate::text::{clip, each_text};
use crate::tools::Tool;

/// How much of each text a span holds, where it holds any.
const CONTENT_BYTES: usize = 8 << 10;

/// Returns a provider's name in the conventions for generative AI.
fn conventional(route: &Route) -> &str {
    match route.provider().parse() {
        Ok(Provider::Google) => "gcp.gemini",
        Ok(Provider::VertexAi) => "gcp.vertex_ai",
        Ok(Provider::Mistral) => "mistral_ai",
        Ok(Provider::AzureOpenai) => "azure.ai.openai",
        Ok(Provider::Bedrock) => "aws.bedrock",
        Ok(Provider::Xai) => "x_ai",
        _ => route.provider(),
    }
}

fn parts(turn: &Turn) -> Value {
    let text = (!turn.text.is_empty()).then(|| json!({"type": "text", "content": turn.text}));
    let call = |call: &Call| json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments});
    text.into_iter().chain(turn.calls.iter().map(call)).collect()
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(text) => {
            json!({"role": "user", "parts": [{"type": "text", "content": text}]})
        }
        Message::Assistant(turn) => json!({"role": "assistant", "parts": parts(turn)}),
        Message::Tool { call, text, .. } => {
            json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": call, "response": text}]})
        }
    }
}

impl Agent {
    pub(super) fn is_traced(&self) -> bool {
        self.telemetry.as_ref().is_none_or(|rules| rules.tracing != Some(false))
    }

    pub(super) fn is_counted(&self) -> bool {
        self.telemetry.as_ref().is_none_or(|rules| rules.metrics != Some(false))
    }

    /// Returns the header that carries the trace. A definition may not overwrite one that means more.
    pub(super) fn trace_header(&self) -> &str {
        let named = self.telemetry.as_ref().and_then(|rules| rules.trace_context_header.as_deref());
        let is_free = |name: &&str| {
            let lower = name.to_ascii_lowercase();
            ["trace", "correlation", "request-id"].iter().any(|word| lower.contains(word))
                && name.parse::<reqwest::header::HeaderName>().is_ok()
        };
        named.filter(is_free).unwrap_or("traceparent")
    }

    pub(super) fn span(&self, mut above: Context, run: &str) -> Span {
        if !self.is_traced() {
            return above.pass();
        }
        above.collector = self.collector.clone().or(above.collector);
        above.start("run", || {
            let (id, version, route) = (self.id(), self.version.as_ref(), self.routes.first());
            let model = route.map(|route| &route.wire.model);
            json!({
                "agent.id": id, "agent.name": self.name, "agent.version": version,
                "model.provider": route.map(Route::provider), "model.name": model,
                "gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": run,
                "gen_ai.agent.id": id, "gen_ai.agent.name": self.name, "gen_ai.agent.version": version,
                "gen_ai.provider.name": route.map(conventional), "gen_ai.request.model": model,
                "deployment.environment.name": self.runtime.as_ref().and_then(|limits| limits.environment),
            })
        })
    }
}

impl Span {
    /// Notes why its work did not come to an end.
    pub(super) fn note<T>(&self, outcome: &Flow<T>) {
        match outcome {
            Ok(_) => {}
            Err(Stop::Failed(failure)) => self.fail(&failure.code),
            Err(Stop::Waiting) => self.set(|| json!({"aaif.stopped": "waiting"})),
            Err(Stop::Halted | Stop::Budget(_)) => self.set(|| json!({"aaif.stopped": "paused"})),
        }
    }
}

impl Task<'_> {
    pub fn audit(&self, event: &str, step: &str, more: impl FnOnce() -> Value) -> Flow<()> {
        let entry = || {
            let head = [
                ("event", event.into()),
                ("agent", self.agent.name.clone()),
                ("step", self.key(step)),
            ];
            let rest =
                if let Value::Object(members) = more() { members } else { serde_json::Map::new() };
            head.into_iter()
                .map(|(key, value)| (key.into(), Value::from(value)))
                .chain(rest)
                .collect()
        };
        let written =
            self.run.runtime.witness(self.run.crew.care, Some(self.run.journal.id()), entry);
        written.map_err(Stop::because("audit"))
    }

    pub fn metrics(&self) -> Option<&Metrics> {
        self.run.runtime.metrics.as_ref().filter(|_| self.agent.is_counted())
    }

    fn logs(&self, level: LogLevel) -> bool {
        self.agent.telemetry.as_ref().and_then(|rules| rules.log_level).unwrap_or(LogLevel::Info)
            <= level
    }

    pub fn announce(&self, tool: &str) {
        if self.logs(LogLevel::Info) {
            (self.run.runtime.observer)(Event::Calling { agent: &self.agent.name, tool });
        }
    }

    /// Gives a span attributes that quote the run, if the operator wants those and may have them.
    pub fn quote(&self, span: &Span, content: impl FnOnce() -> Value) {
        let (runtime, crew) = (self.run.runtime, self.run.crew);
        let is_wanted =
            span.context.collector.as_ref().is_some_and(|collector| collector.takes_content);
        if is_wanted && !crew.care.encrypts && crew.stays_in(&runtime.settings.telemetry.regions) {
            let mut content = content();
            runtime.secrets.scrub_value(&mut content);
            if !crew.care.anonymizes || runtime.anonymize(&mut content).is_ok() {
                each_text(&mut content, &mut |text| *text = clip(text, CONTENT_BYTES).into());
                span.set(|| content);
            }
        }
    }

    /// Starts the span of one attempt at a `chat` or at `embeddings`.
    pub fn model_span(&self, operation: &str, route: &Route) -> Span {
        self.span.context.start("llm_call", || {
            json!({
                "llm.provider": route.provider(), "llm.model": route.wire.model, "gen_ai.operation.name": operation,
                "gen_ai.provider.name": conventional(route), "gen_ai.request.model": route.wire.model,
            })
        })
    }

    pub fn count_reply(&self, span: &Span, route: &Route, usage: Usage) {
        self.metrics().inspect(|metrics| metrics.count_reply(route, usage));
        if self.logs(LogLevel::Debug) {
            self.notice(&format!(
                "{} took {} tokens, and gave {}",
                route.name, usage.input, usage.output
            ));
        }
        span.set(|| {
            json!({
                "llm.input_tokens": usage.input, "llm.output_tokens": usage.output,
                "gen_ai.usage.input_tokens": usage.input, "gen_ai.usage.output_tokens": usage.output,
            })
        });
    }

    /// Quotes what is new to the model since its last turn, and its reply.
    pub fn quote_reply(&self, span: &Span, system: &str, messages: &[Message], turn: &Turn) {
        let new = messages
            .iter()
            .rposition(|said| matches!(said, Message::Assistant(_)))
            .map_or(0, |at| at + 1);
        let reason = if turn.cut {
            "length"
        } else if turn.calls.is_empty() {
            "stop"
        } else {
            "tool_call"
        };
        self.quote(span, || {
            json!({
                "gen_ai.system_instructions": (new == 0).then(|| json!([{"type": "text", "content": system}])),
                "gen_ai.input.messages": messages[new..].iter().map(message).collect::<Value>(),
                "gen_ai.output.messages": [{"role": "assistant", "parts": parts(turn), "finish_reason": reason}],
            })
        });
    }

    /// Starts the span of a call. The name of a tool that does not exist is a model's words.
    pub fn tool_span(&self, call: &Call, tool: Option<&Tool>) -> Span {
        self.span.context.start("tool_call", || {
            let name = tool.map(|tool| &tool.spec.name);
            let (protocol, endpoint) = tool.map(Tool::whereabouts).unzip();
            json!({
                "tool.name": name, "tool.protocol": protocol, "tool.endpoint": endpoint,
                "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name,
                "gen_ai.tool.type": "function", "gen_ai.tool.call.id": call.id,
            })
        })
    }
}
