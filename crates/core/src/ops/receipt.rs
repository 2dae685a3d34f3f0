//! Saying what came of a write.

use schemars::JsonSchema;
use serde::Serialize;

use super::alignment::{Alignment, alignment};
use super::gate::gate_line;
use super::log::{Difference, differences};
use crate::graph::{Mark, Node, Slot};
use crate::model::{Id, Kind, Standing};
use crate::view::View;
use crate::{Error, Result, text};

/// What became of one record in a write.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Receipt {
    pub id: Id,
    /// The name that its users know it by.
    #[serde(skip)]
    pub name: String,
    pub kind: Kind,
    pub standing: Standing,
    /// False if the ledger already said this, as after a retry.
    pub written: bool,
    /// The claim or job that it bears on, and how that stands now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_standing: Option<Standing>,
    /// Anything else that the writer should know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// For an intent, its alignment check.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alignment: Vec<Alignment>,
}

/// What a write changed, or would.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Outcomes {
    pub dry_run: bool,
    pub changes: Vec<Changed>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Changed {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub title: String,
    /// Whether it replaces an earlier version.
    pub revision: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

pub(super) fn receipts(
    view: &View<'_, '_>,
    ids: &[Id],
    written: impl Fn(&Id) -> bool,
) -> Result<Vec<Receipt>> {
    let mut subjects = Vec::new();
    for id in ids {
        let node = view.node(id)?;
        subjects.push(
            match node
                .facts
                .parent()
                .filter(|_| node.kind().is_finding() || node.kind() == Kind::Decision)
            {
                Some(subject) => view.graph.node(subject)?.map(|_| subject.clone()),
                None => None,
            },
        );
    }
    view.refresh(&ids.iter().chain(subjects.iter().flatten()).cloned().collect::<Vec<_>>())?;
    let receipt = |(id, subject): (&Id, Option<Id>)| {
        let node = view.node(id)?;
        let standing_of = |id| Ok::<_, Error>(view.standing(id, &view.node(id)?));
        Ok(Receipt {
            id: id.clone(),
            name: view.name(id)?,
            kind: node.kind(),
            standing: view.standing(id, &node),
            written: written(id),
            subject_standing: subject.as_ref().map(standing_of).transpose()?,
            subject: subject.clone(),
            note: note(view, id, &node)?,
            alignment: alignment(view, &node)?,
        })
    };
    ids.iter().zip(subjects).map(receipt).collect()
}

/// Says whom a write has left waiting, and what it has left behind.
fn note(view: &View<'_, '_>, id: &Id, node: &Node) -> Result<Option<String>> {
    let mut notes = Vec::new();
    // Revising a criterion ends the approval of its intent.
    let intent = node
        .facts
        .parent()
        .filter(|_| node.kind() == Kind::Claim && node.facts.time != node.facts.created);
    for id in [id].into_iter().chain(intent) {
        if view.graph.node(id)?.is_some_and(|node| node.is_marked(Mark::Awaits)) {
            notes.push(gate_line(&view.name(id)?));
        }
    }
    if node.facts.goal.as_ref().is_some_and(|goal| goal.wording != goal.first_wording) {
        let old = view.graph.tally(id)?.count(|slot| slot == Slot::mark(Mark::OldText));
        let said = || {
            format!("{} made for its earlier text: see `warrant drift`", text::count(old, "record"))
        };
        notes.extend((old > 0).then(said));
    }
    Ok((!notes.is_empty()).then(|| notes.join("; ")))
}

/// Tells of each record that a write has changed, or would.
pub(super) fn outcomes(view: &View<'_, '_>, ids: &[Id], dry_run: bool) -> Result<Outcomes> {
    let outcome = |receipt: Receipt| {
        let found = view.get(&receipt.id)?;
        Ok(Changed {
            title: view.sum_up(&found).title,
            revision: !found.version.revises.is_empty(),
            differences: differences(view, &found.version)?,
            receipt,
        })
    };
    let changes = receipts(view, ids, |_| !dry_run)?.into_iter().map(outcome);
    Ok(Outcomes { dry_run, changes: changes.collect::<Result<_>>()? })
}
