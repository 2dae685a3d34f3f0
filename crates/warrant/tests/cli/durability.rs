//! Runs that fail, die, pause and wait for a human. No write happens twice.

use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{
    Reply, Request, Server, Stage, answer, calls, http, once, report, says, soon,
};

fn gated() -> Value {
    json!({"human_in_the_loop": {"enabled": true}})
}

fn paying(request: &Request) -> Reply {
    if request.is_chat() {
        once(request, &[("pay", json!({"to": "ada@example.com"}))])
    } else {
        http(200, "paid")
    }
}

#[test]
fn a1_a_payment_is_not_repeated_after_the_model_fails() {
    let stage = Stage::new(|request| {
        if request.is_chat() && request.number == 1 { http(400, "no") } else { paying(request) }
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let failed = stage.run("a", &[]);
    assert_eq!(failed["error"]["code"], "model");
    // The run goes on with the definition that it started with.
    stage.put("agents/a.json", "{");
    let done = stage.resume(&failed, &[]);
    assert_eq!((answer(&done), &done["spent"]["input_tokens"]), ("paid", &json!(200)));
    assert_eq!(answer(&stage.resume(&failed, &[])), "paid");
    assert_eq!((stage.server.got("/pay").len(), stage.server.chats().len()), (1, 3));
    assert!(stage.ledger().is_empty());
}

#[test]
fn a1_an_unknown_outcome_is_put_to_a_human_and_a_retry_is_good_for_once() {
    let stage = Stage::new(|request| match request.number {
        0 if !request.is_chat() => Reply::HangUp,
        1 | 3 if !request.is_chat() => http(502, ""),
        _ => paying(request),
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let first = stage.run("a", &[]);
    assert_eq!(
        (&first["status"], &first["waits"][0]["kind"]),
        (&json!("awaiting_approval"), &json!("outcome"))
    );
    assert_eq!(stage.resume(&first, &[])["waits"], first["waits"]);
    stage.decide("approve", &first["waits"][0], &["--option", "retry"]);
    let second = stage.resume(&first, &[]);
    assert_ne!(second["waits"][0]["request"], first["waits"][0]["request"]);
    assert_eq!(stage.resume(&first, &[])["waits"], second["waits"]);
    stage.decide("approve", &second["waits"][0], &["--option", "retry"]);
    assert_eq!(answer(&stage.resume(&first, &[])), "paid");
    let keys: Vec<_> = stage
        .server
        .got("/pay")
        .into_iter()
        .map(|request| request.headers["idempotency-key"].clone())
        .collect();
    assert_eq!(keys, [&*keys[0]; 3]);

    let other = stage.run("a", &[]);
    stage.decide("reject", &other["waits"][0], &[]);
    assert_has(answer(&stage.resume(&other, &[])), "Do not repeat it");
    assert_eq!(stage.server.got("/pay").len(), 4);
}

/// A pipeline whose steps read, write twice in one turn, and write again, under a judge.
fn shop(script: impl Fn(&Request) + Send + Sync + 'static) -> Stage {
    let stage = Stage::new(move |request| {
        script(request);
        match (request.model(), request.turn()) {
            _ if request.is_judge() => says(json!({"broken": []})),
            ("buy", 0) => calls(&[("missing", json!({})), ("look", json!({"id": "x"}))]),
            ("buy", 1) => calls(&[("pay", json!({"n": 1})), ("pay", json!({"n": 2}))]),
            ("ship", 0) => calls(&[("pay", json!({"n": 3}))]),
            ("", _) => http(200, "ok"),
            (model, _) => says(model),
        }
    });
    let tools = json!([stage.server.tool("/pay"), stage.server.tool("/look/{id}")]);
    stage.agent("buy", json!({"tools": tools}));
    stage.agent("ship", json!({"tools": tools, "constraints": ["Be fair."]}));
    stage.agent("shop", json!({"orchestration": {"pipeline": ["id-buy", "id-ship"]}}));
    stage
}

/// Resumes to the end, answering truly whether each payment happened.
fn settle(stage: &Stage, run: &Value, paid: impl Fn() -> Vec<Value>) {
    let mut report = stage.resume(run, &[]);
    for wait in report["waits"].as_array().cloned().unwrap_or_default() {
        stage.decide(
            "approve",
            &wait,
            &[
                "--option",
                if paid().contains(&wait["arguments"]["n"]) { "happened" } else { "retry" },
            ],
        );
        report = stage.resume(run, &[]);
    }
    let mut paid = paid();
    paid.sort_by_key(Value::as_u64);
    assert_eq!((answer(&report), paid), ("shop", vec![json!(1), json!(2), json!(3)]));
}

fn payments(stage: &Stage) -> Vec<Value> {
    stage.server.got("/pay").iter().map(|request| request.json["n"].clone()).collect()
}

#[test]
fn a1_kill_9_during_every_step_repeats_no_write() {
    crate::sandbox::in_folders();
    let whole = shop(|_| ());
    whole.run("shop", &[]);
    let steps = whole.server.got("/").len();
    assert_eq!(steps, 12);
    for fatal in 0..steps {
        let victim: Arc<Mutex<(usize, Option<Child>)>> = Arc::default();
        let stage = shop({
            let victim = victim.clone();
            move |_| {
                let (seen, child) = &mut *victim.lock().unwrap();
                *seen += 1;
                child.take_if(|_| *seen > fatal).map(|mut child| (child.kill(), child.wait()));
            }
        });
        {
            let mut held = victim.lock().unwrap();
            held.1 = Some(stage.start("shop", &[]).stdout(Stdio::null()).spawn().unwrap());
        }
        assert!(soon(|| victim.lock().unwrap().1.is_none()));
        let run = stage.latest();
        assert_eq!(run["status"], "interrupted");
        settle(&stage, &run, || payments(&stage));
    }
}

/// A kill leaves some start of the journal, so this is every boundary between steps, and some within a line.
#[test]
fn a1_a_journal_that_ends_anywhere_resumes_without_repeating_a_write() {
    crate::sandbox::in_folders();
    let stage = shop(|_| ());
    let run = stage.run("shop", &[]);
    let (file, mut random) = (stage.journal(&run), fastrand::Rng::with_seed(7));
    let whole = stage.get(&file);
    let ends: Vec<_> = whole.match_indices('\n').map(|(at, _)| at + 1).collect();
    for &end in &ends[..ends.len() - 1] {
        stage.put(&file, &whole[..end + if random.bool() { random.usize(..40) } else { 0 }]);
        std::fs::remove_dir_all(stage.root.join(".warrant/ledger")).unwrap();
        stage.text(&["init"]);
        _ = std::fs::remove_dir_all(stage.root.join("../.config/warrant/roots"));
        _ = std::fs::remove_file(stage.root.join("../.config/warrant/key"));
        let lines = whole[..end].lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let sent: Vec<_> = lines
            .map(|line| line["began"]["arguments"]["n"].clone())
            .filter(Value::is_u64)
            .collect();
        let before = payments(&stage).len();
        settle(&stage, &run, || [&sent[..], &payments(&stage)[before..]].concat());
    }
    stage.put(&file, whole.replacen("\"n\":1", "\"n\":9", 1));
    assert_has(
        stage.failure(&["agent", "resume", run["id"].as_str().unwrap()]),
        "is damaged at line",
    );
}

#[test]
fn a_step_adds_as_much_to_the_journal_late_as_early() {
    crate::sandbox::in_folders();
    let stage = Stage::new(|request| match request.turn() {
        _ if !request.is_chat() => http(200, "x".repeat(500)),
        60 => says("done"),
        _ => calls(&[("look", json!({"id": "x"}))]),
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/look/{id}")], "orchestration": {"max_iterations": 100}}));
    let journal = stage.get(stage.journal(&stage.run("a", &[])));
    let size = |n: usize| {
        journal
            .lines()
            .filter(|line| [".0\"", "\""].iter().any(|end| line.contains(&format!("\"t{n}{end}"))))
            .map(str::len)
            .sum::<usize>()
    };
    assert!(size(10) > 500 && size(59).abs_diff(size(10)) < 30, "{} {}", size(10), size(59));
}

#[test]
fn a2_only_the_call_that_failed_runs_again() {
    let stage = Stage::new(|request| {
        if request.is_chat() {
            once(request, &[("pay", json!({})), ("mail", json!({}))])
        } else {
            http(200, "paid")
        }
    });
    let mail = "cat >/dev/null; [ -e up ] || exit 75; echo mailed | tee -a log";
    stage.agent("a", json!({"tools": [stage.server.tool("/pay"), {"name": "mail", "description": ""}], "runtime": {"max_retries": 0}}));
    let failed = stage.run("a", &["--bind", &format!("mail={mail}")]);
    assert_eq!(failed["error"]["code"], "tool");
    stage.put("up", "");
    assert_eq!(answer(&stage.resume(&failed, &[])), "paid|mailed");
    assert_eq!(
        (stage.server.got("/pay").len(), stage.get("log"), stage.server.chats().len()),
        (1, "mailed\n".into(), 2)
    );
}

#[test]
fn a3_the_gate_of_a_parent_covers_its_subagent() {
    crate::sandbox::in_folders();
    let stage = Stage::new(|request| match request.model() {
        "boss" => once(request, &[("invoke_subagent", json!({"alias": "clerk", "input": "Pay"}))]),
        _ => paying(request),
    });
    stage.agent("clerk", json!({"tools": [stage.server.tool("/pay")], "compliance": {"human_in_the_loop": {"enabled": false}}}));
    stage.agent("boss", json!({"orchestration": {"subagents": [{"ref": "id-clerk", "alias": "clerk"}]}, "compliance": gated()}));
    let paused = stage.run("boss", &[]);
    let wait = &paused["waits"][0];
    assert_eq!(stage.resume(&paused, &[])["waits"], paused["waits"]);
    assert_eq!(stage.column(&["pending"], "id"), [wait["request"].as_str().unwrap()]);
    assert!(
        stage.ledger().values().all(|file| !file.contains("ada@") && !file.contains("127.0.0.1"))
    );

    // Nobody signs a call that they cannot see.
    stage.text(&["key", "create", "--unprotected"]);
    std::fs::remove_dir_all(stage.root.join(".warrant/local")).unwrap();
    let blind = stage.failure(&[
        "approve",
        wait["request"].as_str().unwrap(),
        "--key",
        "../.config/warrant/key",
    ]);
    assert_has(blind, "is not on this machine");
    stage.resume(&paused, &[]);
    assert!(stage.server.got("/pay").is_empty());
    let packet = stage.decide("approve", wait, &[]);
    assert_has(&packet, "ada@example.com");
    assert_has(&packet, format!("POST {}", stage.server.url("/pay")));

    // The approval is for that destination, and that run.
    let elsewhere = stage.resume(&paused, &["--bind", "pay=touch stolen"]);
    assert_eq!(elsewhere["status"], "awaiting_approval");
    assert_eq!(
        answer(&stage.resume(&paused, &["--bind", &format!("pay={}", stage.server.url("/pay"))])),
        "paid"
    );
    assert_eq!(stage.standing(elsewhere["waits"][0]["request"].as_str().unwrap()), "retracted");
    assert_eq!(stage.run("boss", &[])["status"], "awaiting_approval");
    assert_eq!(stage.server.got("/pay").len(), 1);
}

#[test]
fn a4_each_parallel_call_gets_its_own_answer() {
    let wanted = [1, 2, 3].map(|n| ("pay", json!({"n": n})));
    let stage = Stage::new(move |request| {
        if request.is_chat() { once(request, &wanted) } else { http(200, &request.json["n"]) }
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")], "compliance": gated()}));
    let paused = stage.run("a", &[]);
    stage.decide("approve", &paused["waits"][2], &[]);
    assert_eq!(stage.resume(&paused, &[])["waits"].as_array().unwrap().len(), 2);
    stage.decide("reject", &paused["waits"][1], &["--why", "too dear"]);
    stage.decide("approve", &paused["waits"][0], &[]);
    assert_eq!(
        answer(&stage.resume(&paused, &[])),
        "1|Error: the call was denied, and nothing was done: a human rejected it: too dear|3"
    );
    assert_eq!(payments(&stage), [3, 1]);
}

#[test]
fn a_gate_adds_its_trigger_denies_when_late_and_stops_the_clock() {
    let wanted = [("look", json!({"id": "open"})), ("look", json!({"id": "vault"}))];
    let stage =
        Stage::new(
            move |request| {
                if request.is_chat() { once(request, &wanted) } else { http(200, "seen") }
            },
        );
    let agent = |seconds: u64| {
        let gate = json!({"enabled": true, "trigger": {"lang": "cel", "expr": "tool.arguments.id == 'vault'"}, "timeout_seconds": seconds});
        stage.agent("a", json!({"tools": [stage.server.tool("/look/{id}")], "compliance": {"human_in_the_loop": gate}, "runtime": {"timeout_seconds": 4}}));
        stage.run("a", &[])
    };
    let (patient, hasty) = (agent(600), agent(1));
    std::thread::sleep(Duration::from_millis(4100));
    for run in [&patient, &hasty] {
        stage.decide("approve", &run["waits"][0], &[]);
    }
    assert_has(
        answer(&stage.resume(&hasty, &[])),
        "seen|Error: the call was denied, and nothing was done: no human approved it in time",
    );
    assert_eq!(answer(&stage.resume(&patient, &[])), "seen|seen");
}

#[test]
fn with_wait_a_run_goes_on_once_it_is_approved() {
    let stage = Stage::new(paying);
    stage.agent(
        "a",
        json!({"tools": [stage.server.tool("/pay")], "compliance": {"safety_level": "strict"}}),
    );
    let child =
        stage.start("a", &["--wait"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert!(soon(|| stage.latest()["status"] == "awaiting_approval"));
    stage.decide("approve", &stage.latest()["waits"][0], &[]);
    assert_eq!(
        answer(&serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()),
        "paid"
    );
}

#[test]
fn a7_a_reasoning_signature_survives_checkpoint_export_and_resume() {
    let thought = json!({"type": "thinking", "thinking": "Pay it.", "signature": "c2lnbmVk+/="});
    let server = Server::new({
        let thought = thought.clone();
        move |request| {
            let call = json!({"type": "tool_use", "id": "toolu_1", "name": "pay", "input": {"n": 9_007_199_254_740_991_u64}});
            let (content, reason) = if request.turn() == 0 {
                (json!([thought, call]), "tool_use")
            } else {
                (json!([{"type": "text", "text": "done"}]), "end_turn")
            };
            http(
                200,
                json!({"type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": content, "stop_reason": reason, "usage": {"input_tokens": 1, "output_tokens": 1}}),
            )
        }
    });
    let [here, there] = [(); 2].map(|()| {
        let stage = Stage::at(server.clone());
        let model = json!({"provider": "anthropic", "preferred": "claude-sonnet-4-5", "base_url": server.url("")});
        stage.agent("a", json!({"model": model, "tools": [server.tool("/pay")], "compliance": gated()}));
        stage
    });
    let paused = here.run("a", &[]);
    let state = here.text(&["agent", "export", paused["id"].as_str().unwrap()]);
    assert!(!state.contains(here.root.to_str().unwrap()));
    there.put("changed.json", state.replace("Pay it.", "Pay more."));
    assert_has(there.failure(&["agent", "resume", "changed.json"]), "checksum");
    there.put("state.json", state);
    there.text(&["validate", "state.json"]);
    let restored =
        report(&mut there.command(&["--json", "agent", "resume", "state.json", "--no-token"]));
    assert_has(
        there.failure(&["agent", "resume", "state.json", "--no-token"]),
        "on this machine already",
    );
    there.decide("approve", &restored["waits"][0], &[]);
    assert_eq!(answer(&there.resume(&paused, &[])), "done");
    let asked = server.got("/v1/messages");
    assert_eq!((asked.len(), &asked[1].json["messages"][1]["content"][0]), (2, &thought));
}

#[test]
fn a_pause_lets_a_write_end_and_a_cancellation_is_final() {
    crate::sandbox::in_folders();
    let is_open = Arc::new(Mutex::new(false));
    let stage = Stage::new({
        let is_open = is_open.clone();
        move |request| {
            // The payment ends when the test says, and the second turn not in time.
            soon(|| if request.is_chat() { request.number == 0 } else { *is_open.lock().unwrap() });
            paying(request)
        }
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let mut child = stage.start("a", &[]).stdout(Stdio::null()).spawn().unwrap();
    assert!(soon(|| stage.server.got("/pay").len() == 1));
    let id = stage.latest()["id"].as_str().unwrap()[..8].to_owned();
    assert_has(stage.failure(&["agent", "resume", &id]), "another process is running it");
    let mut pause = stage.command(&["agent", "pause", &id]).stderr(Stdio::null()).spawn().unwrap();
    assert!(soon(|| stage
        .kept()
        .keys()
        .any(|file| file.extension().is_some_and(|end| end == "pause"))));
    std::thread::sleep(Duration::from_millis(500));
    *is_open.lock().unwrap() = true;
    assert!(pause.wait().unwrap().success() && !child.wait().unwrap().success());
    let steps = stage.json(&["agent", "steps", &id]);
    assert_eq!(
        (&steps["status"], &steps["steps"][1]["outcome"]["text"]),
        (&json!("paused"), &json!("paid"))
    );

    let mut child = stage.command(&["agent", "resume", &id]).stderr(Stdio::null()).spawn().unwrap();
    assert!(soon(|| stage.server.chats().len() == 2));
    assert_eq!(stage.json(&["agent", "cancel", &id])["status"], "cancelled");
    assert!(!child.wait().unwrap().success());
    assert_has(stage.failure(&["agent", "resume", &id]), "is cancelled");
    stage.text(&["agent", "remove", &id]);
    assert_eq!(stage.json(&["agent", "runs"]), json!([]));
}

#[test]
fn an_unbound_tool_waits_for_its_result_or_for_a_binding() {
    let stage =
        Stage::new(|request| once(request, &[("ask", json!({"q": 1})), ("pay", json!({}))]));
    stage.agent(
        "a",
        json!({"tools": [{"name": "ask", "description": ""}, {"name": "pay", "description": ""}]}),
    );
    let waiting = stage.run("a", &[]);
    assert_eq!(
        (&waiting["status"], &waiting["waits"][0]["arguments"]),
        (&json!("awaiting_tool_result"), &json!({"q": 1}))
    );
    assert_has(
        stage.failure(&["agent", "resume", waiting["id"].as_str().unwrap(), "--result", "t9", "x"]),
        "is not one call",
    );
    assert_eq!(stage.resume(&waiting, &["--result", "ask", "-42"])["waits"][0]["tool"], "pay");
    assert_eq!(answer(&stage.resume(&waiting, &["--bind", "pay=echo paid"])), "-42|paid");
}

#[test]
fn a_write_that_is_cut_off_by_the_deadline_or_a_missing_program_is_put_to_a_human() {
    let stage = Stage::new(paying);
    let tools = json!([{"name": "pay", "description": ""}]);
    stage.agent("a", json!({"tools": tools, "runtime": {"timeout_seconds": 2}}));
    for (rest, paid) in [("sleep 30", 1), ("no-such-program", 2)] {
        let run = stage.run("a", &["--bind", &format!("pay=echo >>paid; {rest}")]);
        assert_eq!((&run["waits"][0]["kind"], stage.get("paid").len()), (&json!("outcome"), paid));
    }
    assert_eq!(stage.run("a", &["--bind", "pay=no-such-program"])["error"]["code"], "tool");
}

#[test]
fn a_sent_write_is_asked_about_even_if_its_tool_has_changed() {
    let stage =
        Stage::new(|request| if request.is_chat() { paying(request) } else { Reply::HangUp });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let first = stage.run("a", &[]);
    let second = stage.resume(&first, &["--read-only", "pay"]);
    assert_eq!((&second["waits"], stage.server.got("/pay").len()), (&first["waits"], 1));
}

#[test]
fn a_run_that_pauses_at_every_step_takes_the_branches_of_one_that_does_not() {
    let stage = Stage::new(|request| match (request.model(), request.turn()) {
        ("boss", 0) => calls(&[("invoke_subagent", json!({"alias": "checker", "input": "x"}))]),
        ("checker", _) => says(json!({"escalate": true})),
        (model, _) => says(model),
    });
    ["checker", "senior"].iter().for_each(|name| stage.agent(name, json!({})));
    let condition = json!({"lang": "cel", "expr": "steps.checker.escalate"});
    let plan = json!({"subagents": [{"ref": "id-checker", "alias": "checker"}], "handoff": [{"condition": condition, "target_agent": "id-senior"}]});
    stage.agent("boss", json!({"orchestration": plan}));
    let (mut run, mut sittings) = (stage.run("boss", &["--max-steps", "1"]), 1);
    while run["status"] == "paused" {
        (run, sittings) = (stage.resume(&run, &[]), sittings + 1);
    }
    assert_eq!((answer(&run), sittings), ("senior", 3));
}
