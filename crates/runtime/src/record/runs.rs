//! The folder of the user's runs. It is outside the workspace, so no clone can bring a run along.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use warrant_document::quote;

use super::entry::Entry;
use super::{Journal, Opening, Report};
use crate::compliance::Cipher;
use crate::disk::private_folder;
use crate::secrets::Secrets;
use crate::text::digest;
use crate::{Error, Result};

/// The runs that were started in one workspace or folder.
#[derive(Clone)]
pub struct Runs {
    all: PathBuf,
    pub(crate) cipher: Cipher,
    pub folder: PathBuf,
}

/// What one process asks of a run that another is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Signal {
    Cancel,
    Pause,
}

impl Runs {
    pub fn of(state: &Path, root: &Path, variables: &BTreeMap<String, String>) -> Self {
        let all = state.join("runs");
        Self {
            folder: all.join(&digest(&[&root.to_string_lossy()])[..16]),
            all,
            cipher: Cipher::among(variables),
        }
    }

    /// Returns the folder, which only the user can read.
    pub fn made(&self) -> Result<&Path> {
        private_folder(&self.folder).map(|()| &*self.folder)
    }

    /// Returns what [`Self::note`] has kept under a name.
    pub fn noted(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(format!("{name}.note"))).ok()
    }

    pub fn note(&self, name: &str, text: &str) -> Result<()> {
        let file = self.made()?.join(format!("{name}.note"));
        fs::write(&file, text).map_err(unwritten(&file))
    }

    fn file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    pub(crate) fn create(&self, opening: Opening, secrets: &Secrets) -> Result<Journal> {
        self.made()?;
        if self.stat(&opening.id).is_none() {
            _ = fs::remove_file(self.file(&opening.id));
        }
        Journal::create(self.file(&opening.id), opening, secrets, &self.cipher)
    }

    /// Writes a journal that has a past, under a name that makes it no run yet.
    pub(crate) async fn draft(
        &self,
        opening: Opening,
        past: &[Entry],
        secrets: &Secrets,
    ) -> Result<PathBuf> {
        let draft = self.made()?.join(format!("{}.{:016x}.draft", opening.id, fastrand::u64(..)));
        let journal = Journal::create(draft.clone(), opening, secrets, &self.cipher)?;
        past.iter().try_for_each(|entry| journal.write(entry, secrets))?;
        journal.sync().await.map(|()| draft)
    }

    /// Looks at the journal that has this very id here, unless a crash has left it empty.
    pub fn stat(&self, id: &str) -> Option<fs::Metadata> {
        self.file(id).metadata().ok().filter(|data| data.len() > 0)
    }

    /// Leaves a run to the server, also to one that starts after a crash.
    pub(crate) async fn mark_served(&self, id: &str) -> Result<()> {
        let (mark, folder) = (served_mark(&self.file(id)), self.folder.join(SERVED));
        private_folder(&folder)?;
        let made = tokio::task::spawn_blocking(move || {
            File::create(mark).and_then(|_| File::open(folder)?.sync_all())
        });
        made.await.map_err(io::Error::other).flatten().map_err(unwritten(&self.folder))
    }

    pub(crate) fn is_served(&self, id: &str) -> bool {
        served_mark(&self.file(id)).exists()
    }

    /// Returns the ids of the runs that are left to the server.
    pub fn served(&self) -> impl Iterator<Item = String> + use<> {
        let marks = fs::read_dir(self.folder.join(SERVED)).into_iter().flatten().flatten();
        marks.filter_map(|mark| mark.file_name().into_string().ok())
    }

    pub fn unserve(&self, id: &str) {
        _ = fs::remove_file(served_mark(&self.file(id)));
    }

    /// Reads the run whose id starts so. Those of this workspace are looked at first.
    pub fn read(&self, name: &str) -> Result<Journal> {
        Journal::open(self.find(name)?, false, &self.cipher)
    }

    /// Opens a run in order to go on with it, unless another process has.
    pub fn hold(&self, name: &str) -> Result<Journal> {
        Journal::open(self.find(name)?, true, &self.cipher)
    }

    pub fn has(&self, id: &str) -> bool {
        self.find(id).is_ok()
    }

    fn find(&self, name: &str) -> Result<PathBuf> {
        let is_named = |file: &PathBuf| {
            !name.is_empty()
                && file.file_name().is_some_and(|own| own.to_string_lossy().starts_with(name))
        };
        let exact = Some(self.folder.join(format!("{name}.jsonl")))
            .filter(|file| !name.contains('/') && file.exists());
        let mut found: Vec<_> = exact.map_or_else(
            || journals(&self.folder, 1).filter(is_named).collect(),
            |file| vec![file],
        );
        if found.is_empty() {
            found.extend(journals(&self.all, 2).filter(is_named));
        }
        match found.len() {
            1 => Ok(found.remove(0)),
            0 => Err(Error::new(
                format!("there is no run {}", quote(name)),
                "`warrant agent runs` lists them",
            )),
            many => Err(Error::new(
                format!("{many} runs start with {}", quote(name)),
                "give more of the id",
            )),
        }
    }

    /// Returns the runs here or everywhere, the last to do anything first. One that cannot be read
    /// is an error in its place.
    pub fn list(
        &self,
        everywhere: bool,
        skip: usize,
    ) -> impl ExactSizeIterator<Item = Result<Report>> + use<> {
        let mut files: Vec<_> =
            if everywhere { journals(&self.all, 2) } else { journals(&self.folder, 1) }.collect();
        let changed = |file: &PathBuf| {
            file.metadata().and_then(|data| data.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
        };
        files.sort_by_cached_key(|file| std::cmp::Reverse(changed(file)));
        let cipher = self.cipher.clone();
        files
            .into_iter()
            .skip(skip)
            .map(move |file| Ok(Journal::open(file, false, &cipher)?.report()))
    }
}

const SERVED: &str = "served";

pub(super) fn served_mark(journal: &Path) -> PathBuf {
    journal.with_file_name(SERVED).join(journal.file_stem().unwrap_or_default())
}

fn unwritten(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        Error::new(format!("cannot write {}: {error}", path.display()), "allow writing there")
    }
}

/// Makes a draft its run's journal, unless that has been done. Half a journal would repeat the
/// writes of the other half, so it gets its name only once it is whole.
pub(crate) fn publish(draft: &Path) -> Result<()> {
    match fs::rename(draft, draft.with_extension("").with_extension("jsonl")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        renamed => renamed
            .and_then(|()| File::open(draft.with_file_name("."))?.sync_all())
            .map_err(unwritten(draft)),
    }
}

fn journals(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let files = walkdir::WalkDir::new(folder).max_depth(depth).into_iter().flatten();
    files
        .map(walkdir::DirEntry::into_path)
        .filter(|file| file.extension().is_some_and(|end| end == "jsonl"))
}

impl Journal {
    fn mark(&self, signal: Signal) -> PathBuf {
        self.path.with_extension(signal.to_string())
    }

    /// Asks the process that runs it to stop.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let mark = self.mark(signal);
        fs::write(&mark, "").map_err(unwritten(&mark))
    }

    pub(crate) fn signalled(&self) -> Option<Signal> {
        [Signal::Cancel, Signal::Pause].into_iter().find(|&signal| self.mark(signal).exists())
    }

    pub(crate) fn clear(&self, signal: Signal) {
        _ = fs::remove_file(self.mark(signal));
    }

    pub(crate) fn delete(self) -> Result<()> {
        [Signal::Cancel, Signal::Pause].into_iter().for_each(|signal| self.clear(signal));
        _ = fs::remove_file(served_mark(&self.path));
        fs::remove_file(&self.path).map_err(|error| {
            Error::new(format!("cannot remove {}: {error}", self.path.display()), "check that path")
        })
    }
}
