//! The workspace's files: naming, listing and hashing them.

mod content;
mod git;
mod local;
mod path;
mod survey;

pub(crate) use git::{Git, common_folder};
pub(crate) use local::Local;
pub(crate) use path::{leads_outside, relative};
pub(crate) use survey::Survey;
