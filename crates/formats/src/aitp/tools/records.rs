//! Writing v5's records through the table of families, under the checks of any other write.

use serde_json::{Value, json};
use warrant_core::model::{Fields, Form, Id, Kind, Mode, Origin, Record};
use warrant_core::ops::Stored;
use warrant_core::{Error, Result, Workspace, text};

use super::{Call, family, object};
use crate::aitp::FORMAT;
use crate::aitp::basis::Basis;
use crate::aitp::document::{Document, items};
use crate::aitp::family::{Family, Rule};
use crate::aitp::names::{Names, new_origin};
use crate::aitp::table::{CLAIM, CONTEXT, RESULT, TOPIC};

const EVENT: &str = "research_run_event";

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

    /// Stages a record with some values, and returns its document. With no id among the values
    /// it is named after them, so that a retry adds nothing. One that exists is revised.
    pub(super) fn put(&mut self, family: &'static Family, values: Value) -> Result<Document> {
        let mut values = object(values);
        values.retain(|_, value| !value.is_null());
        let name = name_of(family, &values);
        let old = self
            .find(family, &name)
            .ok()
            .filter(|old| Family::of(&old.record).is_some_and(|of| of.name == family.name));
        let before = old.as_ref().map(|old| self.document(family, old)).transpose()?;
        let mut document =
            before.clone().unwrap_or(Document { front: family.blank(), body: String::new() });
        document.front.extend(values);
        document.set(family.id_key(), name.as_str());

        let linked = self.linked(family, &document)?;
        let names = names_of(&linked);
        let mut entry = self.fields(family, &mut document, &names, &linked)?;
        let mut origin = family.origin(&name, document.clone());
        if let (Some(old), Some(before)) = (&old, &before) {
            if *before == document {
                return Ok(document);
            }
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

    fn is_staged(&self, id: &str) -> bool {
        self.entries.iter().any(|entry| entry.get("as").is_some_and(|name| name == id))
    }

    /// Returns the records that a document refers to. A context is made by being named.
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
    fn written(&mut self, family: &'static Family, document: &Document) -> Result<Value> {
        self.commit()?;
        let stored = self.find(family, &document.text(family.id_key()).unwrap_or_default())?;
        let mut reply = json!(self.document(family, &stored)?.front);
        reply["standing"] = json!(stored.standing);
        if family.kind == Kind::Evidence {
            reply["status"] = document.text("status").into();
        }
        super::trust::tell_decision(self, &stored, &mut reply)?;
        Ok(reply)
    }

    pub(super) fn add(&mut self, family: &'static Family, values: Value) -> Result<Value> {
        let document = self.put(family, values)?;
        self.written(family, &document)
    }

    fn own_family(&self) -> &'static Family {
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

fn name_of(family: &Family, values: &Fields) -> String {
    if let Some(name) = values.get(family.id_key()).and_then(Value::as_str) {
        return name.to_owned();
    }
    let mut basis = json!(values);
    if family.name == CLAIM {
        basis = json!([basis["topic_id"], basis["statement"]]);
    }
    basis.sort_all_objects();
    let hash = Id::imported(family.name, &basis.to_string());
    format!("{}-{}", family.kind, &hash.as_str()[2..14])
}

/// Returns a session's id as v5 makes it fit for a file's name.
pub(super) fn session_name(given: &str) -> String {
    let parts = given.split(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c));
    let plain = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    Some(plain.trim_matches('-')).filter(|plain| !plain.is_empty()).unwrap_or(given).to_owned()
}

pub(super) fn add(call: &mut Call<'_>) -> Result<Value> {
    let (own, mut values) = (call.own_family(), json!(call.given.front));
    match own.kind {
        Kind::Session => {
            values["session_id"] = session_name(&call.text("session_id")).into();
            values["active_claim"] = call.text("active_claim").into();
        }
        Kind::Object => {
            let claim = values.as_object_mut().and_then(|values| values.shift_remove("claim_id"));
            claim
                .into_iter()
                .filter(|claim| claim != "")
                .for_each(|claim| values["linked_records"]["claim_id"] = claim);
        }
        Kind::Review if values["topic_id"].is_null() => {
            values["topic_id"] = call.topic_of_claim()?.into();
        }
        _ => {}
    }
    call.add(own, values)
}

/// Returns a record's document with the arguments laid over it.
fn changed(call: &mut Call<'_>, not_its_own: &[&str]) -> Result<Value> {
    let own = call.own_family();
    let stored = call.find(own, &call.text(own.id_key()))?;
    let mut document = call.document(own, &stored)?;
    let merges = call.given.front.get("replace_lists") != Some(&true.into());
    for (key, value) in call
        .given
        .front
        .iter()
        .filter(|(key, value)| !not_its_own.contains(&key.as_str()) && *value != "")
    {
        match document.front.get_mut(key).and_then(Value::as_array_mut).filter(|_| merges) {
            Some(list) => list.extend(
                items(value)
                    .iter()
                    .filter(|item| !list.contains(item))
                    .cloned()
                    .collect::<Vec<_>>(),
            ),
            None => document.set(key, value.clone()),
        }
    }
    Ok(document.front.into())
}

pub(super) fn update(call: &mut Call<'_>) -> Result<Value> {
    let values = changed(call, &["replace_lists"])?;
    call.add(call.own_family(), values)
}

pub(super) fn start_run(call: &mut Call<'_>) -> Result<Value> {
    with_event(call, json!(call.given.front), "run_started")
}

pub(super) fn update_run(call: &mut Call<'_>) -> Result<Value> {
    let values = changed(call, &["event_type", "event_summary", "payload"])?;
    with_event(call, values, "status_changed")
}

fn with_event(call: &mut Call<'_>, values: Value, usual: &str) -> Result<Value> {
    let (own, given) = (call.own_family(), call.given.clone());
    let run = call.put(own, values)?;
    let mut event: Fields = ["run_id", "topic_id", "claim_id", "session_id", "operator", "phase"]
        .iter()
        .map(|&key| (key.into(), run.text(key).into()))
        .collect();
    let summary = given
        .text("event_summary")
        .or_else(|| Some(format!("{}: {}", run.text("status")?, run.text("objective")?)));
    event.extend(object(json!({"event_type": given.text("event_type").as_deref().unwrap_or(usual), "summary": summary, "payload": given.front.get("payload")})));
    call.put(family(EVENT), event.into())?;
    call.written(own, &run)
}

pub(super) fn capture(_: &mut Call<'_>) -> Result<Value> {
    Err(Error::refused(
        "this server is outside your sandbox, and `git status` can run a repository's own commands",
        "run `git rev-parse HEAD` and `git status` in your shell and call aitp_v5_record_code_state; or use `warrant exec`, which records the code state",
    ))
}
