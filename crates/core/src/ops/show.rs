//! One record in full, with what is filed under it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::alignment::{Alignment, alignment};
use super::merge::fields_of;
use super::reasons::{Reason, reasons};
use super::scope::Scope;
use super::{Operation, timestamp, watched};
use crate::files::Local;
use crate::graph::{Sight, Slot};
use crate::model::{ActionStatus, Fields, Id, Kind, Role};
use crate::view::{Found, Summary, View};
use crate::{Result, Workspace};

/// How many records of one kind are named before the rest are counted.
const FEW: usize = 10;

/// Show a record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Shown {
    #[serde(flatten)]
    pub record: Summary,
    /// Who wrote its latest version, and when.
    pub actor: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Why that version was written, if it is a revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    pub fields: Fields,
    pub reasons: Vec<Reason>,
    /// These two are an intent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action_status: Option<ActionStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alignment: Vec<Alignment>,
    /// The name and title of the record that it is filed under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
    /// The other records that its fields name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Summary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileState>,
    /// The first of the records filed under it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub below: Vec<Summary>,
    /// How many more of each kind are filed under it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub omitted: BTreeMap<Kind, usize>,
    /// The first of the records that depend on it or wait for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependants: Vec<Summary>,
    /// The concurrent revisions, if they conflict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    /// The exact text that a signed record's signature is over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    /// The end of a command's output, on the machine that ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileState {
    pub path: String,
    /// `unchanged`, `changed`, `missing`, `unreadable` or `not on this machine`.
    pub state: &'static str,
}

/// One side of a conflict.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Alternative {
    pub actor: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// The fields on which the sides differ. One that this side lacks is null.
    pub fields: Fields,
}

impl Operation for Show {
    type Reply = Shown;

    fn run(self, workspace: &mut Workspace) -> Result<Shown> {
        workspace.read(|view| {
            let id = view.resolve(&self.id)?;
            view.refresh_below(&id)?;
            let found = view.get(&id)?;
            let mut links = Vec::new();
            for (_, target) in found.node.facts.links.iter().take(10 * FEW) {
                links.extend(view.graph.node(target)?.map(|_| target.clone()));
            }
            let (below, omitted) = below(view, &id)?;
            let mut dependants = Vec::new();
            for role in [Role::Premise, Role::After, Role::Uses, Role::Grounds] {
                let first = view.graph.first(id.as_str(), Slot::link(role), FEW)?;
                dependants.extend(first.into_iter().map(|(_, id)| id));
            }
            // What it is filed under may rest on far more files, so that is named without a look.
            links.retain(|id| Some(id) != found.node.facts.parent());
            view.refresh(&[&links[..], &below, &dependants].concat())?;
            let fields = fields_of(&found.version);
            let log = fields.get("log").and_then(|hash| Local::logs(view.root).get(hash.as_str()?));
            Ok(Shown {
                record: view.sum_up(&found),
                actor: found.version.actor.clone(),
                time: timestamp(found.version.time),
                why: found.version.why.clone(),
                reasons: reasons(view, &found)?,
                action_status: found.node.action_status(),
                alignment: alignment(view, &found.node)?,
                links: view.summaries(&links)?,
                files: files(view, &found),
                below: view.summaries(&below)?,
                omitted,
                dependants: view.summaries(&dependants)?,
                alternatives: alternatives(view, &found)?,
                output: log.and_then(|log| watched::tail(&log)),
                under: found
                    .node
                    .facts
                    .parent()
                    .map(|parent| under(view, parent))
                    .transpose()?
                    .flatten(),
                statement: found.record.statement(),
                fields,
            })
        })
    }
}

/// Returns the name and title of the record that another is filed under.
fn under(view: &View<'_, '_>, parent: &Id) -> Result<Option<String>> {
    let summary = view.graph.node(parent)?.map(|_| view.summary(parent)).transpose()?;
    Ok(summary
        .map(|parent| format!("{}  {}", parent.name(), crate::text::line(&parent.title, 120))))
}

fn below(view: &View<'_, '_>, id: &Id) -> Result<(Vec<Id>, BTreeMap<Kind, usize>)> {
    let scope = Scope::under(view, id)?;
    let is_intent = view.node(id)?.kind() == Kind::Intent;
    let (mut ids, mut omitted) = (Vec::new(), BTreeMap::new());
    for &kind in <Kind as strum::VariantArray>::VARIANTS {
        // An intent's lists also hold the findings of its claims, which are shown with those.
        if is_intent && matches!(kind, Kind::Evidence | Kind::CheckResult | Kind::Decision) {
            continue;
        }
        let mut first = scope.first(view, |s| s.holds(kind) && s.standing().is_pending(), FEW)?;
        first.extend(scope.first(
            view,
            |s| s.holds(kind) && !s.standing().is_pending(),
            FEW - first.len(),
        )?);
        let more = scope.count(|slot| slot.holds(kind)) - first.len();
        omitted.extend((more > 0).then_some((kind, more)));
        ids.extend(first);
    }
    Ok((ids, omitted))
}

fn files(view: &View<'_, '_>, found: &Found) -> Vec<FileState> {
    let state = |pin: &crate::model::Pin| {
        let state = match view.survey.borrow_mut().sight(view.graph.0, &pin.into()) {
            Sight::Unseen => "not on this machine",
            Sight::Gone => "missing",
            Sight::Unreadable => "unreadable",
            now if now.breaks(pin.into()) => "changed",
            Sight::Is(_) => "unchanged",
        };
        FileState { path: pin.path.clone(), state }
    };
    found.record.pins().into_iter().map(state).collect()
}

fn alternatives(view: &View<'_, '_>, found: &Found) -> Result<Vec<Alternative>> {
    let rows = found.node.facts.heads.iter().filter(|_| found.node.facts.conflict);
    let heads = rows.map(|&row| view.graph.history().at(row)).collect::<Result<Vec<_>, _>>()?;
    let sides: Vec<_> = heads.iter().map(fields_of).collect();
    let differs = |name: &&String| sides.iter().any(|side| side.get(*name) != sides[0].get(*name));
    let names: Vec<_> = sides.iter().flat_map(Fields::keys).filter(differs).collect();
    let alternative = |(head, side): (warrant_ledger::Version, &Fields)| Alternative {
        actor: head.actor,
        time: timestamp(head.time),
        why: head.why,
        fields: names.iter().map(|&name| (name.clone(), side.get(name).cloned().into())).collect(),
    };
    Ok(heads.into_iter().zip(&sides).map(alternative).collect())
}
