//! Two real projects' beads files.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::from_top;
use crate::sandbox::{Sandbox, assert_has};

/// Imports a project, and checks that a second import and an export change nothing.
fn imported(name: &str) -> Sandbox {
    let (sandbox, file) = (Sandbox::new(), from_top(&format!("../shared/data/beads/{name}.jsonl")));
    sandbox.json(&["import", file.to_str().unwrap()]);
    assert_eq!(sandbox.json(&["import", file.to_str().unwrap()])["id"], Value::Null);
    let rows = |text: String| -> BTreeMap<String, Value> {
        text.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .map(|row| (row["id"].to_string(), row))
            .collect()
    };
    assert!(rows(sandbox.text(&["export", "beads", "-"])) == rows(sandbox.get(file)));
    assert!(
        sandbox.text(&["brief"]).len() <= 4096 && sandbox.text(&["brief", "--json"]).len() <= 4096
    );
    assert_has(sandbox.text(&["check"]), "No damage");
    let (flagged, all) =
        (sandbox.column(&["drift"], "id").len(), sandbox.column(&["list", "job"], "id").len());
    assert!(20 * flagged < all, "a healthy project has {flagged} warnings on {all} jobs");
    sandbox
}

#[test]
fn beads_ui_has_four_ready_jobs_and_one_blocked() {
    let sandbox = imported("beads-ui");
    assert_eq!(sandbox.column(&["next"], "alias"), ["UI-5cae", "UI-d339", "UI-dd04", "UI-120"]);
    assert_has(sandbox.text(&["brief"]), "waits for UI-dd04");
    assert_eq!(sandbox.column(&["search", "keyboard", "navigation"], "alias")[0], "UI-113");
    assert_eq!(
        sandbox.json(&["show", "UI-1"])["alias"],
        "UI-1",
        "an exact id beats UI-10 and UI-100"
    );
}

#[test]
fn omnirepo_is_finished_and_searchable() {
    let sandbox = imported("omnirepo");
    assert!(sandbox.column(&["next"], "id").is_empty());
    let brief = sandbox.text(&["brief"]);
    assert_has(brief.lines().nth(1).unwrap(), "[done] Converge Omnirepo on its Constitution");
    assert_has(brief, "nothing is pending");
    assert_has(&sandbox.column(&["search", "symlink", "escape"], "title")[0], "symlink");
}
