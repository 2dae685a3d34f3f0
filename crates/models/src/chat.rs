//! A conversation, in no provider's terms. The serde form is part of the run journal's format.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_aaif::model::Params;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    Assistant(Turn),
    /// The result of the call that has this id in the turn before.
    Tool {
        call: String,
        name: String,
        text: String,
    },
}

/// One reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    #[serde(skip_serializing_if = "is_default")]
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<Call>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
    /// Whether it hit the token limit.
    #[serde(skip_serializing_if = "is_default")]
    pub cut: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub echo: Option<Echo>,
}

/// A turn's reasoning and signatures, which go back only to the model that made them.
///
/// It holds no copy of the turn's text or calls, so those may be edited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    pub(crate) provider: crate::Provider,
    pub(crate) model: String,
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// A signature or encrypted reasoning. It signs the reasoning that follows it, if any does.
    Signature(String),
    Reasoning(String),
    /// A block of reasoning, as the provider wrote it.
    Kept(Value),
    /// The signature of the call that has this id.
    Call {
        id: String,
        signature: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// It is never empty, and is unique in its turn.
    pub id: String,
    pub name: String,
    /// An object, or else what the model wrote, as a string.
    pub arguments: Value,
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// It includes `cached`.
    #[serde(skip_serializing_if = "is_default")]
    pub input: u64,
    /// It includes reasoning.
    #[serde(skip_serializing_if = "is_default")]
    pub output: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub cached: u64,
}

/// A tool on offer. Its name and schema are adapted for a provider that would reject them.
#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// The form that a reply should take. It is left out where the provider cannot take it.
#[derive(Clone, Copy, Debug, Default)]
pub enum Format<'a> {
    #[default]
    Text,
    Json,
    Schema(&'a Value),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
    pub temperature: Option<f64>,
    pub params: Option<&'a Params>,
    /// Whether to send `params.extended`. It never replaces the messages, the system prompt, the
    /// tools, the model or streaming.
    pub extended: bool,
    pub format: Format<'a>,
    pub stream: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
