//! An install, and the pieces that it puts in a host's files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use warrant_core::Result;

use crate::config::{Config, Place};
use crate::hook::Event;
use crate::host::{Dialect, Files, PROGRAM, UserFile};
use crate::{Host, Machine, disk, seal};

const SKILL: &str = include_str!("skill.md");
/// For a conversation whose hooks do not run, as when they are not trusted yet.
const NOTE: &str = "This project keeps its goals, jobs and checked claims in Warrant. At the start \
and after compaction, run\n`warrant brief` unless you were given one, and follow the `warrant` skill.";
/// How many seconds a host waits for a hook. The first in a fresh clone builds the index.
const TIMEOUT: u32 = 30;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "scope", content = "root", rename_all = "snake_case")]
pub enum Scope {
    Project(PathBuf),
    User,
}

impl Scope {
    pub fn root(&self) -> Option<&Path> {
        match self {
            Self::Project(root) => Some(root),
            Self::User => None,
        }
    }

    /// Returns the option that names it.
    pub(crate) fn option(&self) -> String {
        self.root().map_or("--scope user".into(), |root| format!("--target-root {}", quoted(root)))
    }

    /// Returns whether this is a project whose folder is not there.
    pub(crate) fn is_gone(&self) -> bool {
        self.root().is_some_and(|root| !root.is_dir())
    }
}

/// One host, wired in one scope.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Install {
    pub agent: &'static Host,
    #[serde(flatten)]
    pub scope: Scope,
    /// The host's folder, if a variable had moved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<PathBuf>,
}

/// One thing of ours in one file.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub file: PathBuf,
    /// What tells it from our other pieces in that file.
    pub name: String,
    pub place: Place,
    pub content: Value,
    /// The project that the file belongs to.
    pub project: Option<PathBuf>,
}

impl Piece {
    pub fn is_server(&self) -> bool {
        matches!(self.place, Place::Server(_))
    }

    pub fn is_skill(&self) -> bool {
        matches!(self.place, Place::Skill)
    }

    pub fn is_note(&self) -> bool {
        matches!(self.place, Place::Block)
    }

    /// Returns what the file has in this piece's place.
    pub fn found(&self) -> Result<Option<Value>> {
        Config::new(&self.file, &disk::read(&self.file)?.unwrap_or_default()).get(self.place)
    }

    /// Returns whether a link takes it out of its project's own files. A clone can bring such a
    /// link, to any file of the user's.
    pub fn strays(&self) -> bool {
        self.project.as_ref().is_some_and(|root| {
            let is_private = |part: &OsStr| part == ".git" || part == ".warrant";
            !disk::real(&self.file)
                .strip_prefix(root)
                .is_ok_and(|in_it| !in_it.iter().any(is_private))
        })
    }
}

impl Install {
    pub(crate) fn new(machine: &Machine, agent: &'static Host, scope: &Scope) -> Self {
        Self { agent, scope: scope.clone(), folder: machine.moved(agent) }
    }

    pub(crate) fn in_scope(&self, scope: Scope) -> Self {
        Self { scope, ..self.clone() }
    }

    pub(crate) fn is(&self, agent: &Host, scope: &Scope) -> bool {
        self.agent == agent && self.scope == *scope
    }

    /// Returns whether a piece lies in this install's scope, and is not one that all projects share.
    pub(crate) fn owns(&self, piece: &Piece) -> bool {
        piece.project.as_deref() == self.scope.root()
    }

    /// Returns a command line that acts on just this install.
    pub(crate) fn command(&self, verb: &str) -> String {
        format!("`{PROGRAM} {verb} --agent {} {}`", self.agent.name, self.scope.option())
    }

    pub(crate) fn pieces(&self, machine: &Machine) -> Vec<Piece> {
        let host = self.agent;
        let piece = |files: &Files, name: &str, place, content| Piece {
            file: self.file(machine, files),
            name: name.into(),
            place,
            content,
            project: files.project.and(self.scope.root()).map(Path::to_owned),
        };
        let mut server = json!({"command": PROGRAM, "args": ["mcp"]});
        if !host.passes.is_empty() {
            server["env_vars"] = host.passes.into();
        }
        let mut pieces =
            vec![piece(&host.servers, "server", Place::Server(host.servers_key), server)];
        for &event in Event::all(host.dialect) {
            let place = Place::Hook(host.dialect, event.into());
            pieces.push(piece(&host.hooks, &format!("{event} hook"), place, hook(host, event)));
        }
        let skill = piece(&host.skills, "skill", Place::Skill, seal::sealed(SKILL).into());
        pieces.push(Piece { file: skill.file.join(PROGRAM).join("SKILL.md"), ..skill });
        if self.scope.root().is_some() {
            let files = Files { project: Some("AGENTS.md"), user: UserFile::Own("AGENTS.md") };
            pieces.push(piece(&files, "note", Place::Block, seal::sealed(NOTE).into()));
        }
        pieces
    }

    pub(crate) fn file(&self, machine: &Machine, files: &Files) -> PathBuf {
        if let (Some(root), Some(file)) = (self.scope.root(), files.project) {
            return root.join(file);
        }
        match (&files.user, &self.folder) {
            (UserFile::Own(file) | UserFile::Beside(file), Some(moved)) => moved.join(file),
            (UserFile::Own(file), None) => machine.home.join(self.agent.folder).join(file),
            (UserFile::Beside(file) | UserFile::Home(file), _) => machine.home.join(file),
        }
    }
}

/// Returns a hook's entry. Codex trusts one by its hash, so this must stay the same in every
/// release. `|| true` keeps a missing or older binary from blocking the agent.
fn hook(host: &Host, event: Event) -> Value {
    let command = format!("{PROGRAM} hook --agent {} || true", host.name);
    let mut entry = match host.dialect {
        Dialect::Grouped => json!({}),
        Dialect::Flat => json!({"event": event.to_string()}),
    };
    if matches!(event, Event::PreToolUse | Event::PostToolUse) {
        entry["matcher"] = format!("^({})$", host.tools).into();
    }
    match host.dialect {
        Dialect::Grouped => {
            entry["hooks"] = json!([{"type": "command", "command": command, "timeout": TIMEOUT}]);
        }
        Dialect::Flat => (entry["command"], entry["timeout"]) = (command.into(), TIMEOUT.into()),
    }
    entry
}

/// Returns a path as one word of a shell command.
pub(crate) fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
