//! What the goal is, what stands, what fell, and what needs a human.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::Depth;

use super::inbox::{Needs, needs};
use super::outline::{Goal, is_live};
use super::{Shelf, first};
use crate::graph::{Flag, Slot};
use crate::model::{Kind, Standing};
use crate::ops::brief::alerts;
use crate::ops::brief::items::{limits, lineage};
use crate::ops::scope::Scope;
use crate::ops::{Operation, list};
use crate::{Result, Workspace};

const FEW: usize = 4;

/// The goals, what stands, what fell, and what needs a human.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overview {}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Situation {
    /// What is wrong with the ledger itself.
    pub alerts: Vec<String>,
    /// The first of the topmost intents, the unfinished first.
    pub goals: Vec<Goal>,
    pub goal_total: usize,
    /// The claims that are validated or accepted, and then those that are reported or supported.
    pub stands: Shelf,
    /// How many of those are validated or accepted.
    pub proven: usize,
    /// The claims that fell, those that took others with them first, and then memories.
    pub fallen: Shelf,
    pub needs: Needs,
    pub in_progress: Shelf,
    pub handoff: Shelf,
}

fn is_claim(slot: Slot) -> bool {
    slot.holds(Kind::Claim) && !slot.has(Flag::Retired)
}

fn is_proven(slot: Slot) -> bool {
    slot.holds(Kind::Claim) && slot.standing().is_proven()
}

fn is_goal(slot: Slot) -> bool {
    slot.holds(Kind::Intent) && slot.has(Flag::Leading)
}

impl Operation for Overview {
    type Reply = Situation;

    fn run(self, workspace: &mut Workspace) -> Result<Situation> {
        workspace.visit().read(Depth::Recent, |view| {
            let scope = &Scope::refreshed(view, None)?;
            let (goals, goal_total) = first(
                view,
                scope,
                &[|s| is_goal(s) && is_live(s), |s| is_goal(s) && !is_live(s)],
                FEW,
            )?;
            let is_said = |s: Slot| {
                s.holds(Kind::Claim)
                    && matches!(s.standing(), Standing::Reported | Standing::Supported)
            };
            let fallen: [fn(Slot) -> bool; 3] = [
                |s| is_claim(s) && s.standing().has_fallen() && !s.has(Flag::Inherited),
                |s| is_claim(s) && s.standing().has_fallen() && s.has(Flag::Inherited),
                |s| s.is(Kind::Memory, Standing::Suspect),
            ];
            let taken = list::taken(view, scope)?;
            Ok(Situation {
                alerts: alerts(view)?,
                goals: goals.iter().map(|id| Goal::of(view, id, &[])).collect::<Result<_>>()?,
                goal_total,
                stands: Shelf::gather(view, scope, &[is_proven, is_said], FEW, limits)?,
                proven: scope.count(is_proven),
                fallen: Shelf::gather(view, scope, &fallen, FEW, lineage)?,
                needs: needs(view, scope, FEW)?,
                in_progress: Shelf::of(
                    view,
                    &taken[..taken.len().min(FEW)],
                    taken.len(),
                    |_, _| Ok(None),
                )?,
                handoff: Shelf::gather(
                    view,
                    scope,
                    &[|s| s.is(Kind::Handoff, Standing::Noted)],
                    1,
                    |_, _| Ok(None),
                )?,
            })
        })
    }
}
