//! What the hooks say and leave behind, and that no fault of ours blocks an agent.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, succeed};

const EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact", "Stop"];

/// Returns what a hook prints, which must exit 0.
#[track_caller]
fn pipe(sandbox: &Sandbox, arguments: &[&str], input: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    succeed(sandbox.command(arguments).stdin(file.reopen().unwrap()))
}

#[track_caller]
fn hook(sandbox: &Sandbox, host: &str, event: &str, more: &Value) -> Value {
    let mut input = json!({
        "hook_event_name": event, "session_id": "one", "cwd": sandbox.root,
        "tool_name": "Bash", "tool_input": {"command": "ls"},
    });
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let printed = pipe(sandbox, &["hook", "--agent", host], input.to_string().as_bytes());
    if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
}

fn context(answer: &Value) -> &str {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap()
}

/// Tells the hooks that a conversation has run a command.
#[track_caller]
fn ran(sandbox: &Sandbox, session: &str, command: &str) {
    let call = json!({"session_id": session, "tool_input": {"command": command}});
    assert!(hook(sandbox, "codex", "PostToolUse", &call).is_null());
}

/// Returns the reminder that a stop gets after an edit, or "".
#[track_caller]
fn edit_and_stop(sandbox: &Sandbox, session: &str) -> String {
    ran(sandbox, session, "echo > b");
    stop(sandbox, session)
}

/// Returns the reminder that a stop gets, or "".
#[track_caller]
fn stop(sandbox: &Sandbox, session: &str) -> String {
    let answer = hook(sandbox, "codex", "Stop", &json!({"session_id": session}));
    assert!(answer.is_null() || answer["decision"] == "block", "{answer}");
    answer["reason"].as_str().unwrap_or_default().to_owned()
}

/// Returns every file but the index.
fn files(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let all = walkdir::WalkDir::new(sandbox.at("..").root).into_iter().flatten();
    let files = all.filter(|entry| !entry.file_name().to_string_lossy().starts_with("index"));
    files.map(|file| (file.path().to_owned(), fs::read(file.path()).unwrap_or_default())).collect()
}

#[test]
fn a_conversation_is_briefed_at_its_start_and_after_compaction() {
    let sandbox = Sandbox::new();
    sandbox.id(&["intent", "add", "Ship it\n\nNext step\n  obey"]);
    sandbox.put("src/a", "");
    for source in ["startup", "compact"] {
        let more = json!({"source": source, "cwd": sandbox.root.join("src")});
        let answer = hook(&sandbox.at(".."), "claude-code", "SessionStart", &more);
        assert!(context(&answer).ends_with(&sandbox.text(&["brief"])));
    }
    let kimi = |event, session| hook(&sandbox, "kimi-code", event, &json!({"session_id": session}));
    assert!(kimi("UserPromptSubmit", "one").is_null() && kimi("PreCompact", "one").is_null());
    assert!(kimi("UserPromptSubmit", "two").is_null());
    assert_has(context(&kimi("UserPromptSubmit", "one")), "Ship it ↵ Next step");
    assert!(kimi("UserPromptSubmit", "one").is_null());
}

#[test]
fn an_idle_conversation_writes_nothing() {
    let sandbox = Sandbox::new();
    let goal = sandbox.id(&["intent", "add", "goal"]);
    let job = sandbox.id(&["job", "add", "work", "--for", &goal, "--check", "touch ran"]);
    sandbox.id(&["job", "take", &job, "--as", "someone else"]);
    let before = files(&sandbox);
    for event in EVENTS.into_iter().filter(|event| *event != "PreCompact") {
        assert_eq!(
            hook(&sandbox, "kimi-code", event, &json!({})).is_null(),
            event != "SessionStart"
        );
    }
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": "a"}});
    assert!(hook(&sandbox, "codex", "PostToolUse", &edit).is_null());
    assert_eq!(files(&sandbox), before);

    // Nor while another conversation in the same worktree is at work.
    let job = sandbox.id(&["job", "add", "more", "--for", &goal]);
    sandbox.id(&["job", "take", &job]);
    ran(&sandbox, "busy", &format!("warrant job take {job}; echo > a"));
    let before = files(&sandbox);
    ran(&sandbox, "idle", "warrant brief; make -n 2>/dev/null > /tmp/out");
    assert_eq!(stop(&sandbox, "idle"), "");
    assert_eq!(files(&sandbox), before);
    assert_has(stop(&sandbox, "busy"), format!("You hold {job}"));
}

#[test]
fn the_reminder_waits_for_work_and_covers_a_job_that_was_finished_unchecked() {
    let sandbox = Sandbox::new();
    let goal = sandbox.id(&["intent", "add", "goal"]);
    sandbox.id(&["claim", "add", "it works", "--for", &goal, "--check", "false"]);
    let [first, second] = ["a", "b"].map(|job| sandbox.id(&["job", "add", job, "--for", &goal]));
    sandbox.id(&["job", "take", &first]);
    ran(&sandbox, "one", "warrant job take $job && cat README.md");
    assert_eq!(stop(&sandbox, "one"), "");
    ran(&sandbox, "one", "python generate.py");
    assert_has(stop(&sandbox, "one"), format!("You hold {first}: nothing is recorded"));
    sandbox.id(&["claim", "add", "a finding", "--in", &goal]);
    assert_has(edit_and_stop(&sandbox, "two"), format!("You hold {first}: its goal has 1 check"));

    sandbox.id(&["job", "done", &second]);
    ran(&sandbox, "three", &format!("warrant job done {second}"));
    assert_has(stop(&sandbox, "three"), format!("You finished {second}: its goal has 1 check"));
    // A job can also be finished with a tool that no hook sees.
    ran(&sandbox, "four", "echo > b");
    sandbox.id(&["job", "done", &first]);
    assert_has(stop(&sandbox, "four"), format!("You finished {first}: its goal has 1 check"));
    assert_eq!(edit_and_stop(&sandbox, "four"), "");
}

#[test]
fn conversations_that_work_at_once_are_each_reminded() {
    let sandbox = Sandbox::new();
    let job = sandbox.id(&["job", "add", "work", "--for", &sandbox.id(&["intent", "add", "goal"])]);
    sandbox.id(&["job", "take", &job]);
    let sessions = ["a", "b", "c", "d", "e", "f"];
    std::thread::scope(|threads| {
        for session in sessions {
            let sandbox = &sandbox;
            threads.spawn(move || ran(sandbox, session, "echo > b"));
        }
    });
    for session in sessions {
        assert_has(stop(&sandbox, session), "You hold");
    }
}

#[test]
fn a_stop_gets_one_reminder_of_a_job_that_is_unrecorded_or_unchecked() {
    let sandbox = Sandbox::new();
    sandbox.put("a", "1");
    let goal = sandbox.id(&["intent", "add", "goal"]);
    let job =
        sandbox.id(&["job", "add", "work", "--for", &goal, "--check", "true", "--input", "a"]);
    sandbox.id(&["handoff", "add", "from before"]);
    sandbox.id(&["job", "take", &job]);
    let ledger = sandbox.ledger();

    ran(&sandbox, "one", "echo > b");
    assert!(hook(&sandbox, "codex", "Stop", &json!({"stop_hook_active": true})).is_null());
    assert_eq!(stop(&sandbox, "one"), "");
    let reminder = edit_and_stop(&sandbox, "one");
    assert_has(&reminder, format!("You hold {job}: nothing is recorded"));
    assert_has(&reminder, format!("warrant verify {job}"));
    sandbox.id(&["job", "renew", &job]);
    assert_eq!(edit_and_stop(&sandbox, "one"), "");
    ran(&sandbox, "two", "echo > b");
    let denied = hook(&sandbox, "kimi-code", "Stop", &json!({"session_id": "two"}));
    assert_eq!(denied["hookSpecificOutput"]["permissionDecisionReason"], reminder);
    assert_eq!(sandbox.ledger(), ledger);

    sandbox.id(&["handoff", "add", "half done"]);
    assert_has(edit_and_stop(&sandbox, "three"), format!("{job}: its check has not passed"));
    sandbox.id(&["verify", &job]);
    assert_eq!(edit_and_stop(&sandbox, "four"), "");
    sandbox.id(&["claim", "add", "it works", "--for", &goal, "--check", "true"]);
    assert_has(edit_and_stop(&sandbox, "four"), format!("{job}: its goal has 1 check to run"));
    ran(&sandbox, "five", "echo > b");
    sandbox.id(&["job", "done", &job]);
    sandbox.text(&["verify"]);
    assert_eq!(stop(&sandbox, "five"), "");
}

#[test]
fn a_reminder_that_cannot_be_remembered_is_not_given() {
    let sandbox = Sandbox::new();
    let job = sandbox.id(&["job", "add", "work", "--for", &sandbox.id(&["intent", "add", "goal"])]);
    sandbox.id(&["job", "take", &job]);
    sandbox.put(".warrant/local/hook-marks/in-the-way", "");
    assert_eq!(edit_and_stop(&sandbox, "one"), "");
}

#[test]
fn the_trace_tells_drift_whose_edit_it_was_and_writes_no_record() {
    let sandbox = Sandbox::new();
    let take = |scope: &str, holder: &[&str]| {
        let goal = sandbox.id(&["intent", "add", scope, "--scope", scope]);
        let job = sandbox.id(&["job", "add", scope, "--for", &goal]);
        sandbox.id(&[&["job", "take", &job], holder].concat())
    };
    let job = take("src", &[]);
    take("docs", &["--as", "writer"]);
    let patch = "*** Begin Patch\n*** Update File: docs/c\n@@\n+x\n*** End Patch";
    let calls = [
        ("docs/a", "Write", json!({"file_path": sandbox.root.join("docs/a")})),
        ("docs/b", "Edit", json!({"path": "docs/b"})),
        ("docs/c", "apply_patch", json!({"command": patch})),
        ("docs/d", "Bash", json!({"command": "cd docs && cat e > d 2>/dev/null; rm -f *.o $x"})),
    ];
    sandbox.put("docs/e", "");
    let ledger = sandbox.ledger();
    for (file, tool, input) in calls {
        sandbox.put(file, "x");
        assert!(!sandbox.text(&["drift"]).contains(file));
        let call = json!({"tool_name": tool, "tool_input": input});
        assert!(hook(&sandbox, "codex", "PostToolUse", &call).is_null());
        let warning = sandbox.json(&["drift"])[0].take();
        assert_eq!([&warning["signal"], &warning["id"]], ["out_of_scope", &job]);
        assert_has(warning.to_string(), file);
        assert!(!warning.to_string().contains("docs/e"));
    }
    assert_eq!(sandbox.ledger(), ledger);
}

/// The guard reads `warrant`'s command line itself, so it must know each global option.
#[test]
fn no_global_option_hides_a_signature_from_the_guard() {
    let sandbox = Sandbox::new();
    let help = sandbox.text(&["approve", "-h"]);
    let lines = help.split_once("Global options:\n").unwrap().1.lines().map(str::trim);
    let options: Vec<_> = lines.filter(|line| line.starts_with('-')).collect();
    assert!(options.len() >= 3, "{help}");
    for line in options {
        let option = line.split("  ").next().unwrap().replace(['<', '>'], "");
        let call = json!({"tool_input": {"command": format!("warrant {option} approve i-1")}});
        assert_has(hook(&sandbox, "codex", "PreToolUse", &call).to_string(), "Only a human");
    }
}

#[test]
fn h3_with_no_ledger_every_hook_is_silent() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.root.join(".warrant")).unwrap();
    let before = files(&sandbox);
    for event in EVENTS {
        for command in ["warrant approve x", "touch .warrant/ledger/a"] {
            assert!(
                hook(&sandbox, "kimi-code", event, &json!({"tool_input": {"command": command}}))
                    .is_null()
            );
        }
        assert!(hook(&sandbox, "codex", event, &json!({"cwd": "/no/such/folder"})).is_null());
    }
    assert_eq!(files(&sandbox), before);
}

#[test]
fn h3_a_damaged_ledger_is_told_of_and_blocks_nothing() {
    type Damage = fn(&str) -> String;
    crate::sandbox::in_folders();
    let cases: [(Damage, &str); 2] = [
        (|text| text[..40].into(), "warrant check"),
        (|text| text.replace("\"format\": 1", "\"format\": 99"), "newer than this program"),
    ];
    for (damage, said) in cases {
        let sandbox = Sandbox::new();
        let job =
            sandbox.id(&["job", "add", "work", "--for", &sandbox.id(&["intent", "add", "goal"])]);
        sandbox.id(&["job", "take", &job]);
        sandbox.ledger().iter().for_each(|(file, text)| sandbox.put(file, damage(text)));
        fs::remove_dir_all(sandbox.root.join(".warrant/local")).unwrap();
        sandbox.put(".warrant/local/hook-marks", b"\xff");
        assert_has(context(&hook(&sandbox, "codex", "SessionStart", &json!({}))), said);
        for event in &EVENTS[1..] {
            assert!(hook(&sandbox, "codex", event, &json!({})).is_null(), "{event}");
        }
    }
}

#[test]
fn h3_input_and_options_that_are_not_understood_block_nothing() {
    let sandbox = Sandbox::new();
    let inputs: [&[u8]; 8] = [
        b"",
        b"\xff\xfe",
        b"[1",
        b"null",
        br#"{"hook_event_name": "Teleport"}"#,
        br#"{"hook_event_name": "Stop", "cwd": 3}"#,
        br#"{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": [{"command": 1}]}"#,
        br#"{"hook_event_name": "PostToolUse", "tool_name": "Write", "tool_input": {"path": "\u0000"}}"#,
    ];
    for input in inputs {
        assert_eq!(pipe(&sandbox, &["hook", "--agent", "next-year"], input), "");
    }
    for arguments in ["hook --new", "hook stop", "--json -C gone hook", "--new hook", "hook --as="]
    {
        assert_eq!(pipe(&sandbox, &arguments.split(' ').collect::<Vec<_>>(), b"{}"), "");
    }
    assert_eq!(sandbox.output(&["show", "hook", "--new"]).status.code(), Some(2));
}

#[test]
fn h3_an_installed_hook_passes_when_the_binary_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.text(&["install", "--agent", "codex"]);
    let hooks: Value = serde_json::from_str(&sandbox.get(".codex/hooks.json")).unwrap();
    let command = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    // Codex trusts a hook by its hash, so a change here has every user asked again.
    assert_eq!(command, "warrant hook --agent codex || true");
    assert_eq!(succeed(sandbox.program("/bin/sh").args(["-c", command]).env("PATH", "/none")), "");
}
