//! The workspace's files: naming, listing and hashing them.

mod bounds;
mod content;
mod git;
mod listing;
mod local;
mod path;
mod survey;

pub(crate) use bounds::{Bounds, is_pattern};
pub(crate) use git::Git;
pub(crate) use local::{Had, Local, clone_folders, has_worktrees};
pub(crate) use path::{leads_outside, relative};
pub(crate) use survey::Survey;
