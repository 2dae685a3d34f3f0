//! An agent card of A2A 1.0. It describes an agent that runs elsewhere and is made to be
//! published, so it holds no instructions, tools or constraints.

use serde_json::{Value, json};

use super::Export;
use super::text::slug;
use crate::model::{OutputFormat, each, host};
use crate::{Error, Result};

const PLACEHOLDER: &str = "https://agent.example/a2a";

/// Returns the card, and the part of the definition that it carries.
pub(super) fn write(export: &mut Export) -> Result<(String, Value)> {
    let (definition, agent) = (export.definition, &export.definition.agent);
    if export.options.url.is_none() {
        export
            .notes
            .push(format!("The card's address is {PLACEHOLDER}; --url gives the real one."));
    }
    let io = agent.io.as_ref();
    let (streaming, format) = (io.and_then(|io| io.streaming), io.and_then(|io| io.format));
    let output = match format {
        Some(OutputFormat::Json | OutputFormat::Structured) => "application/json",
        Some(OutputFormat::Markdown) => "text/markdown",
        Some(OutputFormat::Text) | None => "text/plain",
    };
    let takes_json = io.is_some_and(|io| io.input_schema.is_some());
    // A required field may not be empty.
    let goal = if agent.goal.is_empty() { &agent.name } else { &agent.goal };
    let description = agent.description.as_ref().filter(|text| !text.is_empty()).unwrap_or(goal);
    let id = definition.agent_id.as_ref().map(|id| id.0.clone()).filter(|id| !id.is_empty());
    let mut tags: Vec<_> = each(&agent.skills).chain(each(&definition.tags)).cloned().collect();
    tags.extend(agent.is_gated().then(|| "needs-human-approval".into()));
    tags.extend(tags.is_empty().then(|| slug(&agent.name, "-")));
    let url = export.options.url.as_deref().unwrap_or(PLACEHOLDER);
    if !url.starts_with("http") || host(url).is_none() {
        return Err(Error::new(
            format!("`{url}` is no address"),
            "give --url one such as https://HOST/PATH",
        ));
    }
    let card = json!({
        "name": agent.name,
        "description": description,
        "version": agent.version.as_ref().map_or("0.0.0", |version| &version.0),
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": streaming.unwrap_or_default()},
        "defaultInputModes": [if takes_json { "application/json" } else { "text/plain" }],
        "defaultOutputModes": [output],
        "skills": [{"id": id.unwrap_or_else(|| slug(&agent.name, "-")), "name": agent.name, "description": goal, "tags": tags}],
    });
    let carried = json!({
        "agent_id": definition.agent_id,
        "tags": definition.tags,
        "agent": {
            "name": agent.name, "version": agent.version, "description": description, "goal": goal,
            "skills": agent.skills, "io": {"streaming": streaming, "format": format},
        },
    });
    Ok((format!("{card:#}\n"), carried))
}
