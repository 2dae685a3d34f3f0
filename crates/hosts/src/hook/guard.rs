//! The guard rail. It stops an agent that takes a short cut, and not one that sets out to get round
//! it: the signature is what protects a decision.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use globset::Glob;
use warrant_core::Workspace;

use super::effects::Effects;
use super::shell::TREE;
use crate::disk;

const EDIT: &str = "Warrant's ledger is not edited by hand, and a changed or missing file shows as \
damage. Add to it with `warrant` or its record tool, mend a record with `warrant correct` or \
`warrant revise`, and take one back with `warrant retract`. If it holds a secret, tell the user.";
const SWEEP: &str = "This would also reach Warrant's ledger in .warrant/, and damage or lose its \
records. Name the folders that you mean, or leave it out: `git clean -e .warrant`, `git grep` or \
`git ls-files` with `-- ':!.warrant'`, `grep --exclude-dir=.warrant`, `find -not -path '*/.warrant/*'`.";
const SIGN: &str = "Only a human approves, rejects, signs or manages keys. Give the user this command to \
run in their own terminal, and go on with other work. `warrant pending` lists what waits for them, \
and `warrant add request TEXT` puts a question on record.";

/// Returns why a tool call is refused, and what to do instead.
pub(super) fn refusal(effects: &Effects, folder: &Path) -> Option<&'static str> {
    // Keys are the user's in every folder, so a scratch workspace is no exception.
    let has_ledger = |at: &Path| Workspace::root_of(folder).or(Workspace::root_of(at)).is_some();
    if effects.calls.iter().any(|(at, words)| signs(words) && has_ledger(at)) {
        return Some(SIGN);
    }
    // Any other is a fixture or a scratch copy.
    let is_guarded = |root: &Path| {
        root.join(".warrant").is_dir() && (folder.starts_with(root) || root.join(".git").exists())
    };
    effects.writes.iter().map(|path| disk::real(path)).find_map(|path| {
        let tree = path.parent().filter(|_| path.ends_with(TREE));
        if ledger_root(tree.unwrap_or(&path)).is_some_and(|root| is_guarded(&root)) {
            return Some(EDIT);
        }
        let holds_own =
            Workspace::root_of(folder).zip(tree).is_some_and(|(own, t)| own.starts_with(t));
        (holds_own || tree.is_some_and(is_guarded)).then_some(SWEEP)
    })
}

/// Returns whether these words have `warrant` act as the human.
fn signs(words: &[String]) -> bool {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["key", verb, ..] | ["agent", "trust", verb, ..] => !matches!(verb, "list" | "help"),
        ["approve" | "reject", ..] | ["agent", "sign", ..] => true,
        _ => false,
    }
}

/// If a path, or a pattern, names a ledger, something in it, or `.warrant` itself, returns the
/// folder that holds that `.warrant`.
fn ledger_root(path: &Path) -> Option<PathBuf> {
    // A shell's pattern matches a hidden name only by a dot of its own.
    let names = |part: &OsStr, name: &str| {
        let part = part.to_string_lossy();
        let is_pattern = part.contains(['*', '?', '[', '{'])
            && (part.starts_with('.') || !name.starts_with('.'));
        part.eq_ignore_ascii_case(name)
            || (is_pattern
                && Glob::new(&part).is_ok_and(|glob| glob.compile_matcher().is_match(name)))
    };
    let parts: Vec<_> = path.iter().collect();
    let at = (0..parts.len()).find(|&at| {
        names(parts[at], ".warrant") && parts.get(at + 1).is_none_or(|next| names(next, "ledger"))
    })?;
    Some(parts[..at].iter().collect())
}
