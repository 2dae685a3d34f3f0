//! From AIIP's documents to records. Each goes through the checks of any other write, so a file
//! carries no authority: no approval, no standing and no result comes with it.

use serde::Serialize;
use serde_json::{Value, json};
use warrant_core::model::{Fields, Id, Kind as RecordKind, Origin};
use warrant_core::ops::{Outcomes, Stored};
use warrant_core::{Error, Result, Workspace, text};
use warrant_document::{Document, Finding};

use super::merge::{Merge, hashes, is_exported_anew};
use super::rules::Outline;
use super::{Kind, check};
use crate::ImportOptions;

pub(super) const FORMAT: &str = "aiip";

const FEEDBACK: &[(&str, &str)] =
    &[("text", "/summary"), ("source", "/source"), ("proposal", "/proposal")];

#[derive(Clone, Debug, Default, Serialize)]
pub struct AiipImport {
    /// The first record of the file.
    pub id: Option<Id>,
    #[serde(flatten)]
    pub outcomes: Outcomes,
    /// The fields, each after its record, where the ledger has moved on and was left as it is.
    pub kept: Vec<String>,
    /// The work that the file says is done, and that is not.
    pub not_done: Vec<String>,
    /// The live records under the file's intents that the file lacks.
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
    let why = options.why.clone().unwrap_or("edited in an AIIP file".into());
    let (space, entries, account) =
        (space.as_str().map(str::to_owned), Vec::new(), AiipImport::default());
    let mut reader = Reader { workspace, options, space, why, entries, account };
    if kind == Kind::Intent && reader.space.is_none() {
        reader.space =
            [&body["id"], &body["parent"]].iter().find_map(|name| reader.space_of(name.as_str()?));
    }
    let id = match kind {
        Kind::IntentSpace | Kind::Intent => reader.tree(&Outline::of(kind, body)),
        Kind::IntentFeedback => reader.feedback(body).map(Some),
        Kind::IntentReport => reader.report(body).map(Some),
    };
    let may_reword = options.why.is_some() || options.dry_run;
    let outcomes = id.and_then(|id| {
        Ok((id, reader.workspace.apply(&reader.entries, may_reword, options.dry_run)?))
    });
    let (id, outcomes) = outcomes.map_err(|error| error.within(name))?;
    Ok(AiipImport { id, outcomes, ..reader.account })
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

pub(super) fn fields(value: &Value, tables: &[&[(&str, &str)]]) -> Fields {
    let field = |(name, path): &(&str, &str)| {
        ((*name).to_owned(), value.pointer(path).cloned().unwrap_or_default())
    };
    tables.iter().copied().flatten().map(field).collect()
}

pub(super) struct Reader<'a> {
    pub workspace: &'a mut Workspace,
    pub options: &'a ImportOptions,
    pub space: Option<String>,
    pub why: String,
    /// What to write, each with the name that the file has for it.
    pub entries: Vec<(String, Fields)>,
    pub account: AiipImport,
}

impl Reader<'_> {
    pub fn origin(&self, name: &str) -> (Id, Origin) {
        let origin = Origin {
            format: FORMAT.into(),
            family: self.space.clone(),
            id: Some(name.into()),
            ..Origin::default()
        };
        (origin.own_id().unwrap_or_default(), origin)
    }

    /// Returns the origin of something that a file gives no id, from what it says.
    pub fn unnamed(&self, parts: &[&str]) -> (Id, Origin) {
        self.origin(&format!("#{}", Id::imported(FORMAT, &json!(parts).to_string())))
    }

    /// Returns the record in the ledger that a name refers to. No prefix will do, as `i` may be a
    /// file's own word.
    pub fn resolve(&mut self, name: &str, kinds: &[RecordKind]) -> Result<Id> {
        if let Some(own) = self.workspace.stored(&[self.origin(name).0])?.pop() {
            return Ok(own.id);
        }
        let found = self.workspace.record(name, kinds)?;
        let is_exact = found.id.as_str() == name
            || found.record.origin().is_some_and(|origin| origin.id.as_deref() == Some(name));
        let message = format!("no record has the id `{name}`");
        is_exact.then_some(found.id).ok_or_else(|| Error::refused(message, "give a whole id"))
    }

    /// Returns the space of the intent that a name refers to, if it came from one.
    fn space_of(&mut self, name: &str) -> Option<String> {
        let found = self.workspace.record(name, &[RecordKind::Intent]).ok()?;
        let origin = found
            .record
            .origin()
            .filter(|origin| origin.format == FORMAT && origin.id.as_deref() == Some(name));
        origin?.family.clone()
    }

    /// Adds the entry that makes a record, or that revises it where the file has been edited.
    pub fn enter(
        &mut self,
        label: &str,
        kind: RecordKind,
        origin: &Origin,
        mut own: Fields,
        known: Option<&Stored>,
        value: &Value,
    ) -> Result<()> {
        let (ours, revision) =
            (known.map(|known| known.record.to_fields()), value["revision"].as_str());
        if kind.is_work() {
            let status = match value["status"].as_str() {
                Some("abandoned") => Some("dropped"),
                status => status.filter(|status| *status != "active"),
            };
            // Only work that is new here, and has no check to pass, can come as done.
            let can_be_done = ours.as_ref().map_or(!value["check"].is_string(), |ours| {
                ours.get("status").is_some_and(|status| status == "done")
            });
            if status == Some("done") && !can_be_done {
                self.account.not_done.push(label.into());
            } else {
                own.insert("status".into(), status.into());
            }
        }
        let filed = kind.field("filed").map(|_| hashes(&own, revision));
        let mut envelope = json!({"kind": kind, "origin": origin});
        if let Some((known, ours)) = known.zip(ours) {
            let exported = match revision.filter(|_| is_exported_anew(&ours, revision)) {
                Some(revision) if revision == known.transaction => Some(ours.clone()),
                Some(revision) => {
                    let versions = self.workspace.versions(&known.id)?;
                    versions
                        .iter()
                        .find(|version| version.transaction == revision)
                        .map(|version| version.record.to_fields())
                }
                None => None,
            };
            let merge = Merge::of(&own, &ours, exported.as_ref());
            if let Some(field) = merge.both.first().filter(|_| !self.options.force) {
                let said =
                    text::line(&ours.get(field).map_or("nothing".into(), Value::to_string), 200);
                let message = format!(
                    "{label}: `{field}` was changed both in the file and in the ledger, which has {said}"
                );
                return Err(Error::refused(
                    message,
                    "bring the two together in the file, then take its value with --force",
                ));
            }
            let is_told = |field: &&String| *field != "status" || !own["status"].is_null();
            self.account
                .kept
                .extend(merge.ours.iter().filter(is_told).map(|field| format!("{label} {field}")));
            if !merge.is_edited {
                return Ok(());
            }
            own.retain(|field, _| merge.theirs.contains(field) || merge.both.contains(field));
            envelope = json!({"kind": kind, "id": known.id, "why": self.why});
        } else if kind == RecordKind::Intent {
            own.extend(value.get("source").map(|source| ("source".into(), source.clone())));
        }
        own.extend(filed.map(|filed| ("filed".into(), filed.into())));
        own.extend(envelope.as_object().cloned().unwrap_or_default());
        self.entries.push((label.into(), own));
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
                Err(Error::Refused { .. }) => self.account.dangling.push(name.into()),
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
        self.account.dangling.extend(elsewhere.into_iter().map(Into::into));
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
            (!self.account.dangling.is_empty())
                .then(|| ("elsewhere".into(), json!(self.account.dangling))),
        );
        let candidates: Vec<_> =
            [id.clone()].into_iter().chain(name.and_then(|name| name.parse().ok())).collect();
        let known = self.workspace.stored(&candidates)?.into_iter().next();
        let id = known.as_ref().map_or(id, |known| known.id.clone());
        self.enter("the feedback", RecordKind::Feedback, &origin, own, known.as_ref(), value)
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
        self.enter("the report", RecordKind::Note, &origin, own, known.as_ref(), value).map(|()| id)
    }
}
