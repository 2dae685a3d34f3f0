//! Adding transactions, under the lock.

use std::fs::{self, File};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use crate::fill::{Filler, Projection, Rows};
use crate::folder::{self, Draft, FOLDER_SIZE, name_key};
use crate::index::Index;
use crate::ledger::Ledger;
use crate::stamp::Stamp;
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
    _lock: Option<File>,
}

impl<'a, P: Projection> Writer<'a, P> {
    pub(crate) fn new(ledger: &'a mut Ledger<P>, lock: Option<File>) -> Self {
        Self { ledger, staged: Vec::new(), _lock: lock }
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
        let draft = self.draft(&transaction)?;
        let mut filler = Filler::<P>::new(self.db())?;
        let rows =
            Rows::of::<P>(&transaction).map_err(|fault| Error::Unreadable(fault.to_string()))?;
        filler.add(rows, draft.stamp.portable_key())?;
        filler.flush()?;
        self.staged.push((id.clone(), draft));
        Ok(id)
    }

    /// Writes, at once, a transaction that was made elsewhere. The next scan indexes it.
    pub fn adopt(&self, transaction: &Transaction) -> Result<()> {
        let target = folder::file_of(&self.ledger.files, &transaction.id);
        self.draft(transaction)?.publish(&target).map_err(Error::io("write", &target))
    }

    /// Writes what was staged, and returns once it is on disk.
    pub fn finish(mut self) -> Result<()> {
        let wrote = !self.staged.is_empty();
        let mut noted = Ok(());
        let mut targets = Vec::new();
        for (id, draft) in std::mem::take(&mut self.staged) {
            let target = folder::file_of(&self.ledger.files, &id);
            let published = draft.publish(&target).map_err(Error::io("write", &target));
            targets.push(target);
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
    /// holds their old text.
    pub fn rewrite(mut self, edited: Vec<Transaction>) -> Result<()> {
        for mut transaction in edited {
            transaction.seal();
            let draft = self.draft(&transaction)?;
            self.staged.push((transaction.id, draft));
        }
        for (id, draft) in std::mem::take(&mut self.staged) {
            let target = folder::file_of(&self.ledger.files, &id);
            draft.publish(&target).map_err(Error::io("write", &target))?;
        }
        self.ledger.index = None;
        folder::sweep(&self.ledger.local);
        Index::discard(&self.ledger.index_path())
    }

    fn draft(&self, transaction: &Transaction) -> Result<Draft> {
        if let Some(change) = transaction.changes.iter().find(|change| change.is_too_deep()) {
            return Err(Error::Unreadable(format!("{} nests deeper than {MAX_DEPTH}", change.id)));
        }
        let bytes = transaction.encode();
        if bytes.len() > MAX_TRANSACTION_BYTES {
            return Err(Error::TooLarge(bytes.len()));
        }
        Draft::write(&self.ledger.local, &bytes).map_err(Error::io("write", &self.ledger.files))
    }

    /// Returns the month's last folder, or the next one when that is full.
    fn folder_for(&self, month: &str) -> Result<String> {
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

impl<P: Projection> Drop for Writer<'_, P> {
    fn drop(&mut self) {
        if let Some(index) = self.ledger.index.as_ref().filter(|index| !index.db.is_autocommit()) {
            _ = index.db.execute_batch("ROLLBACK");
        }
    }
}
