//! A three-way merge of a file's values into a record. The base is what the file said when it was
//! last imported or, if it has been exported since, the version that it names.

use serde_json::Value;
use warrant_core::model::{Fields, short_hash};

/// The key, among a record's hashes, of the version that its file named.
const REVISION: &str = "revision";

/// Returns the hash of a value, or `None` for what a record would not hold: `false`, an empty list
/// or object, and a status that no file can say.
fn hash(name: &str, value: Option<&Value>) -> Option<String> {
    let plain = match value? {
        Value::Null | Value::Bool(false) => return None,
        Value::Array(items) if items.is_empty() => return None,
        Value::Object(members) if members.is_empty() => return None,
        Value::String(word)
            if name == "status" && !["paused", "dropped", "done"].contains(&&**word) =>
        {
            return None;
        }
        Value::Number(number) => number.as_f64().into(),
        Value::Array(words) if matches!(name, "permissions" | "affects") => {
            let mut words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
            words.sort_unstable();
            words.into()
        }
        value => value.clone(),
    };
    Some(short_hash(&plain))
}

/// Returns what a record keeps of a file's values, as the next import's base.
pub(super) fn hashes(theirs: &Fields, revision: Option<&str>) -> Fields {
    let own = theirs
        .iter()
        .filter_map(|(name, value)| Some((name.clone(), hash(name, Some(value))?.into())));
    own.chain(revision.map(|revision| (REVISION.into(), revision.into()))).collect()
}

/// Returns whether a file names another version than it did when it was last imported.
pub(super) fn is_exported_anew(ours: &Fields, revision: Option<&str>) -> bool {
    revision.is_some() && revision != ours.get("filed").and_then(|filed| filed[REVISION].as_str())
}

/// The fields in which a file differs from its record, by who changed them.
#[derive(Default)]
pub(super) struct Merge {
    pub theirs: Vec<String>,
    pub ours: Vec<String>,
    pub both: Vec<String>,
    /// Whether the file differs from the base at all.
    pub is_edited: bool,
}

impl Merge {
    /// With no base, the file has been written for the record as it is.
    pub fn of(theirs: &Fields, ours: &Fields, exported: Option<&Fields>) -> Self {
        let mut merge = Self::default();
        for (name, value) in theirs {
            let (file, ledger) = (hash(name, Some(value)), hash(name, ours.get(name)));
            let base = match (exported, ours.get("filed")) {
                (Some(version), _) => hash(name, version.get(name)),
                (None, Some(filed)) => filed[name].as_str().map(str::to_owned),
                (None, None) if name == "status" && file.is_none() => None,
                (None, None) => ledger.clone(),
            };
            merge.is_edited |= file != base;
            match (file != base, ledger != base) {
                _ if file == ledger => {}
                (true, true) => merge.both.push(name.clone()),
                (true, false) => merge.theirs.push(name.clone()),
                (false, _) => merge.ours.push(name.clone()),
            }
        }
        merge
    }
}
