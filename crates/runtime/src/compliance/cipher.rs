//! Encrypting what is stored, under the operator's key.

use std::collections::BTreeMap;

use aes_gcm::aead::Aead;
use aes_gcm::{Aes256Gcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const VARIABLE: &str = "WARRANT_DATA_KEY";
/// The key is hashed and not stretched, so it must be too long to be a password.
const SHORTEST: usize = 32;
const NONCE_BYTES: usize = 12;

/// The key, if the operator has given one.
#[derive(Clone, Default)]
pub(crate) struct Cipher(Option<[u8; 32]>);

impl Cipher {
    pub fn among(variables: &BTreeMap<String, String>) -> Self {
        let key = variables.get(VARIABLE).map(|key| key.trim()).filter(|key| key.len() >= SHORTEST);
        Self(key.map(|key| Sha256::digest(key).into()))
    }

    pub fn expect_key(&self) -> Result<Aes256Gcm> {
        self.0.map(|key| Aes256Gcm::new(&key.into())).ok_or_else(|| {
            Error::new(
                format!("its data is encrypted, and {VARIABLE} is not set or has under {SHORTEST} characters"),
                format!("set {VARIABLE}; `openssl rand -hex 32` makes a key, without which the data is lost"),
            )
        })
    }

    pub fn seal(&self, text: &str) -> Result<String> {
        let nonce = crate::operator::random::<NONCE_BYTES>()?;
        let sealed = self.expect_key()?.encrypt(&nonce.into(), text.as_bytes());
        Ok(BASE64_STANDARD.encode([&nonce[..], &sealed.expect("it is under 64 GiB")].concat()))
    }

    pub fn open(&self, sealed: &str) -> Result<String> {
        let (key, bytes) = (self.expect_key()?, BASE64_STANDARD.decode(sealed).unwrap_or_default());
        let parts = bytes.split_first_chunk::<NONCE_BYTES>();
        let plain = parts.and_then(|(nonce, rest)| key.decrypt(&(*nonce).into(), rest).ok());
        plain.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
            Error::new(
                "its data is encrypted under another key",
                format!("set {VARIABLE} to that key"),
            )
        })
    }
}
