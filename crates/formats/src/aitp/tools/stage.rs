//! Writing v5's records through the table of families, under the checks of any other write.

use serde_json::{Value, json};
use warrant_core::model::{Fields, Form, Kind, Mode, Origin, Record};
use warrant_core::ops::Stored;
use warrant_core::{Error, Result, Workspace, text};

use super::{Call, family, object};
use crate::aitp::FORMAT;
use crate::aitp::basis::Basis;
use crate::aitp::document::{Document, items};
use crate::aitp::family::{Family, Rule};
use crate::aitp::names::{Names, new_origin};
use crate::aitp::table::{CLAIM, CONTEXT, RESULT, TOPIC};

pub(super) fn find(workspace: &mut Workspace, family: &Family, name: &str) -> Result<Stored> {
    // A context and a topic may have one name.
    let own = new_origin(family.name, name).own_id().unwrap_or_default();
    let found = workspace.record(own.as_str(), &[family.kind]);
    found.or_else(|_| workspace.record(name, &[family.kind]))
}

impl Call<'_> {
    pub(super) fn find(&mut self, family: &Family, name: &str) -> Result<Stored> {
        find(self.workspace, family, name)
    }

    /// Returns a record as v5 has it.
    pub(super) fn document(&mut self, family: &Family, stored: &Stored) -> Result<Document> {
        let linked = stored.record.links().into_iter().map(|link| link.1);
        let names = names_of(
            &self.workspace.stored(&linked.chain([stored.id.clone()]).collect::<Vec<_>>())?,
        );
        Ok(family.document(stored, &names))
    }

    /// Stages a record with some values, and returns its document. If they name one that exists,
    /// that is revised.
    pub(super) fn put(&mut self, family: &'static Family, values: Value) -> Result<Document> {
        let mut values = object(values);
        values.retain(|_, value| !value.is_null());
        let (name, old) = self.identify(family, &mut values)?;
        let before = old.as_ref().map(|old| self.document(family, old)).transpose()?;
        let mut document =
            before.clone().unwrap_or(Document { front: family.blank(), body: String::new() });
        document.front.extend(values);
        document.set(family.id_key(), name.as_str());

        if before.as_ref() == Some(&document) {
            return Ok(document);
        }
        let linked = self.linked(family, &document)?;
        let names = names_of(&linked);
        self.expect_same_topic(family, &document, &linked)?;
        let mut entry = self.fields(family, &mut document, &names, &linked)?;
        let mut origin = family.origin(&name, document.clone());
        if let (Some(old), Some(before)) = (&old, &before) {
            let said = family.fields(before, &names);
            entry.extend(
                said.keys()
                    .filter(|field| !entry.contains_key(*field))
                    .map(|field| (field.clone(), Value::Null))
                    .collect::<Fields>(),
            );
            entry.retain(|field, value| {
                said.get(field) != Some(value) && is_settable(family, field)
            });
            entry.extend(object(
                json!({"id": old.id, "why": format!("Changed with {}", self.tool.name())}),
            ));
            if let Some(earlier) = old.record.origin() {
                origin = Origin { prose: origin.prose, rest: origin.rest, ..earlier.clone() };
            }
        } else {
            entry.extend(object(json!({"kind": family.kind, "as": origin.own_id()})));
        }
        if old
            .as_ref()
            .and_then(|old| old.record.origin())
            .is_none_or(|earlier| earlier.format == FORMAT)
        {
            entry.insert("origin".into(), json!(origin));
        }
        self.entries.push(entry);
        Ok(document)
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        let entries = std::mem::take(&mut self.entries);
        if entries.is_empty() {
            Ok(())
        } else {
            self.workspace.write_for_another_tool(&entries).map(drop)
        }
    }

    fn expect_same_topic(
        &mut self,
        own: &Family,
        document: &Document,
        linked: &[Stored],
    ) -> Result<()> {
        let claim = linked
            .iter()
            .find(|stored| stored.record.kind() == Kind::Claim)
            .filter(|_| own.kind.is_finding());
        let topic =
            document.text("topic_id").and_then(|topic| self.find(family(TOPIC), &topic).ok());
        match claim
            .filter(|claim| claim.home.is_some() && claim.home != topic.map(|topic| topic.id))
        {
            Some(_) => Err(Error::refused(
                "topic_id: the claim is not in that topic",
                "give the claim's own",
            )),
            None => Ok(()),
        }
    }

    fn is_staged(&self, id: &str) -> bool {
        self.entries.iter().any(|entry| entry.get("as").is_some_and(|name| name == id))
    }

    /// Returns the records that a document refers to. A context or recipe is made by being named.
    fn linked(&mut self, own: &Family, document: &Document) -> Result<Vec<Stored>> {
        let mut linked = Vec::new();
        for (target, name) in own.links(document) {
            let id = new_origin(target, &name).own_id().unwrap_or_default();
            match self.find(family(target), &name) {
                Ok(found)
                    if target != CONTEXT
                        || Family::of(&found.record).is_none_or(|of| of.name != TOPIC)
                        || found.record.origin().is_none() =>
                {
                    linked.push(found);
                }
                _ if self.is_staged(id.as_str()) => {}
                _ if target == CONTEXT => {
                    drop(self.put(family(CONTEXT), json!({"context_id": name, "title": name}))?);
                }
                _ if family(target).kind == Kind::Recipe && own.kind == Kind::Run => {
                    let (tool, kind) = (document.text("tool_name"), document.text("tool_family"));
                    self.put(family(target), json!({"recipe_id": name, "purpose": name, "tool_name": tool, "tool_family": kind}))?;
                }
                found => drop(found.map_err(|error| error.within(target))?),
            }
        }
        let named = document
            .front
            .get("linked_records")
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(Fields::values);
        for name in named.flat_map(items).filter_map(Value::as_str) {
            linked.extend(self.find(family(CLAIM), name).ok());
        }
        Ok(linked)
    }

    /// Returns a document's fields as a write takes them, and completes the document.
    fn fields(
        &self,
        family: &Family,
        document: &mut Document,
        names: &Names,
        linked: &[Stored],
    ) -> Result<Fields> {
        let mut entry = family.fields(document, names);
        for rule in family.rules {
            let (form, given) = (
                family.kind.field(rule.field()).map(|field| field.form),
                rule.key().and_then(|key| document.text(key)),
            );
            match (*rule, form, given) {
                (Rule::Same(_, "confidence"), _, Some(word)) if word == "unverified" => {}
                // An import leaves out a word that is no choice. A write is refused.
                (Rule::Same(_, field), Some(Form::Choice(_)), Some(word)) => {
                    _ = entry.entry(field).or_insert(word.into());
                }
                (Rule::Words(key, field, words), _, Some(word)) if family.name == RESULT => {
                    let own = words
                        .iter()
                        .find(|known| entry.get(field).is_some_and(|value| value == known.0));
                    let own = own.map_or("", |known| known.1);
                    if own.ends_with('*')
                        && !["inconclusive", "blocked", "unknown"].contains(&&*word.to_lowercase())
                    {
                        let message = format!("status: `{}` is no outcome", text::line(&word, 40));
                        return Err(Error::refused(
                            message,
                            "use passed, failed, partial or inconclusive",
                        ));
                    }
                    document.set(key, own.split(' ').next());
                }
                _ => {}
            }
        }
        let mut basis = Basis::default();
        linked.iter().for_each(|stored| basis.add(&stored.id, &stored.record));
        let draft = Record::imported(
            family.kind,
            family.fields(document, names),
            &family.origin("", document.clone()),
        );
        let mut draft = draft?;
        basis.complete(&mut draft);
        match draft {
            Record::Evidence(evidence) => {
                drop(entry.insert("stance".into(), json!(evidence.stance)));
            }
            Record::Run(run) => {
                drop(entry.insert(
                    "outputs".into(),
                    run.outputs.into_iter().map(|pin| pin.path).collect(),
                ));
            }
            Record::Artifact(artifact) => {
                let given = artifact.uri.unwrap_or_default();
                let places = [&*self.root, self.workspace.root()]
                    .map(|base| self.workspace.pinnable(base, given.trim_start_matches("file://")));
                let local = places.into_iter().flatten().find_map(|path| {
                    Some((self.workspace.root().join(&path).metadata().ok()?.len(), path))
                });
                if let Some((bytes, path)) = local {
                    document.set("size_bytes", bytes);
                    entry.insert("files".into(), json!([path]));
                }
            }
            _ => {}
        }
        // v5's source references are free text, and stay in the origin.
        entry.retain(|field, _| field != "cites" && is_settable(family, field));
        for value in
            entry.values_mut().filter(|value| value.as_str().is_some_and(|id| self.is_staged(id)))
        {
            *value = format!("@{}", value.as_str().unwrap_or_default()).into();
        }
        Ok(entry)
    }

    /// Writes what is staged, and returns a record of it as the ledger now has it.
    pub(super) fn written(
        &mut self,
        family: &'static Family,
        document: &Document,
    ) -> Result<Value> {
        self.commit()?;
        let stored = self.find(family, &document.text(family.id_key()).unwrap_or_default())?;
        let mut reply = json!(self.document(family, &stored)?.front);
        reply["standing"] = json!(stored.standing);
        if family.kind == Kind::Evidence {
            reply["status"] = document.text("status").into();
        }
        self.decision(&stored)?.into_iter().for_each(|(key, value)| reply[key] = value);
        Ok(reply)
    }

    pub(super) fn add(&mut self, family: &'static Family, values: Value) -> Result<Value> {
        let document = self.put(family, values)?;
        self.written(family, &document)
    }

    pub(super) fn own_family(&self) -> &'static Family {
        family(self.tool.family.unwrap_or_default())
    }
}

fn is_settable(family: &Family, field: &str) -> bool {
    family.kind.field(field).is_some_and(|field| field.mode != Mode::Kept)
}

pub(super) fn names_of(records: &[Stored]) -> Names {
    let mut names = Names::default();
    records.iter().for_each(|stored| names.add_record(&stored.id, &stored.record));
    names
}
