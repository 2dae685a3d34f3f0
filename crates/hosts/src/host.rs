//! The hosts, and all that differs between them.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The program that hosts run, which they find on the PATH.
pub(crate) const PROGRAM: &str = "warrant";

#[derive(Debug, PartialEq, Eq)]
pub struct Host {
    /// Its name in `--agent`, and as an actor.
    pub name: &'static str,
    pub title: &'static str,
    pub(crate) program: &'static str,
    /// A variable that it sets in its agent's shell.
    pub marker: &'static str,
    /// Its folder in the user's home, and the variable that moves it.
    pub(crate) folder: &'static str,
    pub variable: &'static str,
    pub(crate) servers: Files,
    /// The key of the servers in those files.
    pub(crate) servers_key: &'static str,
    /// The variables that it must be told to pass to a server.
    pub(crate) passes: &'static [&'static str],
    pub(crate) hooks: Files,
    pub(crate) skills: Files,
    /// Its tools that run commands or change files.
    pub(crate) tools: &'static str,
    pub(crate) dialect: Dialect,
    /// What it asks the user before it uses an install in a project, and one for the user.
    pub(crate) asks_in_project: &'static str,
    pub(crate) asks_for_user: Option<&'static str>,
}

/// Where a host looks for one thing.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Files {
    /// `None` if projects cannot have their own, so that the user's serves them all.
    pub project: Option<&'static str>,
    pub user: UserFile,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum UserFile {
    /// In the host's folder.
    Own(&'static str),
    /// In the home folder, or in the host's folder if that was moved.
    Beside(&'static str),
    Home(&'static str),
}

/// How a host's hooks are written and answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Groups of handlers under each event. A session starts again after compaction.
    Grouped,
    /// One list of handlers. Nothing can be said at compaction, and a stop is denied as a tool is.
    Flat,
}

pub static HOSTS: [Host; 3] = [
    Host {
        name: "claude-code",
        title: "Claude Code",
        program: "claude",
        marker: "CLAUDECODE",
        folder: ".claude",
        variable: "CLAUDE_CONFIG_DIR",
        servers: Files { project: Some(".mcp.json"), user: UserFile::Beside(".claude.json") },
        servers_key: "mcpServers",
        passes: &[],
        hooks: Files {
            project: Some(".claude/settings.json"),
            user: UserFile::Own("settings.json"),
        },
        skills: Files { project: Some(".claude/skills"), user: UserFile::Own("skills") },
        tools: "Bash|Monitor|Edit|MultiEdit|Write|NotebookEdit",
        dialect: Dialect::Grouped,
        asks_in_project: "start it in the project's top folder; it asks you to trust the folder, then the \
                 `warrant` server",
        asks_for_user: None,
    },
    Host {
        name: "codex",
        title: "Codex",
        program: "codex",
        marker: "CODEX_THREAD_ID",
        folder: ".codex",
        variable: "CODEX_HOME",
        servers: Files { project: Some(".codex/config.toml"), user: UserFile::Own("config.toml") },
        servers_key: "mcp_servers",
        passes: &["WARRANT_AS", "WARRANT_STORE", "PGUSER", "XDG_CONFIG_HOME"],
        hooks: Files { project: Some(".codex/hooks.json"), user: UserFile::Own("hooks.json") },
        skills: Files { project: Some(".agents/skills"), user: UserFile::Home(".agents/skills") },
        tools: "Bash|apply_patch",
        dialect: Dialect::Grouped,
        asks_in_project: "it asks you to trust the project, and skips each hook until you trust it in /hooks",
        asks_for_user: Some("it skips each hook until you trust it in /hooks"),
    },
    Host {
        name: "kimi-code",
        title: "Kimi Code",
        program: "kimi",
        marker: "KIMI_CODE_SESSION_ID",
        folder: ".kimi-code",
        variable: "KIMI_CODE_HOME",
        servers: Files { project: Some(".kimi-code/mcp.json"), user: UserFile::Own("mcp.json") },
        servers_key: "mcpServers",
        passes: &[],
        hooks: Files { project: None, user: UserFile::Own("config.toml") },
        skills: Files { project: Some(".agents/skills"), user: UserFile::Home(".agents/skills") },
        tools: "Bash|Edit|Write",
        dialect: Dialect::Flat,
        asks_in_project: "it asks you to trust the folder; its hooks are in your own config, so each \
                 teammate runs `warrant install` too",
        asks_for_user: None,
    },
];

impl Host {
    pub fn named(name: &str) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.name == name)
    }
}

impl Serialize for Host {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for &'static Host {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Host::named(&name).ok_or_else(|| serde::de::Error::custom(format!("no host is {name}")))
    }
}
