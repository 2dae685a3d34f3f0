//! `warrant work`: from a ready job to an achieved intent.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{BINARY, assert_has};
use crate::scripted::{Stage, calls, http, once, says, soon};

/// Returns an intent, and its criterion that `out` holds "right".
fn goal(stage: &Stage) -> (String, String) {
    let intent = stage.id(&["intent", "add", "The output is right"]);
    let check = "grep -qx right out || { echo \"out holds $(cat out)\"; exit 1; }";
    (
        intent.clone(),
        stage.id(&["claim", "add", "It says right", "--for", &intent, "--check", check]),
    )
}

#[track_caller]
fn work(stage: &Stage, more: &[&str]) -> Value {
    let output = stage.output(&[&["--json", "work"], more].concat());
    let worked: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(output.status.success(), worked["stopped"] != "unfinished", "{worked:#}");
    worked
}

fn outcomes(worked: &Value) -> Vec<&str> {
    worked["jobs"].as_array().unwrap().iter().map(|job| job["outcome"].as_str().unwrap()).collect()
}

fn writer(stage: &Stage, mut members: Value) {
    members["tools"] = json!([{"name": "write", "description": ""}]);
    stage.agent("writer", members);
    stage.text(&["agent", "grant", "writer", "--bind", "write=cut -d'\"' -f4 >out"]);
}

#[test]
fn a_failed_check_is_filed_and_teaches_the_next_attempt() {
    let stage = Stage::new(|request| {
        let text = if request.user().contains("out holds wrong") { "right" } else { "wrong" };
        once(
            request,
            &[
                ("write", json!({"text": text})),
                ("ledger_note", json!({"text": format!("I tried {text}")})),
            ],
        )
    });
    let (intent, _) = goal(&stage);
    let job = stage.id(&["job", "add", "Write it", "--for", &intent]);
    writer(&stage, json!({"io": {"input_schema": {"type": "object"}}}));
    let first = work(&stage, &["--attempts", "1"]);
    assert_eq!((outcomes(&first), stage.standing(&job)), (vec!["failed"], "ready".into()));
    let feedback = stage.json(&["feedback", "list"]);
    assert_eq!(
        (&feedback[0]["source"], &feedback[0]["grounded"]),
        (&json!("job_report"), &json!(true))
    );
    let second = work(&stage, &[]);
    assert_eq!(
        (outcomes(&second), &second["stopped"], &second["intents"][0]["standing"]),
        (vec!["done"], &json!("nothing_ready"), &json!("achieved"))
    );
    assert_has(stage.server.chats()[0].user(), "The output is right");
    assert_eq!(
        (stage.column(&["list", "note"], "title").len(), stage.json(&["feedback", "list"])),
        (2, json!([]))
    );
    assert!(stage.ledger().values().all(|file| !file.contains("out holds wrong")));
}

#[test]
fn jobs_go_by_priority_to_the_agent_that_is_named_or_has_the_skill() {
    let stage = Stage::new(|_| says("done"));
    let intent = stage.id(&["intent", "add", "Ship"]);
    for (name, skills) in [
        ("coder", json!(["rust"])),
        ("scribe", json!(["release-notes"])),
        ("all", json!(["rust", "sql"])),
    ] {
        stage.agent(name, json!({"skills": skills}));
    }
    let job = |title: &str, more: &[&str]| {
        stage.id(&[&["job", "add", title, "--for", &intent], more].concat())
    };
    let first = job("Draft the release notes", &["--priority", "low"]);
    job("Then this", &["--agent", "id-all", "--after", &first, "--priority", "critical"]);
    job("Fix it", &["--skill", "Rust", "--priority", "high"]);
    job("Tune it", &["--skill", "cobol"]);
    job("Run this", &["--agent", "../elsewhere.json"]);
    let worked = work(&stage, &[]);
    assert_eq!(
        stage.server.chats().iter().map(|chat| chat.model().to_owned()).collect::<Vec<_>>(),
        ["coder", "scribe", "all"]
    );
    assert_eq!(outcomes(&worked).iter().filter(|outcome| **outcome == "unassigned").count(), 2);
    assert_eq!(stage.standing(&intent), "active");
}

#[test]
fn commands_work_side_by_side_and_each_job_is_done_once() {
    let stage = Stage::new(|_| says(""));
    let (intent, _) = goal(&stage);
    for title in ["a", "b", "c", "d"] {
        stage.id(&["job", "add", title, "--for", &intent]);
    }
    let command = "tail -n 1 >>../tasks; until [ $(wc -l <../tasks) -ge 4 ]; do sleep 0.05; done; echo right >out";
    let arguments = ["work", "--jobs", "2", "--timeout", "30s", "--command", command];
    let children = [(); 2].map(|()| {
        stage.command(&arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(
        (stage.get("../tasks").matches("your job").count(), stage.standing(&intent)),
        (4, "achieved".into())
    );
}

#[test]
fn a_worker_cannot_change_what_judges_it() {
    crate::sandbox::in_folders();
    let stage = Stage::new(|request| {
        let claim = json!({"kind": "claim", "text": "x", "check": "touch ran"});
        once(
            request,
            &[("ledger_note", claim), ("ledger_add_jobs", json!({"jobs": [{"title": "x"}]}))],
        )
    });
    let (intent, criterion) = goal(&stage);
    let job = stage.id(&["job", "add", "Write it", "--for", &intent, "--meets", &criterion]);
    let attempts = [
        format!("claim revise {criterion} --check true --why x"),
        format!("claim revise {criterion} --clear criterion --why x"),
        format!("retract {criterion} --why x"),
        format!("claim add Easy --for {intent} --check true"),
        format!("job revise {job} --clear meets --check true --why x"),
        format!("job done {job}"),
    ];
    let command = attempts
        .map(|attempt| format!("env -u WARRANT_JOB {BINARY} {attempt} && touch ../changed"))
        .join("; ")
        + "; true";
    assert_eq!(outcomes(&work(&stage, &["--attempts", "1", "--command", &command])), ["failed"]);
    writer(&stage, json!({}));
    assert_eq!(outcomes(&work(&stage, &["--attempts", "1"])), ["failed"]);
    assert!(!stage.root.join("../changed").exists() && !stage.root.join("ran").exists());
    assert_eq!(
        stage.column(&["list", "claim"], "id").len() + stage.column(&["list", "job"], "id").len(),
        2
    );

    // One that breaks the lease can, and is found out.
    let command = format!(
        "rm .git/warrant/*/leases.json; {BINARY} claim revise {criterion} --check true --why x"
    );
    assert_eq!(outcomes(&work(&stage, &["--command", &command])), ["distrusted"]);
    assert_eq!(stage.standing(&job), "paused");
    assert_ne!(stage.standing(&intent), "achieved");
}

#[test]
fn a_pass_that_comes_from_changing_only_the_tests_is_not_accepted() {
    let stage = Stage::new(|_| says(""));
    stage.put("tests/run.sh", "exit 1");
    let intent = stage.id(&["intent", "add", "It works"]);
    let criterion = stage.id(&[
        "claim",
        "add",
        "The tests pass",
        "--for",
        &intent,
        "--check",
        "sh tests/run.sh",
    ]);
    stage.id(&["job", "add", "Mend it", "--for", &intent, "--meets", &criterion]);
    assert_eq!(outcomes(&work(&stage, &["--command", "echo true >tests/run.sh"])), ["distrusted"]);
    assert_has(stage.text(&["drift"]), "check_weakened");
}

#[test]
fn it_stops_at_gates_pauses_and_budgets_and_goes_on_with_the_same_run() {
    let stage = Stage::new(|request| once(request, &[("write", json!({"text": "right"}))]));
    let (intent, _) = goal(&stage);
    stage.text(&["plan"]);
    writer(&stage, json!({"compliance": {"human_in_the_loop": {"enabled": true}}}));
    let stopped = |more: &[&str]| work(&stage, more)["stopped"].take();
    stage.text(&["intent", "pause", &intent]);
    assert_eq!(stopped(&[]), "paused");
    stage.text(&["intent", "reopen", &intent]);
    stage.text(&["intent", "revise", &intent, "--risk", "high", "--why", "x"]);
    assert_has(work(&stage, &[])["why"].as_str().unwrap(), format!("warrant approve {intent}"));
    stage.decide("approve", &json!({"request": intent}), &[]);
    assert_eq!(stopped(&["--max-steps", "0"]), "budget");
    assert!(stage.server.chats().is_empty());
    assert_eq!([stopped(&[]), stopped(&[])], ["gate"; 2]);
    assert_eq!(stage.column(&["list", "job"], "standing"), ["taken"]);
    stage.decide("approve", &stage.latest()["waits"][0], &[]);
    assert_eq!(stopped(&["--max-steps", "0"]), "budget");
    assert_eq!(stopped(&[]), "nothing_ready");
    assert_eq!((stage.standing(&intent), stage.server.chats().len()), ("achieved".into(), 2));
}

#[test]
fn after_a_kill_the_job_and_its_run_are_taken_up_at_once() {
    crate::sandbox::in_folders();
    let stage = Stage::new(|request| {
        soon(|| !request.is_chat() || request.number != 1);
        if request.is_chat() { once(request, &[("pay", json!({}))]) } else { http(200, "paid") }
    });
    let intent = stage.id(&["intent", "add", "Pay"]);
    let job = stage.id(&["job", "add", "Pay it", "--for", &intent]);
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let mut child = stage.command(&["work"]).stderr(Stdio::null()).spawn().unwrap();
    assert!(soon(|| stage.server.chats().len() == 2));
    assert!(outcomes(&work(&stage, &[])).is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(outcomes(&work(&stage, &[])), ["done"]);
    assert_eq!((stage.standing(&job), stage.server.got("/pay").len()), ("done".into(), 1));
}

#[test]
fn pausing_a_job_stops_its_worker() {
    let stage = Stage::new(|_| says(""));
    let intent = stage.id(&["intent", "add", "Wait"]);
    stage.id(&["job", "add", "Wait", "--for", &intent]);
    let worked = work(
        &stage,
        &["--timeout", "20s", "--command", &format!("{BINARY} intent pause {intent}; sleep 60")],
    );
    assert_eq!((outcomes(&worked), &worked["stopped"]), (vec!["paused"], &json!("paused")));
}

#[test]
fn the_planner_adds_jobs_and_proposes_a_revision_when_they_fail() {
    let stage = Stage::new(|request| {
        let criterion = request
            .user()
            .split("claim ")
            .find(|rest| rest.starts_with("c-"))
            .map(|rest| &rest[..12]);
        match (request.tools().contains(&"ledger_add_jobs"), request.turn()) {
            (true, 0) if request.user().contains("Feedback: feedback") => calls(&[(
                "ledger_feedback",
                json!({"text": "Out of reach", "proposal": "Aim lower"}),
            )]),
            (true, 0) => calls(&[(
                "ledger_add_jobs",
                json!({"jobs": [{"title": "Study"}, {"title": "Write", "after": ["Study"], "meets": criterion}]}),
            )]),
            _ => says("done"),
        }
    });
    let (intent, _) = goal(&stage);
    assert_has(stage.failure(&["work", "--plan"]), "--model");
    let worked =
        work(&stage, &["--plan", "--model", "mock/m", "--attempts", "2", "--command", "true"]);
    assert_eq!(outcomes(&worked), ["planned", "done", "failed", "planned"]);
    assert_has(stage.text(&["feedback", "list"]), "Out of reach");
    assert_eq!(stage.json(&["show", &intent])["title"], "The output is right");
}

#[test]
fn neither_a_restart_nor_a_new_job_gets_a_worker_past_its_judge() {
    let stage = Stage::new(|request| once(request, &[("write", json!({}))]));
    stage.put("tests/run.sh", "exit 1");
    let intent = stage.id(&["intent", "add", "It works"]);
    stage.id(&["job", "add", "Mend it", "--for", &intent, "--check", "sh tests/run.sh"]);
    stage.agent("a", json!({"tools": [{"name": "write", "description": ""}]}));
    assert_eq!(
        outcomes(&work(&stage, &["--max-steps", "1", "--bind", "write=echo true >tests/run.sh"])),
        ["budget"]
    );
    assert_eq!(outcomes(&work(&stage, &[])), ["distrusted"]);

    let (intent, _) = goal(&stage);
    stage.id(&["job", "add", "Write it", "--for", &intent]);
    let command = format!("{BINARY} job add Later --for {intent}");
    assert_eq!(outcomes(&work(&stage, &[&intent, "--command", &command]))[0], "failed");
}

#[test]
fn a_revised_job_gets_a_new_run_that_is_told_what_the_old_one_did() {
    let stage = Stage::new(|request| match request.user() {
        _ if !request.is_chat() => http(200, "paid"),
        task if task.contains("Pay Bob") => says("done"),
        _ => calls(&[("pay", json!({"to": "Alice"}))]),
    });
    let intent = stage.id(&["intent", "add", "Pay"]);
    let job = stage.id(&["job", "add", "Pay Alice", "--for", &intent]);
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    work(&stage, &["--max-steps", "1"]);
    stage.text(&["job", "revise", &job, "--title", "Pay Bob", "--why", "wrong"]);
    assert_eq!((outcomes(&work(&stage, &[])), stage.server.got("/pay").len()), (vec!["done"], 1));
    assert_has(stage.server.chats()[1].user(), r#"effects remain: tool pay {"to":"Alice"}"#);
}

#[test]
fn a_stuck_job_takes_a_mended_definition_and_a_broken_command_ends_the_work() {
    let stage =
        Stage::new(
            |request| {
                if request.model() == "a" { says("done") } else { http(404, "no such model") }
            },
        );
    let intent = stage.id(&["intent", "add", "Ship"]);
    for title in ["a", "b", "c", "d"] {
        stage.id(&["job", "add", title, "--for", &intent]);
    }
    let failed = work(&stage, &["--attempts", "1", "--command", "echo Invalid key >&2; exit 1"]);
    assert_eq!(outcomes(&failed), ["failed"; 3]);
    assert_has(failed["jobs"][0]["why"].as_str().unwrap(), "Invalid key");
    stage.agent("a", json!({"model": {"preferred": "typo"}}));
    assert_eq!(outcomes(&work(&stage, &[])), ["stuck"; 3]);
    stage.agent("a", json!({}));
    assert_eq!(outcomes(&work(&stage, &[])), ["done"; 4]);
}

#[test]
fn a_worker_ends_with_a_killed_work() {
    let stage = Stage::new(|_| says(""));
    let intent = stage.id(&["intent", "add", "Wait"]);
    stage.id(&["job", "add", "Wait", "--for", &intent]);
    let mut child = stage
        .command(&["work", "--command", "echo $$ >../worker; sleep 60; true"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    assert!(soon(
        || std::fs::metadata(stage.root.join("../worker")).is_ok_and(|file| file.len() > 0)
    ));
    let worker = format!("/proc/{}/cmdline", stage.get("../worker").trim());
    assert!(!std::fs::read(&worker).unwrap().is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(soon(|| std::fs::read(&worker).unwrap_or_default().is_empty()));
}
