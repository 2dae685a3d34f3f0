//! `install`, `uninstall`, `update`, `status` and `doctor`.

use std::path::{self, Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use warrant_core::{Result, Workspace};
use warrant_formats::{Bases, ImportOptions};
use warrant_hosts::{Action, HOSTS, Machine, Options, Outcome, Scope};

use super::Global;
use crate::render::Render;
use crate::{environment, terminal};

const ALL: &str = "all";

#[derive(Args)]
pub struct Project {
    /// The project's top folder [default: the workspace or repository that holds this one]
    #[arg(long, value_name = "DIR")]
    target_root: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ScopeName {
    /// Files in the project, which a team can commit
    Project,
    /// Your own settings, for every project
    User,
}

#[derive(Args)]
pub struct Selection {
    /// The hosts [default: those on this machine for `install`, else those that are installed]
    #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = PossibleValuesParser::new(HOSTS.iter().map(|host| host.name).chain([ALL])))]
    agent: Vec<String>,
    /// Whose files [default: the project's; `update` without --force takes every install]
    #[arg(long, value_enum)]
    scope: Option<ScopeName>,
    #[command(flatten)]
    project: Project,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace or remove Warrant's entries even if you have edited them
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  warrant install\n  warrant install --agent codex --scope user --dry-run"
)]
pub struct InstallArgs {
    #[command(flatten)]
    selection: Selection,
    /// AITP's folder of topics, to import
    #[arg(long, value_name = "DIR")]
    topics_root: Option<PathBuf>,
    /// Write through links that lead out of the project
    #[arg(long)]
    follow_links: bool,
}

impl Global {
    /// Returns these options as if `-C` had named a folder.
    pub(super) fn at(&self, folder: &Path) -> Self {
        Self { folder: Some(folder.into()), json: self.json, name: self.name.clone() }
    }
}

impl Project {
    fn root(&self, global: &Global, machine: &Machine) -> Result<PathBuf> {
        match &self.target_root {
            Some(root) => global.at(&global.located(root)).start(),
            None => Ok(machine.project(&global.start()?).into()),
        }
    }

    pub fn status(self, global: &Global) -> Result<()> {
        let machine = environment::machine()?;
        terminal::print(
            &warrant_hosts::status(&machine, &self.root(global, &machine)?)?,
            global.json,
        )
    }

    pub fn doctor(self, global: &Global) -> Result<bool> {
        let machine = environment::machine()?;
        let root = self.root(global, &machine)?;
        let diagnosis = warrant_hosts::doctor(&machine, &root, global.at(&root).workspace())?;
        terminal::print(&diagnosis, global.json).map(|()| diagnosis.ok)
    }
}

impl Selection {
    fn options(&self) -> Options {
        let is_named = |name| self.agent.iter().any(|given| given == name || given == ALL);
        let agents = HOSTS.iter().filter(|host| is_named(host.name)).collect();
        Options { agents, dry_run: self.dry_run, force: self.force, follow_links: false }
    }

    fn scope(&self, root: PathBuf) -> Scope {
        if self.scope == Some(ScopeName::User) { Scope::User } else { Scope::Project(root) }
    }

    pub fn uninstall(self, global: &Global) -> Result<bool> {
        let machine = environment::machine()?;
        // The install of a project that was deleted can still be forgotten.
        let gone = self
            .project
            .target_root
            .as_ref()
            .and_then(|root| path::absolute(global.located(root)).ok());
        let root = self.project.root(global, &machine).or_else(|error| gone.ok_or(error))?;
        print(&warrant_hosts::uninstall(&machine, &self.scope(root), &self.options())?, global)
    }

    pub fn update(self, global: &Global) -> Result<bool> {
        let machine = environment::machine()?;
        let root = self.project.root(global, &machine)?;
        let is_narrowed = self.force || self.scope.is_some() || self.project.target_root.is_some();
        let only = is_narrowed.then(|| self.scope(root.clone()));
        print(&warrant_hosts::update(&machine, &root, only.as_ref(), &self.options())?, global)
    }
}

impl InstallArgs {
    pub fn run(self, global: &Global) -> Result<bool> {
        let (machine, selection) = (environment::machine()?, &self.selection);
        let scope = selection.scope(selection.project.root(global, &machine)?);
        let options = Options { follow_links: self.follow_links, ..selection.options() };
        let topics = self.topics_root.map(|topics| global.at(&global.located(&topics)).start());
        let topics = topics.transpose()?;
        let mut outcome = warrant_hosts::install(&machine, &scope, &options)?;
        if let Some(topics) = topics {
            const PIECE: &str = "AITP's records";
            let root = machine.project(scope.root().unwrap_or(&topics));
            if !Bases::has_store(&topics) {
                let note = "it holds no v5 store; `warrant import` takes a legacy topic";
                outcome.report(Action::Skipped, &topics, PIECE, Some(note.into()));
            } else if let Some(Err(error)) =
                (!options.dry_run).then(|| import(global, root, &topics))
            {
                outcome.fail(&topics, PIECE, &error);
            } else {
                outcome.report(Action::Added, &topics, PIECE, None);
            }
        }
        print(&outcome, global)
    }
}

fn import(global: &Global, root: &Path, topics: &Path) -> Result<()> {
    Workspace::init(root)?;
    let mut workspace = global.at(root).workspace()?;
    let account = warrant_formats::import(&mut workspace, topics, &ImportOptions::default())?;
    (!global.json).then(|| terminal::say(|text| account.render(text)));
    Ok(())
}

fn print(outcome: &Outcome, global: &Global) -> Result<bool> {
    terminal::print(outcome, global.json).map(|()| outcome.ok)
}
