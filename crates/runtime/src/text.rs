//! Values as text, for models, messages and comparisons.

use std::borrow::Cow;

use serde_json::Value;
use sha2::{Digest, Sha256};
use warrant_models::is_too_deep;

/// Returns a string as it is, and any other value as JSON.
pub(crate) fn plain(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

/// Returns the JSON that a model wrote, which it may have put in a code fence.
pub(crate) fn json_in(text: &str) -> serde_json::Result<Value> {
    let value = serde_json::from_str(text).or_else(|error| {
        let fenced = text.split_once("```").and_then(|(_, rest)| rest.rsplit_once("```"));
        let inner = fenced.map(|(inner, _)| inner.trim_start_matches("json"));
        inner.map_or(Err(error), serde_json::from_str)
    })?;
    if is_too_deep(&value) { Err(serde::de::Error::custom("it nests too deep")) } else { Ok(value) }
}

/// Returns the object or array that a string holds, and any other value as it is.
pub(crate) fn structured(value: &Value) -> Value {
    let inner = value.as_str().and_then(|text| json_in(text).ok());
    inner.filter(|inner| inner.is_object() || inner.is_array()).unwrap_or_else(|| value.clone())
}

/// Returns text that is equal for values that say the same.
pub(crate) fn canonical(value: &Value) -> String {
    match structured(value) {
        Value::String(text) => text.trim().into(),
        mut other => {
            other.sort_all_objects();
            other.to_string()
        }
    }
}

/// Returns the start of a text, and says if that is not all of it.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.len() > bytes {
        true => {
            format!("{}… [cut at {bytes} bytes]", &text[..text.floor_char_boundary(bytes)]).into()
        }
        false => text.into(),
    }
}

/// Marks text that someone other than the agent's author wrote. It cannot close the mark itself.
pub(crate) fn untrusted(source: &str, text: &str) -> String {
    let (mut marked, mut end) = (format!("<untrusted source={}>\n", Value::from(source)), 0);
    for (at, _) in text.to_ascii_lowercase().match_indices("</untrusted") {
        marked.extend([&text[end..=at], "\\"]);
        end = at + 1;
    }
    marked + &text[end..] + "\n</untrusted>"
}

/// Returns 128 bits of the SHA-256 of some texts, in hexadecimal.
pub(crate) fn digest(parts: &[&str]) -> String {
    let add = |sum: Sha256, part: &&str| sum.chain_update(part).chain_update([0xff]);
    hex::encode(&parts.iter().fold(Sha256::new(), add).finalize()[..16])
}

/// Returns the UUID that some texts stand for.
pub(crate) fn uuid_of(parts: &[&str]) -> String {
    let bits = u128::from_str_radix(&digest(parts), 16).unwrap_or_default();
    uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().to_string()
}

/// Changes each string in a value, and each key.
pub(crate) fn each_text(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(members) => {
            for (mut key, mut member) in std::mem::take(members) {
                change(&mut key);
                each_text(&mut member, change);
                members.insert(key, member);
            }
        }
        _ => {}
    }
}

/// Returns text as one word of a shell command.
pub(crate) fn word(text: &str) -> Cow<'_, str> {
    shlex::try_quote(text).unwrap_or_default()
}

/// Returns an error's deepest cause, which is the one that a user can act on.
pub(crate) fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
