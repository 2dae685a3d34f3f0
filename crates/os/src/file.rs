//! Files and folders: who may read them, waiting for the disk, and reading at a place.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};

use crate::Stamp;

/// Who may read a new file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Whoever the user's umask lets.
    Usual,
    Private,
}

/// Returns the options with which a file is made for some readers.
pub fn options(access: Access) -> OpenOptions {
    let mut options = File::options();
    options.mode(if access == Access::Private { 0o600 } else { 0o666 });
    options
}

/// Makes a folder and those above it, and returns once they are on disk.
pub fn make_folder(path: &Path, access: Access) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    make_folder(parent, access)?;
    let mode = if access == Access::Private { 0o700 } else { 0o777 };
    DirBuilder::new().recursive(true).mode(mode).create(path)?;
    sync_folder(&Path::new(".").join(parent))
}

/// Returns once the names in a folder are on disk.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Returns once all that is below a folder is on disk.
#[cfg(target_os = "linux")]
pub fn sync_tree(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(path)?)?)
}

/// Returns once all that is below a folder is on disk.
#[cfg(not(target_os = "linux"))]
pub fn sync_tree(path: &Path) -> io::Result<()> {
    for entry in path.read_dir().into_iter().flatten() {
        sync_tree(&entry?.path())?;
    }
    File::open(path)?.sync_all()
}

/// Opens a file without waiting for a pipe, and returns its stamp. Its bytes follow only if it is a
/// plain file within a size.
pub fn read_plain(path: &Path, most: usize) -> io::Result<(Stamp, Option<Vec<u8>>)> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let stamp = Stamp::of_open(&file)?;
    let size = usize::try_from(stamp.size).ok().filter(|&size| stamp.is_file() && size <= most);
    let mut bytes = size.map(|size| vec![0; size]);
    bytes.as_mut().map(|bytes| file.read_exact(bytes)).transpose()?;
    Ok((stamp, bytes))
}

/// Returns some bytes from a place in a file, or fewer if it ends first.
pub fn read_at(file: &File, start: u64, most: usize) -> io::Result<Vec<u8>> {
    let (mut bytes, mut size) = (vec![0; most], 0);
    while size < most {
        match file.read_at(&mut bytes[size..], start + size as u64)? {
            0 => break,
            more => size += more,
        }
    }
    bytes.truncate(size);
    Ok(bytes)
}

pub fn write_at(file: &File, start: u64, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, start)
}

/// Makes a symbolic link.
pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn is_program(file: &Path) -> bool {
    file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

/// Returns the path that another program has printed.
pub fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// An open folder. Looking at many files below it does not walk its own path each time.
pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty())?))
    }

    pub fn stamp(&self, below: &str) -> io::Result<Stamp> {
        Ok(Stamp::new(&rustix::fs::statat(&self.0, below, AtFlags::empty())?))
    }
}
