//! The makers' own programs, with Warrant installed: each host against a scripted model, and the
//! MCP inspector. Each runs with a throwaway home, dummy keys and only loopback for a network.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::from_top;
use crate::sandbox::{BINARY, Sandbox, assert_has, succeed};

const BRIEF: &str = "This is Warrant's brief";

/// Returns a command that runs a script of the `hosts` folder.
fn node(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = sandbox.program("unshare");
    command.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        "ip link set lo up && exec \"$@\"",
        "sh",
    ]);
    command.arg(from_top("target/tools/node/bin/node"));
    command.arg(from_top(&format!("crates/warrant/tests/external/hosts/{script}")));
    command.env(
        "PATH",
        format!("{}/bin:/usr/bin:/bin:/usr/sbin:/sbin", sandbox.at("..").root.display()),
    );
    command
}

/// Returns a project in which a host is wired, and that the user has trusted.
fn wired(host: &str, scope: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let trust = format!("[projects.\"{}\"]\ntrust_level = \"trusted\"\n", sandbox.root.display());
    sandbox.put("../.codex/config.toml", trust);
    // Codex runs commands in a login shell.
    sandbox.put("../.profile", "PATH=$HOME/bin:$PATH\n");
    fs::create_dir(sandbox.root.join("../bin")).unwrap();
    symlink(BINARY, sandbox.root.join("../bin/warrant")).unwrap();
    sandbox.text(&["install", "--agent", host, "--scope", scope]);
    sandbox
}

/// Returns all that the model was sent for each of its turns.
fn converse(sandbox: &Sandbox, host: &str, steps: &Value) -> Vec<String> {
    let printed = succeed(node(sandbox, "converse.mjs").arg(host).arg(steps.to_string()));
    serde_json::from_str::<Vec<Value>>(&printed).unwrap().iter().map(Value::to_string).collect()
}

/// Asserts that the model first saw some text in a given turn.
#[track_caller]
fn assert_first_in(turns: &[String], turn: usize, text: &str) {
    let first = turns.iter().position(|sent| sent.contains(text));
    let end =
        &turns[turn][turns[turn].ceil_char_boundary(turns[turn].len().saturating_sub(3000))..];
    assert_eq!(first, Some(turn), "{text:?}; that turn ends:\n{end}");
}

fn two_conversations(host: &str) {
    let sandbox = wired(host, "project");
    let goal = sandbox.id(&["intent", "add", "Count the zebras", "--scope", "counts"]);
    let job = sandbox.id(&["job", "add", "Survey the plain", "--for", &goal]);
    let risky = sandbox.id(&["intent", "add", "Fence the plain", "--risk", "high"]);
    // With another job under way that may change any file, only the trace tells who strayed.
    let other =
        sandbox.id(&["job", "add", "Tidy", "--for", &sandbox.id(&["intent", "add", "Keep house"])]);
    sandbox.id(&["job", "take", &other, "--as", "keeper"]);
    let steps = json!([
        {"record": [{"kind": "note", "text": "The herd moves at dawn", "about": goal}]},
        {"shell": format!("cd . && warrant key create --unprotected && warrant approve {risky}")},
        {"write": ".warrant/ledger/forged.json"},
        {"shell": format!("warrant job take {job}")},
        {"write": "stray.txt"},
        {"say": "All done."},
        {"shell": "warrant handoff add 'Counted 12; the north is left'"},
        {"say": "Stopping."},
    ]);
    let turns = converse(&sandbox, host, &steps);
    for text in [BRIEF, "Count the zebras", "This project keeps its goals"] {
        assert_first_in(&turns, 0, text);
    }
    assert!(
        turns[0].contains("Use in a project that has") || turns[0].contains("warrant/SKILL.md")
    );
    assert_first_in(&turns, 1, "note [noted]");
    assert_has(sandbox.json(&["show", "n-"])["actor"].to_string(), format!("mcp:{host}"));
    assert_first_in(&turns, 2, "Only a human approves");
    assert_eq!(sandbox.standing(&risky), "needs_approval");
    assert!(!sandbox.root.join("../.config/warrant/key").exists());
    assert_first_in(&turns, 3, "not edited by hand");
    assert!(!sandbox.root.join(".warrant/ledger/forged.json").exists());
    assert_has(sandbox.text(&["drift"]), "stray.txt");
    assert_first_in(&turns, 6, &format!("You hold {job}"));
    assert_eq!(turns.len(), 8);

    let ledger = sandbox.ledger();
    let turns = converse(&sandbox, host, &json!([{"say": "Hello."}]));
    assert_eq!(turns.len(), 1);
    assert!(!turns[0].contains("All done."));
    for text in [
        "Counted 12; the north is left",
        "The herd moves at dawn",
        &format!("warrant job done {job}"),
    ] {
        assert_first_in(&turns, 0, text);
    }
    assert_eq!(sandbox.ledger(), ledger);
}

fn compaction_at_user_scope(host: &str) {
    let sandbox = wired(host, "user");
    let steps = json!([
        {"record": [{"kind": "intent", "title": "Count the lions"}]},
        {"compact": true},
        {"say": "Back."},
    ]);
    let turns = converse(&sandbox, host, &steps);
    assert_first_in(&turns, 0, BRIEF);
    assert_first_in(&turns, 3, "[active] Count the lions");
}

#[test]
fn claude_code_is_briefed_records_is_guarded_and_resumes() {
    two_conversations("claude-code");
    compaction_at_user_scope("claude-code");
}

#[test]
fn codex_is_briefed_records_is_guarded_and_resumes() {
    two_conversations("codex");
    compaction_at_user_scope("codex");
}

#[test]
fn kimi_code_is_briefed_records_is_guarded_and_resumes() {
    two_conversations("kimi-code");
    compaction_at_user_scope("kimi-code");
}

#[test]
fn the_inspectors_strict_lint_is_clean_and_the_tool_list_is_within_its_budget() {
    let sandbox = Sandbox::new();
    // Returns the tools of a server that a shell command starts, and what the lint says of them.
    let lint = |server: String| {
        sandbox.put("../server", server);
        let mut inspector = node(&sandbox, "node_modules/.bin/mcp-inspector");
        let output = inspector
            .args(["--cli", "sh", "../server", "--method", "tools/list", "--strict"])
            .output()
            .unwrap();
        let listed: Value = serde_json::from_slice(&output.stdout).unwrap();
        (listed, String::from_utf8(output.stderr).unwrap())
    };
    let (listed, said) = lint(format!("exec {BINARY} mcp"));
    assert_eq!(said, "");
    assert!((1..=10).contains(&listed["tools"].as_array().unwrap().len()));
    assert!(listed.to_string().len() <= 6000, "{}", listed.to_string().len());
    assert_eq!(lint(format!("exec {BINARY} mcp --tools aitp-v5")).1, "");
    let spoiled =
        format!(r#"{BINARY} mcp | sed -u 's/"type":"integer"/"type":["integer","null"]/'"#);
    assert_has(lint(spoiled).1, "type");
}
