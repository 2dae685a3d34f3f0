//! Other tools' files, and whole ledgers, to and from a workspace.

pub mod aiip;
mod aitp;
mod background;
mod beads;
mod bundle;
mod lines;
mod replace;
mod views;

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use warrant_core::model::Kind;
use warrant_core::ops::{Adopted, Tree};
use warrant_core::{Error, Result, Workspace};

pub use aitp::document::Document as Frontmatter;
pub use aitp::{AitpImport, Bases, Fate, FileAccount, V5Tool};
pub use background::{BackgroundImport, import_background};
pub use beads::BeadsImport;
use lines::Lines;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Format {
    /// One of AIIP's documents.
    Aiip,
    /// A store of AITP v5, which is a folder.
    Aitp,
    /// The `issues.jsonl` of the beads tracker.
    Beads,
    /// Every transaction of a ledger, one to a line.
    Warrant,
    /// The review page, which is a folder. `warrant_web` writes it.
    Html,
    Markdown,
    Mermaid,
    Prov,
}

/// What only the import of an AIIP document takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImportOptions {
    pub dry_run: bool,
    /// Give up the work, criteria and links under the file's intents that it lacks.
    pub prune: bool,
    /// Take the file's value of a field that the ledger has changed too.
    pub force: bool,
    /// The reason for its revisions.
    pub why: Option<String>,
}

/// What to export.
#[derive(Clone, Copy, Debug)]
pub struct Order<'a> {
    pub format: Format,
    /// For AIIP, Markdown and Mermaid: the intent at the top, or the feedback.
    pub of: Option<&'a str>,
    /// For AIIP. By default, what the file's name or the record gives.
    pub kind: Option<aiip::Kind>,
}

/// The account of an import.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "format", rename_all = "snake_case")]
pub enum Import {
    Aiip(aiip::AiipImport),
    Aitp(AitpImport),
    Beads(BeadsImport),
    Warrant(Adopted),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Export {
    /// How many records, issues, transactions or files were written.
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
pub fn import(workspace: &mut Workspace, path: &Path, options: &ImportOptions) -> Result<Import> {
    let expect_plain = || match *options != ImportOptions::default() {
        true => Err(Error::refused(
            "those options are for AIIP documents",
            "nothing was imported; leave them out",
        )),
        false => Ok(()),
    };
    if let Some(store) = aitp::Store::find(path) {
        expect_plain()?;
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
    let lines = match aiip::Kind::of_file(file) {
        Some(_) => Lines::read_within(file, warrant_document::MAX_BYTES as u64 >> 20),
        None => Lines::read(file),
    }?;
    if is_aiip(file, &lines) {
        return aiip::import(workspace, &lines.name, &lines.text, options).map(Import::Aiip);
    }
    expect_plain()?;
    Ok(match bundle::is_bundle(&lines) {
        true => Import::Warrant(bundle::import(workspace, &lines)?),
        false => Import::Beads(beads::import(workspace, &lines)?),
    })
}

/// Reads the entries of a write from a file, or from standard input for `-`.
pub fn entries(path: &Path) -> Result<Vec<warrant_core::model::Fields>> {
    // A transaction may have 48 MiB, and UTF-16 takes twice as many.
    Lines::read_within(path, 96)?.objects()
}

fn is_aiip(file: &Path, lines: &Lines) -> bool {
    let is_ours = |document: warrant_document::Document| aiip::check(&document.value).is_some();
    aiip::Kind::of_file(file).is_some()
        || (lines.text.contains("\"aiip.")
            && warrant_document::Document::parse(lines.text.as_bytes()).is_ok_and(is_ours))
}

pub fn export(workspace: &mut Workspace, order: Order<'_>, out: &mut dyn Write) -> Result<Export> {
    let Order { format, of, kind } = order;
    order.expect_sound()?;
    let mut out = BufWriter::new(out);
    let counted = |count| Export { count, ..Export::default() };
    let (text, export) = match format {
        Format::Aitp | Format::Html => {
            return Err(Error::refused(
                format!("`{format}` is a folder"),
                "name one in place of `-`",
            ));
        }
        Format::Beads => {
            let rows = beads::export(workspace)?;
            rows.iter().try_for_each(|row| write_line(&mut out, row))?;
            (String::new(), counted(rows.len()))
        }
        Format::Warrant => (String::new(), bundle::export(workspace, &mut out)?),
        Format::Aiip => {
            let (document, count) = aiip::export(workspace, kind, of)?;
            (format!("{document:#}\n"), counted(count))
        }
        Format::Markdown | Format::Mermaid => {
            let tree =
                workspace.run(Tree { top: of.map(Into::into), all: format == Format::Markdown })?;
            let view = if format == Format::Markdown { views::markdown } else { views::mermaid };
            (view(&tree), counted(tree.len()))
        }
        Format::Prov => {
            let (document, count, damaged) = views::prov(workspace)?;
            (format!("{document:#}\n"), Export { damaged, ..counted(count) })
        }
    };
    out.write_all(text.as_bytes())
        .and_then(|()| out.flush())
        .map_err(|error| unwritable(&error))?;
    Ok(export)
}

impl Order<'_> {
    pub fn expect_sound(self) -> Result<()> {
        match self.format {
            Format::Aiip => Ok(()),
            Format::Markdown | Format::Mermaid if self.kind.is_none() => Ok(()),
            _ if self.kind.is_some() => Err(Error::refused("--kind is for `aiip`", "leave it out")),
            format if self.of.is_some() => {
                Err(Error::refused(format!("`{format}` is of the whole ledger"), "leave out --of"))
            }
            _ => Ok(()),
        }
    }
}

/// Exports to a file or folder. A file that exists is replaced only once the export is whole, and unless
/// `force` is set only if that loses nothing.
pub fn export_to(
    workspace: &mut Workspace,
    order: Order<'_>,
    path: &Path,
    force: bool,
) -> Result<Export> {
    order.expect_sound()?;
    if order.format == Format::Aitp {
        return aitp::export(workspace, path, force);
    }
    let kind = order.kind.or(aiip::Kind::of_file(path).filter(|_| order.format == Format::Aiip));
    let order = Order { kind, ..order };
    replace::export_over(workspace, order, path, force)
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
