//! Each served agent as an MCP tool.

use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value, json};
use warrant_core::{Error, Result};
use warrant_dispatch::{ListAgents, Offer, Start};
use warrant_runtime::{Report, Status};
use warrant_web::{Bearer, Counter, Desk};

use super::{info, no_such_tool, result};
use crate::render::Render;

const INSTRUCTIONS: &str = "Each tool runs one agent, and returns its answer. If a run stops for a human, do not start another: ask run_status later.";
const STATUS: &str = "run_status";

pub(super) struct Agents(pub Arc<Desk>);

/// A tool's arguments are an object, so any other input goes in one, as `input`.
fn takes_object(offer: &Offer) -> bool {
    offer.input_schema.as_ref().is_some_and(|schema| schema["type"] == "object")
}

fn tool(name: String, description: String, schema: Value) -> Tool {
    Tool::new(
        name,
        description,
        if let Value::Object(members) = schema { members } else { Map::new() },
    )
}

/// Returns the agents that are ready, each as a tool with a name of its own.
fn tools(offers: Vec<Offer>) -> Vec<(Tool, Offer)> {
    let mut all: Vec<(Tool, Offer)> = Vec::new();
    for offer in offers.into_iter().filter(|offer| offer.missing.is_empty()) {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
        let mut name: String = offer.name.chars().map(plain).take(56).collect();
        while name == STATUS || all.iter().any(|(other, _)| other.name == name) {
            name = format!("{name:.56}_{}", all.len());
        }
        let own = offer.input_schema.clone().unwrap_or(json!({"type": "string"}));
        let schema = if takes_object(&offer) {
            own
        } else {
            json!({"type": "object", "properties": {"input": own}, "required": ["input"]})
        };
        all.push((tool(name, offer.description.clone(), schema), offer));
    }
    all
}

fn answer(report: &Report) -> CallToolResponse {
    let stopped = || {
        let why =
            report.error.as_ref().map(|error| format!(": {}", error.message)).unwrap_or_default();
        let asks = report
            .waits
            .iter()
            .filter_map(|wait| wait.request.as_deref())
            .map(warrant_core::ops::gate_line);
        [format!("run {} is {}{why}", report.id, report.status)]
            .into_iter()
            .chain(asks)
            .collect::<Vec<_>>()
            .join("; ")
    };
    let text = report.output.as_ref().map_or_else(stopped, |output| {
        output.as_str().map_or_else(|| output.to_string(), Into::into)
    });
    let content = vec![ContentBlock::text(text)];
    match report.status {
        Status::Failed | Status::Cancelled => CallToolResult::error(content).into(),
        _ => CallToolResult::success(content).into(),
    }
}

impl Agents {
    /// Returns the tools that this request's token may call.
    async fn open(
        &self,
        context: &RequestContext<RoleServer>,
    ) -> Result<(Counter, Vec<(Tool, Offer)>)> {
        let parts = context.extensions.get::<Parts>();
        let found =
            parts.and_then(|parts| Some((parts.extensions.get::<Bearer>()?, &parts.headers)));
        let (bearer, headers) =
            found.ok_or_else(|| Error::refused("there is no token", "send one"))?;
        let mut counter = Counter::of(&self.0, bearer.clone(), headers);
        // A client may send the same headers with every call.
        counter.sender.key = None;
        counter.sender.traceparent =
            context.meta.get_traceparent().map(Into::into).or(counter.sender.traceparent);
        let offers = counter.send(ListAgents {}).await?;
        Ok((counter, if bearer.writes { tools(offers) } else { Vec::new() }))
    }
}

fn status_tool() -> Tool {
    let schema =
        json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
    tool(STATUS.into(), "Returns the answer of a run, or says what it waits for.".into(), schema)
        .with_annotations(ToolAnnotations::new().read_only(true))
}

fn refused(error: &Error) -> ErrorData {
    ErrorData::invalid_request(error.plain(), None)
}

impl ServerHandler for Agents {
    fn get_info(&self) -> ServerConfig {
        info(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (_, all) = self.open(&context).await.map_err(|error| refused(&error))?;
        Ok(ListToolsResult::with_all_items(
            all.into_iter().map(|(tool, _)| tool).chain([status_tool()]).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (counter, all) = self.open(&context).await.map_err(|error| refused(&error))?;
        let mut arguments = Value::from(request.arguments.unwrap_or_default());
        let report = match all.iter().find(|(tool, _)| tool.name == request.name) {
            Some((_, offer)) if !takes_object(offer) && arguments.get("input").is_none() => {
                Err(Error::refused("`input` is missing", "give the agent's input under that name"))
            }
            Some((_, offer)) => {
                let input = if takes_object(offer) { arguments } else { arguments["input"].take() };
                let agent = offer.agent_id.as_ref().unwrap_or(&offer.name).clone();
                counter.send(Start { agent, input, wait: Some(true), ..Start::default() }).await
            }
            None if request.name == STATUS => {
                let (own, id) =
                    (self.0.clone(), arguments["id"].as_str().unwrap_or_default().to_owned());
                let read = tokio::task::spawn_blocking(move || own.run(&id)).await;
                read.map_err(|error| ErrorData::internal_error(error.to_string(), None))?
            }
            None => {
                return Err(no_such_tool(
                    all.into_iter().map(|(tool, _)| tool).chain([status_tool()]),
                ));
            }
        };
        Ok(report.map_or_else(|error| result(Err(error)), |report| answer(&report)))
    }
}
