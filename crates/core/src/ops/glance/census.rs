//! Finding one's way: how many records there are, and what a record is filed under.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::{Mark, Slot};
use crate::model::{Id, Kind, Standing};
use crate::ops::scope::Scope;
use crate::ops::{Operation, list};
use crate::{Result, Workspace, text};

/// Count the records of each kind and standing.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Census {
    /// Only those under this record.
    pub under: Option<String>,
}

pub type Counts = BTreeMap<Kind, BTreeMap<Standing, usize>>;

impl Operation for Census {
    type Reply = Counts;

    fn run(self, workspace: &mut Workspace) -> Result<Counts> {
        workspace.read(|view| {
            let top = self.under.as_deref().map(|name| view.resolve(name)).transpose()?;
            let (scope, mut counts) = (Scope::refreshed(view, top.as_ref())?, Counts::new());
            for (slot, count) in scope.counts() {
                if let Some(kind) = slot.kind() {
                    *counts.entry(kind).or_default().entry(slot.standing()).or_default() += count;
                }
            }
            if let Some(jobs) = counts.get_mut(&Kind::Job) {
                jobs.insert(Standing::Ready, list::ready(view, &scope, 0)?.1);
                jobs.insert(Standing::Taken, list::taken(view, &scope)?.len());
                jobs.retain(|_, count| *count > 0);
            }
            Ok(counts)
        })
    }
}

/// Name a record and the nearest few that it is filed under, the topmost first.
#[derive(Clone, Debug)]
pub struct Lineage {
    pub id: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Crumb {
    pub id: Id,
    pub kind: Kind,
    pub title: String,
}

impl Operation for Lineage {
    type Reply = Vec<Crumb>;

    fn run(self, workspace: &mut Workspace) -> Result<Vec<Crumb>> {
        workspace.read(|view| {
            let own = view.get(&view.resolve(&self.id)?)?;
            let above =
                std::iter::successors(Some(own), |found| view.get(found.node.facts.parent()?).ok());
            let crumb = |found: crate::view::Found| Crumb {
                kind: found.node.kind(),
                title: text::line(found.record.title(), 80),
                id: found.id,
            };
            let mut crumbs: Vec<_> = above.take(4).map(crumb).collect();
            crumbs.reverse();
            Ok(crumbs)
        })
    }
}

impl Workspace {
    /// Returns how many records wait for a decision. It looks at no file.
    pub fn awaiting(&mut self) -> Result<usize> {
        self.read(|view| Ok(Scope::of(view, None)?.count(|slot| slot == Slot::mark(Mark::Awaits))))
    }
}
