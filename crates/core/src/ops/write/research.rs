//! The rules that tie research records to each other and to computed standing.

use super::Draft;
use crate::model::checksum;
use crate::model::{
    Artifact, CheckResult, Claim, Id, Inquiry, Memory, Outcome, Record, Stance, Standing,
};
use crate::ops::research::{lacks_for_label, lacks_for_memory};
use crate::{Error, Result, text};

pub(super) fn apply(
    draft: &Draft<'_, '_>,
    record: &mut Record,
    old: Option<(&Id, &Record)>,
) -> Result<()> {
    resolving(draft, record)?;
    match (record, old) {
        (Record::Claim(new), Some((id, Record::Claim(old))))
            if new.confidence != old.confidence =>
        {
            let is_only_change =
                Claim { confidence: old.confidence, origin: old.origin.clone(), ..new.clone() }
                    == *old;
            confidence(draft, new, Some(id).filter(|_| is_only_change))
        }
        (Record::Claim(claim), None) => confidence(draft, claim, None),
        (Record::CheckResult(result), None) => contracted(draft, result),
        (Record::Memory(memory), _) if !memory.history => promotable(draft, memory),
        (Record::Inquiry(inquiry), _) => answered(draft, inquiry),
        (Record::Artifact(artifact), _) => located(artifact),
        _ => Ok(()),
    }
}

/// Holds a claim's label to its standing. A claim that is new, or being changed, has none to show.
fn confidence(draft: &Draft<'_, '_>, claim: &Claim, stored: Option<&Id>) -> Result<()> {
    let Some((state, needed)) = claim.confidence.and_then(|state| Some((state, state.needs()?)))
    else {
        return Ok(());
    };
    let lacking = match stored {
        Some(id) => lacks_for_label(draft.view, id, needed)?,
        None => vec!["write the claim first, and set its confidence in a later call".into()],
    };
    match lacking.is_empty() {
        true => Ok(()),
        false => Err(Error::refused(
            format!(
                "confidence: `{state}` needs a claim that is {needed} or better, with the care that its risk calls for"
            ),
            lacking.join("; "),
        )),
    }
}

/// Returns the claim that a record is filed under, as this call leaves it.
fn owner(draft: &Draft<'_, '_>, id: &Id) -> Result<Option<Id>> {
    let links = draft.record(id)?.map(|record| record.links()).unwrap_or_default();
    Ok(links.into_iter().find(|link| link.0 == crate::model::Role::Parent).map(|link| link.1))
}

fn expect_owned<'a>(
    draft: &Draft<'_, '_>,
    ids: impl IntoIterator<Item = &'a Id>,
    claim: &Id,
) -> Result<()> {
    for id in ids {
        if owner(draft, id)?.as_ref() != Some(claim) {
            let message = format!("{} belongs to another claim", draft.view.name(id)?);
            return Err(Error::refused(
                message,
                format!("name one that `warrant show {claim}` lists"),
            ));
        }
    }
    Ok(())
}

/// Only what speaks for a claim ends a failure, and an obligation only if it is that claim's.
fn resolving(draft: &Draft<'_, '_>, record: &Record) -> Result<()> {
    let (ends, claim, is_success) = match record {
        Record::Evidence(e) => (&e.resolves, &e.claim, e.stance == Some(Stance::Supports)),
        Record::CheckResult(r) => (&r.resolves, &r.subject, r.outcome == Some(Outcome::Passed)),
        _ => return Ok(()),
    };
    if !ends.is_empty() && !is_success {
        return Err(Error::refused(
            "resolves: only a pass or supporting evidence ends a failure",
            "leave `resolves` out",
        ));
    }
    let is_obligation = |id: &&Id| matches!(draft.record(id), Ok(Some(Record::Obligation(_))));
    expect_owned(draft, ends.iter().filter(is_obligation), claim)
}

fn contracted(draft: &Draft<'_, '_>, result: &mut CheckResult) -> Result<()> {
    expect_owned(draft, result.contract.iter().chain(&result.run), &result.subject)?;
    let refuse = |message: String, hint: &str| Err(Error::refused(text::line(&message, 600), hint));
    let passed = result.outcome == Some(Outcome::Passed);
    if let Some(Record::Contract(contract)) =
        result.contract.as_ref().map(|id| draft.record(id)).transpose()?.flatten()
    {
        result.missing = contract
            .outputs
            .into_iter()
            .filter(|output| !result.checked.contains(output))
            .collect();
        if let Some(mode) =
            result.covered.iter().find(|mode| !contract.failure_modes.contains(mode))
        {
            return refuse(
                format!("covered: `{mode}` is no failure mode of the contract"),
                "give it as the contract words it",
            );
        }
    }
    if passed && !result.missing.is_empty() {
        let message = format!(
            "a pass must check all of the contract's outputs, and lacks: {}",
            result.missing.join(", ")
        );
        return refuse(message, "check those too, or record the outcome as `partial`");
    }
    if passed && !result.observed.is_empty() {
        return refuse(
            "a pass cannot have observed a failure mode".into(),
            "record the outcome as `failed`",
        );
    }
    match result.run.as_ref().map(|id| draft.record(id)).transpose()?.flatten() {
        Some(Record::Run(run))
            if matches!(run.outcome, None | Some(Outcome::Void))
                && result.outcome != Some(Outcome::Void) =>
        {
            refuse("run: it has not ended, or says nothing".into(), "record the outcome as `void`")
        }
        Some(Record::Run(run)) if passed && run.outcome == Some(Outcome::Failed) => {
            refuse("run: it failed, so it is no pass".into(), "name the run that passed")
        }
        _ => Ok(()),
    }
}

/// A memory needs supporting evidence, and a pass for each run behind that.
fn promotable(draft: &Draft<'_, '_>, memory: &Memory) -> Result<()> {
    let Some(claim) = &memory.claim else { return Ok(()) };
    expect_owned(
        draft,
        memory.evidence.iter().chain(&memory.results).chain(&memory.review),
        claim,
    )?;
    let mut checked = Vec::new();
    for id in &memory.results {
        match draft.record(id)? {
            Some(Record::CheckResult(CheckResult {
                outcome: Some(Outcome::Passed),
                retracted: None,
                run,
                ran,
                ..
            })) => checked.push((run, ran)),
            _ => {
                return Err(Error::refused(
                    format!("results: {id} is no standing pass"),
                    "name only passed results",
                ));
            }
        }
    }
    for id in &memory.evidence {
        let evidence = match draft.record(id)? {
            Some(Record::Evidence(e))
                if e.stance == Some(Stance::Supports) && e.retracted.is_none() =>
            {
                e
            }
            _ => {
                return Err(Error::refused(
                    format!("evidence: {id} does not support the claim"),
                    "name only supporting evidence",
                ));
            }
        };
        if let Some(run) = evidence
            .runs
            .iter()
            .find(|&run| !checked.iter().any(|(of, ran)| *ran || of.as_ref() == Some(run)))
        {
            let message =
                format!("results: none is a pass for the run {run}, which {id} comes from");
            return Err(Error::refused(
                message,
                "add a passed result for that run, or one from `warrant verify`",
            ));
        }
    }
    let review = memory.review.as_ref().map(|id| draft.record(id)).transpose()?.flatten();
    if matches!(&review, Some(Record::Review(review)) if !review.clears_failure_modes()) {
        return Err(Error::refused(
            "review: it is no passed review of failure modes",
            "name one that is, or none",
        ));
    }
    let lacking = match draft.view.graph.node(claim)? {
        Some(_) => lacks_for_memory(draft.view, claim, review.is_some())?,
        None => vec!["write the claim first, and offer it in a later call".into()],
    };
    match lacking.is_empty() {
        true => Ok(()),
        false => Err(Error::refused(
            "the claim is not ready to be offered for memory",
            lacking.join("; "),
        )),
    }
}

fn answered(draft: &Draft<'_, '_>, inquiry: &Inquiry) -> Result<()> {
    if inquiry.answer.as_deref() != Some("answered_with_validated_support") {
        return Ok(());
    }
    let mut claims = vec![inquiry.about.clone()];
    for id in &inquiry.evidence {
        claims.extend(owner(draft, id)?);
    }
    draft.view.refresh(&claims)?;
    for id in &claims {
        if draft
            .view
            .graph
            .node(id)?
            .is_some_and(|node| node.standing().reaches(Standing::Reported))
        {
            return Ok(());
        }
    }
    let message = "answer: validated support needs a claim that is reported or better";
    Err(Error::refused(message, "check the claim first, or answer with conditional support"))
}

fn located(artifact: &Artifact) -> Result<()> {
    if let Some(line) = artifact.checksums.iter().find(|line| checksum(line).is_none()) {
        let message = format!("checksums: `{}` is no SHA-256", text::line(line, 80));
        return Err(Error::refused(message, "give each as `sha256sum` prints it"));
    }
    match artifact.files.is_empty() && artifact.uri.is_none() {
        true => Err(Error::refused(
            "an artifact must be somewhere",
            "give `files`, or `uri` with `host`",
        )),
        false => Ok(()),
    }
}
