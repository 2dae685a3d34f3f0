//! Whether an export can take a file's place without loss.

use foldhash::HashMap;
use warrant_core::Result;
use warrant_core::model::Fields;

use crate::beads::Row;
use crate::bundle;
use crate::lines::Lines;

const HINT: &str = "import it first, choose another file, or replace it all the same with --force";

/// Refuses unless the new text has every issue or transaction of the old, at least as new.
/// Returns the old lines that an import skips, and that must therefore be carried over.
pub(crate) fn carried_over<'a>(old: &'a Lines, new: &Lines) -> Result<Vec<&'a str>> {
    let parse = |line| serde_json::from_str::<Fields>(line).unwrap_or_default();
    let key = |(_, line)| {
        let fields = parse(line);
        Some((Row(&fields).text("id")?.to_owned(), Row(&fields).time("updated_at")))
    };
    let exported: HashMap<_, _> = new.iter().filter_map(key).collect();
    let (is_bundle, mut carried) = (bundle::is_bundle(new), Vec::new());
    for (number, line) in old.iter() {
        let fields = parse(line);
        let row = Row(&fields);
        let is_kept = match row.text("id").and_then(|id| exported.get(id)) {
            Some(updated) => *updated >= row.time("updated_at"),
            None if is_bundle => bundle::is_bundle(old) && fields.len() == 1,
            None if row.is_deleted() || row.text("_type").is_some_and(|kind| kind != "issue") => {
                carried.push(line);
                true
            }
            None => false,
        };
        if !is_kept {
            return Err(old.refuse(
                number,
                "the ledger lacks this, so the export would lose it",
                HINT,
            ));
        }
    }
    Ok(carried)
}
