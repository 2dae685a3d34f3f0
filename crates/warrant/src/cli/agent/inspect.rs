//! The commands that answer a question about a definition, or about AAIF.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::condition::Payload;
use warrant_aaif::model::{Condition, Definition, Manifest};
use warrant_aaif::negotiate::{Verdict, negotiate};
use warrant_aaif::registry::Registry;
use warrant_aaif::{Kind, mermaid};
use warrant_core::Result;

use super::{File, Global};
use crate::cli::choice;
use crate::render::agents::{Evaluated, Info, Listing};
use crate::terminal;

pub fn info(file: &File, global: &Global) -> Result<()> {
    terminal::print(&Info::of(&*file.typed(global)?), global.json)
}

pub fn graph(file: &File, global: &Global) -> Result<()> {
    let chart = mermaid::flowchart(&file.typed::<Definition>(global)?.agent);
    terminal::data(&if global.json { format!("{}\n", json!({"mermaid": chart})) } else { chart })
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant agent conditions router.json --input '{\"intent\": \"billing\"}'"
)]
pub struct ConditionsArgs {
    #[command(flatten)]
    file: File,
    /// The input or event
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<Value>())]
    input: Value,
}

impl ConditionsArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (definition, payload) =
            (self.file.typed::<Definition>(global)?, Payload::new(self.input));
        let evaluate = |(path, condition): (String, &Condition)| {
            let result = match condition {
                Condition::Structured(found) => found.compile().and_then(|c| c.holds(&payload)),
                Condition::Prose(_) => Err("it is in words, which only a model can judge".into()),
            };
            Evaluated { path, holds: result.clone().ok(), error: result.err() }
        };
        let all: Vec<_> = definition.agent.conditions().into_iter().map(evaluate).collect();
        terminal::print(&all, global.json)
    }
}

#[derive(Args)]
pub struct NegotiateArgs {
    #[command(flatten)]
    file: File,
    /// The platform's manifest
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
}

impl NegotiateArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let definition = self.file.typed::<Definition>(global)?;
        let manifest = File { path: self.manifest }.typed::<Manifest>(global)?;
        let outcome = negotiate(&definition.agent, &manifest);
        terminal::print(&outcome, global.json).map(|()| outcome.verdict != Verdict::Rejected)
    }
}

#[derive(Args)]
pub struct RegistryArgs {
    /// One registry [default: all six]
    #[arg(value_parser = choice::<Registry>())]
    registry: Option<Registry>,
}

impl RegistryArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let chosen = self.registry.as_ref().map_or(Registry::VARIANTS, std::slice::from_ref);
        let listing = |&registry: &Registry| Listing { registry, entries: registry.entries() };
        terminal::print(&chosen.iter().map(listing).collect::<Vec<_>>(), global.json)
    }
}

#[derive(Args)]
pub struct SchemaArgs {
    /// The kind of document
    #[arg(default_value = "agent", value_parser = choice::<Kind>())]
    kind: Kind,
}

impl SchemaArgs {
    pub fn run(self) -> Result<()> {
        terminal::data(&format!("{:#}\n", self.kind.schema().source()))
    }
}
