//! Reads for someone who looks rather than reads. Each gives a screenful, and counts the rest.
//! Its cost grows only with the pinned files, and with the intents under one that it is asked about.

mod basis;
mod board;
mod census;
mod drifting;
mod inbox;
mod outline;
mod overview;

pub use basis::{Basis, Diagram, Spot, Tie};
pub use board::{Board, Boarded};
pub use census::{Census, Counts, Crumb, Lineage};
pub use inbox::{Inbox, Needs};
pub use outline::{Goal, Limb, Outline, Outlined};
pub use overview::{Overview, Situation};
use schemars::JsonSchema;
use serde::Serialize;

use super::brief::items::Annotate;
use super::reasons::deciding;
use super::scope::Scope;
use super::why::first_fall;
use crate::graph::Slot;
use crate::model::{Id, Kind};
use crate::view::{Found, Summary, View};
use crate::{Result, text};

/// The first records of a list.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Shelf {
    pub records: Vec<Noted>,
    pub total: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Noted {
    #[serde(flatten)]
    pub record: Summary,
    /// Why it is in this list.
    pub note: Option<String>,
    /// The title of what it is filed under.
    pub under: Option<String>,
    /// In an overview, the warnings on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<super::Signal>,
}

impl Shelf {
    fn of(view: &View<'_, '_>, ids: &[Id], total: usize, note: Annotate) -> Result<Self> {
        let noted = |id| {
            let found = view.get(id)?;
            let parent = found.node.facts.parent().and_then(|parent| view.get(parent).ok());
            let under = parent.map(|parent| text::line(parent.record.title(), 120));
            Ok(Noted {
                record: view.sum_up(&found),
                note: note(view, &found)?.map(|note| text::clip(&note, 1000).into()),
                under,
                drift: Vec::new(),
            })
        };
        Ok(Self { records: ids.iter().map(noted).collect::<Result<_>>()?, total })
    }

    /// Returns the first records that pass one of some tests, those of the earlier tests first.
    fn gather(
        view: &View<'_, '_>,
        scope: &Scope,
        tests: &[fn(Slot) -> bool],
        most: usize,
        note: Annotate,
    ) -> Result<Self> {
        let (ids, total) = first(view, scope, tests, most)?;
        Self::of(view, &ids, total, note)
    }
}

fn first(
    view: &View<'_, '_>,
    scope: &Scope,
    tests: &[fn(Slot) -> bool],
    most: usize,
) -> Result<(Vec<Id>, usize)> {
    let mut ids = Vec::new();
    for test in tests {
        ids.extend(scope.first(view, test, most - ids.len())?);
    }
    Ok((ids, tests.iter().map(|test| scope.count(test)).sum()))
}

/// Says why a record is held back or fell, naming others by their titles.
fn cause(view: &View<'_, '_>, found: &Found) -> Result<Option<String>> {
    let (first, steps) = first_fall(view, &found.id, 100)?;
    if steps > 0 {
        return Ok(Some(format!("fell with: {}", view.summary(&first)?.title)));
    }
    Ok(deciding(view, found)?.map(|reason| match reason.record {
        Some(other) if reason.text.is_empty() => format!("{}: {}", other.standing, other.title),
        Some(other) => format!("{}: {}", reason.text.trim_end_matches(':'), other.title),
        None => reason.text,
    }))
}

fn intent(view: &View<'_, '_>, name: Option<&str>) -> Result<Option<Id>> {
    name.map(|name| view.resolve_as(name, &[Kind::Intent])).transpose()
}
