//! Postgres: one table, and no extension.

use futures_util::TryStreamExt;
use sqlx::postgres::{PgConnection, PgPool, PgPoolOptions, PgRow};
use sqlx::{Connection, Error, Row as _, query, query_as, query_scalar, raw_sql};

use super::{Backend, Result};
use crate::error::Fault;
use crate::rank::{Keywords, Nearest};
use crate::row::{Body, Mark, Nanos, Row};
use crate::store::AT_ONCE;

/// `IF NOT EXISTS` fails in a race, hence the lock. The statements are one transaction.
const TABLES: &str = r#"
    SELECT pg_advisory_xact_lock(hashtext('warrant_memory'));
    CREATE TABLE IF NOT EXISTS warrant_memory (
        shelf text COLLATE "C", key text COLLATE "C", written bigint NOT NULL, expires bigint NOT NULL,
        vector bytea, terms text COLLATE "C" NOT NULL, record text NOT NULL, PRIMARY KEY (shelf, key)
    );
    ALTER TABLE warrant_memory ALTER vector SET STORAGE MAIN, ALTER terms SET STORAGE MAIN;
    CREATE INDEX IF NOT EXISTS warrant_memory_newest ON warrant_memory (shelf, written, key);
    CREATE INDEX IF NOT EXISTS warrant_memory_expiry ON warrant_memory (expires);"#;

pub struct Postgres(PgPool);

impl Postgres {
    pub async fn open(url: &str) -> Result<Self> {
        let options = warrant_store::connect_options(url).map_err(|_| Fault::Address)?;
        // A pool would keep trying, and then not say why it failed.
        let mut first = PgConnection::connect_with(&options).await?;
        // Once the table is there, the role needs no right to create one.
        let exists = query_scalar("SELECT to_regclass('warrant_memory') NOTNULL");
        if !exists.fetch_one(&mut first).await? {
            raw_sql(TABLES).execute(&mut first).await?;
        }
        _ = first.close().await;
        let pool = PgPoolOptions::new().max_connections(AT_ONCE.into()).test_before_acquire(false);
        Ok(Self(pool.connect_lazy_with(options)))
    }
}

fn mark(row: &PgRow) -> Result<Mark> {
    Ok(Mark { written: row.try_get(0)?, key: row.try_get(1)? })
}

impl Backend for Postgres {
    async fn put(&self, shelf: &str, row: &Row) -> Result<()> {
        let sql = "INSERT INTO warrant_memory VALUES ($1, $2, $3, $4, $5, $6, $7)
            ON CONFLICT (shelf, key)
            DO UPDATE SET (written, expires, vector, terms, record) = ($3, $4, $5, $6, $7)";
        let put =
            query(sql).bind(shelf).bind(&row.mark.key).bind(row.mark.written).bind(row.expires);
        let put = put.bind(&row.body.vector).bind(&row.terms).bind(&row.body.record);
        Ok(put.execute(&self.0).await.map(drop)?)
    }

    async fn read(&self, shelf: &str, keys: &[String]) -> Result<Vec<Body>> {
        // Before the table has statistics, `key = ANY ($2)` goes through the whole shelf.
        let sql = "SELECT record, vector FROM unnest($2) AS wanted, LATERAL (
            SELECT record, vector FROM warrant_memory WHERE shelf = $1 AND key = wanted LIMIT 1
        ) AS found";
        let rows = query_as(sql).bind(shelf).bind(keys).fetch_all(&self.0).await?;
        Ok(rows.into_iter().map(|(record, vector)| Body { record, vector }).collect())
    }

    async fn newest(&self, shelf: &str, count: usize, now: Nanos) -> Result<Vec<Mark>> {
        // Before the table has statistics, a limit that the planner can see makes it sort the shelf.
        let sql = "SELECT written, key FROM warrant_memory WHERE shelf = $1 AND expires > $2
            ORDER BY written DESC, key DESC LIMIT (SELECT $3)";
        let newest =
            query(sql).bind(shelf).bind(now).bind(i64::try_from(count).unwrap_or(i64::MAX));
        newest.fetch_all(&self.0).await?.iter().map(mark).collect()
    }

    async fn matching(&self, shelf: &str, mut ranking: Keywords, now: Nanos) -> Result<Keywords> {
        let sql = "SELECT written, key, terms FROM warrant_memory
            WHERE shelf = $1 AND expires > $2 AND terms ~ $3";
        let mut rows =
            query(sql).bind(shelf).bind(now).bind(ranking.terms.join("|")).fetch(&self.0);
        while let Some(row) = rows.try_next().await? {
            ranking.offer(row.try_get(2)?, mark(&row)?);
        }
        Ok(ranking)
    }

    async fn near(&self, shelf: &str, mut ranking: Nearest, now: Nanos) -> Result<Nearest> {
        let sql = "SELECT written, key, vector FROM warrant_memory
            WHERE shelf = $1 AND expires > $2 AND vector NOTNULL";
        let mut rows = query(sql).bind(shelf).bind(now).fetch(&self.0);
        while let Some(row) = rows.try_next().await? {
            ranking.offer(row.try_get(2)?, mark(&row)?);
        }
        Ok(ranking)
    }

    async fn remove(&self, shelf: &str, key: &str) -> Result<()> {
        let sql = "DELETE FROM warrant_memory WHERE shelf = $1 AND key = $2";
        Ok(query(sql).bind(shelf).bind(key).execute(&self.0).await.map(drop)?)
    }

    async fn clear(&self, shelf: &str) -> Result<()> {
        let sql = "DELETE FROM warrant_memory WHERE shelf = $1";
        Ok(query(sql).bind(shelf).execute(&self.0).await.map(drop)?)
    }

    async fn sweep(&self, now: Nanos) -> Result<()> {
        // It waits for no row, so it cannot deadlock with another sweep.
        let sql = "DELETE FROM warrant_memory WHERE ctid = ANY (ARRAY (
            SELECT ctid FROM warrant_memory WHERE expires <= $1 FOR UPDATE SKIP LOCKED))";
        Ok(query(sql).bind(now).execute(&self.0).await.map(drop)?)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let Some(said) = error.as_database_error() else { return Self::new(true, &error) };
        let code = said.code().unwrap_or_default();
        // A broken connection, a server that is stopping, a deadlock, or a table that was dropped.
        match ["08", "57P", "40", "42P01"].iter().any(|start| code.starts_with(start)) {
            true => Self::Lost(said.message().into()),
            false => Self::Refused(said.message().into()),
        }
    }
}
