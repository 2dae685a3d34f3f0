//! Which transfers this machine has taken or turned down. Each has a file, which is made only once.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use warrant_aaif::migration::Receipt;

use crate::disk::{private_folder, write_once};
use crate::record::publish;
use crate::text::digest;
use crate::{Error, Result, Runtime};

pub(super) struct Transfers(PathBuf);

impl Runtime {
    /// They lie beside the key, as what that signs of them is true only of all that it has taken.
    pub(super) fn transfers(&self) -> Transfers {
        Transfers(self.machine.config.join("transfers"))
    }

    /// Returns whether a transfer was taken here, and this machine's signed word on that. One that
    /// was not taken never will be.
    pub fn receipt(&self, transfer: &str) -> Result<(bool, String)> {
        let key = self.key()?;
        let taken = self.transfers().decide(transfer, Path::new(""))?.is_some();
        let event = || json!({"event": "receipt", "state": transfer, "taken": taken});
        self.attest(self.care(std::iter::empty()), None, event)?;
        Ok((taken, Receipt { jti: transfer.into(), taken }.sign(key)))
    }
}

fn used(is_taken: bool) -> Error {
    match is_taken {
        true => {
            Error::new("that transfer has been taken already", "`warrant agent runs` lists its run")
        }
        false => Error::new("that transfer has been called off", "move the run again"),
    }
}

impl Transfers {
    fn file(&self, transfer: &str) -> PathBuf {
        self.0.join(digest(&[&transfer.trim().to_ascii_lowercase()]))
    }

    pub fn expect_unused(&self, transfer: &str) -> Result<()> {
        match self.file(transfer).exists() {
            true => Err(used(self.decide(transfer, Path::new(""))?.is_some())),
            false => Ok(()),
        }
    }

    pub fn take(&self, transfer: &str, draft: &Path) -> Result<()> {
        match self.decide(transfer, draft)? {
            Some(taken) if taken == draft => Ok(()),
            other => {
                _ = fs::remove_file(draft);
                Err(used(other.is_some()))
            }
        }
    }

    /// Files a transfer as taken into a draft of its journal, or with an empty path as turned down,
    /// unless it is on file. Returns the draft that is on file, which then is a journal, whatever
    /// crash has come between the two.
    fn decide(&self, transfer: &str, draft: &Path) -> Result<Option<PathBuf>> {
        private_folder(&self.0)?;
        let file = self.file(transfer);
        let filed = write_once(&file, draft.as_os_str().as_bytes()).and_then(|_| fs::read(&file));
        let bytes = filed.map_err(|error| {
            Error::new(format!("cannot write {}: {error}", file.display()), "allow writing there")
        })?;
        let draft =
            Some(PathBuf::from(std::ffi::OsStr::from_bytes(&bytes))).filter(|_| !bytes.is_empty());
        draft.iter().try_for_each(|draft| publish(draft)).map(|()| draft)
    }
}
