//! Oracle's Agent Spec.

use std::collections::HashMap;

use serde_json::{Value, json};
use warrant_document::child;

use super::draft::Draft;
use super::endpoint::{Endpoint, provider_at};
use super::text::{inert, present, restored};
use super::tracked::Tracked;
use super::{Export, Source, choose, prompt};
use crate::Result;
use crate::model::{Object, Protocol, Provider, Tool, WHOLE, host, is_identifier, is_uuid};

const VERSION: &str = "26.1.2";
/// What opens a placeholder in a prompt or a request.
const MARK: &str = "{{";
/// The `id` of an agent that has no `agent_id`.
const NO_ID: &str = "agent";
/// Given no key, its adapters send `OPENAI_API_KEY` to whatever address a model has.
const NO_KEY: &str = "no-key-was-given";
/// What Agent Spec passes to any model, other than the temperature.
const PARAMS: [&str; 6] =
    ["max_tokens", "top_p", "frequency_penalty", "presence_penalty", "stop", "seed"];

pub(super) fn write(export: &mut Export) -> Result<String> {
    let (definition, endpoint) = (export.definition, export.endpoint()?);
    let agent = &definition.agent;
    let mut llm = llm(&endpoint, export);
    llm["default_generation_parameters"] = present(export.settings(&PARAMS));
    let tools =
        export.single_tools().enumerate().map(|(n, found)| tool(n, found, agent.is_gated()));
    let component = json!({
        "component_type": "Agent",
        "id": definition.agent_id.as_ref().map_or(NO_ID, |id| &id.0),
        "name": agent.name,
        "description": agent.description,
        "llm_config": llm,
        "system_prompt": inert(&prompt::write(agent, false), MARK),
        "tools": tools.collect::<Value>(),
        "agentspec_version": VERSION,
    });
    Ok(format!("{component:#}\n"))
}

fn llm(endpoint: &Endpoint, export: &mut Export) -> Value {
    let mut llm = json!({"component_type": "OpenAiConfig", "id": "model", "name": endpoint.name, "model_id": endpoint.model});
    if endpoint.provider == Provider::Openai && endpoint.base_url.is_none() {
        return llm;
    }
    // An `OpenAiCompatibleConfig` would have its path replaced by `/v1`.
    (llm["component_type"], llm["provider"]) = (json!("LlmConfig"), json!(endpoint.name));
    if let Some(url) = endpoint.url() {
        let host = host(&url).unwrap_or_default();
        export.notes.push(format!("The model at {host} gets no key until you set `llm_config.api_key` on the loaded agent."));
        (llm["api_provider"], llm["url"], llm["api_key"]) =
            (json!("openai"), json!(url), json!(NO_KEY));
    }
    llm
}

fn tool(n: usize, tool: &Tool, is_gated: bool) -> Value {
    let (inputs, id) = (inputs(tool), format!("tool-{n}"));
    let mut component = json!({
        "component_type": "ServerTool", "id": id, "name": tool.name, "description": tool.description,
        "inputs": inputs, "requires_confirmation": is_gated,
    });
    let names = || tool.parameters().map(|(name, _)| name.as_str());
    let is_template = inputs.len() == names().count()
        && names().all(is_identifier)
        && tool.stray_placeholder().is_none();
    match (tool.protocol(), tool.url().filter(|url| !url.contains(MARK))) {
        (Protocol::Mcp, Some(url)) => {
            component["component_type"] = json!("MCPTool");
            component["client_transport"] = json!({
                "component_type": "StreamableHTTPTransport", "id": format!("{id}-server"), "name": "server", "url": url,
            });
        }
        (Protocol::Http, Some(url)) if is_template => {
            let sent = names().filter(|&name| tool.placeholders().all(|place| place != name));
            component["component_type"] = json!("RemoteTool");
            component["url"] = url.replace('{', "{{").replace('}', "}}").into();
            component["http_method"] = tool.http_method().into();
            component["data"] = sent.map(|name| (name, format!("{{{{{name}}}}}"))).collect();
        }
        _ => {}
    }
    component
}

/// Returns the parameters as properties. To Agent Spec, one is optional if it has a default.
fn inputs(tool: &Tool) -> Vec<Value> {
    let required =
        tool.parameters_schema.as_ref().and_then(|schema| schema.get("required")?.as_array());
    let property = |(name, schema): (&String, &Value)| {
        let mut property = schema.clone();
        untitle(&mut property);
        property.as_object_mut()?.insert("title".into(), name.as_str().into());
        let is_required = required.is_some_and(|names| names.contains(&json!(name)));
        match (is_required, schema.get("default")) {
            (true, _) => _ = property.as_object_mut()?.shift_remove("default"),
            (false, Some(_)) => {}
            (false, None) => {
                (property["type"], property["default"]) =
                    (json!([schema["type"].as_str()?, "null"]), Value::Null);
            }
        }
        Some(property)
    };
    let is_title = |name: &String| {
        !name.is_empty() && !name.contains(['.', ',', '{', '}', ' ', '\n', '\'', '"'])
    };
    let legal = tool.parameters().filter(|(name, _)| is_title(name));
    legal.map(|found| property(found).unwrap_or_else(|| json!({"title": found.0}))).collect()
}

/// Agent Spec takes a title for a name, and refuses one that has a space.
fn untitle(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            members.retain(|key, member| key != "title" || !member.is_string());
            members.values_mut().for_each(untitle);
        }
        Value::Array(items) => items.iter_mut().for_each(untitle),
        _ => {}
    }
}

/// Reads components, following each `$component_ref` to where that component is written.
struct Reader<'a> {
    input: &'a mut Tracked,
    places: HashMap<String, String>,
}

pub(super) fn read(input: &mut Tracked, wanted: Option<&str>) -> Result<Draft> {
    let (mut places, mut agents) = (HashMap::new(), Vec::new());
    index(input.peek(""), "", &mut places, &mut agents);
    input.take("/agentspec_version");
    let mut reader = Reader { input, places };
    let leaders = ["/group_manager", "/first_agent", "/agent"].map(|at| reader.follow(at));
    agents.sort_by_key(|(_, at)| !leaders.contains(at));
    let at = choose(&agents, wanted, Source::Agentspec)?;
    let mut draft = reader.agent(&at);
    if at == leaders[0] {
        let workers = reader.input.items("/workers");
        let places: Vec<_> = workers.iter().map(|worker| reader.follow(worker)).collect();
        let names = places.iter().filter_map(|at| reader.input.peek(at)["name"].as_str());
        draft.subagents(&names.map(Into::into).collect::<Vec<_>>());
    }
    Ok(draft)
}

fn index(
    value: &Value,
    at: &str,
    places: &mut HashMap<String, String>,
    agents: &mut Vec<(String, String)>,
) {
    if value["component_type"] == "Agent" {
        agents.push((value["name"].as_str().unwrap_or_default().into(), at.into()));
    }
    for (key, member) in value.as_object().into_iter().flatten().filter(|(key, _)| key.len() < 256)
    {
        if at.ends_with("/$referenced_components") {
            places.insert(key.clone(), child(at, key));
        }
        index(member, &child(at, key), places, agents);
    }
    for (n, item) in value.as_array().into_iter().flatten().enumerate() {
        index(item, &format!("{at}/{n}"), places, agents);
    }
}

impl Reader<'_> {
    fn follow(&mut self, at: &str) -> String {
        let places = &self.places;
        self.input
            .read(&format!("{at}/$component_ref"), |id| places.get(id).cloned())
            .unwrap_or(at.into())
    }

    /// Takes what every component has, and returns its type, name and description.
    fn component(&mut self, at: &str) -> (String, String, Option<String>) {
        self.input.take(&format!("{at}/id"));
        let [kind, name, description] = ["component_type", "name", "description"]
            .map(|key| self.input.text(&format!("{at}/{key}")));
        (kind.unwrap_or_default(), name.unwrap_or_default(), description)
    }

    fn agent(&mut self, root: &str) -> Draft {
        let at = |key: &str| format!("{root}/{key}");
        let (_, name, description) = self.component(root);
        let prompt = restored(&self.input.text(&at("system_prompt")).unwrap_or_default(), MARK);
        let mut draft = Draft::new("Agent Spec", &name, description, &prompt);
        draft.template(self.input, &at("system_prompt"), MARK);
        draft.root["agent_id"] =
            self.input.take_if(&at("id"), |id| id.as_str().is_some_and(is_uuid));
        // It only says that the agent may talk to its user.
        self.input.take_if(&at("human_in_the_loop"), |allowed| allowed == true);
        for (list, field) in [("inputs", "input_schema"), ("outputs", "output_schema")] {
            if let Some(schema) =
                self.schema(&at(list)).filter(|schema| schema["properties"] != json!({}))
            {
                draft.agent["io"][field] = schema;
            }
        }
        let llm = self.follow(&at("llm_config"));
        self.llm(&llm, &mut draft);
        let mut seen = std::collections::HashSet::new();
        for tool in [at("tools"), at("toolboxes")]
            .iter()
            .flat_map(|list| self.input.items(list))
            .collect::<Vec<_>>()
        {
            let tool = self.follow(&tool);
            if seen.insert(tool.clone()) && self.tool(&tool, &mut draft).is_none() {
                self.input.give_back(&tool);
            }
        }
        draft
    }

    fn llm(&mut self, root: &str, draft: &mut Draft) {
        let at = |key: &str| format!("{root}/{key}");
        let Some(model) = self.input.text(&at("model_id")) else { return };
        let (kind, name, _) = self.component(root);
        self.input.take_if(&at("api_type"), |api| api == "chat_completions");
        self.input.take_if(&at("api_provider"), |api| api == "openai");
        self.input.take_if(&at("api_key"), |key| key == NO_KEY);
        let url = self.input.text(&at("url")).map(|url| {
            let url = if url.contains("://") { url } else { format!("http://{url}") };
            // These kinds give a server, and leave its path to the adapter.
            let server = url.trim_end_matches('/');
            let lacks_path = kind != "LlmConfig" && server.matches('/').count() == 2;
            if lacks_path { format!("{server}/v1") } else { url }
        });
        match (url.as_deref().and_then(provider_at), kind.as_str()) {
            (Some(provider), _) => draft.provider(&provider.to_string(), None),
            (_, "OpenAiConfig") => draft.provider("openai", url),
            (_, "OllamaConfig") => draft.provider("ollama", url),
            (_, "VllmConfig") => draft.provider("vllm", url),
            (_, "GeminiConfig") => draft.provider("google", url),
            (_, "OciGenAiConfig") => draft.provider("oci", url),
            _ => draft.provider(&self.input.text(&at("provider")).unwrap_or(name), url),
        }
        draft.agent["model"]["preferred"] = model.into();
        draft.settings(self.input, &at("default_generation_parameters"), &PARAMS);
    }

    /// Returns `None` for a tool that AAIF cannot hold.
    fn tool(&mut self, root: &str, draft: &mut Draft) -> Option<()> {
        let at = |key: &str| format!("{root}/{key}");
        let filters: Vec<_> =
            self.input.items(&at("tool_filter")).iter().map(|item| self.follow(item)).collect();
        for owner in filters.iter().map(String::as_str).chain([root]) {
            if self.input.take(&format!("{owner}/requires_confirmation")) == true {
                draft.gate();
            }
        }
        let (kind, name, description) = self.component(root);
        let (protocol, endpoint) = match kind.as_str() {
            "ServerTool" | "ClientTool" => ("function", None),
            "RemoteTool" => ("http", self.input.text(&at("url"))),
            "MCPTool" | "MCPToolBox" => {
                let transport = self.follow(&at("client_transport"));
                let url = self.input.text(&format!("{transport}/url"));
                let (_, name, _) = self.component(&transport);
                ("mcp", url.or(Some(format!("mcp://{}", super::text::slug(&name, "-")))))
            }
            _ => return None,
        };
        let is_whole = kind == "MCPToolBox" && self.input.peek(&at("tool_filter")).is_null();
        let endpoint = endpoint.map(|text| {
            let single = text
                .replace("{{ ", "{{")
                .replace(" }}", "}}")
                .replace("{{", "{")
                .replace("}}", "}");
            single + if is_whole { WHOLE } else { "" }
        });
        let filtered = |filter: &String| {
            self.input.text(filter).or_else(|| self.input.text(&format!("{filter}/name")))
        };
        let names: Vec<_> = filters.iter().filter_map(filtered).collect();
        let method = self.input.text(&at("http_method")).unwrap_or_default().to_uppercase();
        for name in if kind == "MCPToolBox" && !is_whole { names } else { vec![name] } {
            let tool = draft.tool(&name, description.clone(), protocol);
            tool["endpoint"] = json!(endpoint);
            tool["parameters_schema"] = self.schema(&at("inputs")).into();
            tool["output_schema"] =
                self.schema(&at("outputs")).filter(|s| s["properties"] != json!({})).into();
            draft.is_faithful(&method).then_some(())?;
        }
        // AAIF sends each argument under its own name.
        for name in self.input.peek(&at("data")).as_object().cloned().unwrap_or_default().keys() {
            self.input
                .take_if(&child(&at("data"), name), |sent| *sent == format!("{{{{{name}}}}}"));
        }
        Some(())
    }

    /// Returns the schema of an object that has a list's properties.
    fn schema(&mut self, list: &str) -> Option<Value> {
        let (mut properties, mut required) = (Object::new(), Vec::new());
        for property in self.input.peek(list).as_array()? {
            let mut schema = property.as_object()?.clone();
            let name = schema.shift_remove("title")?.as_str()?.to_owned();
            match (schema.get("default"), property["type"].as_array().map(Vec::as_slice)) {
                (None, _) => required.push(name.clone()),
                (Some(Value::Null), Some([kind, null])) if null == "null" => {
                    schema.shift_remove("default");
                    schema.insert("type".into(), kind.clone());
                }
                _ => {}
            }
            properties.insert(name, schema.into());
        }
        self.input.take(list);
        let required = Some(required).filter(|names| !names.is_empty());
        Some(present(json!({"type": "object", "properties": properties, "required": required})))
    }
}
