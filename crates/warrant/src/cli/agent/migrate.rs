//! `agent migrate`, `agent settle` and `agent receipt`.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use warrant_aaif::migration::LIFETIME;
use warrant_core::{Error, Result};
use warrant_runtime::{Report, Signal, Status};

use super::{Global, refusal};
use crate::render::Render;
use crate::render::runs::Stopped;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  warrant agent migrate 4be1c07a --to lab
  warrant agent migrate 4be1c07a --to lab --file state.json    # there: warrant agent resume state.json")]
pub struct MigrateArgs {
    /// The start of a run's id
    run: String,
    /// A name under [peers] in agents.toml
    #[arg(long, value_name = "PEER")]
    to: String,
    /// Write its state to this new file [default: stream it to the peer's server]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// How long its token is good
    #[arg(long, value_name = "SECONDS", default_value_t = LIFETIME, value_parser = clap::value_parser!(i64).range(1..=LIFETIME))]
    valid_for: i64,
}

fn show(report: &Report, global: &Global) -> Result<()> {
    if global.json {
        return terminal::data(&format!("{}\n", json!(report)));
    }
    terminal::say(|out| Stopped { report, waits: false }.render(out));
    Ok(())
}

impl MigrateArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (site, report) = global.site_of_run(&self.run)?;
        let (runtime, file) = (&site.runtime, self.file.map(|file| global.located(&file)));
        runtime.expect_peer(&self.to).map_err(refusal)?;
        if let Some(file) = file.as_ref().filter(|file| file.exists()) {
            return Err(Error::refused(format!("{} exists", file.display()), "name a new file"));
        }
        let keep = |file: &PathBuf, state: &Value| {
            let is_new = warrant_os::create(file, format!("{state:#}\n").as_bytes())?;
            is_new.then_some(()).ok_or(std::io::ErrorKind::AlreadyExists.into())
        };
        let moved = async {
            if report.status == Status::Running {
                runtime.halt(&report.id, Signal::Pause).await?;
            }
            let mut journal = runtime.runs.hold(&report.id)?;
            match &file {
                Some(file) => {
                    runtime
                        .migrate_by_file(&mut journal, &self.to, self.valid_for, |state| {
                            keep(file, state)
                        })
                        .await
                }
                None => runtime.migrate_by_stream(&mut journal, &self.to, self.valid_for).await,
            }
        };
        show(&site.enter(async { moved.await.map_err(refusal) })?, global)
    }
}

#[derive(Args)]
pub struct SettleArgs {
    /// The start of a run's id
    run: String,
    /// What `agent receipt` prints at the peer [default: ask its server]
    #[arg(long, value_name = "TEXT")]
    receipt: Option<String>,
    /// Take the run back with no receipt, once its token has expired; if the peer took it, it then lives twice
    #[arg(long, conflicts_with = "receipt")]
    force: bool,
}

impl SettleArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (site, report) = global.site_of_run(&self.run)?;
        let runtime = &site.runtime;
        let settled = async {
            let mut journal = runtime.runs.hold(&report.id)?;
            if self.force {
                runtime.reclaim(&mut journal).await
            } else {
                runtime.settle(&mut journal, self.receipt.as_deref()).await
            }
        };
        show(&site.enter(async { settled.await.map_err(refusal) })?, global)
    }
}

#[derive(Args)]
pub struct ReceiptArgs {
    /// The transfer's whole id, which is that of its state
    transfer: String,
}

impl ReceiptArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let (taken, receipt) = global.site()?.runtime.receipt(&self.transfer).map_err(refusal)?;
        if global.json {
            return terminal::data(&format!("{}\n", json!({"taken": taken, "receipt": receipt})));
        }
        terminal::say(|out| {
            out.line(if taken {
                "It was taken here."
            } else {
                "It was not taken here, and now never will be."
            })
        });
        terminal::data(&(receipt + "\n"))
    }
}
