//! The table, read from Warrant to v5.

use serde_json::{Value, json};
use warrant_core::model::{Fields, Id};
use warrant_core::ops::Stored;
use warrant_core::text;

use super::document::{Document, items};
use super::family::{Family, Rule};
use super::inward::references;
use super::names::{Names, origin};
use super::table::CLAIM;
use super::{BODY, RETRACTED, yaml};

/// Returns whether a record came with a document, and that has not been forgotten.
pub(super) fn has_original(stored: &Stored) -> bool {
    let imported = origin(&stored.record).zip(Family::of(&stored.record));
    imported.is_some_and(|(origin, family)| origin.rest.contains_key(family.id_key()))
}

/// Returns a record's document as it was imported.
pub(super) fn original(stored: &Stored) -> Option<Document> {
    let origin = origin(&stored.record).filter(|_| has_original(stored))?;
    let body = origin.prose.get(BODY).and_then(Value::as_str).unwrap_or_default().to_owned();
    Some(Document { front: origin.rest.clone(), body })
}

impl Family {
    /// Returns a record as v5 has it: as it was imported, but for the fields changed since.
    pub fn document(&self, stored: &Stored, names: &Names) -> Document {
        let original = original(stored);
        let is_new = original.is_none();
        let old = match original {
            Some(document) if stored.changed.is_empty() => return document,
            Some(document) => document,
            None => {
                let body = format!("# {}\n", text::line(stored.record.title(), 200));
                Document { front: self.blank(), body }
            }
        };
        let (fields, blank) = (stored.record.to_fields(), self.blank());
        let said = self.fields(&old, names);
        let is_changed = |field: &str| {
            is_new || (stored.changed.contains(field) && said.get(field) != fields.get(field))
        };
        let stale: Vec<_> =
            self.rules.iter().filter(|r| is_changed(r.field())).filter_map(|r| r.key()).collect();
        let mut new = old.clone();
        for &key in &stale {
            match blank.get(key) {
                Some(unset) => new.set(key, unset.clone()),
                None => drop(new.front.shift_remove(key)),
            }
        }
        for &rule in self.rules {
            let Some(key) = rule.key().filter(|key| stale.contains(key)) else { continue };
            match value(rule, &fields, &old, names) {
                // v5 has one text or one id where we have a list, and the other way round.
                Some(list @ Value::Array(_)) if blank.get(key).is_some_and(Value::is_string) => {
                    new.set(key, yaml::text(&list).unwrap_or_default());
                }
                Some(value) => new.set(key, value),
                None => {}
            }
        }
        if is_new {
            new.set(self.id_key(), names.of(&stored.id).map_or(stored.id.as_str(), |of| of.1));
        }
        if is_changed(RETRACTED) {
            new.front.shift_remove(RETRACTED);
            if let Some(why) = stored.record.retracted() {
                self.withdrawn.into_iter().for_each(|(key, value)| new.set(key, value));
                new.set(RETRACTED, why);
            }
        }
        new
    }
}

/// Returns what a rule puts under its key, if anything.
fn value(rule: Rule, fields: &Fields, old: &Document, names: &Names) -> Option<Value> {
    let ours = fields.get(rule.field());
    let name = |id: &Value, family: &str| {
        let id: Id = id.as_str()?.parse().ok()?;
        names.of(&id).filter(|of| of.0.name == family).map(|of| of.1.to_owned())
    };
    match rule {
        Rule::Same(..) => ours.cloned(),
        Rule::Link(key, _, family) => {
            // Only the old document has the name of a record that is not here.
            let absent = |id: &Value| {
                references(old, key, family).find(|name| id == names.id(family, name).as_str())
            };
            let named =
                items(ours?).iter().filter_map(|id| name(id, family).or_else(|| absent(id)));
            Some(named.collect::<Vec<_>>()).filter(|named| !named.is_empty()).map(Into::into)
        }
        Rule::Linked(key, _) => {
            let mut map =
                old.front.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
            let is_claim = |v: &Value| v.as_str().is_some_and(|v| names.known(CLAIM, v).is_some());
            map.retain(|_, value| !items(value).iter().any(is_claim));
            map.extend(ours.and_then(|id| name(id, CLAIM)).map(|n| ("claim_id".into(), json!(n))));
            Some(map.into())
        }
        Rule::Words(_, _, vocabulary) => {
            let ours = ours.unwrap_or(&Value::Null);
            let (_, words) = vocabulary.iter().find(|(value, _)| yaml::plain(value) == *ours)?;
            words.split(' ').next().filter(|word| *word != "*").map(Into::into)
        }
        Rule::Says(..) | Rule::Is(..) => None,
    }
}
