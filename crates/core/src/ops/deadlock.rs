//! Finding unfinished work that waits, through intents, for itself.
//!
//! Work starts after its parent starts and after all that it waits for ends. It ends after it
//! starts and after all of its own work ends. A deadlock is a cycle among these moments.

use crate::Result;
use crate::graph::{Slot, reach};
use crate::model::{Id, Kind, Role, Standing};
use crate::view::View;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Moment {
    Start,
    End,
}

/// Returns the work in any deadlock that holds back one of some jobs and intents, or that they
/// hold back. It walks only towards what comes later, which for new work is little.
pub(super) fn deadlocked(view: &View<'_, '_>, work: &[Id]) -> Result<Vec<Id>> {
    let starts = work.iter().map(|id| (id.clone(), Moment::Start)).collect();
    let moments = reach(starts, |(id, moment)| later(view, id, *moment))?.into_iter();
    let mut ids: Vec<_> = moments.filter_map(|((id, _), cyclic)| cyclic.then_some(id)).collect();
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

/// Returns the moments that directly wait for one.
fn later(view: &View<'_, '_>, id: &Id, moment: Moment) -> Result<Vec<(Id, Moment)>> {
    let Some(node) = view.graph.node(id)?.filter(|node| !node.is_finished()) else {
        return Ok(Vec::new());
    };
    let (starts, ends) = match moment {
        Moment::Start => (view.graph.filed(id, Slot::is_unfinished)?, Some(id)),
        Moment::End => (waiting_for(view, id)?, node.facts.parent()),
    };
    let starts = starts.into_iter().map(|id| (id, Moment::Start));
    Ok(starts.chain(ends.map(|id| (id.clone(), Moment::End))).collect())
}

/// Returns the work that waits for a job or an intent, by itself or through a link.
fn waiting_for(view: &View<'_, '_>, id: &Id) -> Result<Vec<Id>> {
    let mut work = Vec::new();
    for id in view.graph.in_slot(id.as_str(), Slot::link(Role::After))? {
        let node = view.node(&id)?;
        work.extend(match node.kind() {
            Kind::Link => {
                node.facts.parent().filter(|_| node.standing() == Standing::Holds).cloned()
            }
            _ => Some(id),
        });
    }
    Ok(work)
}
