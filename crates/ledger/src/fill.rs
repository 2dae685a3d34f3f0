//! Taking transactions into the index and out of it, and telling the projection.

use std::path::Path;
use std::sync::mpsc;

use rusqlite::{Connection, OptionalExtension, params};

use crate::history::Version;
use crate::ledger::Progress;
use crate::scan::{Difference, Known};
use crate::transaction::{Fault, Transaction};
use crate::{Result, folder};

/// The projection is told of arrivals once there are at least this many bytes of them.
const BATCH_BYTES: usize = 3 << 20;

/// Tables derived from the versions of records, and kept in step with them.
pub trait Projection {
    /// What it needs of one version.
    type Parsed: Send;

    /// Creates the tables.
    const SCHEMA: &'static str;
    /// Differs whenever the tables would be filled differently. The index is then built anew.
    const RULES: u64;

    /// Reads a version, which has no row yet. A failure makes its whole transaction a fault.
    fn parse(version: &Version) -> Result<Self::Parsed, String>;

    fn apply(db: &Connection, batch: Batch<Self::Parsed>) -> Result<()>;
}

/// A difference that the `versions` table already shows and the projection does not yet.
pub struct Batch<T> {
    pub arrived: Vec<(Version, T)>,
    /// Ids of records that lost a version.
    pub departed: Vec<String>,
}

/// What taking a difference in came to.
#[derive(PartialEq)]
pub(crate) enum Taken {
    Done,
    /// A transaction has new content. Its old text must not linger in the index's free pages.
    Rewritten,
}

/// A transaction as the index stores it. Making one needs no database, so another thread can.
pub(crate) struct Rows<T> {
    id: String,
    fingerprint: i64,
    time: i64,
    versions: Vec<(Version, T)>,
}

impl<T> Rows<T> {
    pub fn of<P: Projection<Parsed = T>>(transaction: &Transaction) -> Result<Self, Fault> {
        let time = transaction.time.as_microsecond();
        let versions = transaction.changes.iter().zip(time..).map(|(change, time)| {
            let version = Version {
                row: 0,
                record: change.id.clone(),
                kind: change.kind.clone(),
                transaction: transaction.id.clone(),
                time,
                actor: transaction.actor.clone(),
                revises: change.revises.clone(),
                why: change.why.clone(),
                fields: serde_json::to_string(&change.fields).expect("fields are plain JSON"),
            };
            P::parse(&version).map(|parsed| (version, parsed)).map_err(Fault::Damaged)
        });
        let (id, fingerprint) = (transaction.id.clone(), transaction.fingerprint());
        Ok(Self { id, fingerprint, time, versions: versions.collect::<Result<_, _>>()? })
    }
}

/// A file's stamp, and what it holds.
type Read<T> = (i64, Result<Rows<T>, Fault>);

impl Difference {
    /// Brings the index up to date. The caller holds the lock and a transaction.
    pub fn take_in<P: Projection>(
        self,
        db: &Connection,
        ledger: &Path,
        progress: Progress<'_>,
    ) -> Result<Taken> {
        for path in &self.settled {
            db.prepare_cached("UPDATE folders SET settled = 1 WHERE path = ?")?.execute([path])?;
        }
        if self.is_empty() {
            return Ok(Taken::Done);
        }
        for (path, now) in &self.folders {
            match now {
                Some(now) => db
                    .prepare_cached("REPLACE INTO folders VALUES(?, ?, ?, ?, ?)")?
                    .execute(params![path, now.stamp, now.names, now.settled, now.files])?,
                None => db.prepare_cached("DELETE FROM folders WHERE path = ?")?.execute([path])?,
            };
        }
        let mut filler = Filler::<P>::new(db)?;
        self.gone.iter().try_for_each(|id| filler.remove(id))?;
        let total = self.read.len();
        let taken = std::thread::scope(|threads| {
            let (sender, chunks) = mpsc::sync_channel(16);
            let read = || read_ahead::<P>(ledger, &self.read, sender);
            if total < 16 {
                read();
            } else {
                threads.spawn(read);
            }
            let files = self.read.iter().zip(chunks.into_iter().flatten());
            for (done, ((id, known), read)) in files.enumerate() {
                if done % 1024 == 1023 {
                    progress(done, total);
                }
                if filler.take(id, *known, read)? == Taken::Rewritten {
                    return Ok(Taken::Rewritten);
                }
            }
            filler.flush().map(|()| Taken::Done)
        });
        progress(total, total);
        taken
    }
}

/// Reads files in order, in chunks of a bounded number of records, until nobody listens.
#[expect(clippy::needless_pass_by_value, reason = "dropping the sender ends the stream")]
fn read_ahead<P: Projection>(
    ledger: &Path,
    files: &[(String, Option<Known>)],
    sender: mpsc::SyncSender<Vec<Read<P::Parsed>>>,
) {
    let (mut chunk, mut records) = (Vec::new(), 0);
    for (id, _) in files {
        let (stamp, read) = folder::read(ledger, id);
        records += read.as_ref().map_or(1, |read| read.changes.len());
        chunk.push((stamp, read.and_then(|transaction| Rows::of::<P>(&transaction))));
        if records >= 512 {
            records = 0;
            if sender.send(std::mem::take(&mut chunk)).is_err() {
                return;
            }
        }
    }
    _ = sender.send(chunk);
}

/// Adds and removes transactions, and passes the difference on in batches of bounded size.
pub(crate) struct Filler<'a, P: Projection> {
    db: &'a Connection,
    arrived: Vec<(Version, P::Parsed)>,
    departed: Vec<String>,
    bytes: usize,
    next_row: i64,
    latest: i64,
}

impl<'a, P: Projection> Filler<'a, P> {
    pub fn new(db: &'a Connection) -> Result<Self> {
        let (next_row, latest) = db
            .prepare_cached("SELECT next_row, latest FROM state")?
            .query_row([], |row| row.try_into())?;
        Ok(Self { db, arrived: Vec::new(), departed: Vec::new(), bytes: 0, next_row, latest })
    }

    /// Takes in a file that was read, in place of what the index had of it.
    fn take(&mut self, id: &str, known: Option<Known>, read: Read<P::Parsed>) -> Result<Taken> {
        match (known.and_then(|known| known.fingerprint), read) {
            (Some(old), (stamp, Ok(rows))) if old == rows.fingerprint => {
                let sql = "UPDATE transactions SET stamp = ?1 WHERE id = ?2 AND stamp != ?1";
                self.db.prepare_cached(sql)?.execute((stamp, id))?;
            }
            (Some(_), (_, Ok(_))) => return Ok(Taken::Rewritten),
            (_, (stamp, read)) => {
                known.map_or(Ok(()), |_| self.remove(id))?;
                match read {
                    Ok(rows) => self.add(rows, stamp)?,
                    Err(fault) => self.add_fault(id, stamp, &fault)?,
                }
            }
        }
        Ok(Taken::Done)
    }

    pub fn add(&mut self, rows: Rows<P::Parsed>, stamp: i64) -> Result<()> {
        let count = rows.versions.len();
        self.db
            .prepare_cached("INSERT INTO transactions VALUES(?, ?, ?, ?, ?, ?)")?
            .execute(params![rows.id, stamp, rows.fingerprint, rows.time, self.next_row, count])?;
        let mut insert =
            self.db.prepare_cached("INSERT INTO versions VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (mut new, parsed) in rows.versions {
            new.row = self.next_row;
            self.next_row += 1;
            self.latest = self.latest.max(new.time);
            self.bytes += new.fields.len() + 1024;
            let Version { row, record, kind, transaction, time, actor, why, fields, .. } = &new;
            let revises = new.revises.join(" ");
            insert.execute((row, record, kind, transaction, time, actor, revises, why, fields))?;
            self.arrived.push((new, parsed));
        }
        // A batch is inserted in order, so in a large index a larger one touches fewer pages a row.
        let limit =
            usize::try_from(self.next_row * 40).unwrap_or(0).clamp(BATCH_BYTES, 16 * BATCH_BYTES);
        if self.bytes > limit { self.flush() } else { Ok(()) }
    }

    pub fn add_fault(&self, id: &str, stamp: i64, fault: &Fault) -> Result<()> {
        let newer = match fault {
            Fault::Newer(format) => Some(i64::try_from(*format).unwrap_or(i64::MAX)),
            Fault::Damaged(_) => None,
        };
        let mut insert = self.db.prepare_cached("INSERT INTO faults VALUES(?, ?, ?, ?)")?;
        insert.execute((id, stamp, newer, fault.to_string()))?;
        Ok(())
    }

    /// Removes a transaction or fault, if the index has one of this id.
    fn remove(&mut self, id: &str) -> Result<()> {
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
            self.departed.push(record?);
        }
        self.db.prepare_cached("UPDATE state SET departures = 1")?.execute([])?;
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.arrived.is_empty() && self.departed.is_empty() {
            return Ok(());
        }
        self.bytes = 0;
        let mut update = self.db.prepare_cached("UPDATE state SET next_row = ?, latest = ?")?;
        update.execute((self.next_row, self.latest))?;
        let (arrived, departed) =
            (std::mem::take(&mut self.arrived), std::mem::take(&mut self.departed));
        P::apply(self.db, Batch { arrived, departed })
    }
}
