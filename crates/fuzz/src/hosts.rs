//! An agent's shell commands, and its host's settings.

use std::fs;

use serde_json::json;
use warrant_core::Workspace;
use warrant_hosts::hook::Call;
use warrant_hosts::{HOSTS, Machine, Options, Scope};

/// The guard answers any command or patch, and refuses one that signs whatever follows it.
pub fn guard(input: &[u8]) {
    let folder = tempfile::tempdir().expect("there is a scratch folder");
    Workspace::init(folder.path()).expect("it can be written");
    let is_refused = |tool: &str, command: &str| {
        let call = json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {"command": command}});
        let call: Call = serde_json::from_value(call).expect("it is a call");
        let answer = call.answer(None, folder.path(), |_| unreachable!(), |_| unreachable!());
        answer.expect("it reads nothing").is_some()
    };
    let text = String::from_utf8_lossy(input);
    is_refused("apply_patch", &text);
    is_refused("Bash", &text);
    assert!(is_refused("Bash", &format!("warrant approve x;\ntrue\n{text}")));
}

/// Installing and uninstalling gives back every byte, or leaves the file alone.
pub fn config(input: &[u8]) {
    let folder = tempfile::tempdir().expect("there is a scratch folder");
    let home = folder.path().canonicalize().expect("it is there");
    let (config, binary) = (home.join("config"), home.join("built"));
    let machine = Machine { home: home.clone(), config, path: vec![], binary, moved: vec![] };
    let names = [
        ".claude.json",
        ".claude/settings.json",
        ".codex/config.toml",
        ".codex/AGENTS.md",
        ".kimi-code/config.toml",
    ];
    for file in names.map(|name| home.join(name)) {
        let made =
            fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(file, input));
        made.expect("it can be written");
    }
    let options = Options { agents: HOSTS.iter().collect(), ..Options::default() };
    warrant_hosts::install(&machine, &Scope::User, &options).expect("it reports each file");
    _ = warrant_hosts::uninstall(&machine, &Scope::User, &options);
    // What names Warrant may be taken for an earlier install.
    for name in names.iter().filter(|_| !String::from_utf8_lossy(input).contains("warrant")) {
        let now = fs::read(home.join(name)).expect("it is still there");
        assert!(now == input, "{name} became {}", now.escape_ascii());
    }
}
