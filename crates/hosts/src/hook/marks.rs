//! The little that one hook of a conversation must tell a later one. Only the newest marks are kept.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use warrant_core::Result;
use warrant_ledger::digest;
use warrant_os::{Access, Draft};

use crate::disk;

const KEPT: usize = 200;

/// What happened in a conversation. Each mark has a subject, which is a job or nothing.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Mark {
    Compacted,
    Took,
    /// Since the last stop.
    Worked,
    Reminded,
}

type Entry = (String, Mark, String);

pub(super) struct Marks {
    folder: PathBuf,
    session: String,
}

impl Marks {
    pub fn of(root: &Path, session: &str) -> Self {
        Self { folder: root.join(".warrant/local"), session: digest(&session) }
    }

    /// Returns the subjects that have a mark.
    pub fn get(&self, mark: Mark) -> Vec<String> {
        let own = self.read().into_iter().filter(|entry| self.is(mark, entry));
        own.map(|(.., subject)| subject).collect()
    }

    /// Sets a mark, and returns whether it is new.
    pub fn set(&self, mark: Mark, subject: &str) -> Result<bool> {
        let entry = (self.session.clone(), mark, subject.to_owned());
        let is_new = !self.read().contains(&entry);
        is_new.then(|| self.change(|all| all.insert(0, entry))).transpose()?;
        Ok(is_new)
    }

    /// Clears a mark, and returns the subjects that had it.
    pub fn clear(&self, mark: Mark) -> Result<Vec<String>> {
        let subjects = self.get(mark);
        if !subjects.is_empty() {
            self.change(|all| all.retain(|entry| !self.is(mark, entry)))?;
        }
        Ok(subjects)
    }

    fn is(&self, mark: Mark, entry: &Entry) -> bool {
        entry.0 == self.session && entry.1 == mark
    }

    fn file(&self) -> PathBuf {
        self.folder.join("hook-marks")
    }

    fn read(&self) -> Vec<Entry> {
        let text = disk::read(&self.file()).ok().flatten().unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<Entry>)) -> Result<()> {
        let _lock = disk::lock(&self.folder)?;
        let mut all = self.read();
        edit(&mut all);
        all.truncate(KEPT);
        // Marks are not worth a wait for the disk.
        let replace = || {
            let draft = Draft::new(&self.folder, Access::Private)?;
            draft.with(&serde_json::to_vec(&all)?)?.place(&self.file())
        };
        replace().map_err(disk::unwritable(&self.file()))
    }
}
