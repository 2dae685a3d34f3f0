//! The five steps of recording. They are help, and no write depends on them.

use serde_json::{Value, json};
use warrant_core::model::{Kind, Standing};
use warrant_core::ops::Datum;
use warrant_core::ops::Lens;
use warrant_core::{Error, Result, text};

use super::{Call, PREFIX, V5Tool, views};
use crate::aitp::family::Family;
use crate::aitp::table::{ENTRY, FAMILIES};

/// Each type of event, with what to do about it and the slots that it suggests.
const EVENTS: [(&str, &str, &str); 11] = [
    ("session_start", "defer", "research_run research_run_event"),
    ("session_end", "defer", "research_run_event sensemaking_report"),
    ("trust_change_requested", "checkpoint", "trust_preflight human_checkpoint validation_result"),
    (
        "claim_created_or_changed",
        "navigate",
        "proof_obligation sensemaking_report validation_contract",
    ),
    ("source_touched", "navigate", "reference_location source_asset"),
    ("tool_run_completed", "navigate", "tool_run code_state artifact evidence validation_result"),
    ("artifact_created", "navigate", "artifact source_asset tool_run"),
    (
        "result_observed",
        "navigate",
        "evidence validation_result source_reconstruction_review sensemaking_report",
    ),
    ("gap_found", "navigate", "proof_obligation human_checkpoint research_route"),
    ("route_changed", "navigate", "research_route research_run_event"),
    (
        "final_answer_about_claim",
        "navigate",
        "sensemaking_report evidence validation_result trust_preflight",
    ),
];
const REVIEW_SLOT: &str = "source_reconstruction_review";
const TRUST_SLOT: &str = "trust_preflight";

fn slot_of(family: &str) -> &str {
    if family.starts_with(REVIEW_SLOT) { REVIEW_SLOT } else { family }
}

/// Returns the slot for a kind of record that a view names.
fn slot_for(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Review => Some(REVIEW_SLOT),
        kind => FAMILIES.iter().find(|family| family.kind == kind).map(|family| family.name),
    }
}

/// Returns each slot, with the tool that writes it.
fn slots() -> Vec<(&'static str, &'static V5Tool)> {
    let mut slots: Vec<(&str, &V5Tool)> = Vec::new();
    for tool in V5Tool::all() {
        let slot = tool
            .family
            .map(slot_of)
            .or((tool.name == "preflight_trust_update").then_some(TRUST_SLOT));
        let is_new = |slot: &&str| slots.iter().all(|known| known.0 != *slot);
        slots.extend(slot.filter(is_new).map(|slot| (slot, tool)));
    }
    slots
}

#[expect(clippy::unnecessary_wraps, reason = "every tool has this signature")]
pub(super) fn classify(call: &mut Call<'_>) -> Result<Value> {
    let event = call.text("event_type").trim().to_lowercase();
    let (_, usual, suggested) =
        EVENTS.into_iter().find(|known| known.0 == event).unwrap_or(("", "ignore", ""));
    let has_refs = ["touched_refs", "produced_artifacts", "tool_call_id"]
        .iter()
        .any(|key| call.given.text(key).is_some());
    let (decision, next) = match usual {
        "checkpoint" => (usual, "expand_recording_slot"),
        _ if has_refs => ("navigate", "get_recording_navigation_state"),
        "ignore" => (usual, ""),
        _ => (usual, "get_recording_navigation_state"),
    };
    Ok(json!({
        "kind": "recording_candidate_classification", "decision": decision,
        "suggested_slots": suggested.split_whitespace().collect::<Vec<_>>(),
        "next_read_tool": if next.is_empty() { String::new() } else { format!("{PREFIX}{next}") },
    }))
}

pub(super) fn state(call: &mut Call<'_>) -> Result<Value> {
    let (audit, counts) =
        (call.look_at_focus(Lens::Recording)?, call.look_at_focus(Lens::Graph)?.counts());
    let count = |tool: &V5Tool| tool.family.and_then(|family| counts.get(family)).unwrap_or(&0);
    let first: Vec<_> = slots()
        .into_iter()
        .map(|(slot, tool)| json!({"slot": slot, "current_count": count(tool)}))
        .collect();
    let lacking: Vec<_> =
        audit.texts("lacks").iter().filter_map(|kind| slot_for(kind.parse().ok()?)).collect();
    let position = audit.reply("position", json!({"session_id": call.text("session_id")}));
    Ok(audit.reply("recording_navigation_state", json!({"current_position": position, "first_level_slots": first, "recommended_slots": lacking})))
}

pub(super) fn expand(call: &mut Call<'_>) -> Result<Value> {
    let (wanted, slots) = (call.text("slot"), slots());
    let Some((slot, tool)) = slots.iter().find(|known| known.0 == wanted.trim()) else {
        let known: Vec<_> = slots.iter().map(|known| known.0).collect();
        return Err(Error::refused(
            format!("there is no slot `{}`", text::line(&wanted, 60)),
            format!("use one of: {}", known.join(", ")),
        ));
    };
    let (arguments, mut known) =
        (tool.arguments(), call.look_at_focus(Lens::Recording)?.reply("", Value::Null));
    known["session_id"] = call.text("session_id").into();
    let fields = |required| {
        arguments
            .iter()
            .filter(|a| a.is_required == required)
            .map(|a| json!({"name": a.name, "known_value": known[a.name].as_str().filter(|_| a.name.ends_with("_id")).unwrap_or("")}))
            .collect::<Vec<_>>()
    };
    Ok(json!({
        "kind": "recording_slot_expansion", "slot": slot, "recommended_write_tool": tool.name(),
        "verify_with": format!("{PREFIX}verify_recording_effect"),
        "required_fields": fields(true), "optional_fields": fields(false),
    }))
}

pub(super) fn verify(call: &mut Call<'_>) -> Result<Value> {
    let expected = call.given.texts("expected_refs");
    let exists = |given: &String| {
        let (kind, name) = given.trim_start_matches("aitp:").split_once(':').unwrap_or(("", given));
        let family = slots()
            .into_iter()
            .find(|slot| slot.0 == kind)
            .and_then(|slot| slot.1.family)
            .unwrap_or(kind);
        match Family::named(family) {
            // A packet that is signed is its own entry.
            Some(family) if family.name == ENTRY && call.find(family, name).is_err() => call
                .find(family, name.strip_prefix("memory-").unwrap_or(name))
                .is_ok_and(|packet| packet.standing == Standing::Promoted),
            Some(family) => call.find(family, name).is_ok(),
            None => kind.is_empty() && call.workspace.record(name, &[]).is_ok(),
        }
    };
    let (found, missing): (Vec<_>, Vec<_>) = expected.into_iter().partition(exists);
    let graph = views::graph(call)?;
    let new = |part: &str, before: &str| -> Vec<_> {
        let (now, before) =
            (graph[part].as_array().into_iter().flatten(), call.given.texts(before));
        now.map(|item| &item["id"])
            .filter(|id| !before.is_empty() && !before.iter().any(|old| *id == old))
            .collect()
    };
    let (nodes, edges) = (new("nodes", "before_node_ids"), new("edges", "before_edge_ids"));
    let verified = missing.is_empty() && found.len() + nodes.len() + edges.len() > 0;
    Ok(json!({
        "kind": "recording_effect_verification", "verified": verified, "found_refs": found, "missing_refs": missing,
        "graph_delta": {"new_node_ids": nodes, "new_edge_ids": edges},
    }))
}

pub(super) fn audit(call: &mut Call<'_>) -> Result<Value> {
    let row = |(topic, datum)| {
        let kinds = if let Datum::Lacks(kinds) = datum { kinds } else { Vec::new() };
        let lacking: Vec<_> = kinds.into_iter().filter_map(slot_for).collect();
        json!({"topic_id": topic, "recording_status": if lacking.is_empty() { "complete" } else { "partial" }, "recommended_slots": lacking})
    };
    let rows: Vec<_> = views::topics(call, Lens::Recording)?.into_iter().map(row).collect();
    Ok(json!({"kind": "aitp_workspace_recording_audit", "topic_rows": rows}))
}
