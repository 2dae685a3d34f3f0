//! `serve --agents`: queues, triggers, intake, and agents as MCP tools.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::assert_has;
use crate::scripted::{Stage, http, once, says, soon};
use crate::served::Served;

fn echoing() -> Stage {
    Stage::new(|request| match request.body.contains("`condition`") {
        true => says(json!({"holds": request.user().contains("urgent!")})),
        false => says(request.user()),
    })
}

/// Its model answers an input that has `slow` in it only once the flag is set.
fn holding() -> (Stage, Arc<AtomicBool>) {
    let released = Arc::<AtomicBool>::default();
    let seen = released.clone();
    let stage = Stage::new(move |request| {
        if !request.is_chat() {
            return http(200, "paid");
        }
        soon(|| seen.load(SeqCst) || request.turn() == 0 || !request.user().contains("slow"));
        once(request, &[("pay", json!({"for": request.user()}))])
    });
    (stage, released)
}

fn serve(stage: &Stage) -> Served {
    Served::start(stage, &["--agents"])
}

fn on(stage: &Stage, name: &str, trigger: &Value) {
    stage.agent(name, json!({"events": {"triggers": [trigger]}}));
}

fn runs(served: &Served) -> Vec<Value> {
    served.get("/api/runs?limit=1000").json().as_array().unwrap().clone()
}

fn cel(expr: &str) -> Value {
    json!({"lang": "cel", "expr": expr})
}

#[test]
fn a_run_is_sync_async_or_one_of_a_batch() {
    let stage = echoing();
    stage.agent("a", json!({"io": {"input_schema": {"type": "string"}}}));
    stage.agent("later", json!({"runtime": {"async_execution": true, "queue": "night"}}));
    let served = serve(&stage);
    let run = served.post("/api/start", &json!({"agent": "a", "input": "hi"})).json();
    assert_eq!(
        (&run["output"], &run["queue"], &run["by"]),
        (&json!("hi"), &json!("default"), &json!("browser"))
    );
    let run = served.post("/api/start", &json!({"agent": "id-later", "input": "soon"})).json();
    assert!(run["output"].is_null() && run["queue"] == "night", "{run}");
    assert_eq!(served.run_that_is("completed", &run["id"])["output"], "soon");
    let batch = served.post("/api/batch", &json!({"agent": "a", "inputs": ["1", "2", "3"]})).json();
    assert_eq!([0, 1, 2].map(|n| batch[n]["output"].as_str().unwrap()), ["1", "2", "3"]);
    served.run_that_is(
        "completed",
        &stage.json(&["agent", "run", "a", "--input", "x", "--detach"])["id"],
    );

    for (request, said) in [
        (json!({"agent": "a", "inputs": ["fits", 2]}), "input 2: "),
        (json!({"agent": "a", "inputs": vec!["x"; 1001]}), "at most 1000"),
        (json!({"agent": "a", "inputs": ["x"], "queue": "nigh"}), "no queue `nigh`"),
        (json!({"agent": "../agents/a.json", "inputs": ["x"]}), "no agent in agents/"),
    ] {
        assert_has(served.post("/api/batch", &request).body, said);
    }
    assert_eq!(runs(&served).len(), 6);
    let metrics = served.get("/metrics").body;
    assert_has(&metrics, "aaif_agent_run_total{status=\"success\"} 6\n");
    assert_has(
        &metrics,
        "aaif_agent_llm_tokens_total{model=\"later\",provider=\"mock\",type=\"input\"} 100\n",
    );
}

#[test]
fn only_a_server_that_is_told_to_runs_agents_and_only_for_a_token_that_may() {
    let stage = echoing();
    on(&stage, "a", &json!({"type": "webhook", "webhook_path": "/in"}));
    let plain = Served::start(&stage, &[]);
    assert_has(plain.post("/hooks/in", &json!({})).body, "serve --agents");
    let served = serve(&stage);
    assert_has(stage.failure(&["serve", "--agents", "--port", "0"]), "another process serves");
    let [reader, hooks] = [&["r"][..], &["h", "--webhooks"]].map(|more| {
        format!("Bearer {}", stage.text(&[&["token", "create"], more].concat()).trim())
    });
    let status =
        |line: &str, token: &str| served.send(line, &[("authorization", token)], "{}").status;
    for path in ["start", "batch", "fire", "steer", "receipt", "intake", "restore", "handoff"] {
        assert_eq!(
            ["", &reader, &hooks].map(|token| status(&format!("POST /api/{path}"), token)),
            [401, 403, 403],
            "{path}"
        );
    }
    assert_eq!(["", &reader, &hooks].map(|token| status("GET /metrics", token)), [401, 200, 403]);
    assert!(runs(&served).is_empty());
    assert_eq!(["", &reader, &hooks].map(|token| status("POST /hooks/in", token)), [401, 403, 202]);
}

#[test]
fn webhooks_events_messages_and_handoffs_start_the_agents_whose_filters_hold() {
    let stage = echoing();
    on(
        &stage,
        "hook",
        &json!({"type": "webhook", "webhook_path": "/triggers/pr", "filter": cel("action == 'opened'")}),
    );
    on(
        &stage,
        "event",
        &json!({"type": "event", "event_name": "paid", "filter": {"lang": "jsonpath", "expr": "$[?(@.sum > 5)]"}}),
    );
    on(&stage, "message", &json!({"type": "message", "filter": "it is pressing"}));
    on(&stage, "taker", &json!({"type": "agent_handoff", "filter": cel("input.contains('bill')")}));
    on(&stage, "manual", &json!({"type": "manual", "filter": cel("input == 'now'")}));
    stage.agent("strict", json!({"events": {"triggers": [{"type": "message", "filter": "any"}]}, "compliance": {"safety_level": "strict"}}));
    stage.agent("giver", json!({"orchestration": {"handoff": [{"condition": {"lang": "always"}, "target_agent": "taker"}]}}));
    let served = serve(&stage);
    let hook =
        |body: &str| served.send("POST /hooks/triggers/pr", &[("x-github-delivery", "1")], body);
    assert_eq!(
        [
            hook(r#"{"action": "closed"}"#).status,
            hook("{").status,
            served.post("/hooks/other", &json!({})).status
        ],
        [200, 400, 404]
    );
    let [first, again] = [(); 2].map(|()| hook(r#"{"action": "opened"}"#).json()[0]["run"].clone());
    assert_eq!(
        (&served.run_that_is("completed", &first)["input"], &again),
        (&json!({"action": "opened"}), &first)
    );

    let fire = |kind: &str, name: &str, payload: Value| {
        let fired = served
            .post("/api/fire", &json!({"type": kind, "name": name, "payload": payload}))
            .json();
        assert!(fired.as_array().unwrap().len() <= 1, "{fired}");
        fired[0]["run"].clone()
    };
    assert!(
        [
            fire("event", "paid", json!({"sum": 5})),
            fire("event", "other", json!({"sum": 6})),
            fire("agent_handoff", "", json!("hi"))
        ]
        .iter()
        .all(Value::is_null)
    );
    served.run_that_is("completed", &fire("event", "paid", json!({"sum": 6})));
    served.run_that_is("completed", &fire("agent_handoff", "", json!("my bill")));
    served.run_that_is("completed", &fire("message", "", json!("urgent!")));
    assert_eq!(
        served.run_that_is("cancelled", &fire("message", "", json!("hello")))["error"]["code"],
        "filtered"
    );
    assert_eq!(
        ["now", "later"].map(|input| served
            .post("/api/start", &json!({"agent": "manual", "input": input}))
            .status),
        [200, 422]
    );
    for (input, model) in [("my bill", "taker"), ("hello", "giver")] {
        stage.run("giver", &["--input", input]);
        assert_eq!(stage.server.chats().last().unwrap().model(), model);
    }
}

#[test]
fn a_schedule_fires_each_time_once_across_restarts_with_the_defaults_of_its_input() {
    let stage = echoing();
    let io =
        json!({"input_schema": {"type": "object", "properties": {"dry_run": {"default": false}}}});
    for (name, expr) in [("wet", "$[?(@.dry_run == false)]"), ("dry", "$[?(@.dry_run == true)]")] {
        let trigger = json!({"type": "schedule", "schedule": "*/2 * * * * *", "filter": {"lang": "jsonpath", "expr": expr}});
        stage.agent(name, json!({"io": io, "events": {"triggers": [trigger]}}));
    }
    let began = std::time::Instant::now();
    while began.elapsed() < Duration::from_secs(5) || stage.server.chats().len() < 2 {
        let _served = serve(&stage);
        std::thread::sleep(Duration::from_millis(300));
    }
    let all = stage.json(&["agent", "runs", "-n", "100"]);
    let all = all.as_array().unwrap();
    assert!((2..=began.elapsed().as_secs() / 2 + 1).contains(&(all.len() as u64)), "{all:?}");
    assert!(all.iter().all(|run| run["agent"] == "wet" && run["by"] == "schedule"));
    assert_eq!(stage.server.chats()[0].user(), r#"{"dry_run":false}"#);
}

#[test]
fn a_changed_file_starts_an_agent_which_does_not_start_itself() {
    let stage = Stage::new(|request| once(request, &[("stamp", json!({}))]));
    let trigger = json!({"type": "file_change", "filter": cel("path.startsWith('inbox/')")});
    stage.agent("a", json!({"tools": [{"name": "stamp", "description": "s"}], "events": {"triggers": [trigger]}}));
    stage.put("inbox/old", "was there");
    stage.put(".gitignore", "*.log");
    let served = Served::start(
        &stage,
        &["--agents", "--bind", "stamp=test -e inbox/new && date >>inbox/new"],
    );
    ["inbox/new", "inbox/.hidden", "inbox/x.log", "other"]
        .iter()
        .for_each(|path| stage.put(path, "1"));
    let inputs = || {
        stage
            .server
            .chats()
            .iter()
            .filter(|chat| chat.turn() == 0)
            .map(|chat| chat.user().to_owned())
            .collect::<Vec<_>>()
    };
    assert!(soon(|| runs(&served).first().is_some_and(|run| run["status"] == "completed")));
    std::thread::sleep(Duration::from_millis(1500));
    std::fs::remove_file(stage.root.join("inbox/new")).unwrap();
    assert!(soon(|| inputs().len() >= 2));
    stage.put("inbox/old", "changed");
    assert!(soon(|| inputs().len() >= 3));
    let wanted = [("new", "created"), ("new", "removed"), ("old", "modified")];
    assert_eq!(
        inputs(),
        wanted
            .map(|(name, change)| json!({"path": format!("inbox/{name}"), "change": change})
                .to_string())
    );
}

#[test]
fn no_change_is_lost_to_a_restart_or_to_a_run_that_only_reads() {
    let released = Arc::<AtomicBool>::default();
    let own = released.clone();
    let stage = Stage::new(move |_| says(soon(|| own.load(SeqCst))));
    on(&stage, "a", &json!({"type": "file_change", "filter": cel("path == 'inbox'")}));
    let served = serve(&stage);
    stage.put("inbox", "1");
    assert!(soon(|| stage.server.chats().len() == 1));
    stage.put("inbox", "22");
    released.store(true, SeqCst);
    assert!(soon(|| runs(&served).iter().filter(|run| run["status"] == "completed").count() == 2));
    assert!(served.terminate());

    stage.put("inbox", "333");
    let served = serve(&stage);
    assert!(soon(|| stage.server.chats().len() == 3));
    assert!(served.terminate());
    let served = serve(&stage);
    std::thread::sleep(Duration::from_millis(1200));
    assert_eq!(runs(&served).len(), 3);
}

#[test]
fn a_queue_has_its_width_and_a_run_in_it_can_be_paused_cancelled_and_resumed() {
    let (stage, released) = holding();
    stage.settings("[queues]\nnarrow = 1");
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let served = serve(&stage);
    let start = |input: &str, queue: &str| {
        served
            .post(
                "/api/start",
                &json!({"agent": "a", "input": input, "queue": queue, "wait": false}),
            )
            .json()["id"]
            .clone()
    };
    let [first, second, third] = ["slow", "2", "3"].map(|input| start(input, "narrow"));
    served.run_that_is("completed", &start("4", "default"));
    served.run_that_is("running", &first);
    let steer = |id: &Value, action: &str| {
        served.post("/api/steer", &json!({"id": id, "action": action, "wait": true})).json()["status"].clone()
    };
    assert_eq!(
        [steer(&second, "cancel"), steer(&third, "pause"), steer(&first, "pause")],
        ["cancelled", "paused", "paused"]
    );
    released.store(true, SeqCst);
    assert_eq!([steer(&third, "resume"), steer(&first, "resume")], ["completed"; 2]);
    let paid: BTreeSet<_> =
        stage.server.got("/pay").iter().map(|request| request.json["for"].to_string()).collect();
    assert_eq!((paid.len(), stage.server.got("/pay").len(), paid.contains("\"2\"")), (3, 3, false));
}

#[test]
fn a_restart_neither_loses_nor_doubles_an_accepted_run() {
    crate::sandbox::in_folders();
    for is_killed in [true, false] {
        let (stage, released) = holding();
        stage.agent(
            "a",
            json!({"tools": [stage.server.tool("/pay")], "runtime": {"concurrency": 4}}),
        );
        let request = json!({"agent": "a", "inputs": (0..30).map(|n| format!("slow {n}")).collect::<Value>(), "wait": false}).to_string();
        let submit = |served: &Served, request: &str| {
            served.send("POST /api/batch", &[("idempotency-key", "k")], request)
        };
        let ids = |batch: Value| {
            batch.as_array().unwrap().iter().map(|run| run["id"].clone()).collect::<Vec<_>>()
        };
        let served = serve(&stage);
        let accepted = ids(submit(&served, &request).json());
        assert!(soon(|| stage.server.chats().len() == 8));
        if is_killed {
            drop(served)
        } else {
            assert!(served.terminate())
        }
        assert_eq!(stage.column(&["agent", "runs", "-n", "50"], "status"), ["queued"; 30]);

        released.store(true, SeqCst);
        let served = serve(&stage);
        assert_eq!(ids(submit(&served, &request).json()), accepted);
        assert_has(
            submit(&served, &request.replace("slow", "other")).body,
            "used with another input",
        );
        accepted.iter().for_each(|id| _ = served.run_that_is("completed", id));
        let paid: BTreeSet<_> =
            stage.server.got("/pay").into_iter().map(|request| request.body).collect();
        assert_eq!((paid.len(), stage.server.got("/pay").len(), runs(&served).len()), (30, 30, 30));
    }
}

#[test]
fn a_served_run_goes_on_by_itself_once_its_human_or_its_caller_has_answered() {
    crate::sandbox::in_folders();
    let stage = Stage::new(|request| {
        if request.is_chat() {
            once(request, &[(request.tools()[0], json!({}))])
        } else {
            http(200, "paid")
        }
    });
    stage.agent(
        "gated",
        json!({"tools": [stage.server.tool("/pay")], "compliance": {"safety_level": "strict"}}),
    );
    stage.agent("asks", json!({"tools": [{"name": "ask", "description": "a"}]}));
    let run = serve(&stage).post("/api/start", &json!({"agent": "gated"})).json();
    let served = serve(&stage);
    stage.decide("approve", &run["waits"][0], &[]);
    assert_eq!(served.run_that_is("completed", &run["id"])["output"], "paid");

    let run = served.post("/api/start", &json!({"agent": "asks"})).json();
    assert_eq!(served.post("/api/steer", &json!({"id": run["id"], "action": "resume", "results": {"ask": "42"}, "wait": true})).json()["output"], "42");
    stage.text(&["agent", "revoke", "."]);
    assert_has(served.post("/api/start", &json!({"agent": "gated"})).body, "is not granted");
}

#[test]
fn intake_negotiates_and_gives_a_definition_no_grant() {
    let stage = echoing();
    stage.agent("own", json!({}));
    let served = Served::start(&stage, &["--agents", "--allow-host", &stage.server.host]);
    let offer = |id: &str, more: Value| {
        let mut agent = json!({"name": id, "goal": "g", "model": {"provider": "custom", "provider_id": "mock", "preferred": "m"}});
        agent
            .as_object_mut()
            .unwrap()
            .extend(serde_json::from_value::<serde_json::Map<_, _>>(more).unwrap());
        served
            .post("/api/intake", &json!({"sc_standard": "SC-006", "agent_id": id, "agent": agent}))
    };
    let start = |agent: &str| served.post("/api/start", &json!({"agent": agent, "input": "hi"}));
    let lacking = |level: &str| json!({"required_capabilities": ["model.vision", "io.async"], "compliance": {"safety_level": level}});
    let rejected = offer("g", lacking("regulated"));
    assert_eq!(
        (rejected.status, &rejected.json()["unsupported"], start("g").status),
        (409, &json!(["model.vision"]), 422)
    );
    assert_has(stage.text(&["agent", "audit", "show"]), "\"refused\"");
    assert_eq!(
        (&offer("g", lacking("standard")).json()["verdict"], &start("g").json()["output"]),
        (&json!("degraded"), &json!("hi"))
    );

    let needy = offer(
        "g",
        json!({"tools": [stage.server.tool("/t")], "events": {"triggers": [{"type": "message"}]}}),
    )
    .json();
    assert_eq!((&needy["verdict"], &needy["ready"]), (&json!("accepted"), &json!(false)));
    assert_has(needy["warnings"].to_string(), "does not fire: no trusted key");
    assert_has(start("g").body, "is not granted");
    let employer = json!({"orchestration": {"pipeline": ["own"]}});
    assert_has(offer("boss", employer).body, "would employ an agent of agents/");
    assert_has(offer("own", json!({})).body, "has that id or name");
    assert_has(
        offer("bad", json!({"goal": 1})).json()["error"].as_str().unwrap(),
        "the definition:1",
    );
    assert_eq!(served.get("/api/agents").json().as_array().unwrap().len(), 2);
    assert_eq!(stage.git("status --porcelain agents -uall"), "?? agents/own.json\n");
}

#[test]
fn an_agent_is_an_mcp_tool() {
    let stage = echoing();
    stage.agent("Plain one", json!({}));
    stage.agent("typed", json!({"io": {"input_schema": {"type": "object", "required": ["n"]}}}));
    let served = serve(&stage);
    let ask = |method: &str, params: Value| {
        served
            .post(
                "/mcp/agents",
                &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            )
            .json()["result"]
            .clone()
    };
    let tools = ask("tools/list", json!({}))["tools"].clone();
    assert_eq!(
        [0, 1, 2].map(|n| tools[n]["name"].as_str().unwrap()),
        ["plain_one", "typed", "run_status"]
    );
    let call = |name: &str, arguments: Value| {
        ask("tools/call", json!({"name": name, "arguments": arguments}))
    };
    assert_eq!(call("plain_one", json!({"input": "hi"}))["content"][0]["text"], "hi");
    assert_eq!(call("typed", json!({"n": 1}))["content"][0]["text"], r#"{"n":1}"#);
    assert_eq!(call("typed", json!({}))["isError"], true);
    assert_eq!(call("plain_one", json!({"inptu": "hi"}))["isError"], true);
    assert_eq!(
        call("run_status", json!({"id": stage.latest()["id"]}))["content"][0]["text"],
        r#"{"n":1}"#
    );
}

#[test]
fn the_manifest_and_the_report_are_public_and_follow_from_the_build_and_a_corpus() {
    let stage = echoing();
    let served = serve(&stage);
    let [manifest, report] = ["manifest", "conformance"].map(|name| {
        served.send(&format!("GET /.well-known/aaif-{name}.json"), &[("authorization", "")], "")
    });
    stage.put("manifest.json", &manifest.body);
    stage.put("report.json", &report.body);
    stage.text(&["validate", "manifest.json", "report.json"]);
    let (platform, claims) = (&manifest.json()["platform"], &report.json()["claims"]);
    assert_eq!([&platform["aaif_conformance_level"], &claims[6]["level"]], ["Stateful"; 2]);
    assert_eq!(claims[6]["test_suite"]["passed"], claims[6]["test_suite"]["total"]);
    assert_eq!(platform["capabilities"]["compliance"]["data_residency_regions"], json!(["global"]));
    assert_eq!(platform["intake_endpoint"]["url"], format!("http://{}/api/intake", served.host));

    stage.agent("a", json!({}));
    ["valid", "invalid"]
        .iter()
        .for_each(|part| stage.put(format!("corpus/{part}/a.json"), stage.get("agents/a.json")));
    assert_has(stage.failure(&["agent", "conformance", "corpus"]), "failed: invalid/a.json");
    let claims = &Served::start(&stage, &["--corpus", "corpus"])
        .get("/.well-known/aaif-conformance.json")
        .json()["claims"];
    assert_eq!((&claims[0]["test_suite"]["passed"], &claims[1]), (&json!(1), &Value::Null));
    stage.put("corpus/invalid/a.json", "{}");
    assert_eq!(
        stage.json(&["agent", "conformance", "corpus"])["claims"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_request_that_is_refused_starts_nothing_and_one_that_starts_anything_is_not_refused() {
    let stage = echoing();
    let hook = json!({"triggers": [{"type": "webhook", "webhook_path": "/in"}]});
    stage.agent("a", json!({"events": hook}));
    stage.agent("picky", json!({"events": hook, "io": {"input_schema": {"type": "array"}}}));
    let served = serve(&stage);
    let batch = |inputs: &[&str]| {
        let body = json!({"agent": "a", "inputs": inputs}).to_string();
        served.send("POST /api/batch", &[("idempotency-key", "k")], &body).status
    };
    assert_eq!(
        [batch(&["1"]), batch(&["2", "3"]), batch(&["1", "3"]), batch(&["1"])],
        [200, 422, 422, 200]
    );
    assert_eq!(runs(&served).len(), 1);
    assert_eq!(served.post("/hooks/in", &json!({})).status, 202);
}

#[test]
fn a_run_stays_queued_while_the_server_lacks_a_grant_or_the_budget() {
    let (stage, _) = holding();
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let id = &stage.json(&["agent", "run", "a", "--input", "x", "--detach"])["id"];
    stage.text(&["agent", "revoke", "."]);
    let poor = Served::start(&stage, &["--agents", "--max-steps", "1"]);
    let resume = json!({"id": id, "action": "resume", "wait": true});
    assert_eq!(poor.post("/api/steer", &resume).json()["status"], "queued");
    stage.text(&["agent", "grant", ".", "--allow-host", &stage.server.host]);
    assert!(soon(|| stage.server.got("/pay").len() == 1));
    poor.run_that_is("queued", id);
    assert_has(poor.post("/api/start", &json!({"agent": "a"})).body, "is spent");
    assert!(poor.terminate());
    serve(&stage).run_that_is("completed", id);
    assert_eq!(stage.server.got("/pay").len(), 1);
}

#[test]
fn a_time_that_has_fired_does_not_fire_again_once_its_run_is_removed() {
    let stage = echoing();
    let soon_after = jiff::Timestamp::now() + Duration::from_secs(2);
    let schedule = soon_after.strftime("%S %M %H * * *").to_string();
    on(&stage, "a", &json!({"type": "schedule", "schedule": schedule}));
    let served = serve(&stage);
    assert!(soon(|| stage.latest()["status"] == "completed"));
    assert!(served.terminate());
    stage.text(&["agent", "remove", stage.latest()["id"].as_str().unwrap()]);
    let served = serve(&stage);
    served.post("/api/start", &json!({"agent": "a", "input": "later"}));
    assert_eq!(runs(&served).len(), 1);
}
