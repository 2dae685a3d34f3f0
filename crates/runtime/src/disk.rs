//! Folders that only the user can read.

use std::path::Path;

use warrant_os::{Access, make_folder};

use crate::{Error, Result};

pub(crate) fn private_folder(folder: &Path) -> Result<()> {
    make_folder(folder, Access::Private).map_err(|error| {
        Error::new(
            format!("cannot make {}: {error}", folder.display()),
            "allow writing there, or set XDG_STATE_HOME",
        )
    })
}
