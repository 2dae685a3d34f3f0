//! The state of a repository, taken without running anything that its configuration names.

use std::path::PathBuf;

use super::Operation;
use crate::files::Git;
use crate::model::Code;
use crate::{Error, Result, Workspace};

/// Read the commit and the changes of the repository that holds a folder. Nothing is recorded.
#[derive(Clone, Debug)]
pub struct Capture {
    pub folder: PathBuf,
}

impl Operation for Capture {
    type Reply = Code;

    fn run(self, _: &mut Workspace) -> Result<Code> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::refused(
                format!("cannot read the state of {}: {cause}", self.folder.display()),
                "name a folder of a git repository that has a commit",
            )
        };
        let git = Git::at(&self.folder).ok_or_else(|| refuse(&"it is in no repository"))?;
        let commit = git
            .commit()
            .map_err(|error| refuse(&error))?
            .ok_or_else(|| refuse(&"it has no commit"))?;
        let changes = git.raw_changes(|_| true).map_err(|error| refuse(&error))?;
        Ok(Code {
            repository: self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            commit: Some(commit),
            branch: git.branch().map_err(|error| refuse(&error))?,
            dirty: !changes.is_empty(),
            diff: (!changes.is_empty()).then(|| warrant_ledger::digest(&changes)),
            ..Code::default()
        })
    }
}
