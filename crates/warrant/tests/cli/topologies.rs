//! Agents that give work to other agents.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Reply, Request, Stage, answer, calls, http, says, soon};

/// Each agent in `names` exists, and answers as the script says.
fn team(names: &[&str], script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Stage {
    let stage = Stage::new(script);
    names.iter().for_each(|name| {
        stage.agent(name, json!({"runtime": {"max_retries": 0, "concurrency": 9}}));
    });
    stage
}

fn listed(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"ref": format!("id-{name}"), "alias": name})).collect()
}

fn cel(source: &str) -> Value {
    json!({"lang": "cel", "expr": source})
}

fn signing(request: &Request) -> Reply {
    says(format!("{}({})", request.model(), request.user()))
}

#[test]
fn a_pipeline_feeds_each_step_and_keeps_what_the_user_gave() {
    let stage = team(&["draft", "never"], |request| match request.model() {
        "top" if request.body.contains("Write the input") => {
            says(json!({"text": "built", "dry_run": false}))
        }
        "draft" => says("prose"),
        _ => signing(request),
    });
    let schema = json!({"type": "object", "required": ["text"], "properties": {"text": {}, "dry_run": {"default": false}}});
    stage.agent("send", json!({"io": {"input_schema": schema}}));
    let mut subagents = listed(&["draft", "never", "send"]);
    subagents[1]["when"] = cel("steps.draft != 'prose'");
    let plan = json!({"subagents": subagents, "pipeline": ["draft", "never", "send"]});
    stage.agent("top", json!({"orchestration": plan}));
    let run = stage.run("top", &["--input", r#"{"dry_run": true}"#]);
    assert!(answer(&run).starts_with("top(") && !answer(&run).contains("never"));
    assert_has(answer(&run), r#"send({"text":"built","dry_run":true})"#);
    stage.agent(
        "top",
        json!({"model": null, "orchestration": {"pipeline": ["draft", "never", "never"]}}),
    );
    assert_eq!(answer(&stage.run("top", &[])), "never(never(prose))");
}

#[test]
fn a_router_takes_the_first_route_that_holds_and_its_rules_hold_for_the_answer() {
    let stage = team(&["billing", "legal", "general"], |request| match request.model() {
        "top" => says(json!({"holds": request.user().contains("\"topic\":\"lawsuit")})),
        _ => signing(request),
    });
    let mut subagents = listed(&["general", "billing", "legal"]);
    (subagents[0]["role"], subagents[1]["when"], subagents[2]["when"]) =
        ("fallback".into(), cel("topic == 'bill'"), "it is about law".into());
    stage.agent("top", json!({"orchestration": {"role": "router", "subagents": subagents}}));
    for (input, routed) in [
        (r#"{"topic":"bill"}"#, "billing"),
        (r#"{"topic":"lawsuit"}"#, "legal"),
        ("hello", "general"),
    ] {
        assert_eq!(answer(&stage.run("top", &["--input", input])), format!("{routed}({input})"));
    }
    assert_eq!(stage.run("top", &["--answer-rule", "false"])["error"]["code"], "constraint");
    stage.agent("top", json!({"orchestration": {"role": "router", "subagents": subagents}, "compliance": {"safety_level": "strict"}}));
    assert_has(stage.failure(&["agent", "run", "top"]), "may not route on words");
    stage.agent(
        "top",
        json!({"model": null, "orchestration": {"role": "router", "subagents": [subagents[1]]}}),
    );
    assert_eq!(stage.run("top", &[])["error"]["code"], "no_route");
}

#[test]
fn a_handoff_passes_context_and_memory_as_told_and_cannot_loop() {
    let stage = team(&["expert"], |request| {
        if request.model() == "top" { says("I need an expert") } else { signing(request) }
    });
    let with = |mut rule: Value| {
        (rule["condition"], rule["target_agent"]) =
            (cel("output.contains('expert')"), "expert".into());
        stage.agent("top", json!({"orchestration": {"handoff": [rule]}, "memory": [{"scope": "long_term", "key": "k", "content": "a fact"}]}));
        answer(&stage.run("top", &[])).to_owned()
    };
    assert_has(with(json!({})), "I need an expert");
    assert_eq!(with(json!({"pass_context": false})), "expert(Go)");
    assert_has(with(json!({"pass_context": false, "pass_memory": true})), "a fact");
    for (from, to) in [("ping", "pong"), ("pong", "ping")] {
        stage.agent(from, json!({"orchestration": {"handoff": [{"condition": {"lang": "always"}, "target_agent": to}]}, "runtime": {}}));
    }
    assert_eq!(stage.run("ping", &[])["error"]["code"], "hops");
}

#[test]
fn a_swarm_comes_to_one_answer_by_each_strategy() {
    let stage =
        team(
            &["yes", "aye", "no", "down", "slow", "chair", "synthesizer"],
            |request| match request.model() {
                "yes" => says(r#"{"a": 1, "b": 2}"#),
                "aye" => says(r#" {"b":2,"a":1}"#),
                "no" => says("no"),
                "down" => http(500, "{}"),
                "slow" => says(soon(|| false)),
                "top" if request.body.contains("Pick the best") => says(json!({"best": 2})),
                _ => signing(request),
            },
        );
    let run = |voters: &[&str], consensus: Value| {
        let mut plan = json!({"subagents": listed(voters), "parallel_execution": true});
        consensus.is_object().then(|| plan["consensus"] = consensus);
        stage.agent("top", json!({"orchestration": plan}));
        let run = stage.run("top", &[]);
        run["output"].as_str().or(run["error"]["code"].as_str()).unwrap().to_owned()
    };
    let vote = json!({"strategy": "majority_vote"});
    assert_eq!(run(&["no", "yes", "aye"], vote.clone()), r#"{"a": 1, "b": 2}"#);
    assert_eq!(run(&["down", "yes", "aye"], vote.clone()), r#"{"a": 1, "b": 2}"#);
    assert_eq!(run(&["down", "yes", "no"], vote.clone()), "model");
    assert_eq!(run(&["yes", "no"], vote.clone()), "no_quorum");
    assert_eq!(
        run(&["no", "yes", "aye"], json!({"strategy": "majority_vote", "min_votes": 3})),
        "no_quorum"
    );
    assert!(
        run(
            &["yes", "no", "chair"],
            json!({"strategy": "majority_vote", "referee_agent": "chair"})
        )
        .starts_with("chair(")
    );
    assert_has(
        run(&["synthesizer", "no", "yes"], vote),
        r#"synthesizer({"input":"Go","answers":[{"agent":"no","answer":"no"},{"agent":"yes""#,
    );
    assert!(
        run(&["yes", "aye"], json!({"strategy": "referee", "referee_agent": "id-chair"}))
            .starts_with("chair(")
    );
    assert_eq!(run(&["yes", "no"], json!({"strategy": "best_of_n"})), "no");
    assert_eq!(run(&["slow", "down", "no"], json!({"strategy": "first_success"})), "no");
    assert!(run(&["yes", "no"], Value::Null).starts_with("top("));
}

#[test]
fn topologies_compose_and_a_swarm_runs_side_by_side_on_shared_memory() {
    let arrived = AtomicUsize::new(0);
    let stage = team(&["left", "right", "last"], move |request| {
        match (request.model(), request.turn()) {
            ("left" | "right", 0) if request.tools().contains(&"memory_write") => {
                arrived.fetch_add(1, SeqCst);
                calls(&[(
                    "memory_write",
                    json!({"key": "board", "text": format!("{} met {}", request.model(), soon(|| arrived.load(SeqCst) == 2))}),
                )])
            }
            _ => signing(request),
        }
    });
    let mut subagents = listed(&["left", "right"]);
    subagents
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|one| one["pass_memory_keys"] = json!(["board"]));
    let board = json!([{"scope": "task", "key": "board", "content": ""}]);
    stage.agent("swarm", json!({"orchestration": {"subagents": subagents, "parallel_execution": true}, "memory": board}));
    stage.agent("router", json!({"model": null, "orchestration": {"role": "router", "subagents": [{"ref": "last.json", "role": "fallback"}]}}));
    stage.agent("top", json!({"model": null, "orchestration": {"pipeline": ["swarm", "router"]}}));
    let run = stage.run("top", &[]);
    assert!(answer(&run).starts_with("last(swarm("));
    ["left met true", "right met true"].iter().for_each(|part| assert_has(answer(&run), part));
    stage.put("agents/copy/last.json", stage.get("agents/last.json"));
    stage.agent("top", json!({"orchestration": {"pipeline": ["id-last"]}}));
    assert_has(stage.failure(&["agent", "run", "top"]), "names both");
}

#[test]
fn a_race_asks_about_a_write_of_its_loser_that_may_have_happened() {
    let stage = Stage::new(|request| match request.model() {
        "payer" => calls(&[("pay", json!({}))]),
        "quick" => {
            std::thread::sleep(std::time::Duration::from_millis(500));
            says("won")
        }
        _ => crate::scripted::Reply::HangUp,
    });
    stage.agent("payer", json!({"tools": [stage.server.tool("/pay")]}));
    stage.agent("quick", json!({}));
    let plan = json!({"subagents": listed(&["payer", "quick"]), "parallel_execution": true, "consensus": {"strategy": "first_success"}});
    stage.agent("top", json!({"orchestration": plan}));
    let run = stage.run("top", &[]);
    assert_eq!(run["waits"][0]["kind"], "outcome");
    stage.decide("approve", &run["waits"][0], &["--option", "happened"]);
    assert_eq!((answer(&stage.resume(&run, &[])), stage.server.got("/pay").len()), ("won", 1));
}
