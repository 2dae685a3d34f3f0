//! A last line by which the skill and the note show, on any machine, that they are as some version
//! wrote them. A team shares those files, but only the first installer has them on record.

use warrant_ledger::digest;

use crate::State;

const OPEN: &str = "<!-- written by warrant ";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn sealed(text: &str) -> String {
    let body = text.trim_end();
    format!("{body}\n{OPEN}{VERSION} {} -->{}", hash(body), &text[body.len()..])
}

/// Compares a sealed text with ours, unless its seal is broken. What a later version wrote counts
/// as current, so that an old binary does not take the team's files back.
pub(crate) fn compare(found: &str, ours: &str) -> Option<State> {
    let ((body, version), (our_body, our_version)) = (open(found)?, open(ours)?);
    Some(if body == our_body || version > our_version { State::Current } else { State::Stale })
}

fn open(text: &str) -> Option<(&str, Vec<u64>)> {
    let (body, line) = text.trim_end().rsplit_once('\n')?;
    let (version, sum) = line.strip_prefix(OPEN)?.strip_suffix(" -->")?.split_once(' ')?;
    let numbers = version.split(['.', '-']).map_while(|number| number.parse().ok());
    (sum == hash(body)).then(|| (body, numbers.collect()))
}

fn hash(body: &str) -> String {
    digest(&body).chars().take(12).collect()
}
