//! Reading JSON and YAML, and writing users' text so that it stays text.

use std::fmt::Write;

use serde_json::Value;
use warrant_document::Document;

use crate::{Error, Result};

/// The word joiner. It has no width and no meaning, but it breaks up a template's opening mark.
const JOINER: char = '\u{2060}';

pub(super) fn parse(text: &str) -> Result<Value> {
    if !text.trim_start().starts_with('{') {
        return yaml(text);
    }
    Document::strict(text.as_bytes()).map_err(|findings| {
        let message = format!("line {}: {}", findings[0].line.unwrap_or(1), findings[0].message);
        Error::new(message, "mend that, then import it again")
    })
}

pub fn yaml(text: &str) -> Result<Value> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        Error::new(format!("this is not YAML: {error}"), "mend that, then import it again")
    })
}

/// Returns whether a character can stand in a file as it is, and be seen for what it is.
fn is_plain(c: char) -> bool {
    !c.is_control()
        && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Returns a string literal of one line that means the same in JSON, YAML and Python.
pub(super) fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            '\n' => literal.push_str("\\n"),
            _ if is_plain(c) => literal.push(c),
            _ => _ = write!(literal, "\\u{:04x}", u32::from(c)),
        }
    }
    literal + "\""
}

/// Returns a value in which no `null` stands for an absent member.
pub fn present(mut value: Value) -> Value {
    value.as_object_mut().into_iter().for_each(|all| all.retain(|_, member| !member.is_null()));
    value
}

/// Returns text in which a template engine finds no `mark`, which is two ASCII characters.
pub(super) fn inert(text: &str, mark: &str) -> String {
    let broken = format!("{}{JOINER}{}", &mark[..1], &mark[1..]);
    // Twice, for marks that overlap, as in `{{{`.
    text.replace(mark, &broken).replace(mark, &broken)
}

/// Undoes [`inert`].
pub(super) fn restored(text: &str, mark: &str) -> String {
    let broken = format!("{}{JOINER}{}", &mark[..1], &mark[1..]);
    text.replace(&broken, mark).replace(&broken, mark)
}

/// Returns a name in lower-case ASCII words with a sign between them.
pub(super) fn slug(name: &str, sign: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join(sign).to_ascii_lowercase();
    if !slug.starts_with(|c: char| c.is_ascii_alphabetic()) {
        slug.insert_str(0, "agent");
    }
    slug.truncate(64);
    slug
}
