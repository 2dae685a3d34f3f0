//! What enters a ledger: records, AIIP documents and beads exports.

use std::fs;

use serde_json::Value;
use warrant_core::ops::{Brief, CheckHealth, Drift, Log, Search, Why, Write};
use warrant_core::{Caller, Error, Result, Transaction, Workspace};
use warrant_formats::{Format, ImportOptions, Order};

use crate::edits::edited;

const RECORDS: &str = r#"[
    {"kind": "intent", "as": "i", "title": "One", "detail": "Two", "scope": ["src/*"], "permissions": ["read"], "urgency": 0.5},
    {"kind": "job", "as": "j", "title": "Three", "intent": "@i", "check": "true", "timeout": "5m"},
    {"kind": "claim", "as": "c", "text": "Four", "intent": "@i", "criterion": true, "check": "a", "condition": "b < 1", "inputs": ["a/b"]},
    {"kind": "evidence", "claim": "@c", "stance": "contradicts", "text": "Five", "cites": ["https://a.example"]},
    {"kind": "note", "text": "Six", "about": "@j"}]"#;

const BEADS: &str = r#"[
    {"id": "p-1", "title": "One", "issue_type": "epic", "status": "open", "priority": 1, "labels": ["a"], "created_at": "2027-01-02T03:04:05Z"},
    {"id": "p-2", "title": "Two", "description": "d", "acceptance_criteria": "e", "status": "closed", "close_reason": "f",
     "updated_at": "2027-01-02T03:04:05.1+01:00", "comments": [{"id": 1, "text": "g"}],
     "dependencies": [{"issue_id": "p-2", "depends_on_id": "p-1", "type": "parent-child"}]},
    {"id": "p-3", "title": "Three", "status": "in_progress", "assignee": "h",
     "dependencies": [{"issue_id": "p-3", "depends_on_id": "p-2", "type": "blocks"}]}]"#;

fn transactions(workspace: &mut Workspace) -> usize {
    workspace.run(Log::default()).expect("the log can be read").len()
}

/// A refusal leaves nothing, a repeat adds nothing, and what was taken can be read and exported.
fn enter(write: impl Fn(&mut Workspace) -> Result<()>) {
    let folder = tempfile::tempdir().expect("there is a scratch folder");
    Workspace::init(folder.path()).expect("it can be written");
    let workspace = &mut Workspace::find(folder.path(), Caller::named("a")).expect("it is there");
    if let Err(error) = write(workspace) {
        assert!(matches!(error, Error::Refused { .. }), "{error}");
        return assert_eq!(transactions(workspace), 0);
    }
    let count = transactions(workspace);
    _ = write(workspace);
    assert_eq!(transactions(workspace), count);
    read_all(workspace).expect("it can be read");
}

fn read_all(workspace: &mut Workspace) -> Result<()> {
    assert!(workspace.run(CheckHealth::default())?.ok);
    workspace.run(Brief::default())?;
    workspace.run(Drift::default())?;
    for change in workspace.run(Log::default())?.into_iter().flat_map(|entry| entry.changes) {
        workspace.run(Why { id: change.id })?;
        let search = serde_json::from_value::<Search>(serde_json::json!({"text": change.title}));
        _ = workspace.run(search.expect("it is a search"));
    }
    for format in [Format::Beads, Format::Aiip, Format::Markdown, Format::Prov, Format::Warrant] {
        let mut out = Vec::new();
        _ = warrant_formats::export(workspace, Order { format, of: None, kind: None }, &mut out);
        if format == Format::Warrant {
            let lines = out.split(|&byte| byte == b'\n');
            let sound = lines.filter(|line| Transaction::decode(line).is_ok());
            assert_eq!(sound.count(), transactions(workspace));
        }
    }
    Ok(())
}

fn import(name: &str, text: &str) {
    enter(|workspace| {
        let file = workspace.root().join(name);
        fs::write(&file, text).expect("it can be written");
        warrant_formats::import(workspace, &file, &ImportOptions::default()).map(drop)
    });
}

pub fn records(input: &[u8]) {
    let Ok(records) = serde_json::from_value::<Vec<_>>(edited(RECORDS, input)) else { return };
    enter(|workspace| {
        let written = workspace.run(Write { records: records.clone() });
        assert!(written.is_ok() || !input.is_empty(), "{written:?}");
        written.map(drop)
    });
}

pub fn aiip(input: &[u8]) {
    let document = edited(include_str!("../../../aiip/examples/invoices.aiip.json"), input);
    import("plan.aiip.json", &document.to_string());
}

pub fn beads(input: &[u8]) {
    let Value::Array(rows) = edited(BEADS, input) else { return };
    import("issues.jsonl", &rows.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));
}
