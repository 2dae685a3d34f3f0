//! The SQLite file: its tables, and opening and replacing it.

use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use warrant_os::{Draft, Stamp, mix};

use crate::fill::Projection;
use crate::{Error, Result};

const SCHEMA: &str = "
CREATE TABLE state(next_row, latest, departures, number, rewrites, anchor);
INSERT INTO state VALUES(1, 0, 1, 0, 0, NULL);
CREATE TABLE folders(path TEXT PRIMARY KEY, stamp, names, settled, files) WITHOUT ROWID;
CREATE TABLE transactions(id TEXT PRIMARY KEY, stamp, fingerprint, time, first_row, rows)
    WITHOUT ROWID;
CREATE INDEX transactions_by_time ON transactions(time);
CREATE TABLE faults(id TEXT PRIMARY KEY, stamp, newer, cause) WITHOUT ROWID;
CREATE TABLE versions(row INTEGER PRIMARY KEY, record, kind, tx, time, actor, revises, why, fields);
CREATE INDEX versions_by_record ON versions(record);
";

/// The log is copied back once it is this long, because every new process reads all of it.
const LOG_BYTES: u64 = 256 << 10;

/// An open index, and the file that it was opened on.
pub(crate) struct Index {
    pub db: Connection,
    /// `None` for an index in memory.
    pub inode: Option<u64>,
}

impl Index {
    /// Opens the index, unless it is absent, of another schema or source, or was not built in this place.
    /// The last keeps a repository from shipping an index that says what its ledger does not.
    pub fn open<P: Projection>(path: &Path, source: &str) -> Result<Option<Self>> {
        let Some(stamp) = Stamp::of(path).ok().filter(|stamp| stamp.size > 0) else {
            return Ok(None);
        };
        let db = connect(path, OpenFlags::empty())?;
        let found: i32 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        let fits = found == identity::<P>(stamp.inode, source);
        Ok(fits.then_some(Self { db, inode: Some(stamp.inode) }))
    }

    /// Replaces whatever is at `path` with an index that `fill` has filled. Needs the write lock.
    pub fn build<P: Projection>(
        path: &Path,
        source: &str,
        fill: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<Self> {
        let draft = path.with_extension("new");
        Self::discard(path)?;
        Self::discard(&draft)?;
        Draft::sweep(path.parent().unwrap_or(path));
        let built = || {
            let db = connect(&draft, OpenFlags::SQLITE_OPEN_CREATE)?;
            let inode = Stamp::of(&draft).map_err(Error::io("read", &draft))?.inode;
            db.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
            create_tables::<P>(&db)?;
            fill(&db)?;
            db.pragma_update(None, "user_version", identity::<P>(inode, source))?;
            db.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
            drop(db);
            fs::rename(&draft, path).map_err(Error::io("write", path))?;
            Ok(Self { db: connect(path, OpenFlags::empty())?, inode: Some(inode) })
        };
        built().inspect_err(|_| _ = Self::discard(&draft))
    }

    pub fn in_memory<P: Projection>() -> Result<Self> {
        let db = Connection::open_in_memory()?;
        keep_statements(&db)?;
        create_tables::<P>(&db)?;
        Ok(Self { db, inode: None })
    }

    pub fn discard(path: &Path) -> Result<()> {
        for ending in ["", "-wal", "-shm"] {
            let mut file = path.as_os_str().to_owned();
            file.push(ending);
            match fs::remove_file(&file) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::io("remove", path)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Does work in a transaction, and leaves one open. If it succeeds, what `is_news` is kept even
    /// if the write that follows is refused.
    pub fn learn(
        &self,
        is_news: bool,
        work: impl FnOnce(&Connection) -> Result<bool>,
    ) -> Result<bool> {
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        let succeeds = work(&self.db).inspect_err(|_| _ = self.db.execute_batch("ROLLBACK"))?;
        (succeeds && is_news)
            .then(|| self.db.execute_batch("COMMIT; BEGIN IMMEDIATE"))
            .transpose()?;
        Ok(succeeds)
    }

    /// Keeps the write-ahead log short. It does not wait for readers: the next write tries again.
    pub fn trim_log(&self, path: &Path) {
        let log = Stamp::of(&path.with_extension("db-wal"));
        if self.inode.is_some() && log.is_ok_and(|log| log.size > LOG_BYTES) {
            _ = self.db.busy_timeout(Duration::ZERO);
            _ = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            _ = self.db.busy_timeout(BUSY);
        }
    }
}

const BUSY: Duration = Duration::from_mins(1);

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags)?;
    db.busy_timeout(BUSY)?;
    keep_statements(&db)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
         PRAGMA cache_size = -262144; PRAGMA temp_store = MEMORY",
    )?;
    Ok(db)
}

/// Unless plans are stable, SQLite prepares a cached statement again for each value bound to it.
fn keep_statements(db: &Connection) -> Result<()> {
    db.set_prepared_statement_cache_capacity(64);
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(())
}

fn create_tables<P: Projection>(db: &Connection) -> Result<()> {
    db.execute_batch(SCHEMA)?;
    Ok(db.execute_batch(P::SCHEMA)?)
}

#[expect(clippy::cast_possible_truncation, reason = "any 32 bits of a hash will do")]
fn identity<P: Projection>(inode: u64, source: &str) -> i32 {
    mix(const { summarise(&[SCHEMA, P::SCHEMA]) ^ P::RULES } ^ summarise(&[source]), inode) as i32
}

/// Returns a number that differs after any edit to some texts.
pub const fn summarise(mut texts: &[&str]) -> u64 {
    let mut summary = 1;
    while let [text, later @ ..] = texts {
        let mut bytes = text.as_bytes();
        while let [byte, rest @ ..] = bytes {
            (summary, bytes) = ((summary ^ *byte as u64).wrapping_mul(0x0100_0000_01b3), rest);
        }
        texts = later;
    }
    summary
}
