//! What a human's signature covers, and checking it. Signatures are SSHSIG, as `ssh-keygen -Y`
//! makes and verifies them.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, PublicKey, SshSig};
use warrant_ledger::{Version, digest, random_name};

use super::FORGOTTEN;
use super::field::{Part, is_default};
use super::{Fields, Id, Record, passkey};

/// Keeps a signature made for Warrant from serving anything else, and the reverse.
pub const NAMESPACE: &str = "warrant";

/// Fields that say how work is going, or how it is filed, and not what is asked or claimed.
const UNSIGNED: [&str; 19] = [
    "status",
    "outcome",
    "late",
    "met",
    "priority",
    "strategic_value",
    "urgency",
    "user_importance",
    "alignment_weight",
    "time_horizon",
    "feedback",
    "made_for",
    "filed",
    "strayed",
    "related",
    "timeout",
    "confidence",
    "proposal",
    "origin",
];

/// The signature on a record, with what ties it to a workspace and to the record's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Seal {
    /// The fingerprint of the workspace's root key.
    pub root: String,
    /// The hash of the salt and the text. It is signed in their place, so that both can be forgotten.
    pub note: String,
    #[serde(skip_serializing_if = "is_default")]
    pub salt: String,
    pub signature: String,
}

impl Part for Seal {}

impl Seal {
    /// Returns a seal that lacks only its signature.
    pub(crate) fn new(root: &str, text: &str, salt: String) -> Self {
        Self { root: root.into(), note: digest(&(&salt, text)), salt, signature: String::new() }
    }
}

pub fn fresh_salt() -> String {
    random_name() + &random_name()
}

/// Returns the key that signed a statement.
fn signer(armoured: &str, statement: &str) -> Option<PublicKey> {
    let Ok(signature) = SshSig::from_pem(armoured) else {
        return passkey::signer(armoured, statement);
    };
    let key = PublicKey::new(signature.public_key().clone(), "");
    key.verify(NAMESPACE, statement.as_bytes(), &signature).ok()?;
    // A device signs untouched if a program asks it to, and says so in the flags before its counter.
    let is_device =
        matches!(key.algorithm(), Algorithm::SkEd25519 | Algorithm::SkEcdsaSha2NistP256);
    let is_touched =
        signature.signature_bytes().iter().nth_back(4).is_some_and(|flags| flags & 1 == 1);
    (!is_device || is_touched && passkey::site_of(&key).is_none()).then_some(key)
}

/// What a verified signature says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attested {
    /// Keys are given by their fingerprints.
    pub signer: String,
    pub root: String,
    pub enrols: Option<String>,
    pub unprotected: bool,
    pub revokes: Option<String>,
    pub content: Option<String>,
}

impl Attested {
    pub fn is_root(&self) -> bool {
        self.signer == self.root && self.enrols.as_ref() == Some(&self.root)
    }
}

/// Returns the fingerprint of a public key in OpenSSH's form, as `ssh-keygen -l` prints it.
pub fn fingerprint(public: &str) -> Option<String> {
    Some(PublicKey::from_openssh(public.trim()).ok()?.fingerprint(HashAlg::Sha256).to_string())
}

/// Returns whether the signatures of a public key can be verified here.
pub(crate) fn can_sign(public: &str) -> bool {
    PublicKey::from_openssh(public.trim()).is_ok_and(|key| match key.algorithm() {
        Algorithm::Ed25519 | Algorithm::SkEd25519 | Algorithm::SkEcdsaSha2NistP256 => true,
        Algorithm::Ecdsa { curve } => curve != EcdsaCurve::NistP521,
        _ => key.key_data().rsa().is_some_and(|rsa| rsa.key_size() >= 2048),
    })
}

/// Returns the part of a record that a decision on it is about.
pub(crate) fn content_of(record: &Record) -> Fields {
    let mut fields = record.to_fields();
    let kind = record.kind();
    // A finding's outcome, and a review's status, are what it says.
    fields.retain(|name, _| {
        !UNSIGNED.contains(&name.as_str())
            || (!kind.is_work() && matches!(name.as_str(), "status" | "outcome"))
    });
    fields
}

impl Record {
    pub(crate) fn seal(&mut self) -> Option<&mut Seal> {
        match self {
            Self::Decision(decision) => Some(&mut decision.seal),
            Self::Key(key) => Some(&mut key.seal),
            Self::Revocation(revocation) => Some(&mut revocation.seal),
            _ => None,
        }
    }

    /// Returns the exact text that is signed: a line for each field, in order of name.
    pub fn statement(&self) -> Option<String> {
        let mut fields = self.to_fields();
        let seal = fields.remove("seal")?;
        fields.remove("text");
        fields.extend(["root", "note"].map(|name| (name.to_owned(), seal[name].clone())));
        fields.sort_keys();
        let mut statement = format!("warrant {} 1\n", self.kind());
        for (name, mut value) in fields {
            value.sort_all_objects();
            _ = writeln!(statement, "{name}: {value}");
        }
        Some(statement)
    }

    /// Verifies a signed record, and returns `None` for any other.
    pub(crate) fn attested(&self, version: &Version) -> Result<Option<Attested>, String> {
        if !self.kind().is_signed() {
            return Ok(None);
        }
        let forged =
            || format!("{} is forged or altered: its signature does not verify", version.record);
        let (seal, statement) =
            self.clone().seal().cloned().zip(self.statement()).ok_or_else(forged)?;
        let key = signer(&seal.signature, &statement).ok_or_else(forged)?;
        let signer = key.fingerprint(HashAlg::Sha256).to_string();
        let is_sound = (self.title() == FORGOTTEN
            || digest(&(&seal.salt, self.title())) == seal.note)
            && version.revises.is_empty()
            && Id::signed(self.kind(), &signer, &statement).as_str() == version.record;
        let mut attested = Attested {
            signer,
            root: seal.root,
            enrols: None,
            unprotected: false,
            revokes: None,
            content: None,
        };
        match self {
            Self::Key(key) => {
                attested.enrols =
                    Some(key.public.as_deref().and_then(fingerprint).ok_or_else(forged)?);
                attested.unprotected = key.unprotected;
            }
            Self::Revocation(revocation) => attested.revokes.clone_from(&revocation.key),
            Self::Decision(decision) if decision.basis.contains(&decision.subject) => {
                attested.content = Some(decision.content.clone().ok_or_else(forged)?);
            }
            _ => return Err(forged()),
        }
        if is_sound { Ok(Some(attested)) } else { Err(forged()) }
    }
}
