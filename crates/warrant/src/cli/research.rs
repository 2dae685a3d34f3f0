//! `view` and `compare`.

use clap::Args;
use warrant_core::Result;
use warrant_core::ops::{Compare, Inspect, Lens};

use super::{Global, choice};
use crate::terminal;

const VIEWS: &str = "\
Views of a claim:
  execution       its risk, and what that calls for
  relations       what speaks for it, against it, limits it, or never tested it
  graph           its records, and the links between them
  preflight       what it lacks for a standing or a confidence
  trust           what its standing rests on
  failure_modes   which of them a passed check or review has covered
  reconstruction  whether it could be derived again from what is recorded
  memory          its memories, and their missing links
  contract        a draft contract, from its failure modes and its last run
  recording       which kinds of record it has and lacks

Views of the workspace:
  recording       what each topic lacks
  recovery        where each topic can be resumed

Example:
  warrant view preflight c-7k --state accepted";

#[derive(Args)]
#[command(after_help = VIEWS)]
pub struct ViewArgs {
    /// One of the views below
    #[arg(hide_possible_values = true, value_parser = choice::<Lens>())]
    view: Lens,
    /// A claim, or a session that is on one
    id: Option<String>,
    /// For preflight: the standing or confidence to aim for [default: validated]
    #[arg(long)]
    state: Option<String>,
}

impl ViewArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        global.answer(Inspect { lens: self.view, id: self.id, state: self.state })
    }
}

#[derive(Args)]
#[command(
    after_help = "On a match, the copy is pinned as the artifact's file.\n\nExample:\n  warrant compare a-3x fetched/spectrum.h5"
)]
pub struct CompareArgs {
    /// An artifact that has checksums
    artifact: String,
    /// The copy: a file, or a folder of them
    path: String,
}

impl CompareArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let receipt =
            global.workspace()?.run(Compare { artifact: self.artifact, path: self.path })?;
        terminal::print_written(&receipt, &[receipt.id.as_str()], global.json)
    }
}
