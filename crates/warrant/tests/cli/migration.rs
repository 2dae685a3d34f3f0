//! Moving a run between machines, and going on from another platform's state.

use std::time::Duration;

use serde_json::{Value, json};
use warrant_aaif::handoff;

use crate::pair::Pair;
use crate::sandbox::assert_has;
use crate::scripted::{Stage, answer, http, says};
use crate::served::Served;

impl Pair {
    /// Returns the id of a run that has reserved here, and awaits approval to pay.
    fn waiting(&self) -> String {
        let run = self.here.run("a", &["--user", "ana"]);
        run["waits"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|wait| _ = self.here.decide("approve", wait, &[]));
        let run = self.here.resume(&run, &[]);
        assert_eq!(run["waits"][0]["tool"], "pay");
        run["id"].as_str().unwrap().into()
    }

    fn leave(&self, id: &str, more: &[&str]) -> Value {
        _ = std::fs::remove_file(self.here.root.join("state.json"));
        self.here.text(
            &[&["agent", "migrate", id, "--to", "there", "--file", "state.json"], more].concat(),
        );
        self.here.get("state.json").parse().unwrap()
    }

    /// Takes a receipt from there to here, and returns the run's status then.
    fn settle(&self, id: &str, state: &Value) -> Value {
        let receipt = self.there.text(&["agent", "receipt", state["state_id"].as_str().unwrap()]);
        self.here.json(&["agent", "settle", id, "--receipt", &receipt])["status"].clone()
    }

    /// Approves the payment on one machine, and sees the run finish with all that it had.
    #[track_caller]
    fn finish(&self, stage: &Stage, served: Option<&Served>, id: &str) {
        let run = json!({"id": id});
        let at = |status| {
            served.map_or_else(
                || stage.resume(&run, &[]),
                |served| served.run_that_is(status, &run["id"]),
            )
        };
        stage.decide("approve", &at("awaiting_approval")["waits"][0], &[]);
        self.assert_done_once(&at("completed"));
    }
}

#[test]
fn a_run_that_awaits_approval_moves_by_file_and_lives_once() {
    let pair = Pair::new();
    let (id, served) = (pair.waiting(), Served::start(&pair.there, &["--agents"]));
    let state = pair.leave(&id, &[]);
    assert_eq!(
        (&state["status"], &state["approval_request"]["pending_action"]["tool_name"]),
        (&json!("migrating"), &json!("pay"))
    );
    assert_eq!(state["memory_snapshot"].as_array().unwrap().len(), 2);
    assert_has(pair.here.failure(&["agent", "resume", &id]), "is on its way to there");
    assert_has(pair.here.failure(&["agent", "settle", &id, "--force"]), "its token is good until");

    assert_eq!(served.post("/api/restore", &state).json()["id"], id);
    pair.finish(&pair.there, Some(&served), &id);
    pair.there.text(&["agent", "remove", &id]);
    assert_has(served.post("/api/restore", &state).body, "has been taken already");
    assert_eq!(pair.settle(&id, &state), "moved");
    assert_has(pair.here.failure(&["agent", "resume", &id]), "has moved to there");
    assert_has(pair.here.text(&["agent", "audit", "show", &id]), "\"status\":\"moved\"");
}

#[test]
fn a_changed_expired_or_misdirected_state_is_refused_and_its_source_carries_on() {
    let (pair, stranger) = (Pair::new(), Pair::new());
    let id = pair.waiting();
    let refusal = |stage: &Stage, text: &str, reseals: bool, more: &[&str]| {
        stage.put("state.json", text);
        reseals.then(|| stage.text(&["agent", "seal", "-i", "state.json"]));
        stage.failure(&[&["agent", "resume", "state.json"], more].concat())
    };
    let state = pair.leave(&id, &[]);
    let (text, mut bare) = (state.to_string(), state.clone());
    bare["provenance"].as_object_mut().unwrap().remove("migration_token");
    assert_has(
        refusal(&pair.there, &text.replace("lasting", "changed"), false, &[]),
        "has changed since its token",
    );
    assert_has(
        refusal(&pair.there, &text.replace("lasting", "changed"), true, &["--no-token"]),
        "has changed since its token",
    );
    assert_has(refusal(&pair.there, &bare.to_string(), true, &[]), "has no migration token");
    assert_has(refusal(&pair.there, &text[..text.len() / 2], false, &[]), "is not valid");
    assert_has(refusal(&pair.there, &text, false, &["--user", "bo"]), "another user's session");
    assert_has(refusal(&stranger.there, &text, false, &[]), "no peer signed");
    stranger
        .there
        .settings(&format!("[peers.x]\nkey = \"{}\"", pair.here.text(&["agent", "key"]).trim()));
    assert_has(refusal(&stranger.there, &text, false, &[]), "is for another platform");
    pair.there.text(&["agent", "revoke", "."]);
    assert_has(refusal(&pair.there, &text, false, &[]), "is not granted");

    let forged = stranger.there.text(&["agent", "receipt", state["state_id"].as_str().unwrap()]);
    for receipt in [forged, pair.there.text(&["agent", "receipt", "another"])] {
        assert_has(
            pair.here.failure(&["agent", "settle", &id, "--receipt", &receipt]),
            "not its receipt",
        );
    }
    assert_eq!(pair.settle(&id, &state), "paused");
    assert_has(refusal(&pair.there, &text, false, &[]), "has been called off");

    let brief = pair.leave(&id, &["--valid-for", "1"]);
    std::thread::sleep(Duration::from_millis(1100));
    assert_has(refusal(&pair.there, &brief.to_string(), false, &[]), "has expired");
    assert_eq!(pair.here.json(&["agent", "settle", &id, "--force"])["status"], "paused");
    assert_eq!(pair.there.json(&["agent", "runs"]), json!([]));
    pair.finish(&pair.here, None, &id);
}

#[test]
fn a_run_can_come_back() {
    let pair = Pair::new();
    let id = pair.waiting();
    pair.there.put("in.json", pair.leave(&id, &[]).to_string());
    assert_has(pair.there.failure(&["agent", "resume", "in.json"]), "awaiting_approval");
    pair.there.text(&["agent", "migrate", &id, "--to", "here", "--file", "out.json"]);
    pair.here.put("in.json", pair.there.get("out.json"));
    assert_has(pair.here.failure(&["agent", "resume", "in.json"]), "awaiting_approval");
    pair.finish(&pair.here, None, &id);
}

#[test]
fn a_run_does_not_leave_its_region_or_an_answer_behind() {
    let pair = Pair::new();
    let run = pair.here.run("a", &[]);
    let migrate = |run: &Value| {
        pair.here.failure(&[
            "agent",
            "migrate",
            run["id"].as_str().unwrap(),
            "--to",
            "there",
            "--file",
            "s.json",
        ])
    };
    pair.here.decide("reject", &run["waits"][0], &[]);
    assert_has(migrate(&run), "has been answered");

    let settings = pair.here.get("../.config/warrant/agents.toml") + "regions = [\"EU\"]";
    pair.here.put("../.config/warrant/agents.toml", settings);
    pair.here.agent("eu", json!({"compliance": {"data_residency": "EU"}}));
    assert_has(
        migrate(&pair.here.run("eu", &["--max-steps", "0"])),
        "there is not known to be in the run's region",
    );
}

#[test]
fn a_stream_is_taken_only_whole_unchanged_once_and_over_tls() {
    let pair = Pair::new();
    let (id, address) =
        (pair.waiting(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    // It stands behind a proxy that has that name.
    let mut served = Served::start(
        &pair.there,
        &["--agents", "--origin", "https://there.example", "--port", &address.port().to_string()],
    );
    served.host = address.to_string();
    let state = pair.leave(&id, &[]);
    let whole = handoff::write(state.clone());
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let send = |host: &str, body: &str| {
        served.send(
            "POST /api/handoff",
            &[("host", host), ("content-type", handoff::MEDIA_TYPE)],
            body,
        )
    };
    assert_has(send(&served.host, &whole).body, "only over TLS");
    let without = |n: usize| [&lines[..n], &lines[n + 1..]].concat().concat();
    let error = "{\"type\":\"handoff_error\",\"code\":\"x\",\"message\":\"stop\"}\n";
    let token = state["provenance"]["migration_token"].as_str().unwrap();
    for (body, said) in [
        (without(lines.len() - 1), "cut off"),
        (whole[..whole.len() - 20].into(), "not JSON"),
        (without(lines.len() - 1) + error, "was called off"),
        (whole.clone() + error, "was called off"),
        (without(0), "does not start"),
        (whole.replace("\"index\":0", "\"index\":1"), "lacks chunk 0"),
        (without(lines.len() - 2), "has changed"),
        (whole.replace("lasting", "changed"), "has changed"),
        (lines[0].replace(token, "a.b.c") + "not even JSON\n", "no peer signed"),
    ] {
        assert_has(send("there.example", &body).body, said);
    }
    assert_eq!(pair.there.json(&["agent", "runs"]), json!([]));
    let racers = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(|| send("there.example", &whole.replace('\n', "\r\n")).status))
            .map(|one| one.join().unwrap())
    });
    assert_eq!(racers.iter().filter(|&&status| status == 200).count(), 1, "{racers:?}");
    pair.finish(&pair.there, Some(&served), &id);
}

fn foreign(stage: &Stage, members: Value, more: &[&str]) -> Value {
    let mut state = json!({"sc_standard": "SC-006", "state_id": format!("s{}", fastrand::u64(..)), "agent_id": "id-a", "checkpoint_at": "2027-01-01T00:00:00Z", "status": "paused"});
    state
        .as_object_mut()
        .unwrap()
        .extend(serde_json::from_value::<serde_json::Map<_, _>>(members).unwrap());
    stage.put("state.json", state.to_string());
    assert_has(
        stage.failure(&["agent", "resume", "state.json", "--no-token"]),
        "its checksum is absent",
    );
    stage.text(&["agent", "seal", "-i", "state.json"]);
    crate::scripted::report(
        &mut stage
            .command(&[&["--json", "agent", "resume", "state.json", "--no-token"], more].concat()),
    )
}

#[test]
fn another_platforms_pending_calls_are_made_unless_a_write_may_have_been() {
    let stage = Stage::new(|request| {
        if request.is_chat() {
            says(request.said("tool").join("|"))
        } else {
            http(200, &request.path)
        }
    });
    stage.agent(
        "a",
        json!({"tools": (["/look/{id}", "/mail", "/pay"].map(|path| stage.server.tool(path)))}),
    );
    let call = |tool: &str, status: &str| json!({"id": tool, "tool_name": tool, "arguments": {"id": "7"}, "status": status});
    let stale = json!({"format": 1, "state_id": "earlier", "agent": "a", "definitions": "", "is_sealed": false, "body": ""});
    let pending =
        json!([call("look", "in_flight"), call("mail", "pending"), call("pay", "in_flight")]);
    let run = foreign(
        &stage,
        json!({"iteration": 3, "pending_tool_calls": pending, "x-warrant": stale}),
        &[],
    );
    assert_eq!(
        (&run["waits"][0]["kind"], &run["waits"][0]["tool"]),
        (&json!("outcome"), &json!("pay"))
    );
    stage.decide("approve", &run["waits"][0], &["--option", "happened"]);
    assert_has(answer(&stage.resume(&run, &[])), "/look/7|/mail|A human confirms");
    assert_eq!(["/look", "/mail", "/pay"].map(|path| stage.server.got(path).len()), [1, 1, 0]);

    let asked = json!({"status": "awaiting_approval", "approval_request": {"pending_action": {"tool_name": "pay", "arguments": {}}}});
    assert_eq!(foreign(&stage, asked, &[])["waits"][0]["kind"], "approval");
    assert_eq!(foreign(&stage, json!({"iteration": 10}), &[])["error"]["code"], "max_iterations");
}

#[test]
fn another_platforms_conversation_is_cut_from_its_start_and_its_sessions_stay_their_users() {
    let stage = Stage::new(|request| says(request.user()));
    stage.settings("[models.\"mock/a\"]\nwindow = 1000");
    let memory = ["session", "user", "long_term"]
        .map(|scope| json!({"scope": scope, "key": scope, "content": ""}));
    stage.agent("a", json!({"memory": memory}));
    let said = |n: usize| json!({"role": "assistant", "content": format!("turn {n}. {}", "x".repeat(400))});
    let item = |scope: &str, key: &str, left: i64| json!({"scope": scope, "key": key, "content": format!("kept in {key} for {left}"), "ttl_remaining_seconds": left});
    let snapshot = [
        item("session", "session", 0),
        item("user", "user", 0),
        item("long_term", "long_term", 60),
        item("long_term", "long_term", -1),
        item("task", "undeclared", 0),
    ];
    let conversation: Value = [json!({"role": "user", "content": "the question"})]
        .into_iter()
        .chain((0..10).map(said))
        .collect();
    let state = json!({"conversation": conversation, "memory_snapshot": snapshot, "variables": {"count": 3}});
    let parts = [
        "the question",
        "turn 9.",
        "turn 6.",
        "long_term for 60",
        "undeclared",
        "\"count\":3",
        "in session",
        "in user",
        "turn 5.",
        "for -1",
    ];
    for (more, known) in [(&[][..], 6), (&["--user", "ana"], 8)] {
        let run = foreign(&stage, state.clone(), more);
        assert_eq!(
            parts.map(|part| answer(&run).contains(part)),
            std::array::from_fn(|n| n < known),
            "{run}"
        );
    }
}

#[test]
fn a_pipeline_goes_on_at_its_step_and_says_where_it_is() {
    let stage = Stage::new(|request| says(format!("{}({})", request.model(), request.user())));
    ["one", "two", "three"].iter().for_each(|name| stage.agent(name, json!({})));
    stage
        .agent("a", json!({"model": null, "orchestration": {"pipeline": ["one", "two", "three"]}}));
    let paused = stage.run("a", &["--max-steps", "1"]);
    let state: Value =
        stage.text(&["agent", "export", paused["id"].as_str().unwrap()]).parse().unwrap();
    assert_eq!(
        state["pipeline_position"],
        json!({"current_step": "two", "completed_steps": ["one"], "remaining_steps": ["three"]})
    );

    let standard = ["pipeline_position", "subagent_states", "conversation"]
        .map(|key| (key, state[key].clone()));
    assert_eq!(
        answer(&foreign(&stage, standard.into_iter().collect(), &[])),
        "three(two(one(Go)))"
    );
    assert_eq!(stage.server.chats().len(), 3);
}

#[test]
fn a_run_that_is_on_its_way_is_not_cancelled_and_meets_the_hooks_of_its_new_machine() {
    let pair = Pair::new();
    for (stage, hook) in [(&pair.here, "true"), (&pair.there, "echo not here; false")] {
        let mut definition: Value = stage.get("agents/a.json").parse().unwrap();
        definition["agent"]["events"] = json!({"on_tool_call": "vet"});
        stage.put("agents/a.json", definition.to_string());
        stage.text(&["agent", "grant", ".", "--bind", &format!("hook:vet={hook}")]);
    }
    let id = pair.waiting();
    let state = pair.leave(&id, &[]);
    for verb in ["cancel", "remove"] {
        assert_has(pair.here.failure(&["agent", verb, &id]), "is on its way to there");
    }
    pair.there.put("in.json", state.to_string());
    assert_has(pair.there.text(&["agent", "resume", "in.json"]), "a hook refused the call");
    assert!(pair.here.server.got("/pay").is_empty());

    // Whoever has the key knows what has been taken, wherever the runs are kept.
    std::fs::remove_dir_all(pair.there.root.join("../.local")).unwrap();
    assert_eq!(pair.settle(&id, &state), "moved");
}

#[test]
fn a_call_that_was_sent_elsewhere_is_sent_again_only_within_the_rules_here() {
    let stage = Stage::new(|request| says(request.said("tool").join("|")));
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    let call =
        json!({"id": "1", "tool_name": "pay", "arguments": {"sum": 500}, "status": "in_flight"});
    let rule = ["--call-rule", "tool.arguments.sum < 100"];
    let run = foreign(&stage, json!({"pending_tool_calls": [call]}), &rule);
    stage.decide("approve", &run["waits"][0], &["--option", "retry"]);
    assert_has(answer(&stage.resume(&run, &[])), "was refused");
    assert!(stage.server.got("/pay").is_empty());
}
