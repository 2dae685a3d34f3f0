//! The research views, in the shape of v5's replies.

use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::{Kind, Standing};
use warrant_core::ops::{Datum, Entry, Lens};

use super::records::session_name;
use super::stage::names_of;
use super::{Call, family};

pub(super) fn relations(call: &mut Call<'_>) -> Result<Value> {
    let map = call.look_at_focus(Lens::Relations)?;
    let lists = [
        "supported_by",
        "limited_by",
        "contradicted_by",
        "not_tested_by",
        "routes",
        "open_checkpoints",
    ];
    let mut reply = map
        .reply("claim_relation_map", lists.iter().map(|&list| (list, map.entries(list))).collect());
    ["current_blockers", "next_valid_actions"]
        .iter()
        .for_each(|&list| reply[list] = map.texts(list).into());
    let standing = map.report.subject.as_ref().map(|subject| subject.standing).unwrap_or_default();
    let unearned = [Standing::Validated, Standing::Accepted].into_iter();
    let unearned = unearned.filter(|&wanted| !standing.reaches(wanted));
    reply["current_conclusion"] = json!({
        "can_say": [format!("it is {standing}")], "cannot_say": unearned.map(|state| format!("it is {state}")).collect::<Vec<_>>(),
    });
    Ok(reply)
}

pub(super) fn brief(call: &mut Call<'_>) -> Result<Value> {
    let (own, map) = (call.look_at_focus(Lens::Execution)?, relations(call)?);
    let missing = own.texts("missing_outputs");
    let actions = map["next_valid_actions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(|action| (action.to_owned(), "a record names it"));
    let actions = actions
        .chain(missing.iter().map(|output| (format!("provide {output}"), "its risk calls for it")));
    let actions: Vec<_> = actions
        .zip(1..)
        .map(|((action, why), rank)| json!({"action": action, "rank": rank, "why": why}))
        .collect();
    let claim =
        own.report.subject.as_ref().map_or(Value::Null, |subject| own.document(&subject.id));
    let session = call.find(family("session_binding"), &session_name(&call.text("session_id")))?;
    let session = call.document(family("session_binding"), &session)?.front;
    let needs_human = missing.iter().any(|output| output == "human_checkpoint_decision");
    Ok(own.reply("execution_brief", json!({
        "current_focus": {"active_claim": map["claim_id"], "claim_statement": map["claim_statement"], "confidence_state": map["confidence_state"],
            "evidence_profile": claim["evidence_profile"], "main_uncertainty": claim["active_uncertainty"]},
        "session": session,
        "action_budget": {"level": own.report.verdict, "required_outputs": ([own.texts("satisfied_outputs"), missing.clone()].concat()), "requires_human_checkpoint": needs_human},
        "risk_assessment": own.risk(),
        "flow_profile": {"profile": own.report.verdict},
        "evidence_coverage": {"satisfied_outputs": own.texts("satisfied_outputs"), "missing_outputs": missing},
        "research_gates": {"open_proof_obligation_ids": own.ids("open_obligations")},
        "next_action_candidates": actions,
        "forbidden_now": own.texts("forbidden_now"),
        "human_checkpoint": {"needed": needs_human, "open": own.documents("open_checkpoints"), "decided": own.documents("answered")},
        "known_context": {
            "reference_locations": own.documents("references"), "object_relations": own.documents("relations"),
            "proof_obligations": own.documents("open_obligations"), "memory_entries": own.documents("memory"),
        },
        "claim_relation_map": map,
    })))
}

pub(super) fn graph(call: &mut Call<'_>) -> Result<Value> {
    let graph = call.look_at_focus(Lens::Graph)?;
    let limit = call.text("limit").parse().unwrap_or(80);
    let all: Vec<_> =
        graph.report.part("nodes").iter().filter_map(|entry| entry.record.as_ref()).collect();
    let shown = &all[..all.len().min(limit)];
    let node = |record: &&warrant_core::Summary| json!({"id": graph.node_id(&record.id), "type": graph.name(&record.id).0, "label": record.title, "status": record.standing, "record": graph.document(&record.id)});
    let edge = |entry: &Entry| {
        let Some(Datum::Edge(field, to)) = &entry.datum else { return None };
        let [from, to] = [&entry.record.as_ref()?.id, to]
            .map(|end| shown.iter().any(|node| node.id == *end).then(|| graph.node_id(end)));
        Some(
            json!({"id": format!("{}->{field}->{}", from.as_ref()?, to.as_ref()?), "source": from, "target": to, "type": field}),
        )
    };
    let those = |kind, test: fn(Standing) -> bool| -> Vec<_> {
        all.iter()
            .filter(|record| record.kind == kind && test(record.standing))
            .map(|record| graph.document(&record.id))
            .collect()
    };
    let gaps = call.look_at_focus(Lens::Reconstruction)?.texts("missing_components");
    Ok(graph.reply("process_graph_slice", json!({
        "nodes": shown.iter().map(node).collect::<Vec<_>>(),
        "edges": graph.report.part("edges").iter().filter_map(edge).collect::<Vec<_>>(),
        "open_obligations": those(Kind::Obligation, |standing| standing == Standing::Open),
        "route_state": {"routes": those(Kind::Route, |_| true)},
        "provenance_gaps": gaps,
        "record_counts": graph.counts(),
        "truncation": {"limit": limit, "node_limit_reached": shown.len() < all.len(), "dropped_node_count": all.len() - shown.len()},
    })))
}

pub(super) fn risk(call: &mut Call<'_>) -> Result<Value> {
    let own = call.look_at_focus(Lens::Execution)?;
    Ok(own.reply("risk_assessment", json!({"risk_assessment": own.risk()})))
}

pub(super) fn trust(call: &mut Call<'_>) -> Result<Value> {
    let audit = call.look_at_focus(Lens::Trust)?;
    let memory: Vec<_> =
        audit.ids("memory").iter().map(|packet| format!("memory-{packet}")).collect();
    Ok(audit.reply(
        "claim_trust_audit",
        json!({
            "support_state": audit.report.verdict,
            "supporting_evidence_refs": audit.ids("supporting_evidence"),
            "challenging_evidence_refs": audit.ids("challenging_evidence"),
            "passed_validation_result_ids": audit.ids("passed_results"),
            "failed_validation_result_ids": audit.ids("failed_results"),
            "l2_memory_entry_ids": memory,
            "code_state_ids": audit.ids("code_states"),
            "trust_update_record_ids": audit.ids("trust_updates"),
            "review_actions": audit.texts("review_actions"),
        }),
    ))
}

pub(super) fn failure_modes(call: &mut Call<'_>) -> Result<Value> {
    let audit = call.look_at_focus(Lens::FailureModes)?;
    let (open, covered) = (audit.texts("uncovered"), audit.texts("covered"));
    let status = if open.is_empty() { "covered" } else { "gap" };
    Ok(audit.reply("failure_mode_audit", json!({"coverage_status": status, "uncovered_failure_modes": open, "covered_failure_modes": covered})))
}

pub(super) fn reconstruction(call: &mut Call<'_>) -> Result<Value> {
    let audit = call.look_at_focus(Lens::Reconstruction)?;
    let missing = audit.texts("missing_components");
    Ok(audit.reply(
        "source_reconstruction_audit",
        json!({"complete": missing.is_empty(), "missing_components": missing}),
    ))
}

pub(super) fn memory(call: &mut Call<'_>) -> Result<Value> {
    let audit = call.look_at_focus(Lens::Memory)?;
    let mut entries = Vec::new();
    for part in ["promoted", "not_backed"] {
        for (mut entry, why) in audit.entries(part).into_iter().zip(audit.texts(part)) {
            entry["missing_links"] = json!(Vec::from_iter((part != "promoted").then_some(why)));
            entries.push(entry);
        }
    }
    Ok(audit
        .reply("l2_memory_audit", json!({"entry_count": entries.len(), "memory_entries": entries})))
}

/// Returns the topics that were asked for, each with what a view finds of it.
pub(super) fn topics(call: &mut Call<'_>, lens: Lens) -> Result<Vec<(String, Datum)>> {
    let (audit, asked) = (call.look(lens, "")?, call.given.texts("topics"));
    let row = |entry: &Entry| {
        let (kind, name) = audit.name(&entry.record.as_ref()?.id);
        (kind == "topic" && (asked.is_empty() || asked.contains(&name)))
            .then_some((name, entry.datum.clone()?))
    };
    Ok(audit.report.part("topics").iter().filter_map(row).collect())
}

pub(super) fn recovery(call: &mut Call<'_>) -> Result<Value> {
    let mut rows = Vec::new();
    for (topic, datum) in topics(call, Lens::Recovery)? {
        let (status, ids) = match datum {
            Datum::Resumes(session, claim) => ("recovery_ready".into(), vec![session, claim]),
            other => (other.to_string(), Vec::new()),
        };
        let names = names_of(&call.workspace.stored(&ids)?);
        let name = |at: usize| ids.get(at).and_then(|id| names.of(id)).map_or("", |of| of.1);
        rows.push(json!({"topic_id": topic, "recovery_status": status, "session_id": name(0), "active_claim_id": name(1)}));
    }
    Ok(json!({"kind": "aitp_workspace_recovery_audit", "topic_rows": rows}))
}
