//! The policy in force, and how it ranks a piece of work.

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use crate::graph::{Node, Slot};
use crate::model::{Id, Kind, Settings, Standing, Term};
use crate::ops::Operation;
use crate::ops::scope::Scope;
use crate::view::{Rank, Share, Summary, View};
use crate::{Result, Workspace};

/// Show the policy in force.
#[derive(Clone, Copy, Debug)]
pub struct ShowPolicy;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct InForce {
    #[serde(flatten)]
    pub settings: Settings,
    /// The records that made it so, or wait to, newest first.
    pub changes: Vec<Summary>,
}

impl Operation for ShowPolicy {
    type Reply = InForce;

    fn run(self, workspace: &mut Workspace) -> Result<InForce> {
        workspace.read(|view| {
            let ids =
                Scope::of(view, None)?.first(view, |slot| slot.holds(Kind::Policy), usize::MAX)?;
            Ok(InForce { settings: view.graph.settings()?, changes: view.summaries(&ids)? })
        })
    }
}

pub(in crate::ops) fn rank_of(view: &View<'_, '_>, id: &Id, node: &Node) -> Result<Option<Rank>> {
    if !node.kind().is_work() || !node.standing().is_pending() {
        return Ok(None);
    }
    let (aim, weights) = (node.aim(), view.graph.settings()?.weights);
    let lineage = [vec![(id.clone(), node.clone())], view.above(id)?].concat();
    let share = |(at, value): (usize, u8)| {
        let declares = |node: &Node| match at.checked_sub(1) {
            None => node.facts.priority.is_some(),
            Some(at) => node.facts.goal.as_ref().is_some_and(|goal| goal.signals[at].is_some()),
        };
        let from = lineage.iter().find(|(_, node)| declares(node)).map(|(id, _)| id.clone());
        Share {
            term: Term::VARIANTS[at],
            value: f64::from(value) / 100.0,
            weight: weights[at],
            from,
        }
    };
    let is_ready = |slot: Slot| slot.is(Kind::Job, Standing::Ready);
    let before = || Scope::of(view, None)?.count_before(view, is_ready, node.rank());
    Ok(Some(Rank {
        place: (node.standing() == Standing::Ready).then(before).transpose()?.map(|n| n + 1),
        score: f64::from(aim.score) / 10.0,
        terms: aim.terms(node.verdict.priority).into_iter().enumerate().map(share).collect(),
    }))
}
