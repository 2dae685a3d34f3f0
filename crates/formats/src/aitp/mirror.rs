//! A ledger as the files of a v5 store.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::json;
use warrant_core::model::{Id, Kind, Memory, Record, Role, Standing, Verdict};
use warrant_core::ops::Stored;
use warrant_core::{Result, Workspace};

use super::document::Document;
use super::family::Family;
use super::names::{Names, origin};
use super::outward::{has_original, original};
use super::table::{CONTEXT, ENTRY, TOPIC};

/// The topic of records that are filed under none.
const UNFILED: &str = "unfiled";

/// The context of topics that are filed under none.
pub(super) const NO_CONTEXT: &str = "warrant";

/// One file of the store.
pub(super) struct Sheet {
    pub document: Document,
    /// The record that it shows. A file that v5 merely needs has none.
    pub id: Option<Id>,
    pub is_copy: bool,
}

pub(super) struct Mirror {
    pub names: Names,
    /// Oldest first.
    records: Vec<Stored>,
    places: HashMap<Id, usize>,
    /// The place of the decision that stands on each record.
    decisions: HashMap<Id, usize>,
}

impl Mirror {
    pub fn of(workspace: &mut Workspace) -> Result<Self> {
        let records = workspace.records(&[])?;
        let (mut names, mut places, mut decisions) =
            <(Names, HashMap<_, _>, HashMap<_, _>)>::default();
        for (place, Stored { id, record, standing, .. }) in records.iter().enumerate() {
            names.add_record(id, record);
            places.insert(id.clone(), place);
            if let (Record::Decision(decision), Standing::Approved | Standing::Rejected) =
                (record, standing)
            {
                decisions.insert(decision.subject.clone(), place);
            }
        }
        Ok(Self { names, records, places, decisions })
    }

    pub fn records(&self) -> &[Stored] {
        &self.records
    }

    pub fn get(&self, id: &Id) -> Option<&Stored> {
        self.places.get(id).map(|&place| &self.records[place])
    }

    /// Returns a record's family, unless v5 has no place for it.
    pub fn family(&self, stored: &Stored) -> Option<&'static Family> {
        let is_of_job = |(role, id): &(Role, Id)| {
            *role == Role::Parent && self.get(id).is_some_and(|p| p.record.kind() == Kind::Job)
        };
        let is_jobs_result = stored.record.kind() == Kind::CheckResult
            && stored.record.links().iter().any(is_of_job);
        Some(self.names.of(&stored.id)?.0).filter(|_| !is_jobs_result)
    }

    /// Returns every file, by its path in the store.
    pub fn sheets(&self) -> BTreeMap<String, Sheet> {
        let mut sheets = BTreeMap::new();
        for stored in &self.records {
            let Some(family) = self.family(stored) else { continue };
            // v5 writes no file for a context that only its topics name.
            if family.name == CONTEXT && stored.changed.is_empty() && !has_original(stored) {
                continue;
            }
            let document = self.document(family, stored, stored.standing);
            let name = document.text(family.id_key()).unwrap_or_default();
            let sheet =
                |document, is_copy| Sheet { document, id: Some(stored.id.clone()), is_copy };
            let topic = document.text("topic_id").unwrap_or_default();
            sheets.extend(
                family.copy_of(&topic, &name).map(|at| (at, sheet(document.clone(), true))),
            );
            let imported = origin(&stored.record).and_then(|origin| origin.path.clone());
            let path = [imported, family.path_of(&name), family.path_of(stored.id.as_str())]
                .into_iter()
                .flatten()
                .filter(|path| Family::at(path).is_some_and(|at| at.name == family.name))
                .find(|path| !sheets.contains_key(path));
            sheets.extend(path.map(|path| (path, sheet(document, false))));
            for (path, document) in self.entry(stored).into_iter().chain(unfiled(&topic)) {
                sheets.entry(path).or_insert(Sheet { document, id: None, is_copy: false });
            }
        }
        sheets
    }

    /// Returns the versions of a record that came with a document, or would go out as it.
    pub fn versions_saying(
        &self,
        workspace: &mut Workspace,
        id: &Id,
        said: &Document,
    ) -> Result<Vec<Stored>> {
        let Some((family, _)) = self.names.of(id) else { return Ok(Vec::new()) };
        let mut versions = workspace.versions(id)?;
        versions.retain(|version| {
            // It may have been exported before it was decided or resolved.
            let exported = [version.standing, Standing::Noted]
                .map(|standing| self.document(family, version, standing));
            exported.into_iter().chain(original(version)).any(|document| document.reads_as(said))
        });
        Ok(versions)
    }

    /// Returns a record's document, with what follows from the records around it.
    fn document(&self, family: &Family, stored: &Stored, standing: Standing) -> Document {
        let mut document = family.document(stored, &self.names);
        let is_new = !has_original(stored);
        let is_placed_here =
            is_new || ["about", "intent", "parent"].iter().any(|f| stored.changed.contains(*f));
        let has = |key| key != family.id_key() && family.keys.split_whitespace().any(|k| k == key);
        if is_placed_here && has("topic_id") {
            document.set("topic_id", self.above(stored, TOPIC).unwrap_or(UNFILED));
        }
        if is_placed_here && has("context_id") {
            document.set("context_id", self.above(stored, CONTEXT).unwrap_or(NO_CONTEXT));
        }
        match (&stored.record, standing) {
            (Record::Obligation(gap), Standing::Resolved)
                if gap.status.as_deref() != Some("resolved") =>
            {
                document.set("status", "resolved");
            }
            (Record::Memory(_), Standing::Promoted) if family.name != ENTRY => {
                document.set("status", "promoted");
            }
            (Record::Request(request), _) => {
                if request.options.is_empty() && is_new {
                    document.set("options", json!([Verdict::Approve, Verdict::Reject]));
                }
                if matches!(standing, Standing::Approved | Standing::Rejected) {
                    self.decide(&stored.id, &mut document);
                }
            }
            _ => {}
        }
        document
    }

    fn decide(&self, request: &Id, checkpoint: &mut Document) {
        let stored = self.decisions.get(request).map(|&place| &self.records[place]);
        if let Some(Stored { id, record: Record::Decision(decision), .. }) = stored {
            let verdict = decision.verdict.map(|verdict| verdict.to_string());
            checkpoint.set("status", "decided");
            checkpoint.set("decision", decision.option.clone().or(verdict));
            checkpoint.set("rationale", decision.text.as_str());
            checkpoint.set("decided_by", format!("the signer of {id}"));
        }
    }

    /// Returns the entry that v5 has beside a packet that is promoted.
    fn entry(&self, stored: &Stored) -> Option<(String, Document)> {
        let Record::Memory(memory) = &stored.record else { return None };
        if stored.standing != Standing::Promoted || memory.history {
            return None;
        }
        let (family, packet) = (Family::named(ENTRY)?, self.names.of(&stored.id)?.1);
        let record = Memory { origin: None, ..memory.clone() }.into();
        let mut entry =
            self.document(family, &Stored { record, ..stored.clone() }, stored.standing);
        let name = format!("memory-{packet}");
        entry.set(family.id_key(), name.as_str());
        entry.set("source_packet_id", packet);
        entry.set("source_topic_id", entry.text("topic_id"));
        entry.set("statement", self.get(memory.claim.as_ref()?)?.record.title());
        Some((family.path_of(&name)?, entry))
    }

    /// Returns the name of the nearest topic or context above a record.
    fn above(&self, stored: &Stored, family: &str) -> Option<&str> {
        let homes = std::iter::successors(stored.home.as_ref(), |id| self.get(id)?.home.as_ref());
        let mut named = homes.take(self.records.len()).filter_map(|id| self.names.of(id));
        named.find(|of| of.0.name == family).map(|of| of.1)
    }
}

fn unfiled(topic: &str) -> Option<(String, Document)> {
    let family = Family::named(TOPIC).filter(|_| topic == UNFILED)?;
    let mut document = Document { front: family.blank(), body: String::new() };
    document.set(family.id_key(), UNFILED);
    document.set("context_id", NO_CONTEXT);
    document.set("title", "Records outside any topic");
    Some((family.path_of(UNFILED)?, document))
}
