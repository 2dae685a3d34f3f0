//! A subagent file of Claude Code: YAML frontmatter, and the prompt below it.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use super::draft::Draft;
use super::text::{self, quoted, slug};
use super::tracked::Tracked;
use super::{Export, Source, not_of, prompt};
use crate::Result;
use crate::model::{Object, Protocol, Provider, Tool, WHOLE, each};

/// Where [`parse`] puts the text below the frontmatter.
const BODY: &str = "(body)";
/// The tool name that stands for all of a server's tools.
const WHOLE_SERVER: &str = "*";

/// What the endpoint of one of Claude Code's own tools starts with. A function's name alone, such
/// as `Bash`, must not earn it a shell.
const BUILT_IN: &str = "claude-code:";

pub(super) fn write(export: &mut Export) -> String {
    let (agent, model) = (&export.definition.agent, export.model());
    let name = slug(&agent.name, "-");
    let mut servers = BTreeMap::new();
    let tools: Vec<_> = each(&agent.tools).filter_map(|tool| grant(tool, &mut servers)).collect();
    let is_claude = model.provider.is_none_or(|provider| provider == Provider::Anthropic);
    let is_known = |name: &String| model.provider.is_some() || name.starts_with("claude");
    let preferred = model
        .preferred
        .clone()
        .filter(|name| is_claude && (is_known(name) || export.options.model.is_some()));
    let own: Vec<_> = tools.iter().filter(|name| !name.starts_with("mcp__")).cloned().collect();
    export.notes.extend(
        (!own.is_empty()).then(|| format!("It is granted Claude Code's own {}.", own.join(", "))),
    );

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
    if tool.protocol() == Protocol::Function
        && tool.endpoint == Some(format!("{BUILT_IN}{}", tool.name))
    {
        return Some(tool.name.clone()).filter(|name| !name.starts_with("mcp__"));
    }
    // Claude Code puts the environment's values for `${NAME}` in a URL.
    let url = tool.url().filter(|url| !url.contains("${"));
    let is_word = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let is_whole = tool.is_whole_server();
    let named = |url| if is_whole { tool.name.clone() } else { slug(url, "-") };
    let server = tool.mcp_server().filter(is_word).map(Into::into).or(url.map(named));
    let server: String = server.filter(|_| tool.protocol() == Protocol::Mcp)?;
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
        match (
            line.split_once(':')
                .map(|(key, rest)| (unindented(key), rest))
                .filter(|(key, _)| KEYS.contains(key)),
            entries.last_mut(),
        ) {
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

/// A key that narrows what an agent may do counts wherever it stands, so that a slip grants nothing.
fn unindented(key: &str) -> &str {
    if ["tools", "disallowedTools", "permissionMode"].contains(&key.trim()) {
        key.trim()
    } else {
        key
    }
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
    match input.peek("/permissionMode").as_str() {
        Some("default") => {
            input.take("/permissionMode");
            draft.gate();
        }
        Some("plan" | "dontAsk") => {
            draft.restriction(input, "/permissionMode", "refuses some tool calls outright");
            draft.gate();
        }
        _ => {}
    }
    // Hooks that were not YAML are one string, which may hold any of them.
    let unread = input.peek("/hooks").is_string().then_some("/hooks");
    for hook in ["/hooks/PreToolUse", "/hooks/PermissionRequest"].into_iter().chain(unread) {
        draft.restriction(input, hook, "can block a tool call");
    }
    draft.restriction(input, "/isolation", "confines the agent");
    if input.peek("/tools").is_null() {
        draft.notes.push(
            "In Claude Code it inherits every tool; here it has none until you add some.".into(),
        );
    }
    let denied = rules(&input.take("/disallowedTools"));
    if denied.iter().any(|rule| rule.matches('(').count() != rule.matches(')').count()) {
        draft.restriction(input, "/disallowedTools", "has a bracket left open");
    }
    for rule in rules(&input.take("/tools")) {
        if !tool(&rule, &denied, input, &mut draft) {
            input.give_back("/tools");
        }
    }
    Ok(draft)
}

/// Adds the tool of a rule, unless something narrows it: AAIF grants a tool wholly or not at all.
fn tool(rule: &str, denied: &[String], input: &mut Tracked, draft: &mut Draft) -> bool {
    let mcp = rule
        .strip_prefix("mcp__")
        .map(|rest| rest.split_once("__").unwrap_or((rest, WHOLE_SERVER)));
    let is_plain = !rule.trim_end_matches("__*").contains(['(', ')', '*']);
    if !is_plain || denied.iter().any(|denial| overlap(rule, denial)) {
        draft.notes.push(format!("`{rule}` is left out, as it is denied or only partly granted."));
        return false;
    }
    let Some((server, name)) = mcp else {
        let description = format!("Claude Code's own {rule} tool.");
        draft.tool(rule, Some(description), "function")["endpoint"] =
            format!("{BUILT_IN}{rule}").into();
        return true;
    };
    let (url, named) = (server_url(input, server), format!("mcp://{server}"));
    let (name, endpoint) = match name {
        WHOLE_SERVER => (server, url.unwrap_or(named) + WHOLE),
        _ => (name, url.unwrap_or(format!("{named}/{name}"))),
    };
    draft.tool(name, None, "mcp")["endpoint"] = endpoint.into();
    draft.is_faithful("")
}

/// Returns whether some tool falls under both rules.
fn overlap(one: &str, other: &str) -> bool {
    // Returns a rule's tool, or else how the names of all its tools start.
    let reach = |rule: &str| match rule.split('(').next().unwrap_or(rule) {
        "Task" => ("Agent".into(), false),
        name if name.contains('*') => (name.split('*').next().unwrap_or_default().into(), true),
        name if name.starts_with("mcp__") && name.matches("__").count() == 1 => {
            (format!("{name}__"), true)
        }
        name => (name.to_owned(), false),
    };
    let ((one, is_open), (other, is_other_open)) = (reach(one), reach(other));
    one == other || is_open && other.starts_with(&one) || is_other_open && one.starts_with(&other)
}

/// Returns the rules of a list or a string. Nothing within brackets parts two rules, though YAML
/// may have taken a comma there for the end of an item.
fn rules(list: &Value) -> Vec<String> {
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
    let (text, mut depth) =
        (items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","), 0_usize);
    let parts = text.split(|c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub((c == ')').into());
        depth == 0 && (c.is_whitespace() || ",[]\"'".contains(c))
    });
    let mut rules: Vec<String> = Vec::new();
    for part in parts.filter(|part| !matches!(*part, "" | "-")) {
        match rules.last_mut().filter(|_| part.starts_with('(')) {
            Some(last) => last.push_str(part),
            None => rules.push(part.into()),
        }
    }
    rules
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
