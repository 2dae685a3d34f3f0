//! The folder of transaction files: listing, reading and durable writing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::stamp::{Stamp, mix};
use crate::transaction::{Fault, MAX_TRANSACTION_BYTES, Transaction, random_name};
use crate::{Error, Result};

/// Transactions to a folder. Each operation spends one `stat` on each folder.
pub const FOLDER_SIZE: usize = 1000;

/// The names in one folder.
#[derive(Default)]
pub(crate) struct Listing {
    pub folders: Vec<String>,
    /// Names of `.json` files, without that ending.
    pub files: Vec<String>,
    /// A summary of all names there, which does not depend on their order.
    pub key: i64,
}

impl Listing {
    pub fn read(path: &Path) -> Result<Self> {
        let mut listing = Self::default();
        let entries = match fs::read_dir(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(listing),
            entries => entries.map_err(Error::io("list", path))?,
        };
        for entry in entries {
            let entry = entry.map_err(Error::io("list", path))?;
            let name = entry.file_name();
            listing.key ^= name_key(name.as_encoded_bytes());
            let Some(name) = name.to_str().filter(|name| !name.starts_with('.')) else { continue };
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                listing.folders.push(name.to_owned());
            } else if let Some(stem) = name.strip_suffix(".json") {
                listing.files.push(stem.to_owned());
            }
        }
        Ok(listing)
    }

    /// Returns just a folder's [`key`](Self::key).
    pub fn key_of(path: &Path) -> Option<i64> {
        let add = |key, entry: io::Result<fs::DirEntry>| {
            Some(key ^ name_key(entry.ok()?.file_name().as_encoded_bytes()))
        };
        fs::read_dir(path).ok()?.try_fold(0, add)
    }
}

pub(crate) fn name_key(name: &[u8]) -> i64 {
    let (words, rest) = name.as_chunks::<8>();
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    words.chain(rest.iter().map(|&byte| byte.into())).fold(1, mix).cast_signed()
}

pub(crate) fn file_of(ledger: &Path, id: &str) -> PathBuf {
    ledger.join(format!("{id}.json"))
}

/// Reads one transaction, with the stamp that the file had before it was read.
pub(crate) fn read(ledger: &Path, id: &str) -> (i64, Result<Transaction, Fault>) {
    use rustix::fs::{Mode, OFlags};
    let mut key = 0;
    let mut bytes = || -> io::Result<Vec<u8>> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = File::from(rustix::fs::open(file_of(ledger, id), flags, Mode::empty())?);
        let stamp = Stamp::from(rustix::fs::fstat(&file)?);
        key = stamp.portable_key();
        // Windows line ends can make a file of the largest size a little larger.
        let size = usize::try_from(stamp.size).unwrap_or(usize::MAX);
        if !stamp.is_file() || size > 2 * MAX_TRANSACTION_BYTES {
            return Err(io::Error::other("it is not a file of a transaction's size"));
        }
        let mut bytes = vec![0; size];
        (&file).read_exact(&mut bytes)?;
        Ok(bytes)
    };
    let read = bytes()
        .map_err(|error| Fault::Damaged(format!("it cannot be read: {error}")))
        .and_then(|bytes| Transaction::decode_at(&bytes, id));
    (key, read)
}

/// A file that is complete and on disk, but not yet in its place. Dropping it removes it.
pub(crate) struct Draft {
    path: PathBuf,
    pub stamp: Stamp,
}

impl Draft {
    pub fn write(scratch: &Path, bytes: &[u8]) -> io::Result<Self> {
        let path = scratch.join(format!("draft-{}", random_name()));
        let mut file = File::create_new(&path)?;
        let mut draft = Self { path, stamp: rustix::fs::fstat(&file)?.into() };
        file.write_all(bytes)?;
        file.sync_data()?;
        draft.stamp = rustix::fs::fstat(&file)?.into();
        Ok(draft)
    }

    /// Moves the file into place, making folders as needed, and returns once that is on disk.
    pub fn publish(mut self, target: &Path) -> io::Result<()> {
        let folder = target.parent().unwrap_or(target);
        match fs::rename(&self.path, target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                make_folder(folder)?;
                fs::rename(&self.path, target)?;
            }
            renamed => renamed?,
        }
        self.path.clear();
        File::open(folder)?.sync_all()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.path.as_os_str().is_empty() {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// Removes the drafts that killed writers left. The caller holds the lock.
pub(crate) fn sweep(scratch: &Path) {
    for entry in fs::read_dir(scratch).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"draft-") {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn make_folder(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    make_folder(parent)?;
    fs::create_dir_all(path)?;
    File::open(parent)?.sync_all()
}

/// Replaces a file durably, so that a reader or a crash finds the old content or the new.
pub fn write_atomically(target: &Path, bytes: &[u8]) -> Result<()> {
    let folder = target.parent().unwrap_or(target);
    make_folder(folder)
        .and_then(|()| Draft::write(folder, bytes)?.publish(target))
        .map_err(Error::io("write", target))
}
