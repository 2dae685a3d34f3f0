//! The five ways of handling personal data.

use serde_json::{Value, json};

use crate::audit::entries;
use crate::sandbox::{assert_has, succeed};
use crate::scripted::{Reply, Request, Stage, answer, calls, http, report, says};

const ANA: &str = "ana@example.com";
const CARD: &str = "4111 1111 1111 1111";
const KEY: (&str, &str) = ("WARRANT_DATA_KEY", "0123456789abcdef0123456789abcdef");

/// Looks the customer up, writes to the address that it was given, remembers that, and says so.
fn clerk(request: &Request) -> Reply {
    if !request.is_chat() {
        return http(200, json!({"note": format!("Pays with\n{CARD}")}));
    }
    let to = request.said("user")[0].rsplit(' ').next().unwrap();
    match request.turn() {
        0 => calls(&[("look", json!({"id": "7"}))]),
        1 => calls(&[
            ("mail", json!({"to": to})),
            ("memory_write", json!({"key": "log", "text": format!("Wrote otter mail to {to}")})),
        ]),
        _ => says(format!("Wrote to {to}; ask desk@example.org")),
    }
}

fn desk(mode: &str, more: &Value) -> Stage {
    let stage = Stage::new(clerk);
    let mut compliance = json!({"pii_handling": mode, "audit_log": true});
    compliance.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let mut mail = stage.server.tool("/mail");
    mail["parameters_schema"] =
        json!({"type": "object", "properties": {"to": {"type": "string", "pattern": "@"}}});
    let mut look = stage.server.tool("/look/{id}");
    look["cache_ttl_seconds"] = 60.into();
    let memory = json!([{"scope": "long_term", "key": "log", "content": "", "top_k": 1}]);
    stage.agent("a", json!({"instructions": "Refer people to desk@example.org.", "tools": [look, mail], "memory": memory, "compliance": compliance}));
    stage
}

fn input() -> [&'static str; 2] {
    ["--input", "Write to ana@example.com"]
}

fn seen_by_model(stage: &Stage) -> String {
    stage.server.chats().into_iter().map(|chat| chat.body).collect()
}

#[test]
fn detect_reports_kinds_and_changes_nothing_and_none_does_not_look() {
    for (mode, reports) in [("detect", true), ("none", false)] {
        let stage = desk(mode, &json!({}));
        let output = stage.output(&[&["agent", "run", "a"], &input()[..]].concat());
        let said = String::from_utf8(output.stderr).unwrap();
        assert_has(String::from_utf8(output.stdout).unwrap(), ANA);
        assert_eq!(
            said.contains("the result of `look` holds personal data (1 card)"),
            reports,
            "{said}"
        );
        assert!(!said.contains(ANA));
        let found: Vec<_> = entries(&stage, &[])
            .into_iter()
            .filter_map(|entry| entry.get("found").cloned())
            .collect();
        assert_eq!(
            found,
            if reports { vec![json!({"email": 1}), json!({"card": 1})] } else { vec![] }
        );
    }
}

#[test]
fn anonymize_shows_a_model_placeholders_and_gives_tools_and_humans_the_values_also_after_a_restart()
{
    let stage = desk("anonymize", &json!({"human_in_the_loop": {"enabled": true}}));
    let run = stage.run("a", &input());
    assert_has(stage.decide("approve", &run["waits"][0], &[]), ANA);
    stage.decide("approve", &run["waits"][1], &[]);
    assert_has(
        stage.failure(&["agent", "export", run["id"].as_str().unwrap()]),
        "WARRANT_DATA_KEY",
    );
    let state =
        succeed(stage.command(&["agent", "export", run["id"].as_str().unwrap()]).envs([KEY]));
    let done = stage.resume(&run, &[]);
    let placeholder = answer(&done)
        .strip_prefix("Wrote to ")
        .unwrap()
        .strip_suffix("; ask desk@example.org")
        .unwrap();
    assert!(placeholder.starts_with("[EMAIL_"), "{placeholder}");
    assert_eq!(stage.server.got("/mail")[0].json, json!({"to": ANA}));

    // It remembers her under the same placeholder.
    stage.run("a", &input());
    assert_has(
        stage.server.chats().last().unwrap().said("user")[0],
        format!("otter mail to {placeholder}"),
    );
    let stored = stage.kept().into_iter().filter(|(file, _)| {
        !file.to_string_lossy().contains("/runs/") && !file.to_string_lossy().contains("/calls/")
    });
    for (place, text) in
        stored.chain([("the model".into(), seen_by_model(&stage)), ("a state".into(), state)])
    {
        assert!(!text.contains(ANA) && !text.contains(CARD), "{}", place.display());
    }
}

#[test]
fn a_placeholder_that_stands_for_nothing_is_not_sent() {
    let stage = desk("anonymize", &json!({}));
    stage.run("a", &["--input", "Write to [EMAIL_0123456789ab]"]);
    assert!(stage.server.got("/mail").is_empty());
    assert_has(stage.server.chats()[2].said("tool")[1], "[EMAIL_0123456789ab] stands for nothing");
}

#[test]
fn the_operator_adds_patterns_and_a_subagent_is_covered() {
    let stage = Stage::new(|request| says(request.user()));
    stage.settings("[personal_data]\nstaff = 'E[0-9]{6}'");
    stage.agent("sub", json!({}));
    stage.agent("boss", json!({"orchestration": {"pipeline": ["sub"]}, "compliance": {"pii_handling": "anonymize"}}));
    assert_has(answer(&stage.run("boss", &["--input", "About E123456"])), "About [STAFF_");
    assert!(!seen_by_model(&stage).contains("E123456"));
    stage.settings("[personal_data]\nstaff = '('");
    assert_has(stage.failure(&["agent", "run", "boss", "--input", "x"]), "unsound: staff");
}

#[test]
fn encrypt_stores_nothing_that_can_be_read_without_the_key() {
    let stage = desk("encrypt", &json!({"human_in_the_loop": {"enabled": true}}));
    assert_has(stage.failure(&["agent", "run", "a", "--input", "x"]), "set WARRANT_DATA_KEY");
    let keyed = |arguments: &[&str]| {
        let mut command = stage.command(&[&["--json", "agent"], arguments].concat());
        command.envs([KEY]);
        command
    };
    let mut state = String::new();
    for words in ["First, to ana@example.com", "Then to bo@example.com", "Again ana@example.com"] {
        let run = report(&mut keyed(&["run", "a", "--input", words]));
        let id = run["id"].as_str().unwrap();
        state += &succeed(&mut keyed(&["export", id]));
        assert_has(stage.failure(&["agent", "resume", id]), "WARRANT_DATA_KEY is not set");
        let wrong = keyed(&["resume", id]).env(KEY.0, "x".repeat(32)).output().unwrap();
        assert_has(String::from_utf8(wrong.stderr).unwrap(), "under another key");
        run["waits"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|wait| _ = stage.decide("approve", wait, &[]));
        assert_has(answer(&report(&mut keyed(&["resume", id]))), "@example.com");
    }
    let left = report(&mut keyed(&["run", "a", "--input", "Last, to cy@example.com"]));
    succeed(&mut keyed(&["cancel", left["id"].as_str().unwrap()]));
    // Of two entries, the one that has its words is found.
    assert_has(
        stage.server.chats().iter().rfind(|chat| chat.body.contains("Again")).unwrap().said("user")
            [0],
        "otter mail to ana@",
    );
    for (place, text) in stage.kept().into_iter().chain([("a state".into(), state)]) {
        assert!(
            !["@example.com", CARD, "otter", "Pays with"].iter().any(|word| text.contains(word)),
            "{}",
            place.display()
        );
    }
    assert!(entries(&stage, &[])[1]["data"]["sealed"].is_string());
    assert_has(succeed(&mut keyed(&["audit", "show"])), "First, to ana@example.com");
}

#[test]
fn reject_stops_at_personal_data_and_stores_none() {
    let stage = desk("reject", &json!({}));
    assert_has(
        stage.failure(&[&["agent", "run", "a"], &input()[..]].concat()),
        "the input holds personal data (1 email)",
    );
    assert!(stage.server.got("/").is_empty());
    let run = stage.run("a", &["--input", "Write to desk@example.org"]);
    assert_eq!((&run["status"], &run["error"]["code"]), (&json!("failed"), &json!("pii")));

    let talker = Stage::new(|_| says(format!("Try {ANA} today")));
    talker.agent("a", json!({"compliance": {"pii_handling": "reject"}}));
    let said = talker.failure(&["agent", "run", "a", "--input", "Go", "--stream"]);
    assert_has(&said, "a model's reply holds personal data");
    let all = [seen_by_model(&stage), said]
        .into_iter()
        .chain(stage.kept().into_values())
        .chain(talker.kept().into_values());
    assert!(!all.into_iter().any(|text| text.contains(ANA) || text.contains(CARD)));
}

#[test]
fn a_region_binds_judges_and_embeddings_too() {
    let (stage, abroad) = (
        Stage::new(|request| says(if request.is_judge() { "{\"broken\": []}" } else { "ok" })),
        Stage::new(|_| says("no")),
    );
    let settings = |more: &str| {
        let providers = format!(
            "[providers.far]\nbase_url = \"{}\"\n[providers.mock]\nbase_url = \"{}\"\nregions = [\"EU\"]",
            abroad.server.url("/v1"),
            stage.server.url("/v1")
        );
        stage.put("../.config/warrant/agents.toml", format!("{more}\n{providers}"));
    };
    let memory =
        json!([{"scope": "task", "key": "k", "content": "seed", "embedding_model": "far/e"}]);
    let evaluation = json!({"judge_model": "far/j", "test_cases": [{"id": "1", "input": "Go"}]});
    stage.agent("a", json!({"constraints": ["Be kind."], "memory": memory, "evaluation": evaluation, "compliance": {"data_residency": "EU"}}));
    settings("");
    assert_eq!(answer(&stage.run("a", &[])), "ok");
    assert_has(
        stage.failure(&["agent", "eval", "a", "--judge", "far/j"]),
        "far/j is not known to be in the region EU",
    );
    settings("judge = \"far/j\"");
    assert_has(
        stage.failure(&["agent", "run", "a", "--input", "Go"]),
        "not known to be in the region EU",
    );
    assert!(abroad.server.got("/").is_empty());
}

#[test]
fn a_card_that_is_a_number_in_json_is_kept_out_of_the_log() {
    let stage = Stage::new(|_| says("Noted"));
    stage.agent("a", json!({"compliance": {"pii_handling": "anonymize", "audit_log": true}}));
    stage.run("a", &["--input", r#"{"card": 4111111111111111}"#]);
    let log = stage.text(&["agent", "audit", "show"]);
    assert!(log.contains("[CARD_") && !log.contains("4111111111111111"), "{log}");
}
