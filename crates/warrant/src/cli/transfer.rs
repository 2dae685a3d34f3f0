//! `record`, `import` and `export`: the commands that take or give files.

use std::path::{Path, PathBuf};

use clap::Args;
use warrant_core::{Result, text};
use warrant_formats::{Format, ImportOptions, Order, aiip};

use super::{Global, choice, prose};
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

const IMPORT_EXAMPLES: &str = "\
Importing again adds only what changed.

Examples:
  warrant import plan.aiip.json --dry-run
  warrant import research/aitp-topics
  warrant import .beads/issues.jsonl";

#[derive(Args)]
#[command(after_help = IMPORT_EXAMPLES)]
pub struct ImportArgs {
    /// A file, an AITP folder, or `-` for standard input; its format is detected
    path: PathBuf,
    /// Take a text file, or a folder's .md, .txt, .tex and .rst files, as reading that search finds
    #[arg(long, conflicts_with_all = ["dry_run", "why", "prune", "force"])]
    background: bool,
    /// For an AIIP document: only show what would change
    #[arg(long)]
    dry_run: bool,
    /// For an AIIP document: give up the open work, criteria and links that it lacks
    #[arg(long)]
    prune: bool,
    /// For an AIIP document: take its value of a field that the ledger has changed too
    #[arg(long)]
    force: bool,
    /// For an AIIP document: the reason for its revisions, needed if it rewords a goal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    why: Option<String>,
}

impl ImportArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (workspace, path) = (&mut global.workspace()?, &global.located(&self.path));
        let options = ImportOptions {
            dry_run: self.dry_run,
            prune: self.prune,
            force: self.force,
            why: self.why,
        };
        match self.background {
            true => {
                terminal::print(&warrant_formats::import_background(workspace, path)?, global.json)
            }
            false => {
                terminal::print(&warrant_formats::import(workspace, path, &options)?, global.json)
            }
        }
    }
}

const FORMATS: &str = "\
Formats:
  aiip      intents with their criteria, jobs and relations; feedback; or a report on one intent
  aitp      the research graph, as an AITP v5 store in a folder
  beads     intents and jobs, as beads' issues.jsonl
  warrant   every transaction, which `import` restores exactly
  html      the review page, as a static site in a folder
  markdown  the intent tree, as a page
  mermaid   the intent tree with its open work, as a flowchart
  prov      every record and version, as W3C PROV-JSON

Examples:
  warrant export aiip plan.aiip.json
  warrant export aiip csv.intentreport.json --of i-4k
  warrant export warrant backup.jsonl";

#[derive(Args)]
#[command(after_help = FORMATS)]
pub struct ExportArgs {
    /// One of the formats below
    #[arg(hide_possible_values = true, value_parser = choice::<Format>())]
    format: Format,
    /// The file or folder, or `-` for standard output
    path: PathBuf,
    /// For aiip, markdown and mermaid: just this intent and what is below it, or this feedback
    #[arg(long, value_name = "ID")]
    of: Option<String>,
    /// For aiip: the kind of document [default: by the file's name]
    #[arg(long, value_parser = choice::<aiip::Kind>())]
    kind: Option<aiip::Kind>,
    /// Replace a file even if it holds something that the ledger lacks
    #[arg(long)]
    force: bool,
}

impl ExportArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let order = Order { format: self.format, of: self.of.as_deref(), kind: self.kind };
        let (workspace, path) = (&mut global.workspace()?, global.located(&self.path));
        if self.path == Path::new("-") {
            return warrant_formats::export(workspace, order, &mut terminal::Pipe).map(drop);
        }
        if self.format == Format::Html {
            order.expect_sound()?;
            let count = warrant_web::export(
                workspace,
                &super::serve::project(workspace)?,
                &path,
                self.force,
            )?;
            let index = self.path.join("index.html");
            terminal::say(|out| {
                out.line(format_args!(
                    "Wrote {}. Open {}.",
                    text::count(count, "page"),
                    index.display()
                ))
            });
            return terminal::data(&if global.json {
                format!("{}\n", serde_json::json!({"count": count}))
            } else {
                String::new()
            });
        }
        terminal::print(
            &warrant_formats::export_to(workspace, order, &path, self.force)?,
            global.json,
        )
    }
}
