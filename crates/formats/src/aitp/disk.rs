//! Listing, comparing and writing files, without leaving their folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};
use warrant_core::{Error, Result};
use warrant_os::{Access, Draft};

/// Something in a folder that is no folder itself, or cannot be entered.
pub(super) struct Found {
    /// From the topics root.
    pub path: PathBuf,
    /// Where its bytes are, or why it has none to give.
    pub source: Result<PathBuf, String>,
}

impl Found {
    /// Returns its path as text, with `/` between the parts.
    pub fn name(&self) -> String {
        self.path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }
}

/// Returns what is in a folder, sorted, with `under` before each path.
pub(super) fn list(folder: &Path, under: &Path) -> Vec<Found> {
    let top = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let place = |path: &Path| under.join(path.strip_prefix(&top).unwrap_or(path));
    let (mut walk, mut found) = (WalkDir::new(&top).min_depth(1).into_iter(), Vec::new());
    while let Some(entry) = walk.next() {
        let (path, source) = match entry {
            Ok(entry) if entry.file_name() == ".git" || entry.file_name() == ".warrant" => {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                (place(entry.path()), Err("it belongs to git or to Warrant".into()))
            }
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => (place(entry.path()), source(entry, &top)),
            Err(error) => (
                place(error.path().unwrap_or(&top)),
                Err(io::Error::from(error).kind().to_string()),
            ),
        };
        found.push(Found { path, source });
    }
    found.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    found
}

fn source(entry: DirEntry, top: &Path) -> Result<PathBuf, String> {
    match entry.file_type() {
        kind if kind.is_file() => Ok(entry.into_path()),
        kind if kind.is_symlink() => (entry.path().canonicalize().ok())
            .filter(|real| real.starts_with(top) && real.is_file())
            .ok_or("it is a symbolic link, and not to a file of the store".into()),
        _ => Err("it is not a regular file".into()),
    }
}

/// Returns whether both files can be read, and hold the same bytes.
pub(super) fn are_same(a: &Path, b: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        let (mut a, mut b) = (BufReader::new(File::open(a)?), BufReader::new(File::open(b)?));
        loop {
            let (left, right) = (a.fill_buf()?, b.fill_buf()?);
            let size = left.len().min(right.len());
            if size == 0 || left[..size] != right[..size] {
                return Ok(left.is_empty() && right.is_empty());
            }
            a.consume(size);
            b.consume(size);
        }
    };
    compare().unwrap_or(false)
}

/// Refuses a path that a symbolic link could take out of a folder.
pub(super) fn expect_inside(folder: &Path, path: &Path) -> Result<()> {
    let mut parts = path.ancestors().filter(|part| *part != Path::new(""));
    match parts.find(|part| folder.join(part).is_symlink()) {
        Some(link) => Err(Error::refused(
            format!("{} is a symbolic link, which is not followed", folder.join(link).display()),
            "remove it, or put a real file or folder there",
        )),
        None => Ok(()),
    }
}

/// Writes a file whole or not at all, making its folders.
pub(super) fn put(path: &Path, content: &[u8]) -> Result<()> {
    let write = || Draft::beside(path, Access::Usual)?.with(content)?.place(path);
    write().map_err(|error| failed("write", path, &error))
}

/// Copies a file with its mode.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut source = File::open(from).map_err(|error| failed("read", from, &error))?;
    let mut write = || {
        to.parent().map(fs::create_dir_all).transpose()?;
        let mut draft = Draft::beside(to, Access::Private)?.like(&source.metadata()?)?;
        io::copy(&mut source, &mut draft).and_then(|_| draft.place(to))
    };
    write().map_err(|error| failed("write", to, &error))
}

pub(super) fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    let message = format!("cannot {verb} {}: {}", path.display(), error.kind());
    Error::refused(message, "mend that, then run the command again")
}
