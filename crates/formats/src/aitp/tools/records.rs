//! The tools that add and change records, where they do more than pass their arguments on.

use std::path::Path;

use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::{Fields, Kind};
use warrant_core::ops::Capture;

use super::{Call, base, family, object};
use crate::aitp::document::items;
use crate::aitp::table::CLAIM;

const EVENT: &str = "research_run_event";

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
            call.given
                .text("claim_id")
                .map(|claim| call.find(family(CLAIM), &claim))
                .transpose()?;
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
    let values = changed(call, &["operator", "event_type", "event_summary", "payload"])?;
    with_event(call, values, "status_changed")
}

fn with_event(call: &mut Call<'_>, values: Value, usual: &str) -> Result<Value> {
    let (own, given) = (call.own_family(), call.given.clone());
    let run = call.put(own, values)?;
    let mut event: Fields = ["run_id", "topic_id", "claim_id", "session_id", "phase"]
        .iter()
        .map(|&key| (key.into(), run.text(key).into()))
        .collect();
    let summary = given
        .text("event_summary")
        .or_else(|| Some(format!("{}: {}", run.text("status")?, run.text("objective")?)));
    event.extend(object(json!({"event_type": given.text("event_type").as_deref().unwrap_or(usual), "summary": summary, "payload": given.front.get("payload"), "operator": given.text("operator")})));
    call.put(family(EVENT), event.into())?;
    call.written(own, &run)
}

pub(super) fn capture(call: &mut Call<'_>) -> Result<Value> {
    let given = call.text("worktree_path");
    let places = [&*call.root, call.workspace.root()].map(|base| base.join(&given));
    let folder = base::inside(
        call.workspace,
        places.iter().find(|place| place.is_dir()).unwrap_or(&places[0]),
    )?;
    let code = call.workspace.run(Capture { folder: folder.clone() })?;
    let mut values = call.given.front.clone();
    values.shift_remove("write_patch_artifact");
    let links: Fields = ["topic_id", "claim_id", "session_id"]
        .into_iter()
        .filter_map(|key| values.shift_remove_entry(key))
        .collect();
    let mut values = Value::from(values);
    links.into_iter().for_each(|(key, name)| values["linked_records"][key] = name);
    let found = json!({
        "repo_id": call.given.text("repo_id").unwrap_or(code.repository),
        "worktree_path": Path::new(".").join(folder.strip_prefix(call.workspace.root()).unwrap_or(&folder)),
        "upstream_commit": code.commit, "local_branch": code.branch, "dirty": code.dirty, "diff_hash": code.diff,
    });
    object(found).into_iter().for_each(|(key, value)| values[key] = value);
    call.add(family("code_state"), values)
}
