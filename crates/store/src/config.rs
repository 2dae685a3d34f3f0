//! `.warrant/store.toml`: the committed file that says that a workspace's ledger is in a database.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::address::{expect_shareable, without_password};
use crate::{Result, Trouble};

const WORKER_TIMEOUT: u16 = 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// What tells it from the database's other workspaces.
    pub workspace: String,
    pub url: Option<String>,
    /// For how many seconds a worker may be silent before its work goes to others.
    worker_timeout: Option<u16>,
}

impl Config {
    pub const FILE: &str = ".warrant/store.toml";

    /// Returns that of a new workspace. It names a URL only if it is given one.
    pub fn fresh(url: Option<&str>) -> Result<Self> {
        let url = url.map(without_password).transpose()?;
        url.iter().try_for_each(|url| expect_shareable(url))?;
        Ok(Self { workspace: uuid::Uuid::new_v4().to_string(), url, worker_timeout: None })
    }

    /// Returns it with another URL, if there is one.
    pub fn at(self, url: Option<String>) -> Self {
        Self { url: url.or(self.url), ..self }
    }

    pub fn file(root: &Path) -> PathBuf {
        root.join(Self::FILE)
    }

    pub fn read(root: &Path) -> Result<Option<Self>> {
        let unfit = |why: &str| {
            let hint = "mend that file; docs/integrations/teams.md lists its keys";
            Trouble::refused(format!("{}: {why}", Self::FILE), hint)
        };
        let text = match warrant_document::read_text(&Self::file(root), 1) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|error| unfit(&error.to_string()))?,
        };
        // The whole error would quote its line, which may hold a password.
        let config: Self =
            toml_edit::de::from_str(&text).map_err(|error| unfit(error.message()))?;
        match () {
            () if !warrant_ledger::is_name(&config.workspace) => Err(unfit("`workspace` is no id")),
            () if config.worker_timeout < Some(2) && config.worker_timeout.is_some() => {
                Err(unfit("`worker_timeout` is less than 2"))
            }
            () => Ok(Some(config)),
        }
    }

    pub fn text(&self) -> String {
        let url = self.url.as_ref().map(|url| format!("url = \"{}\"\n", url.replace('\\', "%5C")));
        let timeout = self.worker_timeout.map(|seconds| format!("worker_timeout = {seconds}\n"));
        format!(
            "# This workspace's ledger is in PostgreSQL. Commit this file, and keep passwords out of it.\n\
             workspace = \"{}\"\n{}{}",
            self.workspace,
            url.unwrap_or_default(),
            timeout.unwrap_or_default()
        )
    }

    pub(crate) fn worker_timeout(&self) -> u16 {
        self.worker_timeout.unwrap_or(WORKER_TIMEOUT)
    }
}
