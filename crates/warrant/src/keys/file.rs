//! An SSH key on disk: making one, unlocking it and signing with it.

use std::cell::OnceCell;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ssh_key::getrandom::SysRng;
use ssh_key::rand_core::UnwrapErr;
use ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey};
use warrant_core::model::NAMESPACE;
use warrant_core::ops::Signer;
use warrant_core::{Error, Result};

use crate::terminal;

pub struct KeyFile {
    pub path: PathBuf,
    public: PublicKey,
    /// `None` if only the public half is here.
    private: Option<PrivateKey>,
    unlocked: OnceCell<PrivateKey>,
}

impl KeyFile {
    /// Opens a private key, or a public one together with the private key beside it.
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |cause: &dyn Display| {
            let hint =
                "name a key in OpenSSH's format; `ssh-keygen -p -f FILE` converts an older one";
            Error::refused(format!("cannot read the key {}: {cause}", path.display()), hint)
        };
        let text = warrant_document::read_text(path, 1).map_err(|error| {
            Error::refused(
                format!("cannot read {}: {error}", path.display()),
                "name the file of an SSH key",
            )
        })?;
        let text = text.trim();
        let path = std::path::absolute(path).map_err(|error| unreadable(&error))?;
        if text.starts_with("-----") {
            let private = PrivateKey::from_openssh(text).map_err(|error| unreadable(&error))?;
            let public = private.public_key().clone();
            return Ok(Self { path, public, private: Some(private), unlocked: OnceCell::new() });
        }
        let public = PublicKey::from_openssh(text).map_err(|error| unreadable(&error))?;
        let beside = Some(path.with_extension("")).filter(|beside| *beside != path);
        let pair = beside.and_then(|beside| Self::open(&beside).ok());
        let pair = pair.filter(|pair| pair.public.key_data() == public.key_data());
        Ok(pair.unwrap_or(Self { path, public, private: None, unlocked: OnceCell::new() }))
    }

    /// Returns the public key that a text is, if it is one.
    pub fn of_line(text: &str) -> Option<Self> {
        let public = PublicKey::from_openssh(text.trim()).ok()?;
        Some(Self {
            path: "that public key".into(),
            public,
            private: None,
            unlocked: OnceCell::new(),
        })
    }

    /// Returns the public key with its comment, which for a passkey names its credential.
    pub fn line(&self) -> String {
        self.public.to_string()
    }

    /// Makes an Ed25519 key, and its `.pub` file. It never replaces a key.
    pub fn create(path: &Path, protected: bool) -> Result<Self> {
        let failed = |cause: &dyn Display| {
            Error::refused(
                format!("cannot make the key {}: {cause}", path.display()),
                "name another place with --file",
            )
        };
        let mut random = UnwrapErr(SysRng);
        let key = PrivateKey::random(&mut random, Algorithm::Ed25519).map_err(|e| failed(&e))?;
        let stored = match protected {
            true => key.encrypt(&mut random, new_passphrase()?).map_err(|e| failed(&e))?,
            false => key.clone(),
        };
        let text = stored.to_openssh(LineEnding::LF).map_err(|e| failed(&e))?;
        let made = Self {
            path: path.into(),
            public: key.public_key().clone(),
            private: Some(stored),
            unlocked: key.into(),
        };
        let write = || -> io::Result<()> {
            let is_new = warrant_os::create(path, text.as_bytes())?;
            is_new.then_some(()).ok_or(io::ErrorKind::AlreadyExists)?;
            fs::write(path.with_added_extension("pub"), made.public() + "\n")
        };
        write().map_err(|error| failed(&error))?;
        Ok(made)
    }

    /// Returns whether the private key is here, and anyone who reads the file could use it.
    pub fn is_exposed(&self) -> bool {
        self.private.is_some() && !self.is_protected()
    }

    fn is_hardware(&self) -> bool {
        matches!(self.public.algorithm(), Algorithm::SkEd25519 | Algorithm::SkEcdsaSha2NistP256)
    }

    /// Asks for the passphrase once, however much is signed.
    fn unlock<'a>(&'a self, stored: &'a PrivateKey) -> Result<&'a PrivateKey> {
        if let Some(key) = self.unlocked.get().or((!stored.is_encrypted()).then_some(stored)) {
            return Ok(key);
        }
        let passphrase =
            terminal::ask_secret(&format!("Passphrase for {}: ", self.path.display()))?;
        let key = stored.decrypt(passphrase).map_err(|_| {
            Error::refused("the passphrase is wrong", "nothing was signed; try again")
        })?;
        Ok(self.unlocked.get_or_init(|| key))
    }

    /// Returns a bare Ed25519 signature, as AAIF has them.
    pub fn sign_bare(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let unfit = || {
            let message = format!("{} is no private Ed25519 key", self.path.display());
            Error::refused(message, "AAIF takes no other sort, nor one in a device or ssh-agent")
        };
        let stored = self.private.as_ref().filter(|key| key.algorithm() == Algorithm::Ed25519);
        let signature = signature::Signer::try_sign(self.unlock(stored.ok_or_else(unfit)?)?, bytes);
        Ok(signature.map_err(|_| unfit())?.as_bytes().to_vec())
    }

    /// Signs with a key that a device or `ssh-agent` holds.
    fn sign_through_ssh_keygen(&self, text: &str) -> io::Result<String> {
        let mut command = Command::new("ssh-keygen");
        command.args(["-Y", "sign", "-n", NAMESPACE, "-f"]).arg(&self.path);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let sent = child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(io::Error::other("ssh-keygen refused"));
        }
        sent.transpose()?;
        String::from_utf8(output.stdout).map_err(io::Error::other)
    }
}

impl Signer for KeyFile {
    fn public(&self) -> String {
        PublicKey::new(self.public.key_data().clone(), "").to_string()
    }

    /// A key in `ssh-agent` is not: whatever runs as the user can ask it to sign.
    fn is_protected(&self) -> bool {
        self.is_hardware() || self.private.as_ref().is_some_and(PrivateKey::is_encrypted)
    }

    fn sign(&self, text: &str) -> Result<String> {
        let failed = |cause: &dyn Display| {
            let hint = "name the private key with --key; a hardware key or one in ssh-agent needs ssh-keygen";
            Error::refused(format!("cannot sign with {}: {cause}", self.path.display()), hint)
        };
        match &self.private {
            Some(stored) if !self.is_hardware() => {
                let signature =
                    self.unlock(stored)?.sign(NAMESPACE, HashAlg::Sha512, text.as_bytes());
                signature
                    .and_then(|signature| signature.to_pem(LineEnding::LF))
                    .map_err(|e| failed(&e))
            }
            _ => self.sign_through_ssh_keygen(text).map_err(|error| failed(&error)),
        }
    }
}

fn new_passphrase() -> Result<String> {
    let passphrase = terminal::ask_secret("Passphrase for your new key: ")?;
    if passphrase.is_empty() {
        let message = "with no passphrase, any agent with your shell could sign with the key";
        return Err(Error::refused(message, "give one, or run `warrant key create --unprotected`"));
    }
    if terminal::ask_secret("The same again: ")? != passphrase {
        return Err(Error::refused("the passphrases differ", "no key was made; try again"));
    }
    Ok(passphrase)
}
