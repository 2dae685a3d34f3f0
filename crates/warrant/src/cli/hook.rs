//! `hook`: the one command that every host's hooks run. It fails open.

use clap::{Args, CommandFactory};
use warrant_core::ops::Briefing;
use warrant_core::{Error, Result};
use warrant_hosts::Host;
use warrant_hosts::hook::Call;

use super::{Cli, Global};
use crate::render::Render;
use crate::{environment, terminal};

#[derive(Args)]
pub struct HookArgs {
    /// The host whose form of answer to use [default: that of Claude Code and Codex]
    #[arg(long, value_name = "HOST")]
    agent: Option<String>,
}

impl HookArgs {
    /// Returns true, whatever happens.
    pub fn run(self, global: &Global) -> bool {
        self.answer(global).unwrap_or_else(|error| terminal::report(&error, global.json));
        true
    }

    fn answer(self, global: &Global) -> Result<()> {
        let text = warrant_document::read_text("-".as_ref(), 64).unwrap_or_default();
        let mut call: Call = serde_json::from_str(&text).map_err(|error| {
            Error::refused(format!("this is no hook's input: {error}"), "it was ignored")
        })?;
        call.home = environment::machine().ok().map(|machine| machine.home);
        let host = self.agent.as_deref().and_then(Host::named);
        let answer =
            call.answer(host, &global.start()?, |at| global.at(at).workspace(), Briefing::plain)?;
        answer.map_or(Ok(()), |answer| terminal::data(&format!("{answer}\n")))
    }
}

/// Returns whether a command line that does not parse was meant for `hook`.
pub fn is_hook() -> bool {
    let cli = Cli::command();
    let mut words = std::env::args_os().skip(1);
    words.find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}
