//! A command line as the shared ledger may hold it.

use std::path::Path;

use regex::{Captures, Regex};

/// Returns words as a shell would read them back.
pub(crate) fn quoted(words: &[String]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%…".contains(c);
    let quote = |word: &String| match !word.is_empty() && word.chars().all(is_plain) {
        true => word.clone(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// Returns a text with stand-ins for some private ones. A secret is replaced wherever it occurs, and
/// the home folder and the host's name only where they are not part of a longer name.
pub(crate) fn scrubbed(text: &str, private: &[(String, String)]) -> String {
    private.iter().fold(text.to_owned(), |text, (own, name)| {
        let joins = |c: char| {
            matches!(name.as_str(), "~" | "$HOSTNAME") && (c.is_alphanumeric() || "-_".contains(c))
        };
        let (mut clean, mut end) = (String::new(), 0);
        for (at, _) in text.match_indices(own) {
            if !text[..at].ends_with(joins) && !text[at + own.len()..].starts_with(joins) {
                clean.extend([&text[end..at], name]);
                end = at + own.len();
            }
        }
        clean + &text[end..]
    })
}

/// Returns words without what is private to this machine or its user. `up` leads from where the
/// command ran to the root, and each of `private` is a text with what to put in its place.
pub(crate) fn shareable(
    words: &[String],
    root: &Path,
    up: &str,
    private: &[(String, String)],
) -> Vec<String> {
    let pattern = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    let own_place =
        pattern(&format!(r#"{}(/|$|[\s'":,;)])"#, regex::escape(&root.to_string_lossy())));
    let credentials = pattern(r"://[^/\s]+@");
    let name = r"(?i:[\w-]*(?:password|passwd|secret|token|api[-_]?key))";
    let value = r#"(?:'[^$'][^']*'|"[^$"][^"]*"|[^$\s'"-][^\s'"&]*)"#;
    let assigned = pattern(&format!(
        r"(\b{name}=|--{name}\s+|(?i:\bauthorization:\s*\w+\s+)|-{name}:\s*){value}"
    ));
    let asks_secret = pattern(&format!("^--{name}$"));
    let address = pattern(r"[A-Za-z0-9._+-]+@[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)+");
    // A path starts a word, follows punctuation or `file://`, or runs on from an option.
    let absolute = pattern(
        r#"(^|[\s=,;:'"`(\[{<>|&@]|file://|(?:^|\s)-[A-Za-z]+)((?:/[^/\s'":,;]+)+)(/[^/\s'":,;])"#,
    );
    let share = |(at, word): (usize, &String)| {
        let word = own_place.replace_all(word, |found: &Captures<'_>| format!("{up}{}", &found[1]));
        let word = scrubbed(&word, private);
        if at > 0 && asks_secret.is_match(&words[at - 1]) && !word.starts_with(['$', '-']) {
            return "…".into();
        }
        let word = credentials.replace_all(&word, "://…@");
        let word = assigned.replace_all(&word, "${1}…");
        let word = address.replace_all(&word, "…@…");
        let shorten = |found: &Captures<'_>| match &found[2] {
            "/dev" => found[0].to_owned(),
            _ => format!("{}…{}", &found[1], &found[3]),
        };
        warrant_document::redacted(&absolute.replace_all(&word, shorten))
    };
    words.iter().enumerate().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_parts_are_cut() {
        let private = [("hunter22".into(), "$KEY".into()), ("/home/ada".into(), "~".into())];
        for (word, expected) in [
            ("/home/ada/my work/in.dat", "./in.dat"),
            ("--root=/home/ada/my work", "--root=."),
            ("/home/ada/my works", "~/my works"),
            ("/home/ada", "~"),
            ("--out=/scratch/ada/x.dat", "--out=…/x.dat"),
            (
                "cc -isystem/opt/ada/inc @/opt/ada/args >/dev/null",
                "cc -isystem…/inc @…/args >/dev/null",
            ),
            ("file:///srv/ada/x.csv", "file://…/x.csv"),
            ("postgres://bob:p@ss@db/x", "postgres://…@db/x"),
            (
                "PGPASSWORD='s3cret' MAX_TOKENS=5 TOKEN=$T psql",
                "PGPASSWORD=… MAX_TOKENS=5 TOKEN=$T psql",
            ),
            ("src/home/ada_find.py /home/adam", "src/home/ada_find.py …/adam"),
            ("--token=abc --api-key 'a b' --max-tokens 5", "--token=… --api-key … --max-tokens 5"),
            ("https://example.com/?api_key=abc&page=2", "https://example.com/?api_key=…&page=2"),
            ("Authorization: Bearer abc", "Authorization: Bearer …"),
            ("X-Api-Key: abc", "X-Api-Key: …"),
            ("sk-0123456789abcdefghij", "[secret]"),
            ("--to ada@example.org", "--to …@…"),
            ("Bearer hunter22", "Bearer $KEY"),
            ("https://example.com/a/b", "https://example.com/a/b"),
            ("src/a/b.c pkg@1.2.3 a/b/c", "src/a/b.c pkg@1.2.3 a/b/c"),
        ] {
            assert_eq!(
                shareable(&[word.into()], Path::new("/home/ada/my work"), ".", &private),
                [expected]
            );
        }
        let words = ["--password", "abc", "--secret", "--tokens", "5"].map(String::from);
        assert_eq!(
            shareable(&words, Path::new("/w"), ".", &[]).join(" "),
            "--password … --secret --tokens 5"
        );
    }
}
