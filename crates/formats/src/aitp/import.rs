//! From a store's files to records, with an account of each file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use foldhash::{HashMap, HashSet};
use warrant_core::model::{Id, Kind, Origin, Record};
use warrant_core::ops::Stored;
use warrant_core::{Result, Workspace};
use warrant_document::read_text;

use super::account::{AitpImport, Fate, FileAccount};
use super::basis::{self, Basis};
use super::disk::Found;
use super::document::{Document, MAX_MEBIBYTES};
use super::family::Family;
use super::kept::Kept;
use super::mirror::{Mirror, Sheet};
use super::names::{new_origin, origin};
use super::outward::{has_original, original};
use super::table::{CLAIM, CONTEXT, FAMILIES, TOPIC};
use super::{RETRACTED, STORE, Store, legacy};

/// The fields that no rule of the table gives.
const DERIVED: [&str; 4] = ["files", "outputs", "checksums", RETRACTED];

/// A document on its way to being a record.
struct Item {
    /// The place of its file in the listing.
    file: usize,
    family: &'static Family,
    name: String,
    id: Id,
    document: Document,
}

struct Importer<'a> {
    store: &'a Store,
    mirror: Mirror,
    files: Vec<Found>,
    /// Its files are in the same order.
    account: AitpImport,
    items: Vec<Item>,
    /// The place of each id's item.
    places: HashMap<Id, usize>,
}

pub(crate) fn import(workspace: &mut Workspace, store: &Store) -> Result<AitpImport> {
    let (kept, files) = (Kept::of(workspace.root())?, store.files());
    let kept_as_is = |found: &Found| FileAccount { path: found.name(), fate: Fate::Kept };
    let account = AitpImport { files: files.iter().map(kept_as_is).collect(), ..<_>::default() };
    let mirror = Mirror::of(workspace)?;
    let exported = mirror.sheets();
    let (items, places) = <_>::default();
    let mut importer = Importer { store, mirror, files, account, items, places };
    importer.read_records();
    importer.read_copies();
    importer.read_legacy();
    let news = importer.news(workspace, &exported)?;
    let records = importer.records(news, workspace)?;

    let rules = FAMILIES.iter().flat_map(|family| family.rules).map(|rule| rule.field());
    let mapped = Vec::from_iter(rules.chain(DERIVED).collect::<BTreeSet<_>>());
    let Importer { files, mut account, .. } = importer;
    let echoes = account.records.unchanged;
    account.records =
        workspace.import(&mapped, records.len(), || records.iter().cloned().map(Ok))?;
    account.records.unchanged += echoes;
    keep(&kept, &files, &mut account)?;
    Ok(account)
}

/// Keeps every file that an export could not write again from the ledger.
fn keep(kept: &Kept, files: &[Found], account: &mut AitpImport) -> Result<()> {
    let before: HashSet<_> = kept.files().map(|(path, _)| path).collect();
    for (Found { path, source }, FileAccount { fate, .. }) in files.iter().zip(&mut account.files) {
        if matches!(fate, Fate::Mapped { .. } | Fate::Copy { .. }) && path.starts_with(STORE) {
            if before.contains(path) {
                kept.release(path)?;
            }
            continue;
        }
        let opened = |source| File::open(&source).map(|_| source).map_err(|e| e.kind().to_string());
        match source.clone().and_then(opened) {
            Ok(source) => kept.keep(path, &source)?,
            Err(why) => *fate = Fate::Unreadable { why, kept: false },
        }
    }
    Ok(())
}

impl Importer<'_> {
    fn read(&self, file: usize) -> Result<Document, String> {
        Document::read(self.files[file].source.as_ref()?)
    }

    /// Returns a file's path in v5's store, if it is there.
    fn in_store(&self, file: usize) -> Option<&str> {
        self.account.files[file].path.strip_prefix(STORE)?.strip_prefix('/')
    }

    fn refuse(&mut self, file: usize, why: String) {
        self.account.files[file].fate = Fate::Unreadable { why, kept: true };
    }

    /// Notes that a file gives a record, and takes its document if no other file gave it first.
    fn add(&mut self, file: usize, family: &'static Family, name: String, document: Document) {
        let id = self.mirror.names.add(family, &name);
        match &mut self.account.files[file].fate {
            Fate::Mapped { records } => records.push(id.clone()),
            fate => *fate = Fate::Mapped { records: vec![id.clone()] },
        }
        if *self.places.entry(id.clone()).or_insert(self.items.len()) == self.items.len() {
            self.items.push(Item { file, family, name, id, document });
        }
    }

    fn item(&self, family: &Family, name: &str) -> Option<&Item> {
        Some(&self.items[*self.places.get(self.mirror.names.known(family.name, name)?)?])
    }

    fn read_records(&mut self) {
        let mut read = Vec::new();
        for file in 0..self.files.len() {
            let Some(family) = self.in_store(file).and_then(Family::at) else { continue };
            match self.read(file).and_then(|document| Ok((family.name_in(&document)?, document))) {
                Ok((name, document)) => read.push((file, family, name, document)),
                Err(why) => self.refuse(file, why),
            }
        }
        // Of two files with one id, the one that is named after it holds.
        read.sort_by_cached_key(|(file, family, name, _)| {
            family.path_of(name).as_deref() != self.in_store(*file)
        });
        for (file, family, name, document) in read {
            match self.item(family, &name).map(|first| &self.account.files[first.file].path) {
                Some(first) => self.refuse(file, format!("it has the same id as {first}")),
                None => self.add(file, family, name, document),
            }
        }
    }

    fn read_copies(&mut self) {
        let copied = self.items.iter().filter_map(|item| {
            Some((item.family.copy_of(&item.document.text("topic_id")?, &item.name)?, item))
        });
        let copied: HashMap<_, _> = copied.collect();
        for file in 0..self.files.len() {
            let item = self.in_store(file).and_then(|path| copied.get(path));
            if let Some(item) = item.filter(|item| self.read(file).as_ref() == Ok(&item.document)) {
                self.account.files[file].fate = Fate::Copy { of: item.id.clone() };
            }
        }
    }

    fn read_legacy(&mut self) {
        let mut pages = Vec::new();
        for file in 0..self.files.len() {
            let path = self.account.files[file].path.clone();
            let Some(part) = legacy::Part::at(&path).filter(|_| self.in_store(file).is_none())
            else {
                continue;
            };
            match self.read(file) {
                Ok(document) => pages.push(legacy::Page { file, path, part, document }),
                Err(why) => self.refuse(file, why),
            }
        }
        let claims = self.items.iter().filter(|item| item.family.name == CLAIM);
        for (file, family, document) in legacy::documents(&pages, claims.map(|item| &item.document))
        {
            self.add(file, family, document.text(family.id_key()).unwrap_or_default(), document);
        }
    }

    /// Returns the items that tell the ledger something. The others came from its own exports.
    fn news(
        &mut self,
        workspace: &mut Workspace,
        exported: &BTreeMap<String, Sheet>,
    ) -> Result<Vec<Item>> {
        let mut news = Vec::with_capacity(self.items.len());
        for item in std::mem::take(&mut self.items) {
            *self.account.kinds.entry(item.family.kind).or_default() += 1;
            let before = self.mirror.get(&item.id);
            let is_echo = match before {
                None => (self.in_store(item.file).and_then(|path| exported.get(path)))
                    .is_some_and(|sheet| sheet.document.reads_as(&item.document)),
                Some(stored) => self.is_echo(workspace, stored, &item.document)?,
            };
            let topic = before.and_then(original).and_then(|document| document.text("topic_id"));
            let is_foreign = |topic: &String| {
                item.document.text("topic_id").as_ref() != Some(topic)
                    && self
                        .mirror
                        .names
                        .known(TOPIC, topic)
                        .is_some_and(|id| !self.places.contains_key(id))
            };
            if let Some(topic) = topic.filter(is_foreign) {
                self.refuse(
                    item.file,
                    format!("its id belongs to the topic {topic} of another store"),
                );
            } else if is_echo {
                self.account.records.unchanged += 1;
            } else if before.is_some_and(|stored| origin(&stored.record).is_none()) {
                let why = "it was made in Warrant and edited since; revise it here".to_owned();
                self.refuse(item.file, why);
            } else {
                news.push(item);
            }
        }
        Ok(news)
    }

    /// Returns whether a record has said what a document does, since it was last imported.
    fn is_echo(
        &self,
        workspace: &mut Workspace,
        stored: &Stored,
        document: &Document,
    ) -> Result<bool> {
        let seen = |version: &Stored| version.record.origin().map(|origin| origin.seen.clone());
        let is_since = |version: &Stored| seen(version) == seen(stored);
        if original(stored).as_ref() == Some(document)
            && seen(stored).is_some_and(|seen| !seen.is_empty())
        {
            // Unless v5's tools wrote it here, it may yet have gained files from the records around it.
            let is_other = |version: &Stored| version.record.origin() != stored.record.origin();
            return Ok(stored.created != stored.updated
                && workspace
                    .versions(&stored.id)?
                    .iter()
                    .any(|version| is_since(version) && is_other(version)));
        }
        Ok(self.mirror.versions_saying(workspace, &stored.id, document)?.iter().any(is_since))
    }

    fn records(
        &mut self,
        mut items: Vec<Item>,
        workspace: &Workspace,
    ) -> Result<Vec<(Id, Record)>> {
        let (mut records, mut basis) = (self.follow_links(&items)?, Basis::default());
        self.mirror.records().iter().for_each(|stored| basis.add(&stored.id, &stored.record));
        // A finding takes its files from runs, and a run from artifacts.
        items.sort_by_key(|item| {
            (item.family.kind != Kind::Artifact, item.family.kind != Kind::Run)
        });
        for item in items {
            let (id, mut record) = (item.id.clone(), self.record(item, workspace)?);
            basis.complete(&mut record);
            basis.add(&id, &record);
            self.account.unsigned += usize::from(is_unsigned(&record));
            records.push((id, record));
        }
        Ok(records)
    }

    /// Notes the references that lead nowhere, and returns the contexts that only topics name.
    fn follow_links(&mut self, items: &[Item]) -> Result<Vec<(Id, Record)>> {
        let has_no_file = |id: &Id| {
            let is_implied =
                |stored: &Stored| origin(&stored.record).is_some() && !has_original(stored);
            !self.places.contains_key(id) && self.mirror.get(id).is_some_and(is_implied)
        };
        let is_absent = |(family, name): &(&str, String)| {
            let known = self.mirror.names.known(family, name);
            known.is_none_or(|id| *family == CONTEXT && has_no_file(id))
        };
        let links = items.iter().flat_map(|item| item.family.links(&item.document));
        let absent: BTreeSet<_> = links.filter(is_absent).collect();
        let mut contexts = Vec::new();
        for (family, name) in absent {
            match Family::named(family).filter(|_| family == CONTEXT) {
                Some(context) => {
                    let fields = [("title".to_owned(), name.as_str().into())].into_iter().collect();
                    let record =
                        Record::imported(context.kind, fields, &new_origin(family, &name))?;
                    contexts.push((self.mirror.names.add(context, &name), record));
                    *self.account.kinds.entry(context.kind).or_default() += 1;
                }
                None => self.account.dangling.push(name),
            }
        }
        Ok(contexts)
    }

    fn record(&self, item: Item, workspace: &Workspace) -> Result<Record> {
        let Item { file, family, name, id, document } = item;
        let before = self.mirror.get(&id).map(|stored| &stored.record);
        let fields = family.fields(&document, &self.mirror.names);
        let path =
            self.in_store(file).filter(|path| family.path_of(&name).as_deref() != Some(path));
        // A claim's latest status is the one that counts, and only its file has a time.
        let modified = || self.files[file].source.as_ref().ok()?.metadata().ok()?.modified().ok();
        let time = (family.kind == Kind::Assessment)
            .then(|| {
                before.and_then(|b| origin(b)?.created).or_else(|| modified()?.try_into().ok())
            })
            .flatten();
        let origin = Origin {
            path: path.map(str::to_owned),
            created: time,
            updated: time,
            ..family.origin(&name, document)
        };
        let mut record = Record::imported(family.kind, fields, &origin)
            .map_err(|error| error.within(&self.account.files[file].path))?;
        match &mut record {
            Record::Artifact(artifact) => basis::pin(artifact, before, workspace, &self.store.root),
            Record::Session(session) => {
                session.claim = self.focus(&session.intent).or(session.claim.take());
            }
            _ => {}
        }
        Ok(record)
    }

    /// Returns the claim that a topic's state puts in focus, over those of its sessions.
    fn focus(&self, topic: &Id) -> Option<Id> {
        let path =
            format!("{STORE}/topics/{}/runtime/topic_state.json", self.mirror.names.of(topic)?.1);
        // The store's own files come first, in order.
        let own = self.files.partition_point(|file| file.path.starts_with(STORE));
        let file =
            self.files[..own].binary_search_by(|file| file.path.as_os_str().cmp(path.as_ref()));
        let state = read_text(self.files[file.ok()?].source.as_ref().ok()?, MAX_MEBIBYTES).ok()?;
        let state: serde_json::Value = serde_json::from_str(&state).ok()?;
        self.mirror.names.known(CLAIM, state["active_claim_id"].as_str()?).cloned()
    }
}

fn is_unsigned(record: &Record) -> bool {
    match record {
        Record::Request(request) => request.history,
        Record::Memory(memory) => memory.history,
        _ => false,
    }
}
