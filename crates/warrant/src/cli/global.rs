//! The options that every command takes, and the workspace that they lead to.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;
use warrant_core::model::Fields;
use warrant_core::ops::{Act, Action, Operation, Write, Written};
use warrant_core::{Caller, Error, Result, Workspace};

use crate::keys::Memory;
use crate::render::Render;
use crate::{environment, terminal};

use super::entry_of;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Write and hold jobs under this name
    #[arg(id = "as", long = "as", global = true, value_name = "NAME", env = "WARRANT_AS", hide_env_values = true, value_parser = actor)]
    pub name: Option<String>,
}

impl Global {
    /// Returns the folder that the command runs in.
    pub(super) fn start(&self) -> Result<PathBuf> {
        let given = self.folder.clone().unwrap_or(".".into());
        given.canonicalize().map_err(|error| {
            Error::refused(
                format!("cannot open {}: {error}", given.display()),
                "name a folder that exists",
            )
        })
    }

    pub(super) fn caller(&self) -> Result<Caller> {
        Ok(Caller {
            holder: self.name.clone(),
            folder: Some(self.start()?),
            is_agent: environment::actor() != "cli",
            database: environment::database(),
            observer: Box::new(terminal::Watcher::new(self.json)),
            ..Caller::named(self.name.as_deref().unwrap_or(environment::actor()))
        })
    }

    pub(super) fn workspace(&self) -> Result<Workspace> {
        let caller = self.caller()?;
        let mut workspace = Workspace::find(&caller.folder.clone().unwrap_or_default(), caller)?;
        Memory::apply(&mut workspace)?;
        Ok(workspace)
    }

    /// Returns the workspace for an operation that runs commands: it knows what is private, and
    /// stays at Ctrl-C to end them.
    pub(super) fn workspace_for_commands(&self) -> Result<Workspace> {
        let mut workspace = self.workspace()?;
        workspace.caller.private = environment::private();
        warrant_os::catch_interrupts(&workspace.caller.cancel);
        Ok(workspace)
    }

    /// Returns a path as `-C` places it. `-` is standard input.
    pub(super) fn located(&self, path: &Path) -> PathBuf {
        match &self.folder {
            Some(folder) if path != Path::new("-") => folder.join(path),
            _ => path.to_owned(),
        }
    }

    /// Runs an operation and prints its reply.
    pub(super) fn answer<O: Operation<Reply: Render>>(&self, request: O) -> Result<()> {
        terminal::print(&self.workspace()?.run(request)?, self.json)
    }

    pub(super) fn write(&self, records: Vec<Fields>) -> Result<()> {
        self.written(&self.workspace()?.run(Write { records })?)
    }

    pub(super) fn written(&self, written: &Written) -> Result<()> {
        let ids: Vec<_> = written.records.iter().map(|receipt| receipt.id.as_str()).collect();
        terminal::print_written(written, &ids, self.json)
    }

    pub(super) fn write_one(&self, parts: &[Value]) -> Result<()> {
        self.write(vec![entry_of(parts)])
    }

    pub(super) fn act(&self, act: Act) -> Result<()> {
        let runs_check = act.action == Action::Done;
        let mut workspace =
            if runs_check { self.workspace_for_commands() } else { self.workspace() }?;
        let receipt = workspace.run(act)?;
        terminal::print_written(&receipt, &[receipt.id.as_str()], self.json)
    }
}

pub(super) fn actor(name: &str) -> Result<String, &'static str> {
    let is_name = !name.trim().is_empty() && name.len() <= 100 && !name.contains(char::is_control);
    is_name.then(|| name.to_owned()).ok_or("a name is one line of 1 to 100 bytes")
}
