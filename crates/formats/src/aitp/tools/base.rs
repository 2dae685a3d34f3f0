//! The topics root that a call names, and importing what lies there.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use warrant_core::model::Id;
use warrant_core::ops::{List, Log};
use warrant_core::{Error, Result, Workspace, text};

use super::records::session_name;
use super::{Call, family};
use crate::aitp::store::root_of;
use crate::aitp::table::TOPIC;
use crate::aitp::{AitpImport, FORMAT, Fate, STORE, Store, disk, import};

/// The topics roots of one server.
pub struct Bases {
    /// The value of `AITP_TOPICS_ROOT`.
    default: Option<PathBuf>,
    opened: Vec<PathBuf>,
}

impl Bases {
    pub fn new(default: Option<PathBuf>) -> Self {
        Self { default, opened: Vec::new() }
    }

    pub fn has_store(folder: &Path) -> bool {
        root_of(folder).join(STORE).is_dir()
    }

    /// Returns the topics root, and the account of its import if that brought news.
    pub(super) fn open(
        &mut self,
        workspace: &mut Workspace,
        base: Option<String>,
    ) -> Result<(PathBuf, Option<AitpImport>)> {
        let top = workspace.root().to_owned();
        let named = base.map(|base| top.join(base));
        let chosen = match (named, &self.default) {
            (Some(named), None) => named,
            (Some(named), _) if Self::has_store(&named) => named,
            (_, default) => default.clone().unwrap_or(top),
        };
        let root = inside(workspace, &root_of(&chosen))?;
        if self.opened.contains(&root) || !Self::has_store(&root) {
            return Ok((root, None));
        }
        let account = import_news(workspace, &root)?;
        self.opened.push(root.clone());
        Ok((root, account))
    }
}

/// Returns a folder's real path, unless that is outside the workspace.
pub(super) fn inside(workspace: &Workspace, folder: &Path) -> Result<PathBuf> {
    let existing = folder
        .ancestors()
        .find_map(|above| Some((above.canonicalize().ok()?, folder.strip_prefix(above).ok()?)));
    let is_plain = |rest: &Path| rest.iter().all(|part| part != "..");
    match existing.filter(|(real, rest)| real.starts_with(workspace.root()) && is_plain(rest)) {
        Some((real, rest)) => Ok(real.join(rest).components().collect()),
        None => Err(Error::refused(
            format!("{} is outside the workspace", text::line(&folder.to_string_lossy(), 200)),
            "name a folder inside it, or have a human run `warrant import` on that one",
        )),
    }
}

fn store_at(workspace: &Workspace, folder: &Path) -> Result<Store> {
    let folder = inside(workspace, &root_of(folder))?;
    inside(workspace, &folder.join(STORE))?;
    let absent = || {
        Error::refused(
            format!("{} holds no store or legacy topic", folder.display()),
            "name a topic's folder",
        )
    };
    let store = Store::find(&folder).ok_or_else(absent)?;
    inside(workspace, &store.root).map(|_| store)
}

fn import_from(workspace: &mut Workspace, folder: &Path) -> Result<AitpImport> {
    let store = store_at(workspace, folder)?;
    import(workspace, &store)
}

/// Imports a store, unless no file of it has changed since this ledger last took it in.
fn import_news(workspace: &mut Workspace, root: &Path) -> Result<Option<AitpImport>> {
    let store = store_at(workspace, root)?;
    let stamps = store.files().into_iter().map(|file| {
        let data = file.source.as_ref().ok().and_then(|source| source.metadata().ok());
        (file.source, data.map(|data| (data.len(), data.modified().ok())))
    });
    let stamp = Id::imported(FORMAT, &format!("{:?}", stamps.collect::<Vec<_>>()));
    // It holds the stamp and the last transaction, which another branch may lack.
    let note = workspace.root().join(".warrant/local/aitp");
    let noted = std::fs::read_to_string(&note).unwrap_or_default();
    if noted
        .strip_prefix(stamp.as_str())
        .is_some_and(|last| workspace.has_transaction(last).unwrap_or(false))
    {
        return Ok(None);
    }
    let account = import(workspace, &store)?;
    if let Some(last) = workspace.run(Log { limit: Some(1), ..Log::default() })?.pop() {
        _ = disk::put(&note, format!("{stamp}{}", last.id).as_bytes());
    }
    Ok(Some(account).filter(|account| {
        account.records.id.is_some() || summary(account)["unreadable_count"] != 0
    }))
}

/// Returns the counts of an import, with the first files that gave no record.
pub(super) fn summary(account: &AitpImport) -> Value {
    let unreadable =
        account.files.iter().filter(|file| matches!(file.fate, Fate::Unreadable { .. }));
    json!({
        "files": account.files.len(), "records": account.kinds, "unsigned_decisions": account.unsigned,
        "unreadable_count": unreadable.clone().count(), "unreadable": unreadable.take(20).collect::<Vec<_>>(),
    })
}

pub(super) fn migrate(call: &mut Call<'_>) -> Result<Value> {
    let folder = inside(call.workspace, &call.root.join(call.text("topic_dir")))?;
    let account = import_from(call.workspace, &folder)?;
    let topic = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let context = call.given.text("context_id");
    let filed = call.put(family(TOPIC), json!({"topic_id": topic, "context_id": context}))?;
    let under = Some(call.find(family(TOPIC), &topic)?.id.to_string());
    let claims =
        call.workspace.run(List { kind: "claim".into(), under, ..List::default() })?.records;
    let mut claims: Vec<_> = claims.into_iter().filter_map(|claim| claim.alias).collect();
    claims.sort_unstable();
    let session = call.given.text("session_id").unwrap_or_else(|| format!("{topic}-session"));
    let binding = json!({"session_id": session_name(&session), "topic_id": topic, "context_id": filed.text("context_id"), "active_claim": claims.first()});
    let bound = call.put(family("session_binding"), binding)?;
    call.commit()?;
    let mut reply = json!(bound.front);
    (reply["kind"], reply["claim_ids"]) = ("legacy_topic_migration_result".into(), claims.into());
    (reply["active_claim_id"], reply["imported"]) =
        (reply["active_claim"].clone(), summary(&account));
    Ok(reply)
}

pub(super) fn account(call: &mut Call<'_>) -> Result<Value> {
    let folder = call.root.join(call.text("legacy_root"));
    let account = summary(&import_from(call.workspace, &folder)?);
    let status =
        if account["unreadable_count"] == 0 { "accounted_needs_review" } else { "coverage_gaps" };
    Ok(
        json!({"kind": "legacy_migration_coverage_audit", "coverage_status": status, "imported": account}),
    )
}
