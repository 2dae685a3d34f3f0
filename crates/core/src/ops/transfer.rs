//! What importers and exporters need: taking in foreign records, and whole transactions.

use std::collections::BTreeSet;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use warrant_ledger::{Change, Depth, Transaction};

use super::commit::{acyclic, change};
use super::input::{MAX_ITEMS, MAX_TEXT_BYTES};
use super::merge::Base;
use super::write::Draft;
use super::{FORGOTTEN, timestamp};
use crate::files::relative;
use crate::graph::read_record;
use crate::model::read;
use crate::model::{Fields, Id, Kind, Origin, Priority, Record, Standing, short_hash};
use crate::view::{Found, View};
use crate::{Error, Result, Workspace};

/// An import is cut into transactions of about this size. A refusal leaves none of them.
const CHUNK_BYTES: usize = 4 << 20;
const MAX_RECORD_BYTES: usize = 8 << 20;

/// What an import did with the records that it was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Imported {
    /// The last transaction, if any was written.
    pub id: Option<String>,
    pub added: usize,
    pub changed: usize,
    pub unchanged: usize,
    /// Left alone, because the ledger has a newer import of them or an unresolved conflict.
    pub left: usize,
}

/// What taking in whole transactions did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Adopted {
    /// The last transaction, if any was written.
    pub id: Option<String>,
    pub added: usize,
    pub unchanged: usize,
    /// Transactions that are here with other content, as after `forget`. Ours were kept.
    pub differing: Vec<String>,
}

/// A record as it is now, for export.
#[derive(Clone, Debug)]
pub struct Stored {
    pub id: Id,
    pub record: Record,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The transaction that wrote this version.
    pub transaction: String,
    /// Its own priority, or else the one that it inherits.
    pub priority: Priority,
    pub standing: Standing,
    /// The nearest intent above it.
    pub home: Option<Id>,
    /// The fields that are not as they were last imported. Of a record made here, that is all.
    pub changed: BTreeSet<String>,
}

impl Record {
    /// Returns the record that another tool's fields and origin make.
    pub fn imported(kind: Kind, mut fields: Fields, origin: &Origin) -> Result<Self> {
        fields.insert("origin".into(), serde_json::json!(origin));
        read(kind, fields)
    }
}

impl Workspace {
    /// Returns the kind of each record that is here.
    pub fn kinds_of(&mut self, ids: &[Id]) -> Result<Vec<Option<Kind>>> {
        self.read(|view| {
            ids.iter().map(|id| Ok(view.graph.node(id)?.map(|node| node.kind()))).collect()
        })
    }

    /// Returns those of some records that are here.
    pub fn stored(&mut self, ids: &[Id]) -> Result<Vec<Stored>> {
        self.read(|view| {
            view.refresh(ids)?;
            let present =
                ids.iter().filter(|id| view.graph.node(id).is_ok_and(|node| node.is_some()));
            present.map(|id| Ok(view.get(id)?.into())).collect()
        })
    }

    /// Returns one record.
    pub fn record(&mut self, name: &str, kinds: &[Kind]) -> Result<Stored> {
        self.read(|view| {
            let id = view.resolve_as(name, kinds)?;
            view.refresh(std::slice::from_ref(&id))?;
            Ok(view.get(&id)?.into())
        })
    }

    /// Returns every record of some kinds, or of any if none, oldest first.
    pub fn records(&mut self, kinds: &[Kind]) -> Result<Vec<Stored>> {
        let mut all = self.read(|view| {
            view.refresh_all()?;
            let is_wanted = |kind| kinds.is_empty() || kinds.contains(&kind);
            let ids = view.graph.filed(&Id::ALL, |slot| slot.kind().is_some_and(is_wanted))?;
            ids.iter().map(|id| Ok(view.get(id)?.into())).collect::<Result<Vec<Stored>>>()
        })?;
        all.sort_by(|a, b| (a.created, &a.id).cmp(&(b.created, &b.id)));
        Ok(all)
    }

    /// Returns each version that a record has had, with the standing that it has now.
    pub fn versions(&mut self, id: &Id) -> Result<Vec<Stored>> {
        self.read(|view| {
            let node = view.node(id)?;
            let read = |version| {
                let record = read_record(&version).ok()?;
                Some(Found { id: id.clone(), node: node.clone(), version, record }.into())
            };
            Ok(view.graph.history().of(id.as_str())?.into_iter().filter_map(read).collect())
        })
    }

    /// Returns a path, taken from the folder `base`, as a pin holds it, if one can.
    pub fn pinnable(&self, base: &Path, given: &str) -> Option<String> {
        relative(self.root(), base, given).ok()
    }

    /// Takes in another tool's records, each with an origin. Of one that is here already, only
    /// the fields that changed over there are taken, so work done here is kept.
    ///
    /// `mapped` names the fields that the other tool can express.
    pub fn import<I>(
        &mut self,
        mapped: &[&str],
        total: usize,
        records: impl Fn() -> I,
    ) -> Result<Imported>
    where
        I: Iterator<Item = Result<(Id, Record)>>,
    {
        self.visit().write(|writing| {
            acyclic(writing, |writing| {
                let (mut counts, mut changes, mut bytes) = (Imported::default(), Vec::new(), 0);
                for (done, item) in records().enumerate() {
                    let (id, mut record) = item?;
                    Draft::new(&writing.view()).stamp(&mut record)?;
                    let (name, view) = (record.origin().and_then(|o| o.id.clone()), writing.view());
                    let size =
                        expect_bounded(&record).map_err(|e| e.within(name.unwrap_or_default()))?;
                    if let Some(change) = take_in(&view, &id, &record, mapped, &mut counts)? {
                        changes.push(change);
                        bytes += size + 300;
                    }
                    if bytes > CHUNK_BYTES {
                        view.caller.observer.progress("importing", done, total);
                        (counts.id, bytes) = (writing.stage(std::mem::take(&mut changes))?, 0);
                    }
                }
                counts.id = writing.stage(changes)?.or(counts.id);
                writing.view().caller.observer.progress("importing", total, total);
                Ok(counts)
            })
        })
    }

    /// Passes on every sound transaction, oldest first, and returns how many are damaged.
    pub fn transactions(
        &mut self,
        mut each: impl FnMut(Transaction) -> Result<()>,
    ) -> Result<usize> {
        let (entries, damaged) = self.visit().read(Depth::Everything, |view| {
            Ok((view.graph.history().entries(usize::MAX)?, view.graph.history().problems()?.len()))
        })?;
        entries.iter().rev().try_for_each(|entry| each(self.ledger.read(&entry.id)?))?;
        Ok(damaged)
    }

    /// Writes those of some transactions that this ledger lacks, exactly as they are.
    pub fn adopt<I>(&mut self, total: usize, transactions: impl Fn() -> I) -> Result<Adopted>
    where
        I: Iterator<Item = Result<Transaction>>,
    {
        self.visit().write(|writing| {
            let (view, mut counts) = (writing.view(), Adopted::default());
            for (done, transaction) in transactions().enumerate() {
                let transaction = transaction?;
                match view.graph.history().fingerprint(&transaction.id)? {
                    Some(ours) if ours == transaction.fingerprint() => counts.unchanged += 1,
                    Some(_) => counts.differing.push(transaction.id),
                    None => {
                        writing.writer.adopt(&transaction)?;
                        (counts.id, counts.added) = (Some(transaction.id), counts.added + 1);
                    }
                }
                view.caller.observer.progress("importing", done + 1, total);
            }
            Ok(counts)
        })
    }
}

impl From<Found> for Stored {
    fn from(Found { id, node, version, record }: Found) -> Self {
        let fields = record.to_fields();
        let is_changed = |name: &&String| {
            let seen = record.origin().and_then(|origin| origin.seen.get(*name));
            *name != "origin" && fields.get(*name).map(short_hash).as_ref() != seen
        };
        let names =
            fields.keys().chain(record.origin().into_iter().flat_map(|origin| origin.seen.keys()));
        let is_untouched = record.origin().is_some_and(|origin| !origin.seen.is_empty())
            && version.revises.is_empty();
        let changed = names.filter(|name| !is_untouched && is_changed(name)).cloned().collect();
        Self {
            id,
            created: timestamp(node.facts.created),
            updated: timestamp(node.facts.time),
            standing: node.standing(),
            priority: node.verdict.priority,
            home: node.verdict.home.clone(),
            transaction: version.transaction,
            changed,
            record,
        }
    }
}

/// Returns a record's size, unless it is past a limit.
fn expect_bounded(record: &Record) -> Result<usize> {
    let size = serde_json::to_vec(record).map_or(0, |json| json.len());
    if size > MAX_RECORD_BYTES
        || record.title().len() > MAX_TEXT_BYTES
        || record.links().len() > MAX_ITEMS
    {
        let message = format!(
            "a record holds {MAX_RECORD_BYTES} bytes, {MAX_TEXT_BYTES} of title and {MAX_ITEMS} links"
        );
        return Err(Error::refused(message, "shorten it in the other tool, and export again"));
    }
    Ok(size)
}

fn take_in(
    view: &View<'_, '_>,
    id: &Id,
    record: &Record,
    mapped: &[&str],
    counts: &mut Imported,
) -> Result<Option<Change>> {
    let mut theirs = record.to_fields();
    let seen: Fields = mapped
        .iter()
        .filter_map(|&name| Some((name.into(), short_hash(theirs.get(name)?).into())))
        .collect();
    theirs["origin"]["seen"] = seen.clone().into();
    if view.graph.node(id)?.is_none() {
        counts.added += 1;
        return Ok(Some(Change::new(id.to_string(), record.kind().to_string(), theirs)));
    }
    let Base { kind, mut fields, revises, conflict, .. } = Base::of(view, id, None)?;
    let ours = read(kind, fields.clone())?;
    let updated = |record: &Record| record.origin().and_then(|origin| origin.updated);
    if conflict || updated(record).is_some_and(|theirs| Some(theirs) < updated(&ours)) {
        counts.left += 1;
        return Ok(None);
    }
    // What was forgotten here does not come back.
    let is_forgotten =
        |value: Option<&Value>| value.is_some_and(|value| value.to_string().contains(FORGOTTEN));
    for &name in mapped {
        let before = ours
            .origin()
            .filter(|_| kind == record.kind())
            .map(|o| o.seen.get(name).map(String::as_str));
        let is_unchanged = before == Some(seen.get(name).and_then(Value::as_str));
        // Only its check can finish a job that has one.
        let is_guarded = ours.check().is_some() && theirs.get(name) == Some(&"done".into());
        if !(is_unchanged || is_guarded || is_forgotten(fields.get(name))) {
            match theirs.get(name) {
                Some(value) => fields.insert(name.into(), value.clone()),
                None => fields.shift_remove(name),
            };
        }
    }
    if !is_forgotten(fields.get("origin")) {
        fields.insert("origin".into(), theirs["origin"].take());
    }
    let kept: Fields =
        seen.into_iter().filter(|(name, _)| !is_forgotten(fields.get(name))).collect();
    fields["origin"]["seen"] = kept.into();
    // A job that has gained children is now an intent, which lacks some of its fields.
    let is_common = |name: &str| matches!(name, "origin" | "retracted");
    fields.retain(|name, _| is_common(name) || record.kind().field(name).is_some());
    let merged = read(record.kind(), fields)?;
    *if merged == ours { &mut counts.unchanged } else { &mut counts.changed } += 1;
    Ok((merged != ours).then(|| change(id, &merged, revises)))
}
