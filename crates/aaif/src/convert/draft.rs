//! A definition being put together by an import.

use serde_json::{Value, json};

use super::prompt;
use crate::model::Provider;
use crate::{Kind, VERSION};

/// Its members may be `null` or empty, and in any order.
pub(super) struct Draft {
    pub root: Value,
    pub agent: Value,
    pub tools: Vec<Value>,
    pub notes: Vec<String>,
}

impl Draft {
    pub fn new(platform: &str, name: &str, description: Option<String>, prompt: &str) -> Self {
        let mut agent = prompt::read(prompt);
        // Other formats have no goal. One that stood in for a description was never one.
        let description = description.filter(|text| agent["goal"] != **text);
        if agent["goal"].is_null() {
            let first = prompt.lines().find(|line| !line.trim().is_empty());
            let described = description.as_deref().filter(|text| !text.trim().is_empty());
            agent["goal"] = described.or(first).unwrap_or(name).trim().into();
        }
        if agent["name"].is_null() {
            agent["name"] = if name.is_empty() { "Agent" } else { name }.into();
        }
        agent["description"] = description.into();
        let provenance = json!({"source_platform": platform});
        let root =
            json!({"sc_standard": "SC-006", "sc_version": VERSION, "provenance": provenance});
        Self { root, agent, tools: Vec::new(), notes: Vec::new() }
    }

    /// Sets the provider. One that AAIF does not list is `custom`.
    pub fn provider(&mut self, name: &str, base_url: Option<String>) {
        let model = &mut self.agent["model"];
        match name.parse::<Provider>().ok().filter(|&provider| provider != Provider::Custom) {
            Some(provider) => model["provider"] = json!(provider),
            None => {
                (model["provider"], model["provider_id"]) = (json!(Provider::Custom), name.into());
            }
        }
        model["base_url"] = base_url.into();
    }

    /// Adds a tool, under the nearest name that AAIF allows, and returns it.
    pub fn tool(&mut self, name: &str, description: Option<String>, protocol: &str) -> &mut Value {
        let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let start =
            if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { "" } else { "_" };
        let legal: String = start.chars().chain(name.chars().map(allowed)).take(64).collect();
        let description = description.unwrap_or_else(|| name.into());
        self.tools
            .push_mut(json!({"name": legal, "description": description, "protocol": protocol}))
    }

    /// Has a human approve every tool call, as `enabled` alone would let reads through.
    pub fn gate(&mut self) {
        let gate = json!({"enabled": true, "trigger": {"lang": "always"}});
        self.agent["compliance"]["human_in_the_loop"] = gate;
    }

    /// Returns the `ref` of another agent of the same input, which belongs in a file of its own.
    pub fn sibling(&mut self, name: &str) -> String {
        let file = format!("./{}.json", name.replace(['/', '\\'], "-"));
        self.notes.push(format!("It refers to {file}; import that with --agent {name}"));
        file
    }

    pub fn subagents(&mut self, names: &[String]) {
        let subagents =
            names.iter().map(|name| json!({"ref": self.sibling(name), "alias": name})).collect();
        self.agent["orchestration"]["subagents"] = subagents;
        self.agent["orchestration"]["role"] = (!names.is_empty()).then_some("orchestrator").into();
    }

    /// Returns the definition and the notes.
    pub fn finish(mut self) -> (Value, Vec<String>) {
        self.agent["tools"] = self.tools.into();
        self.root["agent"] = self.agent;
        (tidy(self.root, Kind::Agent.schema().source()), self.notes)
    }
}

/// Puts members in the schema's order, and drops those that hold nothing. What AAIF leaves open,
/// such as a tool's schema, stays as it is.
fn tidy(value: Value, schema: &Value) -> Value {
    let tidied = match (value, schema["properties"].as_object()) {
        (Value::Object(mut members), Some(known)) => {
            let ordered = known.iter().filter_map(|(key, schema)| {
                Some((key.clone(), tidy(members.remove(key)?, schema)))
                    .filter(|(_, v)| !v.is_null())
            });
            ordered.collect()
        }
        (Value::Array(items), _) => {
            items.into_iter().map(|item| tidy(item, &schema["items"])).collect()
        }
        (other, _) => return other,
    };
    if tidied == json!({}) || tidied == json!([]) { Value::Null } else { tidied }
}
