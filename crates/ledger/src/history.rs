//! Reading the versions of records from the index.

use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::{Error, Result};

/// One version of one record, as the index holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    /// Its place in this index: unique, never reused, and higher for a later arrival.
    pub row: i64,
    pub record: String,
    pub kind: String,
    pub transaction: String,
    /// Microseconds since 1970: the transaction's time, plus the change's place in it.
    pub time: i64,
    pub actor: String,
    pub revises: Vec<String>,
    pub why: Option<String>,
    /// A JSON object.
    pub fields: String,
}

/// A transaction's place in the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: String,
    pub time: i64,
    pub rows: std::ops::Range<i64>,
}

/// A file in the ledger that is not a sound transaction.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub id: String,
    pub cause: String,
}

/// Returns the versions that no other replaces, oldest first. More than one is a conflict.
pub fn heads(versions: &[Version]) -> Vec<&Version> {
    let replaced: foldhash::HashSet<&String> = versions.iter().flat_map(|v| &v.revises).collect();
    let mut heads: Vec<_> =
        versions.iter().filter(|v| !replaced.contains(&v.transaction)).collect();
    heads.sort_by_key(|version| (version.time, &version.transaction));
    heads
}

/// Queries over every version in an index.
#[derive(Clone, Copy)]
pub struct History<'a>(pub &'a Connection);

impl History<'_> {
    /// Returns every version of a record, oldest first.
    pub fn of(self, record: &str) -> Result<Vec<Version>> {
        self.versions("SELECT * FROM versions WHERE record = ? ORDER BY time, tx", [record])
    }

    pub fn at(self, row: i64) -> Result<Version> {
        let found = self.versions("SELECT * FROM versions WHERE row = ?", [row])?.pop();
        found.ok_or_else(|| Error::Garbled(format!("version {row} is missing")))
    }

    pub fn in_transaction(self, record: &str, transaction: &str) -> Result<Option<Version>> {
        let sql = "SELECT v.* FROM transactions t JOIN versions v
                   ON v.row >= t.first_row AND v.row < t.first_row + t.rows
                   WHERE t.id = ? AND v.record = ?";
        Ok(self.versions(sql, [transaction, record])?.pop())
    }

    /// Returns the versions whose stored text, fields as JSON included, holds one of two strings.
    pub fn containing(self, plain: &str, in_json: &str) -> Result<Vec<Version>> {
        let sql =
            "SELECT * FROM versions WHERE instr(why, ?1) OR instr(actor, ?1) OR instr(fields, ?2)";
        self.versions(sql, [plain, in_json])
    }

    /// Returns at most `limit` versions, in order of arrival, from a row on.
    pub fn from(self, row: i64, limit: usize) -> Result<Vec<Version>> {
        self.versions("SELECT * FROM versions WHERE row >= ? ORDER BY row LIMIT ?", (row, limit))
    }

    /// Returns transactions, newest first.
    pub fn entries(self, limit: usize) -> Result<Vec<Entry>> {
        let mut query = self.0.prepare_cached(
            "SELECT id, time, first_row, rows FROM transactions
             ORDER BY time DESC, id DESC LIMIT ?",
        )?;
        let entries = query.query_map([i64::try_from(limit).unwrap_or(-1)], |row| {
            let (id, time, first, rows): (_, _, i64, i64) = row.try_into()?;
            Ok(Entry { id, time, rows: first..first + rows })
        })?;
        Ok(entries.collect::<Result<_, _>>()?)
    }

    pub fn count(self) -> Result<usize> {
        Ok(self.0.query_row("SELECT count(*) FROM transactions", [], |row| row.get(0))?)
    }

    /// Returns the fingerprint of a transaction, if it is here and sound.
    pub fn fingerprint(self, id: &str) -> Result<Option<i64>> {
        let mut query =
            self.0.prepare_cached("SELECT fingerprint FROM transactions WHERE id = ?")?;
        Ok(query.query_row([id], |row| row.get(0)).optional()?)
    }

    /// Returns whether an actor has made another transaction since this version's.
    pub fn wrote_since(self, actor: &str, version: &Version) -> Result<bool> {
        let mut query = self.0.prepare_cached(
            "SELECT 1 FROM transactions t JOIN versions v ON v.row = t.first_row
             WHERE t.time > ? AND v.actor = ?",
        )?;
        Ok(query.exists((version.time, actor))?)
    }

    pub fn problems(self) -> Result<Vec<Problem>> {
        let mut query = self.0.prepare_cached("SELECT id, cause FROM faults")?;
        let rows =
            query.query_map([], |row| Ok(Problem { id: row.get(0)?, cause: row.get(1)? }))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Returns whether a transaction may have left the folder since that was last accounted for.
    pub fn has_departures(self) -> Result<bool> {
        Ok(self
            .0
            .prepare_cached("SELECT departures FROM state")?
            .query_row([], |row| row.get(0))?)
    }

    pub fn set_departures(self, unexplained: bool) -> Result<()> {
        self.0.execute("UPDATE state SET departures = ?", [unexplained])?;
        Ok(())
    }

    fn versions(self, sql: &str, params: impl Params) -> Result<Vec<Version>> {
        let mut query = self.0.prepare_cached(sql)?;
        Ok(query.query_map(params, version)?.collect::<Result<_, _>>()?)
    }
}

fn version(row: &Row<'_>) -> rusqlite::Result<Version> {
    Ok(Version {
        row: row.get(0)?,
        record: row.get(1)?,
        kind: row.get(2)?,
        transaction: row.get(3)?,
        time: row.get(4)?,
        actor: row.get(5)?,
        revises: row.get_ref(6)?.as_str()?.split_whitespace().map(str::to_owned).collect(),
        why: row.get(7)?,
        fields: row.get(8)?,
    })
}
