//! The generated pages: records, commands and MCP tools, each from what the binary says of itself.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};

use super::{from_top, read};
use crate::sandbox::Sandbox;

const UPDATE: &str = "To update this page, run the tests with `WARRANT_UPDATE_DOCS=1`.";

#[track_caller]
fn assert_current(name: &str, page: &str) {
    let path = format!("docs/reference/{name}.md");
    if std::env::var_os("WARRANT_UPDATE_DOCS").is_some() {
        fs::write(from_top(&path), page).unwrap();
    }
    assert!(read(&path) == page, "{path} is out of date: run the tests with WARRANT_UPDATE_DOCS=1");
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn the_reference_of_records_is_current() {
    let sandbox = Sandbox::new();
    let mut page = format!(
        "# Records\n\nGenerated from their definitions; `warrant describe KIND` prints the same. A fixed field cannot be\nrevised. {UPDATE}\n"
    );
    for kind in sandbox.column(&["describe"], "kind") {
        let described = sandbox.json(&["describe", &kind])[0].take();
        _ = write!(
            page,
            "\n## {kind}\n\n{}\n\n| Field | Set | Takes | Meaning |\n|---|---|---|---|\n",
            text(&described["doc"])
        );
        for field in described["fields"].as_array().unwrap() {
            let [name, mode, takes, doc] =
                ["name", "mode", "takes", "doc"].map(|key| text(&field[key]));
            _ = writeln!(page, "| `{name}` | {mode} | {takes} | {doc} |");
        }
    }
    assert_current("records", &page);
}

/// An argument, an option or a choice, and what it means.
type Row = (String, String);

/// What `-h` prints for one command, without its examples.
#[derive(Default)]
struct Help {
    about: String,
    usage: String,
    commands: Vec<String>,
    global: Vec<Row>,
    own: Vec<Row>,
    remarks: Vec<String>,
}

impl Help {
    fn of(sandbox: &Sandbox, command: &[&str]) -> Self {
        let printed = sandbox.text(&[command, &["-h"]].concat());
        let mut parts = printed.trim_end().split("\n\n");
        let mut help = Self { about: parts.next().unwrap().into(), ..Self::default() };
        for part in parts {
            let (head, body) = part.split_once('\n').unwrap_or((part, ""));
            match head {
                "Example:" | "Examples:" | "Kinds:" => {}
                "Global options:" => help.global = rows(body),
                "Commands:" => help.commands = rows(body).into_iter().map(|row| row.0).collect(),
                _ if head.starts_with("Usage: ") => {
                    help.usage = head["Usage: ".len()..].replace(" [OPTIONS]", "");
                }
                "Arguments:" | "Options:" | "Grants:" => help.own.extend(rows(body)),
                _ if head.ends_with(':') => {
                    help.remarks.push(format!("{head}\n\n{}", list(&rows(body))));
                }
                _ => help.remarks.push(part.into()),
            }
        }
        // Such as "<ID>: The record", which the usage line says as well.
        help.own.retain(|(name, meaning)| {
            !(name.starts_with('<') && meaning.starts_with("The ") && meaning.len() < 20)
        });
        help
    }
}

fn rows(section: &str) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for line in section.lines() {
        // In a list of long options, each meaning is on a line of its own.
        if let (Some(last), true) = (rows.last_mut(), line.starts_with("          ")) {
            last.1 = format!("{} {}", last.1, line.trim()).trim().into();
        } else {
            let (name, meaning) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            rows.push((name.into(), meaning.trim().into()));
        }
    }
    rows.retain(|(name, _)| !matches!(name.as_str(), "help" | "-h, --help"));
    rows
}

fn list(rows: &[Row]) -> String {
    rows.iter().fold(String::new(), |mut list, (name, meaning)| {
        _ = writeln!(list, "- `{name}`: {meaning}");
        list
    })
}

/// The page of commands so far, and the command under which each option was first explained.
struct Commands {
    page: String,
    explained: BTreeMap<Row, String>,
}

impl Commands {
    fn add(&mut self, sandbox: &Sandbox, command: &[&str]) {
        let (help, name) = (Help::of(sandbox, command), command.join(" "));
        let level = "#".repeat(command.len().min(2) + 1);
        _ = write!(self.page, "\n{level} {name}\n\n");
        if !help.usage.ends_with("<COMMAND>") || help.commands.is_empty() {
            _ = write!(self.page, "`{}`: ", help.usage);
        }
        _ = writeln!(self.page, "{}.", help.about.trim_end_matches('.'));
        let options = self.options(&name, help.own);
        for part in [options].iter().chain(&help.remarks).filter(|part| !part.is_empty()) {
            _ = write!(self.page, "\n{}\n", part.trim_end());
        }
        for below in &help.commands {
            self.add(sandbox, &[command, &[below]].concat());
        }
    }

    /// Lists a command's options. Three or more that one earlier command explained are only named.
    fn options(&mut self, command: &str, mut rows: Vec<Row>) -> String {
        let mut shared: BTreeMap<String, Vec<Row>> = BTreeMap::new();
        for row in rows.iter().filter(|row| row.0.starts_with('-')) {
            let first = self.explained.entry(row.clone()).or_insert_with(|| command.into());
            shared.entry(first.clone()).or_default().push(row.clone());
        }
        shared.retain(|first, same| first != command && same.len() > 2);
        rows.retain(|row| shared.values().all(|same| !same.contains(row)));
        let mut options = list(&rows);
        for (first, same) in shared {
            let names = same.iter().map(|row| row.0.split(" <").next().unwrap());
            let (names, anchor) = (names.collect::<Vec<_>>().join("`, `"), first.replace(' ', "-"));
            _ = writeln!(options, "- `{names}`: as for [`{first}`](#{anchor})");
        }
        options
    }
}

#[test]
fn the_reference_of_commands_is_current() {
    let sandbox = Sandbox::new();
    let top = Help::of(&sandbox, &[]);
    let index: Vec<_> = top.commands.iter().map(|name| format!("[{name}](#{name})")).collect();
    let page = format!(
        "# Commands\n\nGenerated from the binary's help; `warrant help COMMAND` prints the same, with examples.\n{UPDATE}\n\n{}\n\n\
         `add` and `revise` take each field of a [kind of record](records.md) as an option.\n\n{}\n\n\
         ## Global options\n\nEvery command takes these, and `--help`.\n\n{}",
        index.join(", "),
        top.remarks.join("\n\n"),
        list(&top.global),
    );
    let mut commands = Commands { page, explained: BTreeMap::new() };
    top.commands.iter().for_each(|name| commands.add(&sandbox, &[name]));
    assert_current("commands", &commands.page);
}

fn tools(sandbox: &Sandbox, set: &str) -> Vec<Value> {
    let mut client = Sandbox::serve(&mut sandbox.command(&["mcp", "--tools", set]));
    client.send("tools/list", &json!({}));
    serde_json::from_value(client.receive()["tools"].take()).unwrap()
}

#[test]
fn the_reference_of_mcp_tools_is_current() {
    let sandbox = Sandbox::new();
    let mut page = format!(
        "# MCP tools\n\nGenerated from the server's own list. [Any MCP host](../integrations/hosts.md#any-mcp-host) says how to connect.\n{UPDATE}\n"
    );
    for tool in tools(&sandbox, "warrant") {
        let effect = if tool["annotations"]["readOnlyHint"] == true { "reads" } else { "writes" };
        _ = write!(
            page,
            "\n## {}\n\n{} This tool {effect}.\n\n| Argument | Takes | Meaning |\n|---|---|---|\n",
            text(&tool["name"]),
            text(&tool["description"])
        );
        let schema = &tool["inputSchema"];
        for (name, argument) in schema["properties"].as_object().unwrap() {
            let is_required =
                schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let takes = argument["enum"].as_array().map_or_else(
                || text(&argument["type"]).into(),
                |words| format!("one of {}", words.iter().map(text).collect::<Vec<_>>().join(", ")),
            );
            let mark = if is_required { ", required" } else { "" };
            _ = writeln!(page, "| `{name}`{mark} | {takes} | {} |", text(&argument["description"]));
        }
    }
    page += "\n## AITP v5's tools\n\n`warrant mcp --tools aitp-v5` serves [these](../integrations/aitp.md#keeping-v5s-mcp-tools) instead, with v5's arguments.\n\n| Tool | Does |\n|---|---|\n";
    for tool in tools(&sandbox, "aitp-v5") {
        _ = writeln!(page, "| `{}` | {} |", text(&tool["name"]), text(&tool["description"]));
    }
    assert_current("mcp", &page);
}
