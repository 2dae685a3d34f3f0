//! From what a user gives to the parts of a record.

use serde_json::Value;
use strum::VariantArray;

use super::{Fields, Kind, Pin, Record};
use crate::error::choose_from;
use crate::{Error, Result, text};

pub(crate) fn read(kind: Kind, fields: Fields) -> Result<Record> {
    kind.read(Value::Object(fields)).map_err(|error| {
        Error::refused(
            format!("this is not a valid {kind}: {error}"),
            format!("see `warrant describe {kind}`"),
        )
    })
}

/// Reads the name of a kind, in the singular or the plural.
pub(crate) fn parse_kind(name: &str) -> Result<Kind> {
    name.parse().or_else(|_| name.strip_suffix('s').unwrap_or(name).parse()).map_err(|_| {
        let message = format!("`{}` is not a kind of record", text::line(name, 40));
        Error::refused(message, choose_from(name, Kind::VARIANTS.iter().map(Into::into)))
    })
}

/// Reads a line of `sha256sum`: the hash, and the name if there is one.
pub(crate) fn checksum(line: &str) -> Option<(String, &str)> {
    let line = line.trim().trim_start_matches("sha256:");
    let (hash, name) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| (hash.to_ascii_lowercase(), name.trim_start().trim_start_matches('*')))
}

/// Adds the pins of files that exist, and that are not pinned yet.
pub(crate) fn add_pins(pins: &mut Vec<Pin>, more: Vec<Pin>) {
    let mut paths: foldhash::HashSet<_> = pins.iter().map(|pin| pin.path.clone()).collect();
    pins.extend(
        more.into_iter().filter(|pin| pin.sha256.is_some() && paths.insert(pin.path.clone())),
    );
}
