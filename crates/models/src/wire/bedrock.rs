//! Amazon Bedrock's `Converse`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{anthropic, runs, stop};
use crate::ask::Ask;
use crate::draft::{Draft, Item, Pending, append};
use crate::history::{Entry, Piece};
use crate::json::{Json, Lenient, object};
use crate::{Fault, Usage};

pub fn write<'a>(ask: &Ask<'a>) -> Json<'a> {
    let tools = ask.tools(|name, description, schema| {
        let schema = object! {"json": schema};
        let spec = object! {"name": name, "description": description, "inputSchema": schema};
        object! {"toolSpec": spec}
    });
    // Calls and results are rejected where no tool is on offer, so then they go as text.
    let as_text = tools.is_absent();
    let mut blocks = Vec::new();
    for entry in ask.history() {
        match entry {
            Entry::User(text) => blocks.push(("user", object! {"text": text})),
            Entry::Result { name, text, .. } if as_text => {
                blocks.push(("user", object! {"text": format!("[{name} returned] {text}")}));
            }
            Entry::Result { id, text, .. } => {
                let result = object! {"toolUseId": id, "content": vec![object! {"text": text}]};
                blocks.push(("user", object! {"toolResult": result}));
            }
            Entry::Assistant(mut pieces) => {
                // Models that reason unsigned and have no tools reject their own reasoning.
                if !pieces.iter().any(|piece| matches!(piece, Piece::Call { .. })) {
                    pieces.retain(|piece| !is_unsigned(piece));
                }
                let pieces = pieces.into_iter().filter_map(|piece| block(piece, as_text));
                blocks.extend(pieces.map(|block| ("assistant", block)));
            }
        }
    }
    object! {
        "system": ask.system().map(|text| vec![object! {"text": text}]),
        "messages": runs(blocks, |role, content| object! {"role": role, "content": content}),
        "toolConfig": object! {"tools": tools}.or_absent(),
        "inferenceConfig": object! {
            "maxTokens": ask.thinking().map(|_| anthropic::max_tokens(ask)).or(ask.max_tokens),
            "temperature": ask.temperature,
            "topP": ask.top_p,
            "stopSequences": ask.stop.clone(),
        }.or_absent(),
    }
}

fn is_unsigned(piece: &Piece) -> bool {
    let Piece::Kept(block) = piece else { return false };
    block.get("reasoningText").is_some_and(|it| it["signature"].is_null())
}

fn block(piece: Piece, as_text: bool) -> Option<Json> {
    Some(match piece {
        Piece::Kept(reasoning) => object! {"reasoningContent": reasoning},
        Piece::Text { text, .. } if text.trim_start().is_empty() => return None,
        Piece::Text { text, .. } => object! {"text": text},
        Piece::Call { name, arguments, .. } if as_text => {
            object! {"text": format!("[called {name}] {arguments}")}
        }
        Piece::Call { id, name, arguments, .. } => {
            object! {"toolUse": object! {"toolUseId": id, "name": name, "input": arguments}}
        }
    })
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Fault> {
    let Some((kind, body)) = event.as_object().and_then(|fields| fields.iter().next()) else {
        return Ok(());
    };
    let index = body["contentBlockIndex"].count();
    match kind.as_str() {
        "contentBlockStart" => start(index, &body["start"], draft),
        "contentBlockDelta" => delta(index, &body["delta"], draft),
        "messageStop" => stop(&body["stopReason"], draft)?,
        "metadata" => usage(&body["usage"], draft),
        _ if event["output"]["message"].is_object() => {
            let content = event["output"]["message"]["content"].items();
            content.iter().for_each(|block| start(0, block, draft));
            usage(&event["usage"], draft);
            stop(&event["stopReason"], draft)?;
        }
        _ => {}
    }
    Ok(())
}

fn start(index: u64, block: &Value, draft: &mut Draft) {
    draft.text(block["text"].text());
    if let Some(call) = block.get("toolUse") {
        let call = Pending::new(&call["toolUseId"], &call["name"], &call["input"]);
        draft.items.push(Item::Call(Pending { index, ..call }));
    } else if block["reasoningContent"].is_object() {
        draft.keep(index, &block["reasoningContent"]);
    }
}

fn delta(index: u64, delta: &Value, draft: &mut Draft) {
    draft.text(delta["text"].text());
    draft.arguments(index, &delta["toolUse"]["input"]);
    for (key, piece) in delta["reasoningContent"].as_object().into_iter().flatten() {
        match key.as_str() {
            "text" | "signature" => {
                let block = &mut draft.kept(index)["reasoningText"];
                if !block.is_object() {
                    *block = serde_json::json!({"text": ""});
                }
                append(&mut block[key], piece.text());
            }
            // Each piece is padded base64, so it is the bytes that must be joined.
            "redactedContent" => {
                let block = &mut draft.kept(index)[key];
                let bytes = [&*block, piece].map(|it| BASE64_STANDARD.decode(it.text()));
                match bytes {
                    [Ok(old), Ok(new)] => {
                        *block = BASE64_STANDARD.encode([old, new].concat()).into();
                    }
                    _ => append(block, piece.text()),
                }
            }
            _ => {}
        }
    }
}

fn usage(usage: &Value, draft: &mut Draft) {
    let cached = usage["cacheReadInputTokens"].count();
    let input = usage["inputTokens"].count() + usage["cacheWriteInputTokens"].count() + cached;
    draft.usage = Usage { input, output: usage["outputTokens"].count(), cached };
}
