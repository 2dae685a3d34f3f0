//! The workspace's files: naming, listing and hashing them.

mod content;
mod git;
mod listing;
mod local;
mod path;
mod survey;

pub(crate) use git::Git;
pub(crate) use local::{Had, Local, clone_folders, has_worktrees};
pub(crate) use path::{leads_outside, relative};
pub(crate) use survey::Survey;
