//! A7: reasoning and signatures go back intact after a turn has been through JSON.

use serde_json::{Value, json};
use warrant_models::{Provider, Request, Turn};

use crate::replies::{self, delta, finish};
use crate::{Reply, WIRES, answered, call, conversation, find, sent, weather};

fn replayed(model: (Provider, &str), turn: Turn) -> Value {
    let (messages, tools) = (conversation(&[turn]), [weather()]);
    sent(model, &Request { messages: &messages, tools: &tools, ..Request::default() })
}

#[track_caller]
fn check(model: (Provider, &str), wire: usize, pointer: &str, expected: &Value) {
    for stream in [false, true] {
        let turn = answered(model, replies::of(wire, stream)).unwrap();
        assert_eq!(replayed(model, turn).pointer(pointer), Some(expected), "stream: {stream}");
    }
}

/// Returns a part of the reply as the provider sent it.
fn original(wire: usize, pointer: &str) -> Value {
    let whole: Value = serde_json::from_slice(&replies::of(wire, false).chunks[0]).unwrap();
    whole.pointer(pointer).unwrap().clone()
}

#[test]
fn anthropic_gets_its_blocks_back_in_order() {
    let expected = original(2, "/content");
    check(WIRES[2], 2, "/messages/1/content", &expected);
    check((Provider::VertexAi, "claude-opus-5"), 2, "/messages/1/content", &expected);
}

#[test]
fn bedrock_gets_its_blocks_back_in_order() {
    check(WIRES[4], 4, "/messages/1", &original(4, "/output/message"));
}

#[test]
fn gemini_gets_each_signature_back_on_its_part() {
    let expected = json!({"role": "model", "parts": [
        {"text": "Voilà 🌧", "thoughtSignature": "HIDDEN"},
        original(3, "/candidates/0/content/parts/2"),
        {"functionCall": {"id": "call_1", "name": "clock", "args": {}}},
    ]});
    check(WIRES[3], 3, "/contents/1", &expected);
}

#[test]
fn deepseek_and_gateways_get_their_reasoning_back() {
    let expected = original(0, "/choices/0/message");
    check((Provider::Deepseek, "deepseek-flash"), 0, "/messages/1", &expected);
    check(WIRES[0], 0, "/messages/1", &expected);
}

#[test]
fn openai_gets_its_reasoning_back() {
    let expected = json!([
        {"role": "user", "content": "Rain?"},
        {"type": "reasoning", "encrypted_content": "SIGNED", "summary": []},
        {"type": "message", "role": "assistant", "content": original(1, "/output/1/content")},
        {"type": "function_call", "call_id": "a", "name": "weather", "arguments": r#"{"city":"Zürich"}"#},
        {"type": "function_call", "call_id": "b", "name": "clock", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "output": "Dry."},
        {"type": "function_call_output", "call_id": "b", "output": "Dry."},
    ]);
    check(WIRES[1], 1, "/input", &expected);
}

#[test]
fn streamed_pieces_of_reasoning_are_joined() {
    let message = |model, deltas: &[Value]| {
        let events = deltas.iter().cloned().map(delta).chain([finish("stop")]).collect();
        replayed(model, answered(model, Reply::events(&events)).unwrap())["messages"][1].take()
    };
    let text = |text, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let hidden = json!({"type": "reasoning.encrypted", "index": 0, "data": "HIDDEN"});
    let details =
        [text("a", Value::Null), text("b", "SIGNED".into()), hidden.clone(), hidden.clone()];
    let deltas = details.map(|detail| json!({"content": "x", "reasoning_details": [detail]}));
    let joined = json!([text("ab", "SIGNED".into()), hidden, hidden]);
    assert_eq!(message((Provider::Openrouter, "m"), &deltas)["reasoning_details"], joined);

    let model = (Provider::Openrouter, "m");
    let whole = json!({"choices": [{"message": {"content": "x", "reasoning_details": joined}}]});
    let turn = answered(model, Reply::json(200, &whole)).unwrap();
    assert_eq!(replayed(model, turn)["messages"][1]["reasoning_details"], joined);

    let thinking = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let deltas = [json!([thinking("a")]), json!([thinking("b")]), json!("x")];
    let content = json!([thinking("ab"), {"type": "text", "text": "x"}]);
    let deltas = deltas.map(|content| json!({"content": content}));
    assert_eq!(
        message((Provider::Mistral, "m"), &deltas),
        json!({"role": "assistant", "content": content})
    );
}

#[test]
fn another_models_turn_gets_the_stand_in_that_is_demanded() {
    let calls = vec![call("a", "clock", json!({})), call("b", "clock", json!({}))];
    let found = |model| {
        let body = replayed(model, Turn { calls: calls.clone(), ..Turn::default() });
        json!(find(&body, &["thoughtSignature", "thought_signature", "reasoning_content"]))
    };
    let unsigned = json!(["skip_thought_signature_validator"]);
    assert_eq!(found(WIRES[3]), unsigned);
    assert_eq!(found((Provider::VertexAi, "gemini-4-carbon")), unsigned);
    assert_eq!(found((Provider::Google, "gemini-2.5-pro")), json!([]));
    assert_eq!(found((Provider::Deepseek, "m")), json!([" "]));
}

#[test]
fn an_edited_turn_goes_back_as_edited() {
    let turn = answered(WIRES[2], replies::of(2, true)).unwrap();
    for text in ["", "no", "12345é and a good deal more than there was"] {
        let edited = Turn { text: text.into(), calls: turn.calls[1..].to_vec(), ..turn.clone() };
        let blocks = replayed(WIRES[2], edited)["messages"][1].take();
        assert_eq!(
            find(&blocks, &["text"]).iter().filter_map(|it| it.as_str()).collect::<String>(),
            text
        );
        assert_eq!(find(&blocks, &["signature", "name"]), ["SIGNED", "clock"]);
    }
}

#[test]
fn the_journals_form_is_fixed() {
    let turn = answered(WIRES[0], replies::of(0, true)).unwrap();
    let expected = json!([
        {"user": "Rain?"},
        {"assistant": {}},
        {"assistant": {
            "text": "Voilà 🌧",
            "calls": [
                {"id": "a", "name": "weather", "arguments": {"city": "Zürich"}},
                {"id": "b", "name": "clock", "arguments": {}},
            ],
            "usage": {"input": 30, "output": 7, "cached": 20},
            "echo": {"provider": "custom", "model": "m", "parts": [{"reasoning": " THOUGHT\n"}]},
        }},
        {"tool": {"call": "a", "name": "weather", "text": "Dry."}},
        {"tool": {"call": "b", "name": "clock", "text": "Dry."}},
    ]);
    assert_eq!(json!(conversation(&[Turn::default(), turn])), expected);

    let parts = |wire| {
        json!(answered(WIRES[wire], replies::of(wire, true)).unwrap())["echo"]["parts"].take()
    };
    let hidden = json!({"kept": {"type": "redacted_thinking", "data": "HIDDEN"}});
    assert_eq!(parts(2), json!([{"signature": "SIGNED"}, {"reasoning": " THOUGHT\n"}, hidden]));
    assert_eq!(
        parts(3),
        json!([{"signature": "HIDDEN"}, {"call": {"id": "a", "signature": "SIGNED"}}])
    );
}
