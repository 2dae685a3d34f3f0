//! The jobs, by how far they have come.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Shelf, cause, intent};
use crate::graph::Slot;
use crate::model::{Kind, Standing};
use crate::ops::brief::items::about;
use crate::ops::scope::Scope;
use crate::ops::{Operation, list};
use crate::{Result, Workspace};

const MOST: usize = 12;

/// The first of the jobs that are held back, ready, taken and finished.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Board {
    /// Only jobs under this intent.
    pub under: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Boarded {
    pub held: Shelf,
    pub ready: Shelf,
    pub taken: Shelf,
    pub done: Shelf,
}

impl Operation for Board {
    type Reply = Boarded;

    fn run(self, workspace: &mut Workspace) -> Result<Boarded> {
        workspace.read(|view| {
            let scope = &Scope::of(view, intent(view, self.under.as_deref())?.as_ref())?;
            let ((ready, total), taken) =
                (list::ready(view, scope, MOST)?, list::taken(view, scope)?);
            let is_held = |slot: Slot| {
                slot.holds(Kind::Job)
                    && matches!(
                        slot.standing(),
                        Standing::Blocked | Standing::Paused | Standing::NeedsApproval
                    )
            };
            Ok(Boarded {
                held: Shelf::gather(view, scope, &[is_held], MOST, cause)?,
                ready: Shelf::of(view, &ready, total, |_, _| Ok(None))?,
                taken: Shelf::of(view, &taken[..taken.len().min(MOST)], taken.len(), |_, _| {
                    Ok(None)
                })?,
                done: Shelf::gather(
                    view,
                    scope,
                    &[|slot| slot.is(Kind::Job, Standing::Done)],
                    MOST,
                    about,
                )?,
            })
        })
    }
}
