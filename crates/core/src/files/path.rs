//! Turning a path that a user gave into one that the ledger can hold.

use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

const MAX_BYTES: usize = 4096;

/// Returns `given`, taken from the folder `base`, relative to the root and with `/` separators.
pub(crate) fn relative(root: &Path, base: &Path, given: &str) -> Result<String> {
    if given.is_empty() || given.len() > MAX_BYTES || given.contains('\0') {
        let hint = format!("give a path of 1 to {MAX_BYTES} bytes");
        return Err(Error::refused("this is not a path", hint));
    }
    let is_windows = |slashed: String| slashed != given && base.join(slashed).exists();
    if is_windows(given.replace('\\', "/")) && !base.join(given).exists() {
        let hint = "separate its folders with `/`";
        return Err(Error::refused(format!("{given} is written with backslashes"), hint));
    }
    let mut full = PathBuf::new();
    for part in base.join(given).components() {
        match part {
            Component::ParentDir => _ = full.pop(),
            part => full.push(part),
        }
    }
    // The root may be reached through a symbolic link, as `/tmp` is on macOS.
    let is_root = |above: &&Path| *above == root || above.canonicalize().is_ok_and(|p| p == root);
    let top = if full.starts_with(root) { Some(root) } else { full.ancestors().find(is_root) };
    let Some(inside) = top.and_then(|top| full.strip_prefix(top).ok()?.to_str()) else {
        let hint = "copy it into the workspace, or link to it from there";
        return Err(Error::refused(format!("{given} is outside the workspace"), hint));
    };
    if !is_pinnable(inside) {
        let hint = "name one of the project's own files";
        return Err(Error::refused(format!("{given} belongs to git or to Warrant"), hint));
    }
    Ok(if inside.is_empty() { ".".to_owned() } else { inside.to_owned() })
}

/// Returns whether a path from a ledger stays among the project's own files.
pub(super) fn is_pinnable(path: impl AsRef<Path>) -> bool {
    path.as_ref().components().all(|part| match part {
        Component::Normal(name) => {
            // Some disks ignore case.
            ![".git", ".warrant"].iter().any(|own| name.eq_ignore_ascii_case(own))
        }
        part => part == Component::CurDir,
    })
}

/// Returns whether a symbolic link takes a path in the workspace out of it.
pub(crate) fn leads_outside(root: &Path, path: impl AsRef<Path>) -> bool {
    root.join(path).canonicalize().is_ok_and(|real| !real.starts_with(root))
}
