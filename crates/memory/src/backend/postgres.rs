//! Postgres: one table, and no extension. Each statement is unnamed and one round trip, so none
//! depends on the session that a pooler gives it.

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Error, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Backend, Result};
use crate::error::Fault;
use crate::rank::{Keywords, Nearest};
use crate::row::{Body, Mark, Nanos, Row};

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

type Values<'a> = [(&'a (dyn ToSql + Sync), Type)];

pub struct Postgres(Client);

impl Postgres {
    pub async fn open(url: &str) -> Result<Self> {
        // The driver does not know these names, and `require` verifies as much.
        let url = url.replace("sslmode=verify-full", "sslmode=require");
        let url = url.replace("sslmode=verify-ca", "sslmode=require");
        let config: Config = url.parse().map_err(|_| Fault::Address)?;
        let client = match config.get_ssl_mode() {
            SslMode::Disable => plain(&config).await,
            // Many servers offer TLS with a certificate that nobody signed.
            SslMode::Prefer => match secure(&config).await {
                Err(Fault::Lost(_)) => plain(&config).await,
                answer => answer,
            },
            _ => secure(&config).await,
        }?;
        // Once the table is there, the role needs no right to create one.
        let exists = client.query_typed_one("SELECT to_regclass('warrant_memory') NOTNULL", &[]);
        if !exists.await?.try_get(0)? {
            client.batch_execute(TABLES).await?;
        }
        Ok(Self(client))
    }

    async fn execute(&self, sql: &str, values: &Values<'_>) -> Result<()> {
        Ok(self.0.execute_typed(sql, values).await.map(drop)?)
    }

    async fn scan(
        &self,
        sql: &str,
        values: &Values<'_>,
        mut each: impl FnMut(&tokio_postgres::Row) -> Result<()>,
    ) -> Result<()> {
        let mut rows = pin!(self.0.query_typed_raw(sql, values.iter().cloned()).await?);
        while let Some(row) = rows.try_next().await? {
            each(&row)?;
        }
        Ok(())
    }
}

async fn plain(config: &Config) -> Result<Client> {
    let (client, connection) = config.connect(NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn secure(config: &Config) -> Result<Client> {
    let (tls, _) = MakeRustlsConnect::with_native_certs()
        .map_err(|_| Fault::Lost("this machine trusts no certificate authority".into()))?;
    let (client, connection) = config.connect(tls).await?;
    tokio::spawn(connection);
    Ok(client)
}

fn mark(row: &tokio_postgres::Row) -> Result<Mark> {
    Ok(Mark { written: row.try_get(0)?, key: row.try_get(1)? })
}

impl Backend for Postgres {
    async fn put(&self, shelf: &str, row: &Row) -> Result<()> {
        let sql = "INSERT INTO warrant_memory VALUES ($1, $2, $3, $4, $5, $6, $7)
            ON CONFLICT (shelf, key)
            DO UPDATE SET (written, expires, vector, terms, record) = ($3, $4, $5, $6, $7)";
        let values: &Values = &[
            (&shelf, Type::TEXT),
            (&row.mark.key, Type::TEXT),
            (&row.mark.written, Type::INT8),
            (&row.expires, Type::INT8),
            (&row.body.vector, Type::BYTEA),
            (&row.terms, Type::TEXT),
            (&row.body.record, Type::TEXT),
        ];
        self.execute(sql, values).await
    }

    async fn read(&self, shelf: &str, keys: &[String]) -> Result<Vec<Body>> {
        // Before the table has statistics, `key = ANY ($2)` goes through the whole shelf.
        let sql = "SELECT record, vector FROM unnest($2) AS wanted, LATERAL (
            SELECT record, vector FROM warrant_memory WHERE shelf = $1 AND key = wanted LIMIT 1
        ) AS found";
        let values: &Values = &[(&shelf, Type::TEXT), (&keys, Type::TEXT_ARRAY)];
        let rows = self.0.query_typed(sql, values).await?;
        rows.iter()
            .map(|row| Ok(Body { record: row.try_get(0)?, vector: row.try_get(1)? }))
            .collect()
    }

    async fn newest(&self, shelf: &str, count: usize, now: Nanos) -> Result<Vec<Mark>> {
        // Before the table has statistics, a limit that the planner can see makes it sort the shelf.
        let sql = format!(
            "SELECT written, key FROM warrant_memory WHERE shelf = $1 AND expires > $2
            ORDER BY written DESC, key DESC LIMIT (SELECT {count})"
        );
        let values: &Values = &[(&shelf, Type::TEXT), (&now, Type::INT8)];
        self.0.query_typed(&sql, values).await?.iter().map(mark).collect()
    }

    async fn matching(&self, shelf: &str, mut ranking: Keywords, now: Nanos) -> Result<Keywords> {
        let sql = "SELECT written, key, terms FROM warrant_memory
            WHERE shelf = $1 AND expires > $2 AND terms ~ $3";
        let any = ranking.terms.join("|");
        self.scan(sql, &[(&shelf, Type::TEXT), (&now, Type::INT8), (&any, Type::TEXT)], |row| {
            ranking.offer(row.try_get(2)?, mark(row)?);
            Ok(())
        })
        .await?;
        Ok(ranking)
    }

    async fn near(&self, shelf: &str, mut ranking: Nearest, now: Nanos) -> Result<Nearest> {
        let sql = "SELECT written, key, vector FROM warrant_memory
            WHERE shelf = $1 AND expires > $2 AND vector NOTNULL";
        self.scan(sql, &[(&shelf, Type::TEXT), (&now, Type::INT8)], |row| {
            ranking.offer(row.try_get(2)?, mark(row)?);
            Ok(())
        })
        .await?;
        Ok(ranking)
    }

    async fn remove(&self, shelf: &str, key: &str) -> Result<()> {
        let sql = "DELETE FROM warrant_memory WHERE shelf = $1 AND key = $2";
        self.execute(sql, &[(&shelf, Type::TEXT), (&key, Type::TEXT)]).await
    }

    async fn clear(&self, shelf: &str) -> Result<()> {
        self.execute("DELETE FROM warrant_memory WHERE shelf = $1", &[(&shelf, Type::TEXT)]).await
    }

    async fn sweep(&self, now: Nanos) -> Result<()> {
        // It waits for no row, so it cannot deadlock with another sweep.
        let sql = "DELETE FROM warrant_memory WHERE ctid = ANY (ARRAY (
            SELECT ctid FROM warrant_memory WHERE expires <= $1 FOR UPDATE SKIP LOCKED))";
        self.execute(sql, &[(&now, Type::INT8)]).await
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let Some(said) = error.as_db_error() else { return Self::new(true, &error) };
        // A broken connection, a server that is stopping, a deadlock, or a table that was dropped.
        match ["08", "57P", "40", "42P01"].iter().any(|code| said.code().code().starts_with(code)) {
            true => Self::Lost(said.message().into()),
            false => Self::Refused(said.message().into()),
        }
    }
}
