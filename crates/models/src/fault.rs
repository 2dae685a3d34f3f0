//! Why an attempt failed, read from any provider's error body.

use std::error::Error;
use std::time::Duration;

use serde_json::Value;

use crate::{Route, web};

/// The most characters in a message.
const LONGEST: usize = 400;

/// What providers say when the context window is too small.
const TOO_LONG: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "input token count",
    "too many input tokens",
    "too many tokens",
    "reduce the length",
    "`inputs` tokens +",
    "request_too_large",
];

/// What they say when waiting will not help, though the status may be 429.
const EXHAUSTED: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "credit balance",
    "available credits",
    "spending limit",
    "spend_limit",
    "api calls / month",
];

/// The kinds of error that come with no status, and would come again.
const LASTING: &[&str] =
    &["invalid", "validation", "authentication", "permission", "not_found", "content_filter"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// One short line with the provider's own words, and never the key.
    pub message: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The same request may work later.
    Transient,
    /// The conversation does not fit the context window.
    TooLong,
    /// All else, and an exhausted quota too.
    Refused,
}

impl Fault {
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self { kind: FaultKind::Transient, message: message.into(), retry_after: None }
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self { kind: FaultKind::Refused, ..Self::transient(message) }
    }

    /// Reads genai's error. Its own wording may hold a URL or the request.
    pub(crate) fn of_genai(error: genai::Error) -> Self {
        use genai::Error::{HttpError, StreamParse, WebModelCall, WebStream};
        use genai::webc::Error::{
            Reqwest, ResponseFailedInvalidJson, ResponseFailedNotJson, ResponseFailedStatus,
        };
        match error {
            HttpError { status, body, headers, .. }
            | WebModelCall { webc_error: ResponseFailedStatus { status, body, headers }, .. } => {
                let (status, body) =
                    (status.as_u16(), serde_json::from_str(&body).unwrap_or(Value::String(body)));
                let fault = Self::of_body(Some(status), &body);
                Self {
                    message: format!("HTTP {status}: {fault}"),
                    retry_after: web::retry_after(&headers).or(fault.retry_after),
                    ..fault
                }
            }
            WebModelCall { webc_error: Reqwest(error), .. } => error.into(),
            WebModelCall {
                webc_error: ResponseFailedNotJson { .. } | ResponseFailedInvalidJson { .. },
                ..
            } => Self::transient("the body is not JSON"),
            WebStream { error, .. } => match error.downcast::<reqwest::Error>() {
                Ok(error) => (*error).into(),
                Err(error) => error
                    .downcast()
                    .map_or_else(|it| Self::transient(causes(&*it)), |it| Self::of_genai(*it)),
            },
            StreamParse { serde_error, .. } => {
                Self::transient(format!("the reply cannot be read: {serde_error}"))
            }
            other => Self::transient(other.to_string()),
        }
    }

    /// Reads an error. One inside a stream or a 200 has no status, but may name one.
    pub(crate) fn of_body(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let message = words(error).or_else(|| words(body)).unwrap_or_default();
        let labels = ["type", "code", "status"].map(|key| error[key].as_str().unwrap_or_default());
        let labels = labels.join(" ");
        let said = format!("{labels} {message}").to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let status = status.map(u64::from).or_else(|| {
            let code = ["code", "status_code", "status"]
                .iter()
                .find_map(|key| error[key].as_u64().or_else(|| error[key].as_str()?.parse().ok()));
            code.filter(|code| (400..600).contains(code))
        });
        let kind = match status {
            _ if says(EXHAUSTED) => FaultKind::Refused,
            // A limit on tokens a minute is worded much like a full window.
            Some(429) => FaultKind::Transient,
            None if says(&["throttl", "rate_limit", "please wait"]) => FaultKind::Transient,
            _ if says(TOO_LONG) => FaultKind::TooLong,
            Some(413) => FaultKind::TooLong,
            // Groq's, when it could not parse what the model wrote.
            _ if says(&["tool_use_failed", "json_validate_failed"]) => FaultKind::Transient,
            None if says(LASTING) => FaultKind::Refused,
            // 424 is Bedrock's failed model, and 498 is Groq's lack of capacity.
            Some(408 | 409 | 424 | 498 | 500..) | None => FaultKind::Transient,
            Some(_) => FaultKind::Refused,
        };
        // Google puts the wait in the body.
        let mut details = error["details"].as_array().into_iter().flatten();
        let retry_after =
            details.find_map(|it| web::seconds(it["retryDelay"].as_str()?.strip_suffix('s')?));
        let message = match (message.is_empty(), labels.trim()) {
            (false, _) => message,
            (true, "") => "no reason was given".into(),
            (true, labels) => labels.into(),
        };
        Self { kind, message, retry_after }
    }

    /// Makes the message fit to be shown and stored.
    pub(crate) fn tidy(self, route: &Route) -> Self {
        let message = match route.key() {
            Some(key) => self.message.replace(key, "[key]"),
            None => self.message,
        };
        let words = message.split(|c: char| c.is_whitespace() || c.is_control());
        let mut message = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = message.char_indices().nth(LONGEST) {
            message.replace_range(end.., "…");
        }
        Self { message, ..self }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let fault = if error.is_builder() { Self::refused } else { Self::transient };
        // A URL may hold a secret.
        fault(causes(&error.without_url()))
    }
}

/// Returns an error's own words. Other fields are left out, as some repeat the request.
fn words(error: &Value) -> Option<String> {
    match error {
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => Some(items.iter().filter_map(words).collect::<Vec<_>>().join("; ")),
        Value::Object(fields) => {
            let keys = ["message", "Message", "detail", "msg", "error"];
            let said = keys.iter().find_map(|key| words(fields.get(*key)?))?;
            // A validator names the field apart, and OpenRouter quotes the provider behind it.
            let field = error["loc"].as_array().and_then(|path| path.last()?.as_str());
            let inner = error["metadata"]["raw"].as_str().and_then(|raw| {
                words(&serde_json::from_str(raw).unwrap_or_else(|_| Value::from(raw)))
            });
            Some(match inner.as_deref().or(field) {
                Some(more) => format!("{said}: {more}"),
                None => said,
            })
        }
        _ => None,
    }
}

/// Returns an error with its causes.
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
