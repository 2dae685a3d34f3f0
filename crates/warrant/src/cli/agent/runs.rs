//! Looking at runs, and stopping them.

use std::time::{Duration, Instant};

use clap::Args;
use warrant_core::Result;
use warrant_runtime::{Signal, Status};
use warrant_work::refusal;

use crate::cli::Global;
use crate::render::runs::Listing;
use crate::terminal;

#[derive(Args)]
pub struct RunsArgs {
    /// How many to give
    #[arg(long, short = 'n', value_name = "N", default_value = "20")]
    limit: usize,
    /// Also those of other workspaces and folders
    #[arg(long)]
    everywhere: bool,
}

#[derive(Args)]
pub struct Named {
    /// The start of a run's id
    run: String,
}

impl RunsArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let all = global.site()?.runtime.runs.list(self.everywhere, 0);
        let omitted = all.len().saturating_sub(self.limit);
        let readable = all.take(self.limit).filter_map(|run| {
            run.map_err(|error| terminal::report(&refusal(error), global.json)).ok()
        });
        terminal::print(&Listing { runs: readable.collect(), omitted }, global.json)
    }
}

impl Named {
    pub fn steps(&self, global: &Global) -> Result<()> {
        let journal = global.site()?.runtime.runs.read(&self.run).map_err(refusal)?;
        terminal::print(&journal.course(), global.json)
    }

    pub fn export(&self, global: &Global) -> Result<()> {
        let journal = global.site()?.runtime.runs.read(&self.run).map_err(refusal)?;
        terminal::data(&format!("{:#}\n", journal.export().map_err(refusal)?))
    }

    /// Stops a run. One that is running first ends the writes that it has sent.
    pub fn stop(&self, signal: Signal, removes: bool, global: &Global) -> Result<()> {
        let runs = global.site()?.runtime.runs;
        let read = || runs.read(&self.run).map_err(refusal);
        let (mut journal, patience) = (read()?, Instant::now() + Duration::from_secs(10));
        if journal.report().status == Status::Running {
            journal.signal(signal).map_err(refusal)?;
        }
        while journal.report().status == Status::Running && Instant::now() < patience {
            std::thread::sleep(Duration::from_millis(100));
            journal = read()?;
        }
        let mut report = journal.report();
        if signal == Signal::Cancel && (removes || report.status != Status::Running) {
            let (site, journal) =
                (global.site_at(journal.root().into())?, runs.hold(&report.id).map_err(refusal)?);
            let runtime = &site.runtime;
            report = site.enter(async {
                if removes { runtime.remove(journal).await } else { runtime.cancel(&journal).await }
                    .map_err(refusal)
            })?;
        }
        if global.json {
            return terminal::data(&format!("{}\n", serde_json::json!(report)));
        }
        terminal::say(|out| match report.status {
            _ if removes => out.line(format_args!("Run {} is removed.", report.name())),
            Status::Running => out.line(format_args!(
                "Run {} will stop once the writes that it has sent have ended.",
                report.name()
            )),
            status => out.line(format_args!("Run {} is {status}.", report.name())),
        });
        Ok(())
    }
}
