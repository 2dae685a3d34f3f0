//! Secrets that were written into a document. Only well-known shapes can be found.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;
use warrant_document::{Finding, child};

use super::Warnings;

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        \b (?: sk-|sk_live_|gsk_|xai-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|AIza|AKIA|Bearer\ ) [\w-]{16,}
      | PRIVATE\ KEY-----
      | :// [^/\s:@]+ : [^/\s@{$]+ @
      | [?&] (?: api_?key|apiKey|key|token|access_token|secret|password ) = [\w%-]{12,}";
    Regex::new(pattern).expect("the pattern is sound")
});

pub(super) fn check(document: &Value, out: &mut Warnings) {
    let why =
        "this looks like a secret; revoke it, and name a variable in `env_var` or use `vault_ref`";
    let mut paths = Vec::new();
    find(document, "", &mut paths);
    out.0.extend(
        paths
            .into_iter()
            .map(|path| Finding::warning("inline-secret", "advice", path, why).secret()),
    );
}

/// Adds the pointers, from `value`, of the secrets in it. A pointer is built only for a secret.
fn find(value: &Value, key: &str, paths: &mut Vec<String>) {
    let mut descend = |inner, key, step: &dyn Fn() -> String| {
        let known = paths.len();
        find(inner, key, paths);
        paths[known..].iter_mut().for_each(|path| path.insert_str(0, &step()));
    };
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, item)| descend(item, "", &|| format!("/{n}")));
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| descend(member, key, &|| child("", key)));
        }
        Value::String(text) if paths.len() < 50 && is_secret(key, text) => {
            paths.push(String::new())
        }
        _ => {}
    }
}

fn is_secret(key: &str, text: &str) -> bool {
    match key {
        "signature" | "migration_token" => false,
        "api_key" | "apiKey" | "password" | "client_secret" => {
            text.len() >= 8 && !text.contains(['$', '<', ' '])
        }
        // Words joined by dashes have a token's shape, but tokens mix in digits or capitals.
        _ => {
            text.len() >= 16
                && SHAPES.find_iter(text.as_bytes()).any(|found| {
                    let (shape, mixes) = (found.as_bytes(), |byte: &u8| {
                        byte.is_ascii_digit() || byte.is_ascii_uppercase()
                    });
                    shape.ends_with(b"@") || shape[1..].iter().any(mixes)
                })
        }
    }
}
