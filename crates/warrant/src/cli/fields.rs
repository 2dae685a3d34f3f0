//! The arguments that several commands share, and how they become a record's fields.

use std::str::FromStr;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use serde_json::Value;
use strum::VariantNames;
use warrant_core::Result;
use warrant_core::model::Fields;

/// Returns a record's entry from its parts, leaving out options that were not given.
pub(super) fn entry_of(parts: &[Value]) -> Fields {
    let mut entry = Fields::new();
    for (name, value) in parts.iter().filter_map(Value::as_object).flatten() {
        match (name.as_str(), value) {
            ("clear", Value::Array(names)) => {
                let names = names.iter().filter_map(Value::as_str);
                entry.extend(names.map(|name| (name.replace('-', "_"), Value::Null)));
            }
            (_, Value::Null) => {}
            (_, Value::Array(items)) if items.is_empty() => {}
            _ => drop(entry.insert(name.clone(), value.clone())),
        }
    }
    entry
}

/// Takes one of a closed set of words, with `-` or `_` between their parts.
pub(super) fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    let words =
        T::VARIANTS.iter().map(|word| PossibleValue::new(word).alias(word.replace('_', "-")));
    let parse = |word: String| word.parse::<T>().or_else(|_| word.replace('-', "_").parse());
    PossibleValuesParser::new(words).try_map(parse)
}

// What every revision takes. A doc comment here would replace the help of each command.
#[derive(Args, Serialize)]
pub struct Revision {
    /// The record
    id: String,
    /// The reason, which views show beside the record
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: String,
    /// Remove a field, by its name in `warrant describe`
    #[arg(long, value_name = "FIELD")]
    clear: Vec<String>,
}

// The check of a claim or a job.
#[derive(Args, Serialize)]
pub struct CheckFields {
    /// A shell command, run at the workspace's root, that exits 0 when all is well
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// CEL that must also hold over the JSON that the check prints
    #[arg(long, value_name = "CEL", allow_hyphen_values = true, value_parser = prose)]
    condition: Option<String>,
    /// A file or folder that it rests on [default: all that git does not ignore]
    #[arg(long = "input", value_name = "PATH")]
    inputs: Vec<String>,
    /// The check's time limit [default: 10m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
}

/// Takes any text, such as `---` or `-1.5`, except what is plainly a misplaced option.
pub(super) fn prose(text: &str) -> Result<String, &'static str> {
    let name =
        text.strip_prefix("--").filter(|name| name.starts_with(|c: char| c.is_ascii_lowercase()));
    match name
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
    {
        true => Err("this looks like an option, and text belongs here"),
        false => Ok(text.to_owned()),
    }
}
