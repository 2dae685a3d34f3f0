//! Which transfers this machine has taken or turned down. Each has a file, which is made only once.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use warrant_aaif::migration::Receipt;

use crate::text::digest;
use crate::{Error, Journal, Result, Runs, Runtime};

pub(super) struct Transfers<'r>(PathBuf, &'r Runs);

impl Runtime {
    /// They lie beside the key, as what that signs of them is true only of all that it has taken.
    pub(super) fn transfers(&self) -> Transfers<'_> {
        Transfers(self.machine.config.join("transfers"), &self.runs)
    }

    /// Returns whether a transfer was taken here, and this machine's signed word on that. One that
    /// was not taken never will be.
    pub fn receipt(&self, transfer: &str) -> Result<(bool, String)> {
        let key = self.key()?;
        let taken = self.transfers().decide(transfer, "")?.is_some();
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

impl Transfers<'_> {
    fn file(&self, transfer: &str) -> PathBuf {
        self.0.join(digest(&[&transfer.trim().to_ascii_lowercase()]))
    }

    pub fn expect_unused(&self, transfer: &str) -> Result<()> {
        match self.file(transfer).exists() {
            true => Err(used(self.decide(transfer, "")?.is_some())),
            false => Ok(()),
        }
    }

    pub fn take(&self, transfer: &str, draft: Journal) -> Result<()> {
        match self.decide(transfer, &draft.place())? {
            Some(taken) if taken == draft.place() => Ok(()),
            other => draft.delete().and(Err(used(other.is_some()))),
        }
    }

    /// Files a transfer as taken into a draft of its journal, or with an empty name as turned down,
    /// unless it is on file. Returns the draft that is on file, which then is a journal, whatever
    /// crash has come between the two.
    fn decide(&self, transfer: &str, draft: &str) -> Result<Option<String>> {
        let file = self.file(transfer);
        let filed =
            warrant_os::create(&file, draft.as_bytes()).and_then(|_| fs::read_to_string(&file));
        let named = filed.map_err(|error| {
            Error::new(format!("cannot write {}: {error}", file.display()), "allow writing there")
        })?;
        let draft = Some(named).filter(|named| !named.is_empty());
        draft.iter().try_for_each(|draft| self.1.publish(draft)).map(|()| draft)
    }
}
