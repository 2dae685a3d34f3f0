//! What a user must be told of any export, whatever its target.

use serde_json::Value;

use super::Target;
use crate::Kind;
use crate::model::{Agent, AuthType, ResponseFormat, each};

/// Returns what is amiss in the definition itself.
pub(super) fn on_input(definition: &Value) -> Vec<String> {
    let findings = crate::check(Kind::Agent, definition).into_iter();
    let grave = findings.filter(|found| {
        found.rule == "readiness"
            || matches!(found.code, "idle-gate" | "inline-secret" | "cleartext-secret")
    });
    let mut notes: Vec<_> =
        grave.map(|found| format!("At {}, {}.", found.path, found.message)).collect();
    if definition["provenance"]["signature"].is_string() {
        notes.push("Its signature was not checked; `warrant agent verify` does that.".into());
    }
    notes
}

/// Returns the fate of the gate, the tools and the rules. `carried` is what the output holds.
pub(super) fn on_output(agent: &Agent, carried: &Value, target: Target) -> Vec<String> {
    let mut notes = Vec::new();
    if target == Target::A2a {
        return notes;
    }
    if agent.is_gated() && !target.drops_gate() {
        notes.push("The approval gate is kept: it asks before every tool call.".into());
    }
    let kept = carried["agent"]["tools"].as_array().map_or(&[][..], Vec::as_slice);
    for tool in each(&agent.tools) {
        let has_auth = tool
            .auth
            .as_ref()
            .and_then(|auth| auth.r#type)
            .is_some_and(|kind| kind != AuthType::None);
        let is_it = |other: &&Value| {
            other["name"] == tool.name
                || tool.is_whole_server() && other["endpoint"].as_str() == tool.endpoint.as_deref()
        };
        match kept.iter().find(is_it) {
            None => notes
                .push(format!("The tool `{}` is left out, as {target} cannot hold it.", tool.name)),
            Some(kept) if has_auth && kept["auth"].is_null() && kept["endpoint"].is_string() => {
                notes.push(format!("The tool `{}` is called without its auth.", tool.name));
            }
            Some(_) => {}
        }
    }
    if each(&agent.constraints).len() > 0 {
        notes.push(
            "The constraints are in the prompt; nothing checks the answers against them.".into(),
        );
    }
    let is_enforced = match agent.model.as_ref().and_then(|model| model.response_format) {
        Some(ResponseFormat::Json) => target == Target::OpenaiAssistant,
        Some(ResponseFormat::JsonSchema) => {
            matches!(target, Target::OpenaiAssistant | Target::DockerAgent)
        }
        _ => true,
    };
    if !is_enforced {
        notes.push("The answer's format is asked for in the prompt; nothing enforces it.".into());
    }
    notes
}
