//! `mcp --tools aitp-v5`.

use serde_json::{Value, json};

use crate::sandbox::{Client, Sandbox, assert_has};

fn serve(sandbox: &Sandbox, topics: &str) -> Client {
    Sandbox::serve(sandbox.command(&["mcp", "--tools", "aitp-v5"]).env("AITP_TOPICS_ROOT", topics))
}

fn put_topic(sandbox: &Sandbox, root: &str) {
    let topic = "---\ntopic_id: t\ncontext_id: t\ntitle: Sums\nkind: topic\n---\n";
    sandbox.put(format!("{root}/.aitp/topics/t/topic.md"), topic);
}

fn claim(state: &str) -> Value {
    json!({"topic_id": "t", "statement": "1 + 1 = 3", "evidence_profile": "formal_theory", "confidence_state": state, "active_uncertainty": "none"})
}

#[track_caller]
fn refusal(client: &mut Client, tool: &str, arguments: &Value) -> String {
    let error = client.v5(tool, arguments).unwrap_err();
    assert_eq!(error["code"], -32603);
    error["message"].as_str().unwrap().to_owned()
}

#[test]
fn an_approved_question_about_colour_promotes_nothing() {
    let sandbox = Sandbox::new();
    let client = &mut serve(&sandbox, "");
    client
        .v5("create_topic", &json!({"topic_id": "t", "context_id": "t", "title": "Sums"}))
        .unwrap();
    assert_has(
        refusal(client, "create_claim", &claim("human_accepted")),
        "needs a claim that is accepted",
    );
    let id = client.v5("create_claim", &claim("hypothesis")).unwrap()["claim_id"].take();
    let on_claim = |mut arguments: Value| {
        (arguments["topic_id"], arguments["claim_id"]) = ("t".into(), id.clone());
        arguments
    };
    let evidence = on_claim(
        json!({"evidence_type": "derivation", "status": "supports", "summary": "Trust me"}),
    );
    let evidence = client.v5("record_evidence", &evidence).unwrap()["evidence_id"].take();
    let packet = |evidence: &Value| {
        on_claim(
            json!({"scope": "all", "evidence_refs": [evidence], "known_failure_modes": ["none"]}),
        )
    };
    assert_has(
        refusal(client, "create_promotion_packet", &packet(&"evidence-none".into())),
        "no record",
    );
    let packet =
        client.v5("create_promotion_packet", &packet(&evidence)).unwrap()["packet_id"].take();
    let question = on_claim(
        json!({"reason": "Red plots?", "requested_by": "agent", "options": ["approve", "reject"]}),
    );
    let checkpoint =
        client.v5("request_human_checkpoint", &question).unwrap()["checkpoint_id"].take();
    let decision = json!({"checkpoint_id": checkpoint, "decision": "approve", "rationale": "r", "decided_by": "a human"});
    let proposed = client.v5("decide_human_checkpoint", &decision).unwrap();
    assert_eq!([&proposed["status"], &proposed["proposal"]], ["open", "approve"]);

    sandbox.id(&["key", "create", "--unprotected"]);
    let line = proposed["human_action"].as_str().unwrap().split('`').nth(1).unwrap();
    sandbox.typing("y\n", &line.split(' ').skip(1).collect::<Vec<_>>()).unwrap();
    assert_eq!(client.v5("request_human_checkpoint", &question).unwrap()["decision"], "approve");
    assert_has(
        refusal(
            client,
            "apply_promotion_packet",
            &json!({"packet_id": packet, "checkpoint_id": checkpoint}),
        ),
        "a signature of its own",
    );

    let mut update = on_claim(
        json!({"action": "change_claim_confidence", "session_id": "s", "requested_state": "human_accepted"}),
    );
    update["preflight_token"] =
        client.v5("preflight_trust_update", &update).unwrap()["preflight_token"].take();
    assert_eq!(client.v5("apply_trust_update", &update).unwrap()["new_state"], "hypothesis");
    assert_eq!(sandbox.standing(id.as_str().unwrap()), "supported");
}

#[test]
fn a_store_is_imported_once_and_only_from_inside_the_workspace() {
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(sandbox.root.join(".warrant")).unwrap();
    put_topic(&sandbox, "topics");
    put_topic(&sandbox, "../elsewhere");
    std::os::unix::fs::symlink("../elsewhere", sandbox.root.join("link")).unwrap();
    let first = serve(&sandbox, "topics").v5("create_claim", &claim("hypothesis")).unwrap();
    assert_eq!(first["imported"]["files"], 1);

    let (before, client) = (sandbox.ledger(), &mut serve(&sandbox, "topics"));
    let again = client.v5("create_claim", &claim("hypothesis")).unwrap();
    assert_eq!([&again["claim_id"], &again["imported"]], [&first["claim_id"], &Value::Null]);
    for base in ["../elsewhere", "link", "link/.aitp"] {
        assert_has(
            refusal(client, "init_workspace", &json!({"base": base})),
            "outside the workspace",
        );
    }
    let outside = json!({"topic_dir": "../link", "context_id": "c", "session_id": "s"});
    assert_has(refusal(client, "migrate_legacy_topic_to_v5", &outside), "outside the workspace");
    assert_has(
        refusal(client, "create_topic", &json!({"topic_id": "u", "context_id": "new", "title": 1})),
        "type string",
    );
    assert_eq!(sandbox.ledger(), before);
}

#[test]
fn a_legacy_topic_is_migrated_and_every_view_answers_on_it() {
    let sandbox = Sandbox::new();
    sandbox.put("old/state.md", "---\ntitle: Old work\n---\n");
    sandbox.put("old/L3/candidates/c1.md", "---\nclaim: It is gapped\n---\n");
    let mut client = serve(&sandbox, "");
    let migrated = client
        .v5(
            "migrate_legacy_topic_to_v5",
            &json!({"topic_dir": "old", "context_id": "mine", "session_id": "s 1"}),
        )
        .unwrap();
    assert_eq!(
        [&migrated["context_id"], &migrated["active_claim_id"], &migrated["session_id"]],
        ["mine", "old.c1", "s-1"]
    );

    client.send("tools/list", &json!({}));
    let (tools, before) = (client.receive()["tools"].take(), sandbox.ledger());
    let known = json!({"session_id": "s-1", "claim_id": "old.c1", "topic_id": "old", "slot": "evidence", "event_type": "chat", "action": "validate_claim"});
    let mut answered = 0;
    for tool in
        tools.as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true)
    {
        let required =
            tool["inputSchema"]["required"].as_array().unwrap().iter().filter_map(Value::as_str);
        let arguments: Option<Value> =
            required.map(|name| Some((name, known.get(name)?.clone()))).collect();
        if let Some(arguments) = arguments {
            let name = tool["name"].as_str().unwrap().strip_prefix("aitp_v5_").unwrap();
            assert!(client.v5(name, &arguments).unwrap()["kind"].is_string(), "{name}");
            answered += 1;
        }
    }
    assert_eq!((answered, sandbox.ledger()), (16, before));
}

#[test]
fn what_the_tools_write_goes_out_as_it_was_given() {
    let sandbox = Sandbox::new();
    let mut client = serve(&sandbox, "");
    client
        .v5("create_topic", &json!({"topic_id": "t", "context_id": "c", "title": "Sums"}))
        .unwrap();
    let claim = client.v5("create_claim", &claim("hypothesis")).unwrap()["claim_id"].take();
    let gap = json!({
        "topic_id": "t", "claim_id": claim, "statement": "s", "obligation_type": "proof_gap", "status": "open",
        "maturity_level": "exploratory", "next_action": "n", "required_evidence": ["a"], "failure_modes": ["x"],
    });
    let id = client.v5("create_proof_obligation", &gap).unwrap()["obligation_id"].take();
    client
        .v5(
            "update_proof_obligation",
            &json!({"obligation_id": id, "status": "closed", "required_evidence": ["b", "a"]}),
        )
        .unwrap();
    client
        .v5(
            "update_proof_obligation",
            &json!({"obligation_id": id, "failure_modes": [], "replace_lists": true}),
        )
        .unwrap();
    assert_eq!(sandbox.standing(id.as_str().unwrap()), "resolved");
    sandbox.text(&["export", "aitp", "out"]);
    let file =
        sandbox.get(format!("out/.aitp/registry/proof_obligations/{}.md", id.as_str().unwrap()));
    for line in ["status: \"closed\"", "required_evidence: [\"a\", \"b\"]", "failure_modes: []"] {
        assert_has(&file, line);
    }
    assert_eq!(sandbox.json(&["import", "out"])["added"], 0);
}
