//! The wire formats. Each writes an [`Ask`], and reads events or a whole reply into a [`Draft`].

mod anthropic;
mod bedrock;
mod gemini;
mod openai;
mod responses;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::Value;

use crate::ask::Ask;
use crate::draft::Draft;
use crate::json::{Json, Lenient};
use crate::{Fault, Provider, Route};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    Openai,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
}

impl Wire {
    pub fn of(route: &Route) -> Self {
        match route.provider {
            // These models cannot both reason and call tools in the chat format.
            Provider::Openai | Provider::AzureOpenai
                if version(&route.model, "gpt") >= Some((5, 4)) =>
            {
                Self::Responses
            }
            Provider::Anthropic => Self::Anthropic,
            Provider::VertexAi if route.model.starts_with("claude") => Self::Anthropic,
            Provider::Google | Provider::VertexAi => Self::Gemini,
            Provider::Bedrock => Self::Bedrock,
            _ => Self::Openai,
        }
    }

    pub fn url(self, route: &Route, stream: bool) -> Result<Url, Fault> {
        let either = |streamed, whole| model_path(route, if stream { streamed } else { whole });
        let mut url = route.url(&match self {
            Self::Openai => "chat/completions".into(),
            Self::Responses => "responses".into(),
            Self::Anthropic if route.provider == Provider::Anthropic => "messages".into(),
            Self::Anthropic => either("streamRawPredict", "rawPredict"),
            Self::Gemini => either("streamGenerateContent", "generateContent"),
            Self::Bedrock => either("converse-stream", "converse"),
        })?;
        if self == Self::Gemini && stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        Ok(url)
    }

    pub fn write(self, ask: &Ask) -> Vec<u8> {
        let mut body = match self {
            Self::Openai => openai::write(ask),
            Self::Responses => responses::write(ask),
            Self::Anthropic => anthropic::write(ask),
            Self::Gemini => gemini::write(ask),
            Self::Bedrock => bedrock::write(ask),
        };
        ask.extended().for_each(|(key, value)| body.set(key, value));
        body.to_bytes()
    }

    pub fn read(self, event: &Value, draft: &mut Draft) -> Result<(), Fault> {
        match self {
            Self::Openai => openai::read(event, draft),
            Self::Responses => responses::read(event, draft),
            Self::Anthropic => anthropic::read(event, draft),
            Self::Gemini => gemini::read(event, draft),
            Self::Bedrock => bedrock::read(event, draft),
        }?;
        draft.check_size()
    }
}

/// Returns the path of a method where the model is in the path. No name can leave its segment.
pub(crate) fn model_path(route: &Route, method: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@');
    let model = utf8_percent_encode(route.model.trim_start_matches("models/"), ESCAPED);
    match (route.provider, Wire::of(route)) {
        (Provider::Bedrock, _) => format!("model/{model}/{method}"),
        (Provider::Google, _) => format!("models/{model}:{method}"),
        (_, Wire::Anthropic) => format!("publishers/anthropic/models/{model}:{method}"),
        _ => format!("publishers/google/models/{model}:{method}"),
    }
}

/// Returns a model's version if it is of a family: `claude-opus-4-5` is 4.5, and `gpt-5` is 5.0.
pub(crate) fn version(model: &str, family: &str) -> Option<(u8, u8)> {
    let words = model.split_once(family)?.1.split(['-', '.', '@']);
    let mut words = words.skip_while(|word| !matches!(word.as_bytes(), [b'0'..=b'9']));
    let major = words.next()?.parse().ok()?;
    let minor = words.next().filter(|word| word.len() <= 2).and_then(|word| word.parse().ok());
    Some((major, minor.unwrap_or_default()))
}

/// Joins blocks into messages, one for each run of a role.
fn runs<'a>(
    blocks: Vec<(&'static str, Json<'a>)>,
    write: fn(&'static str, Vec<Json<'a>>) -> Json<'a>,
) -> Vec<Json<'a>> {
    let mut blocks = blocks.into_iter().peekable();
    let mut messages = Vec::new();
    while let Some((role, first)) = blocks.next() {
        let rest = std::iter::from_fn(|| Some(blocks.next_if(|next| next.0 == role)?.1));
        messages.push(write(role, std::iter::once(first).chain(rest).collect()));
    }
    messages
}

/// Notes why a reply stopped, if an event says. The formats' reasons do not clash.
fn stop(reason: &Value, draft: &mut Draft) -> Result<(), Fault> {
    if reason.text().is_empty() {
        return Ok(());
    }
    let stopped = || format!("the model stopped: {}", reason.text());
    match reason.text().to_lowercase().as_str() {
        "length"
        | "model_length"
        | "max_tokens"
        | "max_output_tokens"
        | "model_context_window_exceeded" => draft.cut = true,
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
    draft.complete = true;
    Ok(())
}
