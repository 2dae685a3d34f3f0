//! From AIIP's documents to records. Each goes through the checks of any other write, so a file
//! carries no authority: no approval, no standing and no result comes with it.

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::{Value, json};
use warrant_core::model::{Fields, Id, Kind as RecordKind, Origin, Record, Role};
use warrant_core::ops::{Outcomes, Stored};
use warrant_core::{Error, Result, Workspace, text};
use warrant_document::{Document, Finding};

use super::merge::{MARK, settle};
use super::rules::{Item, Outline, Part};
use super::{Kind, check};
use crate::ImportOptions;

pub(super) const FORMAT: &str = "aiip";

/// Where each field of a record is in its object in a file.
const INTENT: &[(&str, &str)] = &[
    ("title", "/title"),
    ("detail", "/description"),
    ("goal_type", "/goal_type"),
    ("constraints", "/constraints"),
    ("scope", "/scope"),
    ("priority", "/priority/level"),
    ("strategic_value", "/priority/strategic_value"),
    ("urgency", "/priority/urgency"),
    ("user_importance", "/priority/user_importance"),
    ("alignment_weight", "/priority/alignment_weight"),
    ("time_horizon", "/priority/time_horizon"),
    ("risk", "/governance/risk_level"),
    ("approval_required", "/governance/approval_required"),
    ("permissions", "/governance/permissions"),
    ("affects", "/governance/affects"),
    ("bindings", "/bindings"),
];
const CHECK: &[(&str, &str)] = &[
    ("check", "/check"),
    ("condition", "/condition"),
    ("inputs", "/inputs"),
    ("timeout", "/timeout"),
];
const JOB: &[(&str, &str)] =
    &[("title", "/title"), ("detail", "/description"), ("priority", "/priority")];
const LINK: &[(&str, &str)] =
    &[("strength", "/strength"), ("conflict", "/conflict_type"), ("text", "/description")];
const FEEDBACK: &[(&str, &str)] =
    &[("text", "/summary"), ("source", "/source"), ("proposal", "/proposal")];

#[derive(Clone, Debug, Serialize)]
pub struct AiipImport {
    /// The first record of the file.
    pub id: Option<Id>,
    #[serde(flatten)]
    pub outcomes: Outcomes,
    /// The fields, each after its record, where the ledger has moved on and was left as it is.
    pub kept: Vec<String>,
    /// The live records under the file's intents that the file lacks. They are left alone.
    pub absent: Vec<String>,
    /// What feedback cites and this workspace lacks.
    pub dangling: Vec<String>,
}

pub(crate) fn import(
    workspace: &mut Workspace,
    name: &str,
    text: &str,
    options: &ImportOptions,
) -> Result<AiipImport> {
    let (kind, document) = read(name, text)?;
    let (file, body) = (&document.value, &document.value[<&str>::from(kind)]);
    let space = if kind == Kind::IntentSpace { &body["id"] } else { &file["space"] };
    let why = format!("{}{MARK}", options.why.as_deref().unwrap_or("edited"));
    let (entries, kept, absent, dangling) = Default::default();
    let space = space.as_str().map(str::to_owned);
    let mut reader = Reader { workspace, space, why, entries, kept, absent, dangling };
    let id = match kind {
        Kind::IntentSpace | Kind::Intent => reader.tree(&Outline::of(kind, body)),
        Kind::IntentFeedback => reader.feedback(body).map(Some),
        Kind::IntentReport => reader.report(body).map(Some),
    };
    let id = id.map_err(|error| error.within(name))?;
    let Reader { workspace, entries, kept, absent, dangling, .. } = reader;
    let is_reworded = |entry: &&(String, Fields)| {
        let has = |field: &&str| entry.1.contains_key(*field);
        entry.1.contains_key("id")
            && entry.1["kind"] == "intent"
            && ["title", "detail", "constraints", "goal_type"].iter().any(has)
    };
    if let Some((label, _)) =
        entries.iter().find(is_reworded).filter(|_| options.why.is_none() && !options.dry_run)
    {
        let message = format!("{name} rewords {label}, and a revision needs a reason");
        return Err(Error::refused(message, "say why with --why; --dry-run shows the change"));
    }
    let outcomes =
        workspace.apply(&entries, options.dry_run).map_err(|error| error.within(name))?;
    Ok(AiipImport { id, outcomes, kept, absent, dangling })
}

fn read(name: &str, text: &str) -> Result<(Kind, Document)> {
    let refuse = |mut findings: Vec<Finding>| {
        findings.retain(Finding::is_error);
        let Finding { line, column, message, code, .. } = findings.first()?;
        let place =
            line.zip(*column).map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default();
        let hint = format!(
            "`warrant validate` shows {}; nothing was imported",
            text::count(findings.len(), "error")
        );
        Some(Error::refused(format!("{name}{place}: {message} [{code}]"), hint))
    };
    let unknown = || {
        Error::refused(
            format!("{name} is no AIIP document"),
            "give it a `schema`, such as \"aiip.v0.1.0.intent_space\"",
        )
    };
    let document = Document::parse(text.as_bytes())
        .map_err(|findings| refuse(findings).unwrap_or_else(unknown))?;
    let (kind, findings) = check(&document.value).ok_or_else(unknown)?;
    refuse(document.locate(findings)).map_or(Ok((kind, document)), Err)
}

fn fields(value: &Value, tables: &[&[(&str, &str)]]) -> Fields {
    let field = |(name, path): &(&str, &str)| {
        ((*name).to_owned(), value.pointer(path).cloned().unwrap_or_default())
    };
    tables.iter().copied().flatten().map(field).collect()
}

struct Reader<'a> {
    workspace: &'a mut Workspace,
    space: Option<String>,
    why: String,
    /// What to write, each with the name that the file has for it.
    entries: Vec<(String, Fields)>,
    kept: Vec<String>,
    absent: Vec<String>,
    dangling: Vec<String>,
}

impl Reader<'_> {
    fn origin(&self, name: &str) -> (Id, Origin) {
        let origin = Origin {
            format: FORMAT.into(),
            family: self.space.clone(),
            id: Some(name.into()),
            ..Origin::default()
        };
        (origin.own_id().unwrap_or_default(), origin)
    }

    /// Returns the origin of something that a file gives no id, from what it says.
    fn unnamed(&self, parts: &[&str]) -> (Id, Origin) {
        self.origin(&format!("#{}", Id::imported(FORMAT, &json!(parts).to_string())))
    }

    /// Returns the record in the ledger that a name refers to. No prefix will do, as `i` may be a
    /// file's own word.
    fn resolve(&mut self, name: &str, kinds: &[RecordKind]) -> Result<Id> {
        if let Some(own) = self.workspace.stored(&[self.origin(name).0])?.pop() {
            return Ok(own.id);
        }
        let found = self.workspace.record(name, kinds)?;
        let is_exact = found.id.as_str() == name
            || found.record.origin().is_some_and(|origin| origin.id.as_deref() == Some(name));
        let message = format!("no record has the id `{name}`");
        is_exact.then_some(found.id).ok_or_else(|| Error::refused(message, "give a whole id"))
    }

    /// Adds the entry that makes a record, or that revises it where the file has been edited.
    fn enter(
        &mut self,
        label: &str,
        kind: RecordKind,
        (id, origin): (Id, Origin),
        mut own: Fields,
        known: Option<&Stored>,
        value: &Value,
    ) -> Result<()> {
        let status = match value["status"].as_str() {
            Some("abandoned") => Some("dropped"),
            Some("done") if own.get("check").is_some_and(Value::is_string) => None,
            status => status.filter(|status| *status != "active"),
        };
        let mut envelope = json!({"kind": kind, "origin": origin});
        if let Some(known) = known {
            let now = known.record.to_fields();
            if status.is_some_and(|status| now.get("status") != Some(&status.into())) {
                self.kept.push(format!("{label} status"));
            }
            let only = std::slice::from_ref(known);
            let mut probe = own.clone();
            settle(&mut probe, only, None);
            let versions =
                if probe.is_empty() { only.to_vec() } else { self.workspace.versions(&id)? };
            let kept = settle(&mut own, &versions, value["revision"].as_str());
            self.kept.extend(kept.iter().map(|field| format!("{label} {field}")));
            envelope = json!({"kind": kind, "id": id, "why": self.why});
        } else if kind.is_work() {
            own.extend(status.map(|status| ("status".into(), status.into())));
            own.extend(value.get("source").map(|source| ("source".into(), source.clone())));
        }
        if !own.is_empty() {
            own.extend(envelope.as_object().cloned().unwrap_or_default());
            self.entries.push((label.into(), own));
        }
        Ok(())
    }

    fn tree(&mut self, outline: &Outline<'_>) -> Result<Option<Id>> {
        let kinds = [RecordKind::Intent, RecordKind::Job, RecordKind::Claim, RecordKind::Link];
        let all = self.workspace.records(&kinds)?;
        let known: HashMap<_, _> = all.iter().map(|stored| (stored.id.clone(), stored)).collect();
        let served = |stored: &'_ Stored| stored.record.served().cloned();
        let by_title: HashMap<_, _> = all
            .iter()
            .filter_map(|one| {
                Some(((served(one)?, one.record.kind(), one.record.title()), &one.id))
            })
            .collect();
        let mut ids: Vec<Option<Id>> = vec![None; outline.items.len()];
        for at in outline.in_order() {
            let item = &outline.items[at];
            let kind = [RecordKind::Intent, RecordKind::Claim, RecordKind::Job][item.part as usize];
            let parent = item.parent.and_then(|parent| ids[parent].clone());
            let above = parent.clone().unwrap_or_default();
            let (mut id, origin) = match item.id() {
                Some(name) => self.origin(name),
                None => self.unnamed(&[above.as_str(), kind.into(), item.title()]),
            };
            let same = match item.id() {
                Some(name) => name.parse().ok().filter(|own| known.contains_key(own)),
                None => by_title.get(&(above, kind, item.title())).map(|id| (*id).clone()),
            };
            id = same.filter(|_| !known.contains_key(&id)).unwrap_or(id);
            let label = text::line(item.id().unwrap_or(item.title()), 60);
            let own = self
                .fields_of(outline, item, parent, &ids)
                .map_err(|error| error.within(&label))?;
            self.enter(
                &label,
                kind,
                (id.clone(), origin),
                own,
                known.get(&id).copied(),
                item.value,
            )?;
            ids[at] = Some(id);
        }
        let mut listed: HashSet<Id> = ids.iter().flatten().cloned().collect();
        self.links(outline, &ids, &all, &mut listed)?;
        let is_below = |stored: &Stored| match &stored.record {
            Record::Link(link) => listed.contains(&link.from) && link.retracted.is_none(),
            record => {
                record.links().iter().any(|link| link.0 == Role::Parent && listed.contains(&link.1))
                    && (stored.standing.is_pending()
                        || matches!(record, Record::Claim(claim) if claim.criterion))
            }
        };
        let name = |stored: &Stored| {
            super::export::name_of(stored.id.as_str(), &stored.record, self.space.as_deref()).0
        };
        self.absent = all
            .iter()
            .filter(|stored| !listed.contains(&stored.id) && is_below(stored))
            .map(name)
            .collect();
        Ok(ids.into_iter().flatten().next())
    }

    fn refer(
        &mut self,
        outline: &Outline<'_>,
        ids: &[Option<Id>],
        name: &Value,
        kinds: &[RecordKind],
    ) -> Result<Value> {
        let Some(name) = name.as_str() else { return Ok(Value::Null) };
        let own = outline.numbers.get(name).and_then(|&at| ids[at].clone());
        own.map_or_else(|| self.resolve(name, kinds), Ok).map(|id| json!(id))
    }

    fn fields_of(
        &mut self,
        outline: &Outline<'_>,
        item: &Item<'_>,
        parent: Option<Id>,
        ids: &[Option<Id>],
    ) -> Result<Fields> {
        let (value, work) = (item.value, [RecordKind::Intent, RecordKind::Job]);
        let after = value["after"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|name| self.refer(outline, ids, name, &work));
        let after = after.collect::<Result<Vec<_>>>()?;
        let (mut own, more) = match item.part {
            Part::Intent => {
                let parent = parent.map_or_else(
                    || self.refer(outline, ids, &value["parent"], &work[..1]),
                    |id| Ok(json!(id)),
                )?;
                (fields(value, &[INTENT]), json!({"parent": parent, "after": after}))
            }
            Part::Job => {
                let meets = self.refer(outline, ids, &value["meets"], &[RecordKind::Claim])?;
                (
                    fields(value, &[JOB, CHECK]),
                    json!({"intent": parent, "after": after, "meets": meets}),
                )
            }
            // A criterion that is only a text says nothing of a check that the ledger gave it.
            Part::Criterion => {
                let tables: &[_] = if value.is_string() { &[] } else { &[CHECK] };
                (
                    fields(value, tables),
                    json!({"text": item.title(), "intent": parent, "criterion": true}),
                )
            }
        };
        own.extend(more.as_object().cloned().unwrap_or_default());
        for key in ["scope", "inputs"] {
            for path in own.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
                let tidy = path
                    .as_str()
                    .and_then(|given| self.workspace.pinnable(self.workspace.root(), given));
                *path = tidy.map_or(path.take(), Into::into);
            }
        }
        Ok(own)
    }

    fn links(
        &mut self,
        outline: &Outline<'_>,
        ids: &[Option<Id>],
        all: &[Stored],
        listed: &mut HashSet<Id>,
    ) -> Result<()> {
        let link = |stored: &'_ Stored| match &stored.record {
            Record::Link(link) => Some(json!([link.from, link.relation, link.to]).to_string()),
            _ => None,
        };
        let known: HashMap<_, _> =
            all.iter().filter_map(|stored| Some((link(stored)?, stored))).collect();
        for relation in
            outline.relations.iter().filter(|relation| relation.value["type"] != "contains")
        {
            let (value, kinds) = (relation.value, [RecordKind::Intent]);
            let label = [relation.from, value["type"].as_str(), value["to"].as_str()]
                .map(Option::unwrap_or_default)
                .join(" ");
            let mut end = |name: &Value| {
                self.refer(outline, ids, name, &kinds).map_err(|error| error.within(&label))
            };
            let (from, to) = (end(&json!(relation.from))?, end(&value["to"])?);
            let key = json!([from, value["type"], to]).to_string();
            let (known, (id, origin), mut own) =
                (known.get(&key).copied(), self.unnamed(&[&key]), fields(value, &[LINK]));
            let id = known.map_or(id, |known| known.id.clone());
            own.extend([
                ("from".into(), from),
                ("relation".into(), value["type"].clone()),
                ("to".into(), to),
            ]);
            self.kept.extend(
                known
                    .and_then(|known| known.record.retracted())
                    .map(|_| format!("{label} retracted")),
            );
            self.enter(&label, RecordKind::Link, (id.clone(), origin), own, known, value)?;
            listed.insert(id);
        }
        Ok(())
    }

    fn feedback(&mut self, value: &Value) -> Result<Id> {
        let texts = |key: &str| {
            value[key]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
        };
        let intent =
            self.resolve(value["intent_id"].as_str().unwrap_or_default(), &[RecordKind::Intent])?;
        let mut basis = Vec::new();
        for name in texts("basis") {
            match self.resolve(name, &[]) {
                Err(Error::Refused { .. }) => self.dangling.push(name.into()),
                found => basis.push(found?),
            }
        }
        let is_here = |given: &&str| {
            given.contains("://")
                || self
                    .workspace
                    .pinnable(self.workspace.root(), given)
                    .is_some_and(|path| self.workspace.root().join(path).exists())
        };
        let (cites, elsewhere): (Vec<_>, Vec<_>) =
            texts("references").into_iter().partition(is_here);
        self.dangling.extend(elsewhere.into_iter().map(Into::into));
        let mut own = fields(value, &[FEEDBACK]);
        own.extend(
            [("intent", json!(intent)), ("basis", json!(basis)), ("cites", json!(cites))]
                .map(|(name, value)| (name.into(), value)),
        );
        let name = value["id"].as_str();
        let (id, mut origin) = match name {
            Some(name) => self.origin(name),
            None => self.unnamed(&[intent.as_str(), value["summary"].as_str().unwrap_or_default()]),
        };
        origin.prose.extend(
            (!self.dangling.is_empty()).then(|| ("elsewhere".into(), json!(self.dangling))),
        );
        let candidates: Vec<_> =
            [id.clone()].into_iter().chain(name.and_then(|name| name.parse().ok())).collect();
        let known = self.workspace.stored(&candidates)?.into_iter().next();
        let id = known.as_ref().map_or(id, |known| known.id.clone());
        self.enter(
            "the feedback",
            RecordKind::Feedback,
            (id.clone(), origin),
            own,
            known.as_ref(),
            value,
        )
        .map(|()| id)
    }

    fn report(&mut self, value: &Value) -> Result<Id> {
        let intent =
            self.resolve(value["intent_id"].as_str().unwrap_or_default(), &[RecordKind::Intent])?;
        let (id, mut origin) = self.unnamed(&[&value.to_string()]);
        origin.rest = value.as_object().cloned().unwrap_or_default();
        let said = |revision: &Value| {
            ["time", "actor", "reason"]
                .map(|key| revision[key].as_str().unwrap_or_default())
                .join(" ")
        };
        let revisions: Vec<_> =
            value["revisions"].as_array().into_iter().flatten().map(said).collect();
        let title = value["title"].as_str().unwrap_or_default();
        let text = format!(
            "An imported report on \"{title}\" tells of {}.\n{}",
            text::count(revisions.len(), "revision"),
            revisions.join("\n")
        );
        let own = json!({"text": text.trim_end(), "about": intent})
            .as_object()
            .cloned()
            .unwrap_or_default();
        let known = self.workspace.stored(std::slice::from_ref(&id))?.pop();
        self.enter("the report", RecordKind::Note, (id.clone(), origin), own, known.as_ref(), value)
            .map(|()| id)
    }
}
