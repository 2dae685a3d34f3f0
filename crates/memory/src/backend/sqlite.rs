//! SQLite, in a file or in the process. Work on a file is done off the runtime's thread, as it
//! waits for the disk and for other processes.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use warrant_os::{Access, make_folder, options};

use super::{Backend, Result};
use crate::error::Fault;
use crate::rank::{Keywords, Nearest};
use crate::row::{Body, Mark, Nanos, Row};

const PATIENCE: Duration = Duration::from_secs(20);

/// Recency and keyword search read only `newest`, which holds no vectors.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS memory (
        shelf TEXT NOT NULL, key TEXT NOT NULL, written INTEGER NOT NULL, expires INTEGER NOT NULL,
        vector BLOB, terms TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (shelf, key)
    ) STRICT;
    CREATE INDEX IF NOT EXISTS newest ON memory (shelf, written, key, expires, terms);
    CREATE INDEX IF NOT EXISTS expiry ON memory (expires);";

pub struct Sqlite {
    db: Arc<Mutex<Connection>>,
    is_file: bool,
}

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        db.execute_batch("PRAGMA temp_store = MEMORY")?;
        db.execute_batch(TABLES)?;
        Ok(Self { db: Arc::new(db.into()), is_file: false })
    }

    pub async fn open(path: &Path) -> Result<Self> {
        // SQLite would read a relative `file:x` or `:memory:` as something else.
        let path = std::path::absolute(path)?;
        let db = spawn_blocking(move || connect(&path)).await.map_err(io::Error::from)??;
        Ok(Self { db: Arc::new(db.into()), is_file: true })
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let db = self.db.clone().lock_owned().await;
        Ok(match self.is_file {
            true => spawn_blocking(move || work(&db)).await.map_err(io::Error::from)?,
            false => work(&db),
        }?)
    }

    async fn execute(&self, sql: &'static str, values: impl Params + Send + 'static) -> Result<()> {
        self.with(move |db| db.prepare_cached(sql)?.execute(values).map(drop)).await
    }

    /// Passes a ranking each row of a query on `shelf` and `now`.
    async fn scan<R: Send + 'static>(
        &self,
        sql: &'static str,
        values: (String, Nanos),
        mut ranking: R,
        offer: fn(&mut R, &rusqlite::Row) -> rusqlite::Result<()>,
    ) -> Result<R> {
        self.with(move |db| {
            let mut query = db.prepare_cached(sql)?;
            query.query_map(values, |row| offer(&mut ranking, row))?.try_for_each(|done| done)?;
            Ok(ranking)
        })
        .await
    }
}

fn connect(path: &Path) -> Result<Connection> {
    make_folder(path.parent().unwrap_or(path), Access::Private)?;
    // SQLite gives its side files this one's mode. A file that exists is not opened here, because
    // closing it would release this process's locks on it.
    match options(Access::Private).write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let db = Connection::open(path)?;
    db.busy_timeout(PATIENCE)?;
    // Changing the journal mode does not wait for another process that is doing the same.
    let started = Instant::now();
    while let Err(error) = db.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > PATIENCE
        {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
    )?;
    db.execute_batch(TABLES)?;
    Ok(db)
}

fn mark(row: &rusqlite::Row) -> rusqlite::Result<Mark> {
    Ok(Mark { written: row.get(0)?, key: row.get(1)? })
}

impl Backend for Sqlite {
    async fn put(&self, shelf: &str, row: &Row) -> Result<()> {
        let Row { mark: Mark { written, key }, expires, terms, body } = row.clone();
        let values = (shelf.to_owned(), key, written, expires, body.vector, terms, body.record);
        self.execute("REPLACE INTO memory VALUES (?, ?, ?, ?, ?, ?, ?)", values).await
    }

    async fn read(&self, shelf: &str, keys: &[String]) -> Result<Vec<Body>> {
        let (shelf, keys) = (shelf.to_owned(), keys.to_vec());
        self.with(move |db| {
            let mut query =
                db.prepare_cached("SELECT record, vector FROM memory WHERE shelf = ? AND key = ?")?;
            let body = |row: &rusqlite::Row| Ok(Body { record: row.get(0)?, vector: row.get(1)? });
            let found = keys.iter().map(|key| query.query_row((&shelf, key), body).optional());
            found.filter_map(Result::transpose).collect()
        })
        .await
    }

    async fn newest(&self, shelf: &str, count: usize, now: Nanos) -> Result<Vec<Mark>> {
        let sql =
            "SELECT written, key FROM memory INDEXED BY newest WHERE shelf = ? AND expires > ?
            ORDER BY written DESC, key DESC LIMIT ?";
        let values = (shelf.to_owned(), now, count);
        self.with(|db| db.prepare_cached(sql)?.query_map(values, mark)?.collect()).await
    }

    async fn matching(&self, shelf: &str, ranking: Keywords, now: Nanos) -> Result<Keywords> {
        let sql = "SELECT written, key, terms FROM memory INDEXED BY newest
            WHERE shelf = ? AND expires > ?";
        self.scan(sql, (shelf.into(), now), ranking, |ranking, row| {
            ranking.offer(row.get_ref(2)?.as_str()?, mark(row)?);
            Ok(())
        })
        .await
    }

    async fn near(&self, shelf: &str, ranking: Nearest, now: Nanos) -> Result<Nearest> {
        let sql = "SELECT written, key, vector FROM memory INDEXED BY newest
            WHERE shelf = ? AND expires > ? AND vector NOT NULL";
        self.scan(sql, (shelf.into(), now), ranking, |ranking, row| {
            ranking.offer(row.get_ref(2)?.as_blob()?, mark(row)?);
            Ok(())
        })
        .await
    }

    async fn remove(&self, shelf: &str, key: &str) -> Result<()> {
        let values = [shelf.to_owned(), key.to_owned()];
        self.execute("DELETE FROM memory WHERE shelf = ? AND key = ?", values).await
    }

    async fn clear(&self, shelf: &str) -> Result<()> {
        self.execute("DELETE FROM memory WHERE shelf = ?", [shelf.to_owned()]).await
    }

    async fn sweep(&self, now: Nanos) -> Result<()> {
        self.execute("DELETE FROM memory WHERE expires <= ?", [now]).await
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Refused(error.to_string())
    }
}
