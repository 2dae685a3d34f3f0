//! Users' text in a Mermaid chart.

use std::fmt::Write;

const MOST_CHARACTERS: usize = 80;

/// Returns the start of a text for a quoted label. Every sign is an entity, so that none is markup.
pub fn mermaid_label(text: &str) -> String {
    let mut label = String::new();
    for c in text.chars().take(MOST_CHARACTERS) {
        match c {
            _ if c.is_alphanumeric() || " _-.,'=".contains(c) => label.push(c),
            _ if c.is_control() => label.push(' '),
            _ => _ = write!(label, "#{};", u32::from(c)),
        }
    }
    let is_cut = text.chars().nth(MOST_CHARACTERS).is_some() || text.trim().is_empty();
    label + if is_cut { "…" } else { "" }
}
