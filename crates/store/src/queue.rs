//! Runs that wait for a server, as tasks of apalis. A task is drawn by one worker, and goes back to
//! its lane if that worker is given up. It is deleted once its run needs no server.

use apalis_core::task::builder::TaskBuilder;
use apalis_core::worker::context::WorkerContext;
use apalis_postgres::Config;
use apalis_postgres::queries::{fetch_next, push_tasks, reenqueue_abandoned};
use sqlx::PgConnection;
use ulid::Ulid;

use crate::worker::plain;
use crate::{Result, Store, Trouble};

/// Returns the id of a run's one task.
pub(crate) fn ticket(store: &Store, run: &str) -> Ulid {
    let digest = warrant_ledger::digest(&(store.id(), run));
    Ulid::from(u128::from_str_radix(&digest[..32], 16).unwrap_or_default())
}

/// Puts back one of the tasks that a worker has drawn, or all.
pub(crate) async fn give_back(
    connection: &mut PgConnection,
    space: &str,
    worker: &str,
    only: Option<Ulid>,
) -> sqlx::Result<()> {
    let sql = "SELECT id FROM apalis.jobs WHERE lock_by = $1 AND id = coalesce($2, id)";
    let query = sqlx::query_scalar(sql).bind(worker).bind(only.map(|id| id.to_string()));
    let ids: Vec<String> = query.fetch_all(&mut *connection).await?;
    reenqueue_abandoned(connection, space, worker, &ids).await.map(drop).map_err(plain)
}

impl Store {
    fn lane(&self, name: &str) -> String {
        format!("{}/{name}", self.id())
    }

    /// Puts a run at the end of a lane, unless it has a task.
    pub fn enqueue(&self, lane: &str, run: &str) -> Result<()> {
        let (id, lane) = (ticket(self, run), self.lane(lane));
        self.call(async |connection| {
            let task =
                TaskBuilder::new(run.into()).task_id(id.into()).run_at_timestamp(1 << 30).build();
            match push_tasks(&mut *connection, &lane, vec![task]).await.map_err(plain) {
                Err(sqlx::Error::Database(said)) if said.is_unique_violation() => return Ok(()),
                pushed => pushed?,
            }
            // Apalis takes the time in whole seconds, and from this machine's clock.
            let sql = "UPDATE apalis.jobs SET run_at = now() WHERE id = $1";
            sqlx::query(sql).bind(id.to_string()).execute(connection).await.map(drop)
        })
    }

    /// Returns each lane in which runs wait, and how many do, the one with the oldest first.
    pub fn lanes(&self) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT substr(job_type, length($1) + 1), count(*) FROM apalis.jobs
                   WHERE status = 'Pending' AND starts_with(job_type, $1) GROUP BY job_type ORDER BY min(run_at)";
        self.call(async |connection| {
            sqlx::query_as(sql).bind(self.lane("")).fetch_all(connection).await
        })
    }

    /// Takes up to so many of a lane's oldest runs for this worker.
    pub fn draw(&self, lane: &str, most: usize) -> Result<Vec<String>> {
        let (session, config) =
            (self.session()?, Config::default().queue(self.lane(lane)).batch_size(most));
        let tasks = self.call(async |connection| {
            match fetch_next(connection, &config, &WorkerContext::new(&session.id))
                .await
                .map_err(plain)
            {
                Err(sqlx::Error::Database(said)) if said.is_foreign_key_violation() => Ok(None),
                fetched => fetched.map(Some),
            }
        })?;
        let tasks = tasks.ok_or_else(Trouble::lost)?;
        Ok(tasks.into_iter().map(|task| String::from_utf8_lossy(&task.args).into()).collect())
    }

    /// Returns the runs that this worker has drawn.
    pub fn drawn(&self) -> Result<Vec<String>> {
        let (session, sql) = (
            self.session()?,
            "SELECT convert_from(job, 'UTF8') FROM apalis.jobs WHERE lock_by = $1",
        );
        self.call(async |connection| {
            sqlx::query_scalar(sql).bind(&session.id).fetch_all(connection).await
        })
    }

    /// Leaves a run that this worker has drawn to the others, after a pause that is random so
    /// that its own next look does not always come first.
    pub fn give_back(&self, run: &str) -> Result<()> {
        let (session, id) = (self.session()?, ticket(self, run));
        self.call(async |connection| {
            let sql = "UPDATE apalis.jobs SET run_at = now() + (1 + random()) * interval '1 s' WHERE id = $1";
            sqlx::query(sql).bind(id.to_string()).execute(&mut *connection).await?;
            give_back(connection, self.id(), &session.id, Some(id)).await
        })
    }

    pub fn dequeue(&self, run: &str) -> Result<()> {
        let (id, sql) = (
            ticket(self, run).to_string(),
            "DELETE FROM apalis.jobs WHERE id = $1 AND warrant.fence($2)",
        );
        let deleted = self.call_for(crate::link::QUICK, async |connection, worker| {
            sqlx::query(sql).bind(&id).bind(worker).execute(connection).await
        });
        deleted.map(drop)
    }
}
