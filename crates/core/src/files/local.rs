//! What this machine keeps outside the ledger. Losing what is in `local/` loses only detail.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use warrant_os::{Access, make_folder};

use super::git::{Git, common_folder};
use crate::model::hash64;

/// Returns the folders for what all worktrees of a clone share, best first. A sandbox can make
/// git's folder read-only.
pub(crate) fn clone_folders(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let shared = Git::at(root).map(|git| {
        let place = root.strip_prefix(&git.top).unwrap_or(root).to_string_lossy().into_owned();
        common_folder(&git).join(format!("warrant/{:016x}", hash64(&[&place])))
    });
    shared.into_iter().chain([root.join(".warrant/local")])
}

pub(crate) fn has_worktrees(root: &Path) -> bool {
    Git::at(root).is_some_and(|git| common_folder(&git).join("worktrees").exists())
}

/// The mark that this checkout has had a path that git need not bring, which tells vanished from elsewhere.
pub(crate) struct Had(Vec<PathBuf>);

impl Had {
    pub fn of(root: &Path, path: &str) -> Self {
        let name = format!("had/{:016x}", hash64(&[&root.to_string_lossy(), path]));
        Self(clone_folders(root).map(|folder| folder.join(&name)).collect())
    }

    pub fn is_marked(&self) -> bool {
        self.0.iter().any(|mark| mark.exists())
    }

    pub fn mark(&self) {
        let write = |mark: &PathBuf| {
            fs::create_dir_all(mark.parent().unwrap_or(mark)).and_then(|()| fs::write(mark, ""))
        };
        _ = self.is_marked() || self.0.iter().any(|mark| write(mark).is_ok());
    }
}

/// Returns the files that commits have deleted. Such a one has vanished, also for a fresh clone.
pub(crate) fn deleted_files(root: &Path) -> BTreeSet<PathBuf> {
    let list = Git::at(root).and_then(|git| {
        let (commit, kept) = (git.commit().ok()??, Local::deletions(root));
        kept.get(&commit).or_else(|| git.deleted().ok().inspect(|list| kept.put(&commit, list)))
    });
    String::from_utf8_lossy(&list.unwrap_or_default())
        .split_terminator('\0')
        .map(Into::into)
        .collect()
}

/// A folder of files in `local/`, of which only the newest are kept.
pub(crate) struct Local {
    folder: PathBuf,
    keep: usize,
}

impl Local {
    /// The tails of commands' output, by their hashes.
    pub fn logs(root: &Path) -> Self {
        Self::at(root, "logs", 1000)
    }

    /// The files in pinned folders, by the folders' hashes, to tell later which of them changed.
    pub fn manifests(root: &Path) -> Self {
        Self::at(root, "manifests", 64)
    }

    /// The files that each job's holder has said that it changed, with room for those leased.
    pub fn traces(root: &Path, leases: usize) -> Self {
        Self::at(root, "traces", 256 + leases)
    }

    /// Agents' calls that were put to a human, by their hashes.
    pub fn calls(root: &Path) -> Self {
        Self::at(root, "calls", 4000)
    }

    /// Those of them that are kept only while their runs wait.
    pub fn confidential_calls(root: &Path) -> Self {
        Self::at(root, "confidential", 4000)
    }

    /// The files that git's history has deleted, by commit.
    pub fn deletions(root: &Path) -> Self {
        Self::at(root, "deletions", 4)
    }

    /// The findings that `check` has reported before.
    pub fn findings(root: &Path) -> Self {
        Self::at(root, "findings", 1)
    }

    fn at(root: &Path, name: &str, keep: usize) -> Self {
        Self { folder: root.join(".warrant/local").join(name), keep }
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        fs::read(self.file(key)).ok()
    }

    pub fn put(&self, key: &str, bytes: &[u8]) {
        self.put_all(&[(key, bytes)]);
    }

    pub fn put_all(&self, entries: &[(&str, impl AsRef<[u8]>)]) {
        if entries.is_empty() || make_folder(&self.folder, Access::Private).is_err() {
            return;
        }
        for (key, bytes) in entries {
            _ = fs::write(self.file(key), bytes);
        }
        let mut files: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().collect();
        if files.len() > self.keep + self.keep / 4 {
            files.sort_by_cached_key(|file| file.metadata().and_then(|data| data.modified()).ok());
            for file in &files[..files.len() - self.keep] {
                _ = fs::remove_file(file.path());
            }
        }
    }

    pub fn remove(&self, key: &str) {
        _ = fs::remove_file(self.file(key));
    }

    pub fn clear(&self) {
        _ = fs::remove_dir_all(&self.folder);
    }

    fn file(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{:016x}", hash64(&[key])))
    }
}
