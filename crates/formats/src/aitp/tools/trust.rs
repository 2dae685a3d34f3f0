//! Checkpoints, trust updates and promotion: where v5 took an agent's word, and this does not.

use serde_json::{Value, json};
use warrant_core::model::{Fields, Id, Kind, Record, Standing, Verdict};
use warrant_core::ops::{Lens, Show, Stored};
use warrant_core::{Error, Result, text};

use super::{Call, family, object};
use crate::aitp::table::{CLAIM, ENTRY, EVIDENCE};

const CHECKPOINT: &str = "human_checkpoint";
const CHANGE: &str = "change_claim_confidence";
/// Kinds of source that only orient.
const SUMMARIES: [&str; 5] =
    ["derived_summary", "summary_orientation", "task_plan", "findings", "progress"];

fn gate(stored: &Stored) -> String {
    warrant_core::ops::gate_line(stored.id.as_str())
}

impl Call<'_> {
    /// Returns the keys that say what a human has signed of a checkpoint or packet, or how they would.
    pub(super) fn decision(&mut self, stored: &Stored) -> Result<Fields> {
        Ok(object(match (stored.record.kind(), stored.standing) {
            (_, Standing::Pending) => {
                json!({"human_action": gate(stored), "workspace_root": self.workspace.root()})
            }
            (Kind::Memory, Standing::Promoted | Standing::Rejected) => {
                json!({"status": stored.standing})
            }
            (Kind::Request, Standing::Approved | Standing::Rejected) => {
                let below =
                    self.workspace.run(Show { id: stored.id.to_string() })?.below.into_iter();
                let ids: Vec<_> = below
                    .filter(|record| record.standing == stored.standing)
                    .map(|record| record.id)
                    .collect();
                let Some(Stored { id, record: Record::Decision(decision), .. }) =
                    self.workspace.stored(&ids)?.pop()
                else {
                    return Ok(Fields::new());
                };
                let answer = decision.option.or(decision.verdict.as_ref().map(Verdict::to_string));
                json!({"status": "decided", "decision": answer, "rationale": decision.text, "decided_by": format!("the signer of {id}")})
            }
            _ => Value::Null,
        }))
    }

    pub(super) fn topic_of_claim(&mut self) -> Result<String> {
        let claim = self.find(family(CLAIM), &self.text("claim_id"))?;
        Ok(self.document(family(CLAIM), &claim)?.text("topic_id").unwrap_or_default())
    }
}

pub(super) fn request_review(call: &mut Call<'_>) -> Result<Value> {
    let modes = call.look(Lens::FailureModes, &call.text("claim_id"))?;
    let modes = [modes.texts("uncovered"), modes.texts("covered")].concat().join("; ");
    let checkpoint = json!({
        "topic_id": call.topic_of_claim()?, "claim_id": call.text("claim_id"),
        "reason": format!("Are these the failure modes that matter? {modes}"),
        "options": ["approve_failure_mode_review", "revise_failure_modes"],
    });
    call.add(family(CHECKPOINT), checkpoint)
}

pub(super) fn propose(call: &mut Call<'_>) -> Result<Value> {
    let (name, answer) = (call.text("checkpoint_id"), call.text("decision"));
    let stored = call.find(family(CHECKPOINT), &name)?;
    let Record::Request(request) = &stored.record else { unreachable!("its kind was checked") };
    let options = if request.options.is_empty() {
        vec!["approve".into(), "reject".into()]
    } else {
        request.options.clone()
    };
    if !options.contains(&answer) {
        let message = format!("decision: `{}` is none of the options", text::line(&answer, 80));
        return Err(Error::refused(message, format!("use one of: {}", options.join(", "))));
    }
    if stored.standing != Standing::Pending {
        return Err(Error::refused(
            format!(
                "{name} is already decided: {}",
                call.decision(&stored)?.get("decision").unwrap_or(&json!(request.proposal))
            ),
            "request a new checkpoint",
        ));
    }
    let why =
        format!("Unsigned, in the name of {}: {}", call.text("decided_by"), call.text("rationale"));
    call.entries.push(object(json!({"id": stored.id, "proposal": answer, "why": why})));
    call.commit()?;
    call.add(family(CHECKPOINT), json!({"checkpoint_id": name}))
}

pub(super) fn promote(call: &mut Call<'_>) -> Result<Value> {
    let (packets, name) = (family("promotion_packet"), call.text("packet_id"));
    let stored = call.find(packets, &name)?;
    call.find(family(CHECKPOINT), &call.text("checkpoint_id"))?;
    let (cause, hint) = match stored.standing {
        Standing::Promoted => {
            let mut entry = json!(call.document(packets, &stored)?.front);
            (entry["kind"], entry["status"], entry["source_claim_id"]) =
                (ENTRY.into(), "active".into(), entry["claim_id"].clone());
            (entry["entry_id"], entry["source_packet_id"]) =
                (format!("memory-{name}").into(), name.into());
            return Ok(entry);
        }
        Standing::Pending => (
            "needs a signature of its own, and no checkpoint stands in for that".into(),
            gate(&stored),
        ),
        standing => (format!("is {standing}"), format!("see `warrant why {}`", stored.id)),
    };
    Err(Error::refused(format!("the packet {cause}"), hint))
}

pub(super) fn preflight(call: &mut Call<'_>) -> Result<Value> {
    let (action, claim) = (call.text("action"), call.text("claim_id"));
    let evidence = call.given.texts("evidence_refs");
    for name in &evidence {
        call.find(family(EVIDENCE), name.rsplit(':').next().unwrap_or(name))
            .map_err(|error| error.within("evidence_refs"))?;
    }
    let state = match (action.as_str(), call.text("requested_state").as_str()) {
        // v5's `validated` is a label, which asks no more than its other checked ones.
        ("validate_claim", _) | (CHANGE, "validated") => "locally_checked".to_owned(),
        ("promote_to_l2", _) => "promoted".into(),
        (CHANGE, state) if !state.is_empty() => state.into(),
        _ => "hypothesis".into(),
    };
    let lacking = call.look_for(Lens::Preflight, &claim, Some(state))?.texts("lacks");
    let mut reasons: Vec<(&str, String)> = Vec::new();
    if SUMMARIES.contains(&call.text("source_kind").as_str()) {
        reasons.push((
            "no_summary_surface_as_truth_source",
            "query_execution_brief_or_typed_record".into(),
        ));
    }
    if action == "promote_to_l2" && evidence.is_empty() {
        reasons.push(("no_l2_promotion_without_evidence_ref", "attach_evidence_ref".into()));
    }
    reasons.extend(lacking.into_iter().map(|remedy| ("confidence_needs_standing", remedy)));
    let mut reply = json!(call.given.front);
    reply.as_object_mut().map(|request| request.shift_remove("preflight_token"));
    reply["allowed"] = reasons.is_empty().into();
    reply.sort_all_objects();
    reply["preflight_token"] =
        format!("trust-preflight-{}", &Id::imported("preflight", &reply.to_string()).as_str()[2..])
            .into();
    reply["kind"] = "trust_update_preflight".into();
    reply["policy_reasons"] = reasons
        .iter()
        .map(|(id, message)| json!({"policy_id": id, "message": message, "severity": "block"}))
        .collect();
    reply["required_actions"] = reasons.into_iter().map(|reason| reason.1).collect();
    Ok(reply)
}

pub(super) fn apply(call: &mut Call<'_>) -> Result<Value> {
    let (mut reply, wanted) = (preflight(call)?, call.text("requested_state"));
    let claim = call.find(family(CLAIM), &call.text("claim_id"))?;
    let before = call.document(family(CLAIM), &claim)?.text("confidence_state").unwrap_or_default();
    let faults = [
        (call.text("action") != CHANGE, "use_change_claim_confidence"),
        (wanted.is_empty(), "provide_requested_state"),
        (reply["preflight_token"] != call.text("preflight_token"), "pass_matching_preflight_token"),
    ];
    let fault = faults.iter().find(|fault| fault.0).filter(|_| reply["allowed"] == true);
    fault.inspect(|fault| reply["required_actions"] = json!([fault.1]));
    let applied = reply["allowed"] == true && fault.is_none();
    if applied {
        let why = call.given.text("rationale").unwrap_or("A trust update".into());
        call.entries.push(object(json!({"id": claim.id, "confidence": wanted, "why": why})));
    }
    let policies =
        reply["policy_reasons"].as_array().into_iter().flatten().map(|reason| &reason["policy_id"]);
    let outcome = object(json!({
        "applied": applied, "previous_state": before, "new_state": if applied { &wanted } else { &before },
        "preflight_allowed": reply["allowed"], "required_actions": reply["required_actions"],
        "policy_reason_ids": policies.collect::<Vec<_>>(), "status": if applied { "applied" } else { "blocked" },
    }));
    let mut values = call.given.front.clone();
    values.extend(outcome);
    let mut record = call.add(family("trust_update"), values.into())?;
    (record["kind"], record["trust_update_record_id"]) =
        ("trust_update_apply".into(), record["update_id"].clone());
    Ok(record)
}
