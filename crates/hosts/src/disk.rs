//! Reading and replacing the user's files, through their links and with their modes.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use warrant_core::{Error, Result};
use warrant_os::{Access, Draft};

const MAX_BYTES: usize = 64 << 20;

/// Returns where a path really leads, whether or not anything is there.
pub(crate) fn real(path: &Path) -> PathBuf {
    /// How many links are followed, so that a circle of them ends.
    const LINKS: u8 = 40;
    fn walk(mut reached: PathBuf, rest: &Path, links: &mut u8) -> PathBuf {
        for part in rest.components() {
            if part == Component::ParentDir {
                reached.pop();
            } else if let (Ok(target), 1..) = (fs::read_link(reached.join(part)), *links) {
                *links -= 1;
                reached = walk(reached, &target, links);
            } else if part != Component::CurDir {
                reached.push(part);
            }
        }
        reached
    }
    walk(PathBuf::new(), path, &mut { LINKS })
}

/// Returns a file's text, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let text = warrant_os::read_plain(path, MAX_BYTES).and_then(|(_, bytes)| {
        let bytes = bytes.ok_or_else(|| io::Error::other("it is no plain file of up to 64 MiB"))?;
        io::read_to_string(&bytes[..])
    });
    match text {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| {
            let message = format!("cannot read {}: {error}", path.display());
            Error::refused(message, "it was left alone; make it a readable file in UTF-8")
        }),
    }
}

/// Replaces a file in one step, keeping its mode and owner. A new one is private if asked.
///
/// A running host writes its own files too, so one that no longer holds `was` is left alone.
pub(crate) fn write(path: &Path, was: Option<&str>, text: &str, private: bool) -> Result<()> {
    let replace = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let access = if private { Access::Private } else { Access::Usual };
        let draft = Draft::beside(path, access)?.with(text.as_bytes())?.synced()?;
        if was.is_some_and(|was| fs::read(path).unwrap_or_default() != was.as_bytes()) {
            return Err(io::Error::other("another program changed it meanwhile"));
        }
        draft.publish(path)
    };
    replace().map_err(unwritable(path))
}

/// Makes a folder, and shuts out others who lock it for as long as the answer is held.
pub(crate) fn lock(folder: &Path) -> Result<fs::File> {
    let opened = fs::create_dir_all(folder).and_then(|()| fs::File::open(folder));
    opened.and_then(|lock| lock.lock().map(|()| lock)).map_err(unwritable(folder))
}

pub(crate) fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| {
        let message = format!("cannot write {}: {error}", path.display());
        Error::refused(message, "it is as it was; allow writing there, then run this again")
    }
}

/// Returns the empty file at a path or, if nothing is there, the empty folder nearest above it.
pub(crate) fn empty_at(path: &Path) -> Option<&Path> {
    let (nearest, data) = path.ancestors().find_map(|at| Some((at, fs::metadata(at).ok()?)))?;
    let is_empty = fs::read_dir(nearest).map_or(data.len() == 0, |mut all| all.next().is_none());
    is_empty.then_some(nearest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_that_changed_since_it_was_read_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "the host's").unwrap();
        assert!(super::write(file.path(), Some("as read"), "ours", false).is_err());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "the host's");
    }
}
