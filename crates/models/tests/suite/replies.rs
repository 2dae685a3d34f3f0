//! The same reply in each wire format: signed reasoning, some text and two calls.

use serde_json::{Value, json};
use warrant_models::{Turn, Usage};

use crate::{Reply, Seen};

/// Checks that a turn is that reply.
#[track_caller]
pub fn check(turn: &Turn) {
    assert_eq!(turn.text, "Voilà 🌧");
    let calls: Vec<_> = turn.calls.iter().map(|call| json!([call.name, call.arguments])).collect();
    assert_eq!(calls, [json!(["weather", {"city": "Zürich"}]), json!(["clock", {}])]);
    assert_eq!(turn.usage, Usage { input: 30, output: 7, cached: 20 });
    assert!(!turn.cut);
}

/// Answers in the format that the path names, and streams if asked to.
pub fn usual(request: &Seen) -> Reply {
    let (path, stream) = (request.path.as_str(), request.body["stream"] == true);
    let wire = ["completions", "responses", "messages", "enerateContent", "converse", "awPredict"];
    let wire = wire.iter().position(|name| path.contains(name)).unwrap();
    of(if wire == 5 { 2 } else { wire }, stream || path.contains("stream"))
}

/// Returns the reply for an index into `WIRES`.
pub fn of(wire: usize, stream: bool) -> Reply {
    let (whole, events) = both(wire);
    match (stream, wire) {
        (false, _) => Reply::json(200, &whole),
        (true, 4) => Reply::amazon(&events),
        (true, _) => Reply::events(&events),
    }
}

/// Returns the whole reply, and its events.
pub fn both(wire: usize) -> (Value, Value) {
    [openai, responses, anthropic, gemini, bedrock][wire]()
}

pub fn delta(delta: Value) -> Value {
    let mut chunk = json!({"choices": [{"index": 0, "finish_reason": null}], "usage": null});
    chunk["choices"][0]["delta"] = delta;
    chunk
}

pub fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

fn openai() -> (Value, Value) {
    let usage = json!({
        "prompt_tokens": 30, "completion_tokens": 7, "total_tokens": 37,
        "prompt_tokens_details": {"cached_tokens": 20},
    });
    let message = json!({
        "role": "assistant", "content": "Voilà 🌧", "reasoning_content": " THOUGHT\n",
        "tool_calls": [
            {"id": "a", "type": "function",
                "function": {"name": "weather", "arguments": r#"{"city":"Zürich"}"#}},
            {"id": "b", "type": "function", "function": {"name": "clock", "arguments": "{}"}},
        ],
    });
    let events = json!([
        ": keep-alive\n\n",
        {"choices": [], "prompt_filter_results": []},
        delta(json!({"role": "assistant", "content": "", "reasoning_content": " THO"})),
        delta(json!({"content": null, "reasoning_content": "UGHT\n"})),
        delta(json!({"content": "Voilà"})),
        delta(json!({"content": " 🌧"})),
        delta(json!({"tool_calls": [
            {"index": 0, "id": "a", "function": {"name": "weather"}},
        ]})),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": r#"{"city":"Zü"#}}]})),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": r#"rich"}"#}}]})),
        delta(json!({"tool_calls": [{"index": 1, "id": "b", "function": {"name": "clock"}}]})),
        finish("tool_calls"),
        {"choices": [], "usage": usage},
        "data: [DONE]\n\n",
    ]);
    let choice = json!({"index": 0, "message": message, "finish_reason": "tool_calls"});
    (json!({"choices": [choice], "usage": usage}), events)
}

fn responses() -> (Value, Value) {
    let output = json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIGNED"},
        {"type": "message", "role": "assistant", "phase": "commentary",
            "content": [{"type": "output_text", "text": "Voilà 🌧"}]},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "weather",
            "arguments": r#"{"city":"Zürich"}"#},
        {"type": "function_call", "id": "fc_2", "call_id": "b", "name": "clock", "arguments": "{}"},
    ]);
    let whole = json!({
        "id": "resp_1", "model": "m", "object": "response", "status": "completed", "error": null, "output": output,
        "usage": {"input_tokens": 30, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 20}},
    });
    let done = |at: usize| json!({"type": "response.output_item.done", "output_index": at, "item": output[at]});
    let events = json!([
        {"type": "response.created", "response": {"status": "in_progress", "output": []}},
        done(0),
        {"type": "response.output_text.delta", "delta": "Voilà"},
        {"type": "response.output_text.delta", "delta": " 🌧"},
        done(1),
        {"type": "response.function_call_arguments.delta", "delta": r#"{"city""#},
        done(2),
        done(3),
        {"type": "response.completed", "response": whole},
    ]);
    (whole, events)
}

fn anthropic() -> (Value, Value) {
    let usage = |output| {
        json!({
            "input_tokens": 4, "cache_creation_input_tokens": 6, "cache_read_input_tokens": 20,
            "output_tokens": output,
        })
    };
    let content = json!([
        {"type": "thinking", "thinking": " THOUGHT\n", "signature": "SIGNED"},
        {"type": "redacted_thinking", "data": "HIDDEN"},
        {"type": "text", "text": "Voilà 🌧"},
        {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Zürich"}},
        {"type": "tool_use", "id": "b", "name": "clock", "input": {}},
    ]);
    let start =
        |at, block| json!({"type": "content_block_start", "index": at, "content_block": block});
    let delta = |at, delta| json!({"type": "content_block_delta", "index": at, "delta": delta});
    let events = json!([
        {"type": "message_start", "message": {"content": [], "usage": usage(1)}},
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": " THO"})),
        {"type": "ping"},
        delta(0, json!({"type": "thinking_delta", "thinking": "UGHT\n"})),
        delta(0, json!({"type": "signature_delta", "signature": "SIGNED"})),
        {"type": "content_block_stop", "index": 0},
        start(1, content[1].clone()),
        {"type": "content_block_stop", "index": 1},
        start(2, json!({"type": "text", "text": ""})),
        delta(2, json!({"type": "text_delta", "text": "Voilà"})),
        delta(2, json!({"type": "text_delta", "text": " 🌧"})),
        {"type": "content_block_stop", "index": 2},
        start(3, json!({"type": "tool_use", "id": "a", "name": "weather", "input": {}})),
        delta(3, json!({"type": "input_json_delta", "partial_json": r#"{"city":"Zü"#})),
        delta(3, json!({"type": "input_json_delta", "partial_json": r#"rich"}"#})),
        {"type": "content_block_stop", "index": 3},
        start(4, content[4].clone()),
        delta(4, json!({"type": "input_json_delta", "partial_json": ""})),
        {"type": "content_block_stop", "index": 4},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]);
    (
        json!({"type": "message", "content": content, "stop_reason": "tool_use", "usage": usage(7)}),
        events,
    )
}

fn gemini() -> (Value, Value) {
    let chunk = |parts| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let last = |parts| {
        let mut last = chunk(parts);
        last["candidates"][0]["finishReason"] = "STOP".into();
        last["usageMetadata"] = json!({
            "promptTokenCount": 30, "cachedContentTokenCount": 20,
            "candidatesTokenCount": 5, "thoughtsTokenCount": 2,
        });
        last
    };
    let thought = json!({"text": " THOUGHT\n", "thought": true});
    let weather = json!({
        "functionCall": {"id": "a", "name": "weather", "args": {"city": "Zürich"}},
        "thoughtSignature": "SIGNED",
    });
    let clock = json!({"functionCall": {"name": "clock"}});
    let end = json!({"text": "", "thoughtSignature": "HIDDEN"});
    let events = json!([
        chunk(json!([thought, {"text": "Voilà"}])),
        chunk(json!([{"text": " 🌧"}])),
        chunk(json!([weather, clock])),
        last(json!([end])),
    ]);
    (last(json!([thought, {"text": "Voilà 🌧"}, weather, clock, end])), events)
}

fn bedrock() -> (Value, Value) {
    let usage = json!({"inputTokens": 10, "cacheReadInputTokens": 20, "outputTokens": 7});
    let content = json!([
        {"reasoningContent": {"reasoningText": {"text": " THOUGHT\n", "signature": "SIGNED"}}},
        {"reasoningContent": {"redactedContent": "YWJj"}},
        {"text": "Voilà 🌧"},
        {"toolUse": {"toolUseId": "a", "name": "weather", "input": {"city": "Zürich"}}},
        {"toolUse": {"toolUseId": "b", "name": "clock", "input": {}}},
    ]);
    let start = |at, id, name| {
        let start = json!({"toolUse": {"toolUseId": id, "name": name}});
        json!(["contentBlockStart", {"contentBlockIndex": at, "start": start}])
    };
    let delta = |at, delta| json!(["contentBlockDelta", {"contentBlockIndex": at, "delta": delta}]);
    let events = json!([
        ["messageStart", {"role": "assistant"}],
        delta(0, json!({"reasoningContent": {"text": " THO"}})),
        delta(0, json!({"reasoningContent": {"text": "UGHT\n"}})),
        delta(0, json!({"reasoningContent": {"signature": "SIGNED"}})),
        ["contentBlockStop", {"contentBlockIndex": 0}],
        delta(1, json!({"reasoningContent": {"redactedContent": "YQ=="}})),
        delta(1, json!({"reasoningContent": {"redactedContent": "YmM="}})),
        ["contentBlockStop", {"contentBlockIndex": 1}],
        delta(2, json!({"text": "Voilà"})),
        delta(2, json!({"text": " 🌧"})),
        start(3, "a", "weather"),
        delta(3, json!({"toolUse": {"input": r#"{"city":"Zü"#}})),
        delta(3, json!({"toolUse": {"input": r#"rich"}"#}})),
        start(4, "b", "clock"),
        ["messageStop", {"stopReason": "tool_use"}],
        ["metadata", {"usage": usage}],
    ]);
    let output = json!({"message": {"role": "assistant", "content": content}});
    (json!({"metrics": {}, "output": output, "stopReason": "tool_use", "usage": usage}), events)
}
