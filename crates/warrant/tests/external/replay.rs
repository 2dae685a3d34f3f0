//! The calls that wrote a v5 store, replayed against `mcp --tools aitp-v5`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::from_top;
use crate::sandbox::{Client, Sandbox, succeed};

/// Returns a workspace with the shared store's files, and v5's tools on it.
fn serve(parts: &[&str]) -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    let parts = parts.iter().map(|part| from_top(&format!("../shared/data/aitp/store/{part}")));
    succeed(sandbox.program("cp").args(["-r", "--no-preserve=mode"]).args(parts).arg("."));
    let client = Sandbox::serve(&mut sandbox.command(&["mcp", "--tools", "aitp-v5"]));
    (sandbox, client)
}

/// Returns a reply's value for a key of the recording, which flattens a few.
fn value(reply: &Value, key: &str) -> Value {
    let each = |list: &Value, key: &str| {
        list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
    };
    match key {
        "risk_level" => reply["risk_assessment"]["level"].clone(),
        "risk_score" => reply["risk_assessment"]["score"].clone(),
        "policy_ids" => each(&reply["policy_reasons"], "policy_id"),
        _ if key.ends_with("_by") => each(&reply[key], "record_id"),
        _ => reply[key].clone(),
    }
}

fn unordered(value: &Value) -> BTreeSet<String> {
    value.as_array().map_or_else(
        || [value.to_string()].into(),
        |items| items.iter().map(Value::to_string).collect(),
    )
}

/// Returns each call and key whose answer is not v5's. `after` runs after each call.
fn differences(after: impl Fn(&Sandbox, &Value, &Value)) -> Vec<String> {
    let (sandbox, mut client) = serve(&["code", "notes", "results"]);
    let mut ids = vec![("$ROOT".to_owned(), sandbox.root.display().to_string())];
    let mut differences = Vec::new();
    for line in sandbox.get(from_top("../shared/data/aitp/calls.jsonl")).lines() {
        let mapped = |ids: &[(String, String)]| -> Value {
            // A later id may hold an earlier one.
            serde_json::from_str(
                &ids.iter()
                    .rev()
                    .fold(line.to_owned(), |line, (theirs, ours)| line.replace(theirs, ours)),
            )
            .unwrap()
        };
        let (recorded, call): (Value, _) = (serde_json::from_str(line).unwrap(), mapped(&ids));
        let (number, tool) =
            (&call["n"], call["name"].as_str().unwrap().strip_prefix("aitp_v5_").unwrap());
        match (client.v5(tool, &call["arguments"]), call.get("reply")) {
            (Ok(reply), Some(_)) => {
                if let Some(field) = call["id_field"].as_str() {
                    ids.push(
                        [&recorded["reply"], &reply]
                            .map(|side| side[field].as_str().unwrap().to_owned())
                            .into(),
                    );
                    ids.sort_by_key(|pair| pair.0.len());
                }
                for (key, theirs) in mapped(&ids)["reply"].as_object().unwrap() {
                    if unordered(&value(&reply, key)) != unordered(theirs) {
                        println!("{number} {key}: {} is not {theirs}", value(&reply, key));
                        differences.push(format!("{number} {key}"));
                    }
                }
                after(&sandbox, number, &reply);
            }
            (Err(error), None) => assert_eq!(error["code"], call["error"]["code"]),
            (ours, _) => {
                println!("{number}: {ours:?}");
                differences.push(format!(
                    "{number} {}",
                    if ours.is_ok() { "answered" } else { "refused" }
                ));
            }
        }
    }
    assert!(sandbox.json(&["check"])["ok"] == true);
    differences
}

/// docs/integrations/aitp.md gives the rule behind each difference.
const ALWAYS: [&str; 8] = [
    "66 status",
    "66 decision",
    "73 status",
    "73 decision",
    "110 required_actions",
    "110 policy_ids",
    "111 required_actions",
    "112 contradicted_by",
];

fn differences_beyond_the_usual(after: impl Fn(&Sandbox, &Value, &Value)) -> Vec<String> {
    let (usual, others): (Vec<_>, _) =
        differences(after).into_iter().partition(|found| ALWAYS.contains(&found.as_str()));
    assert_eq!(usual, ALWAYS);
    others
}

#[test]
fn an_agent_alone_gets_v5s_replies_but_for_the_stricter_rules() {
    assert_eq!(
        differences_beyond_the_usual(|_, _, _| ()),
        ["74 answered", "75 refused", "114 support_state"]
    );
}

#[test]
fn once_a_human_signs_the_promotion_goes_through() {
    let sign = |sandbox: &Sandbox, number: &Value, reply: &Value| {
        if *number == 73 {
            sandbox.id(&["key", "create", "--unprotected"]);
            let packet = sandbox.column(&["list", "memory"], "id").remove(0);
            let checkpoint = reply["checkpoint_id"].as_str().unwrap();
            sandbox.id(&["approve", checkpoint, &packet, "--key", "../.config/warrant/key"]);
        }
    };
    assert_eq!(differences_beyond_the_usual(sign), ["76 answered"]);
}

#[test]
fn a_store_is_imported_on_first_use_and_answers_as_v5_does() {
    let (sandbox, mut client) = serve(&[".aitp", "code", "notes", "results"]);
    let expected: Value =
        serde_json::from_str(&sandbox.get(from_top("../shared/data/aitp/expected.json"))).unwrap();
    let recovery = client.v5("build_workspace_recovery_audit", &json!({})).unwrap();
    assert_eq!(recovery["imported"]["files"], expected["file_count"]);
    assert_eq!(recovery["topic_rows"].as_array().unwrap().len(), 2);
    for row in recovery["topic_rows"].as_array().unwrap() {
        let theirs =
            expected["recovery_audit"][row["topic_id"].as_str().unwrap()].as_object().unwrap();
        theirs.iter().for_each(|(key, value)| assert_eq!(&row[key], value));
    }
    for (session, theirs) in expected["sessions"].as_object().unwrap() {
        let brief = client.v5("get_execution_brief", &json!({"session_id": session})).unwrap();
        assert_eq!(brief["current_focus"]["active_claim"], theirs["claim_id"]);
        assert_eq!(
            unordered(&brief["research_gates"]["open_proof_obligation_ids"]),
            unordered(&theirs["brief"]["open_proof_obligation_ids"])
        );
        let slice = client.v5("get_process_graph_slice", &json!({"session_id": session})).unwrap();
        assert_eq!(
            slice["record_counts"]["evidence"], theirs["graph_slice"]["node_counts"]["evidence"],
            "{session}"
        );
    }
    for (claim, theirs) in expected["claims"].as_object().unwrap() {
        let mut ask = |tool| client.v5(tool, &json!({"claim_id": claim})).unwrap();
        let audit = ask("audit_claim_trust");
        for key in
            ["supporting_evidence_refs", "passed_validation_result_ids", "trust_update_record_ids"]
        {
            assert_eq!(
                unordered(&audit[key]),
                unordered(&theirs["trust_audit"][key]),
                "{claim} {key}"
            );
        }
        assert_eq!(
            ask("audit_source_reconstruction")["missing_components"],
            theirs["source_reconstruction_missing"],
            "{claim}"
        );
    }
}
