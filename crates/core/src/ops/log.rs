//! What was written, by whom and why, newest first.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_ledger::Version;

use super::merge::fields_of;
use super::scope::Scope;
use super::{Operation, timestamp};
use crate::graph::read_record;
use crate::model::{Fields, Record};
use crate::view::View;
use crate::{Result, Workspace};

/// How many changes of one transaction are given before the rest are counted.
const FEW: usize = 20;

/// Show the history of the ledger, or of one record and those filed under it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub id: Option<String>,
    /// How many transactions to give. `None` gives all.
    pub limit: Option<usize>,
    /// Leave out what is filed under the record.
    #[serde(default)]
    pub own: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LoggedTransaction {
    pub id: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub actor: String,
    pub changes: Vec<LoggedChange>,
    /// How many more changes it has.
    pub omitted: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LoggedChange {
    pub id: String,
    /// The name that its users know it by.
    pub name: String,
    pub kind: String,
    pub title: String,
    /// Whether it replaces an earlier version.
    pub revision: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Difference {
    pub field: String,
    pub from: Value,
    pub to: Value,
}

impl Operation for Log {
    type Reply = Vec<LoggedTransaction>;

    fn run(self, workspace: &mut Workspace) -> Result<Self::Reply> {
        let limit = self.limit.unwrap_or(usize::MAX);
        workspace.read(|view| {
            let history = view.graph.history();
            let mut groups: Vec<(Vec<Version>, usize)> = Vec::new();
            if let Some(name) = &self.id {
                let id = view.resolve(name)?;
                let below = Scope::under(view, &id)?;
                let mut ids = if self.own { Vec::new() } else { below.newest(view, limit)? };
                ids.push(id);
                let mut versions = Vec::new();
                for id in ids {
                    versions.extend(history.of(id.as_str())?);
                }
                versions.sort_by_key(|version| std::cmp::Reverse(version.time));
                let together = versions.chunk_by(|a, b| a.transaction == b.transaction).take(limit);
                groups.extend(
                    together.map(|all| (all.iter().rev().take(FEW).cloned().collect(), all.len())),
                );
            } else {
                for entry in history.entries(limit)? {
                    let total = entry.rows.clone().count();
                    groups.push((history.from(entry.rows.start, total.min(FEW))?, total));
                }
            }
            let logged = |(versions, total): (Vec<Version>, usize)| {
                Ok(LoggedTransaction {
                    id: versions[0].transaction.clone(),
                    time: timestamp(versions[0].time),
                    actor: versions[0].actor.clone(),
                    changes: versions
                        .iter()
                        .map(|version| logged(view, version))
                        .collect::<Result<_>>()?,
                    omitted: total - versions.len(),
                })
            };
            groups.into_iter().filter(|group| !group.0.is_empty()).map(logged).collect()
        })
    }
}

impl Workspace {
    pub fn has_transaction(&mut self, id: &str) -> Result<bool> {
        self.read(|view| Ok(view.graph.history().fingerprint(id)?.is_some()))
    }
}

/// Returns how a version differs from the one that it replaces.
pub(super) fn differences(view: &View<'_, '_>, version: &Version) -> Result<Vec<Difference>> {
    let replaced = version
        .revises
        .last()
        .map(|replaced| view.graph.history().in_transaction(&version.record, replaced));
    let old = replaced.transpose()?.flatten();
    Ok(old.map(|old| between(&fields_of(&old), &fields_of(version))).unwrap_or_default())
}

pub(super) fn between(old: &Fields, new: &Fields) -> Vec<Difference> {
    let fields = new.keys().chain(old.keys().filter(|field| !new.contains_key(*field)));
    let differs = |field: &&String| {
        old.get(*field) != new.get(*field)
            && !matches!(field.as_str(), "origin" | "made_for" | "filed")
    };
    let difference = |field: &String| {
        let (from, to) = (old.get(field).cloned().into(), new.get(field).cloned().into());
        Difference { field: field.clone(), from, to }
    };
    fields.filter(differs).map(difference).collect()
}

fn logged(view: &View<'_, '_>, version: &Version) -> Result<LoggedChange> {
    let title = match (read_record(version), version.record.parse()) {
        (Ok(Record::Decision(decision)), Ok(id)) => {
            let own = view.summary(&id)?;
            let mark = if own.unprotected { " (unprotected key)" } else { "" };
            format!("{}{mark} {}", view.name(&decision.subject)?, own.title)
        }
        (Ok(Record::Link(_)), Ok(id)) => view.summary(&id)?.title,
        (record, _) => record.map(|record| record.title().to_owned()).unwrap_or_default(),
    };
    Ok(LoggedChange {
        id: version.record.clone(),
        name: version.record.parse().map_or(Ok(version.record.clone()), |id| view.name(&id))?,
        kind: version.kind.clone(),
        title,
        revision: !version.revises.is_empty(),
        why: version.why.clone(),
        differences: differences(view, version)?,
    })
}
