//! A ledger: the folder, its index, and the lock that writers share.

use std::fs::{self, File};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension};

use crate::fill::{Projection, Taken};
use crate::index::Index;
use crate::scan::{Depth, Difference};
use crate::stamp::Stamp;
use crate::transaction::Transaction;
use crate::writer::Writer;
use crate::{Error, Result, folder};

/// Told how many files of how many have been read, when there are many.
pub type Progress<'a> = &'a dyn Fn(usize, usize);

/// The transactions in `ledger/` below one folder, and their index in `local/`.
///
/// Any number of processes may use one ledger. Changing the index or the files takes a lock;
/// reading an index that is up to date does not.
pub struct Ledger<P> {
    pub(crate) files: PathBuf,
    pub(crate) local: PathBuf,
    projection: PhantomData<P>,
    pub(crate) index: Option<Index>,
}

impl<P: Projection> Ledger<P> {
    /// Returns the ledger below `folder`. Nothing is read until it is used.
    pub fn at(folder: &Path) -> Self {
        let (files, local) = (folder.join("ledger"), folder.join("local"));
        Self { files, local, projection: PhantomData, index: None }
    }

    /// Brings the index up to date with the files.
    pub fn catch_up(&mut self, depth: Depth, progress: Progress<'_>) -> Result<()> {
        self.reopen()?;
        let current = match &self.index {
            Some(index) if depth != Depth::Everything => {
                Difference::find(&index.db, &self.files, depth)?.is_empty()
            }
            _ => false,
        };
        if current { self.refuse_newer() } else { self.lock(depth, progress)?.finish() }
    }

    /// Returns one consistent view of the index, as of the last [`catch_up`](Self::catch_up).
    pub fn snapshot(&self) -> Result<rusqlite::Transaction<'_>> {
        Ok(self.db().unchecked_transaction()?)
    }

    /// Waits for other writers, and returns the right to change a ledger that is up to date.
    pub fn lock(&mut self, depth: Depth, progress: Progress<'_>) -> Result<Writer<'_, P>> {
        let lock = if self.is_in_memory() { None } else { Some(self.take_lock()?) };
        self.reopen()?;
        if let Some(index) = &self.index {
            let db = &index.db;
            let difference = Difference::find(db, &self.files, depth)?;
            let arrivals = !difference.is_empty();
            db.execute_batch("BEGIN IMMEDIATE")?;
            match difference.take_in::<P>(db, &self.files, progress) {
                // What was learnt is kept even if the write that follows is refused.
                Ok(Taken::Done) if arrivals => db.execute_batch("COMMIT; BEGIN IMMEDIATE")?,
                Ok(Taken::Done) => {}
                Ok(Taken::Rewritten) => self.index = None,
                Err(error) => {
                    _ = db.execute_batch("ROLLBACK");
                    return Err(error);
                }
            }
        }
        if self.index.is_none() {
            self.index = Some(Index::build::<P>(&self.index_path(), |db| {
                let everything = Difference::find(db, &self.files, Depth::Folders)?;
                everything.take_in::<P>(db, &self.files, progress).map(drop)
            })?);
            self.db().execute_batch("BEGIN IMMEDIATE")?;
        }
        let writer = Writer::new(self, lock);
        writer.ledger.refuse_newer()?;
        Ok(writer)
    }

    /// Throws the index away. The next use builds it anew.
    pub fn discard_index(&mut self) -> Result<()> {
        self.index = None;
        let _lock = self.take_lock()?;
        Index::discard(&self.index_path())
    }

    /// Indexes in memory, for a folder that cannot be written, until [`detach`](Self::detach).
    pub fn index_in_memory(&mut self) -> Result<()> {
        self.index = Some(Index::in_memory::<P>()?);
        Ok(())
    }

    /// Returns whether the index holds this ledger's last write.
    pub fn is_current(&self) -> bool {
        self.index.is_some()
    }

    fn is_in_memory(&self) -> bool {
        self.index.as_ref().is_some_and(|index| index.inode.is_none())
    }

    /// Closes the index. The next use opens the one on disk.
    pub fn detach(&mut self) {
        self.index = None;
    }

    /// Returns the system's own word for why the index cannot be written, which SQLite withholds.
    pub fn explain(&self, error: Error) -> Error {
        let probe = || folder::Draft::write(&self.local, &vec![0; 1 << 20]).err();
        let cause = (matches!(error, Error::Index(_)) && error.is_unwritable()).then(probe);
        cause.flatten().map_or(error, Error::io("write", &self.local))
    }

    /// Reads a transaction from its file.
    pub fn read(&self, id: &str) -> Result<Transaction> {
        folder::read(&self.files, id).1.map_err(|fault| {
            Error::io("read", &folder::file_of(&self.files, id))(std::io::Error::other(fault))
        })
    }

    pub(crate) fn db(&self) -> &Connection {
        &self.index.as_ref().expect("the ledger has caught up").db
    }

    pub(crate) fn index_path(&self) -> PathBuf {
        self.local.join("index.db")
    }

    /// Follows the index file, which anyone may delete or replace at any time.
    fn reopen(&mut self) -> Result<()> {
        let path = self.index_path();
        let in_place = |inode| Stamp::of(&path).is_ok_and(|now| now.inode == inode && now.size > 0);
        if !self.index.as_ref().is_some_and(|index| index.inode.is_none_or(in_place)) {
            self.index = None;
            self.index = Index::open::<P>(&path)?;
        }
        Ok(())
    }

    fn take_lock(&self) -> Result<File> {
        let path = self.local.join("lock");
        let open = || File::options().append(true).create(true).open(&path);
        let file = open().or_else(|_| {
            fs::create_dir_all(&self.local)?;
            open()
        });
        file.and_then(|file| file.lock().map(|()| file)).map_err(Error::io("write", &self.local))
    }

    fn refuse_newer(&self) -> Result<()> {
        let newer = self
            .db()
            .prepare_cached("SELECT id, newer FROM faults WHERE newer")?
            .query_row([], |row| row.try_into())
            .optional()?;
        newer.map_or(Ok(()), |(id, format)| Err(Error::NewerFormat { id, format }))
    }
}
