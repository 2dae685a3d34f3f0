//! A file of JSON values, most often one to a line.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;
use warrant_core::model::Fields;
use warrant_core::{Error, Result};

const MAX_MEBIBYTES: u64 = 4 << 10;
const MAX_VALUES: usize = 2_000_000;

pub(crate) struct Lines {
    pub name: String,
    pub text: String,
}

impl Lines {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_within(path, MAX_MEBIBYTES)
    }

    pub fn read_within(path: &Path, mebibytes: u64) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        let text = warrant_document::read_text(path, mebibytes).map_err(|error| {
            let hint = match error.kind() {
                ErrorKind::FileTooLarge => "give it in parts",
                _ => "check that file",
            };
            Error::refused(format!("cannot read {name}: {error}"), hint)
        })?;
        Ok(Self { name, text })
    }

    /// Returns the lines that are not blank, each with its number.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &str)> {
        (1..).zip(self.text.lines()).filter(|(_, line)| !line.trim().is_empty())
    }

    /// Returns the objects in the text, whether one after another or in arrays.
    pub fn objects(&self) -> Result<Vec<Fields>> {
        // A value takes far more memory than its text, so they are counted before any is built.
        let mut is_quoted = false;
        let mut bytes = self.text.bytes();
        let mut values = 0;
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => is_quoted = !is_quoted,
                b',' | b'[' | b'{' if !is_quoted => values += 1,
                _ => {}
            }
        }
        if values > MAX_VALUES {
            let message = format!("{} has more than {MAX_VALUES} values", self.name);
            return Err(Error::refused(message, "give it in parts"));
        }
        let mut objects = Vec::new();
        for value in serde_json::Deserializer::from_str(&self.text).into_iter() {
            let value = value
                .map_err(|error| self.refuse(error.line(), cause(&error), "mend the JSON there"))?;
            for item in if let Value::Array(items) = value { items } else { vec![value] } {
                let Value::Object(object) = item else {
                    let message =
                        format!("{}: record {} is not a JSON object", self.name, objects.len() + 1);
                    return Err(Error::refused(message, "see `warrant record --help`"));
                };
                objects.push(object);
            }
        }
        Ok(objects)
    }

    /// Returns a refusal that names the file and a line.
    pub fn refuse(&self, number: usize, cause: impl std::fmt::Display, hint: &str) -> Error {
        Error::refused(format!("{}:{number}: {cause}", self.name), hint)
    }

    pub fn parse<T: serde::de::DeserializeOwned>(&self, number: usize, line: &str) -> Result<T> {
        serde_json::from_str(line).map_err(|error| {
            let (cause, hint) = match line.trim_start().as_bytes() {
                [b'<' | b'=' | b'>' | b'|', ..] => {
                    ("this is a merge conflict marker".into(), "finish the merge first")
                }
                [b'[', ..] => {
                    ("this is a JSON array".into(), "give one object a line, as `jq -c '.[]'` does")
                }
                _ => (cause(&error), "each line must be one whole JSON object"),
            };
            self.refuse(number, cause, hint)
        })
    }
}

fn cause(error: &serde_json::Error) -> String {
    let said = error.to_string();
    format!(
        "column {}: {}",
        error.column(),
        said.rsplit_once(" at line ").map_or(&*said, |parts| parts.0)
    )
}
