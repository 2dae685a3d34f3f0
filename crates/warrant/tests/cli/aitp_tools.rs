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
    crate::sandbox::in_folders();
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

    // As on a branch from before the import.
    sandbox.git("clean -qf .warrant/ledger");
    assert_eq!(
        serve(&sandbox, "topics").v5("init_workspace", &json!({})).unwrap()["imported"]["files"],
        1
    );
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
    assert_eq!(sandbox.json(&["import", "out"])["id"], Value::Null);
}

/// Returns a store that v5 might have written, with a refuted claim and an artifact.
fn put_store(sandbox: &Sandbox) {
    put_topic(sandbox, "topics");
    sandbox.put("topics/out.dat", "abc");
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    for (path, front) in [
        ("registry/claims/c", "claim_id: c\nstatement: 1 + 1 = 3".to_owned()),
        (
            "registry/artifacts/a",
            format!("artifact_id: a\nclaim_id: c\nuri: out.dat\nmetadata: {{sha256: {hash}}}"),
        ),
        (
            "registry/evidence/e",
            "evidence_id: e\nclaim_id: c\nstatus: supports\nartifact_ids: [a]".into(),
        ),
        ("runtime/sessions/s", "session_id: s\ncontext_id: t\nactive_claim: c".into()),
    ] {
        sandbox.put(format!("topics/.aitp/{path}.md"), format!("---\n{front}\ntopic_id: t\n---\n"));
    }
}

#[test]
fn importing_again_keeps_work_and_pins_and_brings_news() {
    let sandbox = Sandbox::new();
    put_store(&sandbox);
    let binding = json!({"session_id": "s", "topic_id": "t", "context_id": "t", "active_claim": "c", "interaction_steering": "be terse"});
    serve(&sandbox, "topics").v5("bind_session", &binding).unwrap();
    sandbox.put("topics/out.dat", "changed");
    sandbox.text(&["export", "aitp", "copy"]);
    for folder in ["copy", "topics"] {
        assert_eq!(sandbox.json(&["import", folder])["changed"], 0, "{folder}");
    }
    assert_eq!(sandbox.standing("c"), "suspect");

    let against = "---\nevidence_id: e2\ntopic_id: t\nclaim_id: c\nstatus: refutes\n---\n";
    sandbox.put("topics/.aitp/registry/evidence/e2.md", against);
    sandbox.put("other/.aitp/topics/u/topic.md", "---\ntopic_id: u\ntitle: Other\n---\n");
    sandbox.put("other/.aitp/runtime/sessions/s.md", "---\nsession_id: s\ntopic_id: u\n---\n");
    let mut client = serve(&sandbox, "topics");
    let other = client.v5("init_workspace", &json!({"base": "other"})).unwrap();
    assert_has(other["imported"].to_string(), "of another store");
    let brief = client.v5("get_execution_brief", &json!({"session_id": "s"})).unwrap();
    assert_eq!(
        [&brief["standing"], &brief["session"]["interaction_steering"]],
        ["contested", "be terse"]
    );
    let again = client.v5("create_claim", &claim("unverified")).unwrap();
    assert_eq!([&again["claim_id"], &again["standing"]], ["c", "contested"]);
}

#[test]
fn a_repeated_call_undoes_nothing_and_is_recorded_only_if_it_is_news() {
    let sandbox = Sandbox::new();
    put_store(&sandbox);
    let mut client = serve(&sandbox, "topics");
    let mut call = |tool: &str, mut arguments: Value| {
        if tool != "create_claim" {
            (arguments["topic_id"], arguments["claim_id"]) = ("t".into(), "c".into());
        }
        client.v5(tool, &arguments).unwrap()
    };
    let mut new = claim("hypothesis");
    new["statement"] = "A".into();
    let id = call("create_claim", new.clone())["claim_id"].as_str().unwrap().to_owned();
    sandbox.id(&["claim", "revise", &id, "--text", "A, mended", "--why", "A typo"]);
    sandbox.id(&["revise", "claim", &id, "--confidence", "coherent", "--why", "It reads well"]);
    let again = call("create_claim", new);
    assert_eq!([&again["statement"], &again["confidence_state"]], ["A, mended", "coherent"]);
    assert_eq!(sandbox.json(&["show", &id])["corrected"], "A typo");

    let status = |next| json!({"maturity_level": "exploratory", "claim_status": "s", "scope": "s", "risk": "r", "next_action": next});
    let ids = ["fix", "publish", "fix", "fix"]
        .map(|next| call("update_claim_status", status(next))["status_id"].take());
    assert!(ids[0] != ids[2] && ids[2] == ids[3]);
    assert_has(sandbox.text(&["view", "relations", "c"]), "- fix");

    let artifact = json!({"artifact_type": "data", "uri": "out.dat", "summary": "s"});
    let first = call("attach_artifact", artifact.clone());
    assert_eq!(call("attach_artifact", artifact.clone())["artifact_id"], first["artifact_id"]);
    sandbox.put("topics/out.dat", "abd");
    assert_ne!(call("attach_artifact", artifact)["artifact_id"], first["artifact_id"]);
    call("record_tool_run", json!({"recipe_id": "adhoc", "tool_family": "f", "tool_name": "n"}));
    assert_eq!(sandbox.column(&["list", "recipe"], "alias"), ["adhoc"]);
}

#[test]
fn the_humans_answer_is_shown_and_not_the_proposal() {
    let sandbox = Sandbox::new();
    put_store(&sandbox);
    let mut client = serve(&sandbox, "topics");
    let question = json!({"topic_id": "t", "claim_id": "c", "reason": "Go?", "requested_by": "agent", "options": ["yes", "no"]});
    let id = client.v5("request_human_checkpoint", &question).unwrap()["checkpoint_id"].take();
    let proposal =
        json!({"checkpoint_id": id, "decision": "yes", "rationale": "r", "decided_by": "agent"});
    client.v5("decide_human_checkpoint", &proposal).unwrap();
    sandbox.id(&["key", "create", "--unprotected"]);
    sandbox.typing("no\n", &["approve"]).unwrap();
    let session = json!({"session_id": "s"});
    assert_eq!(
        client.v5("get_execution_brief", &session).unwrap()["human_checkpoint"]["decided"][0]["decision"],
        "no"
    );
    assert_has(
        client.v5("get_process_graph_slice", &session).unwrap().to_string(),
        r#""decision":"no""#,
    );
    assert_has(refusal(&mut client, "decide_human_checkpoint", &proposal), r#"decided: "no""#);
}

#[test]
fn the_first_write_makes_a_workspace_in_the_project_and_not_where_the_server_starts() {
    crate::sandbox::in_folders();
    let sandbox = Sandbox::new();
    std::fs::remove_dir_all(sandbox.root.join(".warrant")).unwrap();
    let mut client = serve(&sandbox.at(".."), "project/research/topics");
    client
        .v5("create_topic", &json!({"topic_id": "t", "context_id": "c", "title": "Sums"}))
        .unwrap();
    assert!(sandbox.root.join(".warrant").is_dir());
}

#[test]
fn a_code_state_is_captured_without_running_the_repositorys_filters() {
    let sandbox = Sandbox::new();
    sandbox.put("code/solve.py", "1");
    sandbox.put(".gitattributes", "*.py filter=mine\n");
    sandbox.commit();
    crate::sandbox::succeed(sandbox.program("git").args([
        "config",
        "filter.mine.clean",
        "touch ran; cat",
    ]));
    let mut client = serve(&sandbox, "");
    let mut capture =
        || client.v5("capture_code_state_auto", &json!({"worktree_path": "code"})).unwrap();
    let clean = capture();
    assert_eq!(clean["upstream_commit"], sandbox.git("rev-parse HEAD").trim());
    assert_eq!(
        [&clean["repo_id"], &clean["local_branch"], &clean["dirty"]],
        [&json!("code"), &json!("main"), &json!(false)]
    );
    let mut hashes = vec![clean["diff_hash"].clone()];
    for file in ["code/solve.py", "code/new.py"] {
        sandbox.put(file, "2");
        hashes.push(capture()["diff_hash"].take());
    }
    std::fs::remove_file(sandbox.root.join("code/solve.py")).unwrap();
    hashes.push(capture()["diff_hash"].take());
    hashes.dedup();
    assert_eq!(hashes.len(), 4);
    assert!(!sandbox.root.join("ran").exists());
    assert_has(
        refusal(&mut client, "capture_code_state_auto", &json!({"worktree_path": ".."})),
        "outside the workspace",
    );
}
