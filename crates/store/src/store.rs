//! A handle on one workspace in a database.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::PgConnection;

use crate::link::{Link, QUICK};
use crate::worker::Worker;
use crate::{Config, Result, Trouble, TroubleKind, address};

/// How long a worker with work in hand waits for the database to come back.
const PATIENCE: Duration = Duration::from_mins(1);

/// Its clones share their connections, and count as one worker.
#[derive(Clone)]
pub struct Store {
    pub(crate) space: Arc<Space>,
    pub(crate) worker: Arc<Worker>,
}

pub(crate) struct Space {
    pub link: Link,
    pub id: String,
    pub worker_timeout: u16,
}

impl Store {
    /// Returns the store of the workspace at a root, if it has one. Nothing is sent yet.
    /// `own` is the URL that the user has set, which wins over the committed one.
    pub fn of(root: &Path, own: Option<&str>) -> Result<Option<Self>> {
        match Config::read(root)? {
            Some(config) => Self::open(&config, own).map(Some),
            None if own.is_some() => Err(Trouble::refused(
                "WARRANT_STORE names a database, and this workspace's ledger is in its folder",
                "move it there with `warrant sync`, or unset that variable",
            )),
            None => Ok(None),
        }
    }

    pub fn open(config: &Config, own: Option<&str>) -> Result<Self> {
        let url = own.or(config.url.as_deref()).ok_or_else(|| {
            let hint =
                format!("set WARRANT_STORE to its URL, or give that as `url` in {}", Config::FILE);
            Trouble::refused("this workspace's ledger is in a database", hint)
        })?;
        let link = Link::to(address::options(url, own.is_none())?);
        let space =
            Space { link, id: config.workspace.clone(), worker_timeout: config.worker_timeout() };
        Ok(Self { space: Arc::new(space), worker: Arc::default() })
    }

    /// Returns the workspace's id.
    pub fn id(&self) -> &str {
        &self.space.id
    }

    /// Returns the database's host, port and name.
    pub fn place(&self) -> &str {
        &self.space.link.place
    }

    /// Returns a name for this machine, which does not give its own away.
    pub fn machine(&self) -> String {
        warrant_ledger::digest(&(self.id(), warrant_os::host_name()))
    }

    /// Refuses unless the database answers, and has this workspace in a schema that fits.
    pub fn expect_ready(&self) -> Result<()> {
        self.page(i64::MAX / 2, 0).map(drop)
    }

    /// Refuses if the database was away a moment ago. It sends nothing.
    pub fn expect_near(&self) -> Result<()> {
        self.space.link.expect_near()
    }

    /// Does work, and hands it the worker that it is to be fenced by, if this one holds anything.
    /// Such work outlasts a short outage, and if it does not, all that the worker holds is lost.
    pub(crate) fn call_for<T>(
        &self,
        time: Duration,
        work: impl AsyncFn(&mut PgConnection, Option<&str>) -> sqlx::Result<T>,
    ) -> Result<T> {
        let (session, began) = (self.worker.at_work(), Instant::now());
        let worker = session.as_ref().map(|session| session.id.as_str());
        loop {
            let outcome = match &session {
                Some(session) if session.is_lost() => Err(Trouble::lost()),
                _ => self.space.link.call(time, async |connection| work(connection, worker).await),
            };
            match outcome.as_ref().map_err(|trouble| trouble.kind) {
                Err(TroubleKind::Away) if session.is_some() && began.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(100));
                }
                Err(TroubleKind::Away | TroubleKind::Lost) => {
                    self.worker.give_up(session.as_deref());
                    return outcome;
                }
                _ => return outcome,
            }
        }
    }

    pub(crate) fn call<T>(
        &self,
        work: impl AsyncFn(&mut PgConnection) -> sqlx::Result<T>,
    ) -> Result<T> {
        self.call_for(QUICK, async |connection, _| work(connection).await)
    }
}
