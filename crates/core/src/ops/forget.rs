//! Removing a secret or a personal detail: the only rewrite of the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use warrant_ledger::{Change, Depth, Transaction, Version, write_atomically};

use super::audit::{damage, file_of, transaction_in};
use super::commit::{change, fresh_id};
use super::merge::fields_of;
use super::{Operation, input};
use crate::files::{Git, Local};
use crate::model::read;
use crate::model::{FORGOTTEN, Fields, Form, Id, Kind, Tombstone};
use crate::view::View;
use crate::workspace::Writing;
use crate::{Error, Result, Workspace};

const SHORTEST: usize = 4;

/// Erase text from every version, and leave a tombstone. No standing changes.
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
    /// Whether a database has the ledger. Its logs and backups, and other machines, may still hold it.
    pub in_database: bool,
    /// The runs whose journals hold the text that was named.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<String>,
    /// Files that still hold the text: in another letter case, in an id or a signature, because
    /// they are damaged, or because an import kept them and they are no text.
    pub remaining: Vec<String>,
}

impl Operation for Forget {
    type Reply = Forgotten;

    fn run(self, workspace: &mut Workspace) -> Result<Forgotten> {
        self.expect_safe()?;
        let mut visit = workspace.visit();
        let lost = visit.read(Depth::Everything, |view| self.lost_transaction(view))?;
        let kept = self.text.as_deref().filter(|_| self.id.is_none());
        let kept = kept.map(|text| erase_kept(visit.root, text)).transpose()?.unwrap_or_default();
        let (id, tombstone) = visit.write_alone(|mut writing| {
            let (edited, records) =
                if lost.is_some() { Default::default() } else { self.edit(&writing)? };
            let transactions: Vec<_> =
                edited.iter().map(|new| new.id.clone()).chain(lost.clone()).collect();
            if transactions.is_empty() && kept.is_empty() {
                let hint = "give a record's id, or `--text` exactly as it was written";
                return Err(Error::refused("the ledger holds nothing of that to forget", hint));
            }
            let id = fresh_id(&writing.view(), Kind::Tombstone)?;
            let tombstone =
                Tombstone { why: self.why.clone(), records, transactions, ..Tombstone::default() };
            writing.stage(vec![change(&id, &tombstone.clone().into(), Vec::new())])?;
            writing.writer.rewrite(edited)?;
            Ok((id, tombstone))
        })?;
        let root = &workspace.root;
        Local::logs(root).clear();
        Local::manifests(root).clear();
        let files: Vec<_> =
            tombstone.transactions.iter().map(|id| file_of(id)).chain(kept).collect();
        let in_git = Git::at(root).is_some_and(|git| git.holds(&files).unwrap_or(true));
        let remaining = self
            .text
            .as_deref()
            .map(|text| holding(workspace, text))
            .transpose()?
            .unwrap_or_default();
        let in_database = workspace.store.is_some();
        let sweep =
            |(store, text): (&warrant_store::Store, &String)| store.sweep("call/", &in_json(text));
        let runs =
            workspace.store().zip(self.text.as_ref()).map(sweep).transpose()?.unwrap_or_default();
        Ok(Forgotten {
            id,
            records: tombstone.records,
            files,
            in_git,
            in_database,
            runs,
            remaining,
        })
    }
}

impl Forget {
    fn expect_safe(&self) -> Result<()> {
        input::prose(&self.why).map_err(|error| error.within("why"))?;
        match self.text.as_deref() {
            Some(text) if text.chars().count() < SHORTEST || FORGOTTEN.contains(text) => {
                let hint = format!("give at least {SHORTEST} characters");
                Err(Error::refused("that text is too short to forget safely", hint))
            }
            Some(text) if self.why.contains(text) => {
                Err(Error::refused("the reason holds the text itself", "give one that does not"))
            }
            _ => Ok(()),
        }
    }

    /// Returns the lost transaction whose file was named, if one was.
    fn lost_transaction(&self, view: &View<'_, '_>) -> Result<Option<String>> {
        let Some(file) = self.id.as_deref().filter(|id| id.contains('/')) else { return Ok(None) };
        warrant_ledger::History(view.writable()?).set_departures(true)?;
        let lost = damage(view)?
            .into_iter()
            .find(|f| f.code == "lost_transaction" && f.subject.contains(file));
        Ok(lost.and_then(|lost| transaction_in(&lost.subject).map(str::to_owned)))
    }

    /// Returns the transactions as they are to be, and the records that lose text in them.
    fn edit(&self, writing: &Writing<'_, '_>) -> Result<(Vec<Transaction>, Vec<Id>)> {
        let (view, text) = (writing.view(), self.text.as_deref());
        let history = view.graph.history();
        let named = self.id.as_deref().map(|name| view.resolve(name)).transpose()?;
        let mut versions = match (&named, text) {
            (Some(id), _) => history.of(id.as_str())?,
            (None, Some(text)) => history.containing(text, &in_json(text))?,
            (None, None) => Vec::new(),
        };
        // Results name their check by its digest, and must go on belonging to it.
        let digests: BTreeMap<_, _> = versions.iter().filter_map(|v| new_digest(v, text)).collect();
        for old in digests.keys() {
            versions.extend(history.containing(old, old)?);
        }
        let (mut edited, mut records) = (Vec::new(), BTreeSet::new());
        let is_meant = |record: &str| named.as_ref().is_none_or(|id| id.as_str() == record);
        for id in versions.iter().map(|version| &version.transaction).collect::<BTreeSet<_>>() {
            let old = writing.writer.ledger().read(id)?;
            let mut new = old.clone();
            if let (None, Some(text)) = (&named, text) {
                new.actor = new.actor.replace(text, FORGOTTEN);
            }
            for (change, before) in new.changes.iter_mut().zip(&old.changes) {
                if is_meant(&change.id) {
                    erase(change, text)?;
                }
                if change != before || new.actor != old.actor {
                    records.extend(change.id.parse::<Id>());
                }
                let subject = change.fields.get("subject").and_then(Value::as_str);
                let digest = change.fields.get("check").and_then(|old| digests.get(old.as_str()?));
                if let Some(digest) = digest.filter(|_| subject.is_some_and(is_meant)) {
                    change.fields["check"] = digest.as_str().into();
                }
            }
            edited.extend((new != old).then_some(new));
        }
        Ok((edited, records.into_iter().collect()))
    }
}

/// Erases a text from the text files that imports have kept, and returns those that held it.
fn erase_kept(root: &Path, text: &str) -> Result<Vec<String>> {
    let mut erased = Vec::new();
    for (name, file) in files_in(root, ".warrant/kept") {
        if let Some(old) = fs::read_to_string(&file).ok().filter(|old| old.contains(text)) {
            write_atomically(&file, old.replace(text, FORGOTTEN).as_bytes())?;
            erased.push(name);
        }
    }
    Ok(erased)
}

/// Returns the plain files below a folder, each with its name from the root.
fn files_in(root: &Path, folder: &str) -> impl Iterator<Item = (String, PathBuf)> {
    let all = walkdir::WalkDir::new(root.join(folder)).follow_root_links(false).sort_by_file_name();
    all.into_iter().flatten().filter(|file| file.file_type().is_file()).filter_map(move |file| {
        Some((file.path().strip_prefix(root).ok()?.display().to_string(), file.into_path()))
    })
}

fn in_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Returns the digest of a version's check before and after erasing, if that changes it.
fn new_digest(version: &Version, text: Option<&str>) -> Option<(String, String)> {
    let digest =
        |fields: Fields| Some(read(version.kind.parse().ok()?, fields).ok()?.check()?.digest());
    let mut change = Change::new(version.record.clone(), version.kind.clone(), fields_of(version));
    let old = digest(change.fields.clone())?;
    erase(&mut change, text).ok()?;
    digest(change.fields).filter(|new| *new != old).map(|new| (old, new))
}

/// Erases one text from a change, or all of its text.
fn erase(change: &mut Change, text: Option<&str>) -> Result<()> {
    let Ok(kind) = change.kind.parse::<Kind>() else { return Ok(()) };
    let blank = |old: &str| text.map_or(FORGOTTEN.to_owned(), |text| old.replace(text, FORGOTTEN));
    if kind.is_signed() {
        // Only its text is not signed, and that verifies whole or not at all.
        if change.fields.get("text").and_then(Value::as_str).is_some_and(|old| blank(old) != old) {
            change.fields["text"] = FORGOTTEN.into();
            change.fields["seal"].as_object_mut().map(|seal| seal.shift_remove("salt"));
        }
        return Ok(());
    }
    let erase_data = |data: &mut Value| match text {
        Some(_) => rewrite(data, &blank),
        None => *data = serde_json::json!({ "forgotten": FORGOTTEN }),
    };
    let before = change.fields.clone();
    change.why = change.why.as_deref().map(blank);
    for (name, value) in &mut change.fields {
        match kind.field(name).map(|field| field.form) {
            None if name == "origin" => {
                let parts = value.as_object_mut().into_iter().flatten();
                parts
                    .filter(|part| matches!(part.0.as_str(), "prose" | "rest"))
                    .for_each(|part| erase_data(part.1));
            }
            None
            | Some(Form::Text | Form::Texts | Form::Command | Form::Condition | Form::Sources) => {
                rewrite(value, &blank);
            }
            Some(Form::Values) => erase_data(value),
            // Standing rests on paths, so they lose only a text that was named.
            Some(Form::Paths) if text.is_some() => rewrite(value, &blank),
            Some(Form::Pins) if text.is_some() => {
                let paths = value
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .filter_map(|pin| pin.get_mut("path"));
                paths.for_each(|path| rewrite(path, &blank));
            }
            Some(
                Form::Paths
                | Form::Pins
                | Form::Choice(_)
                | Form::Choices(_)
                | Form::Fraction
                | Form::Flag
                | Form::Seconds
                | Form::Link(..)
                | Form::Links(..)
                | Form::Data,
            ) => {}
        }
    }
    // Even a short hash of a field would let someone test guesses at what it held.
    let changed: Vec<_> =
        before.keys().filter(|&name| before.get(name) != change.fields.get(name)).collect();
    for (name, below) in [("origin", "/seen"), ("filed", "")] {
        let hashes = change.fields.get_mut(name).and_then(|value| value.pointer_mut(below));
        hashes
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|hashes| hashes.retain(|name, _| !changed.contains(&name)));
    }
    read(kind, change.fields.clone()).map(drop)
}

fn rewrite(value: &mut Value, blank: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = blank(text),
        Value::Number(number) if blank(&number.to_string()) != number.to_string() => {
            *value = FORGOTTEN.into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, blank)),
        Value::Object(map) => {
            map.values_mut().for_each(|item| rewrite(item, blank));
            *map = std::mem::take(map).into_iter().map(|(key, item)| (blank(&key), item)).collect();
        }
        _ => {}
    }
}

/// Returns the files of the ledger that hold a text, in any letter case.
fn holding(workspace: &Workspace, text: &str) -> Result<Vec<String>> {
    let (root, wanted) = (workspace.root(), in_json(text).to_lowercase());
    let rows = workspace.ledger.rows_where(|row| row.to_lowercase().contains(&wanted))?;
    let holds = |file: &PathBuf| {
        fs::read(file)
            .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).to_lowercase().contains(&wanted))
    };
    let found = files_in(root, ".warrant").filter(|(_, file)| holds(file)).map(|(name, _)| name);
    Ok(found
        .chain(rows.iter().map(|id| file_of(id)))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect())
}
