//! The commands on each page run, and print what the page shows. docs/contributing.md has the rules.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::sync::LazyLock;

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use super::{from_top, pages, read};
use crate::sandbox::{BINARY, Sandbox, assert_has, in_folders, succeed};
use crate::scripted::{Reply, Request, Server, Stage, calls, says};

/// The reader types a passphrase wherever one is asked for, and lets a server start before asking it.
const PRELUDE: &str = r#"
PATH=$HOME/bin:$PATH
warrant() {
    case "$1 ${2-}" in
    approve* | reject* | key* | "agent sign") yes "a long passphrase" | command warrant "$@" ;;
    *) command warrant "$@" ;;
    esac
}
curl() { command curl -sS --fail --retry 30 --retry-delay 1 --retry-connrefused "$@"; }
"#;
/// What the script prints ahead of each block's output.
const MARK: &str = "=== next block";
/// The port in the docs. Each page gets a free one in its place.
const PORT: &str = "9277";

struct Block {
    commands: String,
    runs: bool,
    /// The lines of the `text` blocks that follow it.
    shown: String,
}

fn blocks(page: &str) -> Vec<Block> {
    let part =
        Regex::new(r"(?ms)^<!-- (given|needs|not run:)(.*?)-->|^```(\w+)\n(.*?)^```").unwrap();
    let (mut blocks, mut runs) = (Vec::<Block>::new(), true);
    for (_, [kind, body]) in part.captures_iter(page).map(|found| found.extract()) {
        match kind {
            "not run:" => runs = false,
            "needs" => runs = body.split_whitespace().all(is_installed),
            "given" | "sh" => {
                blocks.push(Block { commands: body.into(), runs, shown: String::new() });
                runs = true;
            }
            "text" => blocks.last_mut().expect("output follows a command").shown += body,
            "json" | "toml" | "sql" | "plain" => {}
            other => panic!("a block of `{other}` would go untested"),
        }
    }
    blocks
}

fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

/// Returns text with its ids and times blanked out.
fn blanked(text: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b[a-z]-[0-9a-z]{10}\b|\brun [0-9a-f]{8}\b|\d{4}-\d\d-\d\d \d\d:\d\dZ")
            .unwrap()
    });
    VARYING.replace_all(text, "_").into_owned()
}

/// Asserts that each line that a page shows starts a line of what was printed, in order.
#[track_caller]
fn assert_shows(page: &str, shown: &str, printed: &str) {
    let printed = blanked(printed);
    let mut lines = printed.lines();
    for shown in blanked(shown).lines().map(|line| line.trim_end_matches('…')) {
        let is_there = lines.any(|line| line.starts_with(shown));
        assert!(is_there, "{page}: no {shown:?} in order in:\n{printed}");
    }
}

/// Plays the refund desk of the agents' guide, and the judges of its constraints and its test case.
fn model(request: &Request) -> Reply {
    if request.is_judge() {
        return says(json!({"reason": "It keeps to them.", "broken": []}));
    }
    if request.body.contains("You grade one run") {
        return says(
            json!({"reason": "It does.", "passed": true, "scores": {"task_completion": 1}}),
        );
    }
    let task = request.said("user")[0];
    let order = if task.contains("A-18") { "A-18" } else { "A-17" };
    match (request.turn(), task.contains("Refund order")) {
        _ if request.tools().is_empty() => says("Hello."),
        (0, _) => calls(&[("get_order", json!({"order": order}))]),
        (_, false) => says(format!("Order {order} was delivered.")),
        (1, true) => calls(&[("refund", json!({"order": order, "amount": 40}))]),
        (_, true) => says(format!("Order {order} has been refunded.")),
    }
}

/// Runs a page's blocks as one script, and returns what that printed.
fn run(page: &str) -> String {
    let mut blocks = blocks(&read(page));
    blocks.retain(|block| block.runs);
    if blocks.is_empty() {
        return String::new();
    }
    let mut sandbox = Sandbox::new();
    if !page.starts_with("docs/") || page.starts_with("docs/guides/") {
        fs::create_dir(sandbox.root.join("../empty")).unwrap();
        sandbox = sandbox.at("../empty");
    }
    fs::create_dir(sandbox.root.join("../bin")).unwrap();
    std::os::unix::fs::symlink(BINARY, sandbox.root.join("../bin/warrant")).unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let script = blocks.iter().fold(PRELUDE.to_owned(), |script, block| {
        format!("{script}echo '{MARK}'\n{}", block.commands.replace(PORT, &port))
    });
    // A file, as a server that the page leaves running would keep a pipe open.
    let log = File::create(sandbox.root.join("../printed")).unwrap();
    let mut shell = sandbox.program("sh");
    shell.args(["-ec", &script]).stdout(log.try_clone().unwrap()).stderr(log).process_group(0);
    shell.env("OPENAI_API_KEY", "key-of-the-scripted-model");
    let mut shell = shell.env("OPENAI_BASE_URL", Server::new(model).url("/v1")).spawn().unwrap();
    let status = shell.wait().unwrap();
    _ = kill_process_group(Pid::from_child(&shell), Signal::KILL);
    let printed = sandbox.get("../printed");
    assert!(status.success(), "{page} stops after:\n{printed}");
    assert_eq!(printed.matches(MARK).count(), blocks.len(), "{page} ends early:\n{printed}");
    for (block, own) in blocks.iter().zip(printed.split(MARK).skip(1)) {
        assert_shows(page, &block.shown, own);
    }
    printed
}

#[test]
fn the_software_guide_runs() {
    run("docs/guides/software.md");
}

#[test]
fn the_research_guide_runs() {
    in_folders();
    run("docs/guides/research.md");
}

#[test]
fn the_agents_guide_runs() {
    in_folders();
    let printed = run("docs/guides/agents.md");
    if is_installed("curl") {
        assert_has(printed, r#""output":"Order A-17 was delivered.""#);
    }
}

#[test]
fn every_other_page_runs() {
    in_folders();
    let (guides, others): (Vec<_>, Vec<_>) =
        pages().into_iter().partition(|page| page.starts_with("docs/guides/"));
    assert_eq!(guides.len(), 3, "give each guide a test");
    // Its blocks build and run the benchmarks.
    for page in others.iter().filter(|page| *page != "docs/performance.md") {
        run(page);
    }
}

#[test]
fn the_binary_knows_the_commands_of_blocks_that_do_not_run() {
    let (sandbox, mut checked) = (Sandbox::new(), 0);
    let call = Regex::new(r"(?m)(?:^|\$\(|[|&] +)warrant ([^\n#|&<>)]*)").unwrap();
    for block in pages().iter().flat_map(|page| blocks(&read(page))).filter(|block| !block.runs) {
        for found in call.captures_iter(&block.commands.replace("\\\n", " ")) {
            let mut words = shlex::split(&found[1]).unwrap();
            words.truncate(words.iter().position(|word| word == "--").unwrap_or(words.len()));
            // All that comes before `--help` must parse, and nothing is done.
            succeed(sandbox.command(&[]).args(words).arg("--help"));
            checked += 1;
        }
    }
    assert!(checked > 5);
    assert!(!sandbox.output(&["sync", "--stor", "x", "--help"]).status.success());
}

#[test]
fn the_settings_that_are_shown_are_read() {
    let page = read("docs/agents/configuration.md");
    let stage = Stage::new(model);
    stage.settings(page.split("```").find_map(|block| block.strip_prefix("toml")).unwrap());
    stage.text(&["agent", "manifest"]);
}

#[test]
fn the_example_shows_done_then_achieved_then_suspect() {
    let sandbox = Sandbox::new();
    let mut example = sandbox.program("sh");
    example.args(["-c", r#""$0" 2>&1"#]).arg(from_top("examples/ground-state/run"));
    let printed = succeed(example.env("WARRANT", BINARY));
    assert_shows("README.md", &blocks(&read("README.md"))[0].shown, &printed);
    let mut rest = &printed[..];
    for part in [
        "[failed] Get the",
        "1 of 1 job finished",
        "[achieved] Get the",
        "[suspect] Get the",
        "settings changed",
        "[achieved]",
    ] {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no {part} in order in:\n{printed}")).1;
    }
}
