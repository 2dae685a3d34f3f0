//! A research report, with the records that it names as v5 knows them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::{Fields, Id, Kind};
use warrant_core::ops::{Datum, Entry, Inspect, Lens, Report, Stored};

use super::records::session_name;
use super::stage::names_of;
use super::{Call, family};
use crate::aitp::names::Names;
use crate::aitp::table::CLAIM;

/// A report, with the records that it names.
pub(super) struct Look {
    pub report: Report,
    names: Names,
    records: HashMap<Id, Stored>,
    /// What humans have decided of its checkpoints and packets.
    decisions: HashMap<Id, Fields>,
}

impl Call<'_> {
    pub(super) fn look(&mut self, lens: Lens, name: &str) -> Result<Look> {
        self.look_for(lens, name, None)
    }

    pub(super) fn look_for(
        &mut self,
        lens: Lens,
        name: &str,
        state: Option<String>,
    ) -> Result<Look> {
        let report = self.workspace.run(Inspect {
            lens,
            id: Some(name.to_owned()).filter(|name| !name.is_empty()),
            state,
        })?;
        let named =
            report.parts.iter().flat_map(|part| &part.1).filter_map(|entry| entry.record.as_ref());
        let mut ids: Vec<_> = named
            .chain(&report.subject)
            .flat_map(|record| record.parent.iter().chain([&record.id]))
            .cloned()
            .collect();
        ids.sort_unstable();
        ids.dedup();
        let records = self.workspace.stored(&ids)?;
        let decisions = records
            .iter()
            .map(|stored| Ok((stored.id.clone(), self.decision(stored)?)))
            .collect::<Result<_>>()?;
        Ok(Look {
            report,
            decisions,
            names: names_of(&records),
            records: records.into_iter().map(|stored| (stored.id.clone(), stored)).collect(),
        })
    }

    /// Returns the claim that was named, or else the session's, or its topic.
    pub(super) fn focus(&mut self) -> Result<String> {
        match self.given.text("claim_id") {
            Some(claim) => Ok(self.find(family(CLAIM), &claim)?.id.to_string()),
            None => Ok(self
                .find(family("session_binding"), &session_name(&self.text("session_id")))?
                .id
                .to_string()),
        }
    }

    pub(super) fn look_at_focus(&mut self, lens: Lens) -> Result<Look> {
        let focus = self.focus()?;
        self.look(lens, &focus)
    }
}

impl Look {
    /// Returns a record's kind and id in v5.
    pub fn name(&self, id: &Id) -> (String, String) {
        let own = || {
            (
                self.records
                    .get(id)
                    .map(|stored| stored.record.kind().to_string())
                    .unwrap_or_default(),
                id.to_string(),
            )
        };
        self.names.of(id).map_or_else(own, |(family, name)| (family.name.into(), name.into()))
    }

    pub fn texts(&self, part: &str) -> Vec<String> {
        self.report.part(part).iter().filter_map(|entry| entry.text.clone()).collect()
    }

    pub fn ids(&self, part: &str) -> Vec<String> {
        self.report
            .part(part)
            .iter()
            .filter_map(|entry| Some(self.name(&entry.record.as_ref()?.id).1))
            .collect()
    }

    pub fn document(&self, id: &Id) -> Value {
        let known = self.names.of(id).zip(self.records.get(id));
        let mut front = known
            .map(|((family, _), stored)| family.document(stored, &self.names).front)
            .unwrap_or_default();
        front.extend(self.decisions.get(id).cloned().unwrap_or_default());
        front.into()
    }

    pub fn documents(&self, part: &str) -> Vec<Value> {
        self.report
            .part(part)
            .iter()
            .filter_map(|entry| Some(self.document(&entry.record.as_ref()?.id)))
            .collect()
    }

    pub fn entries(&self, part: &str) -> Vec<Value> {
        let entry = |entry: &Entry| {
            let record = entry.record.as_ref()?;
            let ((kind, name), document) = (self.name(&record.id), self.document(&record.id));
            let status = document.get("status").or(document.get("evidence_status"));
            Some(
                json!({"record_kind": kind, "record_id": name, "status": status, "standing": record.standing, "summary": record.title}),
            )
        };
        self.report.part(part).iter().filter_map(entry).collect()
    }

    /// Returns a reply of some kind that says which claim it is about, with other keys.
    pub fn reply(&self, kind: &str, rest: Value) -> Value {
        let subject = self.report.subject.as_ref();
        let claim = subject.filter(|subject| subject.kind == Kind::Claim);
        let topic = claim.map_or(subject.map(|topic| &topic.id), |claim| claim.parent.as_ref());
        let mut reply = json!({
            "kind": kind,
            "topic_id": topic.map(|id| self.name(id).1).unwrap_or_default(),
            "claim_id": claim.map(|claim| self.name(&claim.id).1).unwrap_or_default(),
            "claim_statement": claim.map_or("", |claim| &claim.title),
            "confidence_state": claim.map_or("".into(), |claim| self.document(&claim.id)["confidence_state"].take()),
            "standing": subject.map(|subject| subject.standing),
        });
        super::object(rest).into_iter().for_each(|(key, value)| reply[key] = value);
        reply
    }

    pub fn risk(&self) -> Value {
        let score = self.report.part("risk_score").iter().find_map(|entry| match entry.datum {
            Some(Datum::Score(score)) => Some(score),
            _ => None,
        });
        let signals: Vec<_> =
            self.texts("risk_signals").iter().map(|kind| json!({"kind": kind})).collect();
        json!({"level": self.report.verdict, "score": score, "signals": signals})
    }

    pub fn node_id(&self, id: &Id) -> String {
        let (kind, name) = self.name(id);
        format!("{kind}:{name}")
    }

    /// Returns how many records of each of v5's kinds a graph has.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for record in self.report.part("nodes").iter().filter_map(|entry| entry.record.as_ref()) {
            *counts.entry(self.name(&record.id).0).or_default() += 1;
        }
        counts
    }
}
