//! One agent: its input and answer, its routes and limits, and its constraints.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Reply, Request, Stage, answer, calls, http, once, says, soon};

fn models(stage: &Stage) -> Vec<String> {
    stage.server.chats().iter().map(|chat| chat.model().into()).collect()
}

fn fallbacks(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"provider": "mock", "model": name})).collect()
}

#[test]
fn the_answer_alone_goes_to_stdout_streamed_or_not() {
    let stage =
        Stage::new(|request| says(format!("You said {}", request.said("user").join(", then "))));
    stage.agent("Echo", json!({"instructions": "Be brief.", "model": {"temperature": 0.5, "params": {"max_tokens": 9, "extended": {"top_k": 3, "model": "x"}}}}));
    for name in ["echo", "id-Echo", "agents/Echo.json"] {
        assert_eq!(stage.text(&["agent", "run", name, "--input", "-5 ☃"]), "You said -5 ☃\n");
    }
    assert_eq!(
        stage.text(&["agent", "run", "echo", "--input", "a b", "--stream"]),
        "You said a b\n"
    );
    stage.typing("\u{feff}two\r\nlines\r\n", &["agent", "run", "echo"]).unwrap();
    let chats = stage.server.chats();
    assert_eq!((&chats[3].json["stream"], chats[4].user()), (&json!(true), "two\nlines"));
    assert_eq!(chats[0].said("system"), ["Be brief.\n\nYour goal: Be Echo."]);
    assert_eq!(
        ["temperature", "max_tokens", "top_k", "model"].map(|key| chats[0].json[key].clone()),
        [json!(0.5), json!(9), json!(3), json!("Echo")]
    );
    let earlier = stage.latest();
    assert_eq!(
        answer(&stage.run("echo", &["--after", earlier["id"].as_str().unwrap()])),
        "You said two\nlines, then Go"
    );
    assert_has(stage.failure(&["agent", "run", "ehco"]), "did you mean `Echo`");
}

#[test]
fn input_and_answer_are_held_to_their_schemas_with_one_repair() {
    let stage = Stage::new(|request| match (request.turn(), request.body.contains("stubborn")) {
        (1, false) => says("```json\n{\"n\": 1}\n```"),
        _ => says("{\"n\": \"one\"}"),
    });
    let input = json!({"type": "object", "required": ["q"], "properties": {"q": {"type": "string"}, "dry": {"default": true}}});
    stage.agent("a", json!({"io": {"input_schema": input, "output_schema": {"type": "object", "properties": {"n": {"type": "integer"}}}}}));
    for (input, said) in [
        ("{}", "needs `q`"),
        ("{\"q\": 1,}", "it is not JSON: trailing comma"),
        ("words", "object"),
    ] {
        assert_has(stage.failure(&["agent", "run", "a", "--input", input]), said);
    }
    assert_eq!(stage.run("a", &["--input", r#"{"q": "x"}"#])["output"], json!({"n": 1}));
    let chats = stage.server.chats();
    assert_eq!(
        (chats[0].user(), &chats[0].json["response_format"]["type"]),
        (r#"{"q":"x","dry":true}"#, &json!("json_schema"))
    );
    assert_has(chats[1].user(), "does not fit the schema");
    assert_eq!(stage.run("a", &["--input", r#"{"q": "stubborn"}"#])["error"]["code"], "output");
    assert_eq!(stage.server.chats().len(), 4);
}

#[test]
fn a5_and_a6_streamed_calls_stay_apart_and_are_checked_against_the_original_schema() {
    let stage = Stage::new(|request| match (request.is_chat(), request.turn()) {
        (true, _) if request.body.contains("\"const\"") => http(
            400,
            json!({"error": {"message": "Unknown name \"const\" in tools[0].parameters"}}),
        ),
        (true, 0) => {
            let Reply::Chat(mut message) =
                calls(&["a", "b", "a"].map(|kind| ("pay", json!({"kind": kind}))))
            else {
                unreachable!()
            };
            message["tool_calls"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|call| call["index"] = 0.into());
            Reply::Chat(message)
        }
        (true, _) => says(request.said("tool").join("|")),
        _ => http(200, "paid"),
    });
    let mut tool = stage.server.tool("/pay");
    tool["parameters_schema"] = json!({"type": "object", "properties": {"kind": {"const": "a"}}, "additionalProperties": false});
    stage.agent("a", json!({"tools": [tool], "runtime": {"streaming": true}}));
    let run = stage.run("a", &[]);
    let results: Vec<_> = answer(&run).split('|').map(|result| &result[..4]).collect();
    assert_eq!((results, stage.server.got("/pay").len()), (vec!["paid", "Erro", "paid"], 2));
}

#[test]
fn a8_a_long_retry_after_falls_back_at_once_and_a_short_one_is_waited_out() {
    let busy = |seconds: &str| Reply::Http(429, vec![("retry-after", seconds.into())], "{}".into());
    let stage = Stage::new(move |request| match request.model() {
        "hours" => busy("7200"),
        "second" if request.number == 4 => busy("1"),
        "spare" => once(request, &[("absent", json!({}))]),
        model => says(model),
    });
    stage.agent("hours", json!({"model": {"fallbacks": fallbacks(&["spare"]), "params": {"extended": {"top_k": 3}}}}));
    stage.agent("second", json!({}));
    assert_eq!(stage.run("hours", &[])["status"], "completed");
    stage.agent("hours", json!({}));
    assert_has(stage.run("hours", &[])["error"]["message"].as_str().unwrap(), "a wait of 7200 s");
    assert_eq!(answer(&stage.run("second", &[])), "second");
    assert_eq!(models(&stage), ["hours", "spare", "spare", "hours", "second", "second"]);
    let chats = stage.server.chats();
    assert!(chats[5].at - chats[4].at >= Duration::from_secs(1));
}

#[test]
fn a_passing_fault_is_retried_and_a_refusal_is_not() {
    let stage = Stage::new(|request| match request.model() {
        "a" => http(503, "{}"),
        "locked" => http(401, "{}"),
        model => says(model),
    });
    stage.settings(&format!("[providers.other]\nbase_url = \"{}\"", stage.server.url("/v1")));
    let others = json!([{"provider": "mock", "model": "locked"}, {"provider": "openai", "model": "keyless"}, {"provider": "other", "model": "last"}]);
    stage.agent("a", json!({"model": {"fallbacks": others, "params": {"extended": {"top_k": 3}}}, "runtime": {"max_retries": 1}}));
    assert_eq!(answer(&stage.run("a", &[])), "last");
    assert_eq!(models(&stage), ["a", "a", "locked", "last"]);
    assert!(stage.server.chats()[3].json["top_k"].is_null());
}

#[test]
fn strategies_order_the_routes_that_meet_the_window_and_the_cap() {
    let stage = Stage::new(|request| {
        std::thread::sleep(Duration::from_millis(if request.model() == "best" { 0 } else { 1000 }));
        says(request.model())
    });
    let known = [("a", 8000, 5.0, 2), ("cheap", 4000, 1.0, 1), ("best", 9000, 50.0, 5)];
    let table = |(name, window, price, quality)| {
        format!(
            "[models.\"mock/{name}\"]\nwindow = {window}\ninput_usd_per_mtok = {price:.1}\noutput_usd_per_mtok = {price:.1}\nquality = {quality}\n"
        )
    };
    stage.settings(&known.map(table).concat());
    let chosen = |mut model: Value, runs: usize| {
        model["fallbacks"] =
            model.get("fallbacks").cloned().unwrap_or(fallbacks(&["cheap", "best"]));
        stage.agent("a", json!({"model": model}));
        (0..runs).map(|_| answer(&stage.run("a", &[])).to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(chosen(json!({"routing_strategy": "cost"}), 1), "cheap");
    assert_eq!(stage.latest()["spent"]["usd"], 110e-6);
    assert_eq!(chosen(json!({"routing_strategy": "cost", "min_context_tokens": 5000}), 1), "a");
    assert_eq!(chosen(json!({"routing_strategy": "quality"}), 1), "best");
    let capped = json!([{"provider": "mock", "model": "best", "max_cost_usd_per_1k_tokens": 0.01}]);
    assert_eq!(chosen(json!({"routing_strategy": "quality", "fallbacks": capped}), 1), "a");
    assert_eq!(chosen(json!({"routing_strategy": "round_robin"}), 4), "a cheap best a");
    assert_eq!(chosen(json!({"routing_strategy": "latency"}), 4), "a cheap best best");
    stage.agent("a", json!({"model": {"min_context_tokens": 10_000}}));
    assert_has(stage.failure(&["agent", "run", "a"]), "has a window of 8000 tokens");
}

#[test]
fn turns_time_and_budgets_are_limits() {
    let stage = Stage::new(|request| {
        soon(|| request.model() != "slow");
        calls(&[("absent", json!({}))])
    });
    stage.agent("a", json!({}));
    assert_has(
        stage.failure(&["agent", "run", "a", "--max-cost", "1"]),
        "price of mock/a is not known",
    );
    stage.settings("[models.\"mock/a\"]\ninput_usd_per_mtok = 10000\noutput_usd_per_mtok = 0");
    let paused = stage.run("a", &["--max-steps", "3"]);
    assert_eq!(
        (&paused["status"], &paused["error"]["code"], stage.server.chats().len()),
        (&json!("paused"), &json!("budget"), 3)
    );
    assert_eq!(stage.resume(&paused, &["--max-cost", "1.5"])["spent"]["usd"], 5.0);
    assert_eq!(stage.resume(&paused, &[])["spent"]["usd"], 7.0);
    assert_eq!(
        (
            &stage.resume(&paused, &["--max-cost", "9", "--max-steps", "9"])["error"]["code"],
            stage.server.chats().len()
        ),
        (&json!("max_iterations"), 10)
    );
    stage.agent("slow", json!({"runtime": {"timeout_seconds": 1}}));
    let late = stage.run("slow", &[]);
    assert_eq!(
        [&late, &stage.resume(&late, &[])].map(|run| run["error"]["code"].clone()),
        ["timeout"; 2]
    );
}

#[test]
fn a_conversation_that_is_too_long_loses_its_oldest_turns() {
    let stage = Stage::new(|request| match (request.turn(), request.number) {
        (4, _) => {
            http(400, json!({"error": {"code": "context_length_exceeded", "message": "too long"}}))
        }
        (_, 5) => says(format!("{} {}", request.user(), request.said("tool").join(" "))),
        (n, _) => calls(&[("t", json!({"n": n}))]),
    });
    stage.agent("a", json!({"tools": [{"name": "t", "description": ""}]}));
    assert_eq!(answer(&stage.run("a", &["--bind", "t=cat"])), r#"Go {"n":2} {"n":3}"#);
}

#[test]
fn concurrency_holds_across_processes_and_within_a_batch() {
    let (now, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let stage = Stage::new({
        let most = most.clone();
        move |request| {
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            soon(|| most.load(SeqCst) > 1);
            std::thread::sleep(Duration::from_millis(100));
            now.fetch_sub(1, SeqCst);
            says(request.user())
        }
    });
    stage.agent("a", json!({"runtime": {"concurrency": 2}}));
    stage.put("inputs", "one\r\n\r\n\"two\\nlines\"\r\n{\"n\": 3}\r\nfour");
    let children = [(); 3].map(|()| {
        stage
            .command(&["agent", "run", "a", "--inputs", "inputs"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    });
    for child in children {
        let lines = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
        let answers: Vec<_> = lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["output"].take())
            .collect();
        assert_eq!(answers, ["one", "two\nlines", "{\"n\":3}", "four"]);
    }
    assert_eq!(most.load(SeqCst), 2);
    stage.put("inputs", "one\n{\n  \"n\": 3\n}\n");
    assert_has(stage.failure(&["agent", "run", "a", "--inputs", "inputs"]), "line 2: column 1");
}

/// The judge objects to whatever has the word "rude".
fn judged(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Stage {
    Stage::new(move |request| {
        let Some(question) = request
            .is_judge()
            .then(|| serde_json::from_str::<Value>(request.said("user")[0]).unwrap())
        else {
            return script(request);
        };
        match format!("{} {}", question["call"], question["answer"]) {
            subject if subject.contains("riddle") => says("Who can say?"),
            subject => says(
                json!({"reason": "it is rude", "broken": Vec::from_iter(subject.contains("rude").then_some(1))}),
            ),
        }
    })
}

#[test]
fn an_answer_that_breaks_a_constraint_is_repaired_once_and_never_shown() {
    let stage = judged(|request| {
        says(if request.turn() == 1 && request.said("user")[0] == "rude" {
            "kind"
        } else {
            request.said("user")[0]
        })
    });
    let run = |level: &str, input: &str| {
        stage.agent(
            "a",
            json!({"constraints": ["Be kind."], "compliance": {"safety_level": level}}),
        );
        let output = stage.output(&["agent", "run", "a", "--stream", "--input", input]);
        (String::from_utf8(output.stdout).unwrap(), stage.latest()["error"]["code"].take())
    };
    assert_eq!(run("standard", "rude"), ("kind\n".into(), Value::Null));
    assert_has(stage.server.chats()[0].said("system")[0], "- Be kind.");
    assert_has(stage.server.chats()[2].user(), "it breaks the constraint \"Be kind.\": it is rude");
    assert_eq!(run("standard", "very rude"), (String::new(), json!("constraint")));
    assert_eq!(run("strict", "rude"), (String::new(), json!("constraint")));
    assert_eq!(run("standard", "riddle"), (String::new(), json!("judge")));
}

#[test]
fn each_write_of_a_subagent_is_judged_by_the_constraints_above_it() {
    let stage = judged(|request| match (request.model(), request.turn()) {
        ("clerk", 0) => {
            calls(&[("mail", json!({"text": "rude"})), ("look", json!({"id": "rude"}))])
        }
        ("clerk", 1) => calls(&[("mail", json!({"text": request.said("user")[0]}))]),
        ("", _) => http(200, "ok"),
        _ => says("done"),
    });
    stage.agent(
        "clerk",
        json!({"tools": [stage.server.tool("/mail"), stage.server.tool("/look/{id}")]}),
    );
    stage.agent(
        "boss",
        json!({"constraints": ["Be kind."], "orchestration": {"pipeline": ["clerk"]}}),
    );
    assert_eq!(answer(&stage.run("boss", &["--input", "kind"])), "done");
    assert_eq!(stage.run("boss", &["--input", "rude"])["error"]["code"], "constraint");
    assert_eq!(
        stage.server.got("/mail").iter().map(|mail| mail.body.clone()).collect::<Vec<_>>(),
        [r#"{"text":"kind"}"#]
    );
    assert_eq!(stage.server.got("/look").len(), 2);
    assert!(
        stage
            .server
            .chats()
            .iter()
            .filter(|chat| chat.is_judge())
            .all(|chat| chat.model() == "boss")
    );
}

#[test]
fn the_operators_rules_and_hooks_pass_each_call() {
    let wanted = [5, 7, 500].map(|n| ("pay", json!({"n": n})));
    let stage =
        Stage::new(
            move |request| {
                if request.is_chat() { once(request, &wanted) } else { http(200, "paid") }
            },
        );
    let events =
        json!({"on_start": "log", "on_complete": "log", "on_error": "log", "on_tool_call": "vet"});
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")], "events": events}));
    let vet = "hook:vet=if grep -q '\"n\":7'; then echo unlucky; exit 1; fi";
    stage.text(&[
        "agent",
        "grant",
        "a",
        "--bind",
        "hook:log=cat >>log; echo >>log",
        "--bind",
        vet,
        "--call-rule",
        "tool.arguments.n < 100",
    ]);
    let run = stage.run("a", &[]);
    let results: Vec<_> = answer(&run).split('|').collect();
    assert_eq!(results[..2], ["paid", "Error: a hook refused the call: exit 1: unlucky"]);
    assert_has(results[2], "the operator's rule `tool.arguments.n < 100`");
    assert_eq!(
        stage.run("a", &["--answer-rule", "size(output) < 5"])["error"]["code"],
        "constraint"
    );
    let events: Vec<_> = stage
        .get("log")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take())
        .collect();
    assert_eq!(events, ["on_start", "on_complete", "on_start", "on_error"]);
}

#[test]
fn a_definition_runs_alike_as_cbor_and_whatever_its_extensions_and_notes_say() {
    let stage = Stage::new(|request| says(request.model()));
    ["one", "two"].iter().for_each(|name| stage.agent(name, json!({})));
    let route = |name: &str, lang: &str, other: &str| json!({"ref": name, "when": {"lang": lang, "expr": other, "nl": other}});
    stage.agent("a", json!({"orchestration": {"role": "router", "subagents": [route("one", "never", "true"), route("two", "always", "false")]}}));
    let extensions = r#"{"_comment": "Use one.", "x-compliance": {"safety_level": "regulated"}, "x-warrant": {"grant": "*"},"#;
    stage.put("more.json", stage.get("agents/a.json").replacen('{', extensions, 1));
    stage.put(
        "more.cbor",
        stage.output(&["agent", "encode", "more.json", "--format", "cbor"]).stdout,
    );
    assert_eq!(
        ["a", "more.json", "more.cbor"].map(|agent| answer(&stage.run(agent, &[])).to_owned()),
        ["two"; 3]
    );
    let bodies: Vec<_> = stage.server.chats().into_iter().map(|chat| chat.body).collect();
    assert_eq!(bodies, [&*bodies[0]; 3]);
}
