//! Tests that need more than Rust, git and a C compiler. They fail if that is missing.

#[path = "../cli/pair.rs"]
mod pair;

#[path = "../cli/sandbox.rs"]
#[expect(dead_code, reason = "the other test set uses the rest")]
mod sandbox;

#[path = "../cli/scripted.rs"]
#[expect(dead_code, reason = "the other test set uses the rest")]
mod scripted;

#[path = "../cli/served.rs"]
mod served;

#[path = "../../../aaif/tests/suite/values.rs"]
mod values;

mod aaif;
mod aiip;
mod aitp;
mod browser;
mod clients;
mod database;
mod enterprise;
mod fleet;
mod hosts;
mod http;
mod mounts;
mod projects;
mod replay;
mod runtime;
mod shared;
mod signatures;
mod topics;

use std::path::PathBuf;

/// Returns a path from the top of the repository.
fn from_top(path: &str) -> PathBuf {
    let path = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join(path);
    assert!(path.exists(), "{} is missing; .ci/run provides it", path.display());
    path
}
