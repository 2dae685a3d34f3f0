//! What the goal is, what stands, what fell, and what needs a human.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::Depth;

use super::drifting::Drifting;
use super::inbox::{Needs, needs};
use super::outline::{Goal, topmost};
use super::{Shelf, cause};
use crate::graph::{Flag, Slot};
use crate::model::{Kind, Standing};
use crate::ops::brief::alerts;
use crate::ops::brief::items::limits;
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
    /// The claims that fell, those that took others with them first, and those that no longer matter last.
    pub fallen: Shelf,
    pub needs: Needs,
    /// The jobs that are taken, and then those that are ready.
    pub work: Shelf,
    pub handoff: Shelf,
}

fn is_claim(slot: Slot) -> bool {
    slot.holds(Kind::Claim) && !slot.has(Flag::Retired)
}

fn is_proven(slot: Slot) -> bool {
    slot.holds(Kind::Claim) && slot.standing().is_proven()
}

impl Operation for Overview {
    type Reply = Situation;

    fn run(self, workspace: &mut Workspace) -> Result<Situation> {
        workspace.visit().read(Depth::Recent, |view| {
            let scope = &Scope::refreshed(view, None)?;
            let (goals, goal_total) = topmost(view, scope, FEW)?;
            let is_said = |s: Slot| {
                s.holds(Kind::Claim)
                    && matches!(s.standing(), Standing::Reported | Standing::Supported)
            };
            let fallen: [fn(Slot) -> bool; 3] = [
                |s| is_claim(s) && s.standing().has_fallen() && !s.has(Flag::Inherited),
                |s| is_claim(s) && s.standing().has_fallen() && s.has(Flag::Inherited),
                |s| s.holds(Kind::Claim) && s.standing().has_fallen() && s.has(Flag::Retired),
            ];
            let (mut jobs, (ready, waiting)) =
                (list::taken(view, scope)?, list::ready(view, scope, FEW)?);
            let job_total = jobs.len() + waiting;
            jobs.extend(ready);
            jobs.truncate(FEW);
            let drift = Drifting::of(view, scope)?;
            let mut stands = Shelf::gather(view, scope, &[is_proven, is_said], FEW, limits)?;
            stands.records.iter_mut().for_each(|claim| claim.drift = drift.on(&claim.record.id));
            Ok(Situation {
                alerts: alerts(view)?,
                goals: goals.iter().map(|id| Goal::of(view, id, &drift)).collect::<Result<_>>()?,
                goal_total,
                stands,
                proven: scope.count(is_proven),
                fallen: Shelf::gather(view, scope, &fallen, FEW, cause)?,
                needs: needs(view, scope, 0..FEW, drift)?,
                work: Shelf::of(view, &jobs, job_total, |_, _| Ok(None))?,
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
