//! A Markdown file with YAML frontmatter.

use std::fmt;
use std::path::Path;

use serde_json::Value;
use warrant_core::model::Fields;
use warrant_document::read_text;

use super::yaml;

pub(super) const MAX_MEBIBYTES: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub front: Fields,
    pub body: String,
}

impl Document {
    /// Reads a file, or says why it cannot be read.
    pub fn read(path: &Path) -> Result<Self, String> {
        Self::parse(&read_text(path, MAX_MEBIBYTES).map_err(|error| error.to_string())?)
    }

    /// Only an unindented `---` closes the frontmatter. A text with none is all body.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.contains('\r') {
            return Self::parse(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
        let is_fence = |line: &str| line.trim_end() == "---";
        let rest = text.trim_start_matches('\n');
        if rest.len() < text.len() && rest.lines().next().is_some_and(is_fence) {
            return Self::parse(rest);
        }
        let mut lines = text.split_inclusive('\n');
        let Some(first) = lines.next().filter(|line| is_fence(line)) else {
            return Ok(Self { front: Fields::new(), body: text.to_owned() });
        };
        let length = lines.take_while(|line| !is_fence(line)).map(str::len).sum();
        let (front, rest) = text[first.len()..].split_at(length);
        if rest.is_empty() {
            return Err("no `---` line closes its frontmatter".into());
        }
        let front = match yaml::read(front) {
            Ok(Value::Object(front)) if !front.contains_key(yaml::RAW) => front,
            Ok(Value::Null) => Fields::new(),
            Ok(_) => return Err("its frontmatter is not a mapping".into()),
            Err(fault) => return Err(format!("line {}: {}", fault.line + 1, fault.cause)),
        };
        Ok(Self { front, body: rest.split_once('\n').unwrap_or_default().1.to_owned() })
    }

    /// Returns whether this, once written to a file, reads as another document.
    pub fn reads_as(&self, other: &Self) -> bool {
        self == other || Self::parse(&self.to_string()).as_ref() == Ok(other)
    }

    /// Returns a key's value as text, unless it is unset.
    pub fn text(&self, key: &str) -> Option<String> {
        yaml::text(self.front.get(key)?)
    }

    /// Returns the items of a list that are set. Any other value is a list of one.
    pub fn texts(&self, key: &str) -> Vec<String> {
        self.front.get(key).into_iter().flat_map(items).filter_map(yaml::text).collect()
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.front.insert(key.to_owned(), value.into());
    }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "---\n{}---\n{}", yaml::write(&self.front), self.body)
    }
}
