//! What keeps a host, or a teammate, from using pieces that are all in place.

use std::path::Path;
use std::process::Command;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::Finding;
use crate::config::Config;
use crate::host::{Files, PROGRAM};
use crate::piece::Piece;
use crate::{Install, Machine, Scope, disk};

pub(crate) fn obstacles(machine: &Machine, install: &Install) -> Vec<Finding> {
    let mut pieces = install.pieces(machine);
    pieces.retain(|piece| piece.found().is_ok_and(|found| found.is_some()));
    let mut findings: Vec<_> = pieces.iter().filter_map(|p| loose_json(install, &p.file)).collect();
    let own = |files: &Files| install.in_scope(Scope::User).file(machine, files);
    match install.agent.program {
        "claude" => {
            let shared = install.file(machine, &install.agent.hooks);
            let local = shared.with_extension("local.json");
            findings.extend(switched_off(&[&local, &shared, &own(&install.agent.hooks)]));
        }
        "codex" if machine.which("codex").is_some() => {
            let config = own(&install.agent.servers);
            findings.extend(install.scope.root().and_then(|root| untrusted(&config, root)));
        }
        _ => {}
    }
    findings.extend(install.scope.root().and_then(|root| ignored(machine, root, &pieces)));
    findings
}

fn settings(file: &Path) -> Option<Value> {
    Some(Config::new(file, &disk::read(file).ok()??).tree().ok()??.value())
}

/// Returns what an install lets pass in a JSON file, and a host may not.
fn loose_json(install: &Install, file: &Path) -> Option<Finding> {
    let text = disk::read(file).ok()?.filter(|_| file.extension().is_some_and(|e| e == "json"))?;
    let line = serde_json::from_str::<IgnoredAny>(&text).err()?.line();
    let (file, host) = (file.display(), install.agent.title);
    let message = format!("{file}:{line}: this is not strict JSON, so {host} may ignore the file");
    Some(Finding::error(
        "loose_json",
        message,
        "remove its comments, trailing commas and byte order mark",
    ))
}

/// Reads Claude Code's settings, of which the first to have a key decides.
fn switched_off(files: &[&Path]) -> Vec<Finding> {
    let finding = |key: &str, what: &str| {
        let has =
            |file: &&Path| Some((file.display().to_string(), settings(file)?.get(key)?.clone()));
        let (file, value) = files.iter().find_map(has)?;
        let is_off =
            value == true || value.as_array().is_some_and(|all| all.contains(&PROGRAM.into()));
        let message = format!("{file}: `{key}` switches off Warrant's {what}");
        is_off.then(|| Finding::error("switched_off", message, "change that setting"))
    };
    let found = [finding("disableAllHooks", "hooks"), finding("disabledMcpjsonServers", "server")];
    found.into_iter().flatten().collect()
}

fn untrusted(config: &Path, root: &Path) -> Option<Finding> {
    let projects = settings(config).unwrap_or_default()["projects"].take();
    let is_trusted = |at: &Path| projects[&*at.to_string_lossy()]["trust_level"] == "trusted";
    let message = "Codex does not trust this project yet, so it skips its server and hooks";
    let fix = "start Codex here, trust the project, then each hook in /hooks";
    (!root.ancestors().any(is_trusted)).then(|| Finding::warning("untrusted", message.into(), fix))
}

fn ignored(machine: &Machine, root: &Path, pieces: &[Piece]) -> Option<Finding> {
    let own = pieces.iter().filter(|piece| !piece.strays());
    let mut files: Vec<_> = own.filter_map(|piece| piece.file.strip_prefix(root).ok()).collect();
    files.dedup();
    let mut git = Command::new(machine.which("git")?);
    git.current_dir(root).args(["check-ignore", "--", ".warrant/ledger/"]).args(files);
    let listed = String::from_utf8(git.output().ok()?.stdout).ok().filter(|all| !all.is_empty())?;
    let message = format!("git ignores {}", listed.trim_end().replace('\n', ", "));
    let fix = "take that out of .gitignore, so that commits and clones have it";
    Some(Finding::warning("ignored", message, fix))
}
