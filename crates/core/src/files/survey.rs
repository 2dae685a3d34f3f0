//! Looking at pinned files and folders, each at most once in an operation.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rusqlite::Connection;
use sha2::{Digest, Sha256};
use warrant_os::Stamp;

use super::listing::Lister;
use super::local::deleted_files;
use super::path::{is_pinnable, leads_outside};
use super::{Git, Had, Local, content};
use crate::graph::{Sight, Watch};
use crate::model::{CodeState, Pin};
use crate::{Error, Observer, Result};

/// What was found at one path.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Seen {
    /// `None` if nothing is there.
    pub sha256: Option<String>,
    /// Differs after any write there, even one that put the old content back.
    pub stamp: i64,
    /// For a folder: a line for each file, with its hash and its path below the folder.
    pub manifest: Option<String>,
}

/// The workspace's files at one moment. Only files whose stamps are new are read.
pub(crate) struct Survey<'a> {
    root: &'a Path,
    /// Whether the ledger travels apart from the files, so that any of them may be yet to come.
    is_shared: bool,
    deleted: OnceCell<BTreeSet<PathBuf>>,
    observer: &'a dyn Observer,
    seen: HashMap<Watch, Result<Seen, String>>,
    lister: Lister<'a>,
    /// Hashes that the index lacks, each with the stamp that it holds for.
    learned: Vec<(Watch, i64, String)>,
}

impl<'a> Survey<'a> {
    pub fn new(root: &'a Path, is_shared: bool, observer: &'a dyn Observer) -> Self {
        let (deleted, seen, learned) = Default::default();
        Self { root, is_shared, deleted, observer, seen, lister: Lister::new(root), learned }
    }

    /// Returns what is at a path, or why that cannot be told.
    pub fn look(&mut self, db: &Connection, watch: &Watch) -> &Result<Seen, String> {
        if !self.seen.contains_key(watch) {
            let seen = self.examine(db, watch).map_err(|error| error.to_string());
            self.seen.insert(watch.clone(), seen);
        }
        &self.seen[watch]
    }

    pub fn sight(&mut self, db: &Connection, watch: &Watch) -> Sight {
        let is_absent = self.look(db, watch).as_ref().is_ok_and(|seen| seen.sha256.is_none());
        if is_absent && self.never_had(watch) {
            return Sight::Unseen;
        }
        match self.look(db, watch) {
            Ok(Seen { sha256: Some(sha256), .. }) => Sight::of(sha256),
            Ok(_) => Sight::Gone,
            Err(_) => Sight::Unreadable,
        }
    }

    fn never_had(&self, watch: &Watch) -> bool {
        let was_deleted = || {
            let (all, path) = (
                self.deleted.get_or_init(|| deleted_files(self.root)),
                PathBuf::from(watch.path()),
            );
            all.range(path.clone()..).next().is_some_and(|file| file.starts_with(path))
        };
        let is_new = || !Had::of(self.root, watch.path()).is_marked();
        if watch.is_ignored() { is_new() } else { self.is_shared && is_new() && !was_deleted() }
    }

    /// Pins paths as they are now, also those where nothing is.
    pub fn pin(&mut self, db: &Connection, paths: &[String]) -> Result<Vec<(Pin, i64)>> {
        let refuse = |what: &str, cause| {
            Error::refused(format!("cannot read {what}: {cause}"), "mend that, then try again")
        };
        let ignored = self
            .lister
            .ignored(paths)
            .map_err(|error| refuse("the repository", error.to_string()))?;
        let mut pins = Vec::new();
        for (path, ignored) in paths.iter().zip(ignored) {
            let root = self.root;
            let seen = self.look(db, &Watch::new(path, ignored)).as_ref();
            let seen = seen.map_err(|cause| refuse(path, cause.clone()))?;
            if let (Some(sha256), Some(manifest)) = (&seen.sha256, &seen.manifest) {
                Local::manifests(root)
                    .put(sha256.get(..32).unwrap_or_default(), manifest.as_bytes());
            }
            pins.push((
                Pin { path: path.clone(), sha256: seen.sha256.clone(), ignored },
                seen.stamp,
            ));
        }
        Ok(pins)
    }

    /// Returns the commit and a hash of what differs from it, or `None` outside a repository.
    pub fn code_state(&mut self, db: &Connection) -> Option<CodeState> {
        let git = Git::at(self.root)?;
        let mut dirty = git.dirty().ok()?;
        dirty.sort_unstable();
        let mut sum = Sha256::new();
        for path in &dirty {
            let full = git.top.join(path);
            let entry = self.entry(db, full.strip_prefix(self.root).ok()?, false).ok().flatten();
            sum.update(entry.map(|entry| entry.0).unwrap_or_default());
            sum.update([b"  ", path.as_os_str().as_encoded_bytes(), b"\0"].concat());
        }
        let diff = (!dirty.is_empty()).then(|| hex::encode(sum.finalize()));
        Some(CodeState { commit: git.commit().ok()?, diff })
    }

    /// Returns the files in a folder that differ from when it was pinned, if that is known here.
    pub fn changed_in(&mut self, db: &Connection, watch: &Watch, pinned: Sight) -> Vec<String> {
        let Sight::Is(half) = pinned else { return Vec::new() };
        let before = Local::manifests(self.root).get(&hex::encode(half));
        match (before, self.look(db, watch)) {
            (Some(before), Ok(Seen { manifest: Some(now), .. })) => {
                changed_files(watch.path(), &String::from_utf8_lossy(&before), now)
            }
            _ => Vec::new(),
        }
    }

    pub fn has_learned(&self) -> bool {
        !self.learned.is_empty()
    }

    /// Stores the hashes that were computed, so that later operations need only a `stat`.
    pub fn store(&mut self, db: &Connection) -> Result<()> {
        for (watch, stamp, sha256) in self.learned.drain(..) {
            db.prepare_cached("REPLACE INTO hashes VALUES(?, ?, ?)")?.execute((
                watch.key(),
                stamp,
                sha256,
            ))?;
        }
        Ok(())
    }

    /// Forgets what was seen, to look again after a command has run.
    pub fn again(&mut self) {
        (self.seen, self.lister) = (HashMap::default(), Lister::new(self.root));
    }

    fn examine(&mut self, db: &Connection, watch: &Watch) -> io::Result<Seen> {
        let (path, ignored) = (Path::new(watch.path()), watch.is_ignored());
        if !is_pinnable(path) {
            return Err(io::Error::other("it is not among the project's files"));
        }
        let Some(stamp) = present(Stamp::of(&self.root.join(path)))? else {
            return Ok(Seen::default());
        };
        if ignored {
            let had = Had::of(self.root, watch.path());
            // Git may have made the folder, for a `.gitkeep`, without what belongs in it.
            if stamp.is_folder() && !had.is_marked() && !self.lister.has_content(path) {
                return Ok(Seen::default());
            }
            had.mark();
        }
        if self.is_shared && !ignored && known(db, watch, stamp).is_none() {
            Had::of(self.root, watch.path()).mark();
        }
        if stamp.is_file() {
            let sha256 = Some(self.file(db, path, ignored, stamp)?);
            return Ok(Seen { sha256, stamp: stamp.key(), manifest: None });
        }
        if !stamp.is_folder() {
            return Err(io::Error::other("it is neither a file nor a folder"));
        }
        let (mut manifest, mut stamps) = (String::new(), Vec::new());
        let mut files: Vec<_> = self.lister.files(path, ignored)?.into_iter().rev().collect();
        let is_many = files.len() > 4096;
        while let Some(file) = files.pop() {
            if let Some((sha256, stamp)) = self.entry(db, &file, ignored)? {
                let name = file.strip_prefix(path).unwrap_or(&file).as_os_str().as_encoded_bytes();
                let name = String::from_utf8_lossy(name).replace('\\', "\\\\").replace('\n', "\\n");
                manifest.extend([&sha256, "  ", &name, "\n"]);
                stamps.push(stamp);
            } else if !ignored && self.root.join(&file).join(".git").exists() {
                // Git lists a submodule whose `.git` is damaged as its own content.
                let inner = self.lister.files(&file, false)?;
                files.extend(inner.into_iter().rev().filter(|inner| *inner != file));
            }
            if is_many && files.len() % 1024 == 0 {
                self.observer.progress(
                    "looking at files",
                    stamps.len(),
                    stamps.len() + files.len(),
                );
            }
        }
        let stamp = foldhash::fast::FixedState::default().hash_one(stamps).cast_signed();
        let sha256 = Some(hex::encode(Sha256::digest(&manifest)));
        Ok(Seen { sha256, stamp, manifest: Some(manifest) })
    }

    /// Hashes one entry of a folder. A link counts by its target's content if that is a file in
    /// the workspace, and by its own text if not.
    fn entry(
        &mut self,
        db: &Connection,
        path: &Path,
        raw: bool,
    ) -> io::Result<Option<(String, i64)>> {
        let full = self.root.join(path);
        let Some(mut stamp) = present(Stamp::of_link(&full))? else { return Ok(None) };
        if !stamp.is_file() {
            let Ok(target) = full.read_link() else { return Ok(None) };
            if let Some(followed) =
                Stamp::of(&full).ok().filter(|s| s.is_file() && !leads_outside(self.root, path))
            {
                stamp = followed;
            } else {
                let text = Sha256::digest(target.as_os_str().as_encoded_bytes());
                return Ok(Some((hex::encode(text), stamp.key())));
            }
        }
        Ok(present(self.file(db, path, raw, stamp))?.map(|sha256| (sha256, stamp.key())))
    }

    fn file(
        &mut self,
        db: &Connection,
        path: &Path,
        raw: bool,
        stamp: Stamp,
    ) -> io::Result<String> {
        let watch = Watch::new(&path.to_string_lossy(), raw);
        if let Some(sha256) = known(db, &watch, stamp) {
            return Ok(sha256);
        }
        let settled = stamp.is_settled();
        let size = usize::try_from(stamp.size).unwrap_or(usize::MAX);
        let progress = |done: usize| {
            if size > 64 << 20 {
                self.observer.progress("hashing MiB", done >> 20, size >> 20);
            }
        };
        let sha256 = content::hash(&self.root.join(path), !raw, &progress)?;
        if settled {
            self.learned.push((watch, stamp.key(), sha256.clone()));
        }
        Ok(sha256)
    }
}

/// Returns the hash that the index has of a file with this stamp.
fn known(db: &Connection, watch: &Watch, stamp: Stamp) -> Option<String> {
    let mut query =
        db.prepare_cached("SELECT sha256 FROM hashes WHERE watch = ? AND stamp = ?").ok()?;
    query.query_row((watch.key(), stamp.key()), |row| row.get(0)).ok()
}

/// Turns "no such file" into `None`.
fn present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Returns the paths, from the root, that differ between two manifests of a folder.
fn changed_files(folder: &str, before: &str, after: &str) -> Vec<String> {
    let (before, after): (BTreeSet<_>, BTreeSet<_>) =
        (before.lines().collect(), after.lines().collect());
    let names = before.symmetric_difference(&after).filter_map(|line| line.split_once("  "));
    let names: BTreeSet<_> = names.map(|(_, name)| name).collect();
    let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
    names.into_iter().map(|name| format!("{prefix}{name}")).collect()
}
