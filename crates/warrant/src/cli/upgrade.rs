//! `upgrade`: installing the binary again, and handing over to the new one.

use std::io;
use std::process::Command;

use clap::Args;
use warrant_core::{Error, Result};
use warrant_hosts::Origin;

use super::Global;
use crate::{environment, terminal};

#[derive(Args)]
pub struct UpgradeArgs {
    /// Show the command, and run nothing
    #[arg(long)]
    dry_run: bool,
}

impl UpgradeArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let (binary, start) = (environment::machine()?.binary, global.start()?);
        let origin = Origin::of(&binary)?;
        if self.dry_run {
            return terminal::print(&origin, global.json).map(|()| true);
        }
        let failed = |cause: String| {
            let message = format!("cannot install from {}: {cause}", origin.source);
            Error::refused(message, "nothing was changed; see that cargo and the source are there")
        };
        let mut cargo = Command::new(&origin.command[0]);
        cargo.args(&origin.command[1..]).current_dir(&origin.root).stdout(io::stderr());
        let status = cargo.status().map_err(|error| failed(format!("cargo: {error}")))?;
        if !status.success() {
            return Err(failed(format!("cargo ended with {status}")));
        }
        // Only the new binary knows what the files should now hold.
        let mut update = Command::new(&binary);
        update.arg("update").args(global.json.then_some("--json")).current_dir(start);
        let error = warrant_os::become_program(&mut update);
        Err(Error::refused(format!("cannot run the new binary: {error}"), "run `warrant update`"))
    }
}
