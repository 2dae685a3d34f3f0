//! Keeping secrets out of what is journalled, shown or sent to a model.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// A shorter value would match ordinary words.
const SHORTEST: usize = 8;
/// A variable whose name ends in one of these is a secret, though no definition names it.
const ENDINGS: [&str; 5] = ["_KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIALS"];

/// Each known secret with what stands in for it, longest first.
#[derive(Default)]
pub(crate) struct Secrets(RefCell<Vec<(String, String)>>);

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
        }
        let password =
            variables.get("WARRANT_STORE").and_then(|url| warrant_store::password_in(url));
        password.inspect(|password| secrets.learn("WARRANT_STORE", password));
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
