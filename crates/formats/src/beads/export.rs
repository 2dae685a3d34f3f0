//! From intents and jobs to beads' issues. What was imported and not changed goes back as it came.

use foldhash::HashMap;
use serde_json::{Value, json};
use warrant_core::model::{Fields, Id, Kind, Record, Role, Status};
use warrant_core::ops::Stored;
use warrant_core::{Result, Workspace};

use super::FORMAT;
use super::row::{BLOCKS, PARENT, PRIORITIES, RELATED, Row, link};

pub(crate) fn export(workspace: &mut Workspace) -> Result<Vec<Fields>> {
    let now = (workspace.caller.clock)();
    let mut all = workspace.records(&[Kind::Intent, Kind::Job])?;
    // The intent that an import made for parentless issues is no issue itself.
    all.retain(|stored| {
        stored.record.origin().is_none_or(|origin| origin.format != FORMAT || origin.id.is_some())
    });
    let names: HashMap<_, _> = all.iter().map(|stored| (&stored.id, name(stored))).collect();
    let ids = names.iter().map(|(&id, &name)| (name, id)).collect();
    let exporter = Exporter { names, ids, now };
    Ok(all.iter().filter_map(|stored| exporter.row(stored)).collect())
}

fn name(stored: &Stored) -> &str {
    let origin = stored.record.origin().filter(|origin| origin.format == FORMAT);
    origin.and_then(|origin| origin.id.as_deref()).unwrap_or(stored.id.as_str())
}

struct Exporter<'a> {
    names: HashMap<&'a Id, &'a str>,
    ids: HashMap<&'a str, &'a Id>,
    now: jiff::Timestamp,
}

impl Exporter<'_> {
    fn row(&self, stored: &Stored) -> Option<Fields> {
        let (detail, status, outcome, issue_type) = match &stored.record {
            Record::Intent(intent) => (&intent.detail, intent.status, &intent.outcome, "epic"),
            Record::Job(job) => (&job.detail, job.status, &job.outcome, "task"),
            _ => return None,
        };
        let origin = stored.record.origin().filter(|origin| origin.format == FORMAT);
        let mut row = Fields::new();
        row.insert("id".into(), name(stored).into());
        row.insert("title".into(), stored.record.title().into());
        row.extend(
            origin
                .into_iter()
                .flat_map(|origin| origin.prose.clone().into_iter().chain(origin.rest.clone())),
        );
        row.extend(detail.iter().map(|detail| ("description".into(), detail.as_str().into())));
        // An origin whose text was forgotten is as good as none.
        let is_native = origin.is_none() || row.shift_remove("forgotten").is_some();
        let was = Row(&row);
        let old_status = if was.is_deleted() { Status::Dropped } else { was.status(self.now) };
        let old_priority = was.priority().unwrap_or(stored.priority);
        let mut set = |name: &str, value: Option<Value>| match value {
            Some(value) => drop(row.insert(name.into(), value)),
            None => drop(row.shift_remove(name)),
        };
        if is_native || old_status != status {
            let word = match status {
                Status::Open => "open",
                Status::Started => "in_progress",
                Status::Blocked => "blocked",
                Status::Paused => "deferred",
                Status::Dropped | Status::Done => "closed",
            };
            set("status", Some(word.into()));
            set("closed_at", (word == "closed").then(|| json!(stored.updated)));
            set("close_reason", outcome.clone().filter(|_| word == "closed").map(Into::into));
        }
        if is_native || old_priority != stored.priority {
            set(
                "priority",
                PRIORITIES.iter().position(|&level| level == stored.priority).map(Into::into),
            );
        }
        if is_native {
            set("issue_type", Some(issue_type.into()));
            set("created_at", Some(json!(stored.created)));
        }
        if is_native || !stored.changed.is_empty() {
            set("updated_at", Some(json!(stored.updated)));
        }
        self.relink(stored, &mut row);
        Some(row)
    }

    /// Keeps the row's links that still hold or that mean nothing here, and adds those made here.
    fn relink(&self, stored: &Stored, row: &mut Fields) {
        let ours = stored.record.links();
        let old = row.get("dependencies").and_then(Value::as_array).cloned().unwrap_or_default();
        let stands_for = |old: &Value, (role, id): &(Role, Id)| {
            link(old).is_some_and(|(kind, target)| {
                self.ids.get(target) == Some(&id)
                    && (*role == Role::Related || kind == link_type(*role))
            })
        };
        let is_foreign =
            |old: &Value| link(old).is_none_or(|(_, target)| !self.ids.contains_key(target));
        let mut links: Vec<_> = old
            .iter()
            .filter(|old| is_foreign(old) || ours.iter().any(|l| stands_for(old, l)))
            .cloned()
            .collect();
        for new in ours.iter().filter(|new| !old.iter().any(|old| stands_for(old, new))) {
            links.extend(self.names.get(&new.1).map(|target| {
                json!({"issue_id": name(stored), "depends_on_id": target, "type": link_type(new.0), "created_at": stored.updated})
            }));
        }
        if links != old {
            row.insert("dependencies".into(), links.into());
        }
    }
}

fn link_type(role: Role) -> &'static str {
    match role {
        Role::Parent => PARENT,
        Role::After => BLOCKS,
        _ => RELATED,
    }
}
