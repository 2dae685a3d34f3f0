//! The tree of intents, with their criteria, jobs and links.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::{Flag, Mark, Slot};
use crate::model::{ActionStatus, Id, Kind, Record, Standing};
use crate::ops::Operation;
use crate::ops::reasons::progress_of;
use crate::ops::scope::Scope;
use crate::view::{Summary, View};
use crate::{Result, Workspace};

/// Show the tree of intents.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    /// The intent at its top. By default, every topmost one.
    pub top: Option<String>,
    /// Also the work that has ended, and the links that no longer act.
    #[serde(default)]
    pub all: bool,
}

/// One record of a tree. They come in reading order, each after the intent that it is under.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Branch {
    /// The topmost are at 0.
    pub depth: usize,
    #[serde(flatten)]
    pub summary: Summary,
    /// These two are an intent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_status: Option<ActionStatus>,
    #[serde(skip)]
    pub record: Record,
    /// The transaction that wrote the version.
    #[serde(skip)]
    pub transaction: String,
}

impl Operation for Tree {
    type Reply = Vec<Branch>;

    fn run(self, workspace: &mut Workspace) -> Result<Vec<Branch>> {
        workspace.read(|view| {
            let top = self
                .top
                .as_deref()
                .map(|name| view.resolve_as(name, &[Kind::Intent]))
                .transpose()?;
            let scope = Scope::refreshed(view, top.as_ref())?;
            let is_intent = |slot: Slot| slot.holds(Kind::Intent);
            let mut pending = match &top {
                Some(top) => vec![top.clone()],
                // A merge or a partial commit can leave intents that no topmost one leads to.
                None => [
                    in_order(view, &scope, |s| is_intent(s) && s.has(Flag::Leading))?,
                    adrift(view, &scope)?,
                ]
                .concat(),
            }
            .into_iter()
            .rev()
            .map(|id| (0, id))
            .collect::<Vec<_>>();
            let (mut tree, mut seen) = (Vec::new(), foldhash::HashSet::default());
            while let Some((depth, id)) = pending.pop() {
                if !seen.insert(id.clone()) {
                    continue;
                }
                let found = view.get(&id)?;
                let below = (found.node.kind() == Kind::Intent)
                    .then(|| Scope::under(view, &id))
                    .transpose()?;
                if let Some(below) = below.as_ref().filter(|_| {
                    self.all || depth == 0 && top.is_some() || !found.node.is_finished()
                }) {
                    for kind in [Kind::Intent, Kind::Job, Kind::Link, Kind::Claim] {
                        let ids =
                            in_order(view, below, |slot| slot.holds(kind) && self.shows(slot))?;
                        pending.extend(ids.into_iter().rev().map(|id| (depth + 1, id)));
                    }
                }
                tree.push(Branch {
                    depth,
                    summary: view.sum_up(&found),
                    progress: below.map(|below| progress_of(&found.node, &below)),
                    action_status: found.node.action_status(),
                    record: found.record,
                    transaction: found.version.transaction,
                });
            }
            Ok(tree)
        })
    }
}

impl Tree {
    fn shows(&self, slot: Slot) -> bool {
        match slot.kind() {
            Some(Kind::Claim) => slot.is_criterion(),
            Some(Kind::Link) if slot.standing() == Standing::Retracted => false,
            Some(Kind::Link) => self.all || slot.standing() != Standing::Resolved,
            Some(Kind::Job) => self.all || slot.standing().is_pending(),
            _ => true,
        }
    }
}

fn adrift(view: &View<'_, '_>, scope: &Scope) -> Result<Vec<Id>> {
    let is_loose = |slot: Slot| slot == Slot::mark(Mark::Absent) || slot == Slot::mark(Mark::Cycle);
    let mut ids = scope.first(view, is_loose, usize::MAX)?;
    ids.retain(|id| view.node(id).is_ok_and(|node| node.kind() == Kind::Intent));
    Ok(ids)
}

/// Returns the records whose slots pass a test, oldest first.
fn in_order(view: &View<'_, '_>, scope: &Scope, test: impl Fn(Slot) -> bool) -> Result<Vec<Id>> {
    let ids = scope.first(view, test, usize::MAX)?;
    let mut dated = ids
        .into_iter()
        .map(|id| Ok((view.node(&id)?.facts.created, id)))
        .collect::<Result<Vec<_>>>()?;
    dated.sort_unstable();
    Ok(dated.into_iter().map(|(_, id)| id).collect())
}
