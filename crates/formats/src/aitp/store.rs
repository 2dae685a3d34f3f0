//! Finding a topics root, its v5 store and its legacy topics.

use std::path::{Path, PathBuf};

use super::STORE;
use super::disk::{self, Found};
use super::document::Document;

/// What marks a folder as a legacy topic.
const MARKS: [&str; 7] = ["state.md", "research.md", "L0", "L1", "L2", "L3", "L4"];
/// The folder of a topics root with the legacy knowledge that its topics share.
pub(super) const SHARED: &str = "L2";

pub(crate) struct Store {
    pub(super) root: PathBuf,
    /// The folders in it that are v5's store or a legacy topic.
    folders: Vec<PathBuf>,
}

/// Returns the topics root that a path stands for: it may be the root, its store, or a workspace.
pub(super) fn root_of(path: &Path) -> PathBuf {
    let nested = path.join("research/aitp-topics");
    match path.parent() {
        Some(parent) if path.ends_with(STORE) => Path::new(".").join(parent),
        _ if nested.is_dir() => nested,
        _ => path.to_owned(),
    }
}

impl Store {
    /// Returns what a path holds of AITP, if anything. It may also be one legacy topic.
    pub fn find(path: &Path) -> Option<Self> {
        let root = root_of(path).canonicalize().ok()?;
        let is_topic = |folder: &Path| MARKS.iter().any(|mark| folder.join(mark).exists());
        let is_wanted = |entry: &std::fs::DirEntry| match entry.file_name() {
            name if name == STORE => entry.path().is_dir(),
            name => {
                entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && (name == SHARED || is_topic(&entry.path()))
            }
        };
        let entries = root.read_dir().ok()?.flatten();
        let mut folders: Vec<PathBuf> =
            entries.filter(is_wanted).map(|entry| entry.file_name().into()).collect();
        folders.sort_unstable_by_key(|folder| (folder != Path::new(STORE), folder.clone()));
        let has_store = folders.first().is_some_and(|folder| folder == Path::new(STORE));
        let has_topics = folders.iter().any(|folder| folder != Path::new(SHARED));
        // Many a project has a `docs/research.md`.
        let is_project = [".git", ".warrant", ".beads"].iter().any(|own| root.join(own).exists());
        let is_surely_topic = |folder: &Path| {
            let state = || Document::read(&folder.join(MARKS[0]));
            MARKS[2..].iter().any(|stage| folder.join(stage).is_dir())
                || state().is_ok_and(|state| !state.front.is_empty())
        };
        let mut topics = folders.iter().map(|folder| root.join(folder)).chain([root.clone()]);
        if is_project && !has_store && !topics.any(|topic| is_surely_topic(&topic)) {
            return None;
        }
        if !has_store && (root.join(MARKS[0]).exists() || (!has_topics && is_topic(&root))) {
            let folders = vec![root.file_name()?.into()];
            return Some(Self { root: root.parent()?.to_owned(), folders });
        }
        has_topics.then_some(Self { root, folders })
    }

    /// Returns every file, those of v5 first.
    pub(super) fn files(&self) -> Vec<Found> {
        self.folders.iter().flat_map(|folder| disk::list(&self.root.join(folder), folder)).collect()
    }
}
