//! `install`, `update` and `uninstall`: which installs each concerns, and so which pieces.

use std::collections::BTreeSet;
use std::path::Path;

use warrant_core::{Error, Result, Workspace};

use crate::doctor::obstacles;
use crate::piece::Piece;
use crate::wiring::{Task, Verb, Wiring};
use crate::{Action, HOSTS, Host, Install, Machine, Outcome, Scope, binary, disk};

const PROMPT: &str = "What is the goal here, and what is next? If Warrant has no goal yet, ask me \
for one, and record it with a check that would prove it.";

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The hosts to act on. With none, those that are present or installed.
    pub agents: Vec<&'static Host>,
    pub dry_run: bool,
    /// Whether to replace or remove pieces that were edited.
    pub force: bool,
    /// Whether to write through links that lead out of a project.
    pub follow_links: bool,
}

impl Options {
    fn covers(&self, host: &Host) -> bool {
        self.agents.is_empty() || self.agents.contains(&host)
    }
}

/// Wires hosts in a scope, making a project's workspace if it has none.
pub fn install(machine: &Machine, scope: &Scope, options: &Options) -> Result<Outcome> {
    if scope.root() == Some(&machine.home) {
        let hint = "run this in a project's folder, or give `--scope user`";
        return Err(Error::refused("your home folder is not a project", hint));
    }
    if let Some(root) = scope.root().filter(|root| root.to_str().is_none()) {
        let message = format!("{} cannot be recorded, as it is not UTF-8", root.display());
        return Err(Error::refused(message, "rename that folder"));
    }
    let mut wiring = Wiring::start(Verb::Install, machine, options)?;
    let known = wiring.record.known(machine, scope.root());
    let (present, is_known) = (machine.hosts(), |host| known.iter().any(|k| k.is(host, scope)));
    let is_wanted = |host: &&'static Host| match options.agents.is_empty() {
        true => present.contains(host),
        false => options.covers(host),
    };
    let hosts: Vec<_> = HOSTS.iter().filter(is_wanted).collect();
    if hosts.is_empty() {
        let names: Vec<_> = HOSTS.iter().map(|host| host.name).collect();
        let hint = format!("name one with `--agent`: {} or all", names.join(", "));
        return Err(Error::refused("no agent host was found on the PATH or in your home", hint));
    }
    // A workspace above the repository would not be committed with it.
    if let Some(root) = scope.root().filter(|root| !machine.project(root).join(".warrant").is_dir())
    {
        (!options.dry_run).then(|| Workspace::init(root)).transpose()?;
        wiring.outcome.report(Action::Added, &root.join(".warrant"), "workspace", None);
    }
    binary::put_on_path(&mut wiring);
    let mut all = Vec::new();
    for &host in &hosts {
        let install = Install::new(machine, host, scope);
        all.extend(tasks(install.pieces(machine), is_known(host)));
        wiring.record.installs.retain(|other| !other.is(host, scope));
        wiring.record.installs.push(install);
        let asks = scope
            .root()
            .map_or(host.asks_for_user.unwrap_or("restart it"), |_| host.asks_in_project);
        wiring.outcome.next.push(format!("{}: {asks}", host.title));
    }
    wiring.apply(all)?;
    for finding in
        hosts.iter().flat_map(|host| obstacles(machine, &Install::new(machine, host, scope)))
    {
        let step = format!("{}: {}", finding.message, finding.fix.unwrap_or_default());
        // Each host's own line has told of trust.
        let is_new = finding.code != "untrusted" && !wiring.outcome.next.contains(&step);
        wiring.outcome.next.extend(is_new.then_some(step));
    }
    wiring.outcome.next.push(match scope {
        Scope::Project(_) => "commit these files with .warrant/, so that your team has them".into(),
        Scope::User => "run `warrant init` in each project that should have a ledger".into(),
    });
    wiring.outcome.prompt = scope.root().map(|_| PROMPT);
    wiring.finish()
}

/// Brings the recorded installs up to date, and those that a project's files show.
pub fn update(
    machine: &Machine,
    project: &Path,
    only: Option<&Scope>,
    options: &Options,
) -> Result<Outcome> {
    let mut wiring = Wiring::start(Verb::Update, machine, options)?;
    let mut all = Vec::new();
    for install in wiring.record.known(machine, Some(project)) {
        if !(options.covers(install.agent) && only.is_none_or(|scope| *scope == install.scope)) {
            continue;
        }
        if let Some(root) = install.scope.root().filter(|_| install.scope.is_gone()) {
            let note = format!("the folder is gone; {} forgets it", install.command("uninstall"));
            wiring.outcome.report(Action::Skipped, root, install.agent.name, Some(note));
            continue;
        }
        let is_recorded = wiring.record.has(install.agent, &install.scope);
        let mut pieces = install.pieces(machine);
        // A clone's files are no reason to change the user's own.
        pieces.retain(|piece| is_recorded || install.owns(piece));
        all.extend(tasks(pieces, true));
    }
    wiring.apply(all)?;
    wiring.finish()
}

/// Removes our pieces from a scope, except those that another install needs. The ledger stays.
pub fn uninstall(machine: &Machine, scope: &Scope, options: &Options) -> Result<Outcome> {
    // The folder of a project that was deleted cannot have been resolved by opening it.
    let scope = &scope.root().map_or(Scope::User, |root| Scope::Project(disk::real(root)));
    let mut wiring = Wiring::start(Verb::Uninstall, machine, options)?;
    let leaves = |install: &Install| install.scope == *scope && options.covers(install.agent);
    let known = wiring.record.known(machine, scope.root());
    if let Some(root) =
        scope.root().filter(|_| scope.is_gone() && !known.iter().any(|k| k.scope == *scope))
    {
        let message = format!("{} is no folder, and has no install on record", root.display());
        return Err(Error::refused(message, "`warrant status` lists the installs"));
    }
    let key = |piece: &Piece| (disk::real(&piece.file), piece.name.clone());
    let staying = known.iter().filter(|install| !leaves(install) && !install.scope.is_gone());
    let needed: BTreeSet<_> = staying.flat_map(|i| i.pieces(machine)).map(|p| key(&p)).collect();
    let mut all = Vec::new();
    for host in HOSTS.iter().filter(|host| options.covers(host)) {
        let install = known.iter().find(|install| install.is(host, scope));
        let mut pieces = install.unwrap_or(&Install::new(machine, host, scope)).pieces(machine);
        pieces.retain(|piece| {
            let is_here = install.is_some_and(|install| install.owns(piece));
            (is_here || wiring.record.author(piece).is_some()) && !needed.contains(&key(piece))
        });
        all.extend(tasks(pieces, true));
    }
    wiring.apply(all)?;
    wiring.record.installs.retain(|install| !leaves(install));
    if wiring.record.installs.is_empty() {
        binary::take_off_path(&mut wiring);
    }
    let is_done = scope.root().is_some() && !wiring.outcome.changes.is_empty();
    wiring.outcome.next.extend(is_done.then(|| "the ledger stays in .warrant/".into()));
    wiring.finish()
}

fn tasks(pieces: Vec<Piece>, is_known: bool) -> impl Iterator<Item = Task> {
    pieces.into_iter().map(move |piece| Task { piece, is_known })
}
