//! From values to YAML text, each on one line, so that no text can end a frontmatter early.

use std::fmt::Write;

use serde_json::Value;
use warrant_core::model::Fields;

use super::scalar::{as_raw, plain};
use super::{RAW, read};

/// A longer key needs a `?` before it.
const MAX_KEY_BYTES: usize = 1000;

/// Returns a mapping with one line for each key.
pub(crate) fn write(map: &Fields) -> String {
    map.iter().map(|(key, value)| entry(key, value, "\n", is_inert) + "\n").collect()
}

/// Returns a value that the reader has made, on one line. Its raw parts need no test.
pub(super) fn reflow(value: &Value) -> String {
    flow(value, |_| true)
}

fn flow(value: &Value, is_inert: fn(&str) -> bool) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Number(number) if number.is_f64() => float(number.as_f64().unwrap_or_default()),
        Value::Array(items) => {
            format!(
                "[{}]",
                items.iter().map(|item| flow(item, is_inert)).collect::<Vec<_>>().join(", ")
            )
        }
        Value::Object(map) => as_raw(value).filter(|raw| is_inert(raw)).map_or_else(
            || {
                let entries: Vec<_> =
                    map.iter().map(|(key, item)| entry(key, item, " ", is_inert)).collect();
                format!("{{{}}}", entries.join(", "))
            },
            str::to_owned,
        ),
        other => other.to_string(),
    }
}

fn entry(key: &str, value: &Value, gap: &str, is_inert: fn(&str) -> bool) -> String {
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        && plain(key).is_string();
    let raw = key.strip_prefix(RAW).and_then(|rest| rest.strip_prefix(' '));
    let key = match raw.filter(|raw| is_inert(raw)) {
        Some(raw) => raw.to_owned(),
        None if is_word => key.to_owned(),
        None => quoted(key),
    };
    match key.len() > MAX_KEY_BYTES {
        true => format!("? {key}{gap}: {}", flow(value, is_inert)),
        false => format!("{key}: {}", flow(value, is_inert)),
    }
}

/// Returns whether YAML text from a ledger is one value on one line, and so can change nothing
/// around it.
fn is_inert(raw: &str) -> bool {
    let is_one = |list: Value| list.as_array().is_some_and(|items| items.len() == 2);
    !raw.contains(needs_escape)
        && raw.starts_with(|c: char| c.is_ascii_alphanumeric() || "+-.!\"[{".contains(c))
        && !raw.starts_with("---")
        && read(&format!("[{raw}, 0]")).is_ok_and(is_one)
        && read(&format!("key: {raw}")).is_ok()
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            _ if needs_escape(c) => _ = write!(out, "\\u{:04X}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// Without a dot, or a sign in its exponent, a float would read as text.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    let Some((digits, exponent)) = text.split_once('e') else { return text };
    let dot = if digits.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with('-') { "" } else { "+" };
    format!("{digits}{dot}e{sign}{exponent}")
}
