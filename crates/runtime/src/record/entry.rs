//! The lines of a journal. These types are its file format.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_models::{Message, Usage};

use crate::compliance::Care;
use crate::state::Prior;
use crate::{Bundle, Options};

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub fact: Fact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    Opened(Box<Opening>),
    /// A process took the run up again, with these options besides the earlier ones.
    Resumed(Box<Options>),
    /// A step is about to be taken.
    Began {
        key: String,
        agent: String,
        what: String,
        #[serde(default, skip_serializing_if = "Value::is_null")]
        arguments: Value,
        /// Where it goes, if it is a write that must not be made twice.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<String>,
    },
    /// The step that began is known to have had no effect.
    Undone {
        key: String,
        why: String,
    },
    Done {
        key: String,
        value: Value,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        spent: Option<Spent>,
    },
    Stopped(Box<Ending>),
}

impl Fact {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Began { key, .. } | Self::Undone { key, .. } | Self::Done { key, .. } => {
                Some(key)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub format: u32,
    pub id: String,
    /// It stays here, so that the hash of a call in the ledger gives no argument away.
    pub salt: String,
    pub root: PathBuf,
    /// The job or intent that the run works on.
    pub work: Option<String>,
    pub input: Value,
    /// The earlier questions and answers that it follows on from.
    pub history: Vec<Message>,
    pub options: Options,
    pub bundle: Bundle,
    #[serde(default)]
    pub care: Care,
    #[serde(default)]
    pub origin: Origin,
    #[serde(default)]
    pub prior: Prior,
}

/// How a run came to be started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The trigger or the token's name.
    pub by: Option<String>,
    /// The queue in which it waits for a server.
    pub queue: Option<String>,
    /// The caller's place in a trace.
    pub traceparent: Option<String>,
    /// A trigger's filter that is in words, and so is for the agent's model to decide.
    pub filter: Option<String>,
    /// What tells all the inputs of its request from any others.
    pub batch: Option<String>,
}

/// A run's move to another platform.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Transfer {
    pub id: String,
    pub peer: String,
    /// The peer's key, which its receipt must be signed with.
    pub key: String,
    /// When its token stops being good.
    #[schemars(with = "String")]
    pub expires: Timestamp,
    /// Whether it goes back to its queue if the peer does not take it.
    pub was_served: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub status: Status,
    pub output: Option<Value>,
    pub error: Option<Failure>,
    pub waits: Vec<Wait>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
}

impl Ending {
    pub fn of(status: Status) -> Self {
        Self { status, output: None, error: None, waits: Vec::new(), transfer: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// It waits for `serve --agents` to run it.
    Queued,
    Running,
    /// Its process died.
    Interrupted,
    Paused,
    AwaitingApproval,
    AwaitingToolResult,
    Completed,
    Failed,
    Cancelled,
    /// Its state has gone to a peer, which may have taken it.
    Migrating,
    Moved,
}

impl Status {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled | Self::Moved)
    }
}

/// Why a run failed, or was paused by something other than its user.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub hint: String,
}

impl Failure {
    /// Returns whether the cause lies outside the run, so that resuming it may help.
    pub fn is_outage(&self) -> bool {
        matches!(
            &*self.code,
            "model" | "tool" | "context" | "memory" | "ledger" | "journal" | "judge" | "audit"
        )
    }
}

/// A call that cannot go on by itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    pub kind: WaitKind,
    /// The step's key.
    pub call: String,
    pub tool: String,
    pub arguments: Value,
    /// The request in the ledger.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// When no answer starts to count as a denial.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    Approval,
    /// A write was sent, and nobody knows whether it was carried out.
    Outcome,
    /// The tool is not bound, so its caller is to give the result.
    Result,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// For one step, its route.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub model: String,
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// It is absent if any price is not known.
    pub usd: Option<f64>,
}

impl Spent {
    pub(crate) fn on(model: &str, usage: Usage, usd: Option<f64>) -> Self {
        Self {
            model: model.into(),
            model_calls: 1,
            input_tokens: usage.input,
            output_tokens: usage.output,
            usd,
        }
    }

    /// Returns what has been spent beyond an earlier total.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            model: String::new(),
            model_calls: self.model_calls - earlier.model_calls,
            input_tokens: self.input_tokens - earlier.input_tokens,
            output_tokens: self.output_tokens - earlier.output_tokens,
            usd: self.usd.map(|usd| usd - earlier.usd.unwrap_or(0.0)),
        }
    }

    pub fn add(&mut self, more: &Self) {
        self.usd = match (self.model_calls, more.model_calls) {
            (0, _) => more.usd,
            (_, 0) => self.usd,
            _ => self.usd.zip(more.usd).map(|(a, b)| a + b),
        };
        self.model_calls += more.model_calls;
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}
