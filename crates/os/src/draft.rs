//! Writing a file so that a reader, or a crash, finds the old content or the new.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::{Access, Stamp, make_folder, sync_folder};

const PREFIX: &str = ".draft-";

/// A file that is not yet in its place. Dropping it removes it.
#[must_use]
pub struct Draft {
    file: NamedTempFile,
    is_synced: bool,
}

impl Draft {
    /// Starts a file in a folder, which is made if need be.
    pub fn new(folder: &Path, access: Access) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX);
        let file =
            with_folder(folder, access, || builder.make_in(folder, |path| open(path, access)))?;
        Ok(Self { file, is_synced: false })
    }

    /// Starts the file that is to be at `target`. It has the mode and owner of one that is there.
    pub fn beside(target: &Path, access: Access) -> io::Result<Self> {
        match target.metadata() {
            Ok(old) => Self::new(folder_of(target), Access::Private)?.like(&old),
            Err(_) => Self::new(folder_of(target), access),
        }
    }

    /// Gives it another file's mode and, if this user may, its owner.
    pub fn like(self, other: &Metadata) -> io::Result<Self> {
        _ = fchown(&self.file, Some(other.uid()), Some(other.gid()));
        self.file.as_file().set_permissions(other.permissions()).map(|()| self)
    }

    pub fn with(mut self, bytes: &[u8]) -> io::Result<Self> {
        self.write_all(bytes).map(|()| self)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        Stamp::of_open(self.file.as_file())
    }

    /// Returns once its content is on disk.
    pub fn synced(self) -> io::Result<Self> {
        (!self.is_synced).then(|| self.file.as_file().sync_data()).transpose()?;
        Ok(Self { is_synced: true, ..self })
    }

    /// Moves it into place, making folders as needed, and does not wait for the disk.
    pub fn place(self, target: &Path) -> io::Result<()> {
        let mut path = self.file.into_temp_path();
        with_folder(folder_of(target), Access::Usual, || fs::rename(&path, target))?;
        path.disable_cleanup(true);
        Ok(())
    }

    /// Moves it into place, and returns once that is on disk.
    pub fn publish(self, target: &Path) -> io::Result<()> {
        self.synced()?.place(target).and_then(|()| sync_folder(folder_of(target)))
    }

    /// Removes the drafts that killed processes left in a folder. No live one may be writing there.
    pub fn sweep(folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_synced = false;
        self.file.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Replaces a file durably, keeping its mode, its owner and any link to it.
pub fn replace(target: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let target = target.canonicalize().unwrap_or_else(|_| target.to_owned());
    Draft::beside(&target, access)?.with(bytes)?.publish(&target)
}

/// Puts a whole private file on disk unless one has that name, and returns whether it did.
pub fn create(target: &Path, bytes: &[u8]) -> io::Result<bool> {
    let folder = folder_of(target);
    match Draft::new(folder, Access::Private)?.with(bytes)?.synced()?.file.persist_noclobber(target)
    {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        kept => sync_folder(folder).map(|()| kept.is_ok()),
    }
}

fn open(path: &Path, access: Access) -> io::Result<fs::File> {
    crate::options(access).write(true).create_new(true).open(path)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// The folder is nearly always there, so the work is tried first.
fn with_folder<T>(
    folder: &Path,
    access: Access,
    work: impl Fn() -> io::Result<T>,
) -> io::Result<T> {
    match work() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_folder(folder, access).and_then(|()| work())
        }
        done => done,
    }
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().mode() & 0o777
    }

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_links_and_leaves_no_draft() {
        let top = tempfile::tempdir().unwrap();
        let (file, link) = (top.path().join("a/b/file"), top.path().join("link"));
        replace(&file, b"1", Access::Private).unwrap();
        assert_eq!([mode(&file), mode(&top.path().join("a"))], [0o600, 0o700]);
        fs::set_permissions(&file, Permissions::from_mode(0o750)).unwrap();
        crate::link(&file, &link).unwrap();
        replace(&link, b"2", Access::Private).unwrap();
        drop(Draft::beside(&file, Access::Usual).unwrap().with(b"3").unwrap());
        assert!(!create(&file, b"4").unwrap());
        assert_eq!((fs::read(&file).unwrap(), mode(&file)), (b"2".into(), 0o750));
        assert_eq!(top.path().join("a/b").read_dir().unwrap().count(), 1);
    }
}
