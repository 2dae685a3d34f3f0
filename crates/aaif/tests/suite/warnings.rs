//! What is valid, but cannot run or is unwise.

use serde_json::{Value, json};
use warrant_aaif::{Kind, check, errors};
use warrant_document::Document;

use crate::desk_with;

const WHEN: &str = "/agent/orchestration/subagents/0/when";

#[test]
fn each_fault_is_one_warning_at_its_place() {
    let token = format!("ghp_{}", "a1".repeat(18));
    let cases: Vec<(&str, Value, &str)> = vec![
        ("/status", json!("deprecated"), "readiness deprecated"),
        ("/agent_id", json!("desk"), "schema format"),
        ("/provenance/created_at", json!("yesterday"), "schema format"),
        ("/agent/tools/1/name", json!("get_order"), "readiness duplicate-name"),
        ("/agent/orchestration/subagents/1/alias", json!("billing"), "readiness duplicate-name"),
        ("/agent/orchestration/handoff/0/target_agent", json!("biling"), "did you mean `billing`?"),
        ("/agent/orchestration/pipeline", json!(["general", "nobody"]), "readiness dangling-name"),
        ("/agent/orchestration/subagents/0/pass_memory_keys/0", json!("custmer"), "`customer`?"),
        ("/agent/orchestration/consensus", json!({"min_votes": 4}), "readiness no-quorum"),
        ("/agent/orchestration/consensus", json!({"strategy": "referee"}), "`referee_agent`"),
        ("/agent/tools/3/protocol", json!("openapi"), "readiness missing-endpoint"),
        ("/agent/tools/2/endpoint", json!("manual"), "readiness bad-endpoint"),
        ("/agent/tools/0/endpoint", json!("https://a.example/{ID}"), "did you mean `id`?"),
        ("/agent/tools/0/endpoint", json!("http://localhost.example/{id}"), "cleartext-secret"),
        ("/agent/tools/0/endpoint", json!("http://localhost:{id}@a.example"), "cleartext-secret"),
        ("/agent/model/base_url", json!("http://a.example/v1"), "cleartext-secret"),
        ("/agent/tools/0/endpoint", json!("https://a.example{id}/x"), "readiness open-host"),
        ("/agent/tools/0/auth", json!({"type": "bearer"}), "`env_var` or `vault_ref`"),
        ("/agent/tools/0/auth", json!({"type": "oauth2", "env_var": "A"}), "`token_url`"),
        ("/agent/tools/0/auth", json!({"env_var": "A"}), "never sent"),
        ("/agent/tools/0/auth/env_var", json!("$SHOP_TOKEN"), "readiness bad-variable"),
        ("/agent/tools/0/parameters_schema/properties/id/type", json!("text"), "bad-schema"),
        (
            "/agent/io/input_schema/properties/text",
            json!({"$ref": "https://a.example"}),
            "remote-ref",
        ),
        ("/agent/events/triggers/1/schedule", json!("61 7 * * *"), "readiness bad-cron"),
        ("/agent/events/triggers/1", json!({"type": "event"}), "`event_name`"),
        ("/agent/required_capabilities/0", json!("tools.http"), "did you mean `tool.http`?"),
        ("/agent/model/fallbacks/0/provider", json!("antropic"), "did you mean `anthropic`?"),
        ("/agent/model", json!({"provider": "custom", "provider_id": "a"}), "`base_url`"),
        ("/agent/evaluation/metrics/0/name", json!("custom"), "`custom_name`"),
        (
            "/agent/compliance/human_in_the_loop",
            json!({"enabled": false, "trigger": {"lang": "always"}}),
            "idle-gate",
        ),
        (WHEN, json!("when it is a bill"), "readiness prose-condition"),
        (WHEN, json!({"lang": "cel", "expr": "a =="}), "readiness bad-expression"),
        (WHEN, json!({"lang": "jsonpath", "expr": "$.ok"}), "advice presence-test"),
        (WHEN, json!({"lang": "jsonpath", "expr": "$[?@.ok]"}), "advice root-filter"),
        ("/agent/tools/0/auth/env_var", json!(token), "inline-secret"),
        ("/agent/instructions", json!(format!("Log in with {token}.")), "inline-secret"),
        ("/agent/tools/1/endpoint", json!("https://me:hunter2@a.example"), "inline-secret"),
        ("/agent/model/params/extended", json!({"api_key": "0123456789"}), "inline-secret"),
    ];
    for (pointer, value, expected) in cases {
        let found = check(Kind::Agent, &desk_with(&[(pointer, value)]));
        let [only] = &found[..] else { panic!("{pointer}: {found:#?}") };
        let said = format!("{} {} {}", only.rule, only.code, only.message);
        assert!(
            !only.is_error() && only.path.starts_with(pointer) && said.contains(expected),
            "{only:#?}"
        );
    }
}

#[test]
fn sound_look_alikes_get_none() {
    for (pointer, value) in [
        (
            "/agent/instructions",
            "Use the task-management-and-review skill, and a risk-based-assessment-plan.",
        ),
        (
            "/agent/instructions",
            "Send a Bearer token-from-the-environment to postgres://me:${PASSWORD}@db.",
        ),
        ("/agent/required_capabilities/0", "telemetry.otel_traces"),
        ("/agent/orchestration/handoff/0/target_agent", "./elsewhere.json"),
        ("/agent/tools/0/endpoint", "http://127.0.0.1:8000/{id}"),
        ("/agent/tools/0/endpoint", "https://{id}.shop.example/orders"),
        ("/agent/events/triggers/1/schedule", "*/15 9-17 * * MON-FRI"),
    ] {
        assert_eq!(check(Kind::Agent, &desk_with(&[(pointer, json!(value))])), []);
    }
}

#[test]
fn no_finding_repeats_a_secret() {
    let token = format!("{} Bearer sk-{}", "long".repeat(10), "hunter2".repeat(4));
    let pretty = |pointer, value: &str| format!("{:#}", desk_with(&[(pointer, json!(value))]));
    for text in [
        pretty("/agent/model/api_key", "hunter2"),
        pretty("/agent/tools/0/auth", &token),
        pretty("/agent/tools/0/auth/type", &token),
        pretty("/agent/tools/0/auth/env_var", "hunter2!"),
        pretty("/agent/orchestration/handoff/0/target_agent", &token),
        format!(r#"{{"a": "{token}" "b": 1}}"#),
    ] {
        for rules in [check, errors] {
            let located = |document: Document| document.locate(rules(Kind::Agent, &document.value));
            let found = Document::parse(text.as_bytes()).map_or_else(|faults| faults, located);
            assert!(!format!("{found:?}").contains("hunter2"), "{found:#?}");
        }
    }
}

#[test]
fn errors_say_what_to_write() {
    for (pointer, value, expected) in [
        ("/agent/model/provider", json!("vllm"), r#"write "provider": "custom""#),
        ("/agent/temperature", json!(1), "it belongs in `agent.model`"),
        ("/agent/version", json!("1.0.0\n"), r#"as "1.0.0" does"#),
        ("/@context", json!({}), "JSON-LD is for output only"),
        ("/agent/x-note", json!(1), "unknown key `x-note`"),
        (WHEN, json!({"lang": "cell", "expr": ""}), "did you mean `cel`?"),
    ] {
        let found = check(Kind::Agent, &desk_with(&[(pointer, value)]));
        assert!(
            matches!(&found[..], [only] if only.is_error() && only.message.contains(expected)),
            "{found:#?}"
        );
    }
}
