//! Finding the records that lie on a cycle of parents, waits or premises.
//!
//! A write that would make a cycle is refused, but a merge can still bring one. The rules give a
//! record on a cycle a standing that does not depend on the others there, so what remains is
//! acyclic and has one answer, whatever order its parts arrived in.

use std::hash::Hash;

use petgraph::graphmap::DiGraphMap;
use warrant_ledger::Result;

use super::update::Update;
use super::{Mark, Node, Slot};
use crate::model::{Id, Kind, Role};

const ORDERED: [Role; 3] = [Role::Parent, Role::After, Role::Premise];

/// Returns the links of a record that could close a cycle in one role.
fn links(node: Option<&Node>, role: Role) -> impl Iterator<Item = &Id> {
    let node = node.filter(|node| role != Role::Parent || node.kind() == Kind::Intent);
    node.into_iter().flat_map(move |node| node.facts.targets(role))
}

/// Returns the roles in which a change to a record may have made or broken a cycle.
pub(super) fn relinked<'a>(
    old: Option<&'a Node>,
    new: Option<&'a Node>,
) -> impl Iterator<Item = Role> {
    ORDERED.into_iter().filter(move |&role| !links(old, role).eq(links(new, role)))
}

/// Sets [`Node::cycles`] right for every record that those changes can have affected.
pub(super) fn find(update: &mut Update<'_>, relinked: &[(Role, Id)]) -> Result<()> {
    for role in ORDERED {
        let mut ids: Vec<Id> =
            relinked.iter().filter(|r| r.0 == role).map(|r| r.1.clone()).collect();
        if ids.is_empty() {
            continue;
        }
        ids.extend(update.graph.in_slot("", Slot::mark(Mark::Cycle))?);
        ids.sort_unstable();
        ids.dedup();
        // Walking towards dependants stays short for the usual write, a record that has none yet.
        let dependants = |id: &Id| {
            let kind = (role == Role::Parent).then_some(Kind::Intent);
            let mut found = Vec::new();
            for from in update.referrers(id, role, kind)? {
                let leads = links(update.node(&from)?.as_ref(), role).any(|target| target == id);
                found.extend(leads.then_some(from));
            }
            Ok::<_, warrant_ledger::Error>(found)
        };
        for (id, cyclic) in reach(ids, dependants)? {
            let id = &id;
            if let Some(mut node) = update.node(id)?.filter(|n| n.is_on_cycle(role) != cyclic) {
                node.cycles ^= 1 << role as u8;
                update.place(id, Some(node))?;
            }
        }
    }
    Ok(())
}

/// Returns all that can be reached from some starts, each with whether it lies on a cycle.
pub(crate) fn reach<T: Clone + Eq + Hash, E>(
    mut all: Vec<T>,
    mut next_of: impl FnMut(&T) -> Result<Vec<T>, E>,
) -> Result<Vec<(T, bool)>, E> {
    let mut numbers: foldhash::HashMap<T, usize> = all.iter().cloned().zip(0..).collect();
    let mut graph = DiGraphMap::<usize, (), foldhash::fast::RandomState>::new();
    let mut from = 0;
    while let Some(one) = all.get(from) {
        for next in next_of(one)? {
            let to = *numbers.entry(next).or_insert_with_key(|next| {
                all.push(next.clone());
                all.len() - 1
            });
            graph.add_edge(from, to, ());
        }
        from += 1;
    }
    let mut cyclic = vec![false; all.len()];
    for group in petgraph::algo::kosaraju_scc(&graph) {
        for &number in &group {
            cyclic[number] = group.len() > 1 || graph.contains_edge(number, number);
        }
    }
    Ok(all.into_iter().zip(cyclic).collect())
}
