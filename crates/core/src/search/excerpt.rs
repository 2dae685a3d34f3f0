//! Showing where a query's words are in a record.

use super::index;
use crate::text;
use crate::view::Found;

const BYTES: usize = 110;

pub(crate) struct Excerpts {
    /// The start of each term, which every form of its word begins with.
    starts: Vec<String>,
}

impl Excerpts {
    pub fn new(query: &str) -> Self {
        let start = |term: String| match term.strip_suffix('i').filter(|rest| rest.len() > 2) {
            Some(rest) => rest.to_owned(),
            None => term,
        };
        Self { starts: warrant_words::of_query(query).into_iter().map(start).collect() }
    }

    /// Returns the passage around the first term that the title, as lists show it, lacks.
    pub fn of(&self, found: &Found) -> Option<String> {
        let title = text::clip(found.record.title(), 100).to_ascii_lowercase();
        let missing: Vec<_> = self.starts.iter().filter(|start| !title.contains(*start)).collect();
        let mut excerpt = None;
        if !missing.is_empty() {
            index::texts(&found.version, &mut |text, _| {
                if excerpt.is_none() {
                    excerpt = passage(text, &missing);
                }
            });
        }
        excerpt
    }
}

fn passage(text: &str, starts: &[&String]) -> Option<String> {
    let lower = text.to_ascii_lowercase();
    let begins_word = |at: &usize| !lower[..*at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let place = |start: &&String| {
        lower.match_indices(start.as_str()).map(|found| found.0).find(begins_word)
    };
    let at = starts.iter().find_map(place)?;
    let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let from = text.ceil_char_boundary(at.saturating_sub(BYTES / 3)).max(line);
    let from = text[from..at].find(' ').filter(|_| from > line).map_or(from, |gap| from + gap + 1);
    let passage = text::line(text[from..].lines().next()?, BYTES);
    Some(if from > line { format!("…{passage}") } else { passage })
}
