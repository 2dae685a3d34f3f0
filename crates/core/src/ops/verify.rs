//! Running checks, and recording what Warrant saw.

use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::{Change, Depth};

use super::commit::{change, commit, fresh_id};
use super::gate::{gate, gate_line, rejected_above};
use super::scope::Scope;
use super::watched::{Watched, keep_log, tail, watch};
use super::{FORGOTTEN, Operation};
use crate::graph::{Flag, Sight, Slot};
use crate::model::{Check, CheckResult, Fields, Id, Kind, Outcome, Record, Role, Standing};
use crate::process::condition;
use crate::view::{Summary, View};
use crate::workspace::Visit;
use crate::{Error, Result, Workspace, text};

const TIME_LIMIT: u64 = 600;
/// A file whose path has one of these words is taken to be a test.
const TESTS: [&str; 9] =
    ["test", "tests", "spec", "specs", "conftest", "testdata", "fixtures", "snapshots", "golden"];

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

#[derive(Clone, Debug, Serialize, JsonSchema)]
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

#[derive(Clone, Debug, Serialize, JsonSchema)]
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
        let (named, (due, barred), mut checks) = visit.read(Depth::Folders, |view| {
            let (named, due, failing) = self.select(view)?;
            let lacks = due.iter().map(|id| barred(view, id)).collect::<Result<Vec<_>>>()?;
            let here = due.iter().zip(&lacks).filter(|(_, lack)| lack.is_none());
            let here: Vec<_> = here.map(|(id, _)| id.clone()).collect();
            Ok((named, (here, lacks.into_iter().flatten().collect::<Vec<_>>()), failing))
        })?;
        if let Some((why, hint)) = barred.first().filter(|_| due.is_empty() && named.is_some()) {
            return Err(Error::refused(why, hint));
        }
        barred.iter().for_each(|(why, _)| visit.caller.observer.skipping(why));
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
            if let (Kind::Job, Some(hint)) = (view.node(id)?.kind(), gate(view, id)?) {
                return Err(Error::refused(
                    format!("{id} is work that no human has approved"),
                    hint,
                ));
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
        if let Some(id) = named.as_ref().filter(|_| due.is_empty()) {
            let hint = format!("add one: `warrant claim add TEXT --for {id} --check COMMAND`");
            return Err(Error::refused(format!("no claim under {id} has a check"), hint));
        }
        due.sort_unstable();
        Ok((named, due.into_iter().map(|(_, id)| id).collect(), failing))
    }
}

/// Says why a check is not to be run here, and what to do about that.
fn barred(view: &View<'_, '_>, subject: &Id) -> Result<Option<(String, String)>> {
    if let Some(intent) = rejected_above(view, subject)? {
        let name = view.name(&intent)?;
        let why = format!("the check of {subject} is under {name}, which a human has rejected");
        return Ok(Some((why, gate_line(&name))));
    }
    let hint = "get that file, or verify it where the file is";
    Ok(lacked(view, subject)?.map(|why| (why, hint.into())))
}

/// Says which file a check has run on elsewhere, and would only fail without. That result would
/// reach every machine at once.
fn lacked(view: &View<'_, '_>, subject: &Id) -> Result<Option<String>> {
    if view.store.is_none() {
        return Ok(None);
    }
    view.refresh_below(subject)?;
    for result in
        view.graph.filed(subject, |slot| slot.holds(Kind::CheckResult) && slot.has(Flag::Unseen))?
    {
        for (watch, pinned) in &view.node(&result)?.facts.pins {
            if *pinned != Sight::Gone && view.graph.sight(watch)? == Sight::Unseen {
                return Ok(Some(format!(
                    "the check of {subject} needs {}, which is not on this machine",
                    watch.path()
                )));
            }
        }
    }
    Ok(None)
}

impl Workspace {
    /// Says which file one of some checks needs that only other machines have.
    pub fn lacked(&mut self, checks: &[Id]) -> Result<Option<String>> {
        self.read(|view| checks.iter().find_map(|id| lacked(view, id).transpose()).transpose())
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
    view.refresh_below(job)?;
    Ok(current(view, job)?.last().is_some_and(|(_, standing)| *standing == Standing::Passed))
}

fn run_check(visit: &mut Visit<'_>, subject: &Id) -> Result<Checked> {
    let record = visit.read(Depth::Folders, |view| Ok(view.get(subject)?.record))?;
    let Some(check) = record.check() else {
        let hint = format!("see `warrant show {subject}`");
        return Err(Error::refused(format!("the latest revision of {subject} has no check"), hint));
    };
    visit.caller.observer.checking(subject.as_str(), check.command);
    // A command with a part missing could do anything.
    let is_erased = check.command.contains(FORGOTTEN);
    let script = if is_erased {
        "echo 'part of this check was forgotten; revise it'; exit 126"
    } else {
        check.command
    };
    let mut shell = Command::new("sh");
    shell.args(["-c", "--", script]).current_dir(visit.root).stdin(Stdio::null());
    let watched =
        watch(visit, &check.paths(), shell, check.timeout.unwrap_or(TIME_LIMIT), &|_, _| ())?;
    let Judgement { outcome, text, values, detail } = judge(&check, &watched);
    let mut result = CheckResult {
        subject: subject.clone(),
        outcome: Some(outcome),
        text: text.clone(),
        files: watched.before,
        ran: true,
        check: Some(check.digest()),
        values,
        code: watched.code,
        log: Some(keep_log(visit.root, &watched.finished.log)),
        ..CheckResult::default()
    };
    // Other files under the subject are hashed now, before other writers are shut out.
    result.eased = visit.read(Depth::Folders, |view| {
        view.refresh_below(subject)?;
        eased(view, &result)
    })?;
    let id = commit(visit, |view| place(view, result.clone()))?.remove(0).id;
    let subject = visit.read_back(|view| view.summary(subject))?;
    let output = tail(&watched.finished.log).filter(|_| outcome != Outcome::Passed);
    Ok(Checked { id, outcome, ran: true, text, subject, detail, output })
}

/// Returns the files that changed between a failure and the pass that follows it, if all are tests.
fn eased(view: &View<'_, '_>, pass: &CheckResult) -> Result<Vec<String>> {
    let is_answer = |slot: Slot| {
        slot.holds(Kind::CheckResult)
            && matches!(slot.standing(), Standing::Passed | Standing::Failed | Standing::Outdated)
    };
    let last = Scope::under(view, &pass.subject)?.first(view, is_answer, 1)?.pop();
    let Some(Record::CheckResult(last)) =
        last.map(|id| view.get(&id)).transpose()?.map(|last| last.record)
    else {
        return Ok(Vec::new());
    };
    let mut changed = Vec::new();
    if (last.outcome, pass.outcome) == (Some(Outcome::Failed), Some(Outcome::Passed)) {
        for old in last.files.iter().filter(|old| !pass.files.contains(old)) {
            let files = view.survey.borrow_mut().changed_in(view.graph.0, &old.into(), old.into());
            changed.extend(if files.is_empty() { vec![old.path.clone()] } else { files });
        }
    }
    let is_test = |path: &String| {
        let mut words = path.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        words.any(|word| TESTS.contains(&word.as_str()))
    };
    let are_tests = changed.iter().all(is_test);
    changed.truncate(if are_tests { 50 } else { 0 });
    Ok(changed)
}

struct Judgement {
    outcome: Outcome,
    text: String,
    values: Fields,
    /// What must stay unrecorded.
    detail: Option<String>,
}

fn judge(check: &Check<'_>, Watched { finished, before, moved, .. }: &Watched) -> Judgement {
    let plain = |outcome, text| Judgement { outcome, text, values: Fields::new(), detail: None };
    let void = |why: &str, detail| Judgement {
        detail,
        ..plain(Outcome::Void, format!("check says nothing: {why}"))
    };
    let outcome = crate::process::outcome(&finished.ending);
    // A pass without an input is more likely a misspelt path than a truth.
    let absent = before
        .iter()
        .find(|pin| pin.sha256.is_none() && (pin.ignored || outcome == Outcome::Passed));
    let condition = match (outcome, absent, check.condition) {
        (Outcome::Void, ..) => return void(&finished.ending.to_string(), None),
        _ if !moved.is_empty() => {
            let advice =
                "if the check writes there itself, have git ignore that, or name its inputs";
            return void(
                &format!("{} changed while it ran", text::some(moved, 3)),
                Some(advice.into()),
            );
        }
        (_, Some(pin), _) => return void(&format!("its input {} is not here", pin.path), None),
        (Outcome::Failed, ..) => {
            return plain(outcome, format!("check failed: {}", finished.ending));
        }
        (_, _, None) => return plain(outcome, "check passed".into()),
        (_, _, Some(condition)) => condition,
    };
    let (holds, values) = match condition::judge(condition, &finished.stdout) {
        Ok(judged) => judged,
        Err(cause) => return void("its condition could not be evaluated", Some(cause)),
    };
    let used: Vec<_> = values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    let used =
        if used.is_empty() { String::new() } else { format!(" with {}", text::some(&used, 4)) };
    let (outcome, verdict) = if holds {
        (Outcome::Passed, "passed")
    } else {
        (Outcome::Failed, "failed: its condition is false")
    };
    Judgement { values, ..plain(outcome, format!("check {verdict}{used}")) }
}

fn is_eased_since(view: &View<'_, '_>, subject: &Id, result: &Id) -> Result<bool> {
    let rank = view.node(result)?.rank();
    Ok(Scope::under(view, subject)?.count_before(view, |slot| slot.has(Flag::Eased), rank)? > 0)
}

/// Returns the change that adds a result, unless it is on record, and the id that it goes by.
fn place(view: &View<'_, '_>, mut result: CheckResult) -> Result<(Vec<Change>, Vec<Id>)> {
    view.refresh_below(&result.subject)?;
    let live = current(view, &result.subject)?;
    if result.outcome != Some(Outcome::Void) {
        if live.iter().any(|other| other.1 != live[0].1) {
            result.supersedes = live.iter().map(|(id, _)| id.clone()).collect();
        } else if let Some((id, standing)) = live.last()
            // A failure that comes back shows that the tests which were eased are so no longer.
            && !(*standing == Standing::Failed && is_eased_since(view, &result.subject, id)?)
            && let Record::CheckResult(last) = view.get(id)?.record
            && (last.outcome, &last.text, &last.files)
                == (result.outcome, &result.text, &result.files)
        {
            // The same answer on the same inputs adds nothing, so a gate leaves a checkout clean.
            return Ok((Vec::new(), vec![id.clone()]));
        }
    }
    let id = fresh_id(view, Kind::CheckResult)?;
    Ok((vec![change(&id, &result.into(), Vec::new())], vec![id]))
}
