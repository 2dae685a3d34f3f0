//! Looking at pinned files and folders, each at most once in an operation.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};
use warrant_ledger::Stamp;

use super::path::{is_pinnable, leads_outside};
use super::{Git, Local, content};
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
    observer: &'a dyn Observer,
    seen: HashMap<Watch, Result<Seen, String>>,
    ignored: HashMap<String, bool>,
    /// Hashes that the index lacks, each with the stamp that it holds for.
    learned: Vec<(Watch, i64, String)>,
    listings: usize,
    whole_tree: Option<BTreeSet<PathBuf>>,
}

impl<'a> Survey<'a> {
    pub fn new(root: &'a Path, observer: &'a dyn Observer) -> Self {
        let (seen, ignored, learned) = Default::default();
        Self { root, observer, seen, ignored, learned, listings: 0, whole_tree: None }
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
        let root = self.root;
        let never_had = || watch.is_ignored() && Local::had(root).get(watch.path()).is_none();
        match self.look(db, watch) {
            Ok(Seen { sha256: Some(sha256), .. }) => Sight::of(sha256),
            Ok(_) if !never_had() => Sight::Gone,
            _ => Sight::Unseen,
        }
    }

    /// Pins paths as they are now, also those where nothing is.
    pub fn pin(&mut self, db: &Connection, paths: &[String]) -> Result<Vec<(Pin, i64)>> {
        let refuse = |what: &str, cause| {
            Error::refused(format!("cannot read {what}: {cause}"), "mend that, then try again")
        };
        self.ask_ignored(paths).map_err(|error| refuse("the repository", error.to_string()))?;
        let mut pins = Vec::new();
        for path in paths {
            let (root, ignored) = (self.root, self.ignored[path]);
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
            sum.update([b"  ", path.as_os_str().as_bytes(), b"\0"].concat());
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
        (self.seen, self.ignored, self.listings, self.whole_tree) = Default::default();
    }

    fn examine(&mut self, db: &Connection, watch: &Watch) -> io::Result<Seen> {
        let (path, ignored) = (Path::new(watch.path()), watch.is_ignored());
        if !is_pinnable(path) {
            return Err(io::Error::other("it is not among the project's files"));
        }
        let Some(stamp) = present(Stamp::of(&self.root.join(path)))? else {
            return Ok(Seen::default());
        };
        if ignored && Local::had(self.root).get(watch.path()).is_none() {
            Local::had(self.root).put(watch.path(), b"");
        }
        if stamp.is_file() {
            let sha256 = Some(self.file(db, path, ignored, stamp)?);
            return Ok(Seen { sha256, stamp: stamp.key(), manifest: None });
        }
        if !stamp.is_folder() {
            return Err(io::Error::other("it is neither a file nor a folder"));
        }
        let (mut manifest, mut stamps) = (String::new(), Vec::new());
        let files = self.list(path, ignored)?;
        for (done, file) in files.iter().enumerate() {
            if let Some((sha256, stamp)) = self.entry(db, file, ignored)? {
                let name = file.strip_prefix(path).unwrap_or(file).as_os_str().as_bytes();
                let name = String::from_utf8_lossy(name).replace('\\', "\\\\").replace('\n', "\\n");
                manifest.extend([&sha256, "  ", &name, "\n"]);
                stamps.push(stamp);
            }
            if files.len() > 4096 && (done % 1024 == 0 || done + 1 == files.len()) {
                self.observer.progress("looking at files", done + 1, files.len());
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
        let own = rustix::fs::lstat(&full).map(Stamp::from).map_err(io::Error::from);
        let Some(mut stamp) = present(own)? else { return Ok(None) };
        if !stamp.is_file() {
            let Ok(target) = full.read_link() else { return Ok(None) };
            if let Some(followed) =
                Stamp::of(&full).ok().filter(|s| s.is_file() && !leads_outside(self.root, path))
            {
                stamp = followed;
            } else {
                let text = Sha256::digest(target.as_os_str().as_bytes());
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
        let known = db
            .prepare_cached("SELECT sha256 FROM hashes WHERE watch = ? AND stamp = ?")
            .and_then(|mut query| {
                query.query_row((watch.key(), stamp.key()), |row| row.get(0)).optional()
            });
        if let Ok(Some(sha256)) = known {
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

    /// Returns the files of a folder, from the root: all of them, or those git does not ignore.
    fn list(&mut self, folder: &Path, ignored: bool) -> io::Result<BTreeSet<PathBuf>> {
        let folder: PathBuf = folder.components().filter(|part| part.as_os_str() != ".").collect();
        let full = self.root.join(&folder);
        let Some(git) = Git::at(&full).filter(|_| !ignored) else {
            let walk = walkdir::WalkDir::new(&full).min_depth(1).into_iter();
            let entries = walk.filter_entry(|entry| is_pinnable(entry.file_name()));
            let below =
                |path: PathBuf| path.strip_prefix(self.root).map_or(path.clone(), Path::to_owned);
            return entries.map(|entry| Ok(below(entry?.into_path()))).collect();
        };
        // Starting git costs more than listing, so many folders share one listing of the tree.
        self.listings += 1;
        if self.listings > 2 && Git::at(self.root).is_some_and(|outer| outer.top == git.top) {
            if self.whole_tree.is_none() {
                self.whole_tree = Some(self.tracked(Path::new(""))?);
            }
            let from = self.whole_tree.iter().flat_map(|tree| tree.range(folder.clone()..));
            return Ok(from.take_while(|file| file.starts_with(&folder)).cloned().collect());
        }
        self.tracked(&folder)
    }

    fn tracked(&self, folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
        let listed = Git::at(&self.root.join(folder)).map(|git| git.files()).transpose()?;
        let mut files = BTreeSet::new();
        for path in listed.into_iter().flatten().filter(|path| is_pinnable(path)) {
            let path = folder.join(path);
            let full = self.root.join(&path);
            if full.join(".git").exists() && !full.is_symlink() {
                files.append(&mut self.tracked(&path)?);
            } else {
                files.insert(path);
            }
        }
        Ok(files)
    }

    /// Finds out which paths git leaves out, asking each repository once.
    fn ask_ignored(&mut self, paths: &[String]) -> io::Result<()> {
        let mut questions: BTreeMap<Git, Vec<(&String, PathBuf)>> = BTreeMap::new();
        for path in
            paths.iter().filter(|path| !self.ignored.contains_key(*path)).collect::<Vec<_>>()
        {
            let full: PathBuf = self.root.join(path).components().collect();
            // Git carries a link, but not what a link leads to outside or through a folder.
            let mut above = full.ancestors().skip(1).take_while(|above| *above != self.root);
            let linked = full != self.root
                && (above.any(Path::is_symlink)
                    || full.is_symlink() && (full.is_dir() || leads_outside(self.root, path)));
            self.ignored.insert(path.clone(), linked);
            if let Some(git) = Git::at(&full).filter(|git| !linked && git.top != full) {
                let mut asked = full.strip_prefix(&git.top).unwrap_or(&full).to_owned();
                if !full.exists() {
                    // A pattern such as `data/` matches a missing path only if it ends so too.
                    asked.push("");
                }
                let at_top = Git { folder: git.top.clone(), top: git.top };
                questions.entry(at_top).or_default().push((path, asked));
            }
        }
        for (git, asked) in questions {
            let ignored =
                git.ignored(&asked.iter().map(|pair| pair.1.clone()).collect::<Vec<_>>())?;
            let ignored: BTreeSet<_> = ignored.into_iter().collect();
            for (path, asked) in asked {
                self.ignored.insert(path.clone(), ignored.contains(&asked));
            }
        }
        Ok(())
    }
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
