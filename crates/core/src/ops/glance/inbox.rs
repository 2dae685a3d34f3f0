//! What needs a human.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Shelf, intent};
use crate::graph::{Flag, Mark, Slot};
use crate::model::{Kind, Record, Standing};
use crate::ops::brief::items::reason;
use crate::ops::drift::{Reach, Warning, Warnings, warnings};
use crate::ops::scope::Scope;
use crate::ops::{Operation, list};
use crate::view::{Found, View};
use crate::{Result, Workspace};

/// Up to this much work, all of it is searched for drift.
const SEARCHED: usize = 1000;

/// The first of what waits for a human: decisions, conflicts, drift and feedback.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    /// Only what is under this intent.
    pub under: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Needs {
    pub decisions: Shelf,
    /// Records whose revisions conflict, and links between intents that do.
    pub conflicts: Shelf,
    pub drift: Vec<Warning>,
    /// How many warnings were found.
    pub drift_total: usize,
    /// Whether only the latest work was searched for drift, so that there may be more.
    pub sampled: bool,
    pub feedback: Shelf,
}

impl Operation for Inbox {
    type Reply = Needs;

    fn run(self, workspace: &mut Workspace) -> Result<Needs> {
        workspace.read(|view| {
            let top = intent(view, self.under.as_deref())?;
            needs(view, &Scope::refreshed(view, top.as_ref())?, 20)
        })
    }
}

pub(super) fn needs(view: &View<'_, '_>, scope: &Scope, most: usize) -> Result<Needs> {
    let (mut found, sampled) = drift(view, scope)?;
    let drift_total = found.warnings.len();
    found.warnings.truncate(most);
    let conflicts: [fn(Slot) -> bool; 2] =
        [|s| s == Slot::mark(Mark::Conflict), |s| s.is(Kind::Link, Standing::Conflicts)];
    let feedback: [fn(Slot) -> bool; 2] = [
        |s| s.is(Kind::Feedback, Standing::Grounded) && !s.has(Flag::Retired),
        |s| s.is(Kind::Feedback, Standing::Ungrounded) && !s.has(Flag::Retired),
    ];
    let why_gated = |view: &View<'_, '_>, found: &Found| {
        if found.node.kind() == Kind::Intent { reason(view, found) } else { Ok(None) }
    };
    let proposal = |_: &View<'_, '_>, found: &Found| match &found.record {
        Record::Feedback(feedback) => Ok(feedback.proposal.clone()),
        _ => Ok(None),
    };
    Ok(Needs {
        decisions: Shelf::gather(
            view,
            scope,
            &[|s| s == Slot::mark(Mark::Awaits)],
            most,
            why_gated,
        )?,
        conflicts: Shelf::gather(view, scope, &conflicts, most, |_, _| Ok(None))?,
        drift: found.warnings,
        drift_total,
        sampled,
        feedback: Shelf::gather(view, scope, &feedback, most, proposal)?,
    })
}

/// Returns the open warnings, and whether they come from a sample.
pub(super) fn drift(view: &View<'_, '_>, scope: &Scope) -> Result<(Warnings, bool)> {
    if scope.count(|slot| slot.kind().is_none_or(Kind::is_work)) <= SEARCHED {
        return Ok((warnings(view, scope, Reach::Open)?, false));
    }
    let jobs: Vec<_> = list::taken(view, scope)?
        .into_iter()
        .take(5)
        .chain(list::ready(view, scope, 5)?.0)
        .collect();
    Ok((warnings(view, scope, Reach::Few(usize::MAX, &jobs))?, true))
}
