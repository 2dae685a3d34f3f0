//! `key`, and choosing the key that signs.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use warrant_core::ops::{Enrol, Keys, Receipt, Revoke, Signer};
use warrant_core::{Error, Result, Workspace};

use super::{Global, prose};
use crate::keys::{KeyFile, Memory};
use crate::{environment, terminal};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum KeyCommand {
    /// Make a key outside the workspace, unless you have one, and enrol it
    Create {
        /// Whose it is
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
        /// Where to keep it [default: ~/.config/warrant/key]
        #[arg(long, value_name = "PATH")]
        file: Option<PathBuf>,
        /// The enrolled key that vouches for it, if it is not the first
        #[arg(long, value_name = "PRIVATE_KEY")]
        key: Option<PathBuf>,
        /// Give it no passphrase; any agent with your shell can then sign with it
        #[arg(long)]
        unprotected: bool,
    },
    /// Enrol an SSH key; the first signs for itself, and a later one needs an enrolled key
    #[command(
        after_help = "Example:\n  warrant key add ~/.ssh/id_ed25519_sk.pub --name \"Lab token\""
    )]
    Add {
        /// The file of the public key, or its line in quotes
        public_key: PathBuf,
        /// Whose it is
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
        /// The key to sign with [default: the one that you last used here]
        #[arg(long, value_name = "PRIVATE_KEY")]
        key: Option<PathBuf>,
        /// Allow it to have no passphrase; its decisions will say so
        #[arg(long)]
        unprotected: bool,
    },
    /// List the keys, with their fingerprints
    List,
    /// End a key's authority; its approvals stop counting, unless you keep them
    Revoke {
        /// The key's id or fingerprint
        id: String,
        /// The reason
        #[arg(long, value_name = "TEXT", default_value = "No reason was given", allow_hyphen_values = true, value_parser = prose)]
        why: String,
        /// A record whose approval by that key still counts, or a key that it enrolled
        #[arg(long, value_name = "ID")]
        keep: Vec<String>,
        /// Keep all that it has signed so far, as when it is only retired
        #[arg(long, conflicts_with = "keep")]
        keep_all: bool,
        /// The key to sign with [default: the one that you last used here]
        #[arg(long, value_name = "PRIVATE_KEY")]
        key: Option<PathBuf>,
    },
}

impl KeyCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let mut desk = Desk::at(global)?;
        let receipt = match self {
            Self::List => return terminal::print(&desk.workspace.run(Keys)?, global.json),
            Self::Create { name, file, key, unprotected } => {
                let new = desk.create(file.map(|file| global.located(&file)), !unprotected)?;
                desk.enrol(&new, name, key.as_deref(), unprotected)?
            }
            Self::Add { public_key, name, key, unprotected } => {
                let new = KeyFile::of_line(&public_key.to_string_lossy())
                    .map_or_else(|| KeyFile::open(&global.located(&public_key)), Ok)?;
                desk.enrol(&new, name, key.as_deref(), unprotected)?
            }
            Self::Revoke { id, why, keep, keep_all, key } => {
                let signer = &desk.signer(key.as_deref())?;
                let preview = &|effect: &str| {
                    terminal::say(|text| {
                        text.line(format_args!("You are about to revoke it: {effect}."));
                    });
                };
                let receipt =
                    desk.workspace.run(Revoke { key: id, why, keep, keep_all, preview, signer })?;
                desk.remember(signer)?;
                receipt
            }
        };
        terminal::print_written(&receipt, &[receipt.id.as_str()], global.json)
    }
}

/// A workspace, as a human who signs sees it.
pub struct Desk<'a> {
    global: &'a Global,
    pub workspace: Workspace,
}

impl<'a> Desk<'a> {
    pub fn at(global: &'a Global) -> Result<Self> {
        Ok(Self { global, workspace: global.workspace()? })
    }

    /// Returns the key that was named, or else the user's own. In a workspace with no key yet it
    /// is enrolled, and made first if need be.
    pub fn enrolled_signer(&mut self, named: Option<&Path>) -> Result<KeyFile> {
        if self.has_root()? {
            return self.signer(named);
        }
        let own = match named {
            Some(_) => self.signer(named)?,
            None => self.create(None, true)?,
        };
        let receipt = self.enrol(&own, None, None, false)?;
        terminal::say(|text| {
            text.line(format_args!("Enrolled your key as the root: {}.", receipt.id));
        });
        Ok(own)
    }

    /// Remembers the root outside the workspace, with the key to use next time.
    pub fn remember(&mut self, signer: &KeyFile) -> Result<()> {
        // One use of an unprotected key does not make it the default.
        let is_first = Memory::of(&self.workspace)?.is_none_or(|earlier| earlier.key.is_none());
        Memory::keep(
            &mut self.workspace,
            (is_first || signer.is_protected()).then(|| signer.path.clone()),
        )
    }

    fn has_root(&mut self) -> Result<bool> {
        Ok(self.workspace.run(Keys)?.keys.iter().any(|key| key.root))
    }

    fn signer(&self, named: Option<&Path>) -> Result<KeyFile> {
        let path = match (named, Memory::of(&self.workspace)?.and_then(|memory| memory.key)) {
            (Some(named), _) => return KeyFile::open(&self.global.located(named)),
            (None, Some(last)) if last.exists() => last,
            (None, _) => environment::config()?.join("key"),
        };
        if !path.exists() {
            let hint = "name an enrolled key with --key, or make one with `warrant key create`";
            return Err(Error::refused("you have no key on this machine", hint));
        }
        KeyFile::open(&path)
    }

    fn create(&self, file: Option<PathBuf>, protected: bool) -> Result<KeyFile> {
        let file = file.map_or_else(|| Ok(environment::config()?.join("key")), Ok::<_, Error>)?;
        if file.exists() {
            return KeyFile::open(&file);
        }
        let file = std::path::absolute(&file).unwrap_or(file);
        let folder = file.ancestors().find_map(|above| above.canonicalize().ok());
        if folder.is_some_and(|folder| folder.starts_with(self.workspace.root())) {
            let message =
                format!("{} is inside the workspace, where it could be committed", file.display());
            return Err(Error::refused(message, "name a place outside it with --file"));
        }
        let made = KeyFile::create(&file, protected)?;
        terminal::say(|text| {
            text.line(format_args!(
                "Made {}. Back it up: without an enrolled key, nobody can sign.",
                file.display()
            ));
        });
        Ok(made)
    }

    fn enrol(
        &mut self,
        new: &KeyFile,
        name: Option<String>,
        named: Option<&Path>,
        unprotected: bool,
    ) -> Result<Receipt> {
        if new.is_exposed() && !unprotected {
            return Err(Enrol::needs_flag());
        }
        let has_root = self.has_root()?;
        let other = (has_root || named.is_some()).then(|| self.signer(named)).transpose();
        let other = other.or_else(|error| named.map_or(Ok(None), |_| Err(error)))?;
        let signer = other
            .as_ref()
            .filter(|other| named.is_some() || other.public() != new.public())
            .unwrap_or(new);
        let enrolled = self.workspace.run(Enrol { public: new.line(), name, unprotected, signer });
        let receipt = match enrolled {
            Err(error) if !has_root && self.workspace.caller.root.is_some() => {
                let file = Memory::file(&self.workspace)?;
                let message =
                    format!("the ledger lacks the root key that you trust here, and {error}");
                let hint = format!(
                    "restore it with git; or, if you began anew, delete {}",
                    file.display()
                );
                return Err(Error::refused(message, hint));
            }
            Err(error)
                if has_root
                    && signer.public() == new.public()
                    && error.to_string().ends_with("not enrolled") =>
            {
                let public = new.path.with_extension("pub");
                let hint = format!(
                    "send {} to someone whose key is; they run `warrant key add` on it",
                    public.display()
                );
                return Err(Error::refused(
                    "your key is ready, and only an enrolled key can enrol it",
                    hint,
                ));
            }
            enrolled => enrolled?,
        };
        self.remember(signer)?;
        Ok(receipt)
    }
}
