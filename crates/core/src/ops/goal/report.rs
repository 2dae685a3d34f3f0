//! What has changed in an intent and why, and what that leaves open.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Heard, open_feedback};
use crate::graph::{Flag, Slot};
use crate::model::{ActionStatus, Id, Kind};
use crate::ops::alignment::{Alignment, alignment};
use crate::ops::drift::{Reach, Warning, warnings};
use crate::ops::log::{Difference, differences};
use crate::ops::merge::fields_of;
use crate::ops::reasons::progress_of;
use crate::ops::scope::Scope;
use crate::ops::{Operation, timestamp};
use crate::view::{Summary, View};
use crate::{Result, Workspace};

/// Report on an intent.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportIntent {
    pub id: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct IntentReport {
    #[serde(flatten)]
    pub record: Summary,
    pub action_status: Option<ActionStatus>,
    pub progress: String,
    pub alignment: Vec<Alignment>,
    /// Its criteria and sub-intents as they stand, those given up too.
    pub parts: Vec<Summary>,
    /// The versions of it and of its criteria, and the decisions on it, oldest first.
    pub history: Vec<Revision>,
    /// Its jobs, parts and criteria that were made for an earlier text, finished or not.
    pub made_for_old_text: Vec<Summary>,
    /// What no revision has answered.
    pub feedback: Vec<Heard>,
    /// Those with an answer too.
    pub drift: Vec<Warning>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Revision {
    pub id: Id,
    pub kind: Kind,
    /// What the record said then.
    pub title: String,
    pub transaction: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub actor: String,
    /// Whether it replaces an earlier version.
    pub revision: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    pub differences: Vec<Difference>,
    /// The feedback that it answers.
    pub answers: Vec<Summary>,
}

impl Operation for ReportIntent {
    type Reply = IntentReport;

    fn run(self, workspace: &mut Workspace) -> Result<IntentReport> {
        workspace.read(|view| {
            let id = view.resolve_as(&self.id, &[Kind::Intent])?;
            let scope = Scope::refreshed(view, Some(&id))?;
            let (found, below) = (view.get(&id)?, Scope::under(view, &id)?);
            let is_told = |slot: Slot| {
                slot.is_criterion() || (slot.holds(Kind::Decision) && slot.has(Flag::Leading))
            };
            let mut history = Vec::new();
            for id in [vec![id.clone()], below.first(view, is_told, usize::MAX)?].concat() {
                history.extend(revisions(view, &id)?);
            }
            history.sort_by_key(|revision| revision.time);
            let is_made = |slot: Slot| {
                slot.is_criterion()
                    || (slot.kind().is_some_and(Kind::is_work) && !slot.is_given_up())
            };
            let mut old = below.first(view, is_made, usize::MAX)?;
            old.retain(|id| view.node(id).is_ok_and(|node| !node.is_for_text_of(&found.node)));
            let is_part = |slot: Slot| slot.is_criterion() || slot.holds(Kind::Intent);
            Ok(IntentReport {
                parts: view.summaries(&view.graph.filed(&id, is_part)?)?,
                record: view.sum_up(&found),
                action_status: found.node.action_status(),
                progress: progress_of(&found.node, &below),
                alignment: alignment(view, &found.node)?,
                history,
                made_for_old_text: view.summaries(&old)?,
                feedback: open_feedback(view, &scope)?,
                drift: warnings(view, &scope, Reach::All)?.warnings,
            })
        })
    }
}

fn revisions(view: &View<'_, '_>, id: &Id) -> Result<Vec<Revision>> {
    let (now, mut all) = (view.summary(id)?, Vec::new());
    for version in view.graph.history().of(id.as_str())? {
        let mut differences = differences(view, &version)?;
        let cited = differences.extract_if(.., |change| change.field == "feedback").next();
        let answers = cited.iter().flat_map(|Difference { from, to, .. }| {
            let is_new =
                |id: &&serde_json::Value| !from.as_array().is_some_and(|old| old.contains(id));
            to.as_array()
                .into_iter()
                .flatten()
                .filter(is_new)
                .filter_map(|id| id.as_str()?.parse().ok())
        });
        let answers: Vec<Id> = answers.filter(|id| view.node(id).is_ok()).collect();
        let title = match (now.kind, fields_of(&version).get(now.kind.title_field().name)) {
            (Kind::Decision, _) => format!("{} [{}]", now.title, now.standing),
            (_, title) => title.and_then(|title| title.as_str()).unwrap_or_default().to_owned(),
        };
        all.push(Revision {
            id: id.clone(),
            kind: now.kind,
            title,
            time: timestamp(version.time),
            revision: !version.revises.is_empty(),
            transaction: version.transaction,
            actor: version.actor,
            why: version.why,
            differences,
            answers: view.summaries(&answers)?,
        });
    }
    Ok(all)
}
