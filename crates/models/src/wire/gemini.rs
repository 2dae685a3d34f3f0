//! Gemini's `generateContent`, at Google or on Vertex AI.

use serde_json::Value;

use super::{runs, stop, version};
use crate::ask::Ask;
use crate::draft::{Draft, Item, Pending};
use crate::history::{Entry, Piece};
use crate::json::{Json, Lenient, object};
use crate::{Fault, Provider, Usage};

/// What Gemini takes as the signature of a call that another model made.
pub const UNSIGNED: &str = "skip_thought_signature_validator";

/// Returns whether a model rejects a turn whose first call has no signature.
pub fn checks_signatures(model: &str) -> bool {
    model.contains("gemini") && version(model, "gemini").is_none_or(|version| version >= (3, 0))
}

pub fn write<'a>(ask: &Ask<'a>) -> Json<'a> {
    let with_ids = ask.route.provider == Provider::Google;
    let checks = checks_signatures(&ask.route.model);
    let mut parts = Vec::new();
    for entry in ask.history() {
        match entry {
            Entry::User(text) => parts.push(("user", object! {"text": text})),
            Entry::Result { id, name, text } => {
                let (id, output) = (with_ids.then_some(id), object! {"output": text});
                let response = object! {"id": id, "name": name, "response": output};
                parts.push(("results", object! {"functionResponse": response}));
            }
            Entry::Assistant(pieces) => {
                let mut stand_in = checks.then_some(UNSIGNED);
                parts.extend(pieces.into_iter().map(|piece| match piece {
                    Piece::Kept(part) => ("model", part.into()),
                    Piece::Text { text, signature } => {
                        ("model", object! {"text": text, "thoughtSignature": signature})
                    }
                    Piece::Call { id, name, arguments, signature } => {
                        let id = with_ids.then_some(id);
                        let call = object! {"id": id, "name": name, "args": arguments};
                        let signature = signature.map(Lenient::text).or(stand_in.take());
                        ("model", object! {"functionCall": call, "thoughtSignature": signature})
                    }
                }));
            }
        }
    }
    let tools = ask.tools(|name, description, schema| {
        object! {"name": name, "description": description, "parametersJsonSchema": schema}
    });
    object! {
        "systemInstruction": ask.system().map(|it| object! {"parts": vec![object! {"text": it}]}),
        // Results are the user's, but may not share a message with the user's words.
        "contents": runs(parts, |role, parts| object! {
            "role": if role == "model" { role } else { "user" }, "parts": parts,
        }),
        "tools": (!tools.is_absent()).then(|| vec![object! {"functionDeclarations": tools}]),
        "generationConfig": object! {
            "maxOutputTokens": ask.max_tokens,
            "temperature": ask.temperature,
            "topP": ask.top_p,
            "stopSequences": ask.stop.clone(),
            "seed": ask.seed.clone(),
            "responseMimeType": ask.wants_json().then_some("application/json"),
            "responseJsonSchema": ask.schema(),
        }.or_absent(),
    }
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Fault> {
    // A gateway that drops `alt=sse` gets the stream as one list.
    if let Value::Array(events) = event {
        return events.iter().try_for_each(|event| read(event, draft));
    }
    if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
        return Err(Fault::refused(format!("the prompt was blocked: {reason}")));
    }
    let usage = &event["usageMetadata"];
    if usage["promptTokenCount"].is_number() {
        draft.usage = Usage {
            input: usage["promptTokenCount"].count(),
            output: usage["candidatesTokenCount"].count() + usage["thoughtsTokenCount"].count(),
            cached: usage["cachedContentTokenCount"].count(),
        };
    }
    let Some(candidate) = event["candidates"].items().iter().find(|it| it["index"].count() == 0)
    else {
        return Ok(());
    };
    for part in candidate["content"]["parts"].items() {
        let (call, signature) = (&part["functionCall"], &part["thoughtSignature"]);
        if call.is_object() {
            let call = Pending::new(&call["id"], &call["name"], &call["args"]);
            draft.items.push(Item::Call(Pending { signature: signature.clone(), ..call }));
        } else if part["thought"] == true {
            draft.keep(0, part);
        } else {
            draft.signed_text(part["text"].text(), signature);
        }
    }
    stop(&candidate["finishReason"], draft)
}
