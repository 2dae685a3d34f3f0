//! OpenAI's responses, with nothing stored at the provider.

use serde_json::{Value, json};

use super::stop;
use crate::ask::Ask;
use crate::draft::{Draft, Item, Pending};
use crate::history::{Entry, Piece};
use crate::json::{Json, Lenient, object};
use crate::{Fault, Usage, schema};

pub fn write<'a>(ask: &Ask<'a>) -> Json<'a> {
    let mut input =
        Vec::from_iter(ask.system().map(|it| object! {"role": "system", "content": it}));
    for entry in ask.history() {
        match entry {
            Entry::User(text) => input.push(object! {"role": "user", "content": text}),
            Entry::Result { id, text, .. } => {
                input.push(object! {"type": "function_call_output", "call_id": id, "output": text});
            }
            Entry::Assistant(pieces) => input.extend(pieces.into_iter().map(|piece| match piece {
                Piece::Kept(item) => item.into(),
                Piece::Text { text, signature } => {
                    object! {"role": "assistant", "content": text, "phase": signature}
                }
                Piece::Call { id, name, arguments, .. } => object! {
                    "type": "function_call",
                    "call_id": id,
                    "name": name,
                    "arguments": Json::Quoted(arguments),
                },
            })),
        }
    }
    let format = match ask.schema() {
        Some(schema) => Some(object! {
            "type": "json_schema",
            "name": "answer",
            "strict": schema::is_strict(&schema),
            "schema": schema,
        }),
        None => ask.wants_json().then(|| object! {"type": "json_object"}),
    };
    object! {
        "model": ask.route.model.as_str(),
        "input": input,
        "tools": ask.tools(|name, description, schema| object! {
            "type": "function",
            "name": name,
            "description": description,
            "parameters": schema,
            "strict": false,
        }),
        "text": object! {"format": format}.or_absent(),
        "stream": ask.stream.then_some(true),
        "max_output_tokens": ask.max_tokens.map(|most| most.max(16)),
        "store": false,
        "include": json!(["reasoning.encrypted_content"]),
    }
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Fault> {
    match event["type"].text() {
        "response.output_text.delta" => draft.text(event["delta"].text()),
        "response.output_item.done" => item(&event["item"], true, draft)?,
        "response.completed" | "response.incomplete" | "response.failed" => {
            response(&event["response"], draft)?;
        }
        "" if event["output"].is_array() => response(event, draft)?,
        _ => {}
    }
    Ok(())
}

fn response(response: &Value, draft: &mut Draft) -> Result<(), Fault> {
    if response["status"] == "failed" {
        return Err(Fault::of_body(None, response));
    }
    if draft.items.is_empty() {
        response["output"].items().iter().try_for_each(|it| item(it, false, draft))?;
    }
    let usage = &response["usage"];
    draft.usage = Usage {
        input: usage["input_tokens"].count(),
        output: usage["output_tokens"].count(),
        cached: usage["input_tokens_details"]["cached_tokens"].count(),
    };
    (draft.complete, draft.closed) = (response["status"] == "completed", true);
    stop(&response["incomplete_details"]["reason"], draft)
}

fn item(item: &Value, streamed: bool, draft: &mut Draft) -> Result<(), Fault> {
    match item["type"].text() {
        "reasoning" if item["encrypted_content"].is_string() => draft.keep(0, item),
        "function_call" => {
            let call = Pending::new(&item["call_id"], &item["name"], &item["arguments"]);
            draft.items.push(Item::Call(call));
        }
        "message" => {
            let parts = item["content"].items();
            if let Some(refusal) = parts.iter().find_map(|part| part["refusal"].as_str()) {
                return Err(Fault::refused(format!("the model refused: {refusal}")));
            }
            // Text that came in pieces is there already, and has no phase yet.
            let open =
                matches!(draft.items.last(), Some(Item::Text { signature: Value::Null, .. }));
            if !(streamed && open) {
                parts.iter().for_each(|part| draft.text(part["text"].text()));
            }
            if let Some(Item::Text { signature, .. }) = draft.items.last_mut() {
                signature.clone_from(&item["phase"]);
            }
        }
        _ => {}
    }
    Ok(())
}
