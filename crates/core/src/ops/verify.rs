//! Running checks, and recording what Warrant saw.

use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use warrant_ledger::Depth;

use super::Operation;
use super::commit::{change, commit, fresh_id};
use super::scope::Scope;
use crate::files::Local;
use crate::graph::{Flag, Slot, Watch};
use crate::model::{Check, CheckResult, Fields, Id, Kind, Outcome, Pin, Record, Role, Standing};
use crate::process::{self, Finished};
use crate::view::{Summary, View};
use crate::workspace::Visit;
use crate::{Error, Result, Workspace, text};

const TIME_LIMIT: u64 = 600;
/// How much of a failed check's output a reply carries.
const TAIL_BYTES: usize = 2000;

/// Get the shell line that runs checks. Only a check that Warrant ran validates a claim.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    /// A claim, job or intent. Default: every check with no answer on its present inputs.
    pub id: Option<String>,
    /// Rerun every claim's check.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verified {
    /// The last result, if there is one.
    pub id: Option<Id>,
    /// Whether every check in question passes.
    pub ok: bool,
    pub checks: Vec<Checked>,
    /// For a caller that may run nothing: the line for its own shell, if anything is due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The checks that this line would run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub due: Vec<Summary>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    /// The result.
    pub id: Id,
    pub outcome: Outcome,
    /// False for a failure on the present inputs that was on record already.
    pub ran: bool,
    pub text: String,
    /// The claim or job, as it stands afterwards.
    pub subject: Summary,
    /// More on why it says nothing. It is not recorded, as it may quote the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The end of its output, unless it passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Checked {
    pub fn said(&self) -> String {
        self.detail.as_ref().map_or(self.text.clone(), |detail| format!("{}: {detail}", self.text))
    }
}

impl Operation for Verify {
    type Reply = Verified;

    fn run(self, workspace: &mut Workspace) -> Result<Verified> {
        let mut visit = workspace.visit();
        let (named, due, mut checks) = visit.read(Depth::Folders, |view| self.select(view))?;
        let mut reply = Verified { id: None, ok: true, checks: vec![], command: None, due: vec![] };
        if visit.caller.confined && !due.is_empty() {
            let argument = named.map(|id| format!(" {id}")).or(self.all.then(|| " --all".into()));
            reply.command = Some(format!("warrant verify{}", argument.unwrap_or_default()));
            reply.due = visit.read(Depth::Folders, |view| view.summaries(&due))?;
        } else {
            for subject in due.iter().take_while(|_| !visit.caller.cancel.load(Ordering::Relaxed)) {
                checks.push(run_check(&mut visit, subject)?);
                reply.id = checks.last().map(|check| check.id.clone());
            }
        }
        // A later check can change how an earlier claim stands.
        let subjects: Vec<_> = checks.iter().map(|check| check.subject.id.clone()).collect();
        let standing = visit.read(Depth::Folders, |view| {
            view.refresh(&subjects)?;
            view.summaries(&subjects)
        })?;
        checks.iter_mut().zip(standing).for_each(|(check, subject)| check.subject = subject);
        let all_ran = checks.iter().filter(|check| check.ran).count() == due.len();
        reply.ok = all_ran && checks.iter().all(|check| check.outcome == Outcome::Passed);
        reply.checks = checks;
        Ok(reply)
    }
}

impl Verify {
    /// Returns the record that was named, the checks to run, and the failures that still hold.
    fn select(&self, view: &View<'_, '_>) -> Result<(Option<Id>, Vec<Id>, Vec<Checked>)> {
        let kinds = [Kind::Claim, Kind::Job, Kind::Intent];
        let named = self.id.as_deref().map(|name| view.resolve_as(name, &kinds)).transpose()?;
        if let Some(id) =
            named.as_ref().filter(|id| view.node(id).is_ok_and(|n| n.kind() != Kind::Intent))
        {
            if view.get(id)?.record.check().is_none() {
                let kind = view.node(id)?.kind();
                let hint =
                    format!("give it one: `warrant {kind} revise {id} --check COMMAND --why TEXT`");
                return Err(Error::refused(format!("{id} has no check"), hint));
            }
            return Ok((named.clone(), vec![id.clone()], Vec::new()));
        }
        let everything = self.all || named.is_some();
        let scope = Scope::refreshed(view, named.as_ref())?;
        let is_live =
            |slot: Slot| slot.holds(Kind::Claim) && (everything || !slot.has(Flag::Retired));
        let is_wanted =
            |slot: Slot| everything || slot.has(Flag::Due) || slot.standing().has_fallen();
        let mut pending = scope.first(view, |slot| is_live(slot) && is_wanted(slot), usize::MAX)?;
        let mut seen: foldhash::HashSet<_> = pending.iter().cloned().collect();
        let (mut due, mut failing) = (Vec::new(), Vec::new());
        while let Some(id) = pending.pop() {
            let Some(node) = view.graph.node(&id)?.filter(|node| !node.facts.retracted) else {
                continue;
            };
            // A premise matters wherever it is filed.
            let premises = node.facts.targets(Role::Premise).filter(|&id| seen.insert(id.clone()));
            pending.extend(premises.cloned());
            if node.facts.has_check() && (everything || node.has(Flag::Due)) {
                due.push((node.facts.created, id));
            } else if let Some(result) =
                current(view, &id)?.pop().filter(|r| r.1 == Standing::Failed)
            {
                let (subject, text) = (view.summary(&id)?, view.summary(&result.0)?.title);
                let (id, outcome) = (result.0, Outcome::Failed);
                failing.push(Checked {
                    id,
                    outcome,
                    ran: false,
                    text,
                    subject,
                    detail: None,
                    output: None,
                });
            }
        }
        due.sort_unstable();
        Ok((named, due.into_iter().map(|(_, id)| id).collect(), failing))
    }
}

/// Returns the results that Warrant saw for a subject's check on its present inputs, oldest first.
fn current(view: &View<'_, '_>, subject: &Id) -> Result<Vec<(Id, Standing)>> {
    let mut found = Vec::new();
    for (slot, _) in view.graph.tally(subject)?.0 {
        let is_answer = matches!(slot.standing(), Standing::Passed | Standing::Failed);
        if slot.holds(Kind::CheckResult) && is_answer && !slot.has(Flag::Unseen) {
            let results = view.graph.first(subject.as_str(), slot, usize::MAX)?;
            found.extend(results.into_iter().map(|(rank, id)| (-rank, id, slot.standing())));
        }
    }
    found.sort_unstable();
    Ok(found.into_iter().map(|(_, id, standing)| (id, standing)).collect())
}

/// Returns whether a job's check passed when it last ran on its present inputs.
pub(super) fn has_passed(view: &View<'_, '_>, job: &Id) -> Result<bool> {
    view.refresh_below(vec![job.clone()])?;
    Ok(current(view, job)?.last().is_some_and(|(_, standing)| *standing == Standing::Passed))
}

fn run_check(visit: &mut Visit<'_>, subject: &Id) -> Result<Checked> {
    let record = visit.read(Depth::Folders, |view| Ok(view.get(subject)?.record))?;
    let Some(check) = record.check() else {
        let hint = format!("see `warrant show {subject}`");
        return Err(Error::refused(format!("the latest revision of {subject} has no check"), hint));
    };
    let paths = check.paths();
    let pin = |view: &View<'_, '_>| view.survey.borrow_mut().pin(view.graph.0, &paths);
    visit.survey.borrow_mut().again();
    let (before, code) = visit.read(Depth::Folders, |view| {
        Ok((pin(view)?, view.survey.borrow_mut().code_state(view.graph.0)))
    })?;
    let files: Vec<_> = before.iter().map(|(pin, _)| pin.clone()).collect();

    visit.caller.observer.checking(subject.as_str(), check.command);
    let mut shell = Command::new("sh");
    shell.args(["-c", "--", check.command]).current_dir(visit.root).stdin(Stdio::null());
    let limit = Duration::from_secs(check.timeout.unwrap_or(TIME_LIMIT));
    let finished = process::run(shell, limit, &visit.caller.cancel, &|_, _| ());

    visit.survey.borrow_mut().again();
    let moved = visit.read(Depth::Folders, |view| {
        // Without named inputs, a check may rewrite files with the same content, as builds do.
        let is_same = |old: &(Pin, i64), new: &(Pin, i64)| {
            old == new || (check.inputs.is_empty() && old.0 == new.0)
        };
        let after = pin(view)?;
        let moved = before.iter().zip(&after).filter(|(old, new)| !is_same(old, new));
        Ok(moved.flat_map(|(old, _)| changed_paths(view, &old.0)).collect::<Vec<_>>())
    })?;
    let (outcome, text, values, detail) = judge(&check, &finished, &files, &moved);
    let output =
        (outcome != Outcome::Passed).then(|| tail(&finished.log)).filter(|tail| !tail.is_empty());
    let result = CheckResult {
        subject: subject.clone(),
        outcome: Some(outcome),
        text: text.clone(),
        files,
        ran: true,
        check: Some(check.digest()),
        values,
        code,
        log: Some(keep_log(visit.root, &finished.log)),
        ..CheckResult::default()
    };
    let (id, subject) = visit.write(|writing| {
        let (id, changes) = place(&writing.view(), result.clone())?;
        commit(writing, changes, std::slice::from_ref(&id))?;
        Ok((id, writing.view().summary(subject)?))
    })?;
    Ok(Checked { id, outcome, ran: true, text, subject, detail, output })
}

/// Returns a check's outcome, the words for it, the values used, and what must stay unrecorded.
fn judge(
    check: &Check<'_>,
    finished: &Finished,
    files: &[Pin],
    moved: &[String],
) -> (Outcome, String, Fields, Option<String>) {
    let void = |why: String, detail| {
        (Outcome::Void, format!("check says nothing: {why}"), Fields::new(), detail)
    };
    let outcome = finished.ending.outcome();
    // A pass without an input is more likely a misspelt path than a truth.
    let absent = files
        .iter()
        .find(|pin| pin.sha256.is_none() && (pin.ignored || outcome == Outcome::Passed));
    match (outcome, absent, check.condition) {
        (Outcome::Void, ..) => void(finished.ending.to_string(), None),
        _ if !moved.is_empty() => {
            let advice =
                "if the check writes there itself, have git ignore that, or name its inputs";
            void(format!("{} changed while it ran", text::some(moved, 3)), Some(advice.into()))
        }
        (_, Some(pin), _) => void(format!("its input {} is not here", pin.path), None),
        (Outcome::Failed, ..) => {
            (outcome, format!("check failed: {}", finished.ending), Fields::new(), None)
        }
        (_, _, None) => (outcome, "check passed".into(), Fields::new(), None),
        (_, _, Some(condition)) => match process::condition::judge(condition, &finished.stdout) {
            Err(cause) => void("its condition could not be evaluated".into(), Some(cause)),
            Ok((holds, values)) => {
                let used: Vec<_> =
                    values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                let used = if used.is_empty() {
                    String::new()
                } else {
                    format!(" with {}", text::some(&used, 4))
                };
                match holds {
                    true => (Outcome::Passed, format!("check passed{used}"), values, None),
                    false => (
                        Outcome::Failed,
                        format!("check failed: its condition is false{used}"),
                        values,
                        None,
                    ),
                }
            }
        },
    }
}

/// Returns the id that a result goes by, and the change that adds it unless it is on record.
fn place(
    view: &View<'_, '_>,
    mut result: CheckResult,
) -> Result<(Id, Vec<warrant_ledger::Change>)> {
    view.refresh_below(vec![result.subject.clone()])?;
    let live = current(view, &result.subject)?;
    if result.outcome != Some(Outcome::Void) {
        if live.iter().any(|other| other.1 != live[0].1) {
            result.supersedes = live.iter().map(|(id, _)| id.clone()).collect();
        } else if let Some((id, _)) = live.last()
            && let Record::CheckResult(last) = view.get(id)?.record
            && (last.outcome, &last.text, &last.files)
                == (result.outcome, &result.text, &result.files)
        {
            // The same answer on the same inputs adds nothing, so a gate leaves a checkout clean.
            return Ok((id.clone(), Vec::new()));
        }
    }
    let id = fresh_id(view, Kind::CheckResult)?;
    Ok((id.clone(), vec![change(&id, &result.into(), Vec::new())]))
}

/// Returns what has changed at a pinned path: files in it, if that is known, or else the path.
pub(super) fn changed_paths(view: &View<'_, '_>, pin: &Pin) -> Vec<String> {
    let files = view.survey.borrow_mut().changed_in(view.graph.0, &Watch::from(pin), pin.into());
    if files.is_empty() { vec![pin.path.clone()] } else { files }
}

/// Keeps a command's output on this machine, and returns the hash that the ledger holds for it.
pub(super) fn keep_log(root: &std::path::Path, log: &[u8]) -> String {
    let sha256 = hex::encode(Sha256::digest(log));
    Local::logs(root).put(&sha256, log);
    sha256
}

pub(super) fn tail(log: &[u8]) -> String {
    let text = String::from_utf8_lossy(&log[log.len().saturating_sub(TAIL_BYTES)..]);
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(20)..].join("\n")
}
