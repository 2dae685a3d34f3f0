//! Importing and exporting beads' `issues.jsonl`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

fn link(kind: &str, target: &str) -> Value {
    json!({"depends_on_id": target, "type": kind, "created_by": "someone"})
}

fn rows() -> Vec<Value> {
    let mut rows = vec![
        json!({"id": "ab-1", "title": "Epic", "issue_type": "epic", "dependencies": [link("blocks", "ab-10")]}),
        json!({"id": "ab-10", "title": "First", "priority": 3, "dependencies": [link("parent-child", "ab-1"), link("blocks", "ab-gone")]}),
        json!({"id": "ab-11", "title": "Second", "dependencies": [link("parent-child", "ab-1"), link("blocks", "ab-10")]}),
        json!({"id": "ab-2", "title": "Loose", "priority": 0, "mood": {"x": [1, 2.5, null]}, "dependencies": [link("haunts", "ab-10"), link("blocks", "other-7")]}),
        json!({"id": "ab-3", "title": "Odd", "status": "in_review", "comments": [{"author": "jo", "text": "try quicksort"}]}),
        json!({"id": "ab-4", "title": "Under way", "status": "In_Progress ", "description": ""}),
        json!({"id": "ab-5", "title": "Not yet", "defer_until": "2999-01-01T00:00:00Z"}),
        json!({"id": "ab-gone", "title": "", "status": "tombstone"}),
    ];
    for (row, minute) in rows.iter_mut().zip(10..) {
        row["created_at"] = format!("2026-01-01T10:{minute}:00+02:00").into();
        row["updated_at"] = "2026-02-01T10:00:00.123456789Z".into();
    }
    rows
}

fn import(sandbox: &Sandbox, rows: &[Value]) -> Value {
    sandbox.put(
        ".beads/issues.jsonl",
        rows.iter().map(|row| row.to_string() + "\n").collect::<String>(),
    );
    sandbox.json(&["import", ".beads/issues.jsonl"])
}

fn export(sandbox: &Sandbox) -> Vec<Value> {
    sandbox
        .text(&["export", "beads", "-"])
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn counts(account: &Value) -> [u64; 3] {
    ["added", "changed", "left"].map(|key| account[key].as_u64().unwrap())
}

#[test]
fn issues_become_intents_and_jobs_and_come_back_unchanged() {
    let sandbox = Sandbox::new();
    let account = import(&sandbox, &rows());
    assert_eq!(
        json!([account["intents"], account["jobs"], account["deleted"], account["dangling"]]),
        json!([1, 6, 1, ["other-7"]])
    );
    assert_eq!(sandbox.column(&["next"], "alias"), ["ab-2", "ab-10"]);
    assert_eq!(
        ["ab-1", "ab-11", "ab-3", "ab-4", "ab-5"].map(|id| sandbox.standing(id)),
        ["active", "blocked", "paused", "taken", "paused"]
    );
    assert_eq!(sandbox.column(&["list", "intent"], "title").len(), 2);
    assert_eq!(sandbox.column(&["search", "quicksort"], "alias"), ["ab-3"]);
    assert_eq!(export(&sandbox), rows()[..7]);
    assert_eq!(counts(&import(&sandbox, &rows())), [0, 0, 0]);
    assert_eq!(sandbox.ledger().len(), 1);
}

#[test]
fn importing_again_takes_their_changes_and_keeps_ours() {
    let (sandbox, mut rows) = (Sandbox::new(), rows());
    import(&sandbox, &rows);
    sandbox.id(&["job", "done", "ab-10", "--why", "did it"]);
    sandbox.id(&["job", "revise", "ab-3", "--check", "false", "--why", "w"]);
    let old = rows.clone();
    (rows[1]["title"], rows[1]["updated_at"]) = ("Renamed".into(), "2026-03-01T00:00:00Z".into());
    rows[4]["status"] = "closed".into();
    rows[6]["status"] = "tombstone".into();
    rows.push(
        json!({"id": "ab-2.1", "title": "Child", "dependencies": [link("parent-child", "ab-2")]}),
    );
    assert_eq!(counts(&import(&sandbox, &rows)), [1, 4, 0]);
    assert_eq!(counts(&import(&sandbox, &rows)), [0, 0, 0]);
    let state = |id| {
        ["kind", "standing", "title"]
            .map(|key| sandbox.json(&["show", id])[key].as_str().unwrap().to_owned())
            .join(" ")
    };
    assert_eq!(
        ["ab-10", "ab-2", "ab-3", "ab-5"].map(state),
        ["job done Renamed", "intent active Loose", "job paused Odd", "job dropped Not yet"]
    );
    assert_eq!(counts(&import(&sandbox, &old[..2])), [0, 0, 1]);

    let done = export(&sandbox).into_iter().find(|row| row["id"] == "ab-10").unwrap();
    assert_eq!(
        json!([done["status"], done["close_reason"], done["closed_at"].is_string()]),
        json!(["closed", "did it", true])
    );
    assert_ne!(done["updated_at"], rows[1]["updated_at"]);
}

#[test]
fn our_own_records_go_to_beads_and_back() {
    let sandbox = Sandbox::new();
    let goal = sandbox.id(&["intent", "add", "goal", "--priority", "high"]);
    let first = sandbox.id(&["job", "add", "first", "--for", &goal]);
    let second =
        sandbox.id(&["job", "add", "second", "--for", &goal, "--after", &first, "--check", "true"]);
    let mut rows = export(&sandbox);
    assert_eq!(
        json!([
            rows[0]["issue_type"],
            rows[2]["priority"],
            rows[2]["dependencies"][1]["depends_on_id"]
        ]),
        json!(["epic", 1, first])
    );
    assert_eq!(counts(&import(&sandbox, &rows)), [0, 0, 0]);
    rows[2]["title"] = "edited in beads".into();
    assert_eq!(counts(&import(&sandbox, &rows)), [0, 1, 0]);
    assert_eq!(sandbox.json(&["show", &second])["fields"]["check"], "true");
}

#[test]
fn two_clones_that_import_one_file_merge_into_one_set() {
    crate::sandbox::in_folders();
    let (ours, theirs) = (Sandbox::new(), Sandbox::new());
    import(&ours, &rows());
    import(&theirs, &rows());
    theirs.ledger().into_iter().for_each(|(file, content)| ours.put(file, content));
    assert_eq!(
        (ours.column(&["list", "job"], "id").len(), ours.json(&["check"])["findings"].take()),
        (6, json!([]))
    );
}

#[test]
fn what_was_forgotten_does_not_come_back_with_an_import() {
    let sandbox = Sandbox::new();
    import(&sandbox, &rows());
    sandbox.id(&["forget", "--text", "quicksort", "--why", "w"]);
    sandbox.id(&["forget", "ab-2", "--why", "w"]);
    import(&sandbox, &rows());
    let ledger = sandbox.ledger().into_values().collect::<String>();
    assert!(["quicksort", "Loose", "mood"].iter().all(|word| !ledger.contains(word)));
}

#[test]
fn a_bad_row_is_named_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    let good = json!({"id": "a-1", "title": "t", "dependencies": [link("blocks", "a-2")]});
    for (bad, said) in [
        (r#"{"id": "a-2", "title": "t""#.into(), "in.jsonl:2: column"),
        ("<<<<<<< HEAD".into(), "merge conflict marker"),
        (
            format!(
                r#"{{"id": "a-2", "title": "t", "x": {}1{}}}"#,
                "[".repeat(123),
                "]".repeat(123)
            ),
            "nests deeper than 100",
        ),
        (json!({"id": "a-2"}).to_string(), "`title` is missing"),
        (json!({"id": "a-2", "title": "t", "priority": "soon"}).to_string(), "`priority` is not"),
        (
            json!({"id": "a-2", "title": "t", "description": "x".repeat(9 << 20)}).to_string(),
            "a-2: a record holds",
        ),
        (
            json!({"id": "a-2", "title": "t", "dependencies": [link("blocks", "a-1")]}).to_string(),
            "cycle of dependencies: a-",
        ),
    ] {
        sandbox.put("in.jsonl", format!("{good}\n{bad}\n"));
        assert_has(sandbox.failure(&["import", "in.jsonl"]), said);
        assert!(sandbox.ledger().is_empty());
    }
}

#[test]
fn an_export_replaces_a_file_only_if_nothing_is_lost() {
    const FILE: &str = ".beads/issues.jsonl";
    let sandbox = Sandbox::new();
    import(&sandbox, &rows());
    sandbox.id(&["job", "done", "ab-10"]);
    sandbox.text(&["export", "beads", FILE]);
    let exported = sandbox.get(FILE);
    assert!(exported.contains("closed") && exported.contains("tombstone"));

    let newer = exported.replace("2026-02-01", "2026-02-02");
    for content in
        [format!("{exported}{}\n", json!({"id": "ab-9", "title": "new"})), newer, "my notes".into()]
    {
        sandbox.put(FILE, &content);
        for format in ["beads", "warrant"] {
            assert_has(sandbox.failure(&["export", format, FILE]), "would lose it");
        }
        assert_eq!(sandbox.get(FILE), content);
    }
    sandbox.text(&["export", "warrant", FILE, "--force"]);
    sandbox.id(&["note", "add", "more"]);
    sandbox.text(&["export", "warrant", FILE]);
}

#[test]
fn a_project_with_notes_on_research_is_no_aitp_store() {
    let sandbox = Sandbox::new();
    sandbox.put("docs/research.md", "# Reading");
    sandbox.put(".beads/issues.jsonl", r#"{"id": "p-1", "title": "One", "status": "open"}"#);
    assert_eq!(sandbox.json(&["import", "."])["format"], "beads");
}
