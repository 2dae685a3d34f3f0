//! Reading a fuzzer's bytes as edits to a sound document, so that most inputs get past its syntax.

use serde_json::Value;
use warrant_document::child;

/// Each line of `edits` names a value with its first two bytes. The rest takes that value's place:
/// as JSON if it is that, and else as text. With no rest, a member is removed.
pub fn edited(sound: &str, edits: &[u8]) -> Value {
    let mut document: Value = sound.parse().expect("it is JSON");
    for line in edits.split(|&byte| byte == b'\n').take(8) {
        let Some((place, rest)) = line.split_first_chunk() else { continue };
        let mut all = Vec::new();
        list(&document, "", &mut all);
        let Some(at) = usize::from(u16::from_le_bytes(*place)).checked_rem(all.len()) else {
            break;
        };
        let (above, key) = all[at].rsplit_once('/').unwrap_or_default();
        match document.pointer_mut(above).and_then(Value::as_object_mut) {
            Some(members) if rest.is_empty() => _ = members.shift_remove(key),
            _ => {
                let text = String::from_utf8_lossy(rest).replace('\u{1}', "\n");
                let value = text.parse().unwrap_or(Value::String(text));
                *document.pointer_mut(&all[at]).expect("it was listed") = value;
            }
        }
    }
    document
}

/// Lists the pointer to each value below one.
pub fn list(value: &Value, at: &str, all: &mut Vec<String>) {
    let members = value.as_object().into_iter().flatten().map(|(key, item)| (child(at, key), item));
    let items = value.as_array().into_iter().flatten().enumerate();
    for (at, item) in members.chain(items.map(|(n, item)| (format!("{at}/{n}"), item))) {
        list(item, &at, all);
        all.push(at);
    }
}
