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
    let assigned =
        pattern(r#"\b([A-Z_]*(?:PASSWORD|SECRET|TOKEN|API_KEY)=)['"]?[^$\s'"][^\s'"]*['"]?"#);
    let address = pattern(r"[A-Za-z0-9._+-]+@[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)+");
    // A path starts a word, follows punctuation or `file://`, or runs on from an option.
    let absolute = pattern(
        r#"(^|[\s=,;:'"`(\[{<>|&@]|file://|(?:^|\s)-[A-Za-z]+)((?:/[^/\s'":,;]+)+)(/[^/\s'":,;])"#,
    );
    let share = |word: &String| {
        let word = own_place.replace_all(word, |found: &Captures<'_>| format!("{up}{}", &found[1]));
        let word =
            private.iter().fold(word.into_owned(), |word, (text, name)| word.replace(text, name));
        let word = credentials.replace_all(&word, "://…@");
        let word = assigned.replace_all(&word, "${1}…");
        let word = address.replace_all(&word, "…@…");
        let shorten = |found: &Captures<'_>| match &found[2] {
            "/dev" => found[0].to_owned(),
            _ => format!("{}…{}", &found[1], &found[3]),
        };
        absolute.replace_all(&word, shorten).into_owned()
    };
    words.iter().map(share).collect()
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
    }
}
