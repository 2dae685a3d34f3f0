//! Replies in the OpenAI chat format, read from the JSON that genai hands over.
//!
//! Its own reading merges calls that share an index, fails on broken or empty arguments, trims
//! reasoning, and misses a stream's `reasoning_details` and some providers' usage.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::Fault;
use crate::chat::Part;
use crate::draft::{Draft, Pending, written};
use crate::json::Lenient;

/// Reads a whole reply, or one event.
pub(crate) fn read(event: &Value, draft: &mut Draft) -> Result<(), Fault> {
    let usage = [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|it| it.is_object());
    if let Some(Ok(usage)) = usage.map(Deserialize::deserialize) {
        draft.count(&usage);
    }
    let choice = &event["choices"][0];
    if choice["index"].as_u64() > Some(0) {
        return Ok(());
    }
    let whole = choice["message"].is_object() && !choice["delta"].is_object();
    let message = &choice[if whole { "message" } else { "delta" }];
    if !message["refusal"].text().is_empty() {
        return Err(Fault::refused(format!("the model refused: {}", message["refusal"].text())));
    }
    reason(message["reasoning_content"].text(), &mut draft.parts);
    message["reasoning_details"].items().iter().for_each(|it| detail(it, whole, &mut draft.parts));
    draft.text(message["content"].text());
    for chunk in message["content"].items() {
        chunk["thinking"].items().iter().for_each(|it| reason(it["text"].text(), &mut draft.parts));
        draft.text(chunk["text"].text());
    }
    message["tool_calls"].items().iter().for_each(|delta| call(delta, whole, &mut draft.calls));
    draft.complete |= whole && !draft.is_empty();
    draft.stop(choice["finish_reason"].text())
}

/// Adds to the reasoning, which is the first part.
fn reason(piece: &str, parts: &mut Vec<Part>) {
    match parts.first_mut() {
        _ if piece.is_empty() => {}
        Some(Part::Reasoning(text)) => text.push_str(piece),
        _ => parts.insert(0, Part::Reasoning(piece.into())),
    }
}

/// Adds a block of reasoning, or joins it to the last one if it is the rest of that.
fn detail(block: &Value, whole: bool, parts: &mut Vec<Part>) {
    let Some(fields) = block.as_object() else { return };
    let is_open = |last: &Value| {
        ["type", "index"].iter().all(|key| last[key] == block[key])
            && ["signature", "data"].iter().all(|key| last[key].text().is_empty())
    };
    let last = match parts.last_mut() {
        Some(Part::Kept(last)) if !whole && is_open(last) => last,
        _ => return parts.push(Part::Kept(block.clone())),
    };
    for (key, value) in fields.iter().filter(|field| !field.1.is_null()) {
        match (key.as_str(), &mut last[key]) {
            ("text" | "summary", Value::String(text)) => text.push_str(value.text()),
            (_, old) => old.clone_from(value),
        }
    }
}

/// Reads a call, or a piece of one.
fn call(delta: &Value, whole: bool, calls: &mut Vec<Pending>) {
    let function = &delta["function"];
    let mut new = Pending {
        index: delta["index"].as_u64().unwrap_or_default(),
        id: delta["id"].text().into(),
        name: function["name"].text().into(),
        // Some start a call with an empty object, and go on in text.
        arguments: match &function["arguments"] {
            Value::Object(fields) if fields.is_empty() => String::new(),
            arguments => written(arguments.clone()),
        },
        ..Pending::default()
    };
    // Gateways reuse indexes, and leave out, repeat or renew ids, so neither is enough alone.
    let earlier = if whole { &[][..] } else { &calls[..] };
    let bare = new.id.is_empty() && new.name.is_empty();
    let at = (earlier.iter().rposition(|it| it.index == new.index && it.id == new.id))
        .filter(|_| !new.id.is_empty())
        .or_else(|| earlier.iter().rposition(|it| it.index == new.index))
        .or_else(|| earlier.len().checked_sub(1).filter(|_| bare));
    let Some(old) = at.map(|at| &mut calls[at]) else {
        return calls.push(new);
    };
    let differs = |old: &str, new: &str| !old.is_empty() && !new.is_empty() && old != new;
    let is_finished = || {
        old.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&old.arguments).is_ok()
    };
    let starts = match new.name.is_empty() || old.name.is_empty() {
        true => differs(&old.id, &new.id) && is_finished(),
        false => differs(&old.id, &new.id) || old.name != new.name || is_finished(),
    };
    if starts {
        new.doubtful = new.name.is_empty() || (old.name == new.name && !differs(&old.id, &new.id));
        return calls.push(new);
    }
    old.arguments.push_str(&new.arguments);
    for (old, new) in [(&mut old.id, new.id), (&mut old.name, new.name)] {
        if old.is_empty() {
            *old = new;
        }
    }
}
