//! Looking at runs, and stopping them.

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
        let all = global.site()?.runtime.runs.list(self.everywhere, 0).map_err(refusal)?;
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
        let (site, report) = global.site_of_run(&self.run)?;
        let journal = site.runtime.runs.read(&report.id).map_err(refusal)?;
        let state = site.enter(async { site.runtime.export(&journal).await.map_err(refusal) })?;
        terminal::data(&format!("{state:#}\n"))
    }

    pub fn stop(&self, signal: Signal, removes: bool, global: &Global) -> Result<()> {
        let (site, report) = global.site_of_run(&self.run)?;
        let runtime = &site.runtime;
        let stop = async {
            let report = runtime.halt(&report.id, signal).await?;
            if removes { runtime.remove(runtime.runs.hold(&report.id)?).await } else { Ok(report) }
        };
        let report = site.enter(async { stop.await.map_err(refusal) })?;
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
