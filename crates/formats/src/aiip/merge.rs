//! Which of a file's values to take, when the ledger may have moved on since the file was written.

use serde_json::Value;
use warrant_core::model::Fields;
use warrant_core::ops::Stored;

/// Ends the reason of each revision that an import makes, and so tells those from the rest.
pub(super) const MARK: &str = " (from an AIIP file)";

/// Returns a field's value, with `false` and an empty list or object as absence, and lists of
/// closed words in one order.
fn plain(name: &str, value: Option<&Value>) -> Value {
    match value {
        None | Some(Value::Bool(false)) => Value::Null,
        Some(Value::Array(items)) if items.is_empty() => Value::Null,
        Some(Value::Object(members)) if members.is_empty() => Value::Null,
        Some(Value::Number(number)) => number.as_f64().into(),
        Some(Value::Array(words)) if matches!(name, "permissions" | "affects") => {
            let mut words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
            words.sort_unstable();
            words.into()
        }
        Some(value) => value.clone(),
    }
}

/// Leaves in `theirs` the values that differ from the record's and are to be taken, and returns the
/// names of those that differ and are not. The ledger's value stays if it was set there, and the
/// file only repeats an earlier one. `versions` come oldest first.
pub(super) fn settle(
    theirs: &mut Fields,
    versions: &[Stored],
    exported: Option<&str>,
) -> Vec<String> {
    let all: Vec<_> = versions.iter().map(|version| version.record.to_fields()).collect();
    let is_current = exported.is_some()
        && exported == versions.last().map(|version| version.transaction.as_str());
    let mut kept = Vec::new();
    theirs.retain(|name, given| {
        let given = plain(name, Some(given));
        let values: Vec<_> = all.iter().map(|fields| plain(name, fields.get(name))).collect();
        let set_in = values
            .iter()
            .rposition(|value| Some(value) != values.last())
            .map(|at| &versions[at + 1]);
        let is_ours = set_in
            .is_some_and(|version| !version.why.as_deref().is_some_and(|why| why.ends_with(MARK)));
        let (differs, is_stale) =
            (values.last() != Some(&given), is_ours && !is_current && values.contains(&given));
        kept.extend((differs && is_stale).then(|| name.clone()));
        differs && !is_stale
    });
    kept
}
