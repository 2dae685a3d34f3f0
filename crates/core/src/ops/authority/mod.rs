//! Human authority: keys, and decisions signed with them. No private key enters this crate.

mod ask;
mod decide;
mod keys;

pub use ask::{Ask, Asked};
pub use decide::{Decide, Packet, Pending, Review};
pub use keys::{Enrol, KeyState, Keyring, Keys, Passkey, Revoke};

use super::commit::{change, commit};
use super::receipt::Receipt;
use crate::graph::Authority;
use crate::model::{Id, Record, Seal, fingerprint, fresh_salt};
use crate::view::View;
use crate::{Error, Result, Workspace};

/// Something that holds a private key.
pub trait Signer {
    /// Returns the public key, as OpenSSH writes it.
    fn public(&self) -> String;
    /// Returns whether using it takes more than reading a file.
    fn is_protected(&self) -> bool;
    /// Returns an armoured SSHSIG over a text, in [`NAMESPACE`](crate::model::NAMESPACE).
    fn sign(&self, text: &str) -> Result<String>;
    /// One that is shown a text in one call, and signs it in another, gives the same both times.
    fn salt(&self) -> String {
        fresh_salt()
    }
}

fn fingerprint_of(signer: &dyn Signer) -> String {
    fingerprint(&signer.public()).unwrap_or_default()
}

/// Returns the root under which a signer may sign.
fn expect_authority(authority: &Authority, signer: &dyn Signer) -> Result<String> {
    let key = fingerprint_of(signer);
    let Some(root) = authority.root.clone() else {
        return Err(Error::refused(
            "no key is enrolled here",
            "make one with `warrant key create`",
        ));
    };
    if !authority.may_sign(&key) {
        let state = if authority.is_revoked(&key) { "revoked" } else { "not enrolled" };
        let hint = "use a key that `warrant key list` shows as enrolled; its holder can `warrant key add` yours";
        return Err(Error::refused(format!("the key {key} is {state}"), hint));
    }
    if !signer.is_protected() && !authority.is_unprotected(&key) {
        let message = format!("the key {key} was enrolled as protected, and has no passphrase");
        return Err(Error::refused(message, "give it one with `ssh-keygen -p`"));
    }
    Ok(root)
}

/// Signs a record, and writes it if `is_current` still passes under the lock.
fn sign_and_write(
    workspace: &mut Workspace,
    signer: &dyn Signer,
    root: &str,
    mut record: Record,
    is_current: impl Fn(&View<'_, '_>) -> Result<()>,
) -> Result<Receipt> {
    let seal = Seal::new(root, record.title(), signer.salt());
    record.seal().into_iter().for_each(|own| own.clone_from(&seal));
    let statement = record.statement().unwrap_or_default();
    let signature = signer.sign(&statement)?;
    record.seal().into_iter().for_each(|own| own.signature.clone_from(&signature));
    let id = Id::signed(record.kind(), &fingerprint_of(signer), &statement);
    let mut receipts = commit(&mut workspace.visit(), |view| {
        is_current(view)?;
        Ok((vec![change(&id, &record, Vec::new())], vec![id.clone()]))
    })?;
    Ok(receipts.remove(0))
}
