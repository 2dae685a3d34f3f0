//! Writing the entries of a plan file, which can say a little more than those of a call.

use serde_json::Value;

use super::Draft;
use crate::graph::Gate;
use crate::model::{Fields, Id, Kind, Status};
use crate::ops::commit::{apply, rehearse};
use crate::ops::receipt::Outcomes;
use crate::view::View;
use crate::{Result, Workspace};

impl Workspace {
    /// Like [`write_for_another_tool`](Self::write_for_another_tool), for the entries of a file,
    /// each with its name there. Paths are from the root.
    pub fn apply(
        &mut self,
        entries: &[(String, Fields)],
        may_reword: bool,
        dry_run: bool,
    ) -> Result<Outcomes> {
        let draft = |view: &View<'_, '_>, open: &[Id]| {
            let mut draft = Draft { file: Some(may_reword), ..Draft::new(view) };
            for (name, entry) in entries {
                draft.enter(entry).map_err(|error| error.within(name))?;
            }
            for change in draft
                .changes
                .iter_mut()
                .filter(|change| open.binary_search(&Id(change.id.as_str().into())).is_ok())
            {
                change.fields.shift_remove("status");
            }
            Ok(draft.changes)
        };
        // What comes as done must not be work that no human has let start.
        let gated = |view: &View<'_, '_>, ids: &[Id]| {
            let mut ids = ids.to_vec();
            ids.retain(|id| {
                view.node(id).is_ok_and(|node| {
                    (node.facts.status, node.verdict.gate) == (Status::Done, Gate::Approval)
                        && node.facts.time == node.facts.created
                })
            });
            ids.sort_unstable();
            Ok(ids)
        };
        let has_done = entries
            .iter()
            .any(|(_, entry)| entry.get("status").is_some_and(|status| status == "done"));
        let folder = self.caller.folder.take();
        let mut visit = self.visit();
        let open =
            has_done.then(|| rehearse(&mut visit, |view| draft(view, &[]), gated)).transpose();
        let outcomes = open.and_then(|open| {
            apply(&mut visit, dry_run, |view| draft(view, open.as_deref().unwrap_or_default()))
        });
        drop(visit);
        self.caller.folder = folder;
        outcomes
    }
}

/// Takes a field that only Warrant sets otherwise, and returns whether it was one.
pub(super) fn take(kind: Kind, name: &str, entry: &Fields, fields: &mut Fields) -> bool {
    let is_status = name == "status" && kind.is_work();
    if !(is_status || name == "filed" || (name == "retracted" && kind == Kind::Link)) {
        return false;
    }
    if is_status {
        fields.retain(|name, _| !matches!(name.as_str(), "outcome" | "met" | "late"));
        fields.extend(entry.get("why").map(|why| ("outcome".into(), why.clone())));
    }
    match &entry[name] {
        Value::Null => fields.shift_remove(name),
        value => fields.insert(name.into(), value.clone()),
    };
    true
}
