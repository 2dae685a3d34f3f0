//! Finding what keeps an install from working, with the fix for each fault.

mod aitp;
mod obstacles;
mod server;

use std::path::Path;

use serde::Serialize;
use warrant_core::ops::{self, CheckHealth};
use warrant_core::{Result, Workspace, text};

pub(crate) use self::obstacles::obstacles;
use crate::host::PROGRAM;
use crate::{Installed, Machine, State, binary, status};

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// False if any finding is an error.
    pub ok: bool,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub level: Level,
    pub code: &'static str,
    pub message: String,
    /// Every warning and error has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Ok,
    Warning,
    Error,
}

impl Finding {
    fn ok(code: &'static str, message: String) -> Self {
        Self { level: Level::Ok, code, message, fix: None }
    }

    fn warning(code: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, code, message, fix: Some(fix.into()) }
    }

    fn error(code: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self { level: Level::Error, ..Self::warning(code, message, fix) }
    }
}

/// Examines the installs that serve a project, and its ledger. It changes no file of theirs.
pub fn doctor(
    machine: &Machine,
    project: &Path,
    workspace: Result<Workspace>,
) -> Result<Diagnosis> {
    let status = status(machine, project)?;
    let mut findings = vec![program(machine, status.binary.as_deref())];
    let serves = |found: &&Installed| found.install.scope.root().is_none_or(|root| root == project);
    let serving: Vec<_> = status.installs.iter().filter(serves).collect();
    if serving.is_empty() {
        let message = format!("no host is wired for {}", project.display());
        findings.push(Finding::error("not_installed", message, "run `warrant install`"));
    }
    for found in &serving {
        findings.extend(pieces(found));
        findings.extend(obstacles(machine, &found.install));
        findings.extend(server::examine(machine, &found.install, project));
    }
    for Installed { install, .. } in status.installs.iter().filter(|found| found.gone) {
        let root = install.scope.root().unwrap_or(project).display();
        let fix = format!("run `{PROGRAM} uninstall {}`", install.scope.option());
        findings.push(Finding::warning("gone", format!("{root} is wired, and is gone"), fix));
    }
    let is_needed = serving.iter().any(|found| found.install.scope.root().is_some());
    findings.push(match workspace {
        Ok(workspace) if is_needed && workspace.root() != machine.project(project) => {
            let message =
                format!("the ledger is in {}, outside this project", workspace.root().display());
            Finding::error("no_ledger", message, "run `warrant init` in the project's top folder")
        }
        Ok(workspace) => ledger(workspace),
        Err(error) if is_needed => Finding::error("no_ledger", error.to_string(), error.hint()),
        Err(error) => Finding::warning("no_ledger", error.to_string(), error.hint()),
    });
    findings.extend(aitp::leftovers(machine, project));
    // Hosts share some files.
    let mut once: Vec<Finding> = Vec::new();
    for finding in findings {
        if !once.iter().any(|other| other.message == finding.message) {
            once.push(finding);
        }
    }
    Ok(Diagnosis { ok: once.iter().all(|finding| finding.level != Level::Error), findings: once })
}

fn program(machine: &Machine, found: Option<&Path>) -> Finding {
    let Some(found) = found else {
        let fix = binary::add_to_path(machine.binary.parent().unwrap_or(&machine.binary));
        return Finding::error("missing_binary", format!("`{PROGRAM}` is not on the PATH"), fix);
    };
    match binary::rival(machine, found) {
        Some((fault, fix)) => Finding::warning("other_binary", fault, fix),
        None => Finding::ok("binary", format!("`{PROGRAM}` is {}", found.display())),
    }
}

fn pieces(Installed { install, pieces, .. }: &Installed) -> Vec<Finding> {
    let alike = pieces.chunk_by(|a, b| (&a.file, a.state) == (&b.file, b.state));
    let finding = |same: &[crate::PieceState]| {
        let names: Vec<_> = same.iter().map(|piece| piece.piece.as_str()).collect();
        let say = |how: &str| format!("{}: {how}: {}", same[0].file.display(), names.join(", "));
        let run = |verb: &str| format!("run {}", install.command(verb));
        Some(match same[0].state {
            Some(State::Current) => return None,
            Some(State::Stale) => {
                Finding::warning("stale", say("from another version"), run("update"))
            }
            Some(State::Edited) => {
                let fix = format!("keep it if you mean to, or {}", run("update --force"));
                Finding::warning("edited", say("not as Warrant wrote it"), fix)
            }
            // The note only stands in for the hooks.
            Some(State::Missing) if names == ["note"] => {
                Finding::warning("missing", say("missing"), run("install"))
            }
            Some(State::Missing) => Finding::error("missing", say("missing"), run("install")),
            None => {
                let fix = format!("mend the file, then {}", run("install"));
                Finding::error("unreadable", same[0].error.clone().unwrap_or_default(), fix)
            }
        })
    };
    alike.filter_map(finding).collect()
}

fn ledger(mut workspace: Workspace) -> Finding {
    let health = match workspace.run(CheckHealth { all: true, root: workspace.caller.root.clone() })
    {
        Ok(health) => health,
        Err(error) => return Finding::error("ledger", error.to_string(), error.hint()),
    };
    let Some(worst) = health.findings.iter().min_by_key(|finding| finding.level) else {
        let size = text::count(health.transactions, "transaction");
        return Finding::ok(
            "ledger",
            format!("the ledger in {} is sound, with {size}", workspace.root().display()),
        );
    };
    let count = text::count(health.findings.len(), "finding");
    let message = format!("the ledger has {count}; {}: {}", worst.subject, worst.message);
    let new = if worst.level == ops::Level::Damage { Finding::error } else { Finding::warning };
    new("ledger", message, "run `warrant check --all`, which says how to mend each")
}
