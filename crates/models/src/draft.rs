//! A reply while it arrives, and the checks that genai leaves out.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashSet;
use genai::chat::{
    self, ChatStreamEvent, ContentPart, RawFrame, RawFrameData, StopReason, ToolCall,
};
use serde_json::{Map, Value};

use crate::chat::Part;
use crate::history::tool_name;
use crate::json::Lenient;
use crate::wire::Wire;
use crate::{Call, Echo, Fault, Route, Tool, Turn, Usage, completions};

/// How deep arguments may nest. A journal that holds them must be within JSON's limit of 128.
const DEEPEST: usize = 64;
/// No model writes this much in one reply.
const MAX_BYTES: usize = 16 << 20;

pub(crate) struct Draft<'a> {
    wire: Wire,
    on_text: &'a dyn Fn(&str),
    turn: Turn,
    pub calls: Vec<Pending>,
    pub parts: Vec<Part>,
    /// Whether the provider has said that the reply is complete.
    pub complete: bool,
    /// Whether it came as a stream that genai can read.
    pub streamed: bool,
}

#[derive(Default)]
pub(crate) struct Pending {
    pub index: u64,
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub signature: Option<String>,
    /// Whether it may be only a repeat of the call before. If no arguments come, it was.
    pub doubtful: bool,
}

impl<'a> Draft<'a> {
    pub fn new(wire: Wire, on_text: &'a dyn Fn(&str)) -> Self {
        let (turn, calls, parts) = Default::default();
        Self { wire, on_text, turn, calls, parts, complete: false, streamed: false }
    }

    pub fn is_empty(&self) -> bool {
        self.turn.text.is_empty() && self.calls.is_empty()
    }

    pub fn text(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.turn.text.push_str(piece);
            (self.on_text)(piece);
        }
    }

    /// Looks in a body or an event for the errors and refusals that genai passes over.
    pub fn inspect(&mut self, raw: &Value) -> Result<(), Fault> {
        let reply = raw.get("response").unwrap_or(raw);
        let places = [reply, &raw["choices"][0], &raw["x_groq"]];
        let failed = places.into_iter().find(|it| {
            it["error"].is_object()
                || !it["error"].text().is_empty()
                || it["type"] == "error"
                || it["object"] == "error"
        });
        if let Some(failed) = failed {
            return Err(Fault::of_body(None, failed));
        }
        let mut content = reply["output"].items().iter().flat_map(|it| it["content"].items());
        let refusal = content.find_map(|it| it["refusal"].as_str());
        if let Some(reason) = refusal.or(raw["promptFeedback"]["blockReason"].as_str()) {
            return Err(Fault::refused(format!("the model refused: {reason}")));
        }
        match self.wire {
            Wire::Openai => completions::read(raw, self),
            _ => self.stop(reply["incomplete_details"]["reason"].text()),
        }
    }

    /// Takes a frame of a stream, before genai's event for it.
    pub fn frame(&mut self, frame: RawFrame) -> Result<(), Fault> {
        let calls = self.calls.iter().map(|call| call.arguments.len() + 64);
        if self.turn.text.len() + calls.sum::<usize>() > MAX_BYTES {
            return Err(Fault::refused(format!(
                "the reply is longer than {} MiB",
                MAX_BYTES >> 20
            )));
        }
        let failed = frame.event.as_deref() == Some("error");
        let raw = match frame.data {
            RawFrameData::Text(text) if text.is_empty() => return Ok(()),
            RawFrameData::Text(text) if text == "[DONE]" => {
                self.complete |= self.wire == Wire::Openai && !self.is_empty();
                return Ok(());
            }
            RawFrameData::Text(text) if failed => Value::from(text),
            RawFrameData::Text(_) => return Err(Fault::transient("an event is not JSON")),
            RawFrameData::Json(raw) => raw,
        };
        self.streamed = true;
        if failed {
            return Err(Fault::of_body(None, &raw));
        }
        self.inspect(&raw)?;
        // genai drops an unnamed event, a block that starts full, and text that had no deltas.
        let has_text = |block: &Value| !block["text"].text().is_empty();
        let (block, output) = (&raw["content_block"], raw["response"]["output"].items());
        let messages = output.iter().filter(|it| it["type"] == "message");
        let lost = (self.wire == Wire::Anthropic && frame.event.is_none())
            || has_text(block)
            || block["input"].as_object().is_some_and(|it| !it.is_empty())
            || (self.turn.text.is_empty()
                && messages.flat_map(|it| it["content"].items()).any(has_text));
        if lost {
            self.streamed = !self.turn.text.is_empty();
            return Err(Fault::transient("the stream is not in its format's usual form"));
        }
        Ok(())
    }

    /// Takes an event. Calls come from here, as genai's summary turns broken arguments into `{}`.
    pub fn event(&mut self, event: ChatStreamEvent) -> Result<(), Fault> {
        match (self.wire, event) {
            (Wire::Openai, _) | (Wire::Responses, ChatStreamEvent::ToolCallChunk(_)) => {}
            (_, ChatStreamEvent::Chunk(chunk)) => self.text(&chunk.content),
            (wire, ChatStreamEvent::ToolCallChunk(chunk)) => {
                let new = self.pending(chunk.tool_call);
                // Each holds all of a call so far, except that Gemini's are whole.
                self.calls.pop_if(|old| {
                    wire != Wire::Gemini
                        && (&old.id, &old.name) == (&new.id, &new.name)
                        && new.arguments.starts_with(&old.arguments)
                });
                self.calls.push(new);
            }
            (_, ChatStreamEvent::End(end)) => {
                let (content, usage) = (end.captured_content, end.captured_usage);
                let reason = end.captured_stop_reason;
                self.end(content.unwrap_or_default(), &usage.unwrap_or_default(), reason.as_ref())?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes what genai made of a whole reply, or of the rest of a stream.
    pub fn end(
        &mut self,
        content: chat::MessageContent,
        usage: &chat::Usage,
        reason: Option<&StopReason>,
    ) -> Result<(), Fault> {
        self.stop(reason.map_or("", StopReason::raw))?;
        self.count(usage);
        for part in content {
            match part {
                ContentPart::Text(text) => self.text(&text),
                ContentPart::ToolCall(call) => self.calls.push(self.pending(call)),
                ContentPart::ThoughtSignature(it) if self.wire == Wire::Bedrock => {
                    self.parts.push(Part::Signature(rejoined(&it).unwrap_or(it)));
                }
                ContentPart::ThoughtSignature(it) => self.parts.push(Part::Signature(it)),
                ContentPart::ReasoningContent(text) => self.parts.push(Part::Reasoning(text)),
                ContentPart::Custom(block) if block.typ() == Some("redacted_thinking") => {
                    self.parts.push(Part::Kept(block.data));
                }
                _ => {}
            }
        }
        self.complete |= self.wire == Wire::Anthropic && !self.is_empty();
        Ok(())
    }

    /// Only Gemini signs calls. Elsewhere, genai puts a copy of the turn's signatures there.
    fn pending(&self, call: ToolCall) -> Pending {
        let signatures = call.thought_signatures.filter(|_| self.wire == Wire::Gemini);
        Pending {
            // genai makes these up, and they repeat within a stream.
            id: if call.call_id.starts_with("call#") { String::new() } else { call.call_id },
            name: call.fn_name,
            arguments: written(call.fn_arguments),
            signature: signatures.and_then(|mut it| it.pop()),
            ..Pending::default()
        }
    }

    pub fn count(&mut self, usage: &chat::Usage) {
        let count = |it: Option<i32>| it.and_then(|it| u64::try_from(it).ok()).unwrap_or_default();
        let details = usage.prompt_tokens_details.as_ref();
        let cached = count(details.and_then(|it| it.cached_tokens));
        let mut input = count(usage.prompt_tokens);
        if self.wire == Wire::Bedrock {
            input += cached + count(details.and_then(|it| it.cache_creation_tokens));
        }
        // Some count reasoning only in the total.
        let output =
            count(usage.total_tokens).saturating_sub(input).max(count(usage.completion_tokens));
        self.turn.usage = Usage { input, output, cached };
    }

    /// Notes why the reply stopped, if a reason is given. The formats' reasons do not clash.
    pub fn stop(&mut self, reason: &str) -> Result<(), Fault> {
        let stopped = || format!("the model stopped: {reason}");
        match reason.to_lowercase().as_str() {
            "" => return Ok(()),
            "length"
            | "incomplete"
            | "model_length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_context_window_exceeded" => self.turn.cut = true,
            "refusal"
            | "content_filter"
            | "content_filtered"
            | "guardrail_intervened"
            | "safety"
            | "recitation"
            | "language"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "missing_thought_signature" => return Err(Fault::refused(stopped())),
            "error"
            | "failed"
            | "cancelled"
            | "queued"
            | "in_progress"
            | "other"
            | "insufficient_system_resource"
            | "schema_enforcement_failed"
            | "malformed_function_call"
            | "malformed_response"
            | "unexpected_tool_call"
            | "too_many_tool_calls"
            | "malformed_model_output"
            | "malformed_tool_use" => {
                return Err(Fault::transient(stopped()));
            }
            _ => {}
        }
        self.complete = true;
        Ok(())
    }

    pub fn finish(mut self, route: &Route, tools: &[Tool]) -> Result<Turn, Fault> {
        if !self.complete {
            return Err(Fault::transient(match self.is_empty() {
                true => "the body holds no reply",
                false => "the reply ended early",
            }));
        }
        self.calls.retain(|call| !call.doubtful || !call.arguments.is_empty());
        let (mut turn, mut parts, count) = (self.turn, self.parts, self.calls.len());
        let mut taken = HashSet::default();
        for (at, Pending { id, name, arguments, signature, .. }) in
            self.calls.into_iter().enumerate()
        {
            let is_free = |id: &String| !id.is_empty() && taken.insert(id.clone());
            let spares = (at..).map(|number| format!("call_{number}"));
            let id = std::iter::once(id).chain(spares).find(is_free).unwrap_or_default();
            let tool = tools.iter().find(|it| tool_name(route.provider, &it.name) == name);
            let name = tool.map_or(name, |tool| tool.name.clone());
            if let Some(signature) = signature {
                parts.retain(|part| !matches!(part, Part::Signature(it) if *it == signature));
                parts.push(Part::Call { id: id.clone(), signature });
            }
            let arguments = parse(arguments, turn.cut && at + 1 == count);
            turn.calls.push(Call { id, name, arguments });
        }
        if !parts.is_empty() {
            turn.echo = Some(Echo { provider: route.provider, model: route.model.clone(), parts });
        }
        Ok(turn)
    }
}

/// Returns arguments as text, whether they came as that or as a value.
pub(crate) fn written(arguments: Value) -> String {
    match arguments {
        Value::String(text) => text,
        Value::Null => String::new(),
        whole => whole.to_string(),
    }
}

/// Mends padded pieces of base64 that genai has joined as text.
fn rejoined(text: &str) -> Option<String> {
    text.trim_end_matches('=').find('=')?;
    let bytes = text.as_bytes().chunks(4).map(|quad| BASE64_STANDARD.decode(quad).ok());
    Some(BASE64_STANDARD.encode(bytes.collect::<Option<Vec<_>>>()?.concat()))
}

/// Reads a call's arguments. None at all are `{}`, unless the token limit cut them off.
fn parse(text: String, cut: bool) -> Value {
    match serde_json::from_str(&text) {
        Ok(object @ Value::Object(_)) if !is_too_deep(&object) && !is_rounded(&object, &text) => {
            object
        }
        _ if matches!(text.trim(), "" | "null") && !cut => Map::new().into(),
        _ => text.into(),
    }
}

/// Returns whether a value nests too deep for a journal to hold.
pub fn is_too_deep(value: &Value) -> bool {
    depth(value) > DEEPEST
}

/// Returns whether reading a text has rounded an integer of more than 64 bits.
fn is_rounded(value: &Value, text: &str) -> bool {
    let fields = value.as_object().into_iter().flat_map(Map::values);
    let is_whole = |word: &str| word.len() >= 19 && word.bytes().all(|byte| byte.is_ascii_digit());
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    (value.is_f64() && value.as_f64().is_some_and(|n| n.abs() > 9e18) && words.any(is_whole))
        || fields.chain(value.items()).any(|inner| is_rounded(inner, text))
}

fn depth(value: &Value) -> usize {
    let fields = value.as_object().into_iter().flat_map(Map::values);
    fields.chain(value.items()).map(|inner| depth(inner) + 1).max().unwrap_or_default()
}
