//! The tree of reasons below a record.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Operation;
use super::goal::rank_of;
use super::reasons::{Reason, reasons};
use crate::graph::Flag;
use crate::model::{Id, Kind, Role, Standing};
use crate::view::{Summary, View};
use crate::{Result, Workspace};

/// Past this many reasons, records are named and no longer explained.
const MAX_REASONS: usize = 120;
/// How deep to explain records that stand. A fall is followed to its cause at any depth.
const SOUND_DEPTH: usize = 2;
/// Below this depth, a chain of claims that each fell with the next is folded.
const CHAIN_DEPTH: usize = 10;

/// Explain how a record stands.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Why {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    pub record: Summary,
    /// The tree, in reading order.
    pub reasons: Vec<Reason>,
    /// How many records it names without explaining, for lack of room.
    pub unexplained: usize,
}

impl Operation for Why {
    type Reply = Explanation;

    fn run(self, workspace: &mut Workspace) -> Result<Explanation> {
        workspace.explain(&self.id, usize::MAX)
    }
}

impl Workspace {
    /// Is [`Why`], but follows a chain of fallen claims for at most so many steps.
    pub fn explain(&mut self, name: &str, steps: usize) -> Result<Explanation> {
        self.read(|view| {
            let id = view.resolve(name)?;
            view.refresh_below(&id)?;
            let found = view.get(&id)?;
            let mut pending = reasons(view, &found)?;
            pending.reverse();
            let (mut tree, mut unexplained) = (Vec::new(), 0);
            let mut explained: HashSet<Id> = [id].into_iter().collect();
            while let Some(reason) = pending.pop() {
                let depth = reason.depth;
                let next = reason.record.as_ref().filter(|record| needs_explaining(record, depth));
                let next =
                    next.map(|record| record.id.clone()).filter(|id| explained.insert(id.clone()));
                tree.push(reason);
                match next {
                    Some(_) if tree.len() + pending.len() > MAX_REASONS => unexplained += 1,
                    Some(id) => {
                        let folded =
                            if depth == CHAIN_DEPTH { fold(view, &id, steps)? } else { None };
                        let end =
                            folded.iter().filter_map(|fold| Some(fold.record.as_ref()?.id.clone()));
                        explained.extend(end.filter(|end| {
                            view.node(end).is_ok_and(|node| node.has(Flag::Inherited))
                        }));
                        let below = folded
                            .map_or_else(|| reasons(view, &view.get(&id)?), |r| Ok(vec![r]))?;
                        pending.extend(
                            below.into_iter().rev().map(|r| Reason { depth: depth + 1, ..r }),
                        );
                    }
                    None => {}
                }
            }
            let rank = rank_of(view, &found.id, &found.node)?.map(Box::new);
            Ok(Explanation {
                record: Summary { rank, ..view.sum_up(&found) },
                reasons: tree,
                unexplained,
            })
        })
    }
}

fn needs_explaining(record: &Summary, depth: usize) -> bool {
    match record.kind {
        Kind::Claim => record.standing.has_fallen() || depth <= SOUND_DEPTH,
        Kind::Intent | Kind::Job if record.standing.is_pending() => {
            depth <= SOUND_DEPTH
                && matches!(
                    record.standing,
                    Standing::Blocked | Standing::Paused | Standing::NeedsApproval
                )
        }
        Kind::Intent => true,
        Kind::Link => record.standing == Standing::Holds && depth <= SOUND_DEPTH,
        Kind::Decision => {
            matches!(record.standing, Standing::Lapsed | Standing::Stale | Standing::Void)
        }
        _ => false,
    }
}

/// Returns the reason that stands for a long chain of claims that each fell with the next.
fn fold(view: &View<'_, '_>, start: &Id, most: usize) -> Result<Option<Reason>> {
    let (id, steps) = first_fall(view, start, most)?;
    let text = format!("depends, through {} more suspect claims, on", steps.saturating_sub(1));
    (steps > 2).then(|| Ok(Reason { depth: 1, text, record: Some(view.summary(&id)?) })).transpose()
}

/// Follows premises, for at most some steps, from a claim that fell with them to one that fell
/// for a reason of its own. Returns that claim and the number of steps.
pub(super) fn first_fall(view: &View<'_, '_>, start: &Id, most: usize) -> Result<(Id, usize)> {
    let (mut id, mut node, mut steps) = (start.clone(), view.node(start)?, 0);
    while node.has(Flag::Inherited) && steps < most {
        let mut fallen = None;
        for premise in node.facts.targets(Role::Premise) {
            let found = view.graph.node(premise)?.filter(|node| node.standing().has_fallen());
            fallen = fallen.or(found.map(|node| (premise.clone(), node)));
        }
        let Some(next) = fallen else { break };
        ((id, node), steps) = (next, steps + 1);
    }
    Ok((id, steps))
}
