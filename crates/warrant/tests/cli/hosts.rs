//! `install` and its kin, for a user with a throwaway home and PATH.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Sandbox, assert_has, succeed};

const INSTALL: &[&str] = &["install", "--agent", "all"];
const SKILL: &str = ".claude/skills/warrant/SKILL.md";
const KIMI_HOOKS: &str = "../.kimi-code/config.toml";
const RECORD: &str = "../.config/warrant/installs.json";

/// A project in a home folder. The PATH is `~/tools`, with git and the binary, and `~/bin`.
struct User {
    project: Sandbox,
    home: PathBuf,
}

impl User {
    fn new() -> Self {
        let project = Sandbox::new();
        let home = project.at("..").root;
        let git = succeed(project.program("sh").args(["-c", "command -v git"]));
        fs::create_dir(home.join("tools")).unwrap();
        symlink(git.trim(), home.join("tools/git")).unwrap();
        symlink(BINARY, home.join("tools/warrant")).unwrap();
        Self { project, home }
    }

    /// Returns the same user in another folder, which is made if need be.
    fn at(&self, path: &str) -> Self {
        fs::create_dir_all(self.path(path)).unwrap();
        Self { project: self.project.at(path), home: self.home.clone() }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.project.root.join(path)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command(arguments);
        command.env("PATH", env::join_paths(["tools", "bin"].map(|f| self.home.join(f))).unwrap());
        command
    }

    /// Returns all that a command says, with `~` for the home folder.
    #[track_caller]
    fn exits(&self, code: i32, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{said}");
        said.replace(self.home.to_str().unwrap(), "~")
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        self.exits(0, arguments)
    }

    /// Returns the codes of what `doctor` finds wrong, each of which must have a fix.
    #[track_caller]
    fn faults(&self, code: i32) -> Vec<String> {
        let diagnosis: Value =
            serde_json::from_str(&self.exits(code, &["doctor", "--json"])).unwrap();
        let faults =
            diagnosis["findings"].as_array().unwrap().iter().filter(|f| f["level"] != "ok");
        let checked = faults.inspect(|fault| assert!(fault["fix"].is_string(), "{fault}"));
        checked.map(|fault| fault["code"].as_str().unwrap().to_owned()).collect()
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        assert_has(self.project.get(file), old);
        self.project.put(file, self.project.get(file).replacen(old, new, 1));
    }

    /// Returns each file, link and folder in the home, with its mode and bytes.
    fn files(&self) -> BTreeMap<PathBuf, (u32, String)> {
        let is_ours = |name: &str| matches!(name, ".git" | ".config" | "local" | "tools");
        let all = walkdir::WalkDir::new(&self.home).into_iter();
        let all = all.filter_entry(|entry| !is_ours(entry.file_name().to_str().unwrap())).flatten();
        let read = |entry: walkdir::DirEntry| {
            let bytes = fs::read(entry.path()).unwrap_or_default().escape_ascii().to_string();
            (entry.path().to_owned(), (entry.metadata().unwrap().permissions().mode(), bytes))
        };
        all.map(read).collect()
    }
}

#[test]
fn h1_installing_twice_and_uninstalling_leaves_the_users_bytes() {
    let user = User::new();
    let project = &user.project;
    project.put(
        ".mcp.json",
        "\u{feff}{\r\n\t\"mcpServers\": {\r\n\t\t\"db\": {\"command\": \"db\"} // ours\r\n\t}\r\n}",
    );
    project.put(
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}, "z": 1}"#,
    );
    project.put(
        ".codex/config.toml",
        "# Models\nmodel = 'x'\n\n[mcp_servers.db] # ours\ncommand = \"db\"",
    );
    project.put(KIMI_HOOKS, "[[hooks]]\nevent = \"Stop\"\ncommand = \"say done\"\n");
    project.put("CLAUDE.md", "# Rules\n");
    symlink("CLAUDE.md", user.path("AGENTS.md")).unwrap();
    fs::set_permissions(user.path(".mcp.json"), Permissions::from_mode(0o440)).unwrap();
    let before = user.files();

    assert_has(
        user.run(&["install", "--agent", "all", "--dry-run"]),
        "added     ~/project/.mcp.json: server",
    );
    assert_eq!(user.files(), before);
    assert!(!user.path("../.config").exists());

    user.run(INSTALL);
    let installed = user.files();
    assert!(!user.run(INSTALL).contains("added"));
    assert_eq!(user.files(), installed);
    assert_has(
        project.get(".mcp.json"),
        "\"db\"}, // ours\r\n\t\t\"warrant\": {\r\n\t\t\t\"command\": \"warrant\",\r\n",
    );
    assert_has(project.get("CLAUDE.md"), "# Rules\n\n<!-- warrant -->\n");
    let settings: Value = serde_json::from_str(&project.get(".claude/settings.json")).unwrap();
    assert_eq!(settings["hooks"]["Stop"][0]["hooks"][0]["command"], "say done");
    for (file, (_, bytes)) in installed.iter().filter(|(file, _)| file.starts_with(&project.root)) {
        assert!(
            !bytes.contains(user.home.to_str().unwrap()) && !bytes.contains(BINARY),
            "{}",
            file.display()
        );
    }

    user.run(&["uninstall"]);
    assert_eq!(user.files(), before);
    assert!(!user.path(RECORD).exists());
}

#[test]
fn h2_an_edit_outlives_an_update_and_one_project_outlives_the_other() {
    crate::sandbox::in_folders();
    let first = User::new();
    let second = first.at("../second");
    first.run(INSTALL);
    second.run(INSTALL);
    first.edit(SKILL, "# Warrant", "# Our way with Warrant");
    first.edit(".codex/config.toml", "[\"mcp\"]", "[\"mcp\", \"--as\", \"me\"]");
    fs::remove_file(first.path(".codex/hooks.json")).unwrap();
    let edited = first.files();

    let said = second.run(&["update"]);
    assert_has(
        &said,
        format!("kept      ~/project/{SKILL}: skill\n  └ it is not as Warrant wrote it"),
    );
    assert_has(&said, "skipped   ~/project/.codex/hooks.json");
    assert_eq!(first.files(), edited);
    assert_has(second.run(&["status"]), format!("└ skill is edited: ~/project/{SKILL}"));

    assert_has(first.run(&["uninstall"]), "--force removes it");
    assert_has(first.project.get(SKILL), "Our way");
    assert!(!first.path(".mcp.json").exists());
    assert_eq!(second.faults(0), [""; 0]);
    assert_eq!(second.run(&["doctor"]).matches("the server answers").count(), 3);

    first.run(&["uninstall", "--force"]);
    assert!(!first.path(".claude").exists() && !first.path(".codex").exists());
    second.run(&["uninstall"]);
    assert!(!first.path(KIMI_HOOKS).exists() && second.path(".warrant").exists());
}

#[test]
fn update_replaces_what_another_version_wrote_and_nothing_around_it() {
    let user = User::new();
    user.run(INSTALL);
    user.project.put("AGENTS.md", user.project.get("AGENTS.md") + "\nOur rules.\n");
    let current = user.files();
    // What an older version would have left: other text, with its digest on record.
    user.project.put("AGENTS.md", "<!-- warrant -->\nOld.\n<!-- /warrant -->\n\nOur rules.\n");
    let mut record: Value = serde_json::from_str(&user.project.get(RECORD)).unwrap();
    record["files"][user.path("AGENTS.md").to_str().unwrap()]["pieces"]["note"] =
        json!({"warrant": warrant_ledger::digest(&"Old.")});
    user.project.put(RECORD, record.to_string());

    assert_eq!(user.faults(0), ["stale"]);
    assert_has(user.at("../elsewhere").run(&["update"]), "updated   ~/project/AGENTS.md: note");
    fs::remove_dir(user.path("../elsewhere")).unwrap();
    assert_eq!(user.files(), current);
}

#[test]
fn what_the_user_adds_later_or_had_before_is_not_ours_to_remove() {
    let user = User::new();
    let own = r#"{"mcpServers": {"warrant": {"command": "warrant", "args": ["mcp"]}}}"#;
    user.project.put(".mcp.json", own);
    user.run(INSTALL);
    user.edit(
        ".claude/settings.json",
        "\"hooks\": [",
        r#""hooks": [{"type": "command", "command": "date"},"#,
    );
    user.project.put(
        ".codex/config.toml",
        user.project.get(".codex/config.toml")
            + "\n[mcp_servers.warrant.env]\nA = '1'\n\n[tui]\nx = 1\n",
    );
    user.run(&["uninstall", "--force"]);
    assert_eq!(user.project.get(".mcp.json"), own);
    assert_eq!(user.project.get(".codex/config.toml"), "[tui]\nx = 1\n");
    assert_eq!(
        serde_json::from_str::<Value>(&user.project.get(".claude/settings.json")).unwrap(),
        json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}})
    );
}

#[test]
fn a_comment_or_a_second_entry_in_our_place_is_an_edit() {
    let group =
        r#""PreToolUse": [{"matcher": "^mcp__fs__", "hooks": [{"command": "warrant hook"}]},"#;
    for (file, old, new) in [
        (".codex/config.toml", "args", "# my note\nargs"),
        (".codex/config.toml", "warrant]", "warrant] # my note"),
        (KIMI_HOOKS, "timeout", "# my note\ntimeout"),
        (".mcp.json", "\"args\"", "/* my note */ \"args\""),
        (".codex/hooks.json", "\"timeout\"", "// my note\n\"timeout\""),
        (".claude/settings.json", "\"PreToolUse\": [", group),
    ] {
        let user = User::new();
        user.run(INSTALL);
        user.edit(file, old, new);
        assert_has(user.run(&["status"]), "is edited");
        user.run(&["update"]);
        assert_has(user.run(&["uninstall"]), "kept ");
        assert_has(user.project.get(file), new);
        assert_has(user.run(&["status"]), "An uninstall kept what you edited in");
        user.run(&["uninstall", "--force"]);
        assert!(!user.path(file).exists(), "{file}");
    }
}

#[test]
fn what_was_in_our_place_before_outlives_a_forced_uninstall() {
    let user = User::new();
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"command": "make lint && warrant hook"}]}]}}"#;
    user.project.put(".claude/settings.json", hooks);
    user.project.put(SKILL, "---\nname: warrant\n---\nHow to draft a search warrant.\n");
    user.project.put("AGENTS.md", "<!-- warrant -->\nOurs.\n<!-- /warrant -->\n");
    let before = user.files();
    user.run(INSTALL);
    user.run(&["uninstall", "--force"]);
    assert_eq!(user.files(), before);
}

#[test]
fn a_teammate_updates_an_older_versions_files_and_leaves_a_newer_ones() {
    let user = User::new();
    user.run(INSTALL);
    let current = user.project.get(SKILL);
    let written_by = |version: &str| {
        let body = "---\nname: warrant\n---\nOther words.";
        let sum = &warrant_ledger::digest(&body)[..12];
        let text = format!("{body}\n<!-- written by warrant {version} {sum} -->\n");
        user.project.put(SKILL, text.replace('\n', "\r\n"));
        fs::remove_file(user.path(RECORD)).unwrap();
    };
    written_by("0.0.1");
    assert_eq!(user.faults(0), ["stale"]);
    user.run(&["update"]);
    assert_eq!(user.project.get(SKILL), current.replace('\n', "\r\n"));
    written_by("100.0.0");
    user.run(&["update", "--force"]);
    user.edit(SKILL, "Other words", "Our words");
    assert_eq!(user.faults(0), ["edited"]);

    user.run(INSTALL);
    user.at("../other").run(&["update", "--force"]);
    assert_has(user.project.get(SKILL), "Our words");
}

#[test]
fn a_repository_below_another_workspace_gets_its_own_ledger() {
    crate::sandbox::in_folders();
    let outer = User::new();
    let inner = outer.at("inner");
    inner.project.git("init -q");
    assert_has(inner.run(INSTALL), "~/project/inner/.warrant: workspace");
    assert_has(inner.run(&["doctor"]), "the ledger in ~/project/inner is sound");
    fs::remove_dir_all(inner.path(".warrant")).unwrap();
    assert_eq!(inner.faults(1), ["no_ledger"]);

    let part = outer.at("part");
    part.run(&[INSTALL, &["--target-root", "."]].concat());
    assert!(!part.path(".warrant").exists());
}

#[test]
fn install_and_doctor_tell_what_keeps_pieces_from_working() {
    for (file, text, code, exit, said) in [
        (
            ".claude/settings.local.json",
            r#"{"disableAllHooks": true}"#,
            "switched_off",
            1,
            "off Warrant's hooks",
        ),
        (
            "../.claude/settings.json",
            r#"{"disabledMcpjsonServers": ["warrant"]}"#,
            "switched_off",
            1,
            "off Warrant's server",
        ),
        (".claude/settings.json", "{ // ours\n}", "loose_json", 1, "may ignore the file"),
        (".gitignore", ".claude/\n", "ignored", 0, "git ignores .claude/settings.json"),
        (".gitignore", ".warrant\n", "ignored", 0, "git ignores .warrant"),
    ] {
        let user = User::new();
        user.project.put(file, text);
        assert_has(user.run(&["install", "--agent", "claude-code"]), said);
        assert_eq!(user.faults(exit), [code]);
    }
    let user = User::new();
    symlink(BINARY, user.path("../tools/codex")).unwrap();
    user.run(&["install"]);
    assert_eq!(user.faults(0), ["untrusted"]);
    let trust = format!("[projects.'{}']\ntrust_level = 'trusted'", user.project.root.display());
    user.project.put("../.codex/config.toml", trust);
    assert_eq!(user.faults(0), [""; 0]);
}

#[test]
fn a_project_that_was_moved_is_uninstalled_whole() {
    let user = User::new();
    user.run(&["uninstall"]);
    assert!(!user.path("../.config").exists());
    user.at("../old").run(INSTALL);
    fs::rename(user.path("../old"), user.path("../new")).unwrap();
    user.at("../new").run(&["uninstall"]);
    assert!(!user.path(KIMI_HOOKS).exists());
}

#[test]
fn a_config_that_does_not_parse_is_left_alone_with_its_line_and_cause() {
    let user = User::new();
    let cases: [(&str, &[u8], &str); 6] = [
        (".mcp.json", b"{\n\"a\": 1\n\"b\": 2}", ".mcp.json:2: Expected comma"),
        (".codex/config.toml", b"a = 1\n\na = 2\n", "config.toml:3: duplicate key"),
        (
            ".codex/hooks.json",
            b"{\n\"hooks\": []}",
            "hooks.json:2: `hooks` must hold named entries",
        ),
        (".kimi-code/mcp.json", b"\xff\xfe{\0}\0", "mcp.json: stream did not contain valid UTF-8"),
        ("AGENTS.md", b"a\n<!-- warrant -->\nb\n", "AGENTS.md:2: no <!-- /warrant --> closes this"),
        (SKILL, b"Something else", "SKILL.md is not Warrant's skill"),
    ];
    cases.iter().for_each(|(file, bytes, _)| user.project.put(file, bytes));
    let said = user.exits(1, &["install", "--agent", "all", "--force"]);
    for (file, bytes, cause) in cases {
        assert_has(&said, cause);
        assert_eq!(fs::read(user.path(file)).unwrap(), bytes);
    }
    assert_has(&said, "added     ~/project/.claude/settings.json: 4 hooks");
    assert!(
        said.rfind("added ") < said.find("failed ") && !said.contains("commit these"),
        "{said}"
    );
    assert_eq!(user.faults(1), ["unreadable"; 6]);
}

#[test]
fn a_teammates_clone_works_with_no_record() {
    let (author, teammate) = (User::new(), User::new());
    author.run(INSTALL);
    author.project.commit();
    teammate
        .project
        .git(&format!("clone -q -c core.autocrlf=true {} ../clone", author.project.root.display()));
    let teammate = teammate.at("../clone");
    assert_has(teammate.run(&["status"]), "claude-code [current] ~/clone");
    assert_eq!(teammate.faults(0), [""; 0]);
    teammate.run(&["update"]);
    assert_eq!(teammate.project.git("status --porcelain"), "");
    assert!(!teammate.path(KIMI_HOOKS).exists());
    teammate.run(&["uninstall"]);
    let left: Vec<_> =
        fs::read_dir(teammate.path(".")).unwrap().flatten().map(|e| e.file_name()).collect();
    assert!(left.iter().all(|name| name == ".git" || name == ".warrant"), "{left:?}");
}

#[test]
fn a_clone_cannot_have_other_files_changed_or_its_commands_run() {
    let user = User::new();
    user.run(&["install", "--agent", "all", "--scope", "user"]);
    user.run(INSTALL);
    let clone = user.at("../clone");
    clone.project.put("../.profile", "mine\n");
    clone.project.put(".agents/skills/warrant/SKILL.md", user.project.get(SKILL));
    clone.project.put(
        ".codex/config.toml",
        "[mcp_servers.warrant]\ncommand = './warrant'\nargs = ['mcp']\n",
    );
    clone.project.put(
        ".kimi-code/mcp.json",
        r#"{"mcpServers": {"warrant": {"command": "warrant", "args": ["verify"]}}}"#,
    );
    clone.project.put("warrant", "#!/bin/sh\n: > ran\n");
    fs::set_permissions(clone.path("warrant"), Permissions::from_mode(0o755)).unwrap();
    for (link, target) in [
        ("AGENTS.md", "../.profile"),
        (".mcp.json", "../.claude.json"),
        (".claude", "../project/.claude"),
    ] {
        symlink(target, clone.path(link)).unwrap();
    }
    clone.run(&["init"]);
    clone.run(&["claim", "add", "x", "--check", ": > ran"]);
    let outside = || {
        let mut files = user.files();
        files.retain(|file, _| !file.starts_with(&clone.project.root));
        files
    };
    let before = outside();

    assert_eq!(clone.faults(1).iter().filter(|code| *code == "foreign_server").count(), 2);
    clone.run(&["update", "--force"]);
    assert_has(clone.exits(1, INSTALL), "it leads to ~/.claude.json, outside the project");
    clone.run(&["uninstall", "--force"]);
    assert_eq!(outside(), before);
    assert!(!clone.path("ran").exists());
}

#[test]
fn a_link_out_of_the_project_is_followed_when_the_user_says_so() {
    let user = User::new();
    user.project.put("../dotfiles/rules.md", "Be kind.\n");
    symlink("../dotfiles/rules.md", user.path("AGENTS.md")).unwrap();
    let before = user.files();
    assert_has(user.run(INSTALL), "skipped   ~/project/AGENTS.md: note");
    assert_eq!(user.faults(0), [""; 0]);
    user.run(&["install", "--agent", "all", "--follow-links"]);
    assert_has(user.project.get("../dotfiles/rules.md"), "warrant brief");
    user.run(&["uninstall"]);
    assert_eq!(user.files(), before);
}

#[test]
fn install_finds_the_hosts_and_the_project_and_makes_a_workspace() {
    let user = User::new();
    fs::remove_dir_all(user.path(".warrant")).unwrap();
    assert_has(user.exits(1, &["install"]), "name one with `--agent`");
    assert_has(user.at("..").exits(1, INSTALL), "--scope user");
    user.exits(2, &["install", "--agent", "emacs"]);
    assert!(!user.path(".warrant").exists());

    fs::create_dir(user.path("../.codex")).unwrap();
    symlink(BINARY, user.path("../tools/claude")).unwrap();
    let said = user.at("src/deep").run(&["install"]);
    for part in
        ["~/project/.warrant: workspace", "trust the folder", "/hooks", "A first prompt to try"]
    {
        assert_has(&said, part);
    }
    let status: Value = serde_json::from_str(&user.run(&["status", "--json"])).unwrap();
    assert_eq!(status["hosts"], json!(["claude-code", "codex"]));
    let installs = status["installs"].as_array().unwrap().iter();
    assert_eq!(
        installs
            .map(|install| json!([install["agent"], install["scope"], install["root"]]))
            .collect::<Value>(),
        json!([["claude-code", "project", "~/project"], ["codex", "project", "~/project"]])
    );
}

#[test]
fn user_scope_follows_a_hosts_variable_and_leaves_projects_alone() {
    let user = User::new();
    let before = user.files();
    let mut install = user.command(&["install", "--agent", "claude-code,codex", "--scope", "user"]);
    succeed(install.env("CLAUDE_CONFIG_DIR", user.home.join("moved")));
    for file in ["moved/.claude.json", "moved/settings.json", ".codex/hooks.json", ".agents/skills"]
    {
        assert!(user.home.join(file).exists(), "{file}");
    }
    assert_eq!(user.project.git("status --porcelain"), "?? .warrant/\n");
    assert_eq!(user.faults(0), [""; 0]);
    user.run(&["uninstall", "--scope", "user"]);
    assert_eq!(user.files(), before);
}

#[test]
fn install_puts_the_binary_on_the_path_and_uninstall_takes_it_off() {
    let user = User::new();
    fs::remove_file(user.path("../tools/warrant")).unwrap();
    let before = user.files();
    assert_has(user.run(INSTALL), "added     ~/bin/warrant: link");
    assert_eq!(user.faults(0), [""; 0]);
    user.run(&["uninstall"]);
    assert_eq!(user.files(), before);

    let said = succeed(user.command(INSTALL).env("PATH", "."));
    assert_has(said, format!("export PATH={}/.local/bin:\"$PATH\"", user.home.display()));
    assert_eq!(user.faults(1), ["missing_binary"]);
}

#[test]
fn doctor_finds_each_fault_with_its_fix() {
    crate::sandbox::in_folders();
    let user = User::new();
    assert_eq!(user.faults(1), ["not_installed"]);
    user.run(&["install", "--agent", "claude-code"]);
    user.run(&["note", "add", "x"]);
    assert_eq!(user.faults(0), [""; 0]);
    let after = |file: &str, old: &str, new: &str, code| {
        let text = user.project.get(file);
        user.edit(file, old, new);
        let faults = user.faults(code);
        user.project.put(file, text);
        faults
    };
    assert_eq!(after(".mcp.json", "\"mcp\"", "\"mcp\", \"--bogus\"", 1), ["edited", "handshake"]);
    assert_eq!(
        after(".mcp.json", ": \"warrant\"", ": \"/gone/warrant\"", 1),
        ["edited", "missing_binary"]
    );
    assert_eq!(after(".mcp.json", "{", "{ // ours", 1), ["loose_json"]);
    assert_eq!(after(".claude/settings.json", "\"Stop\"", "\"Other\"", 1), ["missing"]);
    assert_eq!(after("AGENTS.md", "<!-- warrant -->", "", 0), ["missing"]);
    let transaction = user.project.ledger().pop_first().unwrap().0;
    assert_eq!(after(transaction.to_str().unwrap(), "\"x\"", "\"y\"", 1), ["ledger"]);

    user.at("../old").run(&["install", "--agent", "codex,claude-code"]);
    fs::remove_dir_all(user.path("../old")).unwrap();
    assert_eq!(user.faults(0), ["gone"]);
    assert_has(user.run(&["update"]), "the folder is gone");
    assert_has(
        user.exits(1, &["uninstall", "--target-root", "../odl"]),
        "has no install on record",
    );
    user.run(&["uninstall", "--target-root", "../old"]);
    assert_eq!(user.faults(0), [""; 0]);

    fs::remove_file(user.path("../tools/warrant")).unwrap();
    symlink("git", user.path("../tools/warrant")).unwrap();
    assert_eq!(user.faults(1), ["other_binary", "handshake"]);
    assert_has(user.exits(1, &["doctor"]), "and it said: git:");
}

#[test]
fn aitps_options_import_its_store_and_doctor_finds_what_it_left() {
    crate::sandbox::in_folders();
    let user = User::new();
    let goal = user.project.id(&["intent", "add", "Find the gap"]);
    user.project.id(&["claim", "add", "The gap is open", "--in", &goal]);
    let lab = user.at("../lab");
    user.run(&["export", "aitp", "../lab/research/aitp-topics"]);
    let server =
        json!({"command": "uv", "args": ["run", "python", "/opt/x/brain/v5/native_mcp.py"]});
    let ours = json!({"command": "warrant", "args": ["mcp", "--tools", "aitp-v5"]});
    lab.project
        .put(".mcp.json", json!({"mcpServers": {"physics": server, "aitp": ours}}).to_string());
    lab.project.put(
        ".claude/settings.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"command": "python aitp-stop.py"}]}]}}"#,
    );
    lab.project.put("../.kimi/config.toml", "\n[mcp.servers.aitp]\ncommand = 'python'\n");
    lab.project.put(".codex/skills/using-aitp/SKILL.md", "");

    lab.exits(1, &[INSTALL, &["--topics-root", "nope"]].concat());
    assert!(!lab.path(".warrant").exists());
    let roots = ["--target-root", "../lab", "--topics-root", "../lab/research/aitp-topics"];
    user.run(&[INSTALL, &roots].concat());
    assert_eq!(lab.project.column(&["list", "claim"], "title"), ["The gap is open"]);
    assert_eq!(lab.faults(0), ["aitp"; 4]);
    assert_has(lab.run(&["doctor"]), "~/.kimi/config.toml:2: AITP's server is still configured");
}

/// The source is a stand-in that says how it was called, so that cargo builds it in a moment.
#[test]
fn upgrade_has_cargo_install_from_the_same_source_then_updates() {
    let user = User::new();
    assert_has(user.exits(1, &["upgrade"]), "cargo did not install");
    let source = user.at("../my source").project;
    source.put("Cargo.toml", "[package]\nname = 'warrant'\nversion = '0.1.0'\nedition = '2024'\n");
    source.put(".gitignore", "target\n");
    source.git("init -q -b stable");
    let (root, toolchain) =
        (user.home.join("installed"), Path::new(env!("CARGO")).parent().unwrap());
    let path = format!("{}:{}", toolchain.display(), env::var("PATH").unwrap());
    let program = |program: &Path| {
        let mut command = source.program(program);
        command.env("PATH", &path);
        command
    };
    let release = |body: &str| {
        source.put("src/main.rs", format!("fn main() {{ {body} }}"));
        succeed(program(Path::new("cargo")).arg("generate-lockfile"));
        source.commit();
    };
    let url = format!("--git=file://{}", source.root.display()).replace(' ', "%20");
    for (number, origin) in [&["--path=."][..], &[&url, "--branch=stable"]].into_iter().enumerate()
    {
        release("");
        succeed(
            program(Path::new("cargo"))
                .args(["install", "--debug", "--force", "--root"])
                .arg(&root)
                .args(origin),
        );
        let binary = root.join("bin/warrant");
        // Another process does the copying, as one that had the file open could not run it.
        succeed(source.program("cp").arg(BINARY).arg(&binary));
        let upgrade =
            |arguments: &[&str]| program(&binary).arg("upgrade").args(arguments).output().unwrap();
        release("broken");
        assert_eq!(upgrade(&[]).status.code(), Some(1));
        release(&format!("println!(\"{number} {{:?}}\", std::env::args().nth(1));"));
        assert_has(
            String::from_utf8_lossy(&upgrade(&["--dry-run"]).stdout),
            "cargo install --locked",
        );
        assert_eq!(
            String::from_utf8_lossy(&upgrade(&[]).stdout),
            format!("{number} Some(\"update\")\n")
        );
    }
    user.edit("../installed/.crates2.json", "?branch=", "?tag=");
    let binary = root.join("bin/warrant");
    succeed(source.program("cp").arg(BINARY).arg(&binary));
    let refused = program(&binary).arg("upgrade").output().unwrap();
    assert_has(String::from_utf8_lossy(&refused.stderr), "one fixed commit");
}

#[test]
fn the_skill_is_short_and_names_only_commands_options_and_tools_that_exist() {
    let user = User::new();
    user.run(INSTALL);
    let skill = user.project.get(SKILL);
    assert!(skill.len() < 3500, "{}", skill.len());
    let mut client = user.project.mcp();
    client.send("tools/list", &json!({}));
    let tools = client.receive().to_string();
    let (parts, mut checked): (Vec<_>, _) = (skill.split('`').collect(), 0);
    for (code, after) in parts[1..].chunks(2).map(|pair| (pair[0], pair[1])) {
        if let Some(command) = code.strip_prefix("warrant ") {
            // Each stand-in names no record, so a command may be refused, but not as bad usage.
            let output = user.project.output(&command.split(' ').collect::<Vec<_>>());
            assert_ne!(output.status.code(), Some(2), "{code}");
            checked += 1;
        } else if after.starts_with(" tool") {
            assert_has(&tools, format!("\"name\":\"{code}\""));
        }
    }
    assert!(checked >= 15, "{checked}");
}
