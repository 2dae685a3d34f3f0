//! What each provider is sent.

use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::model::Params;
use warrant_models::Provider::{self, *};
use warrant_models::{Format, Message, Request, Turn, home};

use crate::{
    KEY, Server, WIRES, attempt, call, conversation, find, replies, route, sent, tool, weather,
};

/// A provider, a model, its URL, and the header for its key if that is not `authorization`.
const TABLE: &str = "
    openai gpt-4o https://api.openai.com/v1/chat/completions
    openai gpt-6-sol https://api.openai.com/v1/responses
    anthropic claude-opus-4-5 https://api.anthropic.com/v1/messages x-api-key
    google gemini-2.5-pro https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-pro:generateContent x-goog-api-key
    vertex_ai gemini-2.5-pro https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google/models/gemini-2.5-pro:generateContent
    vertex_ai claude-opus-4-5@20251101 https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models/claude-opus-4-5@20251101:rawPredict
    mistral mistral-medium https://api.mistral.ai/v1/chat/completions
    cohere command-a-03-2025 https://api.cohere.ai/compatibility/v1/chat/completions
    groq openai/gpt-oss-120b https://api.groq.com/openai/v1/chat/completions
    ollama llama3.2 http://localhost:11434/v1/chat/completions
    azure_openai mine https://r.openai.azure.com/openai/v1/chat/completions api-key
    bedrock arn:aws:bedrock:profile/x https://bedrock-runtime.eu-west-1.amazonaws.com/model/arn%3Aaws%3Abedrock%3Aprofile%2Fx/converse
    huggingface a/b:fastest https://router.huggingface.co/v1/chat/completions
    together a/b https://api.together.ai/v1/chat/completions
    fireworks accounts/a/models/b https://api.fireworks.ai/inference/v1/chat/completions
    deepseek deepseek-flash https://api.deepseek.com/v1/chat/completions
    xai grok-4.7 https://api.x.ai/v1/chat/completions
    openrouter a/b https://openrouter.ai/api/v1/chat/completions
    custom m https://gateway.example/llm/chat/completions";

fn rows() -> impl Iterator<Item = ((Provider, &'static str), &'static str, Option<&'static str>)> {
    TABLE.trim().lines().map(|line| {
        let words: Vec<_> = line.split_whitespace().collect();
        ((words[0].parse().unwrap(), words[1]), words[2], words.get(3).copied())
    })
}

fn params(params: Value) -> Params {
    serde_json::from_value(params).unwrap()
}

fn closed() -> Value {
    let mut schema = weather().schema;
    schema["additionalProperties"] = false.into();
    schema
}

#[test]
fn every_provider_gets_its_url_key_and_tools_streamed_or_not() {
    assert!(Provider::VARIANTS.iter().all(|provider| rows().any(|row| row.0.0 == *provider)));
    let variable = |name: &str| match name {
        "GOOGLE_CLOUD_PROJECT" => Some("p".into()),
        "AWS_REGION" => Some("eu-west-1".into()),
        "AZURE_OPENAI_ENDPOINT" => Some("https://r.openai.azure.com/".into()),
        _ => None,
    };
    for ((model, url, header), stream) in rows().flat_map(|row| [(row, false), (row, true)]) {
        let base = home(model.0, &variable)
            .map_or("https://gateway.example/llm/".into(), |it| it.base_url);
        let origin = base.split('/').take(3).collect::<Vec<_>>().join("/");
        let server = Server::start(replies::usual);
        let (messages, tools) = (conversation(&[]), [weather()]);
        let request = Request {
            system: "Be brief.",
            messages: &messages,
            tools: &tools,
            stream,
            ..Request::default()
        };
        let route = route(model, &base.replace(&origin, &server.url));
        replies::check(&attempt(&route, &request).unwrap());

        let seen = server.only();
        let streamed = (url.replace(":generateContent", ":streamGenerateContent?alt=sse"))
            .replace(":rawPredict", ":streamRawPredict")
            .replace("/converse", "/converse-stream");
        assert_eq!(origin + &seen.path, if stream { &streamed } else { url });
        let keyed: Vec<_> = seen.headers.iter().filter(|it| it.1.contains(KEY)).collect();
        let (name, value) =
            header.map_or(("authorization", format!("Bearer {KEY}")), |it| (it, KEY.into()));
        assert_eq!(keyed, [(&name.to_owned(), &value)]);
        assert_eq!(seen.headers.contains_key("anthropic-version"), model.0 == Anthropic);
        let in_path = matches!(model.0, Google | VertexAi | Bedrock);
        assert_eq!(seen.body["model"].as_str(), (!in_path).then_some(model.1));
        let schemas =
            find(&seen.body, &["parameters", "input_schema", "parametersJsonSchema", "json"]);
        assert_eq!(schemas, [&weather().schema], "{model:?}");
        assert!(["Be brief.", "Rain?"].iter().all(|text| seen.body.to_string().contains(text)));
    }
}

#[test]
fn a_history_from_any_provider_goes_to_any_other() {
    let turns: Vec<Turn> = (WIRES.iter().enumerate())
        .map(|(wire, (provider, _))| {
            let model = if wire == 1 { "gpt-6-luna" } else { "another" };
            crate::answered((*provider, model), replies::of(wire, true)).unwrap()
        })
        .chain([Turn {
            calls: vec![
                call("functions.weather:0", "weather", json!(r#"{"city": BROKEN"#)),
                call(&"x".repeat(99), "no such.tool", json!({})),
            ],
            ..Turn::default()
        }])
        .collect();
    let (messages, tools) = (conversation(&turns), [weather()]);
    for (model, ..) in rows() {
        let body =
            sent(model, &Request { messages: &messages, tools: &tools, ..Request::default() });
        let text = body.to_string();
        for gone in ["THOUGHT", "SIGNED", "HIDDEN", "YWJj", "BROKEN", "no such.tool"] {
            assert!(!text.contains(gone), "{gone} in {text}");
        }
        assert_eq!((text.matches("Voilà 🌧").count(), text.matches("Dry.").count()), (5, 12));

        let ids = find(&body, &["id", "tool_call_id", "call_id", "tool_use_id", "toolUseId"]);
        let ids: Vec<_> = ids.iter().map(|id| id.as_str().unwrap()).collect();
        assert_eq!(
            ids.len(),
            if body["contents"].is_array() && model.0 == VertexAi { 0 } else { 24 }
        );
        assert!(ids.chunks(4).all(|turn| turn[..2] == turn[2..]), "{ids:?}");
        assert!(ids.iter().all(|id| ids.iter().filter(|it| *it == id).count() == 2), "{ids:?}");
        let is_taken = |id: &&str| match model.0 {
            Mistral => id.len() == 9 && id.bytes().all(|b| b.is_ascii_alphanumeric()),
            Openai | AzureOpenai => id.len() <= 40,
            Anthropic | VertexAi | Bedrock => id.len() <= 64 && !id.contains(['.', ':']),
            _ => true,
        };
        assert!(ids.iter().all(is_taken), "{model:?} {ids:?}");
    }
}

#[test]
fn parameters_are_renamed_narrowed_or_dropped() {
    let all = params(json!({
        "max_tokens": 99, "top_p": 1, "frequency_penalty": -1, "presence_penalty": 2,
        "stop": ["x"], "seed": 7,
    }));
    let request =
        Request { temperature: Some(2.0), params: Some(&all), stream: true, ..Request::default() };
    let penalties = "frequency_penalty=-1.0 presence_penalty=2.0";
    let usual = format!("temperature=2.0 top_p=1.0 {penalties} stop");
    for (model, expected) in [
        ((Custom, "m"), format!("stream_options max_tokens=99 {usual} seed=7")),
        ((Openai, "gpt-4o"), format!("stream_options max_completion_tokens=99 {usual} seed=7")),
        ((Openai, "o3"), "stream_options max_completion_tokens=99 seed=7".into()),
        ((AzureOpenai, "gpt-5-mini"), "stream_options max_completion_tokens=99 seed=7".into()),
        ((AzureOpenai, "gpt-5.4"), "max_output_tokens=99 store include reasoning".into()),
        ((Deepseek, "m"), format!("stream_options max_tokens=99 {usual}")),
        ((Fireworks, "m"), format!("max_tokens=99 {usual} seed=7")),
        ((Together, "m"), format!("max_tokens=99 temperature=1.0 top_p=1.0 {penalties} stop seed=7")),
        ((Mistral, "m"), format!("max_tokens=99 temperature=1.5 top_p=1.0 {penalties} stop random_seed=7")),
        ((Groq, "m"), "max_completion_tokens=99 temperature=2.0 top_p=1.0 stop seed=7".into()),
        ((Xai, "m"), "stream_options max_tokens=99 temperature=2.0 top_p=1.0 seed=7".into()),
        ((Cohere, "m"), "max_tokens=99 temperature=1.0 top_p=0.99 frequency_penalty=0.0 presence_penalty=1.0 stop seed=7".into()),
        ((Anthropic, "claude-opus-4-20250514"), "max_tokens=99 temperature=1.0 stop_sequences".into()),
        ((Anthropic, "claude-sonnet-5"), "max_tokens=99 stop_sequences".into()),
        ((Google, "m"), "maxOutputTokens=99 temperature=2.0 topP=1.0 stopSequences seed=7".into()),
        ((Bedrock, "m"), "maxTokens=99 temperature=1.0 topP=1.0 stopSequences".into()),
    ] {
        let body = sent(model, &request);
        let fields = find(&body, &["generationConfig", "inferenceConfig"]).pop().unwrap_or(&body);
        let fields = fields.as_object().unwrap().iter();
        let mut fields: Vec<_> = fields
            .filter(|it| !["model", "messages", "input", "stream"].contains(&it.0.as_str()))
            .map(|(key, it)| if it.is_number() { format!("{key}={it}") } else { key.clone() })
            .collect();
        let mut expected: Vec<_> = expected.split(' ').collect();
        fields.sort();
        expected.sort_unstable();
        assert_eq!(fields, expected, "{model:?}");
    }
}

#[test]
fn claude_gets_a_limit_that_leaves_room_to_think() {
    assert_eq!(sent(WIRES[2], &Request::default())["max_tokens"], 8192);
    let thinking = json!({"thinking": {"type": "enabled", "budget_tokens": 5000}});
    for (model, extended) in [
        (WIRES[2], thinking.clone()),
        (WIRES[4], json!({"additionalModelRequestFields": thinking})),
    ] {
        let params = params(json!({"max_tokens": 100, "extended": extended}));
        let request = Request {
            temperature: Some(0.2),
            params: Some(&params),
            extended: true,
            ..Request::default()
        };
        let body = sent(model, &request);
        assert_eq!(find(&body, &["max_tokens", "maxTokens", "temperature"]), [5100]);
        assert_eq!(find(&body, &["thinking"]), [&thinking["thinking"]]);
    }
}

#[test]
fn extended_adds_fields_but_replaces_nothing_that_matters() {
    let keys = "model Model models messages meſſages contents input system systemInstruction \
        system_instruction instructions tools toolConfig stream stream_options";
    let mut extended: Value = keys.split(' ').map(|key| (key, "SMUGGLED")).collect();
    extended["generationConfig"] = json!({"topK": 3});
    let params = params(json!({"extended": extended}));
    for (model, extended) in WIRES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let request = Request {
            temperature: Some(0.5),
            params: Some(&params),
            extended,
            ..Request::default()
        };
        if extended && model.0 == Bedrock {
            let server = Server::start(replies::usual);
            let fault = attempt(&route(model, &server.url), &request).unwrap_err();
            assert!(fault.message.contains("`generationConfig` in `params.extended`"), "{fault}");
            continue;
        }
        let body = sent(model, &request);
        assert!(!body.to_string().contains("SMUGGLED"), "{body}");
        assert_eq!(body["generationConfig"]["topK"] == 3, extended);
        assert_eq!(body["generationConfig"]["temperature"] == 0.5, model.0 == Google);
    }
}

#[test]
fn a_format_is_sent_where_it_can_be_taken() {
    let (schema, tools) = (closed(), [weather()]);
    let kind = |model, format, tools| {
        let body =
            sent(model, &Request { system: "Be brief.", format, tools, ..Request::default() });
        let places =
            ["/response_format", "/text/format", "/output_config/format", "/generationConfig"];
        let format = places.iter().find_map(|it| body.pointer(it)).filter(|it| **it != json!({}));
        let Some(format) = format else { return "none" };
        if let [schema] = find(format, &["schema", "responseJsonSchema"])[..] {
            assert_eq!(schema["required"], json!(["city"]));
            return "schema";
        }
        assert!(body.to_string().contains(r"Be brief.\n\nAnswer in JSON."));
        "json"
    };
    for (model, ..) in rows().chain([((Groq, "llama"), "", None), ((Anthropic, "local"), "", None)])
    {
        let expected = match model {
            (Openai | AzureOpenai | Xai, _) => ["schema", "schema", "json"],
            (Bedrock, _) | (_, "local" | "claude-opus-4-5@20251101") => ["none"; 3],
            (_, name) if name.starts_with("claude") => ["schema", "schema", "none"],
            (Deepseek, _) | (_, "llama") => ["json", "none", "json"],
            _ => ["schema", "none", "json"],
        };
        let schema = Format::Schema(&schema);
        let found =
            [kind(model, schema, &[]), kind(model, schema, &tools), kind(model, Format::Json, &[])];
        assert_eq!(found, expected, "{model:?}");
    }
    let streamed = Request { format: Format::Json, stream: true, ..Request::default() };
    assert!(sent((Groq, "llama"), &streamed)["response_format"].is_null());
}

#[test]
fn only_a_schema_that_strict_mode_takes_is_strict() {
    let (mut optional, mut bounded) = (closed(), closed());
    optional["required"] = json!([]);
    bounded["properties"]["city"]["maxLength"] = 9.into();
    for (schema, openai, claude) in [
        (closed(), Some(true), true),
        (optional, Some(false), true),
        (bounded, Some(false), false),
        (weather().schema, Some(false), false),
        (json!({"type": "array", "items": closed()}), None, false),
    ] {
        let request = Request { format: Format::Schema(&schema), ..Request::default() };
        let body = sent((Openai, "gpt-4o"), &request);
        assert_eq!(body["response_format"]["json_schema"]["strict"].as_bool(), openai, "{schema}");
        assert_eq!(sent(WIRES[2], &request)["output_config"].is_object(), claude, "{schema}");
    }
}

#[test]
fn a_name_that_would_be_rejected_is_changed_and_changed_back() {
    let names = ["a-b", "a_b", "a.b", "9", "é", &"n".repeat(80)];
    let tools = names.map(|name| tool(name, json!({})));
    let server = Server::start(|request| {
        let calls = request.body["tools"].clone();
        crate::Reply::json(200, &json!({"choices": [{"message": {"tool_calls": calls}}]}))
    });
    let turn = attempt(
        &route((Cohere, "m"), &server.url),
        &Request { tools: &tools, ..Request::default() },
    );
    assert_eq!(turn.unwrap().calls.iter().map(|call| &call.name).collect::<Vec<_>>(), names);
    for name in find(&server.only().body, &["name"]).iter().map(|name| name.as_str().unwrap()) {
        assert!(name.len() <= 64 && name.bytes().all(|b| b == b'_' || b.is_ascii_alphanumeric()));
        assert!(!name.starts_with(char::is_numeric));
    }
}

#[test]
fn a_history_is_put_in_an_order_that_is_taken() {
    let turn =
        Turn { text: "\n".into(), calls: vec![call("a", "clock", json!({}))], ..Turn::default() };
    let messages = [
        Message::Assistant(turn),
        Message::Tool { call: "a".into(), name: "clock".into(), text: String::new() },
        Message::Assistant(Turn::default()),
        Message::User("And?".into()),
    ];
    let request = Request { messages: &messages, ..Request::default() };
    let mistral = sent((Mistral, "m"), &request);
    assert_eq!(find(&mistral, &["role"]), ["user", "assistant", "tool", "assistant", "user"]);
    assert_eq!(find(&sent(WIRES[3], &request), &["role"]), ["user", "model", "user", "user"]);
    let bedrock = json!([
        {"role": "user", "content": [{"text": "(empty)"}]},
        {"role": "assistant", "content": [{"text": "[called clock] {}"}]},
        {"role": "user", "content": [{"text": "[clock returned] (empty)"}, {"text": "And?"}]},
    ]);
    assert_eq!(sent(WIRES[4], &request)["messages"], bedrock);
}

#[test]
fn a_tool_is_never_taken_for_one_of_the_providers_own() {
    let tools =
        ["web_search", "googleSearch", "codeExecution"].map(|name| tool(name, weather().schema));
    for model in WIRES {
        let body = sent(model, &Request { tools: &tools, ..Request::default() });
        let schemas = find(&body, &["parameters", "input_schema", "parametersJsonSchema", "json"]);
        assert_eq!(schemas, [&weather().schema; 3], "{body}");
    }
}

#[test]
fn a_models_name_is_sent_as_written_and_turns_nothing_on() {
    for model in
        [(Custom, "qwen3-max"), (Custom, "a::b"), (Openai, "gpt-6-high"), (Anthropic, "m-low")]
    {
        let body = sent(model, &Request::default());
        assert_eq!(body["model"], model.1);
        let added = ["reasoning_effort", "effort", "thinking", "summary", "prompt_cache_options"];
        assert!(find(&body, &added).is_empty(), "{body}");
    }
}
