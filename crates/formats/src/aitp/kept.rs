//! The files of a store that the ledger does not hold, kept byte for byte beside it.

use std::path::{Path, PathBuf};

use warrant_core::Result;

use super::STORE;
use super::disk::{self, Found};

const FOLDER: &str = ".warrant/kept/aitp";
/// The store is not kept under its own name, which projects often tell git to ignore.
const OF_STORE: &str = "store";
const OF_TOPICS: &str = "legacy";

/// The kept files of one workspace. Each is named by its path from the topics root.
pub(super) struct Kept {
    root: PathBuf,
}

impl Kept {
    pub fn of(workspace: &Path) -> Result<Self> {
        for part in [OF_STORE, OF_TOPICS] {
            disk::expect_inside(workspace, &Path::new(FOLDER).join(part))?;
        }
        Ok(Self { root: workspace.join(FOLDER) })
    }

    /// Returns where a file is kept, or would be.
    pub fn place(&self, path: &Path) -> Result<PathBuf> {
        let below = match path.strip_prefix(STORE) {
            Ok(inside) => Path::new(OF_STORE).join(inside),
            Err(_) => Path::new(OF_TOPICS).join(path),
        };
        disk::expect_inside(&self.root, &below).map(|()| self.root.join(below))
    }

    pub fn files(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let all = [(OF_STORE, STORE), (OF_TOPICS, "")]
            .map(|(folder, under)| disk::list(&self.root.join(folder), Path::new(under)));
        all.into_iter().flatten().filter_map(|Found { path, source }| Some((path, source.ok()?)))
    }

    pub fn keep(&self, path: &Path, source: &Path) -> Result<()> {
        let place = self.place(path)?;
        let attributes = self.root.join(".gitattributes");
        if !attributes.exists() {
            // Git would otherwise change their line ends.
            disk::put(&attributes, b"* -text\n")?;
        }
        if disk::are_same(source, &place) { Ok(()) } else { disk::copy(source, &place) }
    }

    /// Removes what was kept of a file that the ledger now holds.
    pub fn release(&self, path: &Path) -> Result<()> {
        let place = self.place(path)?;
        std::fs::remove_file(&place).map_err(|error| disk::failed("remove", &place, &error))
    }
}
