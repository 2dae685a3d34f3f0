//! The relation map and the graph slice.

use super::dossier::Dossier;
use super::{Findings, texts};
use crate::model::Standing::{Contradicts, Failed, Open, Pending};
use crate::model::{Kind, Outcome, Record, Role, Stance};
use crate::view::Found;

/// Returns which way a record speaks now, if it is one that speaks.
fn stance(found: &Found, latest: Option<&Found>) -> Option<Stance> {
    let standing = found.node.standing();
    Some(match &found.record {
        Record::Evidence(_) | Record::CheckResult(_) if standing.speaks_for() => Stance::Supports,
        Record::Evidence(_) | Record::CheckResult(_)
            if matches!(standing, Contradicts | Failed) =>
        {
            Stance::Contradicts
        }
        Record::Evidence(evidence) if evidence.stance == Some(Stance::Untested) => Stance::Untested,
        Record::CheckResult(result) if result.outcome == Some(Outcome::Void) => Stance::Untested,
        Record::Run(run) if !matches!(run.outcome, Some(Outcome::Passed | Outcome::Partial)) => {
            Stance::Untested
        }
        Record::Run(run) => run.stance.unwrap_or(Stance::Mixed),
        Record::Evidence(_) | Record::CheckResult(_) => Stance::Mixed,
        Record::Obligation(_) if standing == Open => Stance::Mixed,
        Record::Assessment(status)
            if !status.gaps.is_empty() && latest.is_some_and(|l| l.id == found.id) =>
        {
            Stance::Mixed
        }
        _ => return None,
    })
}

pub(super) fn relations(dossier: &Dossier<'_, '_>) -> Findings {
    let latest = dossier.records.iter().rfind(|found| found.node.kind() == Kind::Assessment);
    let speaking = |way| dossier.those(|found| stance(found, latest) == Some(way));
    let (mut blockers, mut actions) = (Vec::new(), Vec::new());
    for found in &dossier.records {
        match (&found.record, found.node.standing()) {
            (Record::Assessment(status), _)
                if latest.is_some_and(|latest| latest.id == found.id) =>
            {
                blockers.extend(status.gaps.clone());
                actions.extend(status.next_action.clone());
            }
            (Record::Obligation(gap), Open) => {
                blockers.push(gap.text.clone());
                actions.extend(gap.next_action.clone());
            }
            (Record::Relation(relation), _) => blockers.extend(relation.failure_modes.clone()),
            (Record::Route(route), standing) if standing != Failed => {
                actions.extend(route.next_action.clone());
            }
            (Record::Request(request), Pending) => {
                blockers.push(format!("a human has yet to decide: {}", request.text));
            }
            _ => {}
        }
    }
    let parts = vec![
        ("supported_by", speaking(Stance::Supports)),
        ("contradicted_by", speaking(Stance::Contradicts)),
        ("limited_by", speaking(Stance::Mixed)),
        ("not_tested_by", speaking(Stance::Untested)),
        ("routes", dossier.those(|found| found.node.kind() == Kind::Route)),
        ("open_checkpoints", dossier.those(|found| found.node.standing() == Pending)),
        ("current_blockers", texts(blockers)),
        ("next_valid_actions", texts(actions)),
    ];
    (dossier.subject.node.standing().to_string(), parts)
}

/// An edge is the record that it starts from, with the field and the record that it leads to.
pub(super) fn graph(dossier: &Dossier<'_, '_>) -> Findings {
    let all: Vec<_> =
        [&dossier.subject].into_iter().chain(&dossier.records).chain(&dossier.shared).collect();
    let present: foldhash::HashSet<_> = all.iter().map(|found| found.id.as_str()).collect();
    let mut edges = Vec::new();
    for found in
        all.iter().filter(|found| found.node.facts.links.iter().any(|link| link.0 != Role::Signs))
    {
        for (name, value) in found.record.to_fields() {
            let targets = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            let inside = targets
                .iter()
                .filter_map(|target| target.as_str())
                .filter(|target| present.contains(target));
            edges.extend(inside.map(|target| {
                let edge = super::Datum::Edge(name.clone(), crate::model::Id(target.into()));
                super::Entry::of(Some(dossier.view.sum_up(found)), edge)
            }));
        }
    }
    let nodes = all.iter().map(|found| dossier.entry(found, None)).collect();
    (crate::text::count(all.len(), "record"), vec![("nodes", nodes), ("edges", edges)])
}
