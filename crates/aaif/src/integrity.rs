//! Signatures and checksums. Both cover the RFC 8785 form of a document without that one member,
//! so layout, key order and CBOR make no difference.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ed25519_dalek::pkcs8::{DecodePublicKey, EncodePrivateKey};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use ssh_key::HashAlg;
use ssh_key::public::Ed25519PublicKey;

use crate::{Error, Kind, Result};

/// RFC 8785 writes numbers as doubles, so past this two integers can have one form.
const MAX_EXACT: f64 = 9_007_199_254_740_991.0;
const CHECKSUM: Slot = Slot("provenance", "checksum");

/// The member that a seal is kept in, and its parent.
#[derive(Clone, Copy)]
struct Slot(&'static str, &'static str);

impl Slot {
    fn of_signature(kind: Kind) -> Result<Self> {
        let hint = "sign an agent or a conformance report; a state takes a checksum";
        match kind {
            Kind::Agent => Ok(Self("provenance", "signature")),
            Kind::ConformanceReport => Ok(Self("attestation", "signature")),
            _ => Err(Error::new(format!("AAIF gives a {kind} no signature"), hint)),
        }
    }

    fn get(self, document: &Value) -> Option<&str> {
        document[self.0][self.1].as_str()
    }

    /// Returns the bytes that the seal covers. Its parent is among them, even if it is then empty.
    fn covered(self, document: &Value) -> Result<Vec<u8>> {
        if let Some(number) = inexact(document) {
            let message = format!("{number} is too large for RFC 8785 to write exactly");
            return Err(Error::new(message, "use a number below 2^53, or a string"));
        }
        let mut rest = document.clone();
        let mut parent = rest[self.0].as_object().cloned().unwrap_or_default();
        parent.remove(self.1);
        rest[self.0] = parent.into();
        Ok(serde_json_canonicalizer::to_vec(&rest).expect("a JSON value has a canonical form"))
    }

    fn fill(self, document: &mut Value, seal: &str) {
        document[self.0][self.1] = json!(seal);
    }
}

fn inexact(value: &Value) -> Option<&Value> {
    match value {
        Value::Array(items) => items.iter().find_map(inexact),
        Value::Object(members) => members.values().find_map(inexact),
        _ => value.as_f64().filter(|number| number.abs() > MAX_EXACT).and(Some(value)),
    }
}

/// Returns the bytes of a valid document to sign with Ed25519. No private key need come here.
pub fn to_sign(kind: Kind, document: &Value) -> Result<Vec<u8>> {
    Slot::of_signature(kind)?.covered(document)
}

/// Puts the signature of [`to_sign`]'s bytes in a document, in place of any that it has.
pub fn attach(kind: Kind, document: &mut Value, signature: &[u8]) -> Result<()> {
    Slot::of_signature(kind).map(|slot| slot.fill(document, &BASE64.encode(signature)))
}

/// Returns the index of the key that signed a valid document. A signature names no key, so a
/// changed document and an unknown signer look the same.
pub fn verify(kind: Kind, document: &Value, trusted: &[PublicKey]) -> Result<usize> {
    let slot = Slot::of_signature(kind)?;
    let unsigned = || Error::new("it is not signed", "ask its author for a signed copy");
    let bytes = BASE64.decode(slot.get(document).ok_or_else(unsigned)?).unwrap_or_default();
    let signature = Signature::from_slice(&bytes).map_err(|_| {
        Error::new("its signature is not 64 bytes in padded base64", "have it signed again")
    })?;
    let covered = slot.covered(document)?;
    trusted.iter().position(|key| key.0.verify_strict(&covered, &signature).is_ok()).ok_or_else(
        || {
            let message =
                "no trusted key signed this: it has changed since, or its signer is unknown";
            Error::new(message, "get the signer's public key from them, and trust it")
        },
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Checksum {
    Absent,
    Matches,
    Differs,
}

/// Writes each number that a checksum would refuse as a string.
pub fn make_exact(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_exact),
        Value::Object(members) => members.values_mut().for_each(make_exact),
        _ if inexact(value).is_some() => *value = value.to_string().into(),
        _ => {}
    }
}

pub(crate) fn digest(state: &Value) -> Result<String> {
    Ok(hex::encode(Sha256::digest(CHECKSUM.covered(state)?)))
}

/// Gives a valid state its checksum.
pub fn seal(state: &mut Value) -> Result<()> {
    CHECKSUM.fill(state, &digest(state)?);
    Ok(())
}

pub fn checksum_of(state: &Value) -> Result<Checksum> {
    Ok(match CHECKSUM.get(state) {
        None => Checksum::Absent,
        Some(stated) if stated.eq_ignore_ascii_case(&digest(state)?) => Checksum::Matches,
        Some(_) => Checksum::Differs,
    })
}

/// An Ed25519 public key. It is read from OpenSSH's format, PEM or bare base64, and written in the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

/// An Ed25519 key that a program signs with, and so has no passphrase.
pub struct PrivateKey(SigningKey);

impl PrivateKey {
    pub fn of(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub fn sign(&self, bytes: &[u8]) -> [u8; 64] {
        self.0.sign(bytes).to_bytes()
    }

    pub(crate) fn pkcs8(&self) -> Vec<u8> {
        self.0.to_pkcs8_der().expect("a key can be encoded").as_bytes().into()
    }
}

impl PublicKey {
    pub fn has_signed(&self, bytes: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|own| self.0.verify_strict(bytes, &own).is_ok())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    fn ssh(&self) -> ssh_key::PublicKey {
        Ed25519PublicKey(self.0.to_bytes()).into()
    }

    pub fn fingerprint(&self) -> String {
        self.ssh().fingerprint(HashAlg::Sha256).to_string()
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let ssh = ssh_key::PublicKey::from_openssh(text).ok();
        let bytes = ssh.and_then(|key| Some(key.key_data().ed25519()?.0));
        let bytes = bytes.or_else(|| BASE64.decode(text).ok()?.try_into().ok());
        let key = bytes.and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok());
        key.or_else(|| VerifyingKey::from_public_key_pem(text).ok()).map(Self).ok_or_else(|| {
            let hint = "give one in OpenSSH's format, in PEM, or as 32 bytes in base64";
            Error::new("this is no Ed25519 public key", hint)
        })
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.ssh().to_string())
    }
}
