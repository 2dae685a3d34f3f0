//! `validate` and `agent`, as a user meets them.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

const DESK: &str = include_str!("../../../../examples/agents/support-desk.json");

/// Returns a folder that is no workspace, with the example agent in it.
fn folder() -> Sandbox {
    let sandbox = Sandbox::new().at("..");
    sandbox.put("desk.json", DESK);
    sandbox
}

#[test]
fn validate_shows_every_finding_with_its_line_however_the_file_was_saved() {
    let sandbox = folder();
    let faulty = "{\"sc_standard\": \"SC-006\",\n \"agent\": {\n\t\"name\": \"日本\", \"gaol\": \"\u{9b}2J\",\n  \"name\": \"\",\n }\n}\n";
    let expected = "\
a.json:2:2: error[missing-key]: `agent` needs `goal`
  │ \"agent\": {
  │ ^
a.json:3:16: error[unknown-key]: unknown key `gaol`; did you mean `goal`?
  │ \"name\": \"日本\", \"gaol\": \"\\u{9b}2J\",
  │                 ^
a.json:4:3: error[duplicate-key]: `name` is given twice in this object; keep one
  │ \"name\": \"\",
  │ ^
a.json:4:11: error[wrong-length]: `name` must not be empty
  │ \"name\": \"\",
  │         ^
a.json:4:13: error[trailing-comma]: JSON allows no comma after the last item; remove it
  │ \"name\": \"\",
  │           ^
1 of 1 document invalid
";
    for saved in [faulty.into(), format!("\u{feff}{}", faulty.replace('\n', "\r\n"))] {
        sandbox.put("a.json", saved);
        assert_eq!(sandbox.failure(&["validate", "a.json"]), expected);
    }
    assert_has(sandbox.failure(&["agent", "info", "a.json"]), "a.json:4:3: error[duplicate-key]");
}

#[test]
fn validate_takes_folders_and_standard_input() {
    let sandbox = folder();
    (0..40).for_each(|n| sandbox.put(format!("all/deep/{n:02}.json"), DESK));
    sandbox.put("all/old.JSON", DESK.replace("\"active\"", "\"deprecated\""));
    sandbox.put(
        "all/z.cbor",
        sandbox.output(&["agent", "encode", "desk.json", "--format", "cbor"]).stdout,
    );
    sandbox.put("all/tsconfig.json", "{/* another tool's */}");
    sandbox.put("all/.cache/broken.json", "{");
    assert_has(
        sandbox.text(&["validate", "all"]),
        "42 documents valid, 1 warning, 1 other file passed over: all/tsconfig.json",
    );
    sandbox.failure(&["validate", "all", "--strict"]);
    let report = sandbox.json(&["-C", "all", "validate", "."]);
    let finding = json!({
        "level": "warning", "code": "deprecated", "rule": "readiness", "path": "/status", "line": 5, "column": 13,
        "message": "runtimes refuse a deprecated agent unless told not to",
    });
    assert_eq!(report["files"][40]["findings"], json!([finding]));
    assert!(
        sandbox.typing(DESK, &["validate", "-"]).is_ok()
            && sandbox.typing("[]", &["validate", "-"]).is_err()
    );
    let said = sandbox.failure(&["validate", "absent.json", "all/tsconfig.json", "desk.json"]);
    for part in
        ["absent.json: error[unreadable]", "error[unknown-document]", "2 of 3 documents invalid"]
    {
        assert_has(&said, part);
    }
    sandbox.put("team.yaml", "agents: {}");
    assert_has(sandbox.failure(&["validate", "team.yaml"]), "`warrant agent import`");
    assert_has(sandbox.failure(&["validate", "project"]), "no document to check");
}

#[test]
fn a_new_agent_is_clean_and_says_what_the_next_levels_lack() {
    let sandbox = folder();
    sandbox.put("new.json", sandbox.text(&["agent", "new", "Notes", "--model", "openrouter/a/b"]));
    assert_eq!(sandbox.text(&["validate", "--strict", "new.json"]), "1 document valid\n");
    assert_eq!(sandbox.output(&["agent", "new", "--model", "openai/"]).status.code(), Some(2));
    let info = sandbox.text(&["agent", "info", "new.json"]);
    assert_has(&info, "model     openrouter/a/b\n");
    assert_has(
        &info,
        "Core, Tooled, Portable\nMulti-agent needs `orchestration.role`, a subagent or a handoff.\nObservable needs",
    );
    assert_ne!(
        sandbox.json(&["agent", "new"])["agent_id"],
        sandbox.json(&["agent", "new"])["agent_id"]
    );
}

#[test]
fn a_conversion_prints_its_result_alone_and_never_drops_a_gate_unasked() {
    let sandbox = folder();
    let convert = ["agent", "convert", "desk.json", "--target", "openai_assistant"];
    let refused = sandbox.output(&convert);
    assert_eq!((refused.status.code(), &refused.stdout[..]), (Some(1), &b""[..]));
    let allowed = sandbox.output(&[&convert[..], &["--allow-lost-approval"]].concat());
    let said = String::from_utf8(allowed.stderr).unwrap();
    assert_has(&said, "lost: /{status, tags, provenance}\n");
    assert_has(&said, "widened: a human must approve its actions");
    assert_eq!(serde_json::from_slice::<Value>(&allowed.stdout).unwrap()["name"], "Support desk");

    let yaml = sandbox.text(&["agent", "convert", "desk.json", "--target", "docker_agent"]);
    let import = |text: String| {
        sandbox.put("team.yaml", text);
        sandbox.text(&["agent", "import", "team.yaml", "--source", "docker_agent"])
    };
    assert_eq!(import(format!("\u{feff}{}", yaml.replace('\n', "\r\n"))), import(yaml));
    assert_eq!(
        sandbox.output(&["agent", "convert", "desk.json", "--target", "x"]).status.code(),
        Some(2)
    );
}

#[test]
fn a_signature_counts_only_under_a_trusted_key() {
    let sandbox = folder();
    assert_has(sandbox.failure(&["agent", "verify", "desk.json"]), "not signed");
    sandbox.typing("secret\nsecret\n", &["agent", "sign", "desk.json", "--in-place"]).unwrap();
    assert_has(sandbox.text(&["agent", "verify", "desk.json"]), "Signed by you");
    let signed = sandbox.get("desk.json");
    assert_has(
        sandbox.typing("wrong\n", &["agent", "sign", "desk.json", "-i"]).unwrap_err(),
        "passphrase is wrong",
    );
    assert_eq!(sandbox.get("desk.json"), signed);

    let reader = folder();
    reader.put(
        "desk.cbor",
        sandbox.output(&["agent", "encode", "desk.json", "--format", "cbor"]).stdout,
    );
    reader.put("lab.pub", sandbox.get(".config/warrant/key.pub"));
    assert_has(reader.failure(&["agent", "verify", "desk.cbor"]), "no trusted key");
    assert_has(reader.failure(&["agent", "trust", "add", "desk.json"]), "no Ed25519 public key");
    reader.failure(&["agent", "trust", "add", "lab.pub", "--name", "../key"]);
    reader.text(&["agent", "trust", "add", "lab.pub"]);
    assert_eq!(reader.json(&["agent", "verify", "desk.cbor"])["signer"]["name"], "lab");
    reader.put("desk.json", signed.replace("Never refund", "Always refund"));
    reader.failure(&["agent", "verify", "desk.json"]);
    reader.text(&["agent", "trust", "remove", "lab"]);
    reader.failure(&["agent", "verify", "desk.cbor"]);
}

#[test]
fn a_state_is_sealed_and_verified() {
    let sandbox = folder();
    let state = json!({"sc_standard": "SC-006", "state_id": "s", "agent_id": "a", "checkpoint_at": "t", "status": "paused"});
    sandbox.put("state.json", state.to_string());
    assert_has(sandbox.failure(&["agent", "verify", "state.json"]), "no checksum");
    assert_has(sandbox.failure(&["agent", "info", "state.json"]), "state.json is `agent-state`");
    sandbox.text(&["agent", "seal", "state.json", "--in-place"]);
    assert_eq!(sandbox.text(&["agent", "verify", "state.json"]), "The checksum matches.\n");
    assert_eq!(sandbox.json(&["agent", "verify", "state.json"]), json!({"checksum": "matches"}));
    sandbox.put("state.json", sandbox.get("state.json").replace("paused", "failed"));
    let said = sandbox.text(&["validate", "state.json"]);
    assert!(said.contains("warning[bad-checksum]") && said.contains("needs `error`"), "{said}");
}

#[test]
fn conditions_are_evaluated_and_a_platform_that_lacks_a_safeguard_is_refused() {
    let sandbox = folder();
    let results = sandbox.json(&[
        "agent",
        "conditions",
        "desk.json",
        "--input",
        r#"{"topic": "billing", "amount": 101}"#,
    ]);
    let holds: Value =
        results.as_array().unwrap().iter().map(|result| result["holds"].clone()).collect();
    assert_eq!(holds, json!([true, null, false, true]));
    let platform = json!({"name": "bare", "version": "1", "aaif_conformance_level": "Core"});
    sandbox.put(
        "bare.json",
        json!({"sc_standard": "SC-006", "sc_version": "3.4.0", "platform": platform}).to_string(),
    );
    assert_has(
        sandbox.failure(&["agent", "negotiate", "desk.json", "--manifest", "bare.json"]),
        "compliance.hitl  (a safeguard",
    );
}
