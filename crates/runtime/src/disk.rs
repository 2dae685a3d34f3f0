//! Files and folders that only the user can read.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::{Error, Result};

pub(crate) fn private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| {
        Error::new(
            format!("cannot make {}: {error}", folder.display()),
            "allow writing there, or set XDG_STATE_HOME",
        )
    })
}

/// Puts a whole file on disk unless one has that name, and returns whether it did.
pub fn write_once(file: &Path, bytes: &[u8]) -> io::Result<bool> {
    let folder = file.with_file_name(".");
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.write_all(bytes).and_then(|()| draft.as_file().sync_all())?;
    match draft.persist_noclobber(file) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        kept => File::open(folder)?.sync_all().map(|()| kept.is_ok()),
    }
}
