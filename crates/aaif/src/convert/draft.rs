//! A definition being put together by an import.

use serde_json::{Value, json};

use super::prompt;
use super::text::present;
use super::tracked::Tracked;
use crate::model::{Protocol, Provider, Tool};
use crate::{Kind, VERSION};

/// Its members may be `null` or empty, and in any order.
pub(super) struct Draft {
    pub root: Value,
    pub agent: Value,
    pub tools: Vec<Value>,
    pub notes: Vec<String>,
    pub widened: Vec<String>,
    /// Whether it refers to other agents.
    pub has_siblings: bool,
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
        Self {
            root,
            agent,
            tools: Vec::new(),
            notes: Vec::new(),
            widened: Vec::new(),
            has_siblings: false,
        }
    }

    /// Sets the provider. One that AAIF does not list is `custom`.
    pub fn provider(&mut self, name: &str, base_url: Option<String>) {
        match name.parse::<Provider>().ok().filter(|&provider| provider != Provider::Custom) {
            Some(provider) => {
                let model = &mut self.agent["model"];
                (model["provider"], model["base_url"]) = (json!(provider), base_url.into());
            }
            None => self.custom_provider(name, base_url),
        }
    }

    pub fn custom_provider(&mut self, name: &str, base_url: Option<String>) {
        let model = &mut self.agent["model"];
        model["provider"] = json!(Provider::Custom);
        (model["provider_id"], model["base_url"]) = (name.into(), base_url.into());
    }

    /// Takes the temperature and these parameters from a model's settings.
    pub fn settings(&mut self, input: &mut Tracked, at: &str, params: &[&str]) {
        let model = &mut self.agent["model"];
        model["temperature"] = input.take(&format!("{at}/temperature"));
        params.iter().for_each(|key| model["params"][key] = input.take(&format!("{at}/{key}")));
    }

    /// Lists a prompt as lost if its format fills in what follows `mark`, as AAIF has no templates.
    pub fn template(&mut self, input: &mut Tracked, at: &str, mark: &str) {
        if input.peek(at).as_str().is_some_and(|text| text.contains(mark)) {
            input.give_back(at);
            self.notes
                .push(format!("Nothing fills in the `{mark}` of {at} now; it is plain text."));
        }
    }

    /// Records a restriction that AAIF cannot hold, if the input has it.
    pub fn restriction(&mut self, input: &Tracked, at: &str, does: &str) {
        let value = input.peek(at);
        if !(value.is_null() || value == false || *value == json!([])) {
            self.widened.push(format!("{at} {does}, which AAIF cannot say"));
        }
    }

    /// Returns whether the last tool makes the request that the input means. If not, it is removed.
    pub fn is_faithful(&mut self, method: &str) -> bool {
        let Some(mut last) = self.tools.pop() else { return false };
        let is_bare = last["parameters_schema"]["properties"]
            .as_object()
            .is_none_or(serde_json::Map::is_empty);
        if is_bare && method == "POST" {
            last["parameters_schema"] = Value::Null;
        }
        let is_faithful = serde_json::from_value::<Tool>(present(last.clone())).is_ok_and(|tool| {
            tool.stray_placeholder().is_none()
                && (tool.protocol() != Protocol::Http || tool.http_method() == method)
        });
        match is_faithful {
            true => self.tools.push(last),
            false => self.notes.push(format!(
                "The tool {} is left out, as AAIF cannot say its method or address.",
                last["name"]
            )),
        }
        is_faithful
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
        self.has_siblings = true;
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

    /// Returns the definition.
    pub fn finish(&mut self) -> Value {
        self.agent["tools"] = std::mem::take(&mut self.tools).into();
        self.root["agent"] = self.agent.take();
        tidy(self.root.take(), Kind::Agent.schema().source())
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
