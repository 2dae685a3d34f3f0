//! The tree of intents, folded where it is far from its top.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::drifting::Drifting;
use super::{first, intent};
use crate::graph::{Flag, Mark, Node, Slot};
use crate::model::{Id, Kind, Standing};
use crate::ops::reasons::{Part, progress_of};
use crate::ops::scope::Scope;
use crate::ops::{Operation, Signal};
use crate::view::{Summary, View};
use crate::{Result, Workspace};

/// How many records are given in all, at most how many under each that is not the top, and how deep.
const ROOM: usize = 200;
const WIDTH: usize = 10;
const DEPTH: usize = 4;
/// With room for fewer than this under a record, a count says more than a sample.
const FEWEST: usize = 3;

const BELOW: [fn(Slot) -> bool; 4] = [
    Slot::is_criterion,
    |slot| slot.holds(Kind::Intent) && is_live(slot),
    |slot| slot.holds(Kind::Job) && slot.standing().is_pending(),
    |slot| slot.holds(Kind::Intent) && !is_live(slot),
];

/// The tree of intents with their criteria and open jobs. What is finished or far down is only counted.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    /// The intent at its top. By default, every topmost one.
    pub top: Option<String>,
    /// How many records to skip of those just below the top. It gives 40 at a time.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outlined {
    pub top: Option<Goal>,
    pub limbs: Vec<Limb>,
    /// How many there are just below the top.
    pub total: usize,
    /// Whether only the latest work was searched for drift.
    pub sampled: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Limb {
    #[serde(flatten)]
    pub goal: Goal,
    pub below: Vec<Limb>,
    /// How many more are just below it.
    pub folded: usize,
}

/// An intent, a criterion or a job, with how far it has come.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Goal {
    #[serde(flatten)]
    pub record: Summary,
    /// An intent's criteria and work, in words.
    pub progress: Option<String>,
    pub criteria: Part,
    pub work: Part,
    /// The warnings on it or below it, gravest first.
    pub drift: Vec<Signal>,
}

/// Returns whether these intents still call for attention.
fn is_live(slot: Slot) -> bool {
    slot.is_unfinished() || matches!(slot.standing(), Standing::Suspect | Standing::Failed)
}

/// Returns the first of the topmost intents, and how many there are. The live ones come first, and
/// the first page of those by priority, with the user's own before the rest.
pub(super) fn topmost(view: &View<'_, '_>, scope: &Scope, most: usize) -> Result<(Vec<Id>, usize)> {
    let tests: [fn(Slot) -> bool; 2] =
        [|s| BELOW[1](s) && s.has(Flag::Leading), |s| BELOW[3](s) && s.has(Flag::Leading)];
    let (mut ids, total) = first(view, scope, &tests, most.max(Outline::PAGE))?;
    let live = scope.count(tests[0]).min(Outline::PAGE).min(ids.len());
    let order = |node: Node| {
        (node.is_marked(Mark::Rejected), node.has(Flag::Unconfirmed), node.verdict.priority)
    };
    ids[..live].sort_by_cached_key(|id| view.node(id).map(order).ok());
    ids.truncate(most);
    Ok((ids, total))
}

impl Goal {
    pub(super) fn of(view: &View<'_, '_>, id: &Id, drift: &Drifting) -> Result<Self> {
        let (found, below) = (view.get(id)?, Scope::under(view, id)?);
        Ok(Self {
            record: view.sum_up(&found),
            progress: (found.node.kind() == Kind::Intent).then(|| progress_of(&found.node, &below)),
            criteria: Part::of_criteria(&below),
            work: Part::of_work(&below, &[Kind::Job, Kind::Intent]),
            drift: drift.on(id),
        })
    }
}

impl Outline {
    pub const PAGE: usize = 40;
}

impl Operation for Outline {
    type Reply = Outlined;

    fn run(self, workspace: &mut Workspace) -> Result<Outlined> {
        workspace.read(|view| {
            let top = intent(view, self.top.as_deref())?;
            let scope = Scope::refreshed(view, top.as_ref())?;
            let drift = Drifting::of(view, &scope)?;
            let end = self.offset.saturating_add(Self::PAGE);
            let (ids, total) = match &top {
                Some(top) => first(view, &Scope::under(view, top)?, &BELOW, end)?,
                None => topmost(view, &scope, end)?,
            };
            Ok(Outlined {
                top: top.map(|top| Goal::of(view, &top, &drift)).transpose()?,
                limbs: grow(view, ids.get(self.offset..).unwrap_or_default(), ROOM, 1, &drift)?,
                total,
                sampled: drift.sampled,
            })
        })
    }
}

/// Returns the limbs of some records. Those that are open share what room is left.
fn grow(
    view: &View<'_, '_>,
    ids: &[Id],
    room: usize,
    depth: usize,
    drift: &Drifting,
) -> Result<Vec<Limb>> {
    let goals = ids.iter().map(|id| Goal::of(view, id, drift)).collect::<Result<Vec<_>>>()?;
    let is_open = |Goal { record, .. }: &Goal| {
        record.kind == Kind::Intent
            && (record.standing.is_pending()
                || matches!(record.standing, Standing::Suspect | Standing::Failed))
    };
    let share =
        room.saturating_sub(ids.len()) / goals.iter().filter(|goal| is_open(goal)).count().max(1);
    let limb = |goal: Goal| {
        let unfolds = is_open(&goal) && depth < DEPTH && share >= FEWEST;
        let most = if unfolds { share.min(WIDTH) } else { 0 };
        let (ids, total) = first(view, &Scope::under(view, &goal.record.id)?, &BELOW, most)?;
        Ok(Limb {
            below: grow(view, &ids, share, depth + 1, drift)?,
            folded: total - ids.len(),
            goal,
        })
    };
    goals.into_iter().map(limb).collect()
}
