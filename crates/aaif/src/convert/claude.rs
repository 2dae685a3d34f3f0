//! A subagent file of Claude Code: YAML frontmatter, and the prompt below it.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use super::draft::Draft;
use super::text::{self, quoted, slug};
use super::tracked::Tracked;
use super::{Export, Source, not_of, prompt};
use crate::Result;
use crate::model::{Object, Protocol, Provider, Tool, each};

/// Where [`parse`] puts the text below the frontmatter.
const BODY: &str = "(body)";
/// The tool name that stands for all of a server's tools.
const WHOLE_SERVER: &str = "*";

/// A function is one of Claude Code's own tools only if it says so. Its name alone, such as
/// `Bash`, must not earn it a shell.
fn built_in(name: &str) -> String {
    format!("Claude Code's own {name} tool.")
}

pub(super) fn write(export: &mut Export) -> String {
    let (agent, model) = (&export.definition.agent, export.model());
    let name = slug(&agent.name, "-");
    let mut servers = BTreeMap::new();
    let tools: Vec<_> = each(&agent.tools).filter_map(|tool| grant(tool, &mut servers)).collect();
    let is_claude = model.provider.is_none_or(|provider| provider == Provider::Anthropic);
    let is_known = |name: &String| model.provider.is_some() || name.starts_with("claude");
    let preferred = export
        .options
        .model
        .clone()
        .or(model.preferred.clone().filter(|m| is_claude && is_known(m)));

    // Some readers end the frontmatter at any `---`, even within a string.
    let string = |text: &str| quoted(text).replace("--", "-\\u002d");
    let description = agent.description.as_deref().filter(|text| !text.trim().is_empty());
    let mut file = format!(
        "---\nname: {}\ndescription: {}\n",
        string(&name),
        string(description.unwrap_or(&agent.goal))
    );
    // With no `tools` line it would get every tool there is.
    _ = writeln!(
        file,
        "tools: [{}]",
        tools.iter().map(|tool| string(tool)).collect::<Vec<_>>().join(", ")
    );
    _ = writeln!(file, "model: {}", preferred.as_deref().map_or("inherit".into(), string));
    agent.max_iterations().inspect(|turns| _ = writeln!(file, "maxTurns: {}", turns.get()));
    file += if servers.is_empty() { "" } else { "mcpServers:\n" };
    for (server, url) in servers {
        match url {
            Some(url) => {
                _ = writeln!(file, "  - {}: {{type: http, url: {}}}", string(&server), string(url));
            }
            None => _ = writeln!(file, "  - {}", string(&server)),
        }
    }
    format!("{file}---\n\n{}\n", prompt::write(agent, name != agent.name))
}

/// Returns Claude Code's name for a tool, and notes its server.
fn grant<'a>(tool: &'a Tool, servers: &mut BTreeMap<String, Option<&'a str>>) -> Option<String> {
    if tool.protocol() == Protocol::Function && tool.description == built_in(&tool.name) {
        return Some(tool.name.clone());
    }
    // Claude Code puts the environment's values for `${NAME}` in a URL.
    let url = tool.url().filter(|url| !url.contains("${"));
    let is_word = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let server =
        tool.mcp_server().filter(is_word).map(Into::into).or(url.map(|url| slug(url, "-")));
    let server = server.filter(|_| tool.protocol() == Protocol::Mcp)?;
    let is_whole =
        tool.endpoint.as_ref().is_some_and(|at| *at == format!("mcp://{server}/{WHOLE_SERVER}"));
    let name = format!("mcp__{server}__{}", if is_whole { WHOLE_SERVER } else { &tool.name });
    (*servers.entry(server).or_insert(url) == url).then_some(name)
}

/// Returns the frontmatter's members and the body as one object.
pub(super) fn parse(file: &str) -> Result<Value> {
    let is_crlf = file.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let file = if is_crlf { &file.replace("\r\n", "\n") } else { file };
    let lines = file.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    let (head, rest) = lines.ok_or_else(|| not_of(Source::ClaudeCode))?;
    let body = rest.split_once('\n').map_or("", |(_, body)| body);
    let mut members = match text::yaml(head) {
        Ok(Value::Object(members)) => members,
        _ => by_line(head),
    };
    let body = body.strip_prefix('\n').unwrap_or(body);
    members.insert(BODY.into(), body.strip_suffix('\n').unwrap_or(body).into());
    Ok(members.into())
}

/// Claude Code also takes frontmatter that is not YAML, most often for a `: ` in a description.
fn by_line(head: &str) -> Object {
    const KEYS: [&str; 14] = [
        "name",
        "description",
        "tools",
        "disallowedTools",
        "model",
        "permissionMode",
        "maxTurns",
        "skills",
        "mcpServers",
        "hooks",
        "memory",
        "background",
        "isolation",
        "color",
    ];
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in head.lines() {
        match (line.split_once(':').filter(|(key, _)| KEYS.contains(key)), entries.last_mut()) {
            (Some((key, rest)), _) => entries.push((key, rest.into())),
            (None, Some((_, text))) => text.extend(["\n", line]),
            (None, None) => {}
        }
    }
    let member = |(key, text): (&str, String)| {
        let parsed = text::yaml(&format!("{key}:{text}"))
            .ok()
            .filter(|one| one.as_object().is_some_and(|m| m.len() == 1));
        (key.to_owned(), parsed.map_or_else(|| text.trim().into(), |mut one| one[key].take()))
    };
    entries.into_iter().map(member).collect()
}

pub(super) fn read(input: &mut Tracked) -> Result<Draft> {
    let name = input.text("/name").ok_or_else(|| not_of(Source::ClaudeCode))?;
    let prompt = input.text(&format!("/{BODY}")).unwrap_or_default();
    let mut draft = Draft::new("Claude Code", &name, input.text("/description"), &prompt);
    if let Some(model) = input.text("/model").filter(|model| model != "inherit") {
        draft.provider("anthropic", None);
        draft.agent["model"]["preferred"] = model.into();
    }
    draft.agent["orchestration"]["max_iterations"] = input.take_if("/maxTurns", Value::is_u64);
    if input
        .read("/permissionMode", |mode| matches!(mode, "default" | "plan").then_some(()))
        .is_some()
    {
        draft.gate();
    }
    if input.peek("/tools").is_null() {
        draft.notes.push(
            "In Claude Code it inherits every tool; here it has none until you add some.".into(),
        );
    }
    let denied = names(input, "/disallowedTools");
    let granted = names(input, "/tools");
    let is_kept =
        |name: &String| !name.contains(['(', ')']) && denied.iter().all(|other| other.0 != *name);
    for (name, _) in granted.iter().filter(|(name, _)| is_kept(name)) {
        let Some(rest) = name.strip_prefix("mcp__") else {
            draft.tool(name, Some(built_in(name)), "function");
            continue;
        };
        let (server, name) = rest.split_once("__").unwrap_or((rest, WHOLE_SERVER));
        let endpoint = server_url(input, server).unwrap_or(format!("mcp://{server}/{name}"));
        let tool = draft.tool(if name == WHOLE_SERVER { server } else { name }, None, "mcp");
        tool["endpoint"] = json!(endpoint);
    }
    // A rule such as `Bash(git:*)` narrows a tool in a way that AAIF cannot say, so it is lost.
    for (_, at) in &granted {
        input.read(at, |names| (!names.contains('(')).then_some(()));
    }
    Ok(draft)
}

/// Returns each name of a list, or of a string with commas, and the pointer that it came from.
fn names(input: &Tracked, list: &str) -> Vec<(String, String)> {
    let places = input.items(list).into_iter().chain([list.to_owned()]);
    let split = |at: String| {
        let names = input.peek(&at).as_str().unwrap_or_default().split(',').map(str::trim);
        names.filter(|name| !name.is_empty()).map(move |name| (name.to_owned(), at.clone()))
    };
    places.flat_map(split).collect()
}

fn server_url(input: &mut Tracked, server: &str) -> Option<String> {
    input.items("/mcpServers").iter().find_map(|item| {
        input.take_if(item, |name| name == server);
        let entry = warrant_document::child(item, server);
        let url = input.text(&format!("{entry}/url"))?;
        input.take(&format!("{entry}/type"));
        Some(url)
    })
}
