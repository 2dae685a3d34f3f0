//! Giving each request a workspace of its own, off the thread that talks to the network.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warrant_core::{Caller, Result, Workspace};
use warrant_runtime::{Course, Report, Runs};

use crate::tokens::SESSION;
use crate::{Agents, Bearer};

/// What is served.
pub struct Project {
    pub root: PathBuf,
    pub runs: Runs,
    /// Has a workspace trust only the root key that the user does.
    pub trust: fn(&mut Workspace) -> Result<()>,
    /// Remembers a workspace's root key, once the user has signed under it.
    pub remember: fn(&mut Workspace) -> Result<()>,
    /// Whether an agent is known to have started the server, and so to have its address.
    pub is_agents: bool,
}

impl Project {
    /// Refuses if its database has just been found to be away.
    pub(crate) fn expect_near(&self) -> Result<()> {
        Ok(self.runs.store.iter().try_for_each(warrant_store::Store::expect_near)?)
    }

    pub(crate) fn runs(
        &self,
        skip: usize,
    ) -> Result<impl ExactSizeIterator<Item = warrant_runtime::Result<Report>> + use<>> {
        let listed = self.runs.list(false, skip);
        self.expect_near()?;
        listed.map_err(|error| warrant_core::Error::refused(error.message, error.hint))
    }

    /// Returns a run of this workspace. Its tokens are good for no other's.
    pub(crate) fn run(&self, id: &str) -> Result<Course> {
        let journal = self.runs.read(id).ok().filter(|journal| journal.root() == self.root);
        self.expect_near()?;
        let unknown = || {
            warrant_core::Error::refused(
                "no run here has that id",
                "look it up in the list of runs",
            )
        };
        journal.map(|journal| journal.course()).ok_or_else(unknown)
    }
}

pub struct Desk {
    pub(crate) project: Project,
    /// The name of the host for which passkeys are made.
    pub(crate) site: String,
    pub(crate) agents: Option<Agents>,
    idle: Mutex<Vec<Workspace>>,
}

impl Desk {
    pub(crate) fn new(project: Project, site: String, agents: Option<Agents>) -> Arc<Self> {
        Arc::new(Self { project, site, agents, idle: Mutex::default() })
    }

    pub fn run(&self, id: &str) -> Result<Report> {
        self.project.run(id).map(|course| course.report)
    }

    /// Does work on the workspace, in a bearer's name.
    pub async fn serve<T: Send + 'static>(
        self: &Arc<Self>,
        bearer: Bearer,
        work: impl FnOnce(&mut Workspace, &Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let desk = self.clone();
        let served = tokio::task::spawn_blocking(move || {
            let idle = desk.idle().pop();
            let Project { root, runs, .. } = &desk.project;
            let mut workspace = idle.unwrap_or_else(|| {
                Workspace::at(root.clone(), runs.store.clone(), Caller::named(""))
            });
            workspace.caller = Caller {
                confined: true,
                is_agent: bearer.name != SESSION || desk.project.is_agents,
                ..Caller::named(format!("web:{}", bearer.name))
            };
            workspace.caller.holder = Some(bearer.name);
            let outcome =
                (desk.project.trust)(&mut workspace).and_then(|()| work(&mut workspace, &desk));
            desk.idle().push(workspace);
            outcome
        });
        served.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Workspace>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
