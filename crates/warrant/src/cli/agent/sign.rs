//! `sign`, `seal`, `verify` and `trust`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;
use warrant_aaif::Kind;
use warrant_aaif::encode::encode;
use warrant_aaif::integrity::{self, Checksum};
use warrant_core::{Error, Result};
use warrant_runtime::{TrustStore, Trusted};

use super::{File, Global, Valid, print_bytes, refusal};
use crate::keys::KeyFile;
use crate::render::agents::Verified;
use crate::{environment, terminal};

#[derive(Args)]
pub struct Rewrite {
    #[command(flatten)]
    file: File,
    /// Replace the file, and print nothing
    #[arg(long, short)]
    in_place: bool,
}

impl Rewrite {
    pub fn seal(self, global: &Global) -> Result<()> {
        let mut state = self.file.valid(global)?;
        if state.kind != Kind::AgentState {
            return Err(Error::refused("only a state has a checksum", "use `warrant agent sign`"));
        }
        integrity::seal(&mut state.value).map_err(refusal)?;
        self.write(&state, global)
    }

    fn write(&self, document: &Valid, global: &Global) -> Result<()> {
        let bytes = encode(document.kind, &document.value, document.encoding);
        if !self.in_place || self.file.path == Path::new("-") {
            return print_bytes(&bytes);
        }
        let path = global.located(&self.file.path);
        warrant_os::replace(&path, &bytes, warrant_os::Access::Usual).map_err(|error| {
            Error::refused(format!("cannot replace {}: {error}", path.display()), "it is as it was")
        })?;
        if global.json {
            terminal::data(&format!("{}\n", json!({"file": path.to_string_lossy()})))
        } else {
            Ok(())
        }
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  warrant agent sign triage.json --in-place")]
pub struct SignArgs {
    #[command(flatten)]
    rewrite: Rewrite,
    /// An Ed25519 key in OpenSSH's format [default: the one that you approve with, which is made if you have none]
    #[arg(long, value_name = "PRIVATE_KEY")]
    key: Option<PathBuf>,
}

impl SignArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let mut document = self.rewrite.file.valid(global)?;
        let covered = integrity::to_sign(document.kind, &document.value).map_err(refusal)?;
        let signature = self.key(global)?.sign_bare(&covered)?;
        integrity::attach(document.kind, &mut document.value, &signature).map_err(refusal)?;
        self.rewrite.write(&document, global)
    }

    fn key(&self, global: &Global) -> Result<KeyFile> {
        if let Some(path) = &self.key {
            return KeyFile::open(&global.located(path));
        }
        let own = environment::config()?.join("key");
        if own.exists() {
            return KeyFile::open(&own);
        }
        let made = KeyFile::create(&own, true)?;
        terminal::say(|text| {
            text.line(format_args!("Made your key. Others verify with {}.pub", own.display()));
        });
        Ok(made)
    }
}

#[derive(Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    file: File,
    /// Believe this key alone: OpenSSH's format, PEM or base64 [default: all that you trust]
    #[arg(long, value_name = "PUBLIC_KEY")]
    key: Option<PathBuf>,
}

impl VerifyArgs {
    pub fn run(self, global: &Global) -> Result<()> {
        let Valid { kind, value, .. } = self.file.valid(global)?;
        let within = |error: Error| error.within(self.file.path.display());
        if kind == Kind::AgentState {
            let fault = match integrity::checksum_of(&value).map_err(refusal)? {
                _ if self.key.is_some() => {
                    "a state has a checksum and no signature, so no key vouches for it"
                }
                Checksum::Matches => {
                    return terminal::print(
                        &Verified::Checksum { checksum: "matches" },
                        global.json,
                    );
                }
                Checksum::Absent => "it has no checksum",
                Checksum::Differs => "its checksum does not match",
            };
            let hint = "get it again from its source; if you vouch for it as it is, `warrant agent seal` it";
            return Err(within(Error::refused(fault, hint)));
        }
        let mut trusted = match &self.key {
            Some(path) => vec![Trusted::open(&global.located(path)).map_err(refusal)?],
            None => TrustStore::of(&environment::config()?).list().map_err(refusal)?,
        };
        let keys: Vec<_> = trusted.iter().map(|signer| signer.key.clone()).collect();
        let signer = integrity::verify(kind, &value, &keys).map_err(refusal).map_err(within)?;
        terminal::print(
            &Verified::Signature { verified: true, signer: trusted.swap_remove(signer).into() },
            global.json,
        )
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TrustCommand {
    /// Believe what a key signs
    Add {
        /// The file of an Ed25519 key: OpenSSH's format, PEM or base64
        public_key: PathBuf,
        /// Whose it is [default: the file's name]
        #[arg(long, value_name = "TEXT")]
        name: Option<String>,
    },
    /// List the signers, with their fingerprints
    List,
    /// Stop believing a signer
    Remove {
        /// Its name in the list
        name: String,
    },
}

impl TrustCommand {
    pub fn run(self, global: &Global) -> Result<()> {
        let store = TrustStore::of(&environment::config()?);
        match self {
            Self::Add { public_key, name } => {
                let signer = Trusted::open(&global.located(&public_key)).map_err(refusal)?;
                store
                    .add(&Trusted { name: name.unwrap_or(signer.name), ..signer })
                    .map_err(refusal)?;
            }
            Self::Remove { name } => store.remove(&name).map_err(refusal)?,
            Self::List => {}
        }
        terminal::print(&store.list().map_err(refusal)?, global.json)
    }
}
