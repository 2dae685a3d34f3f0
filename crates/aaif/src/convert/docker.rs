//! A configuration of Docker Agent. It runs `${…}` in many of its strings as JavaScript, so no
//! user's text may reach one with that mark whole.

use serde_json::{Value, json};
use warrant_document::child;

use super::draft::Draft;
use super::endpoint::{Endpoint, provider_at};
use super::text::{inert, present, restored, slug};
use super::tracked::Tracked;
use super::{Export, Source, choose, prompt};
use crate::document::to_value;
use crate::model::{
    Protocol, Provider, ResponseFormat, Tool, WHOLE, Whole, each, host, is_identifier,
};
use crate::{Error, Result};

const MARK: &str = "${";
/// The providers that it knows by name, and its name for each.
const NATIVE: [(Provider, &str); 8] = [
    (Provider::Openai, "openai"),
    (Provider::Anthropic, "anthropic"),
    (Provider::Google, "google"),
    (Provider::Mistral, "mistral"),
    (Provider::Xai, "xai"),
    (Provider::Ollama, "ollama"),
    (Provider::AzureOpenai, "azure"),
    (Provider::Bedrock, "amazon-bedrock"),
];
/// Those that it knows by name, and AAIF does not.
const OWN: [&str; 4] = ["dmr", "requesty", "nebius", "minimax"];
/// Each restriction on an agent or a toolset, and what it does.
const RESTRICTIONS: [(&str, &str); 6] = [
    ("readonly", "allows only tools that read"),
    ("redact_secrets", "keeps secrets from tools and the model"),
    ("hooks/pre_tool_use", "can block a tool call"),
    ("hooks/permission_request", "can block a tool call"),
    ("allowed_domains", "limits the hosts"),
    ("blocked_domains", "limits the hosts"),
];
const PARAMS: [&str; 4] = ["max_tokens", "top_p", "frequency_penalty", "presence_penalty"];
/// The name of the first model. That of a custom provider's model is the provider's.
const PRIMARY: &str = "primary";
/// Each member of `metadata`, and where a definition has it.
const METADATA: [(&str, &str); 2] = [("author", "authored_by"), ("license", "license")];

pub(super) fn write(export: &mut Export) -> Result<String> {
    let (definition, model, endpoint) = (export.definition, export.model(), export.endpoint()?);
    let agent = &definition.agent;
    let primary =
        if native(&endpoint).is_some() { PRIMARY.into() } else { slug(&endpoint.name, "-") };
    let first = model_of(&endpoint, export.settings(&PARAMS))?;
    export.note_key(&endpoint);
    let (mut models, mut fallbacks) = (json!({&primary: first}), Vec::new());
    for (n, fallback) in export.fallbacks().iter().enumerate() {
        models[fallbacks.push_mut(format!("fallback_{n}")).as_str()] =
            model_of(fallback, json!({}))?;
    }
    let retries = agent.runtime.as_ref().and_then(|runtime| runtime.max_retries.as_ref());
    let fallback =
        json!({"models": fallbacks, "retries": retries.map(Whole::get).filter(|&n| n > 0)});
    let schema = agent.io.as_ref().and_then(|io| io.output_schema.as_ref()).filter(|schema| {
        model.response_format == Some(ResponseFormat::JsonSchema)
            && schema.contains_key("properties")
    });
    let root = json!({
        "model": primary,
        "description": inert(agent.description.as_ref().unwrap_or(&agent.goal), MARK),
        "instruction": inert(&prompt::write(agent, true), MARK),
        "max_iterations": agent.max_iterations().map(Whole::get),
        "fallback": (!fallbacks.is_empty()).then(|| present(fallback)),
        "structured_output": schema.map(|schema| json!({"name": "answer", "schema": schema})),
        "toolsets": each(&agent.tools).filter_map(|tool| toolset(tool, export)).collect::<Value>(),
    });
    let mut metadata = json!({"version": agent.version});
    METADATA
        .iter()
        .for_each(|(key, field)| metadata[key] = to_value(&definition.provenance)[field].clone());
    let config = json!({
        "metadata": present(metadata),
        "models": models,
        "agents": {"root": present(root)},
        "permissions": agent.is_gated().then(|| json!({"ask": ["*"]})),
    });
    Ok(serde_saphyr::to_string(&present(config)).expect("a JSON value can be written as YAML"))
}

/// Returns its own name for a provider. Its clients for these three would send their usual keys to
/// a `base_url`, whatever `token_key` says, so there they are reached as OpenAI is.
fn native(endpoint: &Endpoint) -> Option<&str> {
    match (endpoint.provider, &endpoint.base_url) {
        (Provider::Anthropic | Provider::Google | Provider::Bedrock, Some(_)) => None,
        (Provider::Custom, None) => OWN.into_iter().find(|name| *name == endpoint.name),
        (provider, _) => NATIVE.iter().find(|known| known.0 == provider).map(|known| known.1),
    }
}

fn model_of(endpoint: &Endpoint, mut model: Value) -> Result<Value> {
    let native = native(endpoint);
    let url = if native.is_some() { endpoint.base_url.clone() } else { endpoint.url() };
    let url = url.as_deref();
    if native.is_none() && url.is_none() {
        let message =
            format!("Docker Agent does not know where the provider `{}` is", endpoint.name);
        return Err(Error::new(message, "set `model.base_url`"));
    }
    // Here it also fills in a bare `$NAME`, which would send that variable to the provider.
    if endpoint.model.contains('$') || url.is_some_and(|url| url.contains('$')) {
        let message = "Docker Agent would read the `$` in a model's name or address as a variable";
        return Err(Error::new(message, "remove it from the definition"));
    }
    (model["provider"], model["model"]) =
        (json!(native.unwrap_or("openai")), json!(endpoint.model));
    (model["base_url"], model["token_key"]) = (json!(url), json!(url.and(endpoint.key_variable())));
    Ok(present(model))
}

fn toolset(tool: &Tool, export: &mut Export) -> Option<Value> {
    let url = tool.url().filter(|url| !url.contains('$'))?;
    // Only a GET has its URL filled in, and only from strings.
    let is_text =
        |(name, schema): (&String, &Value)| is_identifier(name) && schema["type"] == "string";
    let can_fill = tool.http_method() == "GET"
        && tool.parameters().all(is_text)
        && tool.placeholders().all(is_identifier);
    let protocol = tool.protocol();
    if protocol == Protocol::Function
        || url.contains('{') && !(protocol == Protocol::Http && can_fill)
    {
        return None;
    }
    let headers = export
        .credential(tool)
        .map(|(header, scheme, name)| json!({header: format!("{scheme}${{env.{name}}}")}));
    let (description, schema) = (inert(&tool.description, MARK), to_value(&tool.parameters_schema));
    // A toolset with no `tools` offers all that its server has. An operation's `-` becomes `_`.
    let only = |name: String| (!tool.is_whole_server()).then_some([name]);
    Some(present(match protocol {
        Protocol::Mcp => {
            let remote = json!({"url": url, "transport_type": "streamable", "headers": headers});
            let name = tool.is_whole_server().then_some(&tool.name);
            json!({"type": "mcp", "name": name, "remote": present(remote), "tools": only(tool.name.clone()), "instruction": description})
        }
        Protocol::Openapi => {
            json!({"type": "openapi", "url": url, "tools": only(tool.name.replace('-', "_")), "headers": headers, "instruction": description})
        }
        _ => json!({"type": "api", "api_config": present(json!({
            "name": tool.name,
            "instruction": description,
            "method": tool.http_method(),
            "endpoint": url.replace('}', ")}").replace('{', "${encodeURIComponent("),
            "headers": headers,
            "args": schema["properties"],
            "required": schema["required"],
            "output_schema": tool.output_schema,
        }))}),
    }))
}

pub(super) fn read(input: &mut Tracked, wanted: Option<&str>) -> Result<Draft> {
    let agents = input
        .peek("/agents")
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, agent)| agent.is_object());
    let mut agents: Vec<_> =
        agents.map(|(name, _)| (name.clone(), child("/agents", name))).collect();
    agents.sort_by_key(|(name, _)| name != "root");
    let root = choose(&agents, wanted, Source::DockerAgent)?;
    let at = |path: &str| format!("{root}/{path}");
    let name = wanted.unwrap_or(&agents[0].0);
    let [description, prompt] = ["description", "instruction"].map(|key| text(input, &at(key)));
    let mut draft = Draft::new("Docker Agent", name, description, &prompt.unwrap_or_default());
    draft.template(input, &at("instruction"), MARK);
    draft.restriction(input, "/permissions/deny", "forbids some tool calls");
    draft.restriction(input, "/runtime/sandbox", "confines the agent");
    RESTRICTIONS.iter().for_each(|(key, does)| draft.restriction(input, &at(key), does));
    input.take("/version");
    let is_version = |text: &str| {
        text.split('.').count() == 3 && text.split('.').all(|n| n.parse::<u32>().is_ok())
    };
    draft.agent["version"] =
        input.take_if("/metadata/version", |v| v.as_str().is_some_and(is_version));
    for (key, field) in METADATA {
        draft.root["provenance"][field] = input.text(&format!("/metadata/{key}")).into();
    }
    if input.take("/permissions/ask").as_array().is_some_and(|patterns| !patterns.is_empty()) {
        draft.gate();
    }
    models(input, &root, &mut draft);
    let is_positive = |count: &Value| count.as_u64().is_some_and(|count| count > 0);
    draft.agent["orchestration"]["max_iterations"] =
        input.take_if(&at("max_iterations"), is_positive);
    draft.agent["runtime"]["max_retries"] = input.take_if(&at("fallback/retries"), is_positive);
    if let schema @ Value::Object(_) = input.take(&at("structured_output/schema")) {
        draft.agent["io"]["output_schema"] = schema;
        draft.agent["model"]["response_format"] = json!(ResponseFormat::JsonSchema);
    }
    let mut names = |list| {
        input.items(&at(list)).iter().filter_map(|item| input.text(item)).collect::<Vec<_>>()
    };
    draft.subagents(&names("sub_agents"));
    let handoff = |name: &String| json!({"condition": format!("{name} suits the request better"), "target_agent": draft.sibling(name)});
    let handoffs = names("handoffs").iter().map(handoff).collect();
    draft.agent["orchestration"]["handoff"] = handoffs;
    let files =
        names("add_prompt_files").into_iter().map(|path| json!({"type": "file", "value": path}));
    let context = draft.agent["context"].as_array().cloned().unwrap_or_default();
    draft.agent["context"] = context.into_iter().chain(files).collect();
    for toolset in input.items(&at("toolsets")) {
        match tools(input, &toolset, &mut draft) {
            Some(()) => RESTRICTIONS.iter().for_each(|(key, does)| {
                draft.restriction(input, &format!("{toolset}/{key}"), does);
            }),
            None => input.give_back(&toolset),
        }
    }
    Ok(draft)
}

fn text(input: &mut Tracked, at: &str) -> Option<String> {
    input.text(at).map(|text| restored(&text, MARK))
}

/// A model as a configuration has it.
struct Model {
    provider: String,
    name: String,
    base_url: Option<String>,
    /// Whether `provider` is only what the file calls it.
    is_custom: bool,
    /// Where its settings are.
    at: String,
}

/// Takes a reference to a model: a name under `models`, or `PROVIDER/MODEL`. A fallback has no
/// place for an address.
fn model(input: &mut Tracked, reference: &str, is_fallback: bool) -> Option<Model> {
    // Commas join models that take turns, which AAIF has no words for.
    let key = input.peek(reference).as_str().filter(|key| !key.contains(','))?.to_owned();
    let at = child("/models", &key);
    let (provider, name): (String, _) = match text(input, &format!("{at}/provider")) {
        Some(provider) => (provider, text(input, &format!("{at}/model"))?),
        None => key.split_once('/').map(|(provider, name)| (provider.into(), name.into()))?,
    };
    input.take(reference);
    let url = [&at, &child("/providers", &provider)].iter().find_map(|owner| {
        input.read(&format!("{owner}/base_url"), |url| {
            (!is_fallback || provider_at(url).is_some()).then(|| url.to_owned())
        })
    });
    let native = NATIVE.iter().find(|known| known.1 == provider).map(|known| known.0);
    let (provider, base_url, is_custom) = match (url.as_deref().and_then(provider_at), native) {
        (Some(provider), _) => (provider.to_string(), None, false),
        (_, Some(Provider::Openai)) if url.is_some() && key != PRIMARY => (key, url, true),
        (_, native) => (native.map_or(provider, |provider| provider.to_string()), url, false),
    };
    let usual =
        provider.parse().ok().and_then(Provider::route).and_then(|route| route.key_variable);
    input.take_if(&format!("{at}/token_key"), |variable| variable.as_str() == usual);
    Some(Model { provider, name, base_url, is_custom, at })
}

fn models(input: &mut Tracked, agent: &str, draft: &mut Draft) {
    let references = input.items(&format!("{agent}/fallback/models"));
    let fallbacks = references.iter().filter_map(|reference| model(input, reference, true));
    draft.agent["model"]["fallbacks"] =
        fallbacks.map(|m| json!({"provider": m.provider, "model": m.name})).collect();
    let Some(Model { provider, name, base_url, is_custom, at }) =
        model(input, &format!("{agent}/model"), false)
    else {
        return;
    };
    match is_custom {
        true => draft.custom_provider(&provider, base_url),
        false => draft.provider(&provider, base_url),
    }
    draft.agent["model"]["preferred"] = name.into();
    draft.settings(input, &at, &PARAMS);
}

/// Adds a toolset's tools. One that runs a command, or is built into Docker Agent, is lost.
fn tools(input: &mut Tracked, toolset: &str, draft: &mut Draft) -> Option<()> {
    let at = |path: &str| format!("{toolset}/{path}");
    let (protocol, endpoint, headers) = match input.peek(&at("type")).as_str()? {
        "mcp" => {
            let listed = input
                .read(&at("ref"), |name| Some(format!("mcp://{}", name.strip_prefix("docker:")?)));
            input.take_if(&at("remote/transport_type"), |kind| kind == "streamable");
            ("mcp", listed.or_else(|| input.text(&at("remote/url")))?, "remote/headers")
        }
        "openapi" => ("openapi", input.text(&at("url"))?, "headers"),
        "api" => ("http", input.text(&at("api_config/endpoint"))?, "api_config/headers"),
        _ => return None,
    };
    input.take(&at("type"));
    let config =
        |key: &str| at(&format!("{}{key}", if protocol == "http" { "api_config/" } else { "" }));
    let mut names: Vec<_> =
        input.items(&at("tools")).iter().filter_map(|name| input.text(name)).collect();
    let listed = input.peek(&at("tools"));
    let is_whole = (listed.is_null() || *listed == json!([])) && protocol != "http";
    if is_whole || protocol == "http" {
        let name =
            input.text(&config("name")).unwrap_or(host(&endpoint).unwrap_or(protocol).into());
        names = (names.is_empty() || names.contains(&name)).then(|| vec![name])?;
    }
    let endpoint =
        endpoint.replace("${encodeURIComponent(", "{").replace(")}", "}").replace(MARK, "{")
            + if is_whole { WHOLE } else { "" };
    let method = input.text(&config("method")).unwrap_or("GET".into());
    let (description, auth) = (text(input, &config("instruction")), auth(input, &at(headers)));
    for name in names {
        let tool = draft.tool(&name, description.clone(), protocol);
        (tool["endpoint"], tool["auth"]) =
            (json!(endpoint), json!(auth.as_ref().map(|auth| present(auth.clone()))));
        if protocol == "http" {
            let (properties, required) =
                (input.take(&config("args")), input.take(&config("required")));
            tool["parameters_schema"] =
                present(json!({"type": "object", "properties": properties, "required": required}));
            tool["output_schema"] = input.take(&config("output_schema"));
        }
        draft.is_faithful(&method).then_some(())?;
    }
    Some(())
}

/// Takes the first header whose secret comes from a variable.
fn auth(input: &mut Tracked, headers: &str) -> Option<Value> {
    input.peek(headers).as_object()?.clone().keys().find_map(|header| {
        input.read(&child(headers, header), |value| {
            let (scheme, rest) = value.split_once(MARK)?;
            let variable = rest
                .trim_start_matches("env.")
                .strip_suffix('}')
                .filter(|name| is_identifier(name))?;
            match scheme {
                "Bearer " if header == "Authorization" => {
                    Some(json!({"type": "bearer", "env_var": variable}))
                }
                "" => Some(json!({"type": "api_key", "env_var": variable, "header": header})),
                _ => None,
            }
        })
    })
}
