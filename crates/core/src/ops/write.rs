//! Adding and revising records, any number in one transaction.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_ledger::{Change, Depth};

use super::commit::{change, commit, fresh_id};
use super::merge::Base;
use super::receipt::Receipt;
use super::scope::Scope;
use super::{Operation, input};
use crate::error::choose_from;
use crate::graph::{Slot, twin_key};
use crate::model::{
    Fields, Form, Id, Kind, Mode, Origin, Record, Standing, Status, parse_kind, read,
};
use crate::view::{View, expect_kind};
use crate::{Error, Result, Workspace, text};

mod file;
mod goals;
mod research;
mod rules;

const MAX_RECORDS: usize = 100_000;
/// Keys of an entry that are not fields of its record.
const ENVELOPE: [&str; 6] = ["kind", "id", "as", "why", "keep", "origin"];

/// Add or revise records, all or none. Repeating a call adds nothing.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    /// To add: `kind` and its fields. To revise: `id`, `why` and the fields to change (null
    /// clears one). Give one `"as":"x"`, and later ones can write `"@x"` for its id.
    pub records: Vec<Fields>,
}

/// The first record's receipt, and all of them if there are several.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Written {
    #[serde(flatten)]
    pub first: Receipt,
    #[serde(skip_serializing_if = "is_single")]
    pub records: Vec<Receipt>,
}

fn is_single(receipts: &[Receipt]) -> bool {
    receipts.len() == 1
}

impl Operation for Write {
    type Reply = Written;

    fn run(self, workspace: &mut Workspace) -> Result<Written> {
        if !(1..=MAX_RECORDS).contains(&self.records.len()) {
            let message = format!("there are {} records", self.records.len());
            return Err(Error::refused(message, format!("give 1 to {MAX_RECORDS} in one call")));
        }
        if self.records.iter().any(|entry| entry.contains_key("origin")) {
            return Err(Error::refused("`origin` is set by imports alone", "leave it out"));
        }
        workspace.write_for_another_tool(&self.records)
    }
}

impl Workspace {
    /// Like [`Write`], for entries that may have an `origin`. One whose origin has an id gets the
    /// id that an import would give it.
    pub fn write_for_another_tool(&mut self, records: &[Fields]) -> Result<Written> {
        let mut visit = self.visit();
        let may_pin = |entry: &Fields| {
            entry.contains_key("files")
                || entry.contains_key("stance")
                || entry.contains_key("outcome")
        };
        if records.iter().any(may_pin) {
            // Hashing can take long, so a trial run does it before other writers are shut out.
            visit.read(Depth::Folders, |view| Draft::of(view, records).map(drop))?;
        }
        let records = commit(&mut visit, |view| Draft::of(view, records))?;
        Ok(Written { first: records[0].clone(), records })
    }
}

/// The changes that a call comes to, worked out one entry at a time.
pub(super) struct Draft<'a, 'w> {
    view: &'a View<'a, 'w>,
    pub changes: Vec<Change>,
    /// Records as this call leaves them, which later entries see.
    records: HashMap<Id, Record>,
    names: HashMap<String, Id>,
    twins: HashMap<(Kind, String), Id>,
    /// For the entries of a file, whether a reason was given for rewording intents.
    file: Option<bool>,
}

impl<'a, 'w> Draft<'a, 'w> {
    pub fn new(view: &'a View<'a, 'w>) -> Self {
        let (changes, records, names, twins) = Default::default();
        Self { view, changes, records, names, twins, file: None }
    }

    fn of(view: &'a View<'a, 'w>, entries: &[Fields]) -> Result<(Vec<Change>, Vec<Id>)> {
        let mut draft = Self::new(view);
        let mut ids = Vec::new();
        for (number, entry) in entries.iter().enumerate() {
            ids.push(draft.enter(entry).map_err(|error| match entries.len() {
                1 => error,
                _ => error.within(format_args!("record {}", number + 1)),
            })?);
        }
        Ok((draft.changes, ids))
    }

    pub fn has(&self, id: &Id) -> bool {
        self.records.contains_key(id)
    }

    pub fn written(&self) -> impl Iterator<Item = Id> {
        self.changes.iter().map(|change| Id(change.id.as_str().into()))
    }

    /// Adds a record of Warrant's own making.
    pub fn put(&mut self, mut record: Record) -> Result<Id> {
        self.stamp(&mut record)?;
        self.push(record)
    }

    /// Pauses or drops a job or an intent, unless it is so.
    pub fn restate(&mut self, id: &Id, status: Status, why: &str) -> Result<()> {
        let mut base = Base::of(self.view, id, None)?;
        base.expect_settled(id, |field| matches!(field, "status" | "outcome"))?;
        if self.view.node(id)?.facts.status != status {
            base.fields.extend([
                ("status".into(), status.to_string().into()),
                ("outcome".into(), why.into()),
            ]);
            let record = read(base.kind, base.fields)?;
            self.changes.push(change(id, &record, base.revises));
            self.records.insert(id.clone(), record);
        }
        Ok(())
    }

    pub fn enter_json(&mut self, entry: Value) -> Result<Id> {
        self.enter(&serde_json::from_value(entry).unwrap_or_default())
    }

    pub fn enter(&mut self, entry: &Fields) -> Result<Id> {
        let said = |key: &str| {
            let given = entry.get(key).filter(|value| !value.is_null());
            let converted = given
                .map(|given| input::convert(self.view, Form::Text, given, &|n, k| self.link(n, k)));
            Ok::<_, Error>(
                converted
                    .transpose()
                    .map_err(|e| e.within(key))?
                    .and_then(|v| v.as_str().map(str::to_owned)),
            )
        };
        let (kind, name, why) =
            (said("kind")?.as_deref().map(parse_kind).transpose()?, said("as")?, said("why")?);
        let id = match (said("id")?, kind) {
            (Some(id), _) => {
                self.revise(&self.link(&id, kind.as_slice())?, entry, why.as_deref())?
            }
            (None, Some(kind)) if why.is_none() => self.add(kind, entry)?,
            (None, Some(_)) => {
                return Err(Error::refused(
                    "`why` belongs to a revision",
                    "give `id`, or drop `why`",
                ));
            }
            (None, None) => {
                let hint = "give `kind` to add a record, or `id` to revise one";
                return Err(Error::refused("it has neither `kind` nor `id`", hint));
            }
        };
        if let Some(name) = name.filter(|n| self.names.insert(n.clone(), id.clone()).is_some()) {
            let message = format!("as: `{}` is used twice", text::line(&name, 40));
            return Err(Error::refused(message, "give each record a name of its own"));
        }
        Ok(id)
    }

    fn add(&mut self, kind: Kind, entry: &Fields) -> Result<Id> {
        let record = self.fill(kind, Fields::new(), entry, None)?;
        let fields = serde_json::to_string(&record).unwrap_or_default();
        if let Some(twin) = self.twin(kind, &fields)? {
            return Ok(twin);
        }
        let id = self.push(record)?;
        self.twins.insert((kind, fields), id.clone());
        Ok(id)
    }

    fn push(&mut self, record: Record) -> Result<Id> {
        let id = loop {
            let id = fresh_id(self.view, record.kind())?;
            if !self.records.contains_key(&id) {
                break record.origin().and_then(Origin::own_id).unwrap_or(id);
            }
        };
        self.changes.push(change(&id, &record, Vec::new()));
        self.records.insert(id.clone(), record);
        Ok(id)
    }

    /// Returns the record that already says this, if adding it again would be a retry.
    fn twin(&self, kind: Kind, fields: &str) -> Result<Option<Id>> {
        if let Some(id) = self.twins.get(&(kind, fields.to_owned())) {
            return Ok(Some(id.clone()));
        }
        let (graph, actor) = (self.view.graph, &self.view.caller.actor);
        for (_, id) in graph.first(&twin_key(kind, fields), Slot::NAME, 64)? {
            let version = self.view.get(&id)?.version;
            let is_retry = match kind {
                Kind::Intent | Kind::Job | Kind::Claim | Kind::Link => true,
                // Said again after other work, these are news.
                Kind::Handoff | Kind::CheckResult => {
                    version.actor == *actor && !graph.history().wrote_since(actor, &version)?
                }
                Kind::Policy => {
                    Scope::of(self.view, None)?.first(self.view, |slot| slot.holds(kind), 1)?
                        == [id.clone()]
                        && self.view.node(&id)?.standing() != Standing::Rejected
                }
                // Said by someone else, these are a second witness.
                _ => version.actor == *actor,
            };
            if is_retry && version.fields == fields && !self.records.contains_key(&id) {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    fn revise(&mut self, id: &Id, entry: &Fields, why: Option<&str>) -> Result<Id> {
        if self.records.contains_key(id) {
            let hint = "put all of its changes in one entry";
            return Err(Error::refused(format!("{id} is written twice in this call"), hint));
        }
        if why.is_none() {
            return Err(Error::refused("a revision needs a reason", "say why in `why`"));
        }
        let keep = entry.get("keep").filter(|keep| !keep.is_null());
        let keep = keep.map(|keep| keep.as_u64().and_then(|n| n.try_into().ok()).unwrap_or(0));
        let base = Base::of(self.view, id, keep)?;
        base.expect_settled(id, |field| entry.contains_key(field))?;
        let old = read(base.kind, base.fields.clone())?;
        let record = self.fill(base.kind, base.fields, entry, Some((id, &old)))?;
        if record != old || base.conflict {
            let mut revision = change(id, &record, base.revises);
            revision.why = why.map(str::to_owned);
            self.changes.push(revision);
            self.records.insert(id.clone(), record);
        }
        Ok(id.clone())
    }

    /// Lays an entry's fields over a record's, and checks the outcome.
    fn fill(
        &self,
        kind: Kind,
        mut fields: Fields,
        entry: &Fields,
        old: Option<(&Id, &Record)>,
    ) -> Result<Record> {
        if kind == Kind::Policy && old.is_some() {
            return Err(Error::refused(
                "a policy record stays as it is",
                "add another with `warrant policy set`",
            ));
        }
        if !kind.is_writable() || old.is_some_and(|old| old.1.is_witnessed()) {
            let hint =
                "it comes from `warrant exec`, `verify`, `approve` or `key`, and stays as it is";
            return Err(Error::refused(format!("only Warrant itself writes such a {kind}"), hint));
        }
        for (name, given) in entry.iter().filter(|(name, _)| !ENVELOPE.contains(&name.as_str())) {
            if self.file.is_some() && file::take(kind, name, entry, &mut fields) {
                continue;
            }
            let open = || kind.fields().iter().filter(|field| field.mode != Mode::Kept);
            let Some(field) = open().find(|field| field.name == name) else {
                let message = format!(
                    "`{}` is not a field that you can set on this {kind}",
                    text::line(name, 40)
                );
                return Err(Error::refused(message, choose_from(name, open().map(|f| f.name))));
            };
            let value = match given {
                Value::Null => None,
                given => {
                    let value =
                        input::convert(self.view, field.form, given, &|n, k| self.link(n, k));
                    Some(value.map_err(|error| error.within(name))?)
                }
            };
            let is_fixed = old.is_some() && matches!(field.mode, Mode::Fixed | Mode::Once);
            let value =
                value.filter(|value| value.as_array().is_none_or(|items| !items.is_empty()));
            if is_fixed && fields.get(name) != value.as_ref() {
                let hint = format!("retract the {kind} and add another");
                return Err(Error::refused(format!("`{name}` cannot be revised"), hint));
            }
            match value {
                Some(value) => fields.insert(name.clone(), value),
                None => fields.shift_remove(name),
            };
        }
        for field in kind.fields() {
            if matches!(field.mode, Mode::Required | Mode::Fixed)
                && fields.get(field.name).is_none()
            {
                let hint =
                    format!("give `{}`. {}", field.name, super::FieldDoc::from(field).sentence());
                return Err(Error::refused(format!("this {kind} lacks `{}`", field.name), hint));
            }
        }
        fields.extend(entry.get("origin").map(|origin| ("origin".into(), origin.clone())));
        let mut record = read(kind, fields)?;
        rules::apply(self, &mut record, old, entry)?;
        goals::apply(self, &mut record, old, entry)?;
        research::apply(self, &mut record, old)?;
        Ok(record)
    }

    fn link(&self, name: &str, kinds: &[Kind]) -> Result<Id> {
        let drafted = self.records.get_key_value(&Id(name.into())).map(|(id, _)| id);
        let local = name.strip_prefix('@');
        if local.is_none() && drafted.is_none() {
            return self.view.resolve_as(name, kinds);
        }
        let local = local.unwrap_or_default();
        let Some(id) = drafted.or(self.names.get(local)) else {
            let hint = format!("give an earlier record \"as\": \"{}\"", text::line(local, 40));
            return Err(Error::refused(
                format!("`{}` names no record yet", text::line(name, 40)),
                hint,
            ));
        };
        let kind = self
            .records
            .get(id)
            .map_or_else(|| self.view.node(id).map(|n| n.kind()), |r| Ok(r.kind()))?;
        expect_kind(name, kind, kinds)?;
        Ok(id.clone())
    }

    /// Returns a record as this call has left it so far, unless it is absent.
    fn record(&self, id: &Id) -> Result<Option<Record>> {
        match self.records.get(id) {
            Some(record) => Ok(Some(record.clone())),
            None if self.view.graph.node(id)?.is_none() => Ok(None),
            None => Ok(Some(self.view.get(id)?.record)),
        }
    }
}
