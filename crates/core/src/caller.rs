//! Who is asking, and from where.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::Timestamp;
pub use warrant_os::Stream;

/// Everything about the outside world that operations need.
pub struct Caller {
    /// Recorded with each write. It is a label, and proves nothing.
    pub actor: String,
    /// The name under which jobs are taken. `None` stands for the worktree.
    pub holder: Option<String>,
    /// The folder that relative paths start from. `None` stands for the workspace's root.
    pub folder: Option<PathBuf>,
    /// Whether the caller is outside the user's sandbox, and so may run no command from the
    /// ledger and name no file outside the workspace.
    pub confined: bool,
    /// Whether its replies leave this machine. They then tell of no lease, and name no file that
    /// the ledger does not.
    pub publishes: bool,
    /// Whether the caller is known to be an agent. Not being known as one proves nothing.
    pub is_agent: bool,
    /// Whether the jobs that it takes go to workers. Nobody can then change how those are judged.
    pub supervises: bool,
    /// Text to keep out of recorded command lines and logs, each with what to put in its place.
    pub private: Vec<(String, String)>,
    /// The fingerprint of the only root key to trust. `None` trusts the ledger's first key.
    pub root: Option<String>,
    /// The URL of the database that the user has named, if any.
    pub database: Option<String>,
    pub clock: Box<dyn Fn() -> Timestamp + Send>,
    pub observer: Box<dyn Observer + Send>,
    /// Set it to stop a running command.
    pub cancel: Arc<AtomicBool>,
}

impl Caller {
    pub fn named(actor: impl Into<String>) -> Self {
        Self {
            actor: actor.into(),
            holder: None,
            folder: None,
            confined: false,
            publishes: false,
            is_agent: false,
            supervises: false,
            private: Vec::new(),
            root: None,
            database: None,
            clock: Box::new(Timestamp::now),
            observer: Box::new(()),
            cancel: Arc::default(),
        }
    }
}

/// Told about long work as it happens.
pub trait Observer {
    /// Reports that `done` of `total` units are finished. The last call has them equal.
    fn progress(&self, _work: &str, _done: usize, _total: usize) {}
    /// Reports that a check is about to run.
    fn checking(&self, _id: &str, _command: &str) {}
    /// Reports that a check is not run, and why.
    fn skipping(&self, _why: &str) {}
    /// Reports that an answer may be out of date, and why.
    fn stale(&self, _notice: &str) {}
    /// Passes on what a command run by `exec` prints.
    fn output(&self, _stream: Stream, _bytes: &[u8]) {}
}

impl Observer for () {}
