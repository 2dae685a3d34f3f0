//! What is kept beside the index in `.warrant/local/`. Losing any of it loses only detail.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::hash64;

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

    /// Marks for the ignored paths that this machine has had, to tell vanished from elsewhere.
    pub fn had(root: &Path) -> Self {
        Self::at(root, "had", usize::MAX)
    }

    /// The findings that `check` has reported before.
    pub fn findings(root: &Path) -> Self {
        Self::at(root, "findings", usize::MAX)
    }

    fn at(root: &Path, name: &str, keep: usize) -> Self {
        Self { folder: root.join(".warrant/local").join(name), keep }
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        fs::read(self.file(key)).ok()
    }

    pub fn put(&self, key: &str, bytes: &[u8]) {
        _ = fs::create_dir_all(&self.folder).and_then(|()| fs::write(self.file(key), bytes));
        if self.keep == usize::MAX {
            return;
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

    pub fn clear(&self) {
        _ = fs::remove_dir_all(&self.folder);
    }

    fn file(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{:016x}", hash64(&[key])))
    }
}
