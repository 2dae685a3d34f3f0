//! What one `stat` tells about whether a file has changed.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{FileType, Stat};

const SECOND: i64 = 1_000_000_000;

/// A summary of a file's metadata that differs after any change to the file.
///
/// Two changes within one tick of the file system's clock can leave the same stamp, so a stamp
/// may stand for content only if it was [settled](Self::is_settled) before the content was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    kind: FileType,
    modified: i64,
    changed: i64,
}

impl Stamp {
    /// Returns the stamp of the file that `path` leads to.
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::stat(path)?))
    }

    /// Returns the stamp of what is at `path`, even if that is a link.
    pub fn of_link(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::lstat(path)?))
    }

    pub fn of_open(file: &File) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::fstat(file)?))
    }

    /// Returns when the file was last written or moved, in microseconds since 1970.
    pub fn changed(self) -> i64 {
        self.changed / 1000
    }

    pub fn is_file(self) -> bool {
        self.kind == FileType::RegularFile
    }

    pub fn is_folder(self) -> bool {
        self.kind == FileType::Directory
    }

    /// Returns the stamp as one number, to store and compare.
    pub fn key(self) -> i64 {
        mix(self.portable_key().cast_unsigned(), self.changed.cast_unsigned()).cast_signed()
    }

    /// Like [`key`](Self::key), but the same after the file is renamed.
    pub fn portable_key(self) -> i64 {
        [self.inode, self.size, self.modified.cast_unsigned()]
            .into_iter()
            .fold(0, mix)
            .cast_signed()
    }

    /// Returns whether the file system's clock has moved on since the last change.
    pub fn is_settled(self) -> bool {
        let tick = if self.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        i64::try_from(now.as_nanos()).is_ok_and(|now| now - self.changed > tick)
    }

    #[allow(clippy::useless_conversion, reason = "the fields' types differ between platforms")]
    pub(crate) fn new(stat: &Stat) -> Self {
        let nanos = |seconds: i64, nanos| {
            seconds.wrapping_mul(SECOND).wrapping_add(i64::try_from(nanos).unwrap_or(0))
        };
        Self {
            inode: stat.st_ino.into(),
            size: stat.st_size.try_into().unwrap_or(0),
            kind: FileType::from_raw_mode(stat.st_mode),
            modified: nanos(stat.st_mtime.into(), stat.st_mtime_nsec),
            changed: nanos(stat.st_ctime.into(), stat.st_ctime_nsec),
        }
    }
}

/// Folds a value into a running summary. Stored in the index, so it must not vary between runs.
pub const fn mix(summary: u64, value: u64) -> u64 {
    (summary ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}
