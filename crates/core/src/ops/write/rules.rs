//! What each kind of record must satisfy beyond its single fields, and what Warrant adds to it.

use super::Draft;
use crate::model::{Claim, Fields, Id, Job, Outcome, Pin, Record, Stance, Status, add_pins};
use crate::ops::input;
use crate::{Error, Result};

pub(super) fn apply(
    draft: &Draft<'_, '_>,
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
    if record.served() != old.and_then(|(_, old)| old.served()) {
        expect_open(draft, record.served())?;
    }
    let repins = old.is_none() || entry.contains_key("files");
    match record {
        Record::Claim(Claim { criterion: true, intent: None, .. }) => {
            Err(Error::refused("a criterion needs an intent", "give `intent`"))
        }
        Record::Evidence(evidence) if repins => {
            let mut from_runs = Vec::new();
            for id in &evidence.runs {
                let Some(Record::Run(run)) = draft.record(id)? else { continue };
                let speaks =
                    matches!(evidence.stance, Some(Stance::Supports | Stance::Contradicts));
                if speaks
                    && (run.retracted.is_some()
                        || matches!(run.outcome, None | Some(Outcome::Void)))
                {
                    let why = run.ending.as_deref().unwrap_or("it is retracted, or has not ended");
                    let message = format!("runs: {id} says nothing about the claim ({why})");
                    return Err(Error::refused(
                        message,
                        "run it again, or give the stance `untested`",
                    ));
                }
                from_runs.extend(run.inputs.into_iter().chain(run.outputs));
            }
            for id in &evidence.artifacts {
                if let Some(Record::Artifact(artifact)) = draft.record(id)? {
                    from_runs.extend(artifact.files);
                }
            }
            add_pins(&mut evidence.files, from_runs);
            if let (Some(Record::Claim(claim)), Some(Stance::Supports)) =
                (draft.record(&evidence.claim)?, evidence.stance)
            {
                add_pins(&mut evidence.files, inputs_of(draft, &claim)?);
            }
            Ok(())
        }
        Record::CheckResult(result) if repins => {
            let Some(subject) = draft.record(&result.subject)? else { return Ok(()) };
            result.check = subject.check().map(|check| check.digest());
            let pins = match (&subject, subject.check()) {
                (_, Some(check)) => input::pins(draft.view, &check.paths())?,
                (Record::Claim(claim), None) => inputs_of(draft, claim)?,
                _ => Vec::new(),
            };
            add_pins(&mut result.files, pins);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Pins a claim's inputs. With no check, nothing else would ever notice that one is missing.
fn inputs_of(draft: &Draft<'_, '_>, claim: &Claim) -> Result<Vec<Pin>> {
    let pins = input::pins(draft.view, &claim.inputs)?;
    if claim.check.is_some() {
        Ok(pins)
    } else {
        input::existing(pins).map_err(|e| e.within("the claim's inputs"))
    }
}

fn expect_open(draft: &Draft<'_, '_>, intent: Option<&Id>) -> Result<()> {
    // An intent that comes with this call has ended only if it is another tool's history.
    let Some(id) = intent.filter(|id| draft.view.node(id).is_ok()) else { return Ok(()) };
    match draft.record(id)? {
        Some(Record::Intent(intent)) if intent.status.has_ended() => {
            let state = if intent.status == Status::Done { "closed" } else { "abandoned" };
            let name = draft.view.name(id)?;
            let hint = format!("choose another, or run `warrant intent reopen {name}`");
            Err(Error::refused(format!("intent {name} is {state}"), hint))
        }
        _ => Ok(()),
    }
}
