//! Where the binary came from, as cargo noted it, and the command that installs it again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use warrant_core::{Error, Result};

use crate::disk;
use crate::host::PROGRAM;

#[derive(Clone, Debug, Serialize)]
pub struct Origin {
    /// The git URL or the path.
    pub source: String,
    /// The folder that cargo installed into. It must run there, and not in a project, whose
    /// `.cargo/config.toml` could name programs to run.
    pub root: PathBuf,
    pub command: Vec<String>,
}

#[derive(Deserialize)]
struct Notes {
    /// By `NAME VERSION (SOURCE)`.
    installs: BTreeMap<String, Build>,
}

#[derive(Deserialize)]
struct Build {
    profile: String,
}

impl Origin {
    pub fn of(binary: &Path) -> Result<Self> {
        let unknown = || {
            let message = format!("cargo did not install {} from git or a path", binary.display());
            Error::refused(message, "replace it the way that you got it, then run `warrant update`")
        };
        let folder = binary.parent().filter(|folder| folder.ends_with("bin"));
        let root = folder.and_then(Path::parent).ok_or_else(unknown)?;
        let notes = disk::read(&root.join(".crates2.json"))?.ok_or_else(unknown)?;
        let Notes { installs } = serde_json::from_str(&notes).map_err(|_| unknown())?;
        let mut origins =
            installs.iter().filter_map(|(package, build)| Self::read(root, package, build));
        let origin = origins.next().ok_or_else(unknown)?;
        if origin
            .command
            .iter()
            .any(|word| word.starts_with("--tag=") || word.starts_with("--rev="))
        {
            let message = format!("this was installed from one fixed commit of {}", origin.source);
            let hint = "run `cargo install` with a newer `--tag` or `--rev`, then `warrant update`";
            return Err(Error::refused(message, hint));
        }
        Ok(origin)
    }

    fn read(root: &Path, package: &str, build: &Build) -> Option<Self> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (name, source) = package.strip_suffix(')')?.split_once(" (")?;
        name.strip_prefix(PROGRAM)?.strip_prefix(' ')?;
        let (source, from) = if let Some(path) = source.strip_prefix("path+file://") {
            (decode(path), vec![format!("--path={}", decode(path))])
        } else {
            let url = source.strip_prefix("git+")?.split('#').next()?;
            // The query is `branch=`, `tag=` or `rev=`, as cargo's options are.
            let (url, query) = url.split_once('?').map_or((url, None), |(url, q)| (url, Some(q)));
            let pin = query.map(|query| format!("--{}", decode(query)));
            (
                url.into(),
                [format!("--git={url}")].into_iter().chain(pin).chain([PROGRAM.into()]).collect(),
            )
        };
        let mut command = ["cargo", "install", "--locked", "--force"].map(String::from).to_vec();
        command
            .extend([format!("--profile={}", build.profile), format!("--root={}", root.display())]);
        command.extend(from);
        Some(Self { source, root: root.into(), command })
    }
}
