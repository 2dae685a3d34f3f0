//! Adding transactions, under the lock.

use std::cell::RefCell;
use std::fs::{self, File};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use warrant_os::{Draft, Stamp};

use crate::fill::{Filler, Projection, Rows};
use crate::folder::{self, FOLDER_SIZE, name_key};
use crate::follow::Cursor;
use crate::index::Index;
use crate::ledger::Ledger;
use crate::log::{Addition, Page, Row};
use crate::transaction::{Change, MAX_DEPTH, MAX_TRANSACTION_BYTES, Transaction, random_name};
use crate::{Error, Result};

/// The sole right to change a ledger and its index.
///
/// A staged transaction shows in [`db`](Self::db), so its effect can be judged before it is
/// written. Dropping the writer leaves nothing.
#[must_use]
pub struct Writer<'a, P: Projection> {
    pub(crate) ledger: &'a mut Ledger<P>,
    staged: Vec<(String, Draft)>,
    /// For a log: what has been staged, and what has been adopted, with its size.
    rows: Vec<Row>,
    adopted: RefCell<(Vec<Row>, usize)>,
    began: Instant,
    _lock: Option<File>,
}

impl<'a, P: Projection> Writer<'a, P> {
    pub(crate) fn new(ledger: &'a mut Ledger<P>, lock: Option<File>) -> Self {
        let (staged, rows, adopted) = Default::default();
        Self { ledger, staged, rows, adopted, began: Instant::now(), _lock: lock }
    }

    pub fn db(&self) -> &Connection {
        self.ledger.db()
    }

    pub fn ledger(&self) -> &Ledger<P> {
        self.ledger
    }

    /// Stages a new transaction, dated after all that this index has seen, and returns its id.
    pub fn stage(&mut self, actor: &str, now: Timestamp, changes: Vec<Change>) -> Result<String> {
        let latest: i64 = self
            .db()
            .prepare_cached("SELECT latest FROM state")?
            .query_row([], |row| row.get(0))?;
        let time = Timestamp::from_microsecond(now.as_microsecond().max(latest + 1)).unwrap_or(now);
        let folder = self.folder_for(&time.strftime("%Y-%m").to_string())?;
        let id = format!("{folder}/{}-{}", time.strftime("%dT%H%M%S%3f"), random_name());
        let transaction = Transaction::new(id.clone(), time, actor.to_owned(), changes);
        let (bytes, mut stamp) = (encoded(&transaction)?, 0);
        if self.ledger.log.is_some() {
            self.rows.push(Row::of(&transaction, bytes));
        } else {
            let draft = self.draft(&bytes)?;
            stamp = draft.stamp().map_err(Error::io("write", &self.ledger.files))?.portable_key();
            self.staged.push((id.clone(), draft));
        }
        let mut filler = Filler::<P>::new(self.db())?;
        let rows =
            Rows::of::<P>(&transaction).map_err(|fault| Error::Unreadable(fault.to_string()))?;
        filler.add(rows, stamp)?;
        filler.flush().map(|()| id)
    }

    /// Writes a transaction that was made elsewhere, at the latest when this writer finishes. The
    /// next use of the ledger indexes it.
    pub fn adopt(&self, transaction: &Transaction) -> Result<()> {
        let bytes = encoded(transaction)?;
        if self.ledger.log.is_none() {
            return self.publish(&transaction.id, self.draft(&bytes)?);
        }
        let is_full = {
            let (rows, size) = &mut *self.adopted.borrow_mut();
            *size += bytes.len();
            rows.push(Row::of(transaction, bytes));
            *size > Page::BULK
        };
        if is_full { self.send_adopted() } else { Ok(()) }
    }

    fn send_adopted(&self) -> Result<()> {
        let (new, _) = self.adopted.take();
        let log = self.ledger.log.as_ref().filter(|_| !new.is_empty());
        log.map(|log| log.add(Addition { new: &new, ..Addition::default() })).transpose()?;
        Ok(())
    }

    /// Adds what was staged to the log, unless that has grown since the index caught up.
    fn send(&self, edited: &[Row]) -> Result<()> {
        let Some(log) = self.ledger.log.as_ref().filter(|_| !self.rows.is_empty()) else {
            return Ok(());
        };
        let after = Some(Cursor::of(self.db())?.number);
        Cursor::pass(self.db(), &self.rows)?;
        let turn = Duration::from_millis(100) + 3 * self.began.elapsed();
        log.add(Addition { new: &self.rows, edited, after, turn })?
            .then_some(())
            .ok_or(Error::Overtaken)
    }

    /// Writes what was staged, and returns once it is on disk.
    pub fn finish(mut self) -> Result<()> {
        self.send(&[]).and_then(|()| self.send_adopted())?;
        let wrote = !self.staged.is_empty() || !self.rows.is_empty();
        let mut noted = Ok(());
        let mut targets = Vec::new();
        for (id, draft) in std::mem::take(&mut self.staged) {
            let published = self.publish(&id, draft);
            targets.push(folder::file_of(&self.ledger.files, &id));
            published.inspect_err(|_| targets.iter().for_each(|file| _ = fs::remove_file(file)))?;
            noted = noted.and_then(|()| self.note_arrival(&id));
        }
        let committed = noted.and_then(|()| Ok(self.db().execute_batch("COMMIT")?));
        if let (Ok(()), Some(index)) = (&committed, &self.ledger.index) {
            index.trim_log(&self.ledger.index_path());
        }
        if committed.is_err() {
            self.ledger.index = None;
        }
        // Once the file is there the write has happened, and the index can learn of it later.
        if wrote { Ok(()) } else { committed }
    }

    /// Finishes, then replaces transactions with edited copies, and destroys the index, which
    /// holds their old text. Beside a log, the folder may have copies, which are replaced too.
    pub fn rewrite(mut self, edited: Vec<Transaction>) -> Result<()> {
        let mut rows = Vec::new();
        for mut transaction in edited {
            transaction.seal();
            let bytes = encoded(&transaction)?;
            if folder::file_of(&self.ledger.files, &transaction.id).exists() {
                self.staged.push((transaction.id.clone(), self.draft(&bytes)?));
            }
            rows.push(Row::of(&transaction, bytes));
        }
        self.send(&rows)?;
        for (id, draft) in std::mem::take(&mut self.staged) {
            self.publish(&id, draft)?;
        }
        self.ledger.index = None;
        Draft::sweep(&self.ledger.local);
        Index::discard(&self.ledger.index_path())
    }

    fn draft(&self, bytes: &[u8]) -> Result<Draft> {
        self.ledger.draft(bytes).map_err(Error::io("write", &self.ledger.files))
    }

    fn publish(&self, id: &str, draft: Draft) -> Result<()> {
        let target = folder::file_of(&self.ledger.files, id);
        draft.publish(&target).map_err(Error::io("write", &target))
    }

    /// Returns the month's last folder, or the next one when that is full.
    fn folder_for(&self, month: &str) -> Result<String> {
        if self.ledger.log.is_some() {
            let count = usize::try_from(Cursor::of(self.db())?.number).unwrap_or(0);
            return Ok(format!("{month}/{:04}", count / FOLDER_SIZE));
        }
        let last: Option<(String, usize)> = self
            .db()
            .prepare_cached(
                "SELECT path, files FROM folders WHERE path > ?1 || '/' AND path < ?1 || '/:'
                 ORDER BY path DESC LIMIT 1",
            )?
            .query_row([month], |row| row.try_into())
            .optional()?;
        let number = last.map_or(0, |(path, files)| {
            let number = path.split('/').nth(1).and_then(|name| name.parse().ok());
            number.unwrap_or(0_u64) + u64::from(files >= FOLDER_SIZE)
        });
        Ok(format!("{month}/{number:04}"))
    }

    /// Records the folder's new stamp, so that the next scan need not look at each of its files.
    /// It is left unsettled: that scan compares the names, and so sees what else arrived meanwhile.
    fn note_arrival(&self, id: &str) -> Result<()> {
        let (folder, name) = id.rsplit_once('/').unwrap_or_default();
        let path = self.ledger.files.join(folder);
        let stamp = Stamp::of(&path).map_err(Error::io("read", &path))?;
        let mut update = self.db().prepare_cached(
            "INSERT INTO folders VALUES(?1, ?2, ?3, 0, 1) ON CONFLICT DO UPDATE
             SET stamp = ?2, names = (names | ?3) & ~(names & ?3), settled = 0, files = files + 1",
        )?;
        update.execute((folder, stamp.key(), name_key(format!("{name}.json").as_bytes())))?;
        Ok(())
    }
}

fn encoded(transaction: &Transaction) -> Result<Vec<u8>> {
    if let Some(change) = transaction.changes.iter().find(|change| change.is_too_deep()) {
        return Err(Error::Unreadable(format!("{} nests deeper than {MAX_DEPTH}", change.id)));
    }
    let bytes = transaction.encode();
    if bytes.len() > MAX_TRANSACTION_BYTES { Err(Error::TooLarge(bytes.len())) } else { Ok(bytes) }
}

impl<P: Projection> Drop for Writer<'_, P> {
    fn drop(&mut self) {
        if let Some(index) = self.ledger.index.as_ref().filter(|index| !index.db.is_autocommit()) {
            _ = index.db.execute_batch("ROLLBACK");
        }
    }
}
