//! Enrolling, listing and revoking keys.

use schemars::JsonSchema;
use serde::Serialize;
use ssh_key::PublicKey;

use super::{Signer, expect_authority, fingerprint_of, sign_and_write};
use crate::model::{Id, Key, Kind, Record, Revocation, Standing, fingerprint, site_of};
use crate::ops::receipt::{Receipt, receipts};
use crate::ops::{Operation, input};
use crate::view::{Summary, View};
use crate::{Error, Result, Workspace, text};

/// List the keys.
#[derive(Clone, Copy, Debug)]
pub struct Keys;

/// As JSON it is the array of keys.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Keyring {
    pub keys: Vec<KeyState>,
    /// The fingerprint of the root that counts, if there is one.
    #[serde(skip)]
    pub root: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct KeyState {
    #[serde(flatten)]
    pub record: Summary,
    pub fingerprint: String,
    pub root: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passkey: Option<Passkey>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Passkey {
    /// The name of the host at which it signs.
    pub site: String,
    pub credential: String,
    pub public: String,
}

impl Passkey {
    /// Reads the line of a public key, whose comment is the id of its credential.
    pub fn of(line: &str) -> Option<Self> {
        let key = PublicKey::from_openssh(line.trim()).ok()?;
        let is_id = |id: &&str| {
            id.len() <= 1400 && id.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        let credential = line.split_whitespace().nth(2).filter(is_id)?.into();
        Some(Self { site: site_of(&key)?.into(), credential, public: line.trim().into() })
    }
}

impl Operation for Keys {
    type Reply = Keyring;

    fn run(self, workspace: &mut Workspace) -> Result<Keyring> {
        workspace.read(|view| {
            let (root, mut keys) = (view.graph.authority()?.root, Vec::new());
            for id in view.graph.filed(&Id::ALL, |slot| slot.holds(Kind::Key))? {
                let found = view.get(&id)?;
                let facts = &found.node.facts;
                let passkey = match &found.record {
                    Record::Key(Key { public: Some(key), credential: Some(id), .. }) => {
                        Passkey::of(&format!("{key} {id}"))
                    }
                    _ => None,
                };
                let fingerprint =
                    facts.attested.as_ref().and_then(|a| a.enrols.clone()).unwrap_or_default();
                let root = root.as_ref() == Some(&fingerprint);
                keys.push((
                    facts.created,
                    KeyState { record: view.sum_up(&found), fingerprint, root, passkey },
                ));
            }
            keys.sort_by_key(|key| key.0);
            Ok(Keyring { keys: keys.into_iter().map(|key| key.1).collect(), root })
        })
    }
}

/// Enrol a key. The first signs itself and is the root; any other needs an enrolled signer.
pub struct Enrol<'a> {
    /// As OpenSSH writes it. Its comment is not kept, unless it is a [`Passkey`]'s.
    pub public: String,
    pub name: Option<String>,
    pub unprotected: bool,
    pub signer: &'a dyn Signer,
}

impl Operation for Enrol<'_> {
    type Reply = Receipt;

    fn run(self, workspace: &mut Workspace) -> Result<Receipt> {
        let Some(new) = fingerprint(&self.public) else {
            return Err(Error::refused(
                "this is not an OpenSSH public key",
                "name a file such as id_ed25519.pub",
            ));
        };
        if !crate::model::can_sign(&self.public) {
            return Err(Error::refused(
                "this kind of key cannot sign decisions",
                "use Ed25519, ECDSA P-256 or P-384, or RSA of 2,048 bits or more",
            ));
        }
        let is_own = new == fingerprint_of(self.signer);
        let (root, enrolled) = workspace.read(|view| {
            let authority = view.graph.authority()?;
            if authority.is_revoked(&new) {
                return Err(Error::refused(format!("the key {new} was revoked"), "make a new key"));
            }
            let enrolled = enrolments(view, &new)?
                .pop()
                .filter(|_| !self.unprotected || authority.is_unprotected(&new))
                .map(|id| receipts(view, &[id], |_| false))
                .transpose()?;
            let root = match &authority.root {
                _ if enrolled.is_some() => String::new(),
                Some(root) if !(is_own && *root == new) => {
                    expect_authority(&authority, self.signer)?
                }
                _ if is_own => new.clone(),
                _ => {
                    return Err(Error::refused(
                        "the first key must sign for itself",
                        "give its private key with --key",
                    ));
                }
            };
            Ok((root, enrolled))
        })?;
        if let Some(mut receipts) = enrolled {
            return Ok(receipts.remove(0));
        }
        if is_own && !self.signer.is_protected() && !self.unprotected {
            return Err(Self::needs_flag());
        }
        let text = self.name.as_deref().map_or_else(
            || Ok(format!("key {}", text::clip(&new["SHA256:".len()..], 11))),
            input::prose,
        )?;
        let public = self.public.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let credential = Passkey::of(&self.public).map(|passkey| passkey.credential);
        let key = Key {
            text,
            public: Some(public),
            credential,
            unprotected: self.unprotected,
            ..Key::default()
        };
        sign_and_write(workspace, self.signer, &root, key.into(), |view| {
            match view.graph.authority()?.root {
                Some(other) if other != root => Err(Error::refused(
                    "another key became the root meanwhile",
                    "see `warrant key list`",
                )),
                _ => Ok(()),
            }
        })
    }
}

impl Enrol<'_> {
    /// Returns the refusal of a key with no passphrase.
    pub fn needs_flag() -> Error {
        let message = "this key has no passphrase, so any agent with your shell could sign with it";
        Error::refused(message, "give it one with `ssh-keygen -p`, or enrol it with --unprotected")
    }
}

/// Returns the enrolments of a key that count.
fn enrolments(view: &View<'_, '_>, key: &str) -> Result<Vec<Id>> {
    let mut ids = view.exactly(key)?;
    ids.retain(|id| {
        view.node(id)
            .is_ok_and(|node| matches!(node.standing(), Standing::Enrolled | Standing::Revoked))
    });
    Ok(ids)
}

/// End a key's authority. What it signed stops counting, unless it is kept.
pub struct Revoke<'a> {
    /// Its id or fingerprint.
    pub key: String,
    pub why: String,
    /// Decisions and enrolments to keep, or records whose approvals to keep.
    pub keep: Vec<String>,
    pub keep_all: bool,
    /// Told what will be lost, before anything is signed.
    pub preview: &'a dyn Fn(&str),
    pub signer: &'a dyn Signer,
}

impl Operation for Revoke<'_> {
    type Reply = Receipt;

    fn run(self, workspace: &mut Workspace) -> Result<Receipt> {
        let text = input::prose(&self.why).map_err(|error| error.within("why"))?;
        let (root, key, keeps, note) = workspace.read(|view| self.terms(view))?;
        (self.preview)(&note);
        let revocation = Revocation { text, key: Some(key), keeps, ..Revocation::default() };
        let receipt = sign_and_write(workspace, self.signer, &root, revocation.into(), |_| Ok(()))?;
        Ok(Receipt { note: Some(note), ..receipt })
    }
}

impl Revoke<'_> {
    /// Returns the root, the key's fingerprint, what of its signing is kept, and that in words.
    fn terms(&self, view: &View<'_, '_>) -> Result<(String, String, Vec<Id>, String)> {
        let (authority, own) = (view.graph.authority()?, fingerprint_of(self.signer));
        let enrolment = view.node(&view.resolve_as(&self.key, &[Kind::Key])?)?;
        let key =
            enrolment.facts.attested.as_ref().and_then(|a| a.enrols.clone()).unwrap_or_default();
        let root = match &authority.root {
            Some(root) if authority.is_revoked(&own) && authority.outranks(&own, &key) => {
                root.clone()
            }
            _ => expect_authority(&authority, self.signer)?,
        };
        let named = self.keep.iter().map(|name| view.resolve(name)).collect::<Result<Vec<_>>>()?;
        let (mut unmatched, own_line) = (named.clone(), lineage(view, own.clone())?);
        let (mut keeps, mut dropped) = (Vec::new(), Vec::new());
        for id in view.graph.filed(&Id::ALL, |slot| slot.kind().is_some_and(Kind::is_signed))? {
            let facts = view.node(&id)?.facts;
            let signed = facts.attested.as_ref().filter(|a| a.signer == key && !a.is_root());
            let Some(attested) = signed.filter(|_| authority.honours(&id, &facts)) else {
                continue;
            };
            let is_meant = |name: &Id| *name == id || facts.parent() == Some(name);
            unmatched.retain(|name| !is_meant(name));
            // Dropping a rejection or a revocation would give authority, not take it.
            let restricts = facts.kind == Kind::Revocation || facts.bearing == Some(false);
            let is_kept =
                self.keep_all || restricts || named.iter().any(is_meant) || own_line.contains(&id);
            match is_kept && attested.revokes.as_ref() != Some(&own) {
                true => keeps.push(id),
                false => dropped.push(view.name(facts.parent().unwrap_or(&id))?),
            }
        }
        if let Some(name) = unmatched.first() {
            let message = format!("keep: that key signed nothing for {name}");
            let hint = "name one of its decisions or enrolments, or a record that it approved";
            return Err(Error::refused(message, hint));
        }
        keeps.sort_unstable();
        let mut note = format!("of what that key signed, {} kept", keeps.len());
        if !dropped.is_empty() {
            note = format!("{note}; no longer counting for {}", text::some(&dropped, 8));
        }
        if key == own {
            note += "; it is the key that you sign with,";
            note += " and only another enrolled key can sign after this";
        }
        Ok((root, key, keeps, note))
    }
}

/// Returns the enrolments through which a key has its authority.
fn lineage(view: &View<'_, '_>, key: String) -> Result<Vec<Id>> {
    let (mut line, mut keys) = (Vec::new(), vec![key]);
    while let Some(key) = keys.pop() {
        for id in enrolments(view, &key)? {
            if !line.contains(&id) {
                keys.extend(
                    view.node(&id)?.facts.attested.as_ref().map(|attested| attested.signer.clone()),
                );
                line.push(id);
            }
        }
    }
    Ok(line)
}
