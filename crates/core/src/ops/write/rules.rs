//! What each kind of record must satisfy beyond its single fields, and what Warrant adds to it.

use super::Plan;
use crate::model::{Claim, Fields, Id, Job, Outcome, Pin, Record, Role, Stance, Status};
use crate::ops::input;
use crate::{Error, Result};

pub(super) fn apply(
    plan: &Plan<'_, '_>,
    record: &mut Record,
    old: Option<(&Id, &Record)>,
    entry: &Fields,
) -> Result<()> {
    if let Record::Claim(Claim { check: None, condition: Some(_), .. })
    | Record::Job(Job { check: None, condition: Some(_), .. }) = record
    {
        let hint = "give `check`: the command that prints the JSON";
        return Err(Error::refused("a condition needs a check", hint));
    }
    if served(record) != old.and_then(|(_, old)| served(old)) {
        expect_open(plan, served(record))?;
    }
    expect_no_deadlock(plan, record, old.map(|(id, _)| id))?;
    let repins = old.is_none() || entry.contains_key("files");
    match record {
        Record::Claim(Claim { criterion: true, intent: None, .. }) => {
            Err(Error::refused("a criterion needs an intent", "give `intent`"))
        }
        Record::Evidence(evidence) if repins => {
            let mut from_runs = Vec::new();
            for id in &evidence.runs {
                let Some(Record::Run(run)) = plan.record(id)? else { continue };
                if run.retracted.is_some() || run.outcome == Some(Outcome::Void) {
                    let why = run.ending.as_deref().unwrap_or("retracted");
                    let message = format!("runs: {id} says nothing about the claim ({why})");
                    return Err(Error::refused(message, "run it again, or record it as a note"));
                }
                from_runs.extend(run.inputs.into_iter().chain(run.outputs));
            }
            add(&mut evidence.files, from_runs);
            if let (Some(Record::Claim(claim)), Some(Stance::Supports)) =
                (plan.record(&evidence.claim)?, evidence.stance)
            {
                add(&mut evidence.files, input::pins(plan.view, &claim.inputs)?);
            }
            Ok(())
        }
        Record::CheckResult(result) if repins => {
            let Some(subject) = plan.record(&result.subject)? else { return Ok(()) };
            result.check = subject.check().map(|check| check.digest());
            let paths = match (&subject, subject.check()) {
                (_, Some(check)) => check.paths(),
                (Record::Claim(claim), None) => claim.inputs.clone(),
                _ => Vec::new(),
            };
            add(&mut result.files, input::pins(plan.view, &paths)?);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Adds the pins of paths that exist and are not pinned yet.
fn add(pins: &mut Vec<Pin>, more: Vec<Pin>) {
    let mut paths: foldhash::HashSet<_> = pins.iter().map(|pin| pin.path.clone()).collect();
    pins.extend(
        more.into_iter().filter(|pin| pin.sha256.is_some() && paths.insert(pin.path.clone())),
    );
}

/// Returns the intent that a record is work for, or a criterion of.
fn served(record: &Record) -> Option<&Id> {
    match record {
        Record::Intent(intent) => intent.parent.as_ref(),
        Record::Job(job) => Some(&job.intent),
        Record::Claim(claim) if claim.criterion => claim.intent.as_ref(),
        _ => None,
    }
}

fn expect_open(plan: &Plan<'_, '_>, intent: Option<&Id>) -> Result<()> {
    let Some(id) = intent else { return Ok(()) };
    match plan.record(id)? {
        Some(Record::Intent(intent)) if intent.status >= Status::Dropped => {
            let state = if intent.status == Status::Done { "closed" } else { "abandoned" };
            let name = plan.view.name(id)?;
            let hint = format!("choose another, or run `warrant intent reopen {name}`");
            Err(Error::refused(format!("intent {name} is {state}"), hint))
        }
        _ => Ok(()),
    }
}

/// Refuses work that waits for an intent above it, or an intent that waits for work below it.
fn expect_no_deadlock(plan: &Plan<'_, '_>, record: &Record, id: Option<&Id>) -> Result<()> {
    let ancestors = |record: &Record| {
        let mut above = foldhash::HashSet::default();
        let mut next = served(record).cloned();
        while let Some(intent) = next.filter(|intent| above.insert(intent.clone())) {
            next = plan.record(&intent)?.as_ref().and_then(served).cloned();
        }
        Ok::<_, Error>(above)
    };
    let waits: Vec<_> = record.links().into_iter().filter(|link| link.0 == Role::After).collect();
    let above = if waits.is_empty() { return Ok(()) } else { ancestors(record)? };
    for (_, target) in waits {
        let is_below = match (id, plan.record(&target)?) {
            (Some(id), Some(work)) => ancestors(&work)?.contains(id),
            _ => false,
        };
        if is_below || above.contains(&target) {
            let message = format!("after: {target} and this record could only wait for each other");
            return Err(Error::refused(
                message,
                "an intent ends after its own work; drop this link",
            ));
        }
    }
    Ok(())
}
