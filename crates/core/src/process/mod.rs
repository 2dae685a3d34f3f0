//! What the ledger makes of a command: its line, its ending, and what it printed.

pub(crate) mod condition;
pub(crate) mod line;

use warrant_os::Ending;

use crate::model::Outcome;

pub(crate) fn outcome(ending: &Ending) -> Outcome {
    match ending {
        Ending::Exit(0) => Outcome::Passed,
        // A shell exits 126 or 127 when it cannot run a command, and 128 + N after signal N.
        Ending::Exit(code) if !matches!(code, 126 | 127 | 129..=159) => Outcome::Failed,
        _ => Outcome::Void,
    }
}
