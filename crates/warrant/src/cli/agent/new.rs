//! `new`: a definition to start from.

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use warrant_aaif::model::Provider;
use warrant_core::Result;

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
    let named = Provider::with_model(text).filter(|named| !named.1.is_empty());
    named.map(|(provider, model)| (provider, model.into())).ok_or(
        "name a provider from `warrant agent registry providers` and a model, as in openai/gpt-4o",
    )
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
