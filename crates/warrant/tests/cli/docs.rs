//! The manual: its commands run, its links resolve, and its reference is current.

mod blocks;
mod links;
mod reference;
mod sources;

use std::fs;
use std::path::{Path, PathBuf};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn from_top(path: impl AsRef<Path>) -> PathBuf {
    Path::new(REPOSITORY).join(path)
}

#[track_caller]
fn read(path: &str) -> String {
    fs::read_to_string(from_top(path)).unwrap()
}

/// Returns the files below a folder that have an extension, by their paths from the top.
fn files(folder: &str, extension: &str) -> Vec<String> {
    let all = walkdir::WalkDir::new(from_top(folder)).sort_by_file_name().into_iter();
    all.filter_entry(|entry| entry.file_name() != "node_modules")
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|own| own == extension))
        .map(|entry| entry.path().strip_prefix(REPOSITORY).unwrap().display().to_string())
        .collect()
}

fn pages() -> Vec<String> {
    [vec!["README.md".into()], files("docs", "md")].concat()
}
