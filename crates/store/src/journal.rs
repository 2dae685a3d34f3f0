//! Journals: named lists of lines, each added to by the one worker that holds its name.

use std::time::{Duration, SystemTime};

use crate::link::{locked, time_for};
use crate::queue::ticket;
use crate::{Hold, Result, Store};

/// A journal at one moment.
pub struct Lines {
    pub text: String,
    pub count: i64,
    /// Whether a worker that is alive holds it.
    pub is_held: bool,
    pub is_queued: bool,
}

/// How far a journal has come.
pub struct Progress {
    pub lines: i64,
    pub changed: SystemTime,
}

/// A name with a dot is a draft's.
const NAMES: &str = "
    SELECT name FROM warrant.journals
    WHERE workspace = $1 AND name >= $2 AND name < $2 || '~' AND strpos(name, '.') = 0 ORDER BY changed DESC";

impl Store {
    pub fn journal(&self, name: &str) -> Result<Option<Lines>> {
        let sql = "
            SELECT (SELECT string_agg(body, '' ORDER BY number) FROM warrant.lines WHERE journal = journals.id), lines,
                EXISTS (SELECT FROM warrant.holds JOIN apalis.workers ON workers.id = worker
                    WHERE holds.workspace = $1 AND holds.name = $2 AND warrant.is_alive(last_seen, $3)),
                EXISTS (SELECT FROM apalis.jobs WHERE jobs.id = $4), signals
            FROM warrant.journals WHERE workspace = $1 AND name = $2";
        let (seconds, ticket) =
            (f64::from(self.space.worker_timeout), ticket(self, name).to_string());
        let found: Option<(Option<String>, _, _, _, Vec<String>)> =
            self.call_for(time_for(usize::MAX), async |connection, _| {
                sqlx::query_as(sql)
                    .bind(self.id())
                    .bind(name)
                    .bind(seconds)
                    .bind(&ticket)
                    .fetch_optional(connection)
                    .await
            })?;
        Ok(found.map(|(text, count, is_held, is_queued, signals)| {
            self.learn(name, signals);
            Lines { text: text.unwrap_or_default(), count, is_held, is_queued }
        }))
    }

    pub fn progress(&self, name: &str) -> Result<Option<Progress>> {
        let sql = "SELECT lines, (extract(epoch FROM now() - changed) * 1000)::bigint FROM warrant.journals
                   WHERE workspace = $1 AND name = $2";
        let found: Option<(i64, i64)> = self.call(async |connection| {
            sqlx::query_as(sql).bind(self.id()).bind(name).fetch_optional(connection).await
        })?;
        Ok(found.map(|(lines, age)| Progress {
            lines,
            changed: SystemTime::now() - Duration::from_millis(age.try_into().unwrap_or(0)),
        }))
    }

    /// Returns the names that start so, the last to change first.
    pub fn journals(&self, start: &str) -> Result<Vec<String>> {
        self.call(async |connection| {
            sqlx::query_scalar(NAMES).bind(self.id()).bind(start).fetch_all(connection).await
        })
    }

    /// Deletes the notes that start so and hold a text, and returns the journals that hold it.
    pub fn sweep(&self, start: &str, text: &str) -> Result<Vec<String>> {
        let sql = "
            WITH gone AS (DELETE FROM warrant.notes WHERE workspace = $1 AND starts_with(name, $2) AND strpos(body, $3) > 0)
            SELECT DISTINCT name FROM warrant.journals JOIN warrant.lines ON journal = id
            WHERE workspace = $1 AND strpos(body, $3) > 0";
        self.call_for(time_for(usize::MAX), async |connection, _| {
            sqlx::query_scalar(sql)
                .bind(self.id())
                .bind(start)
                .bind(text)
                .fetch_all(connection)
                .await
        })
    }

    /// Gives a draft the name before its first dot, in place of any journal that has that.
    pub fn publish(&self, draft: &str) -> Result<()> {
        let sql = "
            WITH old AS (
                DELETE FROM warrant.journals WHERE workspace = $1 AND name = split_part($2, '.', 1)
                AND EXISTS (SELECT FROM warrant.journals WHERE workspace = $1 AND name = $2 FOR UPDATE) RETURNING id
            ) UPDATE warrant.journals SET name = split_part($2, '.', 1)
            WHERE workspace = $1 AND name = $2 AND (SELECT count(*) FROM old) < 2";
        self.call(async |connection| {
            sqlx::query(sql).bind(self.id()).bind(draft).execute(connection).await
        })
        .map(drop)
    }

    /// Sets or clears a signal for the worker that holds a journal, or will.
    pub fn signal(&self, name: &str, signal: &str, is_set: bool) -> Result<()> {
        let sql = "
            UPDATE warrant.journals SET signals = array_remove(signals, $3) || CASE WHEN $4 THEN ARRAY[$3] END
            WHERE workspace = $1 AND name = $2 RETURNING signals";
        let now = self.call(async |connection| {
            sqlx::query_scalar(sql)
                .bind(self.id())
                .bind(name)
                .bind(signal)
                .bind(is_set)
                .fetch_optional(connection)
                .await
        })?;
        self.learn(name, now.unwrap_or_default());
        Ok(())
    }

    fn learn(&self, name: &str, signals: Vec<String>) {
        if let Some(session) = self.worker.at_work() {
            locked(&session.held).entry(name.into()).and_modify(|known| *known = signals);
        }
    }
}

impl Hold {
    /// Adds a line, and returns once it is on disk. It returns false if another has that number.
    pub fn add_line(&self, number: i64, line: &str) -> Result<bool> {
        let sql = "SELECT warrant.add_line($1, $2, $3, $4, $5)";
        self.store.call_for(time_for(line.len()), async |connection, _| {
            let query = sqlx::query_scalar(sql).bind(self.store.id()).bind(&self.session.id);
            query.bind(&self.name).bind(number).bind(line).fetch_one(connection).await
        })
    }

    /// Returns whether its journal had a signal at the last heartbeat.
    pub fn has_signal(&self, signal: &str) -> bool {
        locked(&self.session.held)
            .get(&self.name)
            .is_some_and(|all| all.iter().any(|own| own == signal))
    }

    pub fn delete_journal(&self) -> Result<()> {
        self.store.dequeue(&self.name)?;
        let sql =
            "DELETE FROM warrant.journals WHERE workspace = $1 AND name = $2 AND warrant.fence($3)";
        let deleted = self.store.call(async |connection| {
            sqlx::query(sql)
                .bind(self.store.id())
                .bind(&self.name)
                .bind(&self.session.id)
                .execute(connection)
                .await
        });
        deleted.map(drop)
    }
}
