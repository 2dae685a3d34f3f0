//! What can go wrong below the meaning of records.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use crate::log::Trouble;
use crate::transaction::MAX_TRANSACTION_BYTES;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot use the local index: {0}")]
    Index(#[from] rusqlite::Error),
    /// The index answered, but with something that was never put there.
    #[error("the local index is damaged: {0}")]
    Garbled(String),
    #[error("transaction {id} is in ledger format {format}, which is newer than this program")]
    NewerFormat { id: String, format: u64 },
    #[error("the write takes {0} bytes, and one transaction holds {MAX_TRANSACTION_BYTES}")]
    TooLarge(usize),
    /// Writing it would leave a file that counts as damaged.
    #[error("the write could not be read back: {0}")]
    Unreadable(String),
    #[error(transparent)]
    Shared(#[from] Trouble),
    /// Another machine has written since this write was judged, so it must be judged again.
    #[error("other writers kept coming first")]
    Overtaken,
}

impl Error {
    /// Returns a function that names the action and path of an I/O error.
    pub fn io<E: Into<io::Error>>(action: &'static str, path: &Path) -> impl FnOnce(E) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source: source.into() }
    }

    /// Returns whether building the index anew would cure this error.
    pub fn is_index_damage(&self) -> bool {
        match self {
            Self::Garbled(_) => true,
            Self::Index(error) => {
                !self.is_unwritable() && error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            }
            _ => false,
        }
    }

    /// Returns whether someone may have deleted `local/` while it was in use.
    pub fn may_be_deletion(&self) -> bool {
        match self {
            Self::Io { source, .. } => source.kind() == io::ErrorKind::NotFound,
            Self::Index(_) => self.is_unwritable(),
            _ => false,
        }
    }

    /// Returns whether the disk refuses to be written, so that only an index in memory can serve.
    pub fn is_unwritable(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        match self {
            Self::Io { source, .. } => matches!(
                source.kind(),
                PermissionDenied | QuotaExceeded | ReadOnlyFilesystem | StorageFull
            ),
            Self::Index(error) => matches!(
                error.sqlite_error_code(),
                Some(
                    ErrorCode::CannotOpen
                        | ErrorCode::DiskFull
                        | ErrorCode::PermissionDenied
                        | ErrorCode::ReadOnly
                        | ErrorCode::SystemIoFailure
                )
            ),
            _ => false,
        }
    }
}
