//! Which record a write means. A retry adds nothing and undoes nothing; news makes a new record.

use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::{Fields, Id, Kind, Standing};
use warrant_core::ops::{List, Show, Stored};

use super::{Call, family};
use crate::aitp::family::Family;
use crate::aitp::names::origin;
use crate::aitp::table::TOPIC;

impl Call<'_> {
    /// Returns the name for some values and the record that has it, and leaves only those values
    /// that are to be written.
    pub(super) fn identify(
        &mut self,
        own: &Family,
        values: &mut Fields,
    ) -> Result<(String, Option<Stored>)> {
        if let Some(name) = values.get(own.id_key()).and_then(Value::as_str) {
            return Ok((name.to_owned(), self.existing(own, name)));
        }
        if own.kind == Kind::Claim {
            return self.identify_claim(own, values);
        }
        for repeat in 0.. {
            let name = name_for(own, json!([values, repeat]));
            match self.existing(own, &name) {
                None => return Ok((name, None)),
                Some(old) if self.is_current(&old)? => {
                    values.clear();
                    return Ok((name, Some(old)));
                }
                Some(_) => {}
            }
        }
        unreachable!("a ledger is finite")
    }

    /// A topic has one claim for a statement, so that none is made anew to be rid of its evidence.
    fn identify_claim(
        &mut self,
        own: &Family,
        values: &mut Fields,
    ) -> Result<(String, Option<Stored>)> {
        let name = name_for(own, json!([values["topic_id"], values["statement"]]));
        let mut old = self.existing(own, &name);
        if old.is_none() {
            let under = Some(self.find(family(TOPIC), &self.text("topic_id"))?.id.to_string());
            let claims =
                self.workspace.run(List { kind: "claim".into(), under, ..List::default() })?;
            let same = claims
                .records
                .iter()
                .find(|claim| claim.title.trim() == self.text("statement").trim());
            old = same.and_then(|claim| self.existing(own, claim.id.as_str()));
        }
        let Some(old) = old else { return Ok((name, None)) };
        let first = origin(&old.record);
        values.retain(|key, value| first.is_none_or(|first| first.rest.get(key) != Some(value)));
        Ok((first.and_then(|first| first.id.clone()).unwrap_or(old.id.to_string()), Some(old)))
    }

    fn existing(&mut self, own: &Family, name: &str) -> Option<Stored> {
        self.find(own, name)
            .ok()
            .filter(|old| Family::of(&old.record).is_some_and(|of| of.name == own.name))
    }

    /// Returns whether a record still says what it did, so that saying it again is no news.
    fn is_current(&mut self, old: &Stored) -> Result<bool> {
        use Standing::{Outdated, Retracted, Stale, Superseded};
        Ok(match old.record.kind() {
            _ if matches!(old.standing, Retracted | Stale | Outdated | Superseded) => false,
            kind @ (Kind::Assessment | Kind::Event) => {
                let under = self.workspace.run(Show { id: old.id.to_string() })?.record.parent;
                let latest = List {
                    kind: kind.to_string(),
                    under: under.map(|id| id.to_string()),
                    limit: Some(1),
                    ..List::default()
                };
                self.workspace.run(latest)?.records.iter().any(|latest| latest.id == old.id)
            }
            Kind::Artifact => {
                let files = self.workspace.run(Show { id: old.id.to_string() })?.files;
                files.iter().all(|file| file.state != "changed")
            }
            _ => true,
        })
    }
}

fn name_for(own: &Family, mut basis: Value) -> String {
    basis.sort_all_objects();
    format!("{}-{}", own.kind, &Id::imported(own.name, &basis.to_string()).as_str()[2..14])
}
