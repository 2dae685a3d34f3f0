//! OpenAI's chat completions, as the many providers and gateways that copy it speak it.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{gemini, stop};
use crate::ask::Ask;
use crate::draft::{Draft, Item, Pending, append};
use crate::history::{BLANK, Entry, Piece};
use crate::json::{Json, Lenient, object};
use crate::{Fault, Provider, Route, Usage, schema};

/// Where gateways put a call's signature.
const SIGNATURES: [&str; 3] = ["extra_content", "provider_specific_fields", "thought_signature"];

pub fn write<'a>(ask: &Ask<'a>) -> Json<'a> {
    let provider = ask.route.provider;
    let mistral = provider == Provider::Mistral;
    let renamed = matches!(provider, Provider::Openai | Provider::AzureOpenai | Provider::Groq);
    let format = match ask.schema() {
        Some(schema) if provider == Provider::Cohere => {
            object! {"type": "json_object", "schema": schema}
        }
        Some(schema) => object! {
            "type": "json_schema",
            "json_schema": object! {
                "name": "answer", "strict": schema::is_strict(&schema), "schema": schema,
            },
        },
        None => ask.wants_json().then(|| object! {"type": "json_object"}).into(),
    };
    object! {
        "model": ask.route.model.as_str(),
        "messages": messages(ask),
        "tools": ask.tools(|name, description, schema| object! {
            "type": "function",
            "function": object! {"name": name, "description": description, "parameters": schema},
        }),
        "response_format": format,
        "stream": ask.stream.then_some(true),
        "stream_options": ask.stream_usage.then(|| object! {"include_usage": true}),
        "max_tokens": ask.max_tokens.filter(|_| !renamed),
        "max_completion_tokens": ask.max_tokens.filter(|_| renamed),
        "temperature": ask.temperature,
        "top_p": ask.top_p,
        "frequency_penalty": ask.frequency_penalty,
        "presence_penalty": ask.presence_penalty,
        "stop": ask.stop.clone(),
        "seed": ask.seed.clone().filter(|_| !mistral),
        "random_seed": ask.seed.clone().filter(|_| mistral),
    }
}

fn messages<'a>(ask: &Ask<'a>) -> Vec<Json<'a>> {
    let history = ask.history();
    let mut messages = Vec::with_capacity(history.len() + 1);
    messages.extend(ask.system().map(|text| object! {"role": "system", "content": text}));
    let mut after_result = false;
    for entry in history {
        if after_result
            && matches!(entry, Entry::User(_))
            && ask.route.provider == Provider::Mistral
        {
            messages.push(object! {"role": "assistant", "content": BLANK});
        }
        after_result = matches!(entry, Entry::Result { .. });
        messages.push(match entry {
            Entry::User(text) => object! {"role": "user", "content": text},
            Entry::Assistant(pieces) => assistant(ask.route, pieces),
            Entry::Result { id, text, .. } => {
                object! {"role": "tool", "tool_call_id": id, "content": text}
            }
        });
    }
    messages
}

fn assistant<'a>(route: &Route, pieces: Vec<Piece<'a>>) -> Json<'a> {
    let (mut content, mut calls, mut kept) = (std::borrow::Cow::from(""), Vec::new(), &Value::Null);
    for piece in pieces {
        match piece {
            Piece::Kept(fields) => kept = fields,
            Piece::Text { text, .. } => content += text,
            Piece::Call { id, name, arguments, signature } => {
                let foreign = calls.is_empty()
                    && signature.is_none()
                    && route.provider == Provider::Custom
                    && gemini::checks_signatures(&route.model);
                let mut call = object! {
                    "id": id,
                    "type": "function",
                    "function": object! {"name": name, "arguments": Json::Quoted(arguments)},
                    "extra_content": foreign.then(|| {
                        json!({"google": {"thought_signature": gemini::UNSIGNED}})
                    }),
                };
                signature.into_iter().for_each(|fields| call.merge(fields));
                calls.push(call);
            }
        }
    }
    // Mistral's reasoning is chunks of the content, and everyone else's is fields beside it.
    if let Some(thoughts) = kept["content"].as_array() {
        let text = (!content.is_empty()).then(|| object! {"type": "text", "text": content});
        let content = Json::list(thoughts.iter().map(Json::from).chain(text));
        return object! {"role": "assistant", "content": content, "tool_calls": Json::list(calls)};
    }
    let mut message = object! {
        "role": "assistant",
        "content": content,
        "tool_calls": Json::list(calls),
        // DeepSeek demands it even of turns that another model made.
        "reasoning_content": (route.provider == Provider::Deepseek).then_some(" "),
    };
    message.merge(kept);
    message
}

pub fn read(event: &Value, draft: &mut Draft) -> Result<(), Fault> {
    let (choice, groq) = (&event["choices"][0], &event["x_groq"]);
    if let Some(failed) = [choice, groq].into_iter().find(|it| !it["error"].is_null()) {
        return Err(Fault::of_body(None, failed));
    }
    if let Some(usage) = [&event["usage"], &groq["usage"]].into_iter().find(|it| it.is_object()) {
        let input = usage["prompt_tokens"].count();
        // Some count reasoning only in the total.
        let output = usage["total_tokens"].count().saturating_sub(input);
        let cached = usage["prompt_tokens_details"]["cached_tokens"].count();
        draft.usage = Usage {
            input,
            output: output.max(usage["completion_tokens"].count()),
            cached: cached.max(usage["prompt_cache_hit_tokens"].count()),
        };
    }
    if choice["index"].count() > 0 {
        return Ok(());
    }
    let whole = choice["message"].is_object() && !choice["delta"].is_object();
    let message = &choice[if whole { "message" } else { "delta" }];
    if !message["refusal"].text().is_empty() {
        return Err(Fault::refused(format!("the model refused: {}", message["refusal"].text())));
    }
    reasoning(message, whole, draft);
    draft.text(message["content"].text());
    for chunk in message["content"].items() {
        match chunk["type"].text() {
            "thinking" => extend(&mut draft.kept(0)["content"], chunk),
            _ => draft.text(chunk["text"].text()),
        }
    }
    for delta in message["tool_calls"].items() {
        call(delta, whole, draft);
        draft.check_size()?;
    }
    draft.complete |= whole;
    stop(&choice["finish_reason"], draft)
}

/// Gathers a message's reasoning in one object, under the keys that it came by.
fn reasoning(message: &Value, whole: bool, draft: &mut Draft) {
    for (key, value) in message.as_object().into_iter().flatten() {
        match (key.as_str(), value) {
            ("reasoning_content" | "reasoning", Value::String(piece)) if !piece.is_empty() => {
                append(&mut draft.kept(0)[key], piece);
            }
            ("reasoning_details", Value::Array(details)) if !whole => {
                details.iter().for_each(|detail| extend(&mut draft.kept(0)[key], detail));
            }
            ("reasoning_details", Value::Array(_)) | ("extra_content", Value::Object(_)) => {
                draft.kept(0)[key] = value.clone();
            }
            _ => {}
        }
    }
}

/// Adds a block of reasoning to a list, or joins it to the last one if it is the rest of that.
fn extend(list: &mut Value, block: &Value) {
    let Some(fields) = block.as_object() else { return };
    let Value::Array(list) = list else { return *list = json!([block]) };
    let is_open = |last: &&mut Value| {
        ["type", "index"].iter().all(|key| last[key] == block[key])
            && ["signature", "data"].iter().all(|key| last[key].text().is_empty())
    };
    let Some(last) = list.last_mut().filter(is_open) else { return list.push(block.clone()) };
    for (key, value) in fields.iter().filter(|field| !field.1.is_null()) {
        match key.as_str() {
            "text" | "summary" => append(&mut last[key], value.text()),
            "thinking" => value.items().iter().for_each(|inner| extend(&mut last[key], inner)),
            _ => last[key] = value.clone(),
        }
    }
}

/// Reads a call, or a piece of one.
fn call(delta: &Value, whole: bool, draft: &mut Draft) {
    let function = &delta["function"];
    let mut new = Pending::new(&delta["id"], &function["name"], &function["arguments"]);
    new.index = delta["index"].count();
    for key in SIGNATURES.into_iter().filter(|key| !delta[key].is_null()) {
        new.signature[key] = delta[key].clone();
    }
    // Gateways reuse indexes, and leave out, repeat or renew ids, so neither is enough alone.
    let mut earlier: Vec<_> = draft.calls().filter(|_| !whole).collect();
    let bare = new.id.is_empty() && new.name.is_empty();
    let at = (earlier.iter().rposition(|it| it.index == new.index && it.id == new.id))
        .filter(|_| !new.id.is_empty())
        .or_else(|| earlier.iter().rposition(|it| it.index == new.index))
        .or_else(|| earlier.len().checked_sub(1).filter(|_| bare));
    let Some(old) = at.map(|at| &mut *earlier[at]) else {
        return draft.items.push(Item::Call(new));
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
        return draft.items.push(Item::Call(new));
    }
    old.add(&function["arguments"]);
    for (old, new) in [(&mut old.id, new.id), (&mut old.name, new.name)] {
        if old.is_empty() {
            *old = new;
        }
    }
    if !new.signature.is_null() {
        old.signature = new.signature;
    }
}
