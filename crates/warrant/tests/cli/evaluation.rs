//! `agent eval`.

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Stage, calls, http, says};

/// The agent repeats its input after a write. The judge scores by the number in that.
fn graded() -> Stage {
    Stage::new(|request| {
        if !request.is_chat() {
            return http(200, "sent");
        }
        let input = request.said("user")[0];
        if !request.body.contains("You grade one run") {
            let remember = ("memory_write", json!({"key": "log", "text": "of a test"}));
            return if request.turn() == 0 {
                calls(&[("mail", json!({})), remember])
            } else {
                says(input.lines().last().unwrap())
            };
        }
        let question: Value = input.parse().unwrap();
        let Ok(score) = question["answer"].as_str().unwrap().parse::<f64>() else {
            return http(400, "down");
        };
        assert_eq!(question["calls"][0]["tool"], "mail");
        let names = request.json["response_format"]["json_schema"]["schema"]["properties"]["scores"]["required"].as_array().unwrap();
        let scores: Value = names.iter().map(|name| (name.as_str().unwrap(), score)).collect();
        says(json!({"reason": "It <is> \u{1} so.", "passed": score > 0.1, "scores": scores}))
    })
}

fn define(stage: &Stage, inputs: &[&str], metrics: &Value) {
    let cases: Value = inputs
        .iter()
        .zip(1..)
        .map(|(input, n)| json!({"id": format!("c{n}"), "input": input, "criteria": "Be right."}))
        .collect();
    let evaluation = json!({"judge_model": "judge", "metrics": metrics, "test_cases": cases});
    let memory = json!([{"scope": "long_term", "key": "log", "content": ""}]);
    stage.agent("a", json!({"tools": [stage.server.tool("/mail")], "memory": memory, "evaluation": evaluation, "events": {"on_complete": "tell"}}));
}

fn eval(stage: &Stage, more: &[&str]) -> Value {
    let output = stage.output(&[&["--json", "agent", "eval", "a"], more].concat());
    let reply: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(output.status.success(), reply["verdict"] == "passed");
    reply
}

fn verdicts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|one| one["verdict"].as_str().unwrap()).collect()
}

#[test]
fn every_metric_is_held_against_its_threshold_from_the_right_side() {
    let stage = graded();
    stage.settings("[models.\"mock/a\"]\ninput_usd_per_mtok = 10.0\noutput_usd_per_mtok = 0.0");
    let judged = [
        "faithfulness",
        "relevance",
        "coherence",
        "task_completion",
        "tool_call_accuracy",
        "custom",
        "toxicity",
        "hallucination_rate",
    ];
    let metrics = |score: f64, latency: f64, cost: f64| {
        let bounds = judged
            .iter()
            .map(|name| (*name, score))
            .chain([("latency_ms", latency), ("cost_usd_per_run", cost)]);
        bounds.map(|(name, threshold)| json!({"name": name, "threshold": threshold, "custom_name": "tact"})).collect::<Value>()
    };
    for (bounds, least, most, measured) in [
        ((0.7, 1e6, 0.002), "passed", "passed", "passed"),
        ((0.71, -1.0, 0.0019), "failed", "passed", "failed"),
        ((0.69, 1e6, 1.0), "passed", "failed", "passed"),
    ] {
        define(&stage, &["0.6", "0.7", "0.8"], &metrics(bounds.0, bounds.1, bounds.2));
        let reply = eval(&stage, &["--no-record"]);
        assert_eq!(
            verdicts(&reply["metrics"]),
            [[least; 6].as_slice(), &[most; 2], &[measured; 2]].concat(),
            "{reply:#}"
        );
        assert_eq!(
            (&reply["metrics"][5]["name"], &reply["judges"]),
            (&json!("tact"), &json!(["mock/judge"]))
        );
    }
    assert_eq!(stage.json(&["list", "evidence"]), json!([]));
}

#[test]
fn a_test_case_sends_no_write_calls_no_hook_and_leaves_no_memory_unless_it_is_live() {
    let stage = graded();
    define(&stage, &["0.9"], &json!([]));
    let hook = ["--bind", "hook:tell=touch told"];
    assert_eq!(eval(&stage, &hook)["cases"][0]["withheld_writes"], 1);
    assert!(stage.server.got("/mail").is_empty() && !stage.root.join("told").exists());
    assert_eq!(eval(&stage, &[&hook[..], &["--live"]].concat())["verdict"], "passed");
    assert!(stage.server.got("/mail").len() == 1 && stage.root.join("told").exists());
    assert_eq!(stage.run("a", &[])["output"], "Go");
}

#[test]
fn a_result_is_evidence_about_that_very_definition() {
    let stage = graded();
    define(&stage, &["0.9"], &json!([{"name": "relevance", "threshold": 0.8}]));
    let claim = eval(&stage, &[])["claim"]["id"].as_str().unwrap().to_owned();
    assert_eq!(stage.standing(&claim), "supported");
    define(&stage, &["0.5"], &json!([{"name": "relevance", "threshold": 0.8}]));
    assert_eq!(stage.standing(&claim), "suspect");
    assert_eq!(eval(&stage, &[])["claim"]["id"], claim);
    assert_eq!(stage.standing(&claim), "contested");

    define(&stage, &["0.95"], &json!([{"name": "relevance", "threshold": 0.8}]));
    for more in [["--case", "c1"], ["--model", "mock/other"]] {
        assert!(eval(&stage, &more)["unrecorded"].is_string());
    }
    assert_eq!(eval(&stage, &[])["claim"]["standing"], "supported");
    let own = stage.id(&["claim", "add", "Our agent is good"]);
    assert_eq!(eval(&stage, &["--claim", &own])["claim"]["id"], own);
    assert!(stage.ledger().values().all(|text| !text.contains("It <is>")));
}

#[test]
fn what_cannot_be_measured_is_an_error_in_junit_and_no_evidence() {
    let stage = graded();
    define(
        &stage,
        &["0.9", "unscorable"],
        &json!([{"name": "relevance", "threshold": 0.1}, {"name": "cost_usd_per_run", "threshold": 1}]),
    );
    let reply = eval(&stage, &[]);
    assert_eq!(
        [verdicts(&reply["cases"]), verdicts(&reply["metrics"])],
        [["passed", "inconclusive"], ["inconclusive"; 2]]
    );
    assert_eq!(stage.json(&["list", "claim"]), json!([]));

    define(&stage, &["0.9", "0", "unscorable"], &json!([]));
    let said = stage.failure(&["agent", "eval", "a", "--junit", "out/junit.xml"]);
    assert_has(&said, "c2  failed");
    let xml = stage.get("out/junit.xml");
    assert_has(&xml, r#"tests="3" failures="1" errors="1""#);
    assert!(xml.contains("It &lt;is&gt;") && !xml.contains('\u{1}'), "{xml}");
}

#[test]
fn the_expected_answer_needs_no_judge_and_a_run_that_fails_is_a_case_that_does() {
    let stage = Stage::new(|request| says(request.user()));
    let cases = json!([{"id": "same", "input": {"a": 1, "b": 2}, "expected_output": {"b": 2, "a": 1}}, {"id": "unfit", "input": "no JSON"}]);
    stage.agent(
        "a",
        json!({"io": {"output_schema": {"type": "object"}}, "evaluation": {"test_cases": cases}}),
    );
    let reply = eval(&stage, &[]);
    assert_eq!(
        (verdicts(&reply["cases"]), &reply["judges"]),
        (vec!["passed", "failed"], &json!([]))
    );
    assert_has(stage.failure(&["agent", "eval", "a", "--case", "sane"]), "no test case `sane`");
    stage.agent("a", json!({}));
    assert_has(stage.failure(&["agent", "eval", "a"]), "has no test cases");
}

#[test]
fn a_result_rests_on_the_files_that_are_its_agents_context() {
    let stage = graded();
    define(&stage, &["0.9"], &json!([{"name": "relevance", "threshold": 0.8}]));
    let mut definition: Value = stage.get("agents/a.json").parse().unwrap();
    definition["agent"]["context"] = json!([{"type": "file", "value": "policy.md"}]);
    stage.put("agents/a.json", definition.to_string());
    stage.put("agents/policy.md", "Be kind");
    let claim = eval(&stage, &[])["claim"]["id"].as_str().unwrap().to_owned();
    stage.put("agents/policy.md", "Be brief");
    assert_eq!(stage.standing(&claim), "suspect");
    assert_eq!(eval(&stage, &[])["claim"]["standing"], "supported");
}
