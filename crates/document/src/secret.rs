//! What a secret looks like, so that nothing we print repeats one. Only well-known shapes can be found.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// The keys whose values are secrets, or are often given one by mistake.
const KEYS: [&str; 5] = ["api_key", "apiKey", "password", "client_secret", "env_var"];

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        \b (?: sk-|sk_live_|gsk_|xai-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|AIza|AKIA|Bearer\ ) [\w-]{16} [\w.+/=-]*
      | PRIVATE\ KEY----- (?s:.*)
      | :// [^/\s:@]+ : [^/\s@{$]+ @
      | [?&] (?: api_?key|apiKey|key|token|access_token|secret|password ) = [\w%-]{12,}";
    Regex::new(pattern).expect("the pattern is sound")
});

fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Words joined by dashes have a token's shape, but tokens mix in digits or capitals.
    let mixes = |byte: &u8| byte.is_ascii_digit() || byte.is_ascii_uppercase();
    let is_secret = move |shape: &[u8]| shape.ends_with(b"@") || shape[1..].iter().any(mixes);
    let shapes = SHAPES.find_iter(text.as_bytes());
    shapes.filter(move |found| is_secret(found.as_bytes())).map(|found| found.range())
}

pub fn has_secret(text: &str) -> bool {
    secrets(text).next().is_some()
}

/// Returns whether a line of a document may show a secret, by its shape or by its key.
pub(crate) fn may_show_secret(line: &str) -> bool {
    KEYS.iter().any(|key| line.contains(key)) || has_secret(line)
}

/// Returns the text with `[secret]` for each one.
pub fn redacted(text: &str) -> String {
    let (mut clean, mut end) = (String::new(), 0);
    for secret in secrets(text) {
        clean.extend([&text[end..secret.start], "[secret]"]);
        end = secret.end;
    }
    clean + &text[end..]
}
