//! A real model, behind llama.cpp.

use serde_json::json;
use warrant_models::{Client, Message, Provider, Request, Route, Tool, Web};

#[test]
fn a_tool_round_in_both_formats_streamed_or_not() {
    let server = std::env::var("WARRANT_TEST_MODEL").expect("run it under .ci/services");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let client = Client::new(Web::default());
    let tools = [Tool {
        name: "get_weather".into(),
        description: "Get the current weather in a city.".into(),
        schema: json!({
            "type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"],
        }),
    }];
    let params = serde_json::from_value(json!({"max_tokens": 64})).unwrap();
    for provider in [Provider::Custom, Provider::Anthropic] {
        let route =
            Route { provider, model: "m".into(), base_url: format!("{server}/v1"), key: None };
        for stream in [false, true] {
            let ask = |messages: &[Message]| {
                let request = Request {
                    messages,
                    tools: &tools,
                    params: Some(&params),
                    stream,
                    ..Request::default()
                };
                let turn = runtime.block_on(client.chat(&route, &request, &|_| {})).unwrap();
                assert!(turn.usage.input > 0 && turn.usage.output > 0, "{turn:?}");
                turn
            };
            let question = Message::User("What is the weather in Paris?".into());
            let turn = ask(std::slice::from_ref(&question));
            let [call] = &turn.calls[..] else { panic!("{provider} {stream}: {turn:?}") };
            assert_eq!((&*call.name, &call.arguments), ("get_weather", &json!({"city": "Paris"})));
            let result = Message::Tool {
                call: call.id.clone(),
                name: call.name.clone(),
                text: "17 degrees and sunny".into(),
            };
            let answer = ask(&[question, Message::Assistant(turn), result]);
            assert!(answer.text.contains("17"), "{provider} {stream}: {answer:?}");
        }
    }
}
