//! What a finding owes to the records that it comes from: their files, and whether they ran.

use std::path::Path;

use foldhash::HashMap;
use warrant_core::Workspace;
use warrant_core::model::{Artifact, Id, Outcome, Pin, Record, Stance};

/// Gives an artifact the hash that v5 took of it: as a pin if its path is in the workspace, and
/// else as a checksum. `before` is the record as the ledger has it.
pub(super) fn pin(
    artifact: &mut Artifact,
    before: Option<&Record>,
    workspace: &Workspace,
    topics_root: &Path,
) {
    let sha256 = artifact.origin.as_ref().and_then(|o| o.rest.get("metadata")?["sha256"].as_str());
    let is_hash = |text: &&str| text.len() == 64 && text.bytes().all(|b| b.is_ascii_hexdigit());
    let (Some(sha256), Some(uri)) = (sha256.filter(is_hash), &artifact.uri) else { return };
    let (sha256, given) = (sha256.to_lowercase(), uri.strip_prefix("file://").unwrap_or(uri));
    if let Some(Record::Artifact(old)) = before
        && old.uri == artifact.uri
        && old.files.iter().any(|pin| pin.sha256.as_ref() == Some(&sha256))
    {
        // A copy of the store elsewhere, such as an export, does not move the file.
        return artifact.files.clone_from(&old.files);
    }
    // v5 does not say which folder a relative path starts from.
    let is_local = artifact.host.is_none() && !given.contains(':');
    let paths: Vec<_> = [topics_root, workspace.root()]
        .into_iter()
        .filter_map(|base| workspace.pinnable(base, given).filter(|_| is_local))
        .collect();
    let was_pinned =
        |path: &&String| before.is_some_and(|b| b.pins().iter().any(|p| p.path == **path));
    let path = (paths.iter().find(was_pinned))
        .or_else(|| paths.iter().find(|path| workspace.root().join(path).exists()))
        .or(paths.first());
    match path.cloned() {
        Some(path) => artifact.files = vec![Pin { path, sha256: Some(sha256), ignored: true }],
        None => artifact.checksums = vec![format!("{sha256}  {given}")],
    }
}

/// The files of artifacts and runs, and the runs that say nothing.
#[derive(Default)]
pub(super) struct Basis {
    pins: HashMap<Id, Vec<Pin>>,
    is_void: HashMap<Id, bool>,
}

impl Basis {
    /// Takes note of an artifact or a run.
    pub fn add(&mut self, id: &Id, record: &Record) {
        if let Record::Run(run) = record {
            self.is_void.insert(id.clone(), run.outcome == Some(Outcome::Void));
        }
        if matches!(record, Record::Run(_) | Record::Artifact(_)) {
            self.pins.insert(id.clone(), record.pins().into_iter().cloned().collect());
        }
    }

    /// Completes a record whose artifacts and runs have been added.
    pub fn complete(&self, record: &mut Record) {
        let is_void = |run: &Id| self.is_void.get(run) == Some(&true);
        match record {
            Record::Run(run) => run.outputs = self.pins(&run.artifacts),
            Record::Evidence(evidence) => {
                evidence.files = self.pins(evidence.artifacts.iter().chain(&evidence.runs));
                let status = evidence.origin.as_ref().and_then(|o| o.rest.get("status")?.as_str());
                let has_failed =
                    status.is_some_and(|s| matches!(&*s.trim().to_lowercase(), "failed" | "fail"));
                if has_failed && !evidence.runs.is_empty() && evidence.runs.iter().all(is_void) {
                    evidence.stance = Some(Stance::Untested);
                }
            }
            Record::CheckResult(result) => {
                result.files = self.pins(result.artifacts.iter().chain(&result.run));
                let is_whole = result.missing.is_empty() && result.observed.is_empty();
                result.outcome = match result.outcome {
                    Some(Outcome::Passed) if result.run.iter().any(is_void) => Some(Outcome::Void),
                    Some(Outcome::Passed) if !is_whole => Some(Outcome::Partial),
                    outcome => outcome,
                };
            }
            _ => {}
        }
    }

    fn pins<'a>(&self, ids: impl IntoIterator<Item = &'a Id>) -> Vec<Pin> {
        let mut pins: Vec<_> =
            ids.into_iter().filter_map(|id| self.pins.get(id)).flatten().cloned().collect();
        pins.sort_by(|a, b| (&a.path, &a.sha256).cmp(&(&b.path, &b.sha256)));
        pins.dedup();
        pins
    }
}
