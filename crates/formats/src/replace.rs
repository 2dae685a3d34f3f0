//! Having an export take a file's place, without loss.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use foldhash::HashMap;
use serde_json::Value;
use warrant_core::model::{Fields, Kind};
use warrant_core::{Error, Result, Workspace};
use warrant_os::{Access, Draft};

use crate::beads::Row;
use crate::lines::Lines;
use crate::{Export, Format, ImportOptions, Order, aiip, bundle, export, unwritable, views};

const HINT: &str = "import it first, choose another file, or replace it all the same with --force";

/// Exports to a file. One that is there is replaced whole, and only if nothing in it is lost.
pub(crate) fn export_over(
    workspace: &mut Workspace,
    order: Order<'_>,
    path: &Path,
    force: bool,
) -> Result<Export> {
    let failed = |error: std::io::Error| unwritable(&error).within(path.display());
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if real.exists() && !real.is_file() {
        return export(workspace, order, &mut File::create(path).map_err(failed)?);
    }
    let fresh = || Draft::beside(&real, Access::Usual).map_err(failed);
    let mut draft = fresh()?;
    let export = export(workspace, order, &mut draft)?;
    if real.exists() && !force {
        let (old, new) = (Lines::read(path)?, || Lines::read(draft.path()));
        match order.format {
            Format::Beads | Format::Warrant => {
                for line in carried_over(&old, &new()?)? {
                    writeln!(draft, "{line}").map_err(failed)?;
                }
            }
            _ if old.text.trim().is_empty() => {}
            Format::Aiip => {
                expect_imported(workspace, &old)?;
                draft = fresh()?.with(with_header(&old, &new()?).as_bytes()).map_err(failed)?;
            }
            _ => expect_generated(&old)?,
        }
    }
    draft.publish(&real).map(|()| export).map_err(failed)
}

/// Refuses unless the new text has every issue or transaction of the old, at least as new.
/// Returns the old lines that an import skips, and that must therefore be carried over.
fn carried_over<'a>(old: &'a Lines, new: &Lines) -> Result<Vec<&'a str>> {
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

/// Refuses unless a text is an AIIP document that has nothing which the ledger lacks.
fn expect_imported(workspace: &mut Workspace, old: &Lines) -> Result<()> {
    let options = ImportOptions { dry_run: true, ..ImportOptions::default() };
    let lost = || {
        Error::refused(
            format!("{} has what the ledger lacks, so the export would lose it", old.name),
            HINT,
        )
    };
    let changes = match aiip::import(workspace, &old.name, &old.text, &options) {
        Err(Error::Refused { .. }) => return Err(lost()),
        Ok(import) if !import.not_done.is_empty() => return Err(lost()),
        import => import?.outcomes.changes,
    };
    // A report is imported as a note, and is a view like any other.
    changes
        .iter()
        .all(|change| {
            change.receipt.kind == Kind::Note || (change.revision && change.differences.is_empty())
        })
        .then_some(())
        .ok_or_else(lost)
}

/// Returns a new AIIP document with what an old one says of itself, which no import takes.
fn with_header(old: &Lines, new: &Lines) -> String {
    let [old, mut new] =
        [old, new].map(|file| serde_json::from_str::<Fields>(&file.text).unwrap_or_default());
    let title = old.get("intent_space").and_then(|space| space.get("title"));
    if let Some((space, title)) =
        new.get_mut("intent_space").and_then(Value::as_object_mut).zip(title)
    {
        space.shift_insert(1, "title".into(), title.clone());
    }
    old.get("$schema")
        .into_iter()
        .for_each(|schema| _ = new.shift_insert(0, "$schema".into(), schema.clone()));
    format!("{:#}\n", Value::from(new))
}

fn expect_generated(old: &Lines) -> Result<()> {
    let is_ours = old.text[..old.text.floor_char_boundary(1000)].contains(views::NOTICE);
    let hint = "choose another file, or replace it all the same with --force";
    is_ours.then_some(()).ok_or_else(|| {
        Error::refused(format!("{} was not written by `warrant export`", old.name), hint)
    })
}
