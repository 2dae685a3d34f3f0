//! Small texts that change: jobs' leases, and notes by name.

use jiff::{SignedDuration, Timestamp};

use crate::link::{QUICK, time_for};
use crate::{Result, Store};

/// The leases of a workspace at one moment.
#[derive(Default)]
pub struct Leases {
    /// Each job that has any, with its text.
    pub all: Vec<(String, String)>,
    /// How often those of the job that was asked about have changed.
    pub version: i64,
    /// How far the database's clock is ahead of this machine's.
    pub skew: SignedDuration,
}

impl Store {
    pub fn leases(&self, job: Option<&str>) -> Result<Leases> {
        let sql = "
            SELECT job, body, 0 FROM warrant.leases WHERE workspace = $1 AND body IS NOT NULL
            UNION ALL SELECT '', NULL, coalesce(max(version), 0) FROM warrant.leases WHERE workspace = $1 AND job = $2
            UNION ALL SELECT NULL, NULL, (extract(epoch FROM now()) * 1000)::bigint";
        let rows: Vec<(Option<String>, Option<String>, i64)> = self.call(async |connection| {
            sqlx::query_as(sql).bind(self.id()).bind(job).fetch_all(connection).await
        })?;
        let mut leases = Leases::default();
        for row in rows {
            match row {
                (Some(job), Some(text), _) => leases.all.push((job, text)),
                (Some(_), None, version) => leases.version = version,
                (None, _, now) => {
                    leases.skew =
                        SignedDuration::from_millis(now - Timestamp::now().as_millisecond());
                }
            }
        }
        Ok(leases)
    }

    /// Replaces a job's leases, unless they have changed since that version. Returns whether it did.
    pub fn swap_leases(&self, job: &str, version: i64, text: Option<&str>) -> Result<bool> {
        let sql = "
            INSERT INTO warrant.leases SELECT $1, $2, $3 + 1, $4 WHERE warrant.fence($5)
            ON CONFLICT (workspace, job) DO UPDATE SET version = $3 + 1, body = $4
            WHERE leases.version = $3 OR leases.version = $3 + 1 AND leases.body IS NOT DISTINCT FROM $4";
        let done = self.call_for(QUICK, async |connection, worker| {
            sqlx::query(sql)
                .bind(self.id())
                .bind(job)
                .bind(version)
                .bind(text)
                .bind(worker)
                .execute(connection)
                .await
        })?;
        Ok(done.rows_affected() == 1)
    }

    pub fn noted(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT body FROM warrant.notes WHERE workspace = $1 AND name = $2";
        self.call(async |connection| {
            sqlx::query_scalar(sql).bind(self.id()).bind(name).fetch_optional(connection).await
        })
    }

    /// Keeps a text under a name, or with `None` no longer.
    pub fn note(&self, name: &str, text: Option<&str>) -> Result<()> {
        let sql = match text {
            Some(_) => {
                "INSERT INTO warrant.notes SELECT $1, $2, $3 WHERE warrant.fence($4)
                 ON CONFLICT (workspace, name) DO UPDATE SET body = $3"
            }
            None => {
                "DELETE FROM warrant.notes WHERE workspace = $1 AND name = $2 AND $3 IS NULL AND warrant.fence($4)"
            }
        };
        let done = self.call_for(time_for(text.map_or(0, str::len)), async |connection, worker| {
            sqlx::query(sql)
                .bind(self.id())
                .bind(name)
                .bind(text)
                .bind(worker)
                .execute(connection)
                .await
        });
        done.map(drop)
    }
}
