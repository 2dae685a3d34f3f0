//! This machine's own key, which signs audit logs, migration tokens and receipts. It is no human's.

use std::io;

use warrant_aaif::integrity::{PrivateKey, PublicKey};

use crate::{Error, Result, Runtime};

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = getrandom::fill(&mut bytes);
    filled
        .map(|()| bytes)
        .map_err(|error| Error::new(format!("there is no randomness: {error}"), "try again"))
}

impl Runtime {
    pub fn public_key(&self) -> Result<PublicKey> {
        self.key().map(PrivateKey::public)
    }

    /// Returns the key, which is made at its first use.
    pub(crate) fn key(&self) -> Result<&PrivateKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let (file, fresh) = (self.machine.config.join("runtime.key"), random::<32>()?);
        let read = || -> io::Result<_> {
            if !file.exists() {
                warrant_os::create(&file, (hex::encode(fresh) + "\n").as_bytes())?;
            }
            let mut seed = [0; 32];
            hex::decode_to_slice(std::fs::read_to_string(&file)?.trim(), &mut seed)
                .map_err(io::Error::other)?;
            Ok(PrivateKey::of(&seed))
        };
        let key = read().map_err(|error| {
            Error::new(format!("cannot use the key {}: {error}", file.display()), "check that path")
        })?;
        Ok(self.key.get_or_init(|| key))
    }
}
