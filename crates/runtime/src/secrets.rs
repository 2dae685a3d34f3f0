//! Keeping secrets out of what is journalled, shown or sent to a model.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// A shorter value would match ordinary words.
const SHORTEST: usize = 8;
/// A variable whose name ends in one of these is a secret, though no definition names it.
const ENDINGS: [&str; 6] = ["_KEY", "_PASS", "TOKEN", "SECRET", "PASSWORD", "CREDENTIALS"];

/// Each known secret with what stands in for it, longest first.
#[derive(Default)]
pub(crate) struct Secrets(RefCell<Vec<(String, String)>>);

/// Returns the forms in which a URL's password may show. A short one, such as `postgres`, counts only
/// as a part of a URL.
fn password_in(text: &str) -> Vec<String> {
    let url = text.contains("://").then(|| reqwest::Url::parse(text.trim()).ok()).flatten();
    let password = url.as_ref().and_then(|url| url.password().map(Into::into));
    match password.or_else(|| warrant_store::password_in(text)) {
        Some(long) if long.len() >= 12 => vec![long],
        Some(short) => vec![format!(":{short}@"), format!("password={short}")],
        None => Vec::new(),
    }
}

impl Secrets {
    pub fn among(variables: &BTreeMap<String, String>) -> Self {
        let secrets = Self::default();
        for (name, value) in variables {
            let upper = name.to_ascii_uppercase();
            // A path says where a secret is kept, and a key in plain words names a project or the like.
            let is_path =
                value.starts_with("~/") || value.contains('/') && Path::new(value).exists();
            let is_label = upper.ends_with("_KEY")
                && !["API", "SECRET", "ACCESS", "PRIVATE"].iter().any(|word| upper.contains(word))
                && value
                    .split(['-', '_'])
                    .all(|word| word.len() < 16 && word.bytes().all(|b| b.is_ascii_alphabetic()));
            if ENDINGS.iter().any(|end| upper.ends_with(end))
                && value.len() >= 12
                && !is_path
                && !is_label
            {
                secrets.learn(name, value);
            }
            for form in password_in(value) {
                secrets.learn(name, &form);
            }
        }
        secrets
    }

    pub fn learn(&self, variable: &str, value: &str) {
        let mut known = self.0.borrow_mut();
        let (value, in_json) = (value.trim(), Value::from(value.trim()).to_string());
        let in_url = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
        let in_query = reqwest::Url::parse_with_params("x:", [("", value)])
            .map(String::from)
            .unwrap_or_default();
        for form in
            [value, &in_json[1..in_json.len() - 1], &in_url, in_query.get(4..).unwrap_or(value)]
        {
            if value.len() >= SHORTEST && known.iter().all(|(other, _)| other != form) {
                known.push((form.into(), format!("${{{variable}}}")));
            }
        }
        known.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
    }

    pub fn scrub(&self, text: &mut String) {
        for (secret, name) in self.0.borrow().iter() {
            if text.contains(secret) {
                *text = text.replace(secret, name);
            }
        }
    }

    /// Returns what stands in for the first secret that a text holds.
    pub fn first_in(&self, text: &str) -> Option<String> {
        self.0
            .borrow()
            .iter()
            .find(|(secret, _)| text.contains(secret))
            .map(|(_, name)| name.clone())
    }

    pub fn scrub_value(&self, value: &mut Value) {
        crate::text::each_text(value, &mut |text| self.scrub(text));
    }
}
