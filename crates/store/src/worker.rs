//! A process as a worker: its heartbeat, and what it holds.
//!
//! A hold is to a fleet what a file's lock is to one machine. A worker that has been silent for too
//! long is given up by the others, which frees all its holds at once, and the database then refuses
//! its every write. It starts afresh, under a new id, once it has let go of the last of them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use apalis_core::worker::context::WorkerContext;
use apalis_postgres::queries::{keep_alive, reenqueue_orphaned, register_worker};
use sqlx::PgConnection;

use crate::link::{QUICK, locked};
use crate::store::Space;
use crate::{Result, Store, Trouble, TroubleKind};

const BEAT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Worker {
    session: Mutex<Option<Arc<Session>>>,
    mishaps: AtomicU64,
}

pub(crate) struct Session {
    pub id: String,
    space: Arc<Space>,
    /// What it holds, each with the signals that its journal had at the last look.
    pub held: Mutex<HashMap<String, Vec<String>>>,
    is_lost: AtomicBool,
}

/// The sole right to a name, until it is dropped.
pub struct Hold {
    pub(crate) store: Store,
    pub(crate) session: Arc<Session>,
    pub(crate) name: String,
}

pub(crate) fn plain(error: apalis_postgres::Error) -> sqlx::Error {
    match error {
        apalis_postgres::Error::Database(cause) => cause,
        other => sqlx::Error::Protocol(other.to_string()),
    }
}

impl Worker {
    pub fn at_work(&self) -> Option<Arc<Session>> {
        locked(&self.session).clone().filter(|session| !locked(&session.held).is_empty())
    }

    pub fn give_up(&self, session: Option<&Session>) {
        self.mishaps.fetch_add(1, SeqCst);
        session.inspect(|session| session.is_lost.store(true, SeqCst));
    }
}

impl Session {
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    /// Says that it is there, gives up those that are not, and learns of signals.
    async fn beat(&self, connection: &mut PgConnection, may_oust: bool) -> sqlx::Result<()> {
        let Space { id: space, worker_timeout, .. } = &*self.space;
        match keep_alive(&mut *connection, space, &WorkerContext::new(&self.id)).await {
            Err(apalis_postgres::Error::WorkerOutOfSync) => self.is_lost.store(true, SeqCst),
            kept => kept.map_err(plain)?,
        }
        let seconds = f64::from(*worker_timeout);
        let sql = "SELECT id FROM apalis.workers WHERE worker_type = $1 AND NOT warrant.is_alive(last_seen, $2)";
        let silent =
            sqlx::query(sql).bind(space).bind(seconds).fetch_optional(&mut *connection).await?;
        if may_oust && silent.is_some() {
            reenqueue_orphaned(&mut *connection, space, (*worker_timeout).into())
                .await
                .map_err(plain)?;
            let sql = "
                WITH gone AS (
                    DELETE FROM apalis.workers WHERE worker_type = $1 AND NOT warrant.is_alive(last_seen, $2)
                    AND NOT EXISTS (SELECT FROM apalis.jobs WHERE lock_by = workers.id) RETURNING id
                ) DELETE FROM warrant.holds WHERE workspace = $1 AND worker IN (SELECT id FROM gone)";
            sqlx::query(sql).bind(space).bind(seconds).execute(&mut *connection).await?;
        }
        let names: Vec<_> = locked(&self.held).keys().cloned().collect();
        let sql = "SELECT name, signals FROM warrant.journals WHERE workspace = $1 AND name = ANY ($2) AND signals <> '{}'";
        let signals: Vec<(String, Vec<String>)> =
            sqlx::query_as(sql).bind(space).bind(names).fetch_all(connection).await?;
        for (name, now) in signals {
            locked(&self.held).entry(name).and_modify(|known| *known = now);
        }
        Ok(())
    }

    fn keep_beating(session: &Weak<Self>) {
        let mut missed: Option<Instant> = None;
        loop {
            std::thread::sleep(BEAT);
            let Some(session) = session.upgrade().filter(|session| !session.is_lost()) else {
                return;
            };
            // The others may be silent for the reason that this one was.
            let grace = Duration::from_secs(session.space.worker_timeout.into());
            let may_oust = missed.is_none_or(|missed| missed.elapsed() > grace);
            let beat = session
                .space
                .link
                .call(QUICK, async |connection| session.beat(connection, may_oust).await);
            missed = beat.err().map(|_| Instant::now()).or(missed);
        }
    }

    /// Gives up what it has, so that nobody has to wait for its silence.
    fn leave(&self) {
        self.is_lost.store(true, SeqCst);
        _ = self.space.link.call(QUICK, async |connection| {
            crate::queue::give_back(connection, &self.space.id, &self.id, None).await?;
            let sql =
                "WITH gone AS (DELETE FROM warrant.holds WHERE workspace = $1 AND worker = $2)
                       DELETE FROM apalis.workers WHERE id = $2";
            sqlx::query(sql).bind(&self.space.id).bind(&self.id).execute(connection).await
        });
    }
}

impl Store {
    /// Returns how often this worker has been cut off from the database, or been given up.
    pub fn mishaps(&self) -> u64 {
        self.worker.mishaps.load(SeqCst)
    }

    /// Returns whether what this worker holds has gone to others.
    pub fn is_lost(&self) -> bool {
        self.worker.at_work().is_some_and(|session| session.is_lost())
    }

    /// Stops being a worker, and gives back the runs that it has drawn.
    pub fn leave(&self) {
        let session = locked(&self.worker.session).take();
        session.inspect(|session| session.leave());
    }

    pub(crate) fn session(&self) -> Result<Arc<Session>> {
        if self.is_lost() {
            self.worker.give_up(None);
            return Err(Trouble::lost());
        }
        if let Some(session) = locked(&self.worker.session).clone().filter(|own| !own.is_lost()) {
            return Ok(session);
        }
        self.expect_ready()?;
        let (id, space, (held, is_lost)) =
            (uuid::Uuid::new_v4().to_string(), self.space.clone(), Default::default());
        let session = Arc::new(Session { id, space, held, is_lost });
        let may_oust = self.mishaps() == 0;
        self.call(async |connection| {
            // Its first beat says when it was seen, by the database's clock.
            let (worker, far) = (WorkerContext::new(&session.id), i64::from(u32::MAX).into());
            register_worker(&mut *connection, self.id(), &worker, &far, "warrant")
                .await
                .map_err(plain)?;
            session.beat(connection, may_oust).await
        })?;
        let weak = Arc::downgrade(&session);
        std::thread::spawn(move || Session::keep_beating(&weak));
        self.leave();
        *locked(&self.worker.session) = Some(session.clone());
        Ok(session)
    }

    /// Takes the first of some names that nobody holds.
    pub fn hold(&self, names: &[String]) -> Result<Option<Hold>> {
        let sql = "
            INSERT INTO warrant.holds
            SELECT $1, wanted, $2 FROM unnest($3::text[]) WITH ORDINALITY AS names(wanted, place)
            LEFT JOIN warrant.holds ON workspace = $1 AND name = wanted
            LEFT JOIN apalis.workers ON id = worker
            WHERE warrant.fence($2) AND (id IS NULL OR id = $2) ORDER BY id IS NULL, place LIMIT 1
            ON CONFLICT (workspace, name) DO UPDATE SET worker = $2
            WHERE holds.worker = $2 OR holds.worker = (SELECT gone.worker FROM warrant.holds gone
                WHERE gone.workspace = $1 AND gone.name = excluded.name
                AND NOT EXISTS (SELECT FROM apalis.workers WHERE id = gone.worker))
            RETURNING name";
        let session = self.session()?;
        let free: Vec<_> = names
            .iter()
            .filter(|name| !locked(&session.held).contains_key(*name))
            .map(String::as_str)
            .collect();
        let taken: Result<Option<String>> = self.call(async |connection| {
            sqlx::query_scalar(sql)
                .bind(self.id())
                .bind(&session.id)
                .bind(&free)
                .fetch_optional(connection)
                .await
        });
        // It may have got the hold, and only being given up would free that.
        if taken.as_ref().is_err_and(|trouble| trouble.kind != TroubleKind::Refused) {
            self.worker.give_up(Some(&session));
        }
        Ok(taken?.map(|name| {
            locked(&session.held).insert(name.clone(), Vec::new());
            Hold { store: self.clone(), session, name }
        }))
    }

    /// Returns the rest of each name that starts so and that a worker holds.
    pub fn held(&self, start: &str) -> Result<Vec<String>> {
        // It takes a worker to give up those that are silent.
        self.session()?;
        let sql = "SELECT substr(name, length($2) + 1) FROM warrant.holds JOIN apalis.workers ON id = worker
                   WHERE workspace = $1 AND starts_with(name, $2)";
        self.call(async |connection| {
            sqlx::query_scalar(sql).bind(self.id()).bind(start).fetch_all(connection).await
        })
    }
}

impl Hold {
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let sql = "DELETE FROM warrant.holds WHERE workspace = $1 AND name = $2 AND worker = $3";
        let (store, worker) = (&self.store, &self.session.id);
        _ = store.call(async |connection| {
            sqlx::query(sql)
                .bind(store.id())
                .bind(&self.name)
                .bind(worker)
                .execute(connection)
                .await
        });
        locked(&self.session.held).remove(&self.name);
    }
}
