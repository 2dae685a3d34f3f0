//! The last steps of every write: staging, refusing cycles, and saying what came of it.

use foldhash::HashSet;
use serde::Serialize;
use warrant_ledger::Change;

use super::deadlock::deadlocked;
use crate::graph::{Mark, Slot};
use crate::model::{Id, Kind, Record, Role, Standing};
use crate::view::View;
use crate::workspace::{Visit, Writing};
use crate::{Error, Result};

/// What became of one record in a write.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Receipt {
    pub id: Id,
    /// The name that its users know it by.
    #[serde(skip)]
    pub name: String,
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

/// Writes the changes that `plan` comes to as one transaction, and returns a receipt for each of
/// the ids that it names. `plan` runs under the lock.
pub(super) fn commit(
    visit: &mut Visit<'_>,
    plan: impl Fn(&View<'_, '_>) -> Result<(Vec<Change>, Vec<Id>)>,
) -> Result<Vec<Receipt>> {
    let (changed, ids) = visit.write(|writing| {
        let (changes, ids) = plan(&writing.view())?;
        let changed: HashSet<_> =
            changes.iter().map(|change| Id(change.id.as_str().into())).collect();
        let waiting = newly_waiting(&writing.view(), &changes)?;
        acyclic(writing, |writing| writing.stage(changes))?;
        let stuck = deadlocked(&writing.view(), &waiting)?;
        if waiting.iter().any(|id| stuck.binary_search(id).is_ok()) {
            expect_none(&writing.view(), &stuck, "these could only wait for each other")?;
        }
        Ok((changed, ids))
    })?;
    // Files may have to be hashed for this, which other writers need not wait for.
    visit.read_back(|view| receipts(view, &ids, |id| changed.contains(id)))
}

/// Returns the work that changes give something new to wait for, or move under another intent.
fn newly_waiting(view: &View<'_, '_>, changes: &[Change]) -> Result<Vec<Id>> {
    let mut waiting = Vec::new();
    for change in changes.iter().filter(|c| c.fields.contains_key("after") || !c.revises.is_empty())
    {
        let Some(kind) = change.kind.parse().ok().filter(|kind: &Kind| kind.is_work()) else {
            continue;
        };
        let id = Id(change.id.as_str().into());
        let old = view.graph.node(&id)?;
        let is_new = |link: &(Role, Id)| {
            matches!(link.0, Role::After | Role::Parent)
                && old.as_ref().is_none_or(|old| !old.facts.links.contains(link))
        };
        waiting.extend(
            super::write::read(kind, change.fields.clone())?
                .links()
                .iter()
                .any(is_new)
                .then_some(id),
        );
    }
    Ok(waiting)
}

/// Runs `stage`, and refuses the write if that put any record on a cycle.
pub(super) fn acyclic<T>(
    writing: &mut Writing<'_, '_>,
    stage: impl FnOnce(&mut Writing<'_, '_>) -> Result<T>,
) -> Result<T> {
    let on_cycles =
        |writing: &Writing<'_, '_>| writing.view().graph.in_slot("", Slot::mark(Mark::Cycle));
    let before: HashSet<_> = on_cycles(writing)?.into_iter().collect();
    let staged = stage(writing)?;
    let mut new = on_cycles(writing)?;
    new.retain(|id| !before.contains(id));
    expect_none(&writing.view(), &new, "that would make a cycle of dependencies").map(|()| staged)
}

fn expect_none(view: &View<'_, '_>, linked: &[Id], fault: &str) -> Result<()> {
    if linked.is_empty() {
        return Ok(());
    }
    let names = linked.iter().take(8).map(|id| view.name(id)).collect::<Result<Vec<_>>>()?;
    let more = if linked.len() > names.len() { ", …" } else { "" };
    let hint = "remove one of the links between them; an intent already ends after its own work";
    Err(Error::refused(format!("{fault}: {}{more}", names.join(", ")), hint))
}

pub(super) fn receipts(
    view: &View<'_, '_>,
    ids: &[Id],
    written: impl Fn(&Id) -> bool,
) -> Result<Vec<Receipt>> {
    let mut subjects = Vec::new();
    for id in ids {
        let node = view.node(id)?;
        subjects.push(
            match node
                .facts
                .parent()
                .filter(|_| node.kind().is_finding() || node.kind() == Kind::Decision)
            {
                Some(subject) => view.graph.node(subject)?.map(|_| subject.clone()),
                None => None,
            },
        );
    }
    view.refresh(&ids.iter().chain(subjects.iter().flatten()).cloned().collect::<Vec<_>>())?;
    let receipt = |(id, subject): (&Id, Option<Id>)| {
        let node = view.node(id)?;
        let standing_of = |id| Ok::<_, Error>(view.standing(id, &view.node(id)?));
        Ok(Receipt {
            id: id.clone(),
            name: view.name(id)?,
            kind: node.kind(),
            standing: view.standing(id, &node),
            written: written(id),
            subject_standing: subject.as_ref().map(standing_of).transpose()?,
            subject: subject.clone(),
            note: node.is_marked(Mark::Awaits).then(|| super::authority::gate_line(id.as_str())),
        })
    };
    ids.iter().zip(subjects).map(receipt).collect()
}
