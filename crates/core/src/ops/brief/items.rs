//! A record as one item of a brief, and the notes that can go with it.

use super::Item;
use crate::graph::Flag;
use crate::model::{Record, Role, Standing};
use crate::ops::reasons::headline;
use crate::ops::why::first_fall;
use crate::view::{Found, View};
use crate::{Result, text};

pub(super) const TITLE_BYTES: usize = 110;
const NOTE_BYTES: usize = 150;
/// For the few texts that a reader needs most of: a handoff, and the record in focus.
pub(super) const LONG_BYTES: usize = 900;

pub(in crate::ops) type Annotate = fn(&View<'_, '_>, &Found) -> Result<Option<String>>;

pub(super) fn item(view: &View<'_, '_>, found: &Found, bytes: usize, note: Option<String>) -> Item {
    let summary = view.sum_up(found);
    let corrected =
        summary.corrected.as_deref().map(|why| format!("corrected: {}", text::line(why, 60)));
    let unprotected = summary.unprotected.then(|| "by an unprotected key".to_owned());
    let notes: Vec<_> = unprotected
        .into_iter()
        .chain(corrected)
        .chain(note)
        .filter(|note| !note.is_empty())
        .collect();
    Item {
        id: summary.name().to_owned(),
        standing: Some(summary.standing),
        text: text::line(&summary.title, bytes),
        note: (!notes.is_empty()).then(|| text::line(&notes.join("; "), NOTE_BYTES)),
    }
}

pub(in crate::ops) fn reason(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    headline(view, found).map(Some)
}

/// Says why a claim fell: for a reason of its own, or with which other claim.
pub(super) fn lineage(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    let (id, steps) = first_fall(view, &found.id, 100)?;
    match view.node(&id)? {
        node if steps == 0 || node.has(Flag::Inherited) => reason(view, found),
        node => Ok(Some(format!("fell with {id} ({})", node.standing()))),
    }
}

/// Names what a finding or note is about, or says what came of a job.
pub(in crate::ops) fn about(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    Ok(match (&found.record, found.node.facts.parent()) {
        (Record::Job(job), _) => {
            job.outcome.as_deref().filter(|_| job.origin.is_none()).map(str::to_owned)
        }
        (_, Some(id)) if !found.node.kind().is_work() && view.graph.node(id)?.is_some() => {
            Some(format!("on {}: {}", view.name(id)?, text::line(view.get(id)?.record.title(), 60)))
        }
        _ => None,
    })
}

/// Says how far a claim goes: its scope, its limits, and what it takes for granted.
pub(in crate::ops) fn limits(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    let Record::Claim(claim) = &found.record else { return Ok(None) };
    let mut parts = Vec::new();
    for premise in found.node.facts.targets(Role::Premise).take(16) {
        if parts.is_empty()
            && view.graph.node(premise)?.is_some_and(|node| node.standing() == Standing::Open)
        {
            parts.push(format!("assumes {premise}, which is open"));
        }
    }
    parts.extend(claim.scope.iter().map(|scope| format!("scope: {}", text::line(scope, 60))));
    parts
        .extend((!claim.limits.is_empty()).then(|| format!("limits: {}", claim.limits.join("; "))));
    Ok((!parts.is_empty()).then(|| parts.join("; ")))
}
