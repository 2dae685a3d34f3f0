//! A ledger: its transactions, their index, and the lock that the writers on one machine share.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use rusqlite::{Connection, OptionalExtension};
use warrant_os::{Access, Draft, Stamp};

use crate::fill::{Projection, Taken};
use crate::follow::{Cursor, GLANCE, agrees, follow, pages};
use crate::index::Index;
use crate::log::{Log, Page, Row, Trouble, TroubleKind};
use crate::salvage::salvage;
use crate::scan::{Depth, Difference};
use crate::transaction::Transaction;
use crate::writer::Writer;
use crate::{Error, Result, folder};

/// Told how many files of how many have been read, when there are many.
pub type Progress<'a> = &'a dyn Fn(usize, usize);

/// Why an index may be behind its log.
#[derive(Clone, Debug)]
pub struct Staleness {
    pub trouble: Trouble,
    /// When this machine last reached the log.
    pub since: Option<SystemTime>,
}

/// The transactions in `ledger/` below one folder, or in a log, and their index in `local/`.
///
/// Any number of processes may use one ledger. Changing the index or the files takes a lock;
/// reading an index that is up to date does not.
pub struct Ledger<P> {
    pub(crate) files: PathBuf,
    pub(crate) local: PathBuf,
    projection: PhantomData<P>,
    pub(crate) index: Option<Index>,
    pub(crate) log: Option<Box<dyn Log>>,
    staleness: Option<Staleness>,
    /// When it last noted that it had reached the log.
    reached: Option<Instant>,
}

impl<P: Projection> Ledger<P> {
    /// Returns the ledger below `folder`. Nothing is read until it is used.
    pub fn at(folder: &Path, log: Option<Box<dyn Log>>) -> Self {
        let (files, local) = (folder.join("ledger"), folder.join("local"));
        Self {
            files,
            local,
            projection: PhantomData,
            index: None,
            log,
            staleness: None,
            reached: None,
        }
    }

    /// Brings the index up to date, unless [`staleness`](Self::staleness) then says why not.
    pub fn catch_up(&mut self, depth: Depth, progress: Progress<'_>) -> Result<()> {
        self.reopen()?;
        let current = match &self.index {
            Some(_) if depth == Depth::Everything => false,
            Some(index) if self.log.is_none() => {
                Difference::find(&index.db, &self.files, depth)?.is_empty()
            }
            Some(index) => {
                let cursor = Cursor::of(&index.db)?;
                self.page(cursor.number, 0)?
                    .is_none_or(|page| page.head == cursor.number && cursor.leads_to(&page))
            }
            None => false,
        };
        if current { self.refuse_newer() } else { self.lock(depth, progress)?.finish() }
    }

    pub fn staleness(&self) -> Option<&Staleness> {
        self.staleness.as_ref()
    }

    /// Asks the log, and returns `None` if that is away and the index will do.
    fn page(&mut self, after: i64, bytes: usize) -> Result<Option<Page>> {
        let (Some(log), mark) = (&self.log, self.local.join("reached")) else { return Ok(None) };
        match log.page(after, bytes) {
            Ok(page) => {
                if self.reached.is_none_or(|then| then.elapsed().as_secs() > 0) {
                    _ = File::create(mark).and_then(|file| file.set_modified(SystemTime::now()));
                    self.reached = Some(Instant::now());
                }
                self.staleness = None;
                Ok(Some(page))
            }
            Err(trouble)
                if trouble.kind == TroubleKind::Away
                    && !log.is_at_work()
                    && self.index.is_some()
                    && !self.is_in_memory() =>
            {
                let since = mark.metadata().and_then(|data| data.modified()).ok();
                self.staleness = Some(Staleness { trouble, since });
                Ok(None)
            }
            Err(trouble) => Err(trouble.into()),
        }
    }

    /// Returns one consistent view of the index, as of the last [`catch_up`](Self::catch_up).
    pub fn snapshot(&self) -> Result<rusqlite::Transaction<'_>> {
        Ok(self.db().unchecked_transaction()?)
    }

    /// Waits for other writers, and returns the right to change a ledger that is up to date.
    pub fn lock(&mut self, depth: Depth, progress: Progress<'_>) -> Result<Writer<'_, P>> {
        let lock = if self.is_in_memory() { None } else { Some(self.take_lock()?) };
        self.reopen()?;
        if self.log.is_some() {
            self.follow_log(depth, progress)
        } else {
            self.scan_folder(depth, progress)
        }?;
        let writer = Writer::new(self, lock);
        writer.ledger.refuse_newer()?;
        Ok(writer)
    }

    /// These two leave the index up to date, and in a transaction.
    fn scan_folder(&mut self, depth: Depth, progress: Progress<'_>) -> Result<()> {
        if let Some(index) = &self.index {
            let difference = Difference::find(&index.db, &self.files, depth)?;
            let arrivals = !difference.is_empty();
            let take = |db: &Connection| {
                Ok(difference.take_in::<P>(db, &self.files, progress)? == Taken::Done)
            };
            if index.learn(arrivals, take)? {
                return Ok(());
            }
        }
        self.index = None;
        self.index = Some(self.build(|db| {
            let everything = Difference::find(db, &self.files, Depth::Folders)?;
            everything.take_in::<P>(db, &self.files, progress).map(drop)
        })?);
        Ok(())
    }

    fn follow_log(&mut self, depth: Depth, progress: Progress<'_>) -> Result<()> {
        let cursor =
            self.index.as_ref().map(|index| Cursor::of(&index.db)).transpose()?.unwrap_or_default();
        let page = self.page(cursor.number, GLANCE)?;
        let log = self.log.as_deref().expect("it has a log");
        let is_doubted = depth == Depth::Everything && cursor.number > 0;
        let is_altered = is_doubted && !agrees(self.db(), log, cursor.number)?;
        let Some(page) = page else { return Ok(self.db().execute_batch("BEGIN IMMEDIATE")?) };
        cursor.is_past(&page).then(|| salvage(self.db(), log, &self.local)).transpose()?;
        let is_anew = is_altered || !cursor.leads_to(&page);
        if let Some(index) = self.index.as_ref().filter(|_| !is_anew) {
            return index
                .learn(page.head > cursor.number, |db| {
                    follow::<P>(db, log, page, progress).map(|()| true)
                })
                .map(drop);
        }
        let first = if is_anew { log.page(0, GLANCE)? } else { page };
        self.index = None;
        self.index = Some(self.build(|db| follow::<P>(db, log, first, progress))?);
        Ok(())
    }

    fn build(&self, fill: impl FnOnce(&Connection) -> Result<()>) -> Result<Index> {
        let index = Index::build::<P>(&self.index_path(), self.source(), fill)?;
        index.db.execute_batch("BEGIN IMMEDIATE")?;
        Ok(index)
    }

    fn source(&self) -> &str {
        self.log.as_ref().map_or("", |log| log.name())
    }

    /// Returns the ids of the files in `ledger/`, if those are only copies of a log's rows.
    pub fn copies(&self) -> Result<BTreeSet<String>> {
        if self.log.is_some() { crate::exchange::ids_in(&self.files) } else { Ok(BTreeSet::new()) }
    }

    /// Returns the ids of the rows of its log, if it has one, whose text passes a test.
    pub fn rows_where(&self, test: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let (Some(log), mut found) = (self.log.as_deref(), Vec::new()) else {
            return Ok(Vec::new());
        };
        pages(log, (0, log.page(0, Page::BULK)?), |rows| {
            found
                .extend(rows.into_iter().filter(|(_, row)| test(&row.text)).map(|(_, row)| row.id));
            Ok(true)
        })?;
        Ok(found)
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
        let probe = || self.draft(&vec![0; 1 << 20]).err();
        let cause = (matches!(error, Error::Index(_)) && error.is_unwritable()).then(probe);
        cause.flatten().map_or(error, Error::io("write", &self.local))
    }

    /// Returns a file that is whole and on disk, but not yet among the transactions.
    pub(crate) fn draft(&self, bytes: &[u8]) -> std::io::Result<Draft> {
        Draft::new(&self.local, Access::Usual)?.with(bytes)?.synced()
    }

    pub fn read(&self, id: &str) -> Result<Transaction> {
        let read = match &self.log {
            Some(log) => Row { id: id.into(), text: log.get(id)?.unwrap_or_default() }.decode(),
            None => folder::read(&self.files, id).1,
        };
        read.map_err(|fault| {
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
            self.index = Index::open::<P>(&path, self.source())?;
        }
        Ok(())
    }

    /// Waits for the other writers on this machine, and keeps them out until the file is dropped.
    pub fn take_lock(&self) -> Result<File> {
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
