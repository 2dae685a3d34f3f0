//! The one thing most worth doing next.

use crate::graph::{Flag, Mark, Slot};
use crate::model::{Id, Kind, Standing, Status};
use crate::ops::list;
use crate::ops::scope::Scope;
use crate::view::{Summary, View};
use crate::{Result, text};

pub(super) fn next_step(
    view: &View<'_, '_>,
    scope: &Scope,
    top: Option<&Id>,
    focus: Option<&Summary>,
    has_alerts: bool,
) -> Result<String> {
    let first = |test: &dyn Fn(Slot) -> bool| -> Result<Option<String>> {
        scope.first(view, test, 1)?.first().map(|id| view.name(id)).transpose()
    };
    let live = |slot: Slot| slot.holds(Kind::Claim) && !slot.has(Flag::Retired);
    let due = scope.count(|slot| live(slot) && slot.has(Flag::Due));
    let verify = || {
        let only = top.map(|id| format!(" {id}")).unwrap_or_default();
        format!(
            "`warrant verify{only}`: no answer on the present inputs from {}",
            text::count(due, "check")
        )
    };
    if has_alerts {
        return Ok("`warrant check` says what is missing from the ledger".into());
    }
    if let Some(id) = first(&|slot| slot == Slot::mark(Mark::Conflict))? {
        return Ok(format!(
            "`warrant show {id}`, then settle its conflict with `warrant resolve {id}`"
        ));
    }
    match focus.map(|focus| (focus.kind, focus.standing, focus.name())) {
        Some((Kind::Job, Standing::Ready, id)) => return Ok(format!("`warrant job take {id}`")),
        Some((Kind::Job, Standing::Taken, id)) => {
            return Ok(format!("finish it, then `warrant job done {id}`"));
        }
        _ => {}
    }
    if scope.count(|slot| live(slot) && slot.has(Flag::Due) && slot.standing().has_fallen()) > 0 {
        return Ok(verify());
    }
    let taken = list::taken(view, scope)?;
    let is_mine = |id: &&Id| {
        view.lease(id).is_some_and(|lease| {
            !lease.finished
                && lease.name == view.caller.holder
                && lease.is_held_by(lease.name.as_deref(), view.root)
        })
    };
    if let Some(id) = taken.iter().find(is_mine) {
        return Ok(format!(
            "finish the job that you hold, then `warrant job done {}`",
            view.name(id)?
        ));
    }
    if let Some(id) = list::ready(view, scope, 1)?.0.first() {
        return Ok(format!("`warrant job take {}`", view.name(id)?));
    }
    if due > 0 {
        return Ok(verify());
    }
    if let Some(id) =
        first(&|slot| live(slot) && slot.standing().has_fallen() && !slot.has(Flag::Inherited))?
    {
        return Ok(format!("`warrant why {id}`, then mend the work or withdraw the claim"));
    }
    if !taken.is_empty() {
        return Ok("every job that can start is held; wait for it, or add another".into());
    }
    let mut intents: Vec<_> = top.into_iter().cloned().collect();
    let is_finished = |slot: Slot| slot.holds(Kind::Intent) && slot.has(Flag::Due);
    intents.extend(scope.first(view, is_finished, 1)?);
    for id in &intents {
        if view
            .graph
            .node(id)?
            .is_some_and(|node| node.kind() == Kind::Intent && node.has(Flag::Due))
        {
            return Ok(format!("its work is finished: `warrant intent close {}`", view.name(id)?));
        }
    }
    if let Some(id) =
        first(&|slot| live(slot) && slot.is_criterion() && !slot.standing().is_proven())?
    {
        return Ok(format!(
            "give the criterion a check: `warrant claim revise {id} --check COMMAND --why TEXT`"
        ));
    }
    if let Some(id) = first(&|slot| slot.holds(Kind::Job) && slot.standing().is_pending())? {
        return Ok(format!("no job is ready; `warrant why {id}` says what holds one back"));
    }
    let open = top.map(|id| view.graph.node(id)).transpose()?.flatten();
    let open = open.filter(|node| node.kind() == Kind::Intent && node.facts.status == Status::Open);
    let open = open.and(top).map(|id| view.name(id)).transpose()?;
    Ok(match first(&|slot| slot.is(Kind::Intent, Standing::Active))?.or(open) {
        Some(id) => format!("plan the work: `warrant job add TITLE --for {id}`"),
        None => "nothing is pending; set a goal with `warrant intent add TITLE`".into(),
    })
}
