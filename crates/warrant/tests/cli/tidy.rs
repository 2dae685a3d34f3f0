//! Rules of the source tree that no compiler checks.

use std::fs;
use std::path::{Path, PathBuf};

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Returns the product's source files, each from `crates/`, without their tests.
fn sources() -> Vec<(PathBuf, String)> {
    let all = walkdir::WalkDir::new(CRATES).into_iter().filter_entry(|entry| {
        !["tests", "tests.rs", "bench", "fuzz"].iter().any(|name| entry.file_name() == *name)
    });
    let files = all.flatten().filter(|file| file.path().extension().is_some_and(|end| end == "rs"));
    let read = |file: walkdir::DirEntry| {
        let text = fs::read_to_string(file.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (file.path().strip_prefix(CRATES).unwrap().to_owned(), code)
    };
    files.map(read).collect()
}

/// Returns the files that have one of some texts.
fn having(texts: &[&str]) -> Vec<PathBuf> {
    let found =
        sources().into_iter().filter(|(_, code)| texts.iter().any(|text| code.contains(text)));
    let found: Vec<_> = found.map(|(file, _)| file).collect();
    assert!(!found.is_empty());
    found
}

#[test]
fn only_one_crate_knows_the_platform() {
    for file in having(&["std::os::", "rustix::", "::unix::", "cfg(unix", "target_os"]) {
        assert!(file.starts_with("os"), "{}", file.display());
    }
}

#[test]
fn only_the_binary_prints_or_reads_the_environment() {
    for file in having(&["println!(", "io::stdout()", "io::stderr()", "env::var"]) {
        let is_driver = file == Path::new("store/src/address.rs");
        assert!(file.starts_with("warrant") || is_driver, "{}", file.display());
    }
}

#[test]
fn an_edit_to_any_rule_of_standing_has_the_index_built_anew() {
    let hashed = fs::read_to_string(Path::new(CRATES).join("core/src/graph/mod.rs")).unwrap();
    for (file, _) in sources() {
        if let Some(name) =
            file.strip_prefix("core/src/graph").ok().filter(|name| *name != "mod.rs")
        {
            assert!(hashed.contains(&format!("(\"{}\")", name.display())), "{}", name.display());
        }
    }
}
