//! The keys whose signatures on AAIF documents this user believes. They are kept outside every
//! repository, one to a file, so that no clone can add its own.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use warrant_aaif::integrity::PublicKey;

use crate::{Error, Result};

/// The name of the user's own key, which is always trusted.
const OWN: &str = "you";

#[derive(Serialize)]
pub struct Trusted {
    pub name: String,
    pub fingerprint: String,
    #[serde(skip)]
    pub key: PublicKey,
}

impl Trusted {
    /// Reads a public key, and names it after its file.
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause: String| {
            Error::new(format!("cannot read it: {cause}"), "name the file of a public key")
        };
        let text = warrant_document::read_text(path, 1).map_err(|error| failed(error.to_string()));
        let key = text.and_then(|text| text.parse::<PublicKey>());
        let key = key.map_err(|error| crate::needs::within(&path.to_string_lossy(), error))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Self { name, fingerprint: key.fingerprint(), key })
    }
}

pub struct TrustStore {
    folder: PathBuf,
}

impl TrustStore {
    pub fn of(config: &Path) -> Self {
        Self { folder: config.join("signers") }
    }

    pub fn list(&self) -> Result<Vec<Trusted>> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "pub"));
        files.sort();
        let own = Trusted::open(&self.folder.with_file_name("key.pub")).ok();
        let own = own.map(|key| Ok(Trusted { name: OWN.into(), ..key }));
        own.into_iter().chain(files.iter().map(|file| Trusted::open(file))).collect()
    }

    /// Adding a key again changes nothing, and a name is never given to a second key.
    pub fn add(&self, signer: &Trusted) -> Result<()> {
        let file = self.file(&signer.name)?;
        if file.exists() && Trusted::open(&file)?.key != signer.key {
            let message = format!("another key is trusted as `{}`", signer.name);
            return Err(Error::new(message, "remove that one first, or give another --name"));
        }
        let line = format!("{}\n", signer.key);
        let written = warrant_os::replace(&file, line.as_bytes(), warrant_os::Access::Usual);
        written.map_err(|error| {
            Error::new(
                format!("cannot write {}: {error}", file.display()),
                "make that folder writable",
            )
        })
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        fs::remove_file(self.file(name)?).map_err(|error| {
            Error::new(
                format!("cannot remove `{name}`: {error}"),
                "`warrant agent trust list` has the names",
            )
        })
    }

    fn file(&self, name: &str) -> Result<PathBuf> {
        match name == OWN || name.is_empty() || name.starts_with('.') || name.contains('/') {
            true => Err(Error::new(format!("`{name}` cannot be a signer's name"), "give another")),
            false => Ok(self.folder.join(format!("{name}.pub"))),
        }
    }
}
