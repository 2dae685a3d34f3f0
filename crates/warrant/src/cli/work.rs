//! `work`.

use std::time::Duration;

use clap::Args;
use warrant_core::{Result, text};
use warrant_runtime::Event;
use warrant_work::{Ending, Work};

use super::Global;
use super::operator::RunOptions;
use crate::render::{Render, style};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  warrant work --jobs 4 --max-cost 5
  warrant work i-4k --plan --model anthropic/claude-sonnet-4-5
  warrant work --command 'claude -p --permission-mode acceptEdits'

It runs the ledger's checks, as `warrant verify` does. The exit status is 1 if it leaves a job
that it could not finish.")]
pub struct WorkArgs {
    /// Only the work under this intent
    intent: Option<String>,
    /// The agent for jobs that name none, and ask for no skill that one has
    #[arg(long, value_name = "FILE")]
    agent: Option<String>,
    /// A shell command to work on those jobs instead. It gets the task on standard input
    #[arg(long, value_name = "COMMAND", conflicts_with = "agent")]
    command: Option<String>,
    /// How long the command may work on one attempt
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = time)]
    timeout: Duration,
    /// How many jobs to work on at once, all in this checkout
    #[arg(long, short, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=1000))]
    jobs: u16,
    /// How often to try a job
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u32).range(1..))]
    attempts: u32,
    /// Have the planner add jobs to intents that have run out of them, and propose revisions
    #[arg(long)]
    plan: bool,
    /// When no job is ready, wait for one
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    options: RunOptions,
}

fn time(text: &str) -> Result<Duration, String> {
    warrant_core::ops::seconds(text).map(Duration::from_secs).map_err(|error| error.hint().into())
}

impl WorkArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        global.workspace()?;
        let mut site = global.site()?;
        let options = self.options.apply(&mut site, global)?;
        site.runtime.observer = Box::new(|event| {
            if let Event::Notice(said) = event {
                terminal::say(|out| out.line(out.paint(style::DIM, text::line(said, 1000))));
            }
        });
        let Self { intent: under, command, timeout, attempts, plan, wait, .. } = self;
        let agent = self.agent.map(|name| {
            global.real(name.as_ref()).map_or(name, |file| file.to_string_lossy().into())
        });
        let work = Work {
            under,
            agent,
            command,
            timeout,
            jobs: self.jobs.into(),
            attempts,
            plan,
            wait,
            holder: site.holder.clone(),
            options,
        };
        let books = site.books.as_ref().expect("it is in a workspace");
        let worked = site.enter(
            work.run(&site.runtime, books, &|progress| terminal::say(|out| progress.render(out))),
        )?;
        terminal::print(&worked, global.json)?;
        Ok(worked.stopped != Ending::Unfinished && (wait || worked.stopped != Ending::Interrupted))
    }
}
