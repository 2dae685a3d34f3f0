//! The commands that print a document in another form: `convert`, `import` and `encode`.

use std::path::PathBuf;

use clap::Args;
use warrant_aaif::convert::{self, Converted, Options, Source, Target};
use warrant_aaif::encode::{Encoding, encode};
use warrant_core::{Error, Result};

use super::{File, Global, bytes, print_bytes, refusal};
use crate::cli::choice;
use crate::render::Render;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant agent convert triage.json --target langgraph > triage.py"
)]
pub struct ConvertArgs {
    #[command(flatten)]
    file: File,
    /// What to write
    #[arg(long, value_parser = choice::<Target>())]
    target: Target,
    /// Convert even if the result would act without a human's approval
    #[arg(long)]
    allow_lost_approval: bool,
    /// Use this model in place of the preferred one
    #[arg(long, value_name = "[PROVIDER/]MODEL")]
    model: Option<String>,
    /// Where the agent is served, for an A2A card
    #[arg(long)]
    url: Option<String>,
}

impl ConvertArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Self { file, target, allow_lost_approval, model, url } = self;
        let options = Options { allow_lost_approval, model, url };
        show(&convert::export(&file.typed(global)?, target, &options).map_err(refusal)?, global)
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant agent import .claude/agents/reviewer.md --source claude_code > reviewer.json"
)]
pub struct ImportArgs {
    /// The other tool's file, or `-` for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Its format
    #[arg(long, value_parser = choice::<Source>())]
    source: Source,
    /// Which of the file's agents to take [default: the main one]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Import even if the result lacks a hook, deny rule or other limit that the file has
    #[arg(long)]
    allow_lost_approval: bool,
}

impl ImportArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let text = warrant_document::decode(&bytes(&global.located(&self.path))?);
        let text = text.map_err(|fault| Error::refused(fault.message, "then import it again"));
        let options =
            Options { allow_lost_approval: self.allow_lost_approval, ..Options::default() };
        let imported = text.and_then(|text| {
            convert::import(&text, self.source, self.agent.as_deref(), &options).map_err(refusal)
        });
        show(&imported.map_err(|error| error.within(self.path.display()))?, global)
    }
}

fn show(converted: &Converted, global: &Global) -> Result<()> {
    if global.json {
        return terminal::print(converted, true);
    }
    terminal::data(&converted.output)?;
    terminal::say(|text| converted.render(text));
    Ok(())
}

#[derive(Args)]
pub struct EncodeArgs {
    #[command(flatten)]
    file: File,
    /// The encoding; a signature holds in both JSON and CBOR
    #[arg(long, default_value = "json", value_parser = choice::<Encoding>())]
    format: Encoding,
}

impl EncodeArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let document = self.file.valid(global)?;
        print_bytes(&encode(document.kind, &document.value, self.format))
    }
}
