//! What is installed, and how each piece compares with what this version would write.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use warrant_core::Result;
use warrant_ledger::digest;

use crate::host::PROGRAM;
use crate::piece::Piece;
use crate::record::{Author, Record};
use crate::{Host, Install, Machine, disk, seal};

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub version: &'static str,
    /// The `warrant` that the PATH gives.
    pub binary: Option<PathBuf>,
    /// The hosts that are present.
    pub hosts: Vec<&'static Host>,
    pub installs: Vec<Installed>,
    /// The files in which an uninstall kept an edited piece.
    pub left: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Installed {
    #[serde(flatten)]
    pub install: Install,
    /// False if only its files show it, as in a fresh clone.
    pub recorded: bool,
    /// Whether its project's folder is no longer there.
    pub gone: bool,
    pub pieces: Vec<PieceState>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PieceState {
    pub file: PathBuf,
    pub piece: String,
    /// `None` if the file cannot be read.
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Current,
    /// As another version wrote it.
    Stale,
    Edited,
    Missing,
}

impl State {
    pub(crate) fn of(piece: &Piece, found: Option<&Value>, author: Option<&Author>) -> Self {
        match found {
            None => Self::Missing,
            Some(found) if *found == piece.content => Self::Current,
            Some(found) if author == Some(&Author::Warrant(digest(found))) => Self::Stale,
            Some(found) => {
                let texts = found.as_str().zip(piece.content.as_str());
                texts.and_then(|(found, ours)| seal::compare(found, ours)).unwrap_or(Self::Edited)
            }
        }
    }
}

/// Returns every recorded install, and those that a project's files show.
pub fn status(machine: &Machine, project: &Path) -> Result<Status> {
    let (record, hosts) = (Record::read(machine)?, machine.hosts());
    let compare = |piece: Piece| {
        let state =
            piece.found().map(|found| State::of(&piece, found.as_ref(), record.author(&piece)));
        let error = state.as_ref().err().map(ToString::to_string);
        PieceState { file: piece.file, piece: piece.name, state: state.ok(), error }
    };
    let examine = |install: Install| {
        let gone = install.scope.is_gone();
        let mut pieces = install.pieces(machine);
        let recorded = record.has(install.agent, &install.scope);
        // A clone may be wired for a host that this user lacks, whose own files then do not matter.
        let is_used = recorded || hosts.contains(&install.agent);
        pieces.retain(|piece| !gone && (is_used || install.owns(piece)));
        pieces.retain(|piece| !piece.is_note() || record.may_change(piece));
        Installed { install, recorded, gone, pieces: pieces.into_iter().map(compare).collect() }
    };
    let known = record.known(machine, Some(project));
    let pieces = known.iter().flat_map(|install| install.pieces(machine));
    let used: Vec<_> = pieces.map(|piece| disk::real(&piece.file)).collect();
    let ours =
        record.files.iter().filter(|(_, file)| file.pieces.values().any(|a| *a != Author::User));
    let left =
        ours.map(|(file, _)| file.clone()).filter(|file| file.exists() && !used.contains(file));
    let installs = known.into_iter().map(examine).collect();
    Ok(Status {
        version: env!("CARGO_PKG_VERSION"),
        binary: machine.which(PROGRAM),
        hosts,
        installs,
        left: left.collect(),
    })
}
