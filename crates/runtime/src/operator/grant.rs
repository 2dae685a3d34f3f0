//! What a definition may use. It gets nothing that is not here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use reqwest::Url;
use serde::{Deserialize, Serialize};
use warrant_document::Document;
use warrant_os::Access;

use super::{HostName, SecretUse, address};
use crate::text::word;
use crate::{Error, Result};

macro_rules! grant {
    ($($(#[$meta:meta])* $field:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Grant {
            $($(#[$meta])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)*
            /// The name under which memories are shared with other folders and machines.
            #[serde(skip_serializing_if = "is_default")]
            pub memory: Option<String>,
        }

        impl Grant {
            pub(crate) fn add(&mut self, more: &Self) {
                $(self.$field.extend(more.$field.clone());)*
                self.memory = more.memory.clone().or(self.memory.take());
            }
        }
    };
}

grant! {
    hosts: BTreeSet<HostName>,
    secrets: BTreeSet<SecretUse>,
    /// Files and folders, as real paths.
    files: BTreeSet<PathBuf>,
    /// What carries out a tool, hook or context: a command, `[METHOD] URL` or `mcp://SERVER/TOOL`.
    bindings: BTreeMap<String, String>,
    /// The command or URL of each MCP server.
    servers: BTreeMap<String, String>,
    /// Tools that change nothing.
    read_only: BTreeSet<String>,
    /// CEL that must hold for each call, and for each answer.
    call_rules: BTreeSet<String>,
    answer_rules: BTreeSet<String>,
    /// What may be asked for and not honoured.
    waived: BTreeSet<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Grant {
    /// Returns what it forbids, without what it allows.
    pub fn rules(&self) -> Self {
        let (call_rules, answer_rules) = (self.call_rules.clone(), self.answer_rules.clone());
        Self { call_rules, answer_rules, ..Self::default() }
    }

    /// Returns the options that would grant it.
    pub fn options(&self) -> Vec<String> {
        fn each(option: &str, values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
            values
                .into_iter()
                .map(|value| format!("--{option} {}", word(&value.to_string())))
                .collect()
        }
        let pair = |(name, target)| format!("{name}={target}");
        [
            each("allow-host", &self.hosts),
            each("allow-secret", &self.secrets),
            each("allow-file", self.files.iter().map(|path| path.display())),
            each("bind", self.bindings.iter().map(pair)),
            each("mcp", self.servers.iter().map(pair)),
            each("read-only", &self.read_only),
            each("call-rule", &self.call_rules),
            each("answer-rule", &self.answer_rules),
            each("waive", &self.waived),
            each("share-memory", &self.memory),
        ]
        .concat()
    }

    /// Returns what is bound to a hook or a context. These have names apart from those of tools, or
    /// a definition could run a tool's command past every guard.
    pub(crate) fn bound(&self, kind: &str, name: &str) -> Option<&String> {
        self.bindings.get(&format!("{kind}:{name}"))
    }

    /// Refuses a URL whose host is not granted. The hint is the option that would grant it.
    pub(crate) fn expect_host(&self, url: &Url) -> Result<()> {
        let mut hosts = self.hosts.iter().chain(self.secrets.iter().map(|used| &used.host));
        let (is_web, host) = (matches!(url.scheme(), "http" | "https"), address(url));
        match is_web && hosts.any(|granted| granted.covers(url)) {
            true => Ok(()),
            false if !is_web => Err(Error::new("that is no HTTP or HTTPS address", "")),
            false => Err(Error::new(
                format!("the host {host} is not granted"),
                format!("--allow-host {}", word(&host)),
            )),
        }
    }

    pub(crate) fn expect_secret(&self, variable: &str, url: &Url) -> Result<()> {
        if self.secrets_for(url).any(|granted| granted == variable) {
            return Ok(());
        }
        let host = address(url);
        let option = format!("--allow-secret {}", word(&format!("{variable}@{host}")));
        let sign = if variable.contains(':') { "" } else { "$" };
        Err(Error::new(format!("sending {sign}{variable} to {host} is not granted"), option))
    }

    pub(crate) fn secrets_for(&self, url: &Url) -> impl Iterator<Item = &str> {
        let granted = self.secrets.iter().filter(|used| used.host.keeps_secrets_at(url));
        granted.map(|used| used.variable.as_str())
    }

    /// Returns the real path of a file that a definition in this folder names. It may read what
    /// lies beside it and is not hidden, and what is granted.
    pub(crate) fn expect_file(&self, folder: Option<&Path>, named: &str) -> Result<PathBuf> {
        let path = folder.unwrap_or(Path::new("/")).join(named.trim_start_matches("file://"));
        let real = path.canonicalize();
        let seen = real.as_ref().map_or_else(|_| without_dots(&path), Clone::clone);
        let inner = folder.and_then(|folder| seen.strip_prefix(folder).ok());
        let is_shown = |part: &std::ffi::OsStr| !part.as_encoded_bytes().starts_with(b".");
        if inner.is_some_and(|inner| inner.iter().all(is_shown))
            || self.files.iter().any(|root| seen.starts_with(root))
        {
            return real.map_err(|error| {
                Error::new(format!("cannot read {}: {error}", seen.display()), "")
            });
        }
        let place = if inner.is_some() { "hidden" } else { "outside its folder" };
        let message = format!("the file {} is {place}, and not granted", seen.display());
        Err(Error::new(message, format!("--allow-file {}", word(&seen.to_string_lossy()))))
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// What is granted for good, to the definitions at or below each path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Grants(pub BTreeMap<PathBuf, Grant>);

impl Grants {
    pub fn read(config: &Path) -> Result<Self> {
        let file = config.join("grants.json");
        let read = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|error| error.to_string()),
        };
        let value =
            read.and_then(|bytes| Document::strict(&bytes).map_err(|all| all[0].message.clone()));
        value.and_then(|value| serde_json::from_value(value).map_err(|e| e.to_string())).map_err(
            |why| {
                Error::new(
                    format!("cannot read {}: {why}", file.display()),
                    "mend it, or delete it and grant again",
                )
            },
        )
    }

    /// Returns all that is granted to a definition. The nearer path wins a binding.
    pub fn of(&self, file: &Path) -> Grant {
        let mut all = Grant::default();
        self.0
            .iter()
            .filter(|(path, _)| file.starts_with(path))
            .for_each(|(_, grant)| all.add(grant));
        all
    }

    pub fn grant(config: &Path, path: PathBuf, more: &Grant) -> Result<()> {
        Self::edit(config, |all| all.0.entry(path).or_default().add(more))
    }

    /// Takes back all that was granted to this very path, and returns whether there was any.
    pub fn revoke(config: &Path, path: &Path) -> Result<bool> {
        Self::edit(config, |all| all.0.remove(path).is_some())
    }

    fn edit<T>(config: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let failed = |error: io::Error| {
            Error::new(
                format!("cannot write in {}: {error}", config.display()),
                "make that folder writable",
            )
        };
        let folder =
            fs::create_dir_all(config).and_then(|()| File::open(config)).map_err(failed)?;
        folder.lock().map_err(failed)?;
        let mut all = Self::read(config)?;
        let reply = change(&mut all);
        let text = serde_json::to_vec_pretty(&all).map_err(|error| failed(error.into()))?;
        warrant_os::replace(&config.join("grants.json"), &text, Access::Private).map_err(failed)?;
        Ok(reply)
    }
}
