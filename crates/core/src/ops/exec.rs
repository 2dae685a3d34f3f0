//! Running a command for a claim, and recording what it read and made.

use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;
use warrant_ledger::Depth;

use super::commit::{change, commit, fresh_id};
use super::receipt::Receipt;
use super::watched::{Watched, keep_log, watch};
use super::{Operation, input};
use crate::model::add_pins;
use crate::model::{Evidence, Id, Kind, Outcome, Pin, Record, Run, Stance};
use crate::process::line::{quoted, scrubbed, shareable};
use crate::process::outcome;
use crate::view::View;
use crate::{Error, Result, Workspace, text};

const TIME_LIMIT: &str = "24h";

/// Run a command and record it.
#[derive(Clone, Debug, Default)]
pub struct Exec {
    pub claim: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub timeout: Option<String>,
    /// Evidence to add for the claim if the command succeeds.
    pub supports: Option<String>,
    /// Whether the command may read this process's standard input.
    pub stdin: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Executed {
    #[serde(flatten)]
    pub run: Receipt,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Id>,
}

impl Operation for Exec {
    type Reply = Executed;

    fn run(self, workspace: &mut Workspace) -> Result<Executed> {
        let mut visit = workspace.visit();
        let (root, caller) = (visit.root, visit.caller);
        let Some((program, arguments)) = self.command.split_first().filter(|_| !caller.confined)
        else {
            let hint = "run `warrant exec CLAIM -- COMMAND`";
            return Err(Error::refused("there is no command to run here", hint));
        };
        let limit = input::seconds(self.timeout.as_deref().unwrap_or(TIME_LIMIT));
        let limit = limit.map_err(|error| error.within("timeout"))?;
        self.supports.as_deref().map(input::prose).transpose().map_err(|e| e.within("supports"))?;
        let paths = |given: &[String]| -> Result<Vec<_>> {
            given.iter().map(|path| input::path(root, caller, path)).collect()
        };
        let (reads, writes) = (paths(&self.inputs)?, paths(&self.outputs)?);
        reads.iter().try_for_each(|path| input::expect_present(root, path))?;
        let claim =
            visit.read(Depth::Folders, |view| view.resolve_as(&self.claim, &[Kind::Claim]))?;

        let below = caller.folder.as_deref().and_then(|folder| folder.strip_prefix(root).ok());
        let below = below.and_then(Path::to_str).filter(|below| !below.is_empty());
        let mut command = Command::new(program);
        command.args(arguments).current_dir(root.join(below.unwrap_or(".")));
        command.stdin(if self.stdin { Stdio::inherit() } else { Stdio::null() });
        let echo = |stream, bytes: &[u8]| caller.observer.output(stream, bytes);
        let mut watched = watch(&mut visit, &reads, command, limit, &echo)?;
        // An output may lie in an input folder.
        let overlaps = |path: &String, output: &String| {
            Path::new(path).starts_with(output) || Path::new(output).starts_with(path)
        };
        watched.moved.retain(|path| !writes.iter().any(|output| overlaps(path, output)));
        let outputs = visit.read(Depth::Folders, |view| input::pins(view, &writes))?;

        let (outcome, ending) = judge(&watched, &outputs);
        let up = below.map_or(".".into(), |below| vec![".."; below.split('/').count()].join("/"));
        let secrets: Vec<_> = caller.private.iter().filter(|own| own.1 != "~").cloned().collect();
        let exact = scrubbed(&format!("$ {}\n", quoted(&self.command)), &secrets);
        let run = Run {
            subject: claim,
            ran: true,
            command: quoted(&shareable(&self.command, root, &up, &caller.private)),
            folder: below.map(str::to_owned),
            outcome: Some(outcome),
            ending: ending.clone(),
            inputs: if watched.moved.is_empty() { watched.after } else { watched.before },
            outputs,
            code: watched.code,
            log: Some(keep_log(root, &[exact.as_bytes(), &watched.finished.log].concat())),
            millis: watched.finished.took.as_millis().try_into().unwrap_or(u64::MAX),
            ..Run::default()
        };
        let supports = self.supports.as_deref().filter(|_| outcome == Outcome::Passed);
        let mut receipts = commit(&mut visit, |view| {
            let records = with_evidence(view, &run, supports)?;
            Ok(records
                .into_iter()
                .map(|(id, record)| (change(&id, &record, Vec::new()), id))
                .unzip())
        })?;
        let evidence = receipts.get(1).map(|evidence| evidence.id.clone());
        Ok(Executed { run: Receipt { note: ending, ..receipts.remove(0) }, outcome, evidence })
    }
}

/// Returns a run's outcome, and how it ended if not well.
fn judge(watched: &Watched, outputs: &[Pin]) -> (Outcome, Option<String>) {
    let ending = &watched.finished.ending;
    match (outcome(ending), outputs.iter().find(|pin| pin.sha256.is_none())) {
        (Outcome::Passed, _) if !watched.moved.is_empty() => {
            (Outcome::Void, Some(format!("{} changed while it ran", text::some(&watched.moved, 3))))
        }
        (Outcome::Passed, Some(pin)) => {
            (Outcome::Failed, Some(format!("it did not make {}", pin.path)))
        }
        (Outcome::Passed, None) => (Outcome::Passed, None),
        (outcome, _) => (outcome, Some(ending.to_string())),
    }
}

/// Returns a run, and the evidence that comes from it if there is any, each with a new id.
fn with_evidence(
    view: &View<'_, '_>,
    run: &Run,
    supports: Option<&str>,
) -> Result<Vec<(Id, Record)>> {
    let id = fresh_id(view, Kind::Run)?;
    let mut records = vec![(id.clone(), run.clone().into())];
    if let Some(text) = supports {
        let (claim, stance) = (run.subject.clone(), Some(Stance::Supports));
        let mut evidence =
            Evidence { claim, stance, text: text.into(), runs: vec![id], ..Evidence::default() };
        add_pins(&mut evidence.files, [&run.inputs[..], &run.outputs].concat());
        if let Record::Claim(claim) = view.get(&run.subject)?.record {
            add_pins(&mut evidence.files, input::pins(view, &claim.inputs)?);
        }
        records.push((fresh_id(view, Kind::Evidence)?, evidence.into()));
    }
    Ok(records)
}
