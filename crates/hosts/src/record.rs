//! What was installed where. It is kept with the user's own settings, where no commit can change it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warrant_core::{Error, Result};

use crate::config::Empties;
use crate::piece::Piece;
use crate::{HOSTS, Host, Install, Machine, Scope, disk};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub installs: Vec<Install>,
    /// By real path, so that pieces which installs share, or reach through links, are known once.
    pub files: BTreeMap<PathBuf, FileRecord>,
    /// Files and folders that were there, empty, before we filled them.
    pub empties: BTreeSet<PathBuf>,
    /// The link that puts the binary on the PATH, and its target.
    pub link: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FileRecord {
    pub pieces: BTreeMap<String, Author>,
    pub empties: Empties,
    /// The projects' paths that the user has allowed to lead here.
    pub links: BTreeSet<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Author {
    /// With the digest of what it wrote.
    Warrant(String),
    /// The user had an entry of their own in that place.
    User,
}

impl Record {
    pub fn read(machine: &Machine) -> Result<Self> {
        let file = Self::file(machine);
        disk::read(&file)?.map_or(Ok(Self::default()), |text| {
            serde_json::from_str(&text).map_err(|error| {
                let message = format!("cannot read {}: {error}", file.display());
                Error::refused(message, "delete it, then run `warrant install` in each project")
            })
        })
    }

    pub fn save(&self, machine: &Machine) -> Result<()> {
        let file = Self::file(machine);
        if *self == Self::default() {
            _ = fs::remove_file(file);
            return Ok(());
        }
        let text =
            serde_json::to_string_pretty(self).map_err(|e| disk::unwritable(&file)(e.into()))?;
        disk::write(&disk::real(&file), None, &text, true)
    }

    fn file(machine: &Machine) -> PathBuf {
        machine.config.join("installs.json")
    }

    pub fn author(&self, piece: &Piece) -> Option<&Author> {
        self.files.get(&disk::real(&piece.file))?.pieces.get(&piece.name)
    }

    /// Returns whether a piece is among its project's own files, or the user has allowed its link.
    pub fn may_change(&self, piece: &Piece) -> bool {
        let file = self.files.get(&disk::real(&piece.file));
        !piece.strays() || file.is_some_and(|file| file.links.contains(&piece.file))
    }

    pub fn has(&self, agent: &Host, scope: &Scope) -> bool {
        self.installs.iter().any(|install| install.is(agent, scope))
    }

    /// Returns the recorded installs, and those that only the files in a project or of the user
    /// show, as in a fresh clone: a server entry with a skill beside it.
    pub fn known(&self, machine: &Machine, project: Option<&Path>) -> Vec<Install> {
        let project = project.filter(|root| *root != machine.home);
        let scopes =
            project.map(|root| Scope::Project(root.into())).into_iter().chain([Scope::User]);
        let mut known = self.installs.clone();
        for scope in scopes {
            for host in HOSTS.iter().filter(|host| !self.has(host, &scope)) {
                let install = Install::new(machine, host, &scope);
                let shows = |piece: &Piece| piece.found().is_ok_and(|found| found.is_some());
                let mut signs = install.pieces(machine);
                signs.retain(|piece| piece.is_server() || piece.is_skill());
                known.extend(signs.iter().rev().all(shows).then_some(install));
            }
        }
        known
    }
}
