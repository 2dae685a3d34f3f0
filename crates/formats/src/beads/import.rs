//! From beads' issues to intents and jobs.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::Serialize;
use warrant_core::model::{Fields, Id, Intent, Job, Kind, Origin, Record, Status};
use warrant_core::ops::Imported;
use warrant_core::{Result, Workspace, text};

use super::FORMAT;
use super::row::{BLOCKS, PARENT, Row};
use crate::lines::Lines;

/// The fields of ours that a row decides.
const MAPPED: &[&str] =
    &["title", "detail", "parent", "intent", "priority", "after", "related", "status", "outcome"];
/// The fields of a row that people wrote.
const PROSE: &[&str] = &["design", "acceptance_criteria", "notes", "labels", "comments"];

#[derive(Clone, Debug, Default, Serialize)]
pub struct BeadsImport {
    #[serde(flatten)]
    pub records: Imported,
    pub intents: usize,
    pub jobs: usize,
    /// Rows that beads had deleted.
    pub deleted: usize,
    /// Rows that are no issues, or older copies of another row.
    pub skipped: usize,
    /// Links to issues that neither the file nor the ledger has. They are kept for export.
    pub dangling: Vec<String>,
}

/// What the first reading learns of one issue.
struct Issue<'a> {
    line: (usize, &'a str),
    updated: Option<Timestamp>,
    deleted: bool,
    is_epic: bool,
    parent: Option<String>,
}

/// Every issue that the file has or names, as it will be in the ledger.
struct Known {
    records: HashMap<String, (Id, Kind)>,
    parents: HashMap<String, String>,
    root: Id,
    now: Timestamp,
}

pub(crate) fn import(workspace: &mut Workspace, lines: &Lines) -> Result<BeadsImport> {
    let mut account = BeadsImport::default();
    let (issues, linked) = survey(lines, &mut account)?;
    let mut records = HashMap::default();
    let names: Vec<_> =
        issues.keys().chain(linked.iter().filter(|name| !issues.contains_key(*name))).collect();
    // A record made here and exported comes back under its own id.
    let own: Vec<_> = names.iter().map(|name| name.parse::<Id>().unwrap_or_default()).collect();
    let foreign: Vec<_> = names.iter().map(|name| Id::imported(FORMAT, name)).collect();
    let (as_own, as_foreign) = (workspace.kinds_of(&own)?, workspace.kinds_of(&foreign)?);
    let parents: HashSet<_> =
        issues.values().filter(|issue| !issue.deleted).flat_map(|issue| &issue.parent).collect();
    for (at, name) in names.into_iter().enumerate() {
        let (id, here) = match as_own[at] {
            Some(Kind::Intent | Kind::Job) => (&own[at], as_own[at]),
            _ => (&foreign[at], as_foreign[at]),
        };
        let kind = match issues.get(name).filter(|issue| !issue.deleted) {
            Some(issue) if issue.is_epic || parents.contains(name) => Some(Kind::Intent),
            Some(_) => here.or(Some(Kind::Job)),
            None => here,
        };
        records.extend(kind.map(|kind| (name.clone(), (id.clone(), kind))));
    }
    let project = project(&issues);
    let parents = issues
        .iter()
        .filter_map(|(name, issue)| Some((name.clone(), issue.parent.clone()?)))
        .collect();
    let root = Id::imported(FORMAT, &format!("root of {project}"));
    let known = Known { records, parents, root, now: (workspace.caller.clock)() };

    let exported: HashMap<_, _> = match as_own.iter().any(Option::is_some) {
        true => super::export(workspace)?.into_iter().map(|row| (row["id"].clone(), row)).collect(),
        false => HashMap::default(),
    };
    let mut rows: Vec<_> =
        issues.iter().filter(|(name, _)| known.records.contains_key(*name)).collect();
    rows.sort_unstable_by_key(|(_, issue)| issue.line.0);
    let (mut wanted, mut needs_root, mut echoes) = (Vec::new(), false, 0);
    for (name, issue) in rows {
        let kind = known.records[name].1;
        *if kind == Kind::Intent { &mut account.intents } else { &mut account.jobs } +=
            usize::from(!issue.deleted);
        if !exported.is_empty()
            && exported.get(&name.as_str().into())
                == Some(&lines.parse(issue.line.0, issue.line.1)?)
        {
            echoes += 1;
            continue;
        }
        needs_root |= kind == Kind::Job && known.parent_of(name).is_none();
        wanted.push(issue.line);
    }
    account.dangling = linked
        .iter()
        .filter(|name| !known.records.contains_key(*name) && !issues.contains_key(*name))
        .cloned()
        .collect();
    account.dangling.sort_unstable();
    let root = needs_root.then(|| {
        // It is older than any issue, so that lists put the project's own epics before it.
        let updated = Some(Timestamp::UNIX_EPOCH);
        let origin = Some(Origin { format: FORMAT.into(), updated, ..Origin::default() });
        let title = format!("Issues outside any epic ({project})");
        (known.root.clone(), Record::from(Intent { title, origin, ..Intent::default() }))
    });
    account.records = workspace.import(MAPPED, wanted.len(), || {
        let rows =
            wanted.iter().map(|&(number, line)| Ok(known.record(lines.parse(number, line)?)));
        root.clone().map(Ok).into_iter().chain(rows)
    })?;
    account.records.unchanged += echoes;
    Ok(account)
}

/// Checks every row, and returns the issues and the names that their links lead to.
fn survey<'a>(
    lines: &'a Lines,
    account: &mut BeadsImport,
) -> Result<(HashMap<String, Issue<'a>>, HashSet<String>)> {
    let (mut issues, mut linked) = (HashMap::<String, Issue<'_>>::default(), HashSet::default());
    for (number, line) in lines.iter() {
        let fields: Fields = lines.parse(number, line)?;
        let row = Row(&fields);
        if row.text("_type").is_some_and(|kind| kind != "issue") {
            account.skipped += 1;
            continue;
        }
        if let Some(fault) = row.fault() {
            return Err(lines.refuse(number, fault, "mend that row, or export from beads again"));
        }
        let name = row.text("id").unwrap_or_default();
        let issue = Issue {
            line: (number, line),
            updated: row.time("updated_at"),
            deleted: row.is_deleted(),
            is_epic: row.text("issue_type") == Some("epic"),
            parent: row.links().find(|link| link.0 == PARENT).map(|link| link.1.to_owned()),
        };
        linked.extend(row.links().filter(|_| !issue.deleted).map(|link| link.1.to_owned()));
        // A line-wise merge leaves an issue twice. The later update holds.
        let other = issues.get(name);
        account.skipped += usize::from(other.is_some());
        if other.is_none_or(|other| other.updated <= issue.updated) {
            issues.insert(name.to_owned(), issue);
        }
    }
    account.deleted = issues.values().filter(|issue| issue.deleted).count();
    Ok((issues, linked))
}

/// Returns the first word of most ids, which tells one project's issues from another's.
fn project(issues: &HashMap<String, Issue<'_>>) -> String {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    for name in issues.keys() {
        *counts.entry(name.split_once('-').map_or(FORMAT, |parts| parts.0)).or_default() += 1;
    }
    let most = counts.into_iter().max_by_key(|&(prefix, count)| (count, prefix));
    text::line(most.map_or(FORMAT, |most| most.0), 60)
}

impl Known {
    fn parent_of(&self, name: &str) -> Option<Id> {
        let (id, kind) = self.records.get(self.parents.get(name)?)?;
        (*kind == Kind::Intent).then(|| id.clone())
    }

    fn is_below(&self, name: &str, top: &str) -> bool {
        let above =
            std::iter::successors(self.parents.get(name), |parent| self.parents.get(*parent));
        let mut seen = foldhash::HashSet::default();
        above.take_while(|parent| seen.insert(*parent)).any(|parent| parent == top)
    }

    fn record(&self, mut fields: Fields) -> (Id, Record) {
        let row = Row(&fields);
        let name = row.text("id").unwrap_or_default().to_owned();
        let (id, kind) = self.records[&name].clone();
        let (mut after, mut related) = (Vec::new(), Vec::new());
        for (link, target) in row
            .links()
            .filter(|link| link.0 != PARENT || self.parents.get(&name).is_none_or(|p| p != link.1))
        {
            let Some((other, other_kind)) = self.records.get(target) else { continue };
            // An epic ends after its own issues anyway, and waiting for them would stop them.
            let is_implied = (kind == Kind::Intent && self.is_below(target, &name))
                || (*other_kind == Kind::Intent && self.is_below(&name, target));
            let list = if link == BLOCKS && !is_implied { &mut after } else { &mut related };
            if !list.contains(other) {
                list.push(other.clone());
            }
        }
        let (priority, parent) = (row.priority(), self.parent_of(&name));
        let (created, updated) = (row.time("created_at"), row.time("updated_at"));
        let (status, outcome) = match row.is_deleted() {
            true => (Status::Dropped, Some("deleted in beads".to_owned())),
            false => (row.status(self.now), row.text("close_reason").map(str::to_owned)),
        };
        let title = row.text("title").unwrap_or("(deleted)").to_owned();
        let detail = row.text("description").map(str::to_owned);
        fields.retain(|field, _| {
            !(field == "id" || field == "title" || (field == "description" && detail.is_some()))
        });
        let (prose, rest) =
            fields.into_iter().partition(|(field, _)| PROSE.contains(&field.as_str()));
        let origin = Some(Origin {
            format: FORMAT.into(),
            id: Some(name),
            created,
            updated,
            prose,
            rest,
            ..Origin::default()
        });
        let record = if kind == Kind::Intent {
            Intent {
                title,
                detail,
                parent,
                priority,
                after,
                related,
                status,
                outcome,
                origin,
                ..Intent::default()
            }
            .into()
        } else {
            let intent = parent.unwrap_or_else(|| self.root.clone());
            Job {
                title,
                detail,
                intent,
                priority,
                after,
                related,
                status,
                outcome,
                origin,
                ..Job::default()
            }
            .into()
        };
        (id, record)
    }
}
