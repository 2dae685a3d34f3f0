//! Running a command between two looks at its inputs: what `exec` and `verify` share.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use sha2::{Digest, Sha256};
use warrant_ledger::Depth;
use warrant_os::Finished;

use crate::files::Local;
use crate::graph::Watch;
use crate::model::{CodeState, Pin};
use crate::process::line::scrubbed;
use crate::view::View;
use crate::workspace::Visit;
use crate::{Result, Stream};

/// How much of a command's output a reply carries.
const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 20;

pub(super) struct Watched {
    pub finished: Finished,
    /// The inputs when it started, and when it had ended.
    pub before: Vec<Pin>,
    pub after: Vec<Pin>,
    /// What changed among them meanwhile.
    pub moved: Vec<String>,
    pub code: Option<CodeState>,
}

pub(super) fn watch(
    visit: &mut Visit<'_>,
    inputs: &[String],
    command: Command,
    seconds: u64,
    echo: &dyn Fn(Stream, &[u8]),
) -> Result<Watched> {
    let pin = |view: &View<'_, '_>| view.survey.borrow_mut().pin(view.graph.0, inputs);
    visit.survey.borrow_mut().again();
    let (before, code) = visit.read(Depth::Folders, |view| {
        Ok((pin(view)?, view.survey.borrow_mut().code_state(view.graph.0)))
    })?;
    // What a long command has shown should not be lost to a restart of the database.
    visit.expect_fresh()?;
    visit.patience = Duration::from_mins(2);
    let mut finished =
        warrant_os::run(command, Duration::from_secs(seconds), &visit.caller.cancel, echo);
    finished.log = scrubbed(&String::from_utf8_lossy(&finished.log), &visit.caller.private).into();
    visit.survey.borrow_mut().again();
    let (after, moved) = visit.read(Depth::Folders, |view| {
        let (after, mut moved) = (pin(view)?, Vec::new());
        for ((old, old_stamp), (new, new_stamp)) in before.iter().zip(&after) {
            // Somewhere in the whole workspace, builds rewrite files with the same content.
            if old != new || (old_stamp != new_stamp && old.path != ".") {
                let files = view.survey.borrow_mut().changed_in(
                    view.graph.0,
                    &Watch::from(old),
                    old.into(),
                );
                moved.extend(if files.is_empty() { vec![old.path.clone()] } else { files });
            }
        }
        Ok((after, moved))
    })?;
    let pins = |pinned: Vec<(Pin, i64)>| pinned.into_iter().map(|(pin, _)| pin).collect();
    Ok(Watched { finished, before: pins(before), after: pins(after), moved, code })
}

/// Keeps a command's output on this machine, and returns the hash that the ledger holds for it.
pub(super) fn keep_log(root: &Path, log: &[u8]) -> String {
    let sha256 = hex::encode(Sha256::digest(log));
    Local::logs(root).put(&sha256, log);
    sha256
}

/// Returns the end of a log, unless it is empty.
pub(super) fn tail(log: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(&log[log.len().saturating_sub(TAIL_BYTES)..]);
    let lines: Vec<_> = text.trim_end().lines().collect();
    (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n"))
}
