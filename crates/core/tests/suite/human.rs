//! Someone who holds a key.

use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};
use warrant_core::Result;
use warrant_core::model::{NAMESPACE, Verdict, fingerprint};
use warrant_core::ops::{Decide, Enrol, Review, Revoke, Signer};

use crate::world::World;

pub struct Human(PrivateKey);

impl Signer for Human {
    fn public(&self) -> String {
        self.0.public_key().to_string()
    }

    fn is_protected(&self) -> bool {
        true
    }

    fn sign(&self, text: &str) -> Result<String> {
        let signature = self.0.sign(NAMESPACE, HashAlg::Sha512, text.as_bytes()).unwrap();
        Ok(signature.to_pem(LineEnding::LF).unwrap())
    }
}

impl Human {
    pub fn new(seed: u8) -> Self {
        Self(Ed25519Keypair::from_seed(&[seed; 32]).into())
    }

    /// Returns the holder of a world's first key.
    pub fn root_of(world: &mut World) -> Self {
        let root = Self::new(0);
        root.enrol(world, &root).unwrap();
        root
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(&self.public()).unwrap()
    }

    pub fn enrol(&self, world: &mut World, new: &Self) -> Result<String> {
        let enrol = Enrol { public: new.public(), name: None, unprotected: false, signer: self };
        Ok(world.workspace.run(enrol)?.id.to_string())
    }

    pub fn revoke(&self, world: &mut World, other: &Self, keep: &[&String]) -> Result<String> {
        let (key, keep) = (other.fingerprint(), keep.iter().map(ToString::to_string).collect());
        let revoke = Revoke {
            key,
            why: "lost".into(),
            keep,
            keep_all: false,
            preview: &|_| (),
            signer: self,
        };
        Ok(world.workspace.run(revoke)?.id.to_string())
    }

    pub fn decide(&self, world: &mut World, id: &str, verdict: Verdict) -> Result<String> {
        let packet = &world.workspace.run(Review { id: id.into() })?;
        let decide =
            Decide { packet, verdict, option: None, why: Some("my reason".into()), signer: self };
        Ok(world.workspace.run(decide)?.id.to_string())
    }

    #[track_caller]
    pub fn approve(&self, world: &mut World, id: &str) -> String {
        self.decide(world, id, Verdict::Approve).unwrap()
    }

    #[track_caller]
    pub fn reject(&self, world: &mut World, id: &str) -> String {
        self.decide(world, id, Verdict::Reject).unwrap()
    }
}
