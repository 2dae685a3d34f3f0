//! The audits: what a claim's records cover, and what they leave open.

use std::cmp::Reverse;

use super::dossier::Dossier;
use super::{Datum, Entry, Findings, Lens, texts};
use crate::Result;
use crate::model::Standing::{Contradicts, Failed, Mixed, Passed, Promoted, Reported, Supports};
use crate::model::{Id, Kind, Record};
use crate::ops::reasons::headline;
use crate::ops::scope::Scope;
use crate::view::{Found, View};

/// The kinds of record that a worked-out claim has.
const CORE: [Kind; 9] = [
    Kind::Source,
    Kind::Object,
    Kind::Code,
    Kind::Artifact,
    Kind::Evidence,
    Kind::Obligation,
    Kind::Review,
    Kind::Contract,
    Kind::CheckResult,
];

fn is(kind: Kind, standings: &[crate::model::Standing]) -> impl Fn(&Found) -> bool {
    move |found| found.node.kind() == kind && standings.contains(&found.node.standing())
}

pub(super) fn trust(dossier: &Dossier<'_, '_>) -> Findings {
    let standing = dossier.subject.node.standing();
    let (supporting, memory) = (
        dossier.those(is(Kind::Evidence, &[Supports])),
        dossier.those(is(Kind::Memory, &[Promoted])),
    );
    let verdict = match (standing.reaches(Reported), memory.is_empty(), supporting.is_empty()) {
        (true, false, _) => "validated_memory_backed",
        (true, true, _) => "validated",
        (false, _, false) => "evidence_only",
        (false, _, true) => "unsupported",
    };
    let is_update = |found: &Found| matches!(&found.record, Record::Event(e) if e.category.as_deref() == Some("trust_update"));
    let label = dossier
        .claim()
        .confidence
        .filter(|label| label.needs().is_some_and(|needed| !standing.reaches(needed)));
    let parts = vec![
        ("supporting_evidence", supporting),
        ("challenging_evidence", dossier.those(is(Kind::Evidence, &[Contradicts]))),
        ("passed_results", dossier.those(is(Kind::CheckResult, &[Passed, Reported]))),
        ("failed_results", dossier.those(is(Kind::CheckResult, &[Failed, Contradicts, Mixed]))),
        ("memory", memory),
        ("code_states", dossier.those(|found| found.node.kind() == Kind::Code)),
        ("trust_updates", dossier.those(is_update)),
        (
            "review_actions",
            texts(label.map(|label| {
                format!("it is labelled {label}, which its standing does not bear out")
            })),
        ),
    ];
    (verdict.into(), parts)
}

pub(super) fn failure_modes(dossier: &Dossier<'_, '_>) -> Findings {
    let covered = dossier.gather(|found| match (&found.record, found.node.standing()) {
        (Record::CheckResult(result), Passed | Reported) => Some(result.covered.clone()),
        (Record::Review(review), _) if review.clears_failure_modes() => {
            Some(review.covered.clone())
        }
        (Record::Memory(memory), Promoted) => Some(memory.failure_modes.clone()),
        _ => None,
    });
    let (covered, open): (Vec<_>, Vec<_>) =
        dossier.failure_modes().into_iter().partition(|mode| covered.contains(mode));
    let verdict = match (open.is_empty(), covered.is_empty()) {
        (false, _) => "gap",
        (true, false) => "covered",
        (true, true) => "none_declared",
    };
    (verdict.into(), vec![("uncovered", texts(open)), ("covered", texts(covered))])
}

pub(super) fn reconstruction(dossier: &Dossier<'_, '_>) -> Findings {
    let claim = dossier.claim();
    let own = |test: fn(&Record) -> bool| dossier.records.iter().any(|found| test(&found.record));
    let any = |test: fn(&Record) -> bool| {
        own(test) || dossier.shared.iter().any(|found| test(&found.record))
    };
    let assumes = any(|record| match record {
        Record::Object(object) => !object.assumptions.is_empty(),
        Record::Relation(relation) => !relation.assumptions.is_empty(),
        _ => false,
    });
    let cites = own(
        |record| matches!(record, Record::Evidence(e) if !e.sources.is_empty() || !e.cites.is_empty()),
    ) || any(
        |record| matches!(record, Record::Object(object) if !object.references.is_empty()),
    );
    let has_path = own(
        |record| matches!(record, Record::Evidence(e) if e.covers.iter().any(|c| c == "reconstruction_path")),
    );
    let may_fail = own(
        |record| matches!(record, Record::Relation(relation) if !relation.failure_modes.is_empty()),
    );
    let components = [
        ("definitions", any(|record| record.kind() == Kind::Object)),
        ("assumptions_or_scope", claim.scope.is_some() || assumes),
        ("source_locations", dossier.has(Kind::Source) || cites || !claim.cites.is_empty()),
        ("dependency_graph", dossier.has(Kind::Relation) || !claim.depends_on.is_empty()),
        ("reconstruction_path", has_path),
        ("failure_conditions", may_fail || !dossier.failure_modes().is_empty()),
    ];
    let named = |present| {
        texts(
            components
                .iter()
                .filter(|component| component.1 == present)
                .map(|component| component.0),
        )
    };
    let verdict = if named(false).is_empty() { "complete" } else { "incomplete" };
    (
        verdict.into(),
        vec![("missing_components", named(false)), ("present_components", named(true))],
    )
}

pub(super) fn memory(dossier: &Dossier<'_, '_>) -> Result<Findings> {
    let (mut sound, mut doubtful) = (Vec::new(), Vec::new());
    for found in dossier.records.iter().filter(|found| found.node.kind() == Kind::Memory) {
        let list = if found.node.standing() == Promoted { &mut sound } else { &mut doubtful };
        list.push(dossier.entry(found, Some(headline(dossier.view, found)?)));
    }
    let verdict = if !doubtful.is_empty() {
        "gap"
    } else if sound.is_empty() {
        "none"
    } else {
        "backed"
    };
    Ok((verdict.into(), vec![("promoted", sound), ("not_backed", doubtful)]))
}

pub(super) fn recording(dossier: &Dossier<'_, '_>) -> Findings {
    let count = |kind| {
        dossier
            .records
            .iter()
            .chain(&dossier.shared)
            .filter(|found| found.node.kind() == kind)
            .count()
    };
    let counts =
        CORE.iter().filter(|&&kind| count(kind) > 0).map(|&kind| format!("{kind} {}", count(kind)));
    let empty = texts(CORE.iter().filter(|&&kind| count(kind) == 0).map(Kind::to_string));
    let advice =
        texts(["record only what is durable; `warrant describe KIND` gives a kind's fields"]);
    (
        if empty.is_empty() { "complete" } else { "partial" }.into(),
        vec![("has", texts(counts)), ("lacks", empty), ("advice", advice)],
    )
}

/// Says of each intent that has claims or sessions where it resumes, or what it lacks.
pub(super) fn topics(view: &View<'_, '_>, lens: Lens) -> Result<Findings> {
    view.refresh_all()?;
    let mut rows = Vec::new();
    for id in Scope::of(view, None)?.first(view, |slot| slot.holds(Kind::Intent), usize::MAX)? {
        let below = Scope::under(view, &id)?;
        if below.count(|slot| slot.holds(Kind::Claim) || slot.holds(Kind::Session)) == 0 {
            continue;
        }
        let lacks = |kind: &Kind| below.count(|slot| slot.holds(*kind)) == 0;
        let datum = match lens {
            Lens::Recovery => resumption(view, &below)?,
            _ => Datum::Lacks(CORE.into_iter().filter(lacks).collect()),
        };
        rows.push(Entry::of(Some(view.summary(&id)?), datum));
    }
    Ok((crate::text::count(rows.len(), "topic"), vec![("topics", rows)]))
}

/// Returns a topic's state, followed by its latest session with a claim, and that claim.
fn resumption(view: &View<'_, '_>, topic: &Scope) -> Result<Datum> {
    let mut sessions: Vec<Id> = topic.first(view, |slot| slot.holds(Kind::Session), 1000)?;
    // An import gives all of them one time, and then the last by name is the latest.
    sessions.sort_by_cached_key(|id| {
        Reverse(
            view.get(id).ok().map(|found| (found.node.facts.time, found.record.title().to_owned())),
        )
    });
    for session in &sessions {
        let focus = view.focus_of(session)?;
        if view.node(&focus)?.kind() == Kind::Claim {
            return Ok(Datum::Resumes(session.clone(), focus));
        }
    }
    Ok(if sessions.is_empty() { Datum::NoSession } else { Datum::NoClaim })
}
