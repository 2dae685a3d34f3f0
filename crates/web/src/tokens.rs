//! Who may use a workspace's server. Only a token's hash is kept, outside the workspace.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use warrant_core::{Error, Result, Workspace};

/// The name of the token in the address that `serve` prints, which ends with the process.
pub(crate) const SESSION: &str = "browser";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub writes: bool,
    /// Whether it is good for webhooks, and for nothing else.
    #[serde(default)]
    pub hooks_only: bool,
    pub created: Timestamp,
}

/// Whoever has sent a good token.
#[derive(Clone, Debug)]
pub struct Bearer {
    pub name: String,
    pub writes: bool,
    pub hooks_only: bool,
}

/// A workspace's named tokens, each in a file that is named by its hash.
#[derive(Clone, Debug)]
pub struct Tokens(PathBuf);

pub(crate) fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn fresh() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::refused(format!("there is no randomness: {error}"), "try again"))?;
    Ok(format!("wrt_{}", hex::encode(bytes)))
}

impl Bearer {
    pub fn expect_writes(&self) -> Result<()> {
        let hint = "use one from `warrant token create NAME --write`";
        self.writes.then_some(()).ok_or_else(|| Error::refused("this token can only read", hint))
    }
}

impl Tokens {
    pub fn of(config: &Path, workspace: &Workspace) -> Self {
        Self(config.join("tokens").join(workspace.place()))
    }

    /// Returns the secret of a new token, which cannot be had again.
    pub fn create(&self, name: &str, writes: bool, hooks_only: bool) -> Result<String> {
        if name == SESSION || self.list().iter().any(|token| token.name == name) {
            return Err(Error::refused(
                format!("a token is called `{name}` already"),
                "give another name",
            ));
        }
        let (secret, token) =
            (fresh()?, Token { name: name.into(), writes, hooks_only, created: Timestamp::now() });
        let text = serde_json::json!(token).to_string();
        let made = warrant_os::create(&self.0.join(hash(&secret)), text.as_bytes());
        made.map(|_| secret).map_err(|error| self.failed(&error))
    }

    /// Returns them, oldest first.
    pub fn list(&self) -> Vec<Token> {
        let mut all: Vec<_> = self.files().map(|(_, token)| token).collect();
        all.sort_by_key(|token| token.created);
        all
    }

    /// Ends a token, also for a server that is running.
    pub fn revoke(&self, name: &str) -> Result<()> {
        let named: Vec<_> = self.files().filter(|(_, token)| token.name == name).collect();
        if named.is_empty() {
            return Err(Error::refused(
                format!("no token is called `{name}`"),
                "`warrant token list` has the names",
            ));
        }
        named
            .iter()
            .try_for_each(|(file, _)| fs::remove_file(file))
            .map_err(|error| self.failed(&error))
    }

    pub(crate) fn bearer(&self, secret: &str) -> Option<Bearer> {
        read(&self.0.join(hash(secret))).map(|Token { name, writes, hooks_only, .. }| Bearer {
            name,
            writes,
            hooks_only,
        })
    }

    fn files(&self) -> impl Iterator<Item = (PathBuf, Token)> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.path(), read(&entry.path())?)))
    }

    fn failed(&self, error: &io::Error) -> Error {
        Error::refused(
            format!("cannot write in {}: {error}", self.0.display()),
            "make that folder writable",
        )
    }
}

fn read(file: &Path) -> Option<Token> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
