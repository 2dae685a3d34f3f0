//! The present fields of a record that is about to be revised, also when revisions conflict.

use foldhash::{HashMap, HashSet};
use warrant_ledger::{Version, heads};

use crate::model::{Fields, Id, Kind};
use crate::view::View;
use crate::{Error, Result};

/// What a revision starts from.
pub(super) struct Base {
    pub kind: Kind,
    pub fields: Fields,
    /// The transactions that it replaces.
    pub revises: Vec<String>,
    pub conflict: bool,
    /// Fields that concurrent revisions set differently. A revision must choose each.
    pub disputed: Vec<String>,
}

impl Base {
    /// Combines concurrent revisions field by field. The one numbered `keep` decides where they
    /// disagree.
    pub fn of(view: &View<'_, '_>, id: &Id, keep: Option<usize>) -> Result<Self> {
        let found = view.get(id)?;
        if found.node.facts.heads.len() == 1 && keep.is_none() {
            let (fields, revises) = (fields_of(&found.version), vec![found.version.transaction]);
            return Ok(Self {
                kind: found.node.kind(),
                fields,
                revises,
                conflict: false,
                disputed: vec![],
            });
        }
        let versions = view.graph.history().of(id.as_str())?;
        let heads = heads(&versions);
        let sides: Vec<_> = heads.iter().map(|head| fields_of(head)).collect();
        let kept = keep.map(|number| chosen(&heads, number)).transpose()?;
        let ancestor = common_ancestor(&versions, &heads).map(fields_of);
        let mut fields = fields_of(&found.version);
        let mut disputed = Vec::new();
        let mut names: Vec<_> = sides.iter().flat_map(Fields::keys).collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            let is_new = |value: &_| ancestor.as_ref().is_none_or(|old| old.get(name) != *value);
            let mut values: Vec<_> =
                sides.iter().map(|side| side.get(name)).filter(is_new).collect();
            values.dedup();
            let value = match (&values[..], kept) {
                ([], _) => continue,
                ([agreed], _) => *agreed,
                (_, Some(side)) => sides[side].get(name),
                (_, None) => {
                    disputed.push(name.clone());
                    continue;
                }
            };
            match value {
                Some(value) => fields.insert(name.clone(), value.clone()),
                None => fields.shift_remove(name),
            };
        }
        // One side finished the job, and the other gave it a check that has yet to pass.
        let checks = &found.node.facts.checks;
        if found.node.kind() == Kind::Job
            && fields.contains_key("check")
            && checks.iter().any(|c| *c != checks[0])
        {
            let is_done = fields.get("status").is_some_and(|status| status == "done");
            fields.retain(|name, _| {
                !(is_done && matches!(name.as_str(), "status" | "outcome" | "late"))
            });
        }
        let revises = heads.iter().map(|head| head.transaction.clone()).collect();
        Ok(Self {
            kind: found.node.kind(),
            fields,
            revises,
            conflict: found.node.facts.conflict,
            disputed,
        })
    }

    /// Refuses a revision that leaves a disputed field unchosen.
    pub fn expect_settled(&self, id: &Id, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        let open: Vec<_> =
            self.disputed.iter().map(String::as_str).filter(|f| !is_chosen(f)).collect();
        if open.is_empty() {
            return Ok(());
        }
        Err(Error::refused(
            format!("concurrent revisions of {id} disagree on: {}", open.join(", ")),
            format!(
                "`warrant show {id}` numbers them; then `warrant resolve {id} --keep N --why TEXT`"
            ),
        ))
    }
}

pub(super) fn fields_of(version: &Version) -> Fields {
    serde_json::from_str(&version.fields).unwrap_or_default()
}

fn chosen(heads: &[&Version], number: usize) -> Result<usize> {
    let place = Some(number).filter(|n| (1..=heads.len()).contains(n));
    place.map(|number| number - 1).ok_or_else(|| {
        let hint = format!("give a number from 1 to {}, as `warrant show` lists them", heads.len());
        Error::refused("keep: there is no such revision", hint)
    })
}

/// Returns the latest version that every head descends from.
fn common_ancestor<'a>(versions: &'a [Version], heads: &[&'a Version]) -> Option<&'a Version> {
    let by_id: HashMap<_, _> = versions.iter().map(|v| (&v.transaction, v)).collect();
    let ancestors = |head: &&'a Version| {
        let (mut seen, mut pending) = (HashSet::default(), head.revises.iter().collect::<Vec<_>>());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(by_id.get(id).into_iter().flat_map(|version| &version.revises));
            }
        }
        seen
    };
    let all: Vec<_> = heads.iter().map(ancestors).collect();
    versions.iter().rev().find(|version| all.iter().all(|set| set.contains(&version.transaction)))
}
