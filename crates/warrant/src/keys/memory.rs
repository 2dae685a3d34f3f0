//! The root key that this user trusts for a workspace, kept where a commit cannot change it.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use warrant_core::ops::Keys;
use warrant_core::{Error, Result, Workspace};
use warrant_os::{Access, replace};

use crate::environment;

#[derive(Serialize, Deserialize)]
pub struct Memory {
    /// The root key's fingerprint.
    pub root: String,
    /// The key that last signed here, unless only passkeys have.
    pub key: Option<PathBuf>,
}

impl Memory {
    pub fn file(workspace: &Workspace) -> Result<PathBuf> {
        Ok(environment::config()?.join("roots").join(workspace.place()))
    }

    pub fn of(workspace: &Workspace) -> Result<Option<Self>> {
        let Ok(file) = Self::file(workspace) else { return Ok(None) };
        let read = fs::read(&file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        match read {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            // A sandbox may hide the user's folders. Such a caller cannot sign either.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
            read => read.map(Some).map_err(|error| {
                let message = format!("cannot read {}: {error}", file.display());
                Error::refused(message, "delete it, then check the root in `warrant key list`")
            }),
        }
    }

    /// Has a workspace trust only the remembered root, if there is one.
    pub fn apply(workspace: &mut Workspace) -> Result<()> {
        workspace.caller.root = Self::of(workspace)?.map(|memory| memory.root);
        Ok(())
    }

    /// Remembers the root that counts now, with the key to use next time if that is to change.
    pub fn keep(workspace: &mut Workspace, key: Option<PathBuf>) -> Result<()> {
        let Some(root) = workspace.run(Keys)?.root else { return Ok(()) };
        let earlier = Self::of(workspace)?.and_then(|earlier| earlier.key);
        Self { root, key: key.or(earlier) }.save(workspace)
    }

    fn save(&self, workspace: &Workspace) -> Result<()> {
        let file = Self::file(workspace)?;
        let text = serde_json::to_vec(self).map_err(Into::into);
        let saved = text.and_then(|text| replace(&file, &text, Access::Private));
        saved.map_err(|error| {
            let message = format!("cannot remember the root key in {}: {error}", file.display());
            Error::refused(message, "what you signed is recorded; make that folder writable")
        })
    }
}
