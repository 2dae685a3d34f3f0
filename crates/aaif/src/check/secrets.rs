//! Secrets that were written into a document.

use serde_json::Value;
use warrant_document::{child, has_secret};

use super::Warnings;

pub(super) fn check(document: &Value, out: &mut Warnings) {
    let why =
        "this looks like a secret; revoke it, and name a variable in `env_var` or use `vault_ref`";
    let mut paths = Vec::new();
    find(document, "", &mut paths);
    paths.into_iter().for_each(|path| out.unwise("inline-secret", path, why));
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
            paths.push(String::new());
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
        _ => text.len() >= 16 && has_secret(text),
    }
}
