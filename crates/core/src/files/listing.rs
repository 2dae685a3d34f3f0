//! Which files a pinned folder holds, and which paths git leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Git;
use super::path::{is_pinnable, leads_outside};

/// Lists folders, asking git as seldom as it can. Paths are from the workspace's root.
pub(super) struct Lister<'a> {
    root: &'a Path,
    ignored: HashMap<String, bool>,
    listings: usize,
    whole_tree: Option<BTreeSet<PathBuf>>,
}

impl<'a> Lister<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, ignored: HashMap::default(), listings: 0, whole_tree: None }
    }

    /// Returns the files of a folder: all of them, or those that git does not ignore. To git, a
    /// nested repository is one file.
    pub fn files(&mut self, folder: &Path, all: bool) -> io::Result<BTreeSet<PathBuf>> {
        let folder: PathBuf = folder.components().filter(|part| part.as_os_str() != ".").collect();
        let Some(git) = Git::at(&self.root.join(&folder)).filter(|_| !all) else {
            return self.walk(&folder).collect();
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

    /// Returns whether a folder holds anything but the files that keep it in git.
    pub fn has_content(&self, folder: &Path) -> bool {
        self.walk(folder).any(|file| !file.is_ok_and(|file| is_placeholder(&file)))
    }

    /// Returns, for each path, whether git leaves it out.
    pub fn ignored(&mut self, paths: &[String]) -> io::Result<Vec<bool>> {
        let mut questions: BTreeMap<Git, Vec<(&String, PathBuf)>> = BTreeMap::new();
        for path in paths {
            if self.ignored.contains_key(path) {
                continue;
            }
            let full: PathBuf = self.root.join(path).components().collect();
            let is_linked = self.is_behind_link(&full);
            self.ignored.insert(path.clone(), is_linked);
            if let Some(Git { top, .. }) =
                Git::at(&full).filter(|git| !is_linked && git.top != full)
            {
                let mut asked = full.strip_prefix(&top).unwrap_or(&full).to_owned();
                if !full.exists() {
                    // A pattern such as `data/` matches a missing path only if it ends so too.
                    asked.push("");
                }
                questions.entry(Git::of_top(top)).or_default().push((path, asked));
            }
        }
        for (git, asked) in questions {
            let ignored =
                git.ignored(&asked.iter().map(|pair| pair.1.clone()).collect::<Vec<_>>())?;
            let ignored: BTreeSet<_> = ignored.into_iter().collect();
            for (path, asked) in asked {
                let is_ignored =
                    ignored.contains(&asked) || self.is_all_ignored(Path::new(path))?;
                self.ignored.insert(path.clone(), is_ignored);
            }
        }
        Ok(paths.iter().map(|path| self.ignored[path]).collect())
    }

    /// Returns whether git ignores all that a folder holds, as under `data/*`. Its pin would
    /// otherwise cover nothing.
    fn is_all_ignored(&mut self, path: &Path) -> io::Result<bool> {
        Ok(path != Path::new(".")
            && self.root.join(path).is_dir()
            && self.files(path, false)?.iter().all(|file| is_placeholder(file))
            && self.has_content(path))
    }

    /// Git carries a link, but not what one leads to outside the workspace or through a folder.
    fn is_behind_link(&self, full: &Path) -> bool {
        let mut within = full.ancestors().take_while(|path| *path != self.root);
        within.any(|path| path.is_symlink() && (path.is_dir() || leads_outside(self.root, path)))
    }

    fn walk(&self, folder: &Path) -> impl Iterator<Item = io::Result<PathBuf>> {
        let walk = walkdir::WalkDir::new(self.root.join(folder)).min_depth(1).into_iter();
        walk.filter_entry(|entry| is_pinnable(entry.file_name())).map(|entry| {
            let full = entry?.into_path();
            Ok(full.strip_prefix(self.root).unwrap_or(&full).to_owned())
        })
    }

    fn tracked(&self, folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
        let listed = Git::at(&self.root.join(folder)).map(|git| git.files()).transpose()?;
        let files = listed.into_iter().flatten().filter(|path| is_pinnable(path));
        Ok(files.map(|path| folder.join(path)).collect())
    }
}

fn is_placeholder(file: &Path) -> bool {
    [".gitkeep", ".gitignore", ".keep"].iter().any(|name| file.ends_with(name))
}
