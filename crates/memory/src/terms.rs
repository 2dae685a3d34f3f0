//! Terms as the stores hold them: each between spaces, so that a plain search for text finds one.
//! A term has only letters, digits and marks, so no store reads one as syntax.

/// Bounds the filter that a store is given.
const MOST_IN_QUERY: usize = 128;

pub fn of_text(text: &str) -> String {
    let mut all = String::from(" ");
    warrant_words::words(text, true, |word| all.extend([&*warrant_words::stem(word), " "]));
    all
}

pub fn of_query(query: &str) -> Vec<String> {
    warrant_words::of_query(query)
        .iter()
        .take(MOST_IN_QUERY)
        .map(|term| format!(" {term} "))
        .collect()
}
