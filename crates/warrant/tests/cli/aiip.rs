//! Plans kept in AIIP files, the views, and the intent loop over MCP.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, succeed};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../aiip/examples");
const PLAN: &str = "plan.aiip.json";

/// Returns a workspace that has imported the example plan, which is beside it.
fn planned() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put(PLAN, sandbox.get(format!("{EXAMPLES}/invoices.aiip.json")));
    sandbox.json(&["import", PLAN]);
    sandbox
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    assert_has(sandbox.get(PLAN), old);
    sandbox.put(PLAN, sandbox.get(PLAN).replace(old, new));
}

fn without_revisions(sandbox: &Sandbox) -> String {
    sandbox
        .text(&["export", "aiip", "-"])
        .lines()
        .filter(|line| !line.contains("\"revision\""))
        .collect()
}

#[test]
fn the_examples_import_once_and_export_as_valid_documents() {
    let sandbox = planned();
    assert_eq!(sandbox.column(&["next"], "alias"), ["parse"]);
    assert_eq!(
        ["xml", "announce", "report"].map(|id| sandbox.standing(id)),
        ["blocked", "needs_approval", "blocked"]
    );
    assert_has(sandbox.text(&["brief"]), "xml (Import XML invoices) conflicts_with small");
    for name in ["invoices.aiip", "tsv.intent", "no-xml.intentfeedback", "csv.intentreport"] {
        let file = format!("{EXAMPLES}/{name}.json");
        sandbox.json(&["import", &file]);
        assert_eq!(sandbox.json(&["import", &file])["changes"], json!([]), "{name}");
    }
    assert_eq!(sandbox.json(&["show", "tsv"])["parent"], sandbox.json(&["show", "import"])["id"]);
    for (file, of) in [
        ("a.aiip", "import"),
        ("a.intent", "csv"),
        ("a.intentfeedback", "no-xml"),
        ("a.intentreport", "csv"),
    ] {
        let file = format!("{file}.json");
        for _ in 0..2 {
            sandbox.json(&["export", "aiip", &file, "--of", of]);
        }
        sandbox.json(&["validate", &file]);
        let changes = sandbox.json(&["import", &file, "--dry-run"])["changes"].take();
        assert_eq!(
            changes.as_array().unwrap().len(),
            usize::from(file.contains("report")),
            "{changes}"
        );
    }
}

#[test]
fn an_export_imports_elsewhere_as_the_same_tree_at_any_depth() {
    let (ours, theirs) = (planned(), Sandbox::new());
    ours.json(&["job", "drop", "parse", "--why", "A library does it"]);
    let deep = (0..70).map(|at| json!({"kind": "intent", "title": format!("{at}"), "as": format!("{at}"), "parent": if at == 0 { "csv".into() } else { format!("@{}", at - 1) }}));
    ours.put("deep.json", json!(deep.collect::<Vec<_>>()).to_string());
    ours.json(&["record", "deep.json"]);
    theirs.put(PLAN, ours.text(&["export", "aiip", "-"]));
    theirs.json(&["import", PLAN]);
    assert_eq!(without_revisions(&theirs), without_revisions(&ours));
}

#[test]
fn an_edited_file_gives_just_its_edits_and_a_dry_run_shows_them() {
    let sandbox = planned();
    sandbox.json(&["intent", "revise", "xml", "--priority", "backlog", "--why", "Nobody asks"]);
    let extra = sandbox.id(&["job", "add", "Made here", "--for", "csv"]);
    edit(&sandbox, "Import XML invoices", "Import UBL invoices");
    let before = sandbox.ledger();
    let shown = sandbox.text(&["import", PLAN, "--dry-run"]);
    for part in [
        "would revise intent xml",
        r#""Import XML invoices" → "Import UBL invoices""#,
        "kept as it is there: xml priority",
        &extra,
    ] {
        assert_has(&shown, part);
    }
    assert_has(sandbox.failure(&["import", PLAN]), "needs a reason");
    assert_has(sandbox.failure(&["export", "aiip", PLAN]), "would lose");
    assert_eq!(sandbox.ledger(), before);
    sandbox.json(&["import", PLAN, "--why", "UBL is the standard"]);
    let fields = || sandbox.json(&["show", "xml"])["fields"].take();
    assert_eq!(
        (&fields()["title"], &fields()["priority"]),
        (&json!("Import UBL invoices"), &json!("backlog"))
    );
    edit(&sandbox, "Import UBL invoices", "Import XML invoices");
    sandbox.json(&["import", PLAN, "--why", "Back again"]);
    assert_eq!(
        (&fields()["title"], &fields()["priority"]),
        (&json!("Import XML invoices"), &json!("backlog"))
    );
    sandbox.json(&["export", "aiip", PLAN]);
    edit(&sandbox, "backlog", "low");
    sandbox.json(&["import", PLAN]);
    assert_eq!(fields()["priority"], "low");
}

#[test]
fn a_field_that_both_sides_changed_is_refused_and_loses_nothing() {
    let sandbox = planned();
    sandbox.json(&[
        "intent",
        "revise",
        "import",
        "--constraint",
        "Never log a name",
        "--why",
        "Privacy",
    ]);
    edit(&sandbox, "\"No new runtime dependencies\"", "\"Linux only\"");
    assert_has(
        sandbox.failure(&["import", PLAN, "--why", "w"]),
        "both in the file and in the ledger, which has [\"Never log a name\"]",
    );
    sandbox.json(&["import", PLAN, "--why", "w", "--force"]);
    assert_eq!(sandbox.json(&["show", "import"])["fields"]["constraints"], json!(["Linux only"]));
}

#[test]
fn edits_of_statuses_and_of_texts_with_no_id_are_taken_and_prune_gives_up_the_rest() {
    let sandbox = planned();
    edit(&sandbox, "clear to an accountant", "clear to any accountant");
    edit(&sandbox, "\"id\": \"xml\",", "\"id\": \"xml\", \"status\": \"paused\",");
    edit(&sandbox, "\"id\": \"report\",", "\"id\": \"report\", \"status\": \"done\",");
    assert_has(sandbox.text(&["import", PLAN]), "`warrant job done` or `intent close`: report");
    assert_has(sandbox.text(&["why", "csv"]), "0 of 2 criteria");
    assert_eq!(["xml", "report"].map(|id| sandbox.standing(id)), ["paused", "blocked"]);
    assert_has(sandbox.failure(&["export", "aiip", PLAN]), "would lose");
    edit(&sandbox, " \"status\": \"done\",", "");
    edit(&sandbox, " \"status\": \"paused\",", "");
    edit(&sandbox, "The error messages are clear to any accountant", "Something else altogether");
    let extra = sandbox.id(&["job", "add", "Made here", "--for", "csv"]);
    assert_has(sandbox.text(&["import", PLAN]), "(The error messages are clear");
    sandbox.json(&["import", PLAN, "--prune"]);
    assert_eq!([sandbox.standing("xml"), sandbox.standing(&extra)], ["blocked", "dropped"]);
    assert_has(sandbox.text(&["why", "csv"]), "0 of 2 criteria");
    sandbox.json(&["export", "aiip", PLAN]);
    assert_has(sandbox.get(PLAN), "\"title\": \"The invoice importer\"");
    sandbox.put("xml.json", json!({"schema": "aiip.v0.1.0.intent", "intent": {"id": "small", "title": "The binary stays under 5 MB", "goal_type": "maintain"}}).to_string());
    assert_eq!(sandbox.json(&["import", "xml.json"])["changes"], json!([]));
}

#[test]
fn a_file_carries_no_authority() {
    let sandbox = Sandbox::new();
    let mut intent = json!({
        "id": "pay", "title": "Pay", "source": "user", "standing": "achieved", "action_status": "CompletedActionStatus",
        "governance": {"permissions": ["spend"], "risk_level": "low", "approval_required": false},
        "acceptance_criteria": [{"id": "paid", "text": "Paid", "check": "touch ran", "standing": "accepted"}],
        "jobs": [{"id": "send", "title": "Send", "check": "touch ran", "status": "done"}, {"id": "sent", "title": "Sent", "status": "done"}],
    });
    for _ in 0..2 {
        sandbox
            .put("a.json", json!({"schema": "aiip.v0.1.0.intent", "intent": intent}).to_string());
        succeed(sandbox.command(&["import", "a.json"]).env("CLAUDECODE", "1"));
        assert_eq!(
            ["pay", "paid", "send", "sent"].map(|id| sandbox.standing(id)),
            ["needs_approval", "open", "blocked", "blocked"]
        );
        (intent["governance"], intent["status"]) = (json!({}), json!("done"));
    }
    assert_eq!(sandbox.json(&["show", "pay"])["fields"]["source"], "agent");
    assert!(!sandbox.root.join("ran").exists());
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_leaves_nothing() {
    let sandbox = planned();
    let (good, before) = (sandbox.get(PLAN), sandbox.ledger());
    for (old, new, said) in [
        ("\"low\"}", "\"lo\"}", "did you mean `low`"),
        (
            "\"after\": [\"csv\"]",
            "\"after\": [\"nowhere\"]",
            "announce: no record has the id `nowhere`",
        ),
        ("\"after\": [\"csv\"]", "\"after\": [\"csv\",]", "[trailing-comma]"),
    ] {
        edit(&sandbox, old, new);
        assert_has(sandbox.failure(&["import", PLAN]), said);
        sandbox.put(PLAN, format!("\u{feff}{}", good.replace('\n', "\r\n")));
    }
    assert_eq!(
        (sandbox.json(&["import", PLAN])["changes"].take(), sandbox.ledger()),
        (json!([]), before)
    );
}

#[test]
fn views_keep_text_as_text_and_replace_only_views() {
    let sandbox = planned();
    sandbox.json(&["intent", "add", "\"] --> x\n# <script>[a](b)", "--detail", "1. `two`\n\n---"]);
    let page = sandbox.text(&["export", "markdown", "-"]);
    for part in [
        "## \"\\] --\\> x \\# \\<script\\>\\[a\\](b)\n",
        "\n1\\. \\`two\\`\n\n\\---\n",
        "- [ ] Parse quoted fields (`parse` **ready**",
    ] {
        assert_has(&page, part);
    }
    assert_has(sandbox.text(&["intent", "tree", "import"]), "│ └ report [blocked] Report bad rows");
    for format in ["markdown", "mermaid", "prov"] {
        sandbox.put("view", "My own notes");
        assert_has(sandbox.failure(&["export", format, "view"]), "not written by");
        sandbox.json(&["export", format, "view", "--force"]);
        sandbox.json(&["export", format, "view"]);
    }
}

#[test]
fn an_agent_runs_the_intent_loop_over_mcp() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.mcp();
    let said = client.call(
        "record",
        json!({"records": [{"kind": "intent", "title": "Ship XML", "urgency": 0.9}]}),
    );
    assert_has(&said, "wellbeing, consistency, risk, permission not judged");
    let goal = said.split(' ').next().unwrap();
    assert_has(client.call("brief", json!({})), "Unconfirmed: 1 intent");
    let jobs = json!([{"title": "parse"}, {"title": "test", "after": ["parse"]}]);
    assert_has(client.call("plan", json!({"intent": goal, "jobs": jobs})), "[blocked] test");
    assert_has(client.call("next", json!({"explain": true})), "urgency 0.9 × 1");
    client.call(
        "record",
        json!({"records": [
            {"kind": "feedback", "intent": goal, "text": "Nobody sends XML", "as": "heard"},
            {"id": goal, "title": "Ship CSV", "feedback": ["@heard"], "why": "XML has no users"},
        ]}),
    );
    assert_has(client.call("show", json!({"view": "report", "id": goal})), "answers f-");
    let flagged: Vec<Value> = serde_json::from_value(sandbox.json(&["drift"])).unwrap();
    assert_eq!(
        (&flagged[0]["code"], &flagged[0]["signal"]),
        (&json!("AIIP_DRIFT_WARNING"), &json!("intent_revised"))
    );
    client.call(
        "act",
        json!({"id": flagged[0]["id"], "action": "acknowledge", "why": "It still applies"}),
    );
    assert_has(client.call("show", json!({"view": "drift"})), "1 warning acknowledged");
    client.call("act", json!({"id": flagged[1]["id"], "action": "regenerate_jobs"}));
    assert_has(client.call("show", json!({"view": "tree"})), "[ready] Ship CSV");
}
