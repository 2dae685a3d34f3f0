//! The last steps of every write: staging it, and refusing cycles and deadlocks.

use foldhash::HashSet;
use warrant_ledger::Change;

use super::deadlock::deadlocked;
use super::receipt::{Outcomes, Receipt, outcomes, receipts};
use crate::graph::{Mark, Slot};
use crate::model::read;
use crate::model::{Id, Kind, Link, Record, Role, Tie};
use crate::view::View;
use crate::workspace::{Visit, Writing};
use crate::{Error, Result};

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
        Ok((HashSet::from_iter(stage(writing, changes)?), ids))
    })?;
    // Files may have to be hashed for this, which other writers need not wait for.
    visit.read_back(|view| receipts(view, &ids, |id| changed.contains(id)))
}

/// Like [`commit`], for a reply that tells each change. A dry run gets as far as judging them.
pub(super) fn apply(
    visit: &mut Visit<'_>,
    dry_run: bool,
    plan: impl Fn(&View<'_, '_>) -> Result<Vec<Change>>,
) -> Result<Outcomes> {
    let tell = |view: &View<'_, '_>, ids: &[Id]| outcomes(view, ids, dry_run);
    if dry_run {
        return rehearse(visit, plan, tell);
    }
    visit.write(|writing| {
        let changes = plan(&writing.view())?;
        let ids = stage(writing, changes)?;
        tell(&writing.view(), &ids)
    })
}

/// Stages changes, looks at what comes of their records, and writes nothing.
pub(super) fn rehearse<T>(
    visit: &mut Visit<'_>,
    plan: impl Fn(&View<'_, '_>) -> Result<Vec<Change>>,
    look: impl Fn(&View<'_, '_>, &[Id]) -> Result<T>,
) -> Result<T> {
    visit.locked(|mut writing| {
        let changes = plan(&writing.view())?;
        let ids = stage(&mut writing, changes)?;
        look(&writing.view(), &ids)
    })
}

/// Stages changes, unless they make a cycle or a deadlock, and returns their records.
fn stage(writing: &mut Writing<'_, '_>, changes: Vec<Change>) -> Result<Vec<Id>> {
    let changed = changes.iter().map(|change| Id(change.id.as_str().into())).collect();
    super::judges::expect_untouched(&writing.view(), &changes)?;
    let waiting = newly_waiting(&writing.view(), &changes)?;
    acyclic(writing, |writing| writing.stage(changes))?;
    let stuck = deadlocked(&writing.view(), &waiting)?;
    if waiting.iter().any(|id| stuck.binary_search(id).is_ok()) {
        expect_none(&writing.view(), &stuck, "these could only wait for each other")?;
    }
    Ok(changed)
}

/// Returns the work that changes give something new to wait for, or move under another intent.
fn newly_waiting(view: &View<'_, '_>, changes: &[Change]) -> Result<Vec<Id>> {
    let mut waiting = Vec::new();
    for change in changes.iter().filter(|change| change.kind == "link") {
        if let Record::Link(link @ Link { retracted: None, .. }) =
            read(Kind::Link, change.fields.clone())?
        {
            waiting.extend(match link.relation {
                Some(Tie::DependsOn) => Some(link.from),
                Some(Tie::Blocks) => Some(link.to),
                _ => None,
            });
        }
    }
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
        waiting.extend(read(kind, change.fields.clone())?.links().iter().any(is_new).then_some(id));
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
