//! The commands that print a document: `new`, `convert`, `import` and `encode`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use warrant_aaif::convert::{self, Converted, Options, Source, Target};
use warrant_aaif::encode::{Encoding, encode};
use warrant_aaif::model::Provider;
use warrant_core::{Error, Result};

use super::{File, Global, bytes, one_of, print_bytes, refusal};
use crate::render::Render;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Example:\n  warrant agent new \"Release notes\" > release-notes.json")]
pub struct NewArgs {
    /// What to call it
    #[arg(default_value = "My agent", value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// What counts as success
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "Answer the request correctly, or say why you cannot."
    )]
    goal: String,
    /// A provider and one of its models
    #[arg(long, value_name = "PROVIDER/MODEL", default_value = "anthropic/claude-sonnet-4-5", value_parser = model)]
    model: (Provider, String),
}

fn model(text: &str) -> Result<(Provider, String), &'static str> {
    let named = text
        .split_once('/')
        .and_then(|(provider, model)| Some((provider.parse().ok()?, model.into())));
    named
        .filter(|named| named.0 != Provider::Custom)
        .ok_or("start with a provider from `warrant agent registry providers`, as in openai/gpt-4o")
}

impl NewArgs {
    pub fn run(self) -> Result<()> {
        let (id, (provider, model)) = (uuid::Uuid::new_v4().to_string(), self.model);
        terminal::data(&format!(
            "{:#}\n",
            warrant_aaif::starter(&id, &self.name, &self.goal, provider, &model)
        ))
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant agent convert triage.json --target langgraph > triage.py"
)]
pub struct ConvertArgs {
    #[command(flatten)]
    file: File,
    /// What to write
    #[arg(long, value_parser = one_of::<Target>())]
    target: Target,
    /// Convert even if the result would act without a human's approval
    #[arg(long)]
    allow_lost_approval: bool,
    /// Use this model in place of the preferred one
    #[arg(long, value_name = "ID")]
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
    #[arg(long, value_parser = one_of::<Source>())]
    source: Source,
    /// Which of the file's agents to take [default: the main one]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl ImportArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let text = warrant_document::decode(&bytes(&global.located(&self.path))?);
        let text = text.map_err(|fault| Error::refused(fault.message, "then import it again"));
        let imported = text.and_then(|text| {
            convert::import(&text, self.source, self.agent.as_deref()).map_err(refusal)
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
    #[arg(long, default_value = "json", value_parser = one_of::<Encoding>())]
    format: Encoding,
}

impl EncodeArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let document = self.file.valid(global)?;
        print_bytes(&encode(document.kind, &document.value, self.format))
    }
}
