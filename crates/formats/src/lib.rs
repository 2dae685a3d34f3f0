//! Other tools' files, and whole ledgers, to and from a workspace.

mod aitp;
mod background;
mod beads;
mod bundle;
mod lines;
mod replace;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use warrant_core::model::Kind;
use warrant_core::ops::Adopted;
use warrant_core::{Error, Result, Workspace};

pub use aitp::{AitpImport, Bases, Fate, FileAccount, V5Tool};
pub use background::{BackgroundImport, import_background};
pub use beads::BeadsImport;
use lines::Lines;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A store of AITP v5, which is a folder.
    Aitp,
    /// The `issues.jsonl` of the beads tracker.
    Beads,
    /// Every transaction of a ledger, one to a line.
    Warrant,
}

/// The account of an import.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename_all = "snake_case")]
pub enum Import {
    Aitp(AitpImport),
    Beads(BeadsImport),
    Warrant(Adopted),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Export {
    /// How many issues, transactions or files were written.
    pub count: usize,
    /// How many damaged transactions could not be.
    pub damaged: usize,
    /// The topics root that holds the files of a v5 store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// How many records of each kind have no place in a v5 store.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<Kind, usize>,
}

/// Imports an AITP folder, or a file whose format its first line tells. Of a file, nothing is
/// written unless all of it is sound.
pub fn import(workspace: &mut Workspace, path: &Path) -> Result<Import> {
    if let Some(store) = aitp::Store::find(path) {
        return aitp::import(workspace, &store).map(Import::Aitp);
    }
    let inside = ["issues.jsonl", ".beads/issues.jsonl"].map(|name| path.join(name));
    let file = inside.iter().find(|file| file.is_file()).map_or(path, |file| file);
    if file.is_dir() {
        let message =
            format!("{} holds no AITP store, legacy topic or issues.jsonl", path.display());
        return Err(Error::refused(
            message,
            "name the folder that holds .aitp or .beads, or a file",
        ));
    }
    let lines = Lines::read(file)?;
    Ok(match bundle::is_bundle(&lines) {
        true => Import::Warrant(bundle::import(workspace, &lines)?),
        false => Import::Beads(beads::import(workspace, &lines)?),
    })
}

/// Reads the entries of a write from a file, or from standard input for `-`.
pub fn entries(path: &Path) -> Result<Vec<warrant_core::model::Fields>> {
    Lines::read(path)?.objects()
}

pub fn export(workspace: &mut Workspace, format: Format, out: &mut dyn Write) -> Result<Export> {
    let mut out = BufWriter::new(out);
    let export = match format {
        Format::Aitp => {
            return Err(Error::refused("an AITP store is a folder", "name one in place of `-`"));
        }
        Format::Beads => {
            let rows = beads::export(workspace)?;
            rows.iter().try_for_each(|row| write_line(&mut out, row))?;
            Export { count: rows.len(), ..Export::default() }
        }
        Format::Warrant => bundle::export(workspace, &mut out)?,
    };
    out.flush().map_err(|error| unwritable(&error))?;
    Ok(export)
}

/// Exports to a file or folder. A file that exists is replaced only once the export is whole, and unless
/// `force` is set only if that loses nothing.
pub fn export_to(
    workspace: &mut Workspace,
    format: Format,
    path: &Path,
    force: bool,
) -> Result<Export> {
    if format == Format::Aitp {
        return aitp::export(workspace, path, force);
    }
    let failed = |error: std::io::Error| unwritable(&error).within(path.display());
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing = real.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return export(workspace, format, &mut File::create(path).map_err(failed)?);
    }
    let folder = real.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new()
        .make_in(folder, |draft| File::create_new(draft))
        .map_err(failed)?;
    let export = export(workspace, format, &mut draft)?;
    if let Some(existing) = existing {
        if !force {
            let (old, new) = (Lines::read(path)?, Lines::read(draft.path())?);
            for line in replace::carried_over(&old, &new)? {
                writeln!(draft, "{line}").map_err(failed)?;
            }
        }
        draft.as_file().set_permissions(existing.permissions()).map_err(failed)?;
    }
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(&real).map_err(|error| failed(error.error))?;
    Ok(export)
}

fn write_line(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    let written = serde_json::to_writer(&mut *out, value).map_err(std::io::Error::from);
    written.and_then(|()| out.write_all(b"\n")).map_err(|error| unwritable(&error))
}

fn unwritable(error: &std::io::Error) -> Error {
    Error::refused(
        format!("cannot write the export: {}", error.kind()),
        "choose a file that can be written",
    )
}
