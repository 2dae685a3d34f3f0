//! `exec` and `verify`: the commands that run other commands.

use std::io::IsTerminal;

use clap::Args;
use warrant_core::Result;
use warrant_core::model::Outcome;
use warrant_core::ops::{Exec, Verify};

use super::{Global, prose};
use crate::render::Render;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "Example:\n  warrant exec c-7k --input scan.py --output gap.json -- python3 scan.py"
)]
pub struct ExecArgs {
    /// The claim that the run is for
    claim: String,
    /// A file or folder that it reads
    #[arg(long = "input", value_name = "PATH")]
    inputs: Vec<String>,
    /// A file or folder that it makes
    #[arg(long = "output", value_name = "PATH")]
    outputs: Vec<String>,
    /// If it succeeds, also add this as evidence that comes from the run
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = prose)]
    supports: Option<String>,
    /// Its time limit [default: 24h]
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl ExecArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let Self { claim, inputs, outputs, supports, timeout, command } = self;
        let mut workspace = global.workspace_for_commands()?;
        // Outside the terminal's process group, a command that read the terminal would be stopped.
        let stdin = !std::io::stdin().is_terminal();
        let executed =
            workspace.run(Exec { claim, command, inputs, outputs, timeout, supports, stdin })?;
        if global.json {
            terminal::print(&executed, true)?;
        } else {
            terminal::say(|text| executed.render(text));
        }
        Ok(executed.outcome == Outcome::Passed)
    }
}

const VERIFY_HELP: &str = "\
It exits 1 unless every check in question passes, so it can gate CI.
Checks are commands from the ledger: run this only where you would run the project's tests.";

#[derive(Args)]
#[command(after_help = VERIFY_HELP)]
pub struct VerifyArgs {
    /// A claim, job or intent [default: the claims whose checks have no answer on the present inputs]
    id: Option<String>,
    /// Run every claim's check
    #[arg(long, conflicts_with = "id")]
    all: bool,
}

impl VerifyArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let mut workspace = global.workspace_for_commands()?;
        let verified = workspace.run(Verify { id: self.id, all: self.all })?;
        terminal::print(&verified, global.json).map(|()| verified.ok)
    }
}
