//! A Python program for LangGraph, CrewAI or AutoGen.
//!
//! Its code is fixed: a framework's file, with `shared.py` in place of the line that imports it.
//! All that comes from the definition is data, in the one literal `AGENT`.

use std::fmt::Write;

use serde_json::{Value, json};

use super::endpoint::{Endpoint, unversioned};
use super::text::{present, quoted, slug};
use super::{Export, Target, prompt};
use crate::Result;
use crate::document::to_value;
use crate::model::{Protocol, Provider, Tool, Whole};

/// Returns the program, and the part of the definition that it carries.
pub(super) fn write(export: &mut Export, target: Target) -> Result<(String, Value)> {
    let (agent, model, endpoint) = (&export.definition.agent, export.model(), export.endpoint()?);
    let mut params = to_value(&model.params).as_object().cloned().unwrap_or_default();
    if endpoint.provider == Provider::Anthropic {
        params
            .retain(|key, _| matches!(key.as_str(), "max_tokens" | "top_p" | "stop" | "extended"));
        params.retain(|key, _| key != "extended" || target == Target::Langgraph);
    }
    if let Some(Value::Object(extended)) = params.get_mut("extended") {
        extended
            .retain(|key, _| !matches!(key.as_str(), "model" | "messages" | "system" | "tools"));
    }
    let fallbacks = if target == Target::Langgraph { export.fallbacks() } else { Vec::new() };
    let (runtime, is_gated) = (to_value(&agent.runtime), agent.is_gated());
    // A time limit would run on while a human decides.
    let timeout = if is_gated { &Value::Null } else { &runtime["timeout_seconds"] };
    export.note_key(&endpoint);
    let tools: Vec<_> = export.single_tools().map(|found| tool(found, export)).collect();
    let retries = agent.runtime.as_ref().and_then(|runtime| runtime.max_retries.as_ref());

    let (mut settings, prompt) = (params.clone(), prompt::write(agent, false));
    settings.extend(model.temperature.clone().map(|degree| ("temperature".into(), degree.into())));
    let data = json!({
        "name": agent.name,
        "id": slug(&agent.name, "_"),
        "description": agent.description.as_ref().unwrap_or(&agent.goal),
        "goal": agent.goal,
        "prompt": prompt,
        "models": std::iter::once(&endpoint).chain(&fallbacks).map(route).collect::<Value>(),
        "settings": settings,
        "max_iterations": agent.max_iterations().map_or(10, Whole::get),
        "max_retries": retries.map_or(2, Whole::get),
        "timeout_seconds": timeout,
        "needs_approval": is_gated,
        "tools": tools.iter().map(|(data, _)| data).collect::<Vec<_>>(),
    });

    let mut carried = prompt::read(&prompt);
    let fallbacks =
        fallbacks.iter().map(|found| json!({"provider": found.name, "model": found.model}));
    carried["model"] = json!({
        "provider": endpoint.provider, "provider_id": endpoint.name, "base_url": endpoint.base_url,
        "preferred": endpoint.model, "fallbacks": fallbacks.collect::<Value>(), "params": params,
        "temperature": model.temperature, "response_format": model.response_format,
    });
    (carried["name"], carried["description"]) = (json!(agent.name), json!(agent.description));
    carried["tools"] = tools.into_iter().map(|(_, carried)| carried).collect();
    carried["orchestration"] = json!({"max_iterations": agent.max_iterations()});
    carried["runtime"] = json!({"max_retries": runtime["max_retries"], "timeout_seconds": timeout});
    carried["compliance"] = json!({"human_in_the_loop": {"enabled": is_gated}});

    let framework = match target {
        Target::Langgraph => include_str!("for_langgraph.py"),
        Target::Crewai => include_str!("for_crewai.py"),
        _ => include_str!("for_autogen.py"),
    };
    let (head, rest) = framework.split_once("from shared import").expect("it imports shared.py");
    let (_, tail) = rest.split_once('\n').unwrap_or_default();
    let shared = include_str!("shared.py").replacen(
        "AGENT = {}",
        &format!("AGENT = {}", literal(&data, 0)),
        1,
    );
    Ok((format!("{head}{shared}{tail}"), json!({"agent": carried})))
}

fn route(endpoint: &Endpoint) -> Value {
    let is_anthropic = endpoint.provider == Provider::Anthropic;
    // The makers' own clients know their addresses, and let the environment change them.
    let base_url = match endpoint.provider {
        Provider::Anthropic => endpoint.base_url.as_deref().map(|url| unversioned(url).into()),
        Provider::Openai => endpoint.base_url.clone(),
        _ => Some(endpoint.url().unwrap_or_default()),
    };
    json!({
        "provider": endpoint.name,
        "api": if is_anthropic { "anthropic" } else { "openai" },
        "model": endpoint.model,
        "base_url": base_url,
        "key_variable": endpoint.key_variable(),
    })
}

/// Returns what `shared.py` needs of a tool, and the part of the tool that this carries.
fn tool(tool: &Tool, export: &mut Export) -> (Value, Value) {
    let mut carried = json!({"name": tool.name, "description": tool.description, "parameters_schema": tool.parameters_schema});
    let mut data = carried.clone();
    data["parameters_schema"] = json!({"type": "object", "properties": {}});
    data["parameters_schema"]
        .as_object_mut()
        .expect("it is an object")
        .extend(tool.parameters_schema.clone().unwrap_or_default());
    match (tool.protocol(), tool.url(), tool.mcp_server()) {
        (Protocol::Http, Some(url), _) => {
            (data["url"], data["method"]) = (json!(url), json!(tool.http_method()));
        }
        (Protocol::Mcp, Some(url), _) => data["mcp_url"] = json!(url),
        (Protocol::Mcp, _, Some(server)) => {
            let variable = format!("MCP_{}_URL", slug(server, "_").to_uppercase());
            export
                .notes
                .push(format!("Set ${variable} to the URL of the server of `{}`.", tool.name));
            data["mcp_url_variable"] = variable.into();
        }
        _ => {
            export.notes.push(format!("Put your own code for `{}` in FUNCTIONS.", tool.name));
            carried["protocol"] = json!(Protocol::Function);
            return (data, carried);
        }
    }
    (carried["protocol"], carried["endpoint"]) = (json!(tool.protocol), json!(tool.endpoint));
    (carried["timeout_seconds"], data["timeout_seconds"]) =
        (json!(tool.timeout_seconds), json!(tool.timeout_seconds));
    if let Some((header, scheme, variable)) = export.credential(tool) {
        data["auth"] = json!({"header": header, "scheme": scheme, "variable": variable});
        carried["auth"] = json!({"type": tool.auth.as_ref().map(|auth| auth.r#type), "env_var": variable, "header": header});
    }
    (present(data), carried)
}

/// Returns a value as a Python literal.
fn literal(value: &Value, depth: usize) -> String {
    let (brackets, comma, lines): (_, _, Vec<_>) = match value {
        Value::Null => return "None".into(),
        Value::Bool(holds) => return if *holds { "True" } else { "False" }.into(),
        Value::Number(number) => return number.to_string(),
        Value::String(text) if !text.contains('\n') => return quoted(text),
        Value::String(text) => (["(", ")"], "", text.split_inclusive('\n').map(quoted).collect()),
        Value::Array(items) => {
            (["[", "]"], ",", items.iter().map(|item| literal(item, depth + 1)).collect())
        }
        Value::Object(members) => {
            let line = |(key, member): (&String, _)| {
                format!("{}: {}", quoted(key), literal(member, depth + 1))
            };
            (["{", "}"], ",", members.iter().map(line).collect())
        }
    };
    let ([open, close], indent, short) = (brackets, "    ".repeat(depth), lines.join(", "));
    if !comma.is_empty() && short.len() <= 60 {
        return format!("{open}{short}{close}");
    }
    let mut text = format!("{open}\n");
    lines.iter().for_each(|line| _ = writeln!(text, "{indent}    {line}{comma}"));
    text + &indent + close
}
