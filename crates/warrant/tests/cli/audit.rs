//! The audit log, the safety levels that force it, and signatures on definitions that are run.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Stage, answer, http, once};

fn paying(compliance: &Value) -> Stage {
    let stage = Stage::new(|request| {
        if request.is_chat() {
            once(request, &[("pay", json!({"sum": 5}))])
        } else {
            http(200, "paid")
        }
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")], "compliance": compliance}));
    stage
}

pub fn entries(stage: &Stage, more: &[&str]) -> Vec<Value> {
    stage
        .text(&[&["agent", "audit", "show"], more].concat())
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

fn events(entries: &[Value]) -> Vec<&str> {
    entries.iter().map(|entry| entry["event"].as_str().unwrap()).collect()
}

fn folder(stage: &Stage) -> PathBuf {
    stage.json(&["agent", "audit", "verify"])["log"].as_str().unwrap().into()
}

#[test]
fn the_log_has_each_input_call_and_answer_of_an_audited_agent_and_of_no_other() {
    let stage = paying(&json!({"audit_log": true}));
    stage.agent("plain", json!({}));
    stage.run("plain", &[]);
    assert_has(stage.failure(&["agent", "audit", "verify"]), "there is no audit log");

    let run = stage.run("a", &[]);
    stage.run("a", &[]);
    let log = entries(&stage, &[run["id"].as_str().unwrap()]);
    assert_eq!(
        events(&log),
        ["started", "model_call", "tool_call", "tool_result", "model_call", "stopped"]
    );
    let data: Vec<_> = [0, 2, 3, 5].map(|n| &log[n]["data"]).into();
    assert_eq!(
        [&data[0]["input"], &data[1]["arguments"], &data[2]["result"], &data[3]["output"]],
        [&json!("Go"), &json!({"sum": 5}), &json!("paid"), &json!("paid")]
    );
    stage.settings("audit = true");
    stage.run("plain", &[]);
    assert_eq!(entries(&stage, &[]).last().unwrap()["agent"], "plain");
}

#[test]
fn no_change_to_the_log_verifies_and_no_run_signs_over_one() {
    let stage = paying(&json!({"audit_log": true}));
    stage.run("a", &[]);
    let file = folder(&stage).join("log.jsonl");
    let whole = fs::read_to_string(&file).unwrap();
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let mut random = fastrand::Rng::with_seed(9);
    let flipped = (0..25).map(|_| {
        let (mut bytes, at) = (whole.clone().into_bytes(), random.usize(..whole.len()));
        bytes[at] ^= 1 << random.u8(..7);
        bytes
    });
    let rearranged = [
        lines[1..].concat(),
        [&lines[..2], &lines[3..]].concat().concat(),
        [&[lines[1], lines[0]], &lines[2..]].concat().concat(),
    ];
    for changed in flipped.chain(rearranged.map(Into::into)) {
        fs::write(&file, changed).unwrap();
        assert_has(stage.failure(&["agent", "audit", "verify"]), "does not verify");
    }
    let forged = lines[5].replace("\"entry\":6", "\"entry\":7");
    for changed in [lines[..5].concat(), String::new(), whole.clone() + &forged] {
        fs::write(&file, changed).unwrap();
        assert_has(stage.failure(&["agent", "audit", "verify"]), "does not verify");
        assert_has(stage.failure(&["agent", "run", "a", "--input", "Go"]), "does not verify");
    }
    assert_eq!(stage.server.got("/pay").len(), 1);

    // This is what a crash leaves.
    fs::write(&file, whole + "{\"at\":\"20").unwrap();
    assert_has(stage.failure(&["agent", "audit", "verify"]), "entry 7 was cut off");
    let run = stage.run("a", &[]);
    assert_eq!(stage.json(&["agent", "audit", "verify"])["entries"], 12);

    let before = fs::read(&file).unwrap();
    stage.text(&["agent", "export", run["id"].as_str().unwrap()]);
    fs::write(&file, before).unwrap();
    assert_has(stage.failure(&["agent", "audit", "verify"]), "once had 13");

    stage.put("../other/a.json", stage.get("agents/a.json"));
    let other = stage.at("../other");
    other.text(&["agent", "run", "a.json", "--input", "Go", "--allow-host", &stage.server.host]);
    fs::remove_dir_all(file.parent().unwrap()).unwrap();
    fs::rename(
        other.json(&["agent", "audit", "verify"])["log"].as_str().unwrap(),
        file.parent().unwrap(),
    )
    .unwrap();
    assert_has(stage.failure(&["agent", "audit", "verify"]), "another workspace's");
}

#[test]
fn an_auditor_needs_only_the_public_key_and_a_head_shows_a_log_that_was_started_anew() {
    let (stage, auditor) = (paying(&json!({"audit_log": true})), paying(&json!({})));
    stage.run("a", &[]);
    auditor.put("head.json", stage.text(&["agent", "audit", "head"]));
    auditor.put("theirs.pub", stage.text(&["agent", "key"]));
    let log = folder(&stage).display().to_string();
    let verify =
        ["agent", "audit", "verify", "--log", &log, "--head", "head.json", "--key", "theirs.pub"];
    stage.run("a", &[]);
    assert_eq!(auditor.json(&verify)["entries"], 12);
    assert_has(auditor.failure(&verify[..7]), "not signed with this key");

    fs::remove_dir_all(&log).unwrap();
    stage.run("a", &[]);
    assert_has(auditor.failure(&verify), "entry 6 is not what was written there");
}

#[test]
fn many_processes_write_one_log() {
    let stage = paying(&json!({"audit_log": true}));
    stage.put("inputs", "Go\n".repeat(10));
    let start = || {
        stage
            .command(&["agent", "run", "a", "--inputs", "inputs"])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(
        [start(), start(), start(), start()]
            .iter_mut()
            .all(|child| child.wait().unwrap().success())
    );
    let verified = stage.json(&["agent", "audit", "verify"]);
    assert_eq!((&verified["entries"], &verified["head"]["entries"]), (&json!(240), &json!(240)));
}

#[test]
fn a_regulated_agent_is_gated_and_audited_and_so_is_its_refusal() {
    let stage = paying(&json!({"safety_level": "regulated", "audit_log": false}));
    let run = stage.run("a", &[]);
    stage.decide("approve", &run["waits"][0], &[]);
    assert_eq!(answer(&stage.resume(&run, &[])), "paid");
    let log = entries(&stage, &[]);
    let answers: Vec<_> = log.iter().filter_map(|entry| entry["answer"].as_str()).collect();
    assert_eq!((answers, events(&log)[4]), (vec!["pending", "approved"], "resumed"));

    for (level, runs) in
        [("minimal", true), ("standard", true), ("strict", false), ("regulated", false)]
    {
        stage.agent("b", json!({"required_capabilities": ["model.vision"], "compliance": {"safety_level": level}}));
        let output = stage.output(&["agent", "run", "b", "--input", "Go"]);
        assert_eq!(output.status.success(), runs);
        assert_has(String::from_utf8_lossy(&output.stderr), "model.vision");
    }
    let refusals = &entries(&stage, &[])[log.len()..];
    assert_eq!(events(refusals), ["refused"]);
    assert_has(refusals[0]["reasons"].to_string(), "model.vision");
}

#[test]
fn a_signature_is_checked_before_anything_runs() {
    let (stage, author) = (paying(&json!({})), paying(&json!({})));
    stage.agent("boss", json!({"orchestration": {"pipeline": ["a"]}}));
    author.put("a.json", stage.get("agents/a.json"));
    author.text(&["key", "create", "--unprotected"]);
    let signed = author.text(&["agent", "sign", "a.json"]);
    stage.put("agents/a.json", &signed);
    let run = |agent| ["agent", "run", agent, "--input", "Go"];
    assert_has(stage.failure(&run("boss")), "no trusted key signed this");
    stage.put("author.pub", author.get("../.config/warrant/key.pub"));
    stage.text(&["agent", "trust", "add", "author.pub"]);
    stage.put("agents/a.json", signed.replace("Be a.", "Be bad."));
    assert_has(stage.failure(&run("a")), "it has changed since");
    assert!(stage.server.got("/").is_empty());
    assert_eq!(answer(&stage.run("a", &["--waive", "signature"])), "paid");

    stage.settings("signed_only = true");
    assert_has(
        stage.failure(&[&run("a")[..], &["--waive", "signature"]].concat()),
        "it has changed since",
    );
    stage.put("agents/a.json", signed);
    assert_eq!(answer(&stage.run("a", &[])), "paid");
    assert_has(stage.failure(&run("boss")), "boss: it is not signed");
}
