//! Cutting text into the terms that search compares.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

/// Words that say nothing in a query that has others.
const FILLER: &[&str] = &[
    "a", "an", "and", "are", "do", "does", "for", "how", "in", "is", "of", "on", "the", "to",
    "was", "what", "when", "where", "which", "why", "with",
];
const MAX_WORD_BYTES: usize = 64;
/// An index is built anew when this changes.
pub const SOURCE: &str = include_str!("lib.rs");

/// Passes on each word of a text, in lower case and without accents. Scripts that are written
/// without spaces come as each pair of neighbours, and as single characters too if `singles`.
pub fn words(text: &str, singles: bool, mut each: impl FnMut(&str)) {
    let folded = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        let plain = text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
        plain.nfc().flat_map(char::to_lowercase).collect()
    };
    let is_letter = |c: char| {
        c.is_alphanumeric() || (!c.is_ascii() && unicode_normalization::char::is_combining_mark(c))
    };
    for mut rest in folded.split(|c| !is_letter(c)) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c| is_unspaced(c) != is_unspaced(first)).unwrap_or(rest.len());
            let run = &rest[..end];
            rest = &rest[end..];
            if !is_unspaced(first) {
                each(&run[..run.floor_char_boundary(MAX_WORD_BYTES)]);
                continue;
            }
            let edges: Vec<_> = run.char_indices().map(|(at, _)| at).chain([end]).collect();
            edges.windows(3).for_each(|pair| each(&run[pair[0]..pair[2]]));
            if singles || edges.len() == 2 {
                edges.windows(2).for_each(|one| each(&run[one[0]..one[1]]));
            }
        }
    }
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0e00}'..='\u{0eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{323af}')
}

pub fn stem(word: &str) -> String {
    match word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        true => Stemmer::create(Algorithm::English).stem(word).into_owned(),
        false => word.to_owned(),
    }
}

/// Returns the distinct stems of a query.
pub fn of_query(query: &str) -> Vec<String> {
    let mut all = Vec::new();
    words(query, false, |word| all.push(word.to_owned()));
    if all.iter().any(|word| !FILLER.contains(&word.as_str())) {
        all.retain(|word| !FILLER.contains(&word.as_str()));
    }
    let mut seen = foldhash::HashSet::default();
    all.iter().map(|word| stem(word)).filter(|term| seen.insert(term.clone())).collect()
}
