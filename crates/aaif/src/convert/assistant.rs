//! An OpenAI assistant: the body that creates one, or the object that the API returns.

use serde_json::{Value, json};

use super::draft::Draft;
use super::endpoint::DEFAULT_MODEL;
use super::text::present;
use super::tracked::Tracked;
use super::{Export, Source, choose, prompt};
use crate::model::{Protocol, Provider, ResponseFormat, each};
use crate::{Error, Result};

// The API's limits, in characters and in tools.
const MAX_NAME: usize = 256;
const MAX_TEXT: usize = 512;
const MAX_INSTRUCTIONS: usize = 256_000;
const MAX_TOOLS: usize = 128;

pub(super) fn write(export: &mut Export) -> Result<String> {
    let (definition, model) = (export.definition, export.model());
    let agent = &definition.agent;
    let fits = |text: &&String| text.chars().count() <= MAX_TEXT;
    let name: String = agent.name.chars().take(MAX_NAME).collect();
    let instructions = prompt::write(agent, name != agent.name);
    if instructions.chars().count() > MAX_INSTRUCTIONS {
        let message = format!("an assistant's instructions may have {MAX_INSTRUCTIONS} characters");
        return Err(Error::new(message, "shorten the instructions or the context"));
    }
    let schema = agent.io.as_ref().and_then(|io| io.output_schema.as_ref());
    let format = match (model.response_format, schema) {
        (Some(ResponseFormat::JsonSchema), Some(schema)) => {
            json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}})
        }
        (Some(ResponseFormat::Json | ResponseFormat::JsonSchema), _) => {
            json!({"type": "json_object"})
        }
        _ => Value::Null,
    };
    export.notes.push(
        "OpenAI has deprecated its Assistants API; check that your provider still serves it."
            .into(),
    );
    if each(&agent.tools).any(|tool| tool.protocol() != Protocol::Function) {
        export
            .notes
            .push("Every tool became a function, which your own client must carry out.".into());
    }
    let tools = export.single_tools().take(MAX_TOOLS).map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters_schema});
        json!({"type": "function", "function": present(function)})
    });
    let metadata = json!({
        "aaif_agent_id": definition.agent_id.as_ref().map(|id| &id.0).filter(fits),
        "aaif_agent_version": agent.version.as_ref().map(|version| &version.0).filter(fits),
    });
    let assistant = json!({
        "name": name,
        "description": agent.description.as_ref().filter(fits),
        "model": model_name(export),
        "instructions": instructions,
        "tools": tools.collect::<Value>(),
        "temperature": model.temperature,
        "top_p": model.params.and_then(|params| params.top_p),
        "response_format": format,
        "metadata": present(metadata),
    });
    Ok(format!("{:#}\n", present(assistant)))
}

/// Returns the first of the agent's models that OpenAI serves.
fn model_name(export: &mut Export) -> String {
    let is_served = |provider| matches!(provider, Provider::Openai | Provider::AzureOpenai);
    let primary =
        export.endpoint().ok().filter(|e| is_served(e.provider) || export.options.model.is_some());
    primary.map_or_else(
        || {
            let fallback = export.fallbacks().into_iter().find(|e| is_served(e.provider));
            let model = fallback.map_or(DEFAULT_MODEL.into(), |endpoint| endpoint.model);
            export.notes.push(format!(
                "Its model is not OpenAI's, so it got {model}; --model gives another."
            ));
            model
        },
        |endpoint| endpoint.model,
    )
}

pub(super) fn read(input: &mut Tracked, wanted: Option<&str>) -> Result<Draft> {
    let is_assistant = |at: &String| {
        let found = input.peek(at);
        found["model"].is_string()
            && ["instructions", "tools", "name"].iter().any(|key| found.get(key).is_some())
    };
    let places = input.items("/data").into_iter().chain([String::new()]).filter(is_assistant);
    let named = places.map(|at| (input.peek(&at)["name"].as_str().unwrap_or_default().into(), at));
    let root = choose(&named.collect::<Vec<_>>(), wanted, Source::OpenaiAssistant)?;
    let at = |path: &str| format!("{root}/{path}");

    let [name, prompt] =
        ["name", "instructions"].map(|key| input.text(&at(key)).unwrap_or_default());
    let mut draft = Draft::new("OpenAI Assistants", &name, input.text(&at("description")), &prompt);
    input.take(&at("object"));
    draft.root["agent_id"] = input.take(&at("metadata/aaif_agent_id"));
    draft.agent["version"] = input.take(&at("metadata/aaif_agent_version"));
    draft.provider("openai", None);
    let model = &mut draft.agent["model"];
    model["preferred"] = input.take(&at("model"));
    model["temperature"] = input.take(&at("temperature"));
    model["params"]["top_p"] = input.take(&at("top_p"));
    model["params"]["extended"] =
        json!(input.text(&at("reasoning_effort")).map(|e| json!({"reasoning_effort": e})));
    input.take_if(&at("response_format"), |format| format == "auto");
    let format = input.text(&at("response_format/type"));
    if model["response_format"].is_null() {
        model["response_format"] = format.map(|name| name.replace("json_object", "json")).into();
    }
    if let schema @ Value::Object(_) = input.take(&at("response_format/json_schema/schema")) {
        draft.agent["io"]["output_schema"] = schema;
    }
    for tool in input.items(&at("tools")) {
        let at = |path: &str| format!("{tool}/{path}");
        let Some(name) = input.text(&at("function/name")) else { continue };
        input.take(&at("type"));
        input.take_if(&at("function/strict"), |strict| strict == false);
        let tool = draft.tool(&name, input.text(&at("function/description")), "function");
        tool["parameters_schema"] = input.take(&at("function/parameters"));
    }
    Ok(draft)
}
