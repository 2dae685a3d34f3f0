//! The last steps of every write: staging, refusing cycles, and saying what came of it.

use serde::Serialize;
use warrant_ledger::Change;

use crate::graph::{Mark, Slot};
use crate::model::{Id, Kind, Record, Standing};
use crate::view::View;
use crate::workspace::Writing;
use crate::{Error, Result};

/// What became of one record in a write.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Receipt {
    pub id: Id,
    pub kind: Kind,
    pub standing: Standing,
    /// False if the ledger already said this, as after a retry.
    pub written: bool,
    /// The claim or job that it bears on, and how that stands now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_standing: Option<Standing>,
    /// Anything else that the writer should know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// Returns the change that adds a record, or with `revises` replaces its present versions.
pub(super) fn change(id: &Id, record: &Record, revises: Vec<String>) -> Change {
    let mut change = Change::new(id.to_string(), record.kind().to_string(), record.to_fields());
    change.revises = revises;
    change
}

/// Returns an id that no record here has.
pub(super) fn fresh_id(view: &View<'_, '_>, kind: Kind) -> Result<Id> {
    loop {
        let id = Id::fresh(kind);
        if view.graph.node(&id)?.is_none() {
            return Ok(id);
        }
    }
}

/// Runs `stage`, and refuses the write if that put any record on a cycle.
pub(super) fn acyclic<T>(
    writing: &mut Writing<'_, '_>,
    stage: impl FnOnce(&mut Writing<'_, '_>) -> Result<T>,
) -> Result<T> {
    let slot = Slot::mark(Mark::Cycle).0;
    let before = writing.view().graph.all_in("", slot..=slot)?;
    let staged = stage(writing)?;
    let view = writing.view();
    let before: foldhash::HashSet<_> = before.iter().collect();
    let mut new = view.graph.all_in("", slot..=slot)?;
    new.retain(|id| !before.contains(id));
    if new.is_empty() {
        return Ok(staged);
    }
    let mut names = new.iter().take(8).map(|id| view.name(id)).collect::<Result<Vec<_>>>()?;
    if new.len() > names.len() {
        names.push(format!("and {} more", new.len() - names.len()));
    }
    let message = format!("that would make a cycle of dependencies: {}", names.join(", "));
    Err(Error::refused(message, "remove one of the links between them"))
}

/// Stages changes as one transaction, and returns a receipt for each of `ids`.
pub(super) fn commit(
    writing: &mut Writing<'_, '_>,
    changes: Vec<Change>,
    ids: &[Id],
) -> Result<Vec<Receipt>> {
    let changed: foldhash::HashSet<_> = changes.iter().map(|change| change.id.clone()).collect();
    acyclic(writing, |writing| writing.stage(changes))?;
    receipts(&writing.view(), ids, |id| changed.contains(id.as_str()))
}

pub(super) fn receipts(
    view: &View<'_, '_>,
    ids: &[Id],
    written: impl Fn(&Id) -> bool,
) -> Result<Vec<Receipt>> {
    let mut subjects = Vec::new();
    for id in ids {
        let node = view.node(id)?;
        let bears = matches!(node.kind(), Kind::Evidence | Kind::Run | Kind::CheckResult);
        let subject = node.facts.parent().filter(|_| bears);
        subjects.push(match subject {
            Some(subject) => view.graph.node(subject)?.map(|_| subject.clone()),
            None => None,
        });
    }
    view.refresh(&ids.iter().chain(subjects.iter().flatten()).cloned().collect::<Vec<_>>())?;
    let receipt = |(id, subject): (&Id, Option<Id>)| {
        let node = view.node(id)?;
        let subject_standing =
            subject.as_ref().map(|id| view.node(id)).transpose()?.map(|n| n.standing());
        let (kind, standing, written) = (node.kind(), node.standing(), written(id));
        Ok(Receipt {
            id: id.clone(),
            kind,
            standing,
            written,
            subject,
            subject_standing,
            note: None,
        })
    };
    ids.iter().zip(subjects).map(receipt).collect()
}
