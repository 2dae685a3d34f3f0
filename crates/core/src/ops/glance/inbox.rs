//! What needs a human.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::drifting::Drifting;
use super::{Shelf, first, intent};
use crate::graph::{Flag, Mark, Slot};
use crate::model::{Kind, Record, Standing};
use crate::ops::brief::items::reason;
use crate::ops::scope::Scope;
use crate::ops::{Operation, Warning};
use crate::view::{Found, View};
use crate::{Result, Workspace};

/// The first of what waits for a human: decisions, conflicts, drift and feedback.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    /// Only what is under this intent.
    pub under: Option<String>,
    /// How many of each to skip. It gives 20 at a time.
    #[serde(default)]
    pub offset: usize,
}

impl Inbox {
    pub const PAGE: usize = 20;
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

impl Needs {
    pub fn totals(&self) -> [usize; 4] {
        [self.decisions.total, self.conflicts.total, self.drift_total, self.feedback.total]
    }
}

impl Operation for Inbox {
    type Reply = Needs;

    fn run(self, workspace: &mut Workspace) -> Result<Needs> {
        workspace.read(|view| {
            let top = intent(view, self.under.as_deref())?;
            let scope = &Scope::refreshed(view, top.as_ref())?;
            needs(
                view,
                scope,
                self.offset..self.offset.saturating_add(Self::PAGE),
                Drifting::of(view, scope)?,
            )
        })
    }
}

pub(super) fn needs(
    view: &View<'_, '_>,
    scope: &Scope,
    page: Range<usize>,
    drift: Drifting,
) -> Result<Needs> {
    let Drifting { warnings, sampled, .. } = drift;
    let shelf = |tests: &[fn(Slot) -> bool], note| {
        let (ids, total) = first(view, scope, tests, page.end)?;
        Shelf::of(view, ids.get(page.start..).unwrap_or_default(), total, note)
    };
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
        decisions: shelf(&[|s| s == Slot::mark(Mark::Awaits)], why_gated)?,
        conflicts: shelf(&conflicts, |_, _| Ok(None))?,
        drift_total: warnings.len(),
        drift: warnings.into_iter().take(page.end).skip(page.start).collect(),
        sampled,
        feedback: shelf(&feedback, proposal)?,
    })
}
