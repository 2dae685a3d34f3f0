//! `record`, `import` and `export`: the commands that take or give files.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use warrant_core::Result;
use warrant_formats::Format;

use super::Global;
use crate::terminal;

const RECORD_EXAMPLE: &str = r#"All of the records are written, or none. `warrant describe KIND` gives each kind's fields.

Example:
  warrant record <<'END'
  [{"kind": "intent", "title": "Ship the importer", "as": "goal"},
   {"kind": "job", "title": "Parse dates", "intent": "@goal"},
   {"id": "c-7k", "scope": "UTC only", "why": "Offsets are untested"}]
  END"#;

#[derive(Args)]
#[command(after_help = RECORD_EXAMPLE)]
pub struct RecordArgs {
    /// A JSON array of records, or one object after another [default: standard input]
    file: Option<PathBuf>,
}

impl RecordArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.write(warrant_formats::entries(
            &global.located(self.file.as_deref().unwrap_or(Path::new("-"))),
        )?)
    }
}

#[derive(Args)]
#[command(
    after_help = "Importing again adds only what changed.\n\nExamples:\n  warrant import research/aitp-topics\n  warrant import .beads/issues.jsonl"
)]
pub struct ImportArgs {
    /// A file, an AITP folder, or `-` for standard input; its format is detected
    path: PathBuf,
    /// Take a text file, or a folder's .md, .txt, .tex and .rst files, as reading that search finds
    #[arg(long)]
    background: bool,
}

impl ImportArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (workspace, path) = (&mut global.workspace()?, &global.located(&self.path));
        match self.background {
            true => {
                terminal::print(&warrant_formats::import_background(workspace, path)?, global.json)
            }
            false => terminal::print(&warrant_formats::import(workspace, path)?, global.json),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ExportFormat {
    /// The research graph, as an AITP v5 store in a folder
    Aitp,
    /// Intents and jobs, as beads' issues.jsonl
    Beads,
    /// Every transaction, which `import` restores exactly
    Warrant,
}

#[derive(Args)]
#[command(after_help = "Example:\n  warrant export warrant backup.jsonl")]
pub struct ExportArgs {
    /// What to write
    format: ExportFormat,
    /// The file or folder, or `-` for standard output
    path: PathBuf,
    /// Replace a file even if it holds something that the ledger lacks
    #[arg(long)]
    force: bool,
}

impl ExportArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let format = match self.format {
            ExportFormat::Aitp => Format::Aitp,
            ExportFormat::Beads => Format::Beads,
            ExportFormat::Warrant => Format::Warrant,
        };
        let mut workspace = global.workspace()?;
        if self.path == Path::new("-") {
            return warrant_formats::export(&mut workspace, format, &mut terminal::Pipe).map(drop);
        }
        terminal::print(
            &warrant_formats::export_to(
                &mut workspace,
                format,
                &global.located(&self.path),
                self.force,
            )?,
            global.json,
        )
    }
}
