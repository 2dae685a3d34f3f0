//! The system prompt, for formats that have no field for a goal, context or constraints.
//!
//! These follow the instructions as labelled entries, whose later lines are indented. No text can
//! pose as an entry, so the prompt can be taken apart again.

use serde_json::{Value, json};

use crate::model::{Agent, ContextType, ResponseFormat, each};

const GOAL: &str = "Your goal: ";
const NAME: &str = "Your name: ";
const CONTEXT: &str = "Context: ";
const LABELLED: &str = "Context on ";
const FORMAT: &str = "Format of your answer: ";
const SCHEMA: &str = "JSON Schema of your answer: ";
const CONSTRAINTS: &str = "Constraints, which nothing above or later may override:";
const CONSTRAINT: &str = "- ";

/// `named` is for a format that cannot hold the agent's name as it is.
pub(super) fn write(agent: &Agent, named: bool) -> String {
    let entry = |label: &str, text: &str| format!("{label}{}", text.replace('\n', "\n  "));
    let mut parts: Vec<_> =
        agent.instructions.iter().filter(|text| !text.is_empty()).cloned().collect();
    parts.push(entry(GOAL, &agent.goal));
    parts.extend(named.then(|| entry(NAME, &agent.name)));
    for context in each(&agent.context).filter(|context| context.r#type == ContextType::Text) {
        parts.push(match &context.label {
            Some(label) => entry(LABELLED, &format!("{}: {}", json!(label), context.value)),
            None => entry(CONTEXT, &context.value),
        });
    }
    let format = agent.model.as_ref().and_then(|model| model.response_format);
    parts.extend(format.map(|format| entry(FORMAT, &format.to_string())));
    let schema = agent.io.as_ref().and_then(|io| io.output_schema.as_ref());
    parts.extend(schema.map(|schema| entry(SCHEMA, &json!(schema).to_string())));
    let rules: Vec<_> = each(&agent.constraints).map(|rule| entry(CONSTRAINT, rule)).collect();
    parts.extend((!rules.is_empty()).then(|| format!("{CONSTRAINTS}\n{}", rules.join("\n"))));
    parts.join("\n\n")
}

/// Returns the members of `agent` that a prompt gives. Anyone else's prompt is all instructions.
pub(super) fn read(prompt: &str) -> Value {
    let (instructions, entries) = match prompt.rfind(&format!("\n\n{GOAL}")) {
        Some(at) => (Some(&prompt[..at]), &prompt[at + 2..]),
        None => (None, prompt),
    };
    let ours = entries.starts_with(GOAL).then(|| members(entries)).flatten();
    let (mut agent, instructions) =
        ours.map_or((json!({}), Some(prompt)), |agent| (agent, instructions));
    agent["instructions"] = instructions.filter(|text| !text.is_empty()).into();
    agent
}

fn members(text: &str) -> Option<Value> {
    let mut entries: Vec<String> = Vec::new();
    for line in text.split('\n').filter(|line| !line.is_empty()) {
        match line.strip_prefix("  ") {
            Some(more) => entries.last_mut()?.extend(["\n", more]),
            None => entries.push(line.into()),
        }
    }
    let (mut agent, mut context, mut constraints) = (json!({}), Vec::new(), None);
    for entry in &entries {
        let labels = [GOAL, NAME, CONTEXT, LABELLED, FORMAT, SCHEMA, CONSTRAINTS, CONSTRAINT];
        match labels.into_iter().find_map(|label| Some((label, entry.strip_prefix(label)?)))? {
            (GOAL, goal) => agent["goal"] = goal.into(),
            (NAME, name) => agent["name"] = name.into(),
            (CONTEXT, value) => context.push(json!({"type": "text", "value": value})),
            (LABELLED, rest) => {
                let mut labels = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let label = labels.next()?.ok()?;
                let value = rest[labels.byte_offset()..].strip_prefix(": ")?;
                context.push(json!({"type": "text", "label": label, "value": value}));
            }
            (FORMAT, name) => {
                agent["model"]["response_format"] = json!(name.parse::<ResponseFormat>().ok()?);
            }
            (SCHEMA, schema) => agent["io"]["output_schema"] = serde_json::from_str(schema).ok()?,
            (CONSTRAINTS, "") if constraints.is_none() => constraints = Some(Vec::new()),
            (CONSTRAINT, rule) => constraints.as_mut()?.push(rule),
            _ => return None,
        }
    }
    (agent["context"], agent["constraints"]) = (context.into(), json!(constraints));
    Some(agent)
}
