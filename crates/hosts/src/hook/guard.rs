//! The guard rail. It stops an agent that takes a short cut, and not one that sets out to get round
//! it: the signature is what protects a decision.

use std::ffi::OsStr;
use std::path::Path;

use globset::Glob;

use super::effects::Effects;
use super::workspace_of;
use crate::disk;

const EDIT: &str = "Warrant's ledger is not edited by hand, and a changed or missing file shows as \
damage. Add to it with `warrant` or its record tool, mend a record with `warrant correct` or \
`warrant revise`, take one back with `warrant retract`, and erase a secret with `warrant forget`.";
const SIGN: &str = "Only a human approves, rejects, signs or manages keys. Give the user this command to \
run in their own terminal, and go on with other work. `warrant pending` lists what waits for them, \
and `warrant add request TEXT` puts a question on record.";

/// Returns why a tool call is refused, and what to do instead.
pub(super) fn refusal(effects: &Effects, folder: &Path) -> Option<&'static str> {
    let has_ledger =
        |place: &Path| [folder, place].into_iter().any(|at| workspace_of(at).is_some());
    let signs = |(at, arguments): &(std::path::PathBuf, Vec<String>)| {
        signing_folder(arguments).is_some_and(|moved| has_ledger(&at.join(moved)))
    };
    let edits = |path: &std::path::PathBuf| {
        let real = disk::real(path);
        is_in_ledger(&real) && has_ledger(&real)
    };
    let signing = effects.calls.iter().any(signs).then_some(SIGN);
    signing.or_else(|| effects.writes.iter().any(edits).then_some(EDIT))
}

/// If these arguments have `warrant` act as the human, returns the folder that `-C` names, or "".
fn signing_folder(arguments: &[String]) -> Option<&str> {
    let (mut folder, mut words, mut rest) = ("", Vec::new(), arguments.iter().map(String::as_str));
    while let Some(argument) = rest.next() {
        match argument {
            "-h" | "--help" => return None,
            "-C" => folder = rest.next()?,
            "--as" | "--why" => _ = rest.next(),
            _ if argument.starts_with("-C") => folder = argument[2..].trim_start_matches('='),
            _ if argument.starts_with('-') => {}
            word => words.push(word),
        }
    }
    let signs = match words[..] {
        ["key", verb, ..] | ["agent", "trust", verb, ..] => !matches!(verb, "list" | "help"),
        ["approve" | "reject", ..] | ["agent", "sign", ..] => true,
        _ => false,
    };
    signs.then_some(folder)
}

/// Returns whether a path, or a pattern, names the ledger, something in it, or `.warrant` itself.
fn is_in_ledger(path: &Path) -> bool {
    // A shell's pattern matches a hidden name only by a dot of its own.
    let names = |part: &OsStr, name: &str| {
        let part = part.to_string_lossy();
        let is_pattern = part.contains(['*', '?', '[', '{'])
            && (part.starts_with('.') || !name.starts_with('.'));
        part == name
            || (is_pattern
                && Glob::new(&part).is_ok_and(|glob| glob.compile_matcher().is_match(name)))
    };
    let parts: Vec<_> = path.iter().collect();
    (0..parts.len()).any(|at| {
        names(parts[at], ".warrant") && parts.get(at + 1).is_none_or(|next| names(next, "ledger"))
    })
}
