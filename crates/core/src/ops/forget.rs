//! Removing a secret or a personal detail: the only rewrite of the ledger.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use warrant_ledger::{Change, Depth};

use super::check::damage;
use super::commit::{change, commit, fresh_id};
use super::write::read;
use super::{Operation, input};
use crate::files::{Git, Local};
use crate::model::{Form, Id, Kind, Tombstone};
use crate::{Error, Result, Workspace};

/// What stands where text was forgotten.
pub const FORGOTTEN: &str = "[forgotten]";
const SHORTEST: usize = 4;

/// Erase text from every version, and leave a tombstone. Links and stances stay.
#[derive(Clone, Debug, Default)]
pub struct Forget {
    /// A record, to erase all of its text; or the file of a lost transaction, to give it up.
    pub id: Option<String>,
    /// Erase just this text: from that record, or without one from the whole ledger.
    pub text: Option<String>,
    pub why: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Forgotten {
    /// The tombstone.
    pub id: Id,
    pub records: Vec<Id>,
    /// The files that were rewritten, from the workspace's root.
    pub files: Vec<String>,
    /// Whether git's index or history holds those files, and so may still hold the text.
    pub in_git: bool,
}

impl Operation for Forget {
    type Reply = Forgotten;

    fn run(self, workspace: &mut Workspace) -> Result<Forgotten> {
        input::prose(&self.why).map_err(|error| error.within("why"))?;
        let text = self.text.as_deref();
        if text.is_some_and(|text| text.chars().count() < SHORTEST || FORGOTTEN.contains(text)) {
            let hint = format!("give at least {SHORTEST} characters");
            return Err(Error::refused("that text is too short to forget safely", hint));
        }
        if text.is_some_and(|text| self.why.contains(text)) {
            return Err(Error::refused(
                "the reason holds the text itself",
                "give one that does not",
            ));
        }
        let mut visit = workspace.visit();
        let lost = visit.read(Depth::Everything, |view| {
            view.writable()?;
            view.graph.history().set_departures(true)?;
            let is_named = |file: &str| {
                self.id.as_deref().is_some_and(|id| id.contains('/') && file.contains(id))
            };
            Ok(damage(view)?
                .into_iter()
                .find(|f| f.code == "lost_transaction" && is_named(&f.subject)))
        })?;
        let (id, records, transactions) = visit.locked(|mut writing| {
            let (view, mut edited, mut records) = (writing.view(), Vec::new(), BTreeSet::new());
            let named = self
                .id
                .as_deref()
                .filter(|_| lost.is_none())
                .map(|name| view.resolve(name))
                .transpose()?;
            let versions = match (&named, text) {
                (Some(id), _) => view.graph.history().of(id.as_str())?,
                (None, Some(text)) => {
                    let in_json = Value::from(text).to_string();
                    view.graph.history().containing(text, &in_json[1..in_json.len() - 1])?
                }
                (None, None) => Vec::new(),
            };
            for id in versions.iter().map(|version| &version.transaction).collect::<BTreeSet<_>>() {
                let old = writing.writer.ledger().read(id)?;
                let mut new = old.clone();
                if let (None, Some(text)) = (&named, text) {
                    new.actor = new.actor.replace(text, FORGOTTEN);
                }
                for (change, before) in new.changes.iter_mut().zip(&old.changes) {
                    if named.as_ref().is_none_or(|id| id.as_str() == change.id) {
                        erase(change, text)?;
                    }
                    if change != before || new.actor != old.actor {
                        records.extend(change.id.parse::<Id>());
                    }
                }
                edited.extend((new != old).then_some(new));
            }
            let mut transactions: Vec<_> = edited.iter().map(|new| new.id.clone()).collect();
            let stem = |file: &str| {
                Some(file.strip_prefix(".warrant/ledger/")?.strip_suffix(".json")?.to_owned())
            };
            transactions.extend(lost.and_then(|finding| stem(&finding.subject)));
            if transactions.is_empty() {
                let hint = "give a record's id, or `--text` exactly as it was written";
                return Err(Error::refused("the ledger holds nothing of that to forget", hint));
            }
            let (id, records) = (fresh_id(&view, Kind::Tombstone)?, Vec::from_iter(records));
            let mark = Tombstone {
                why: self.why.clone(),
                records: records.clone(),
                transactions: transactions.clone(),
                ..Tombstone::default()
            };
            commit(&mut writing, vec![change(&id, &mark.into(), Vec::new())], &[])?;
            writing.writer.rewrite(edited)?;
            Ok((id, records, transactions))
        })?;
        let root = &workspace.root;
        Local::logs(root).clear();
        Local::manifests(root).clear();
        let files: Vec<_> =
            transactions.iter().map(|id| format!(".warrant/ledger/{id}.json")).collect();
        let in_git = Git::at(root).is_some_and(|git| git.holds(&files).unwrap_or(true));
        Ok(Forgotten { id, records, files, in_git })
    }
}

/// Erases one text from a change, or all of its text.
fn erase(change: &mut Change, text: Option<&str>) -> Result<()> {
    let kind = change.kind.parse::<Kind>().ok();
    let blank = |old: &str| text.map_or(FORGOTTEN.to_owned(), |text| old.replace(text, FORGOTTEN));
    let before = change.fields.clone();
    change.why = change.why.as_deref().map(blank);
    for (name, value) in &mut change.fields {
        match (name.as_str(), kind.and_then(|kind| kind.field(name)).map(|field| field.form)) {
            (_, Some(Form::Link(..) | Form::Links(..) | Form::Choice(_) | Form::Seconds))
            | ("millis" | "log" | "code" | "transactions", _)
            | ("check", Some(Form::Data)) => {}
            (_, Some(Form::Paths | Form::Pins)) if text.is_none() => {}
            (_, Some(Form::Pins)) => {
                let paths = value
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .filter_map(|pin| pin.get_mut("path"));
                paths.for_each(|path| rewrite(path, &blank, false));
            }
            ("origin", _) => {
                for part in ["prose", "rest"] {
                    match (value.get_mut(part), text) {
                        (Some(part), Some(_)) => rewrite(part, &blank, true),
                        (Some(part), None) => *part = serde_json::json!({ "forgotten": FORGOTTEN }),
                        (None, _) => {}
                    }
                }
            }
            ("values", _) if text.is_none() => *value = serde_json::json!({}),
            _ => rewrite(value, &blank, text.is_some()),
        }
    }
    // Even a short hash of a field would let someone test guesses at what it held.
    let changed: Vec<_> =
        before.keys().filter(|&name| before.get(name) != change.fields.get(name)).collect();
    let seen =
        change.fields.get_mut("origin").and_then(|origin| origin.get_mut("seen")?.as_object_mut());
    if let Some(seen) = seen {
        seen.retain(|name, _| !changed.contains(&name));
    }
    kind.filter(|_| !changed.is_empty())
        .map(|kind| read(kind, change.fields.clone()))
        .transpose()
        .map(drop)
}

fn rewrite(value: &mut Value, blank: &dyn Fn(&str) -> String, keys_too: bool) {
    match value {
        Value::String(text) => *text = blank(text),
        Value::Number(number) if keys_too && blank(&number.to_string()) != number.to_string() => {
            *value = FORGOTTEN.into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, blank, keys_too)),
        Value::Object(map) => {
            map.values_mut().for_each(|item| rewrite(item, blank, keys_too));
            if keys_too {
                *map = std::mem::take(map)
                    .into_iter()
                    .map(|(key, item)| (blank(&key), item))
                    .collect();
            }
        }
        _ => {}
    }
}
