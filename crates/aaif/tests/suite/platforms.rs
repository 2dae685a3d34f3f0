//! Levels, and negotiation with a platform.

use serde_json::{Value, json};
use warrant_aaif::model::Manifest;
use warrant_aaif::negotiate::negotiate;
use warrant_aaif::{Typed, levels};

use crate::values::set;
use crate::{desk_with, typed};

#[test]
fn levels_branch_and_say_what_they_lack() {
    let of = |changes: &[(&str, Value)]| {
        let all = levels::of(&typed(desk_with(changes)));
        let unmet = all.iter().filter(|level| !level.met);
        unmet.map(|level| format!("{} {}", level.level, level.lacks.join(", "))).collect::<Vec<_>>()
    };
    let signed = ("/provenance/signature", json!("x"));
    assert_eq!(of(&[]), ["Enterprise a signature", "Stateful "]);
    assert_eq!(
        of(&[signed.clone(), ("/agent/orchestration/role", Value::Null)]),
        ["Multi-agent `orchestration.role`"]
    );
    assert_eq!(
        of(&[signed, ("/agent/telemetry", json!({}))])[0],
        "Observable `telemetry.tracing: true`"
    );
    assert_eq!(
        of(&[("/agent/tools/0/endpoint", json!("orders"))])[0],
        "Portable a sound endpoint for `get_order`"
    );
    assert_eq!(of(&[("/agent/tools", json!([]))]).len(), 6);
}

fn outcome(agent: &[(&str, Value)], without: &[&str]) -> String {
    let mut offered = json!({
        "tool": {"function": true, "mcp": true, "http": true},
        "model": {"providers": ["groq"], "routing_strategies": ["cost"]},
        "orchestration": {"dynamic_routing": true, "handoff": true, "max_subagents": 3, "condition_languages": ["cel", "jmespath", "jsonpath", "jsonlogic"]},
        "auth": {"bearer": true, "api_key": true, "vault": {"supported": true, "providers": ["aws_secrets_manager"]}},
        "state": {"checkpoint": true},
        "compliance": {"human_in_the_loop": true, "audit_log": true, "data_residency_regions": ["EU"]},
        "telemetry": {"otel_traces": true},
    });
    without.iter().for_each(|pointer| set(&mut offered, pointer, None));
    let platform = json!({"name": "p", "version": "1", "aaif_conformance_level": "Core", "capabilities": offered});
    let manifest = json!({"sc_standard": "SC-006", "sc_version": "3.4.0", "x-capabilities": ["io.async"], "platform": platform});
    let found =
        negotiate(&typed(desk_with(agent)).agent, &Typed::<Manifest>::new(manifest).unwrap());
    found.missing.iter().fold(found.verdict.to_string(), |said, gap| {
        format!("{said}; {} {}", gap.weight, gap.capability)
    })
}

#[test]
fn a_gap_degrades_or_rejects_by_its_weight_and_the_safety_level() {
    let lax = [("/agent/compliance/safety_level", json!("minimal"))];
    assert_eq!(outcome(&[], &[]), "accepted");
    assert_eq!(outcome(&[], &["/tool/mcp"]), "rejected; required tool.mcp");
    assert_eq!(outcome(&lax, &["/tool/mcp"]), "degraded; required tool.mcp");
    assert_eq!(outcome(&[], &["/tool/function"]), "degraded; used tool.function");
    assert_eq!(outcome(&[], &["/model/providers/0"]), "degraded; used model.providers: openai");
    assert_eq!(
        outcome(&[], &["/orchestration/condition_languages/0"]),
        "rejected; required orchestration.condition_languages: cel"
    );
    let safeguards = "rejected; safeguard compliance.audit_log; safeguard compliance.data_residency_regions: EU; safeguard compliance.hitl";
    assert_eq!(outcome(&lax, &["/compliance"]), safeguards);
}

#[test]
fn both_spellings_of_capabilities_and_vaults_match() {
    let names = json!([
        "telemetry.otel",
        "telemetry.otel_traces",
        "auth.vault",
        "state.restore",
        "condition.structured",
        "io.async",
        "io.batch",
        "tool"
    ]);
    assert_eq!(
        outcome(&[("/agent/required_capabilities", names)], &[]),
        "rejected; required io.batch; required tool"
    );
    let vault = |name| [("/agent/tools/0/auth/vault_ref", json!({"provider": name, "path": "p"}))];
    assert_eq!(outcome(&vault("aws_secretsmanager"), &[]), "accepted");
    assert_eq!(
        outcome(&vault("azure_keyvault"), &[]),
        "rejected; required auth.vault.providers: azure_key_vault"
    );
}
