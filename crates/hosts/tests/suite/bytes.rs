//! Installing and uninstalling gives the user's bytes back, however their files are laid out.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};
use warrant_core::Workspace;
use warrant_hosts::{Action, HOSTS, Machine, Options, Scope, State};

/// Makes up files as people and their tools save them.
struct Writer {
    random: Rng,
    /// Whether to write comments and trailing commas in JSON.
    is_loose: bool,
}

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn gap(&mut self) -> &'static str {
        const GAPS: [&str; 11] = [
            "",
            "",
            " ",
            "\n",
            "\n  ",
            "\n\t\t",
            " \n\n    ",
            " // a, ] é\n",
            " /* , } */ ",
            "\n// b\n ",
            "/**/",
        ];
        self.pick(&GAPS[..if self.is_loose { 11 } else { 7 }])
    }

    /// Writes a value with any of its members left out.
    fn json(&mut self, value: &Value) -> String {
        let (open, mut members, close): (_, Vec<_>, _) = match value {
            Value::Object(map) => {
                ('{', map.iter().map(|(k, v)| (format!("{k:?}:"), v)).collect(), '}')
            }
            Value::Array(list) => ('[', list.iter().map(|v| (String::new(), v)).collect(), ']'),
            plain => return plain.to_string(),
        };
        members.retain(|_| self.random.u8(..3) > 0);
        self.random.shuffle(&mut members);
        let mut spell = |(key, value): (String, _)| {
            [self.gap(), &key, self.gap(), &self.json(value), self.gap()].concat()
        };
        let members: Vec<_> = members.into_iter().map(&mut spell).collect();
        let comma = if self.is_loose && !members.is_empty() { self.pick(&["", ","]) } else { "" };
        format!("{open}{}{comma}{}{close}", members.join(","), self.gap())
    }

    fn toml(&mut self) -> String {
        let servers = [
            ["", ""],
            ["mcp_servers = {}\n", ""],
            ["mcp_servers = { a = { command = 'x' }, b.command = 'y' } # mine\n", ""],
            ["mcp_servers.a.command = 'x'\n", ""],
            ["", "[mcp_servers]\n"],
            [
                "",
                "\t[mcp_servers.a] # mine\n\tcommand = \"x\"\n[other]\n[mcp_servers.a.env]\nA = '1'\n",
            ],
        ];
        let hooks = [
            ["", ""],
            ["hooks = [ ]\n", ""],
            ["hooks = [\n  { event = 'Stop', command = 'x' }, # mine, ]\n]\n", ""],
            ["", "\n[[hooks]]\nevent = 'Stop'\ncommand = '''\n[[hooks]]\n'''\n"],
        ];
        let ([a, b], [c, d]) =
            (self.random.choice(servers).unwrap(), self.random.choice(hooks).unwrap());
        [self.pick(&["", "# é\n", "when = 1979-05-27\n\n"]), a, c, b, d, self.pick(&["", "# end"])]
            .concat()
    }

    fn file(&mut self, name: &str) -> String {
        let group = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "echo \"}\" // 长"}]});
        let whole = json!({
            "mcpServers": {"a": {"command": "x"}, "b": {}},
            "hooks": {"Stop": [group, group], "PreToolUse": [group], "Notification": []},
            "size": 1.5,
        });
        let text = match name.rsplit('.').next() {
            _ if self.random.u8(..8) == 0 => String::new(),
            Some("json") => [self.gap(), &self.json(&whole), self.gap()].concat(),
            Some("toml") => self.toml(),
            _ => self.pick(&["# Rules\n\nBe kind.", "a `<!-- warrant -->` b", " "]).into(),
        };
        let text =
            [self.pick(&["", "", "\u{feff}"]), &text, self.pick(&["", "\n", "\n", "\n\n\n"])]
                .concat();
        match self.random.u8(..4) {
            0 => text.replace('\n', "\r\n"),
            1 => text.replacen('\n', "\r\n", 2),
            _ => text,
        }
    }
}

const FILES: [&str; 13] = [
    "project/.mcp.json",
    "project/.claude/settings.json",
    "project/.codex/config.toml",
    "project/.codex/hooks.json",
    "project/.kimi-code/mcp.json",
    "project/AGENTS.md",
    ".claude.json",
    ".claude/settings.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".kimi-code/mcp.json",
    ".kimi-code/config.toml",
    ".agents/skills/other/SKILL.md",
];

/// Returns every file with its text, and every folder.
fn snapshot(home: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let all = walkdir::WalkDir::new(home).into_iter().flatten();
    all.map(|entry| (entry.path().to_owned(), fs::read_to_string(entry.path()).ok())).collect()
}

fn is_within(part: &str, whole: &str) -> bool {
    let mut whole = whole.chars();
    part.chars().filter(|c| !c.is_whitespace()).all(|c| whole.any(|other| other == c))
}

fn round_trip(seed: u64) {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().canonicalize().unwrap();
    let (home, config, binary) = (top.join("home"), top.join("config"), top.join("built"));
    let machine = Machine { home: home.clone(), config, path: vec![], binary, moved: vec![] };
    let (project, mut writer) = (
        home.join("project"),
        Writer { random: Rng::with_seed(seed), is_loose: seed.is_multiple_of(2) },
    );
    Workspace::init(&project).unwrap();
    for name in FILES {
        let (file, has) = (home.join(name), writer.random.u8(..6));
        (has > 0).then(|| fs::create_dir_all(file.parent().unwrap()).unwrap());
        (has > 1).then(|| fs::write(&file, writer.file(name)).unwrap());
    }
    let before = snapshot(&home);
    let scopes = [Scope::Project(project.clone()), Scope::User];
    let mut installs: Vec<_> =
        HOSTS.iter().flat_map(|host| scopes.iter().map(move |scope| (host, scope))).collect();
    let only = |host| Options { agents: vec![host], ..Options::default() };
    let assert_current = |count| {
        let status = warrant_hosts::status(&machine, &project).unwrap();
        let mut pieces = status.installs.iter().flat_map(|install| &install.pieces);
        assert!(
            status.installs.len() == count
                && pieces.all(|piece| piece.state == Some(State::Current)),
            "seed {seed}: {status:#?}"
        );
    };

    writer.random.shuffle(&mut installs);
    for &(host, scope) in &installs {
        let outcome = warrant_hosts::install(&machine, scope, &only(host)).unwrap();
        assert!(outcome.ok, "seed {seed}: {outcome:#?}\n{before:#?}");
    }
    assert_current(installs.len());
    let installed = snapshot(&home);
    for (file, text) in installed.iter().filter_map(|(file, text)| Some((file, text.as_ref()?))) {
        let old = before.get(file).cloned().flatten().unwrap_or_default();
        assert!(is_within(&old, text), "seed {seed}: {old:?} became {text:?}");
        let is_crlf = |text: &str| text.matches('\n').count() == text.matches("\r\n").count();
        assert!(!old.contains('\n') || !is_crlf(&old) || is_crlf(text), "seed {seed}: {text:?}");
        if !writer.is_loose && file.extension().is_some_and(|extension| extension == "json") {
            serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).unwrap();
        }
    }
    let again = warrant_hosts::install(&machine, installs[0].1, &only(installs[0].0)).unwrap();
    assert!(
        again.changes.iter().all(|change| change.action == Action::Unchanged),
        "seed {seed}: {again:#?}"
    );
    assert!(snapshot(&home) == installed, "seed {seed}");

    writer.random.shuffle(&mut installs);
    while let Some((host, scope)) = installs.pop() {
        assert!(warrant_hosts::uninstall(&machine, scope, &only(host)).unwrap().ok, "seed {seed}");
        assert_current(installs.len());
    }
    let after = snapshot(&home);
    for file in before.keys().chain(after.keys()) {
        assert_eq!(before.get(file), after.get(file), "seed {seed}: {}", file.display());
    }
    assert_eq!(fs::read_dir(&machine.config).unwrap().count(), 0, "seed {seed}");
}

#[test]
fn install_then_uninstall_in_any_order_gives_back_every_byte() {
    let seeds = std::env::var("WARRANT_SEEDS").map_or(16, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(round_trip);
}
