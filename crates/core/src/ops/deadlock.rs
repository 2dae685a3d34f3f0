//! Finding unfinished work that waits, through intents, for itself.
//!
//! Work starts after its parent starts and after all that it waits for ends. It ends after it
//! starts and after all of its own work ends. A deadlock is a cycle among these moments.

use foldhash::HashMap;
use petgraph::graphmap::DiGraphMap;

use crate::Result;
use crate::graph::Slot;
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
    let mut moments: Vec<_> = work.iter().map(|id| (id.clone(), Moment::Start)).collect();
    let mut numbers: HashMap<_, _> = moments.iter().cloned().zip(0..).collect();
    let mut graph = DiGraphMap::<usize, (), foldhash::fast::RandomState>::new();
    let mut next = 0;
    while let Some((id, moment)) = moments.get(next).cloned() {
        for later in later(view, &id, moment)? {
            let number = *numbers.entry(later).or_insert_with_key(|later| {
                moments.push(later.clone());
                moments.len() - 1
            });
            graph.add_edge(next, number, ());
        }
        next += 1;
    }
    let cycles = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let mut ids: Vec<_> = cycles.flatten().map(|number| moments[number].0.clone()).collect();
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
