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
    for path in find(document, "") {
        out.0.push(Finding::warning("inline-secret", "advice", path, why).secret());
    }
}

/// Returns the pointers, from `value`, of the secrets in it.
fn find(value: &Value, key: &str) -> Vec<String> {
    let mut found = Vec::new();
    match value {
        Value::String(text) if is_secret(key, text) => found.push(String::new()),
        Value::Array(items) => {
            for (n, item) in items.iter().enumerate() {
                found.extend(find(item, "").iter().map(|below| format!("/{n}{below}")));
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                found.extend(find(member, key).iter().map(|below| child("", key) + below));
            }
        }
        _ => {}
    }
    found.truncate(20);
    found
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
