//! Anthropic's messages, at Anthropic or on Vertex AI.

use serde_json::Value;

use super::{runs, stop, version};
use crate::ask::Ask;
use crate::draft::{Draft, Item, Pending, append};
use crate::history::{Entry, Piece};
use crate::json::{Json, Lenient, object};
use crate::{Fault, Provider, schema};

pub fn write<'a>(ask: &Ask<'a>) -> Json<'a> {
    let mut blocks = Vec::new();
    for entry in ask.history() {
        match entry {
            Entry::User(text) => blocks.push(("user", object! {"type": "text", "text": text})),
            Entry::Result { id, text, .. } => {
                let block = object! {"type": "tool_result", "tool_use_id": id, "content": text};
                blocks.push(("user", block));
            }
            Entry::Assistant(pieces) => {
                blocks.extend(pieces.into_iter().filter_map(block).map(|it| ("assistant", it)));
            }
        }
    }
    let vertex = ask.route.provider == Provider::VertexAi;
    let schema = ask.schema().filter(|schema| schema::is_closed(schema));
    object! {
        "model": (!vertex).then_some(ask.route.model.as_str()),
        "anthropic_version": vertex.then_some("vertex-2023-10-16"),
        "max_tokens": max_tokens(ask),
        "system": ask.system(),
        "messages": runs(blocks, |role, content| object! {"role": role, "content": content}),
        "tools": ask.tools(|name, description, schema| object! {
            "name": name, "description": description, "input_schema": schema,
        }),
        "output_config": schema.map(|schema| object! {
            "format": object! {"type": "json_schema", "schema": schema},
        }),
        "stream": ask.stream.then_some(true),
        "temperature": ask.temperature,
        "top_p": ask.top_p,
        "stop_sequences": ask.stop.clone(),
    }
}

/// Returns the limit that Claude requires. It must leave room after a budget for thinking.
pub fn max_tokens(ask: &Ask) -> u64 {
    let budget = ask.thinking().map_or(0, |thinking| thinking["budget_tokens"].count());
    let usual = if version(&ask.route.model, "claude") == Some((3, 0)) { 4096 } else { 8192 };
    match ask.max_tokens {
        Some(most) if most > budget => most,
        most => budget + most.unwrap_or(usual),
    }
}

fn block(piece: Piece) -> Option<Json> {
    Some(match piece {
        Piece::Kept(block) => block.into(),
        Piece::Text { text, .. } if text.trim_start().is_empty() => return None,
        Piece::Text { text, .. } => object! {"type": "text", "text": text},
        Piece::Call { id, name, arguments, .. } => {
            object! {"type": "tool_use", "id": id, "name": name, "input": arguments}
        }
    })
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Fault> {
    let (index, delta) = (event["index"].count(), &event["delta"]);
    match (event["type"].text(), delta["type"].text()) {
        ("message_start", _) => usage(&event["message"]["usage"], draft),
        ("content_block_start", _) => start(index, &event["content_block"], draft),
        (_, "text_delta") => draft.text(delta["text"].text()),
        (_, "input_json_delta") => draft.arguments(index, &delta["partial_json"]),
        (_, "thinking_delta" | "signature_delta") => {
            let key = delta["type"].text().trim_end_matches("_delta");
            let block = draft.kept(index);
            block["type"] = "thinking".into();
            append(&mut block[key], delta[key].text());
        }
        ("message_delta", _) => {
            usage(&event["usage"], draft);
            stop(&delta["stop_reason"], draft)?;
        }
        ("message_stop", _) => (draft.complete, draft.closed) = (true, true),
        _ if event["content"].is_array() => {
            event["content"].items().iter().for_each(|block| start(0, block, draft));
            usage(&event["usage"], draft);
            draft.complete = !draft.items.is_empty();
            stop(&event["stop_reason"], draft)?;
        }
        _ => {}
    }
    Ok(())
}

fn start(index: u64, block: &Value, draft: &mut Draft) {
    match block["type"].text() {
        "text" => draft.text(block["text"].text()),
        "tool_use" => {
            let call = Pending::new(&block["id"], &block["name"], &block["input"]);
            draft.items.push(Item::Call(Pending { index, ..call }));
        }
        "thinking" | "redacted_thinking" => draft.keep(index, block),
        _ => {}
    }
}

/// Reads counts, which are running totals. A later event may leave some out.
fn usage(usage: &Value, draft: &mut Draft) {
    let cached = usage["cache_read_input_tokens"].count();
    let input = usage["input_tokens"].count() + usage["cache_creation_input_tokens"].count();
    draft.usage.input = draft.usage.input.max(input + cached);
    draft.usage.output = draft.usage.output.max(usage["output_tokens"].count());
    draft.usage.cached = draft.usage.cached.max(cached);
}
