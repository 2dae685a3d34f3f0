//! The research views, in the shape of v5's replies.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::{Fields, Id, Kind, Standing};
use warrant_core::ops::{Entry, Inspect, Lens, Report, Stored};

use super::records::session_name;
use super::stage::names_of;
use super::{Call, family};
use crate::aitp::names::Names;
use crate::aitp::table::CLAIM;

/// A report, with the records that it names.
pub(super) struct Look {
    pub report: Report,
    names: Names,
    records: HashMap<Id, Stored>,
    /// What humans have decided of its checkpoints and packets.
    decisions: HashMap<Id, Fields>,
}

impl Call<'_> {
    pub(super) fn look(&mut self, lens: Lens, name: &str) -> Result<Look> {
        self.look_for(lens, name, None)
    }

    pub(super) fn look_for(
        &mut self,
        lens: Lens,
        name: &str,
        state: Option<String>,
    ) -> Result<Look> {
        let report = self.workspace.run(Inspect {
            lens,
            id: Some(name.to_owned()).filter(|name| !name.is_empty()),
            state,
        })?;
        let named =
            report.parts.iter().flat_map(|part| &part.1).filter_map(|entry| entry.record.as_ref());
        let mut ids: Vec<_> = named
            .chain(&report.subject)
            .flat_map(|record| record.parent.iter().chain([&record.id]))
            .cloned()
            .collect();
        ids.sort_unstable();
        ids.dedup();
        let records = self.workspace.stored(&ids)?;
        let decisions = records
            .iter()
            .map(|stored| Ok((stored.id.clone(), self.decision(stored)?)))
            .collect::<Result<_>>()?;
        Ok(Look {
            report,
            decisions,
            names: names_of(&records),
            records: records.into_iter().map(|stored| (stored.id.clone(), stored)).collect(),
        })
    }

    /// Returns the claim that was named, or else the session's, or its topic.
    pub(super) fn focus(&mut self) -> Result<String> {
        match self.given.text("claim_id") {
            Some(claim) => Ok(self.find(family(CLAIM), &claim)?.id.to_string()),
            None => Ok(self
                .find(family("session_binding"), &session_name(&self.text("session_id")))?
                .id
                .to_string()),
        }
    }

    pub(super) fn look_at_focus(&mut self, lens: Lens) -> Result<Look> {
        let focus = self.focus()?;
        self.look(lens, &focus)
    }
}

impl Look {
    /// Returns a record's kind and id in v5.
    pub fn name(&self, id: &Id) -> (String, String) {
        let own = || {
            (
                self.records
                    .get(id)
                    .map(|stored| stored.record.kind().to_string())
                    .unwrap_or_default(),
                id.to_string(),
            )
        };
        self.names.of(id).map_or_else(own, |(family, name)| (family.name.into(), name.into()))
    }

    pub fn texts(&self, part: &str) -> Vec<String> {
        self.report.part(part).iter().filter_map(|entry| entry.text.clone()).collect()
    }

    fn ids(&self, part: &str) -> Vec<String> {
        self.report
            .part(part)
            .iter()
            .filter_map(|entry| Some(self.name(&entry.record.as_ref()?.id).1))
            .collect()
    }

    fn document(&self, id: &Id) -> Value {
        let known = self.names.of(id).zip(self.records.get(id));
        let mut front = known
            .map(|((family, _), stored)| family.document(stored, &self.names).front)
            .unwrap_or_default();
        front.extend(self.decisions.get(id).cloned().unwrap_or_default());
        front.into()
    }

    fn documents(&self, part: &str) -> Vec<Value> {
        self.report
            .part(part)
            .iter()
            .filter_map(|entry| Some(self.document(&entry.record.as_ref()?.id)))
            .collect()
    }

    fn entries(&self, part: &str) -> Vec<Value> {
        let entry = |entry: &Entry| {
            let record = entry.record.as_ref()?;
            let ((kind, name), document) = (self.name(&record.id), self.document(&record.id));
            let status = document.get("status").or(document.get("evidence_status"));
            Some(
                json!({"record_kind": kind, "record_id": name, "status": status, "standing": record.standing, "summary": record.title}),
            )
        };
        self.report.part(part).iter().filter_map(entry).collect()
    }

    /// Returns a reply of some kind that says which claim it is about, with other keys.
    pub fn reply(&self, kind: &str, rest: Value) -> Value {
        let subject = self.report.subject.as_ref();
        let claim = subject.filter(|subject| subject.kind == Kind::Claim);
        let topic = claim.map_or(subject.map(|topic| &topic.id), |claim| claim.parent.as_ref());
        let mut reply = json!({
            "kind": kind,
            "topic_id": topic.map(|id| self.name(id).1).unwrap_or_default(),
            "claim_id": claim.map(|claim| self.name(&claim.id).1).unwrap_or_default(),
            "claim_statement": claim.map_or("", |claim| &claim.title),
            "confidence_state": claim.map_or("".into(), |claim| self.document(&claim.id)["confidence_state"].take()),
            "standing": subject.map(|subject| subject.standing),
        });
        super::object(rest).into_iter().for_each(|(key, value)| reply[key] = value);
        reply
    }

    fn risk(&self) -> Value {
        let score = self.texts("risk_score").concat().parse::<u32>().ok();
        let signals: Vec<_> =
            self.texts("risk_signals").iter().map(|kind| json!({"kind": kind})).collect();
        json!({"level": self.report.verdict, "score": score, "signals": signals})
    }

    pub fn node_id(&self, id: &Id) -> String {
        let (kind, name) = self.name(id);
        format!("{kind}:{name}")
    }

    /// Returns how many records of each of v5's kinds a graph has.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for record in self.report.part("nodes").iter().filter_map(|entry| entry.record.as_ref()) {
            *counts.entry(self.name(&record.id).0).or_default() += 1;
        }
        counts
    }
}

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
    let standing = reply["standing"].as_str().unwrap_or_default().to_owned();
    let unearned = [Standing::Validated, Standing::Accepted].into_iter();
    let unearned =
        unearned.filter(|&wanted| !standing.parse().is_ok_and(|own: Standing| own.reaches(wanted)));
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
        let (from, (field, to)) =
            (&entry.record.as_ref()?.id, entry.text.as_ref()?.split_once(' ')?);
        let [from, to] = [from.as_str(), to].map(|end| {
            shown.iter().find(|node| node.id.as_str() == end).map(|node| graph.node_id(&node.id))
        });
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

/// Returns the topics that were asked for, each with the words that a view has for it.
pub(super) fn topics(call: &mut Call<'_>, lens: Lens) -> Result<Vec<(String, Vec<String>)>> {
    let (audit, asked) = (call.look(lens, "")?, call.given.texts("topics"));
    let row = |entry: &Entry| {
        let (kind, name) = audit.name(&entry.record.as_ref()?.id);
        let words = entry.text.as_ref()?.split(' ').map(str::to_owned).collect();
        (kind == "topic" && (asked.is_empty() || asked.contains(&name))).then_some((name, words))
    };
    Ok(audit.report.part("topics").iter().filter_map(row).collect())
}

pub(super) fn recovery(call: &mut Call<'_>) -> Result<Value> {
    let mut rows = Vec::new();
    for (topic, words) in topics(call, Lens::Recovery)? {
        let ids: Vec<Id> = words[1..].iter().filter_map(|id| id.parse().ok()).collect();
        let names = names_of(&call.workspace.stored(&ids)?);
        let name = |at: usize| ids.get(at).and_then(|id| names.of(id)).map_or("", |of| of.1);
        rows.push(json!({"topic_id": topic, "recovery_status": words[0], "session_id": name(0), "active_claim_id": name(1)}));
    }
    Ok(json!({"kind": "aitp_workspace_recovery_audit", "topic_rows": rows}))
}
