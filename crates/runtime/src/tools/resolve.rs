//! What each declared tool comes to here, by its binding, its server or its API's description.

use std::path::Path;
use std::rc::Rc;

use reqwest::Method;
use serde_json::{Value, json};
use warrant_aaif::model::{self, Protocol, each};
use warrant_document::{Schema, quote};

use super::{Effect, Offered, Own, Remote, TIMEOUT, Tool, Way, http, mcp, openapi};
use crate::crew::Agent;
use crate::engine::seconds;
use crate::needs::{Needs, within};
use crate::operator::{Grant, HostName};
use crate::text::word;
use crate::{Error, Result, Runtime, web};

/// Splits `[METHOD] URL`, if a binding is that.
fn request_line(bound: &str) -> Option<(Option<Method>, &str)> {
    let (method, url) =
        bound.split_once(' ').map_or((None, bound), |(method, url)| (Some(method), url.trim()));
    let is_method = |word: &&str| ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].contains(word);
    let is_url = url.starts_with("http://") || url.starts_with("https://");
    (is_url && method.iter().all(is_method))
        .then(|| (method.and_then(|method| method.parse().ok()), url))
}

/// Returns the host of a binding that is an address.
pub(crate) fn host_of(bound: &str) -> Option<HostName> {
    crate::operator::address(&web::url(request_line(bound)?.1)?).parse().ok()
}

/// What is known of a declared tool before any server is asked.
enum Plan {
    Ready(Way),
    Mcp(Box<mcp::Address>, model::Tool),
    Openapi(model::Tool),
}

fn plan(
    runtime: &Runtime,
    declared: &model::Tool,
    agent: &model::Agent,
    grant: &Grant,
    folder: Option<&Path>,
) -> Result<Plan> {
    let (mut tool, mut method) = (declared.clone(), None);
    if let Some(bound) = grant.bindings.get(&tool.name) {
        let url = request_line(bound);
        tool.protocol = Some(match (&url, tool.protocol()) {
            (None, _) if bound.starts_with("mcp://") => Protocol::Mcp,
            (None, _) => return Ok(Plan::Ready(Way::Remote(Remote::Command(bound.clone())))),
            (Some((None, _)), kept @ (Protocol::Mcp | Protocol::Openapi)) => kept,
            (Some(_), _) => Protocol::Http,
        });
        let whole = if declared.is_whole_server() && tool.protocol != Some(Protocol::Http) {
            "#*"
        } else {
            ""
        };
        tool.endpoint =
            Some(format!("{}{whole}", url.as_ref().map_or(bound.as_str(), |url| url.1)));
        method = url.and_then(|url| url.0);
    }
    let unbound = |why: &str| {
        Error::new(why, format!("--bind {}", word(&format!("{}=COMMAND", declared.name))))
    };
    Ok(match tool.protocol() {
        Protocol::Function
            if tool.name == Own::Delegate.name()
                && agent.orchestration.iter().any(|plan| each(&plan.subagents).len() > 0) =>
        {
            Plan::Ready(Way::Own(Own::Delegate))
        }
        Protocol::Function => Plan::Ready(Way::Outside),
        Protocol::Http => {
            let operation =
                http::Operation::of(&tool, method).ok_or_else(|| unbound("it has no URL"))?;
            operation.expect_granted(runtime, grant)?;
            Plan::Ready(Way::Remote(Remote::Http(Box::new(operation))))
        }
        Protocol::Mcp => Plan::Mcp(Box::new(mcp::Address::of(runtime, &tool, grant)?), tool),
        Protocol::Openapi if tool.endpoint.is_none() => {
            return Err(unbound("it has no description of its API"));
        }
        Protocol::Openapi => openapi::locate(&tool, grant, folder).map(|_| Plan::Openapi(tool))?,
    })
}

/// Notes what a declared tool needs, as far as that is known without asking a server.
pub(crate) fn check(
    runtime: &Runtime,
    tool: &model::Tool,
    agent: &model::Agent,
    grant: &Grant,
    folder: Option<&Path>,
    needs: &mut Needs,
) {
    let part = format!("the tool {}", quote(&tool.name));
    if let Some(Plan::Ready(Way::Outside)) =
        needs.expect(&part, plan(runtime, tool, agent, grant, folder))
    {
        needs
            .warn(format!("{part} is not bound, so a call of it waits for you to give the result"));
    }
}

/// Returns an agent's declared tools, with those of its servers.
pub(crate) async fn of<'a>(runtime: &Runtime, agent: &'a Agent) -> Result<&'a Vec<Rc<Tool>>> {
    let gather = async {
        let mut all: Vec<Rc<Tool>> = Vec::new();
        for declared in each(&agent.tools) {
            let tools = expand(runtime, agent, declared)
                .await
                .map_err(|error| within(&format!("the tool {}", quote(&declared.name)), error))?;
            for mut tool in tools {
                let (own, mut number) = (tool.spec.name.clone(), all.len());
                while all.iter().any(|other| other.spec.name == tool.spec.name) {
                    tool.spec.name = format!("{own:.58}_{number}");
                    number += 1;
                }
                let is_api = matches!(tool.way, Way::Remote(Remote::Http(_)));
                let read_only = &agent.grant.read_only;
                if read_only.contains(tool.true_name(&agent.grant))
                    || is_api && read_only.contains(&declared.name)
                {
                    tool.effect = Effect::Reads;
                }
                tool.result = declared
                    .output_schema
                    .as_ref()
                    .filter(|_| matches!(tool.way, Way::Remote(_)))
                    .and_then(|schema| Schema::of_user(&json!(schema)).ok());
                tool.timeout = declared.timeout_seconds.as_ref().map_or(TIMEOUT, seconds);
                tool.cache =
                    declared.cache_ttl_seconds.as_ref().map(seconds).filter(|time| !time.is_zero());
                tool.limit =
                    declared.rate_limit.clone().map(|limit| (declared.name.clone(), limit));
                all.push(Rc::new(tool));
            }
        }
        Ok(all)
    };
    agent.toolbox.get_or_try_init(|| Box::pin(gather)).await
}

async fn expand(runtime: &Runtime, agent: &Agent, declared: &model::Tool) -> Result<Vec<Tool>> {
    let own = |schema: Value, way, reads| {
        let schema = declared.parameters_schema.clone().map_or(schema, Value::Object);
        Tool::new(
            declared.name.clone(),
            declared.description.clone(),
            &schema,
            way,
            if reads { Effect::Reads } else { Effect::Writes },
        )
    };
    let (mut offered, tool) = match plan(
        runtime,
        declared,
        agent,
        &agent.grant,
        agent.folder.as_deref(),
    )? {
        Plan::Ready(way) => {
            let reads = matches!(&way, Way::Own(_))
                || matches!(&way, Way::Remote(Remote::Http(operation)) if operation.method.is_safe());
            return Ok(vec![own(json!({"type": "object"}), way, reads)?]);
        }
        Plan::Mcp(server, tool) => (server.offered(runtime, &agent.grant).await?, tool),
        Plan::Openapi(tool) => (openapi::offered(runtime, &tool, agent).await?, tool),
    };
    let is_mcp = tool.protocol() == Protocol::Mcp;
    let last = tool
        .endpoint
        .as_deref()
        .filter(|_| tool.mcp_server().is_some())
        .and_then(|at| at.splitn(4, '/').nth(3));
    let named = |name: &str| {
        offered.iter().position(|one| one.name == name).or_else(|| {
            offered
                .iter()
                .position(|one| safe(&one.name).replace('-', "_") == name.replace('-', "_"))
        })
    };
    let bound = last.filter(|_| agent.grant.bindings.contains_key(&tool.name));
    let mut chosen = match bound
        .into_iter()
        .chain([&*tool.name])
        .chain(last)
        .find_map(named)
        .filter(|_| !tool.is_whole_server())
    {
        Some(index) => {
            let one = offered.swap_remove(index);
            expect_granted(runtime, agent, &one)?;
            return Ok(vec![own(one.schema, Way::Remote(one.remote), one.reads)?]);
        }
        None if is_mcp && !tool.is_whole_server() || offered.is_empty() => {
            let names: Vec<_> = offered.iter().take(30).map(|one| one.name.as_str()).collect();
            return Err(Error::new(
                format!("its server has no such tool; it has: {}", names.join(", ")),
                "name one of those",
            ));
        }
        None => offered,
    };
    let prefix = if is_mcp { String::new() } else { format!("{}_", tool.name) };
    let tools = chosen.drain(..).map(|one| {
        expect_granted(runtime, agent, &one)?;
        let effect = if one.reads { Effect::Reads } else { Effect::Writes };
        Tool::new(
            safe(&format!("{prefix}{}", one.name)),
            one.description,
            &one.schema,
            Way::Remote(one.remote),
            effect,
        )
    });
    tools.collect()
}

fn expect_granted(runtime: &Runtime, agent: &Agent, offered: &Offered) -> Result<()> {
    match &offered.remote {
        Remote::Http(operation) => operation.expect_granted(runtime, &agent.grant),
        _ => Ok(()),
    }
}

/// Returns a name that every provider takes.
fn safe(name: &str) -> String {
    let lead = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "_" };
    lead.chars()
        .chain(name.chars())
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .take(64)
        .collect()
}
