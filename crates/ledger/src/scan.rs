//! Finding what differs between the folder and the index.
//!
//! Adding, removing or replacing a file changes its folder's stamp, so one `stat` a folder tells
//! that nothing happened. Only a file that is edited in place needs a deeper look.

use std::path::Path;

use foldhash::HashMap;
use rusqlite::Connection;
use warrant_os::Stamp;

use crate::Result;
use crate::folder::Listing;

/// How many of the newest files [`Depth::Recent`] looks at.
const RECENT: usize = 250;

/// How hard to look for changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// One `stat` a folder.
    Folders,
    /// Also one `stat` on each of the newest few hundred files.
    Recent,
    /// Read and verify every file.
    Everything,
}

/// What differs.
#[derive(Default)]
pub(crate) struct Difference {
    /// Folders that changed, with how each is now. `None` is one that is gone.
    pub folders: Vec<(String, Option<Folder>)>,
    /// Ids of files to read, sorted, with what the index has of each.
    pub read: Vec<(String, Option<Known>)>,
    pub gone: Vec<String>,
    /// Folders whose names are as recorded and whose stamps can now be trusted alone.
    pub settled: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Folder {
    pub stamp: i64,
    pub names: i64,
    pub settled: bool,
    pub files: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Known {
    stamp: i64,
    /// `None` for a file that was no sound transaction.
    pub fingerprint: Option<i64>,
}

impl Difference {
    pub fn find(db: &Connection, ledger: &Path, depth: Depth) -> Result<Self> {
        let base = warrant_os::Folder::open(ledger).ok();
        let mut scan = Scan { db, ledger, base, depth, found: Self::default() };
        let mut pending = scan.changed_folders()?;
        if depth == Depth::Recent {
            pending.extend(scan.folders_with_recent_edits()?);
            pending.sort_unstable();
            pending.dedup();
        }
        while let Some(path) = pending.pop() {
            pending.extend(scan.compare(path)?);
        }
        scan.found.read.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(scan.found)
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }
}

struct Scan<'a> {
    db: &'a Connection,
    ledger: &'a Path,
    /// The ledger's folder, unless there is none yet.
    base: Option<warrant_os::Folder>,
    depth: Depth,
    found: Difference,
}

impl Scan<'_> {
    fn stamp(&self, path: &str) -> Option<Stamp> {
        let path = if path.is_empty() { "." } else { path };
        self.base.as_ref()?.stamp(path).ok()
    }

    fn has_stamp(&self, id: &str, recorded: i64) -> bool {
        self.stamp(&format!("{id}.json")).map(Stamp::portable_key) == Some(recorded)
    }

    fn changed_folders(&mut self) -> Result<Vec<String>> {
        let (mut changed, mut has_root) = (Vec::new(), false);
        let mut query =
            self.db.prepare_cached("SELECT path, stamp, settled, names FROM folders")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let path = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
            has_root |= path.is_empty();
            let recorded: i64 = row.get(1)?;
            let same = self.stamp(path).filter(|stamp| stamp.key() == recorded);
            match same.filter(|_| self.depth != Depth::Everything) {
                None => changed.push(path.to_owned()),
                Some(_) if row.get(2)? => {}
                Some(stamp) => {
                    let settled = stamp.is_settled();
                    if Listing::key_of(&self.ledger.join(path)) != Some(row.get(3)?) {
                        changed.push(path.to_owned());
                    } else if settled {
                        self.found.settled.push(path.to_owned());
                    }
                }
            }
        }
        changed.extend((!has_root && self.base.is_some()).then(String::new));
        Ok(changed)
    }

    fn folders_with_recent_edits(&self) -> Result<Vec<String>> {
        let mut query = self.db.prepare_cached(
            "SELECT * FROM (SELECT id, stamp FROM transactions ORDER BY id DESC LIMIT ?)
             UNION ALL SELECT id, stamp FROM faults",
        )?;
        let mut folders = Vec::new();
        for row in query.query_map([RECENT], |row| row.try_into())? {
            let (id, stamp): (String, i64) = row?;
            if !self.has_stamp(&id, stamp) {
                folders.push(id.rsplit_once('/').unwrap_or_default().0.to_owned());
            }
        }
        Ok(folders)
    }

    /// Compares one folder's files with the index, and returns the new folders in it.
    fn compare(&mut self, path: String) -> Result<Vec<String>> {
        let stamp = self.stamp(&path).filter(|stamp| stamp.is_folder());
        let settled = stamp.is_some_and(Stamp::is_settled);
        let listing = stamp.map(|_| Listing::read(&self.ledger.join(&path))).transpose()?;
        let listing = listing.unwrap_or_default();
        let mut known = self.known_files(&path)?;
        for id in listing.files.iter().map(|name| join(&path, name)) {
            let known = known.remove(&id);
            let is_same = |known: Known| self.has_stamp(&id, known.stamp);
            if self.depth == Depth::Everything || !known.is_some_and(is_same) {
                self.found.read.push((id, known));
            }
        }
        self.found.gone.extend(known.into_keys());
        let mut is_known = self.db.prepare_cached("SELECT 1 FROM folders WHERE path = ?")?;
        let mut new = Vec::new();
        for below in listing.folders.iter().map(|name| join(&path, name)) {
            new.extend((!is_known.exists([&below])?).then_some(below));
        }
        let (names, files) = (listing.key, listing.files.len());
        let now = stamp.map(|stamp| Folder { stamp: stamp.key(), names, settled, files });
        self.found.folders.push((path, now));
        Ok(new)
    }

    /// Returns the files that the index has seen directly in a folder.
    fn known_files(&self, folder: &str) -> Result<HashMap<String, Known>> {
        // Transactions lie two folders down. Anywhere else, a file can only be a fault.
        let sql = if folder.matches('/').count() == 1 {
            "SELECT id, stamp, NULL FROM faults WHERE id > ?1 AND id < ?2 UNION ALL
             SELECT id, stamp, fingerprint FROM transactions WHERE id > ?1 AND id < ?2"
        } else {
            "SELECT id, stamp, NULL FROM faults WHERE id > ?1 AND id < ?2"
        };
        let prefix = join(folder, "");
        let mut query = self.db.prepare_cached(sql)?;
        let rows = query.query_map((&prefix, format!("{prefix}\u{10ffff}")), |row| {
            Ok((row.get::<_, String>(0)?, Known { stamp: row.get(1)?, fingerprint: row.get(2)? }))
        })?;
        let mut known: HashMap<_, _> = rows.collect::<Result<_, _>>()?;
        known.retain(|id, _| id.strip_prefix(&prefix).is_some_and(|name| !name.contains('/')));
        Ok(known)
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
