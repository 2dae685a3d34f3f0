//! Answering a drift warning.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Reach, Signal, Warning, warnings};
use crate::graph::{Mark, Slot};
use crate::model::{Fields, Id, Kind, Note, Record, Request, Status, choices};
use crate::ops::commit::commit;
use crate::ops::scope::Scope;
use crate::ops::write::Draft;
use crate::ops::{Operation, Written, input, plan};
use crate::view::View;
use crate::{Error, Result, Workspace, text};

choices! {
    /// What to do about a warning.
    Remedy {
        /// Keep it quiet until its subject changes.
        Acknowledge,
        /// Put it to a human, who signs whether the work may go on so.
        RequestUserConfirmation,
        /// Revise the intent, citing the warning as feedback.
        ReviseIntent,
        /// Drop the intent's outdated jobs, and plan what it lacks.
        RegenerateJobs,
        /// Pause the job at fault, or else its intent.
        PauseExecution,
    }
}

/// Answer the warnings on one record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handle {
    pub id: String,
    pub remedy: Remedy,
    /// Only this warning, if the record has several.
    pub signal: Option<Signal>,
    /// Needed to acknowledge or revise.
    pub why: Option<String>,
    /// For `revise_intent`: the fields to change. With none, files outside the scope are added to it.
    #[serde(default)]
    pub fields: Fields,
}

impl Operation for Handle {
    type Reply = Written;

    fn run(self, workspace: &mut Workspace) -> Result<Written> {
        self.why.as_deref().map(input::prose).transpose().map_err(|error| error.within("why"))?;
        if self.why.is_none() && matches!(self.remedy, Remedy::Acknowledge | Remedy::ReviseIntent) {
            return Err(Error::refused("that needs a reason", "say why in `why`"));
        }
        if !self.fields.is_empty() && self.remedy != Remedy::ReviseIntent {
            let message = format!("`{}` changes no field of the intent", self.remedy);
            return Err(Error::refused(message, "use `revise_intent`, or leave the fields out"));
        }
        // Looking for drift can take long, so it is done before other writers are shut out.
        let (all, home) = workspace.read(|view| {
            let id = view.resolve(&self.id)?;
            let home = view.above(&id)?.into_iter().next().map(|(id, _)| id);
            let top = view.node(&id)?.verdict.home.or(home.clone());
            let mut all =
                warnings(view, &Scope::refreshed(view, top.as_ref())?, Reach::All)?.warnings;
            all.retain(|one| one.record.id == id && self.signal.is_none_or(|s| s == one.signal));
            if all.is_empty() {
                let which = self.signal.map_or("drift".into(), |signal| signal.to_string());
                let message = format!("{} has no {which} warning", view.name(&id)?);
                return Err(Error::refused(message, "`warrant drift` lists the warnings"));
            }
            Ok((all, home))
        })?;
        let records = commit(&mut workspace.visit(), |view| {
            let mut draft = Draft::new(view);
            let ids = self.answer(view, &mut draft, &all, home.clone())?;
            Ok((draft.changes, ids))
        })?;
        Ok(Written { first: records[0].clone(), records })
    }
}

impl Handle {
    fn answer(
        &self,
        view: &View<'_, '_>,
        draft: &mut Draft<'_, '_>,
        all: &[Warning],
        home: Option<Id>,
    ) -> Result<Vec<Id>> {
        let record = &all[0].record;
        let said = |one: &Warning| format!("{} on {}: {}", one.signal, record.name(), one.message);
        let why = self.why.clone().unwrap_or_else(|| format!("drift: {}", said(&all[0])));
        let is_open_job = record.kind == Kind::Job && record.standing.is_pending();
        // A warning about the text of a sub-intent's parent is that parent's to answer.
        let intent = match all[0].signal {
            Signal::IntentRevised | Signal::OffTopic => record.parent.clone(),
            _ => home,
        };
        let intent = intent.ok_or_else(|| {
            let message = format!("{} is filed under no intent", record.name());
            Error::refused(message, "acknowledge the warning, or request the user's confirmation")
        });
        match self.remedy {
            Remedy::Acknowledge | Remedy::RequestUserConfirmation => {
                all.iter().map(|one| self.quieten(view, draft, one, &said(one))).collect()
            }
            Remedy::ReviseIntent => {
                let revisions = match self.fields.is_empty() {
                    true => widened(view, all)?,
                    false => vec![(intent?, self.fields.clone())],
                };
                let (text, mut ids) =
                    (all.iter().map(said).collect::<Vec<_>>().join("\n"), Vec::new());
                for (intent, mut entry) in revisions {
                    let shown = all
                        .iter()
                        .flat_map(|one| &one.evidence)
                        .filter(|shown| shown.kind != Kind::Intent);
                    let basis: Vec<_> = shown.map(|shown| &shown.id).collect();
                    let feedback = draft.enter_json(json!({
                        "kind": "feedback", "intent": intent, "source": "runtime", "text": text, "basis": basis,
                    }))?;
                    let own = json!({"id": intent, "why": why, "feedback": [feedback]});
                    entry.extend(own.as_object().cloned().unwrap_or_default());
                    ids.extend([draft.enter(&entry)?, feedback]);
                }
                Ok(ids)
            }
            Remedy::RegenerateJobs => {
                let intent = if record.kind == Kind::Intent { record.id.clone() } else { intent? };
                if is_open_job {
                    draft.restate(&record.id, Status::Dropped, &why)?;
                }
                plan::generate(view, draft, Some(&intent), Some(&why))?;
                let written: Vec<_> = draft.written().collect();
                Ok(if written.is_empty() { vec![intent] } else { written })
            }
            Remedy::PauseExecution => {
                let work = if is_open_job || record.kind == Kind::Intent {
                    record.id.clone()
                } else {
                    intent?
                };
                if view.node(&work)?.is_finished() {
                    let message =
                        format!("{} has ended, so there is nothing to pause", view.name(&work)?);
                    return Err(Error::refused(
                        message,
                        "reopen it first, or acknowledge the warning",
                    ));
                }
                draft.restate(&work, Status::Paused, &why).map(|()| vec![work])
            }
        }
    }

    /// Adds the note or the request that names a warning, unless it is there.
    fn quieten(
        &self,
        view: &View<'_, '_>,
        draft: &mut Draft<'_, '_>,
        warning: &Warning,
        said: &str,
    ) -> Result<Id> {
        let is_asked = self.remedy == Remedy::RequestUserConfirmation;
        if let Some(answer) =
            warning.answer.as_ref().filter(|answer| !is_asked || answer.kind == Kind::Request)
        {
            return Ok(answer.id.clone());
        }
        let is_refused = |shown: &&crate::Summary| {
            let rejected = view.node(&shown.id).is_ok_and(|node| node.is_marked(Mark::Rejected));
            shown.kind == Kind::Request && rejected
        };
        if let Some(request) = warning.evidence.iter().find(is_refused) {
            let rejection =
                view.graph.filed(&request.id, |slot: Slot| slot.holds(Kind::Decision))?;
            let answer = view.summaries(&rejection)?.pop().map(|decision| decision.title);
            let message = format!(
                "this was put to a human, and {}",
                text::line(&answer.unwrap_or_default(), 300)
            );
            return Err(Error::refused(
                message,
                "undo its cause; only a human's approval of that request ends it otherwise",
            ));
        }
        if !is_asked
            && view.caller.is_agent
            && matches!(warning.signal, Signal::CheckWeakened | Signal::FarFromSigned)
        {
            let message = format!("`{}` is for a human to answer", warning.signal);
            return Err(Error::refused(
                message,
                "undo its cause, or handle it with `request_user_confirmation`",
            ));
        }
        let record = &warning.record;
        let about =
            if record.kind.is_finding() { record.parent.clone() } else { Some(record.id.clone()) };
        let (why, warning) = (self.why.as_deref().unwrap_or_default(), Some(warning.key.clone()));
        draft.put(if is_asked {
            let text = format!("May the work go on so? {said}\n{why}").trim_end().to_owned();
            Record::from(Request { text, about, warning, ..Request::default() })
        } else {
            Note {
                text: format!("{why}\nThis acknowledges {said}"),
                about,
                warning,
                ..Note::default()
            }
            .into()
        })
    }
}

/// Returns each intent whose scope lacks a file that warnings name, with a scope that has them.
fn widened(view: &View<'_, '_>, all: &[Warning]) -> Result<Vec<(Id, Fields)>> {
    let mut scopes: BTreeMap<Id, Vec<&String>> = BTreeMap::new();
    for warning in all.iter().filter(|one| one.signal == Signal::OutOfScope) {
        let bounds = super::files::bounds(view, &warning.record.id)?;
        for file in &warning.files {
            bounds
                .excluding(file)
                .for_each(|intent| scopes.entry(intent.clone()).or_default().push(file));
        }
    }
    let mut revisions = Vec::new();
    for (id, files) in scopes {
        let Record::Intent(intent) = view.get(&id)?.record else { continue };
        let scope: Vec<_> =
            intent.scope.iter().chain(files).map(|path| view.root.join(path)).collect();
        revisions.push((id, Fields::from_iter([("scope".into(), json!(scope))])));
    }
    let hint = "give the intent's new `title`, `detail` or `scope`";
    if revisions.is_empty() {
        Err(Error::refused("a revision needs something to change", hint))
    } else {
        Ok(revisions)
    }
}
