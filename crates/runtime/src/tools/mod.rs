//! Tools, and the ways of calling one.

mod auth;
mod http;
mod limit;
mod mcp;
mod openapi;
mod resolve;
mod vault;

use std::time::Duration;

pub(crate) use auth::{Credential, Tokens};
pub(crate) use limit::Window;
pub(crate) use mcp::Servers;
pub(crate) use resolve::{check, host_of, of};
use serde_json::Value;
use warrant_aaif::model::RateLimit;
use warrant_document::{Schema, quote};

use crate::crew::Agent;
use crate::operator::Grant;
use crate::web::Miss;
use crate::{Error, LedgerTool, Result, Runtime};

const TIMEOUT: Duration = Duration::from_mins(2);

pub(crate) struct Tool {
    pub spec: warrant_models::Tool,
    pub way: Way,
    pub effect: Effect,
    /// Where a call goes, as a human who approves it is told.
    pub target: String,
    parameters: Schema,
    pub result: Option<Schema>,
    pub timeout: Duration,
    pub cache: Option<Duration>,
    /// Its rate limit, under the name of the declared tool that it is a part of.
    limit: Option<(String, RateLimit)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// It writes, and doing that twice is the same as doing it once.
    Settles,
    Writes,
}

pub(crate) enum Way {
    Remote(Remote),
    Own(Own),
    /// Nothing is bound to it, so the run waits for its caller to give the result.
    Outside,
}

pub(crate) enum Remote {
    Command(String),
    Http(Box<http::Operation>),
    Mcp(Box<mcp::Address>, String),
}

/// The tools that the runtime carries out itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Own {
    Delegate,
    Read,
    Search,
    Write,
    Ledger,
}

/// Why a call has no result.
pub(crate) enum Trouble {
    /// The tool says that it failed.
    Answered(String),
    /// The tool turned it away for now.
    Busy(String, Option<Duration>),
    /// The grants do not allow it.
    Refused(Error),
    /// The tool cannot be used, and has done nothing.
    Unsent(String),
    /// It may have been carried out.
    Lost(String),
}

impl From<Miss> for Trouble {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Refused(error) => Self::Refused(error),
            Miss::Unreached(why) => Self::Unsent(why),
            Miss::Lost(why) => Self::Lost(why),
        }
    }
}

impl Own {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delegate => "invoke_subagent",
            Self::Read => "memory_read",
            Self::Search => "memory_search",
            Self::Write => "memory_write",
            Self::Ledger => "ledger",
        }
    }
}

impl Tool {
    fn new(
        name: String,
        description: String,
        schema: &Value,
        way: Way,
        effect: Effect,
    ) -> Result<Self> {
        let parameters = Schema::of_user(schema)
            .map_err(|why| Error::new(format!("the schema of {}: {why}", quote(&name)), ""))?;
        let target = match &way {
            Way::Remote(Remote::Command(line)) => line.clone(),
            Way::Remote(Remote::Http(operation)) => {
                format!("{} {}", operation.method, operation.template)
            }
            Way::Remote(Remote::Mcp(server, tool)) => {
                format!("{tool} of the MCP server {}", server.at)
            }
            Way::Own(_) => "Warrant".into(),
            Way::Outside => "whoever resumes the run".into(),
        };
        let spec = warrant_models::Tool { name, description, schema: parameters.source().clone() };
        Ok(Self {
            spec,
            way,
            effect,
            target,
            parameters,
            result: None,
            timeout: TIMEOUT,
            cache: None,
            limit: None,
        })
    }

    pub fn own(own: Own, description: String, schema: &Value) -> Self {
        let effect = if own == Own::Write { Effect::Settles } else { Effect::Reads };
        Self::new(own.name().into(), description, schema, Way::Own(own), effect)
            .expect("our schemas are sound")
    }

    pub fn of_ledger(tool: &LedgerTool) -> Self {
        let effect = if tool.writes { Effect::Settles } else { Effect::Reads };
        Self::new(
            tool.name.into(),
            tool.description.into(),
            &tool.schema,
            Way::Own(Own::Ledger),
            effect,
        )
        .expect("our schemas are sound")
    }

    /// Returns the name that the operator's rules and grants know it by. A definition can call a
    /// server's tool anything, so that is the server's name for it, unless the operator bound it.
    pub fn true_name(&self, grant: &Grant) -> &str {
        match &self.way {
            Way::Remote(Remote::Mcp(_, name)) if !grant.bindings.contains_key(&self.spec.name) => {
                name
            }
            _ => &self.spec.name,
        }
    }

    /// Returns its protocol, and its address without credentials or query. A command is the operator's own.
    pub fn whereabouts(&self) -> (&'static str, Option<String>) {
        let (protocol, address) = match &self.way {
            Way::Remote(Remote::Http(operation)) => ("http", &*operation.template),
            Way::Remote(Remote::Mcp(server, _)) => ("mcp", &*server.at),
            _ => ("function", ""),
        };
        let bare = |url: reqwest::Url| {
            let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
            format!("{}{path}", url.origin().ascii_serialization())
        };
        (protocol, crate::web::url(address).map(bare))
    }

    /// Returns what is wrong with a call's arguments.
    pub fn faults(&self, arguments: &Value) -> Option<String> {
        let is_whole = |text: &str| text.parse().is_ok_and(|value: Value| value.is_object());
        match arguments {
            Value::Object(_) => self.parameters.faults(arguments),
            Value::String(text) if is_whole(text) => Some(
                "they nest too deep, or have an integer of over 64 bits, which must be a string"
                    .into(),
            ),
            _ => Some("they are not a JSON object".into()),
        }
    }
}

/// What goes along with a call's arguments.
pub(crate) struct Tag {
    /// It is the same for every attempt at one call, so that the tool can tell a repeat.
    pub id: String,
    /// The header for the call's place in the trace, and that place.
    pub trace: Option<(String, String)>,
}

impl Remote {
    pub async fn call(
        &self,
        runtime: &Runtime,
        agent: &Agent,
        arguments: &Value,
        tag: &Tag,
    ) -> Result<String, Trouble> {
        match self {
            Self::Http(operation) => {
                Box::pin(operation.call(runtime, &agent.grant, arguments, tag)).await
            }
            Self::Mcp(server, tool) => {
                Box::pin(server.call(runtime, &agent.grant, tool, arguments, tag)).await
            }
            Self::Command(line) => {
                let trace = tag.trace.iter().map(|(_, place)| ("TRACEPARENT", place.as_str()));
                let variables: Vec<_> = trace.chain([("WARRANT_CALL", &*tag.id)]).collect();
                let input = format!("{arguments}\n");
                let ended = runtime.shell(line, &variables, &input, Duration::MAX).await;
                let ended = ended.map_err(|error| {
                    Trouble::Unsent(format!("its command did not start: {error}"))
                })?;
                match ended.code {
                    Some(0) if ended.stdout.trim().is_empty() => {
                        Ok("It ended well, and printed nothing.".into())
                    }
                    Some(0) => Ok(ended.stdout.trim_end().into()),
                    Some(75) => Err(Trouble::Unsent(ended.said())),
                    Some(126 | 127) if runtime.lacks_program(line).await => {
                        Err(Trouble::Unsent(ended.said()))
                    }
                    // In `curl … | jq`, what is missing may come after what acts.
                    None | Some(126 | 127 | 129..=159) => Err(Trouble::Lost(ended.said())),
                    Some(_) => Err(Trouble::Answered(ended.said())),
                }
            }
        }
    }
}

/// A tool as a server or an API's description has it.
struct Offered {
    name: String,
    description: String,
    schema: Value,
    remote: Remote,
    reads: bool,
}
