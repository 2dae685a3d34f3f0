//! Making and upgrading the tables, and a workspace's row in them.

use std::time::Duration;

use apalis_postgres::PostgresStorage;
use sqlx::SqlStr;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};

use crate::{Result, Store, Trouble};

/// One that has been released is never edited: its checksum is in users' databases.
const MIGRATIONS: [(&str, &str); 2] =
    [("ledger", include_str!("schema/1_ledger.sql")), ("runs", include_str!("schema/2_runs.sql"))];

impl Store {
    /// The version of the schema that this program uses.
    pub const SCHEMA: i64 = 2;

    /// Brings the schema up to a version. A role that finds it there needs no right to create anything.
    pub fn migrate(&self, version: i64) -> Result<()> {
        let found = self.call(async |connection| {
            sqlx::query_scalar("SELECT max(version) FROM warrant.migrations")
                .fetch_one(connection)
                .await
        });
        if let Some(found) = found.ok().flatten().filter(|&found: &i64| found >= version) {
            return self.expect_schema(found.max(Self::SCHEMA));
        }
        let migration = |((name, sql), version): ((&'static str, _), _)| {
            Migration::new(
                version,
                name.into(),
                MigrationType::Simple,
                SqlStr::from_static(sql),
                false,
            )
        };
        let mut own =
            Migrator::with_migrations(MIGRATIONS.into_iter().zip(1..).map(migration).collect());
        own.create_schema("warrant");
        own.dangerous_set_table_name("warrant.migrations");
        let mut queue = PostgresStorage::migrations();
        queue.set_ignore_missing(true);
        let plain = |error| match error {
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause,
            other => other.into(),
        };
        self.space.link.call(Duration::from_mins(30), async |connection| {
            queue.run(&mut *connection).await.map_err(plain)?;
            own.run_to(version, connection).await.map_err(plain)
        })
    }

    /// Adds this workspace to the database, unless it is there.
    pub fn enter(&self) -> Result<()> {
        let sql = "INSERT INTO warrant.workspaces (id) VALUES ($1) ON CONFLICT DO NOTHING";
        self.call(async |connection| sqlx::query(sql).bind(self.id()).execute(connection).await)
            .map(drop)
    }

    /// Returns another workspace in use here that has a transaction, as that of a clone does.
    pub fn other_with(&self, transaction: &str) -> Result<Option<String>> {
        let sql = "SELECT id FROM warrant.workspaces own WHERE id <> $1 AND NOT is_closed AND EXISTS (
            SELECT FROM warrant.transactions WHERE workspace || '/' || id = own.id || '/' || $2 COLLATE \"C\")";
        self.call(async |connection| {
            sqlx::query_scalar(sql)
                .bind(self.id())
                .bind(transaction)
                .fetch_optional(connection)
                .await
        })
    }

    /// Has the database refuse this workspace's writes, or take them again. Returns how it was.
    pub fn close(&self, is_closed: bool) -> Result<bool> {
        let sql = "UPDATE warrant.workspaces SET is_closed = $2 WHERE id = $1 AND is_closed <> $2";
        let done = self.call(async |connection| {
            sqlx::query(sql).bind(self.id()).bind(is_closed).execute(connection).await
        })?;
        Ok((done.rows_affected() == 0) == is_closed)
    }

    pub(crate) fn expect_schema(&self, found: i64) -> Result<()> {
        let (than, hint) = match found.cmp(&Self::SCHEMA) {
            std::cmp::Ordering::Equal => return Ok(()),
            std::cmp::Ordering::Less => ("older", "upgrade it with `warrant init`, as its owner"),
            std::cmp::Ordering::Greater => ("newer", "install the latest Warrant"),
        };
        let message = format!(
            "the database at {} has schema {found}, which is {than} than this program",
            self.place()
        );
        Err(Trouble::refused(message, hint))
    }
}
