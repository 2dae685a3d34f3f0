//! Finding what differs between the folder and the index, and taking it in.
//!
//! Adding, removing or replacing a file changes its folder's stamp, so one `stat` a folder tells
//! that nothing happened. Only a file that is edited in place needs a deeper look.

use std::path::Path;
use std::sync::mpsc;

use foldhash::HashMap;
use rusqlite::{Connection, params};
use rustix::fs::{AtFlags, Mode, OFlags};

use crate::Result;
use crate::folder::{self, FOLDER_SIZE, Listing};
use crate::index::{Filler, Projection, Rows};
use crate::ledger::Progress;
use crate::stamp::Stamp;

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
    folders: Vec<(String, Option<Seen>)>,
    /// Ids of files to read, with the fingerprint that the index has for each, if any.
    read: Vec<(String, Option<Known>)>,
    gone: Vec<String>,
    /// Folders whose names are as recorded and whose stamps can now be trusted alone.
    settled: Vec<String>,
}

#[derive(Clone, Copy)]
struct Seen {
    stamp: i64,
    names: i64,
    settled: bool,
    files: usize,
}

#[derive(Clone, Copy)]
struct Known {
    stamp: i64,
    fingerprint: Option<i64>,
}

/// What taking a difference in came to.
#[derive(PartialEq)]
pub(crate) enum Taken {
    Done,
    /// A transaction has new content. Its old text must not linger in the index's free pages.
    Rewritten,
}

impl Difference {
    pub fn find(db: &Connection, ledger: &Path, depth: Depth) -> Result<Self> {
        let mut found = Self::default();
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let base = rustix::fs::open(ledger, flags, Mode::empty()).ok();
        let stamp_of = |path: &str| {
            let path = if path.is_empty() { "." } else { path };
            rustix::fs::statat(base.as_ref()?, path, AtFlags::empty()).ok().map(Stamp::from)
        };
        let mut recent = if depth == Depth::Recent { FOLDER_SIZE / 2 } else { 0 };
        let mut pending = Vec::new();
        let mut has_root = false;
        let mut query = db.prepare_cached(
            "SELECT path, stamp, settled, names, files FROM folders ORDER BY path DESC",
        )?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let path = row.get_ref(0)?.as_str().map_err(rusqlite::Error::from)?;
            has_root |= path.is_empty();
            let (stamp, recorded) = (stamp_of(path), row.get::<_, i64>(1)?);
            let Some(stamp) = stamp.filter(|s| s.key() == recorded && depth != Depth::Everything)
            else {
                pending.push(path.to_owned());
                continue;
            };
            if recent > 0 {
                recent = recent.saturating_sub(row.get(4)?);
                let known = known_files(db, path)?;
                let edited = |(id, known): (&String, &Known)| {
                    stamp_of(&format!("{id}.json")).map(Stamp::portable_key) != Some(known.stamp)
                };
                if known.iter().any(edited) {
                    pending.push(path.to_owned());
                    continue;
                }
            }
            if !row.get::<_, bool>(2)? {
                let settled = stamp.is_settled();
                if Listing::read(&ledger.join(path))?.key() != row.get::<_, i64>(3)? {
                    pending.push(path.to_owned());
                } else if settled {
                    found.settled.push(path.to_owned());
                }
            }
        }
        if !has_root && base.is_some() {
            pending.push(String::new());
        }
        while let Some(path) = pending.pop() {
            let stamp = stamp_of(&path).filter(|stamp| stamp.is_folder());
            let settled = stamp.is_some_and(Stamp::is_settled);
            let listing = match stamp {
                Some(_) => Listing::read(&ledger.join(&path))?,
                None => Listing::default(),
            };
            let (names, files) = (listing.key(), listing.files.len());
            for name in &listing.folders {
                let below = join(&path, name);
                if !db.prepare_cached("SELECT 1 FROM folders WHERE path = ?")?.exists([&below])? {
                    pending.push(below);
                }
            }
            let mut known = known_files(db, &path)?;
            for id in listing.files.iter().map(|name| join(&path, name)) {
                let known = known.remove(&id);
                let same = |known: Known| {
                    stamp_of(&format!("{id}.json")).map(Stamp::portable_key) == Some(known.stamp)
                };
                if depth == Depth::Everything || !known.is_some_and(same) {
                    found.read.push((id, known));
                }
            }
            found.gone.extend(known.into_keys());
            let seen = stamp.map(|stamp| Seen { stamp: stamp.key(), names, settled, files });
            found.folders.push((path, seen));
        }
        found.read.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// Brings the index up to date. The caller holds the lock and a transaction.
    pub fn take_in(
        self,
        db: &Connection,
        ledger: &Path,
        projection: Projection,
        progress: Progress<'_>,
    ) -> Result<Taken> {
        for path in &self.settled {
            db.prepare_cached("UPDATE folders SET settled = 1 WHERE path = ?")?.execute([path])?;
        }
        if self.is_empty() {
            return Ok(Taken::Done);
        }
        for (path, seen) in &self.folders {
            match seen {
                Some(seen) => db
                    .prepare_cached("REPLACE INTO folders VALUES(?, ?, ?, ?, ?)")?
                    .execute(params![path, seen.stamp, seen.names, seen.settled, seen.files])?,
                None => db.prepare_cached("DELETE FROM folders WHERE path = ?")?.execute([path])?,
            };
        }
        let mut filler = Filler::new(db, projection)?;
        for id in &self.gone {
            filler.remove(id)?;
        }
        let taken = std::thread::scope(|threads| -> Result<Taken> {
            let (sender, chunks) = mpsc::sync_channel(8);
            let read_all = {
                let files = &self.read;
                move || {
                    // A chunk ends early at large files, to bound the memory in flight.
                    let (mut chunk, mut records) = (Vec::new(), 0);
                    for (id, _) in files {
                        let (stamp, read) = folder::read(ledger, id);
                        records += read.as_ref().map_or(1, |read| read.changes.len());
                        chunk.push((stamp, read.map(|transaction| Rows::from(&transaction))));
                        if records >= 1024 {
                            records = 0;
                            if sender.send(std::mem::take(&mut chunk)).is_err() {
                                return;
                            }
                        }
                    }
                    _ = sender.send(chunk);
                }
            };
            if self.read.len() < 8 {
                read_all();
            } else {
                threads.spawn(read_all);
            }
            let files = self.read.iter().zip(chunks.into_iter().flatten());
            for (done, ((id, known), (stamp, read))) in files.enumerate() {
                if done % 1024 == 1023 {
                    progress(done, self.read.len());
                }
                match (known.map(|known| known.fingerprint), &read) {
                    (Some(Some(old)), Ok(rows)) if old == rows.fingerprint => {
                        db.prepare_cached("UPDATE transactions SET stamp = ? WHERE id = ?")?
                            .execute((stamp, id))?;
                        continue;
                    }
                    (Some(Some(_)), Ok(_)) => return Ok(Taken::Rewritten),
                    (Some(_), _) => filler.remove(id)?,
                    (None, _) => {}
                }
                match read {
                    Ok(rows) => filler.add(rows, stamp)?,
                    Err(fault) => filler.add_fault(id, stamp, &fault)?,
                }
            }
            Ok(Taken::Done)
        })?;
        if taken == Taken::Done {
            filler.flush()?;
        }
        if self.read.len() >= 1024 {
            progress(self.read.len(), self.read.len());
        }
        Ok(taken)
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Returns the files that the index has seen directly in a folder.
fn known_files(db: &Connection, folder: &str) -> Result<HashMap<String, Known>> {
    // Transactions lie two folders down. Anywhere else, a file can only be a fault.
    let sql = if folder.matches('/').count() == 1 {
        "SELECT id, stamp, NULL FROM faults WHERE id > ?1 AND id < ?2 UNION ALL
         SELECT id, stamp, fingerprint FROM transactions WHERE id > ?1 AND id < ?2"
    } else {
        "SELECT id, stamp, NULL FROM faults WHERE id > ?1 AND id < ?2"
    };
    let prefix = join(folder, "");
    let mut query = db.prepare_cached(sql)?;
    let rows = query.query_map((&prefix, format!("{prefix}\u{10ffff}")), |row| {
        Ok((row.get::<_, String>(0)?, Known { stamp: row.get(1)?, fingerprint: row.get(2)? }))
    })?;
    let mut known: HashMap<_, _> = rows.collect::<Result<_, _>>()?;
    known.retain(|id, _| id.strip_prefix(&prefix).is_some_and(|name| !name.contains('/')));
    Ok(known)
}
