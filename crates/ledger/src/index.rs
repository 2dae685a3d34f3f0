//! The SQLite file: its tables, and opening, replacing and filling it.

use std::fs;
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use crate::history::Version;
use crate::stamp::{Stamp, mix};
use crate::transaction::{Fault, Transaction};
use crate::{Error, Result};

const SCHEMA: &str = "
CREATE TABLE state(next_row, latest, departures);
INSERT INTO state VALUES(1, 0, 1);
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

/// Tables derived from the versions of records, kept in step with them.
#[derive(Clone, Copy)]
pub struct Projection {
    /// Creates the tables. An index made with other text is built anew, so a comment in it can
    /// mark a change of rules.
    pub schema: &'static str,
    pub apply: fn(&Connection, Batch) -> Result<()>,
}

/// A difference that the `versions` table already shows and the projection does not yet.
#[derive(Default)]
pub struct Batch {
    pub arrived: Vec<Version>,
    /// Ids of records that lost a version.
    pub departed: Vec<String>,
}

/// An open index, and the file that it was opened on.
pub(crate) struct Index {
    pub db: Connection,
    /// `None` for an index in memory.
    pub inode: Option<u64>,
}

impl Index {
    /// Opens the index, unless it is absent, of another schema, or was not built in this place.
    /// The last keeps a repository from shipping an index that says what its ledger does not.
    pub fn open(path: &Path, projection: Projection) -> Result<Option<Self>> {
        let Some(stamp) = Stamp::of(path).ok().filter(|stamp| stamp.size > 0) else {
            return Ok(None);
        };
        let db = connect(path, OpenFlags::empty())?;
        let found: i32 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        let fits = found == identity(projection, stamp.inode);
        Ok(fits.then_some(Self { db, inode: Some(stamp.inode) }))
    }

    /// Replaces whatever is at `path` with an index that `fill` has filled. Needs the write lock.
    pub fn build(
        path: &Path,
        projection: Projection,
        fill: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<Self> {
        let draft = path.with_extension("new");
        Self::discard(path)?;
        Self::discard(&draft)?;
        let built = || {
            let db = connect(&draft, OpenFlags::SQLITE_OPEN_CREATE)?;
            let inode = Stamp::of(&draft).map_err(Error::io("read", &draft))?.inode;
            db.execute_batch("PRAGMA journal_mode = OFF; BEGIN")?;
            create_tables(&db, projection)?;
            fill(&db)?;
            db.pragma_update(None, "user_version", identity(projection, inode))?;
            db.execute_batch("COMMIT; PRAGMA journal_mode = WAL")?;
            drop(db);
            fs::rename(&draft, path).map_err(Error::io("write", path))?;
            Ok(Self { db: connect(path, OpenFlags::empty())?, inode: Some(inode) })
        };
        built().inspect_err(|_| _ = Self::discard(&draft))
    }

    pub fn in_memory(projection: Projection) -> Result<Self> {
        let db = Connection::open_in_memory()?;
        db.set_prepared_statement_cache_capacity(64);
        create_tables(&db, projection)?;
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
    db.set_prepared_statement_cache_capacity(64);
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
         PRAGMA cache_size = -262144; PRAGMA temp_store = MEMORY",
    )?;
    Ok(db)
}

fn create_tables(db: &Connection, projection: Projection) -> Result<()> {
    db.execute_batch(SCHEMA)?;
    Ok(db.execute_batch(projection.schema)?)
}

#[expect(clippy::cast_possible_truncation, reason = "any 32 bits of a hash will do")]
fn identity(projection: Projection, inode: u64) -> i32 {
    let text = SCHEMA.bytes().chain(projection.schema.bytes());
    mix(text.map(u64::from).fold(0, mix), inode) as i32
}

/// A transaction as the index stores it. Making one needs no database, so another thread can.
pub(crate) struct Rows {
    pub id: String,
    pub fingerprint: i64,
    time: i64,
    versions: Vec<Version>,
}

impl From<&Transaction> for Rows {
    fn from(transaction: &Transaction) -> Self {
        let time = transaction.time.as_microsecond();
        let versions = transaction.changes.iter().zip(time..).map(|(change, time)| Version {
            row: 0,
            record: change.id.clone(),
            kind: change.kind.clone(),
            transaction: transaction.id.clone(),
            time,
            actor: transaction.actor.clone(),
            revises: change.revises.clone(),
            why: change.why.clone(),
            fields: serde_json::to_string(&change.fields).expect("fields are plain JSON"),
        });
        let (id, fingerprint) = (transaction.id.clone(), transaction.fingerprint());
        Self { id, fingerprint, time, versions: versions.collect() }
    }
}

/// Adds and removes transactions, and passes the difference on in batches of bounded size.
pub(crate) struct Filler<'a> {
    db: &'a Connection,
    projection: Projection,
    batch: Batch,
    bytes: usize,
    next_row: i64,
    latest: i64,
}

impl<'a> Filler<'a> {
    pub fn new(db: &'a Connection, projection: Projection) -> Result<Self> {
        let (next_row, latest) = db
            .prepare_cached("SELECT next_row, latest FROM state")?
            .query_row([], |row| row.try_into())?;
        Ok(Self { db, projection, batch: Batch::default(), bytes: 0, next_row, latest })
    }

    pub fn add(&mut self, rows: Rows, stamp: i64) -> Result<()> {
        let count = rows.versions.len();
        self.db
            .prepare_cached("INSERT INTO transactions VALUES(?, ?, ?, ?, ?, ?)")?
            .execute(params![rows.id, stamp, rows.fingerprint, rows.time, self.next_row, count])?;
        let mut insert =
            self.db.prepare_cached("INSERT INTO versions VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for mut new in rows.versions {
            new.row = self.next_row;
            self.next_row += 1;
            self.latest = self.latest.max(new.time);
            self.bytes += new.fields.len() + 1024;
            let Version { row, record, kind, transaction, time, actor, why, fields, .. } = &new;
            let revises = new.revises.join(" ");
            insert.execute((row, record, kind, transaction, time, actor, revises, why, fields))?;
            self.batch.arrived.push(new);
        }
        if self.bytes > 16 << 20 { self.flush() } else { Ok(()) }
    }

    pub fn add_fault(&self, id: &str, stamp: i64, fault: &Fault) -> Result<()> {
        let newer =
            if let Fault::Newer(format) = fault { i64::try_from(*format).ok() } else { None };
        let mut insert = self.db.prepare_cached("INSERT INTO faults VALUES(?, ?, ?, ?)")?;
        insert.execute((id, stamp, newer, fault.to_string()))?;
        Ok(())
    }

    /// Removes a transaction or fault, if the index has one of this id.
    pub fn remove(&mut self, id: &str) -> Result<()> {
        self.db.prepare_cached("DELETE FROM faults WHERE id = ?")?.execute([id])?;
        let rows: Option<(i64, i64)> = self
            .db
            .prepare_cached("DELETE FROM transactions WHERE id = ? RETURNING first_row, rows")?
            .query_row([id], |row| row.try_into())
            .optional()?;
        let Some(rows) = rows else { return Ok(()) };
        let mut delete = self.db.prepare_cached(
            "DELETE FROM versions WHERE row >= ?1 AND row < ?1 + ?2 RETURNING record",
        )?;
        for record in delete.query_map(rows, |row| row.get(0))? {
            self.batch.departed.push(record?);
        }
        self.db.prepare_cached("UPDATE state SET departures = 1")?.execute([])?;
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.batch.arrived.is_empty() && self.batch.departed.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        let mut update = self.db.prepare_cached("UPDATE state SET next_row = ?, latest = ?")?;
        update.execute((self.next_row, self.latest))?;
        (self.projection.apply)(self.db, std::mem::take(&mut self.batch))
    }
}
