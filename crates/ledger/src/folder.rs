//! The folder of transaction files: listing, reading and writing.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, io};

use warrant_os::{Access, Draft, mix, read_plain};

use crate::transaction::{Fault, MAX_TRANSACTION_BYTES, Transaction};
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
    let unread = |cause: &dyn Display| Err(Fault::Damaged(format!("it cannot be read: {cause}")));
    // Windows line ends can make a file of the largest size a little larger.
    match read_plain(&file_of(ledger, id), 2 * MAX_TRANSACTION_BYTES) {
        Ok((stamp, Some(bytes))) => (stamp.portable_key(), Transaction::decode_at(&bytes, id)),
        Ok((stamp, None)) => {
            (stamp.portable_key(), unread(&"it is not a file of a transaction's size"))
        }
        Err(error) => (0, unread(&error)),
    }
}

/// Replaces a file durably, so that a reader or a crash finds the old content or the new.
pub fn write_atomically(target: &Path, bytes: &[u8]) -> Result<()> {
    let draft = Draft::beside(target, Access::Usual).and_then(|draft| draft.with(bytes));
    draft.and_then(|draft| draft.publish(target)).map_err(Error::io("write", target))
}
