//! `validate`: finding documents, and giving each to the format that it belongs to.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use clap::Args;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};
use warrant_core::{Error, Result};
use warrant_document::{Document, Finding};

use super::Global;
use crate::render::documents::{Checked, Validation};
use crate::terminal;

/// Returns a document's kind and its findings, or `None` if it is of no format that we know.
fn by_format(value: &Value) -> Option<(&'static str, Vec<Finding>)> {
    if let Some((kind, findings)) = warrant_formats::aiip::check(value) {
        return Some((kind.into(), findings));
    }
    let kind = warrant_aaif::Kind::of(value)?;
    Some((kind.into(), warrant_aaif::check(kind, value)))
}

const UNKNOWN: &str = r#"this is no document that Warrant knows; one of AAIF has "sc_standard": "SC-006", and one of AIIP a "schema" such as "aiip.v0.1.0.intent""#;
/// Fewer files than this are not worth a thread.
const BATCH: usize = 16;

#[derive(Args)]
#[command(
    after_help = "Examples:\n  warrant validate agents/\n  warrant validate --json - < agent.json"
)]
pub struct ValidateArgs {
    /// Files, folders to search for .json and .cbor documents, or `-` for standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
}

impl ValidateArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let sources: Vec<_> = self.paths.iter().flat_map(|p| sources(&global.located(p))).collect();
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let outcomes: Vec<_> = thread::scope(|scope| {
            let shares = sources.chunks(sources.len().div_ceil(threads).max(BATCH));
            let check = |share: &[Source]| {
                let mut spare = Value::Null;
                share.iter().map(|source| source.check(&mut spare)).collect::<Vec<_>>()
            };
            let workers: Vec<_> = shares.map(|share| scope.spawn(move || check(share))).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("no check panics")).collect()
        });
        let passed_over = sources.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_none());
        let skipped = passed_over.map(|(source, _)| source.path.display().to_string()).collect();
        let files: Vec<_> = outcomes.into_iter().flatten().collect();
        if files.is_empty() {
            let hint = "name a file to see why it was passed over";
            return Err(Error::refused("there is no document to check there", hint));
        }
        let valid = files.iter().all(|file| file.valid);
        let passed = valid && !(self.strict && files.iter().any(|file| !file.findings.is_empty()));
        terminal::print(&Validation { valid, skipped, files }, global.json).map(|()| passed)
    }
}

struct Source {
    path: PathBuf,
    /// One that was only met in a folder may be some other tool's JSON.
    is_named: bool,
}

/// Returns a file itself, or the files below a folder. One that cannot be listed fails when read.
fn sources(path: &Path) -> Vec<Source> {
    if path == Path::new("-") || !path.is_dir() {
        return vec![Source { path: path.into(), is_named: true }];
    }
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_document = matches!(name.rsplit_once('.'), Some((_, "json" | "cbor")));
        let is_foreign = name.starts_with('.') || name == "node_modules";
        entry.depth() == 0 || !is_foreign && (is_document || entry.file_type().is_dir())
    };
    let entries = WalkDir::new(path).into_iter().filter_entry(is_wanted);
    let mut paths: Vec<_> = entries
        .filter_map(|entry| match entry {
            Ok(entry) if entry.file_type().is_file() => Some(entry.into_path()),
            Ok(entry) => Some(entry.into_path()).filter(|path| path.is_file()),
            Err(error) => error.path().map(Into::into),
        })
        .collect();
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths.into_iter().map(|path| Source { path, is_named: false }).collect()
}

impl Source {
    /// `spare` is the value of the file before, whose memory is used again.
    fn check(&self, spare: &mut Value) -> Option<Checked> {
        let (kind, findings) = match open(spare.take(), &self.path) {
            Ok(document) => {
                let unknown =
                    || (None, vec![Finding::error("unknown-document", "schema", "", UNKNOWN)]);
                let known =
                    by_format(&document.value).map(|(kind, findings)| (Some(kind), findings));
                let (kind, findings) = known.or_else(|| self.is_named.then(unknown))?;
                let findings = document.locate(findings);
                *spare = document.value;
                (kind, findings)
            }
            Err(mut findings) => {
                let is_foreign = self
                    .path
                    .extension()
                    .is_some_and(|it| it == "yaml" || it == "yml" || it == "md");
                let syntax =
                    findings.iter_mut().filter(|found| is_foreign && found.code == "syntax");
                syntax.for_each(|found| {
                    found.message += "; for another tool's agent, use `warrant agent import`";
                });
                (None, findings)
            }
        };
        Some(Checked::new(&self.path, kind, findings))
    }
}

fn open(spare: Value, path: &Path) -> Result<Document, Vec<Finding>> {
    Document::parse_over(
        spare,
        &warrant_document::read(path).map_err(|error| {
            vec![Finding::error("unreadable", "file", "", format!("cannot read it: {error}"))]
        })?,
    )
}
