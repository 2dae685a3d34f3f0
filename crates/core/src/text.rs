//! Making users' text safe to place in a report.

use std::borrow::Cow;
use std::fmt::Write;

/// Returns at most `bytes` bytes of text, ending in `…` if it was cut.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let kept = &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))];
    format!("{}…", kept.trim_end()).into()
}

/// Returns text as one line of at most `bytes` bytes. It cannot move a terminal's cursor, turn
/// the reading direction, or start a line and so pose as part of the report around it.
pub fn line(text: &str, bytes: usize) -> String {
    let mut safe = String::new();
    for (number, part) in text.trim().lines().filter(|part| !part.trim().is_empty()).enumerate() {
        if safe.len() > bytes {
            break;
        }
        if number > 0 {
            safe.push_str(" ↵ ");
        }
        safe.push_str(&escape(&clip(part, bytes.saturating_add(8))));
    }
    clip(&safe, bytes).into_owned()
}

/// Returns text with every character that acts on a display or hides text from it, other than a tab, spelled out.
pub fn escape(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e0fff}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if acts(c) {
            _ = write!(safe, "{}", c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// Returns "1 job" or "2 jobs".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "criterion") => format!("{number} criteria"),
        _ => format!("{number} {noun}s"),
    }
}

/// Returns a ledger time, to the minute, in UTC.
pub fn minute(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%MZ").to_string()
}

/// Returns the first few of some names, and how many more there are.
pub fn some(names: &[impl AsRef<str>], few: usize) -> String {
    let first: Vec<_> = names.iter().take(few).map(AsRef::as_ref).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
