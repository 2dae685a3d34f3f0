//! AITP stores, in and out.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

/// The SHA-256 of `abc`.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const GAP: &str = "claim_id: gap\ntopic_id: ring\nstatement: The gap is\n  2|J-h|.\nscope: ''
confidence_state: promoted\nlater_key: {4: 2027-01-02, tol: 1.0e-10, word: 1e3}";

fn page(sandbox: &Sandbox, path: &str, front: &str) {
    sandbox.put(format!("{path}.md"), format!("---\n{front}\n---\n# Page\n\nA body.\n"));
}

fn record(sandbox: &Sandbox, path: &str, front: &str) {
    page(sandbox, &format!(".aitp/registry/{path}"), front);
}

/// Writes a record on the claim `gap`.
fn on_gap(sandbox: &Sandbox, folder: &str, key: &str, id: &str, rest: &str) {
    let front = format!("{key}: {id}\ntopic_id: ring\nclaim_id: gap\n{rest}");
    record(sandbox, &format!("{folder}/{id}"), &front);
}

fn evidence(sandbox: &Sandbox, id: &str, rest: &str) {
    on_gap(sandbox, "evidence", "evidence_id", id, &format!("summary: Seen.\n{rest}"));
}

/// Returns a workspace with a store of one topic and one claim, not yet imported.
fn store() -> Sandbox {
    let sandbox = Sandbox::new();
    page(&sandbox, ".aitp/workspace", "kind: aitp_v5_workspace");
    page(&sandbox, ".aitp/topics/ring/topic", "topic_id: ring\ncontext_id: spins\ntitle: A ring");
    record(&sandbox, "claims/gap", GAP);
    page(&sandbox, ".aitp/topics/ring/claims/ledger/gap", GAP);
    sandbox
}

fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let top = sandbox.root.join(folder);
    let all = walkdir::WalkDir::new(&top).into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file())
        .map(|file| {
            (file.path().strip_prefix(&top).unwrap().into(), fs::read(file.path()).unwrap())
        })
        .collect()
}

fn fields(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.json(&["show", id])["fields"].take()
}

fn fate<'a>(account: &'a Value, path: &str) -> &'a Value {
    account["files"].as_array().unwrap().iter().find(|file| file["path"] == path).unwrap()
}

#[test]
fn a_store_goes_in_whole_and_comes_out_the_same() {
    let sandbox = store();
    sandbox.put(".aitp/views/plot.bin", b"\0\xff\r\n");
    let source = files(&sandbox, ".aitp");
    let said = sandbox.text(&["import", "."]);
    assert_has(&said, "Read 3 records from AITP: 3 added");
    assert_has(&said, "5 files: 2 mapped, 1 duplicating those, 2 kept");
    assert_eq!(sandbox.json(&["show", "gap"])["title"], "The gap is 2|J-h|.");
    assert_eq!(sandbox.json(&["show", "ring"])["parent"], sandbox.json(&["show", "spins"])["id"]);
    assert_has(sandbox.text(&["import", ".aitp"]), "0 added, 0 changed, 3 unchanged");

    sandbox.text(&["export", "aitp", "out"]);
    let exported = files(&sandbox, "out/.aitp");
    assert!(exported.keys().eq(source.keys()));
    assert_eq!(exported[&PathBuf::from("views/plot.bin")], b"\0\xff\r\n");
    assert_has(
        sandbox.get("out/.aitp/registry/claims/gap.md"),
        "later_key: {4: 2027-01-02, tol: 1.0e-10, word: \"1e3\"}\n---\n# Page\n\nA body.\n",
    );
    assert_eq!(sandbox.json(&["import", "out"])["id"], Value::Null);
    sandbox.text(&["export", "aitp", "."]);
    assert_eq!(files(&sandbox, ".aitp"), source);
}

#[test]
fn a_workspace_above_the_topics_root_and_windows_files_read_the_same() {
    let (plain, windows) = (store(), Sandbox::new());
    for (path, bytes) in files(&plain, ".aitp") {
        let text = String::from_utf8(bytes).unwrap().replace('\n', "\r\n");
        windows
            .put(PathBuf::from("research/aitp-topics/.aitp").join(path), format!("\u{feff}{text}"));
    }
    assert_eq!(plain.json(&["import", "."])["kinds"], windows.json(&["import", "."])["kinds"]);
    assert_eq!(fields(&plain, "gap"), fields(&windows, "gap"));
}

#[test]
fn an_indented_fence_is_text() {
    let sandbox = store();
    record(&sandbox, "claims/rule", "claim_id: rule\nstatement: 'Above\n\n  ---\n\n  below'");
    sandbox.text(&["import", "."]);
    assert_eq!(sandbox.json(&["show", "rule"])["title"], "Above\n---\nbelow");
    sandbox.text(&["export", "aitp", "out"]);
    assert_has(sandbox.get("out/.aitp/registry/claims/rule.md"), r#""Above\n---\nbelow""#);
}

#[test]
fn unsigned_decisions_and_labels_give_no_authority() {
    let sandbox = store();
    let asked = "reason: Promote?\noptions: [approve, reject]\nstatus:";
    on_gap(
        &sandbox,
        "checkpoints",
        "checkpoint_id",
        "old",
        &format!("{asked} decided\ndecision: approve"),
    );
    on_gap(&sandbox, "checkpoints", "checkpoint_id", "new", &format!("{asked} open"));
    on_gap(&sandbox, "promotion_packets", "packet_id", "packet", "scope: all\nstatus: promoted");
    page(&sandbox, ".aitp/memory/l2/entries/kept", "entry_id: kept\nsource_claim_id: gap");
    assert_eq!(sandbox.json(&["import", "."])["unsigned"], 3);
    let standings = ["gap", "old", "new", "packet", "kept"].map(|id| sandbox.standing(id));
    assert_eq!(standings, ["open", "noted", "pending", "noted", "noted"]);
    assert_eq!(fields(&sandbox, "gap")["confidence"], "promoted");
}

#[test]
fn findings_are_classified_by_their_declared_fields() {
    let passed = "validation_results";
    for (folder, key, front, standing) in [
        ("evidence", "evidence_id", "status: failed\ntool_run_ids: [crash]", "open"),
        ("evidence", "evidence_id", "status: failed\ntool_run_ids: [crash, fine]", "contested"),
        ("evidence", "evidence_id", "status: refutes\ntool_run_ids: [crash]", "contested"),
        ("evidence", "evidence_id", "status: failed\nsummary: Slurm runtime failure", "contested"),
        ("evidence", "evidence_id", "status: ' Supports'", "supported"),
        ("evidence", "evidence_id", "status: promising", "open"),
        (passed, "result_id", "status: ok\ntool_run_id: aitp:tool_run:fine\nran: true", "reported"),
        (passed, "result_id", "status: passed\ntool_run_id: crash", "open"),
        (passed, "result_id", "status: passed\nmissing_outputs: [plot]", "open"),
        (passed, "result_id", "status: failed", "contested"),
    ] {
        let sandbox = store();
        on_gap(&sandbox, "tool_runs", "run_id", "crash", "evidence_status: failed");
        on_gap(&sandbox, "tool_runs", "run_id", "fine", "evidence_status: contradicts");
        on_gap(&sandbox, folder, key, "finding", front);
        assert_eq!(sandbox.json(&["import", "."])["dangling"], json!([]));
        assert_eq!(sandbox.standing("gap"), standing, "{front}");
    }
}

#[test]
fn a_claim_rests_on_the_artifacts_that_v5_hashed() {
    let sandbox = store();
    let artifact = |id, uri| {
        on_gap(
            &sandbox,
            "artifacts",
            "artifact_id",
            id,
            &format!("uri: {uri}\nmetadata: {{sha256: {ABC}}}"),
        );
    };
    artifact("table", "gaps.txt");
    artifact("far", "../elsewhere.h5");
    on_gap(&sandbox, "tool_runs", "run_id", "scan", "artifact_ids: [table, far]");
    evidence(&sandbox, "seen", "status: supports\ntool_run_ids: [scan]");
    sandbox.text(&["import", "."]);
    assert_has(sandbox.text(&["why", "gap"]), "not on this machine");
    assert_eq!(fields(&sandbox, "far")["checksums"], json!([format!("{ABC}  ../elsewhere.h5")]));
    for (content, standing) in [("abc", "supported"), ("abcd", "suspect"), ("abc", "supported")] {
        sandbox.put("gaps.txt", content);
        assert_eq!(sandbox.standing("gap"), standing);
    }
}

#[test]
fn the_status_written_last_and_the_topics_focus_hold() {
    let sandbox = store();
    for (age, id) in [(1, "a"), (3, "b"), (2, "c")] {
        on_gap(&sandbox, "claim_statuses", "status_id", id, &format!("open_gaps: [gap {id}]"));
        let file =
            fs::File::open(sandbox.root.join(format!(".aitp/registry/claim_statuses/{id}.md")));
        let time = std::time::SystemTime::now() - std::time::Duration::from_secs(age * 100);
        file.unwrap().set_modified(time).unwrap();
    }
    page(&sandbox, ".aitp/runtime/sessions/talk", "session_id: talk\ntopic_id: ring");
    sandbox.put(".aitp/topics/ring/runtime/topic_state.json", r#"{"active_claim_id": "gap"}"#);
    sandbox.text(&["import", "."]);
    let map = sandbox.json(&["view", "relations", "talk"]);
    assert_eq!(map["parts"]["current_blockers"], json!([{"text": "gap a"}]));
}

#[test]
fn every_file_that_gives_no_record_is_named_and_can_be_mended() {
    let sandbox = store();
    record(&sandbox, "claims/broken", "claim_id: broken\nstatement: a: b");
    record(&sandbox, "claims/a-backup", GAP);
    record(&sandbox, "claims/nameless", "statement: Who?");
    record(&sandbox, "evidence/loose", "evidence_id: loose\nstatus: supports");
    sandbox.put(".aitp/registry/claims/cut.md", "---\nclaim_id: cut\n");
    sandbox.put(".aitp/registry/claims/latin.md", b"---\nclaim_id: caf\xe9\n---\n");
    sandbox.put("private.md", "---\nclaim_id: private\n---\n");
    symlink(sandbox.root.join("private.md"), sandbox.root.join(".aitp/registry/claims/link.md"))
        .unwrap();
    symlink(&sandbox.root, sandbox.root.join(".aitp/up")).unwrap();
    evidence(&sandbox, "seen", "status: mixed\ntool_run_ids: [lost]");
    let said = sandbox.text(&["import", "."]);
    for line in [
        "8 unreadable",
        "broken.md: line 3: ",
        "a-backup.md: it has the same id as .aitp/registry/claims/gap.md (kept as it is)",
        "nameless.md: its frontmatter has no `claim_id`",
        "loose.md: its frontmatter has no `claim_id`",
        "cut.md: no `---` line closes",
        "latin.md: line 2 is not UTF-8",
        "link.md: it is a symbolic link, and not to a file of the store (not kept)",
        "not here: lost.",
    ] {
        assert_has(&said, line);
    }
    sandbox.failure(&["show", "private"]);
    let kept = ".warrant/kept/aitp/store/registry/claims/broken.md";
    assert_eq!(sandbox.get(kept), sandbox.get(".aitp/registry/claims/broken.md"));

    record(&sandbox, "claims/broken", "claim_id: broken\nstatement: 'a: b'");
    let account = sandbox.json(&["import", "."]);
    assert_eq!(fate(&account, ".aitp/registry/claims/broken.md")["fate"], "mapped");
    assert_eq!((account["added"].as_u64(), sandbox.root.join(kept).exists()), (Some(1), false));
}

#[test]
fn a_refused_import_writes_nothing() {
    let sandbox = store();
    sandbox.put("notes/todo.txt", "");
    assert_has(sandbox.failure(&["import", "notes"]), "notes holds no AITP store");
    record(&sandbox, "claims/a", "claim_id: a\ndepends_on: [b]");
    record(&sandbox, "claims/b", "claim_id: b\ndepends_on: [a]");
    assert_has(sandbox.failure(&["import", "."]), "cycle");
    assert!(sandbox.ledger().is_empty() && !sandbox.root.join(".warrant/kept").exists());
}

#[test]
fn changes_on_both_sides_are_kept_and_exported() {
    let sandbox = store();
    evidence(&sandbox, "seen", "status: refutes");
    sandbox.text(&["import", "."]);
    sandbox.text(&["revise", "claim", "gap", "--limits", "odd L", "--limits", "h=0", "--why", "w"]);
    sandbox.text(&["retract", "seen", "--why", "Wrong sign"]);
    record(&sandbox, "claims/gap", &GAP.replace("scope: ''", "scope: even L"));
    assert_has(sandbox.text(&["import", "."]), "0 added, 1 changed");
    assert_eq!(sandbox.standing("seen"), "retracted");

    sandbox.text(&["export", "aitp", "."]);
    let claim = sandbox.get(".aitp/registry/claims/gap.md");
    for line in ["scope: \"even L\"", "non_claims: \"odd L; h=0\"", "later_key: {4: "] {
        assert_has(&claim, line);
    }
    assert_eq!(sandbox.get(".aitp/topics/ring/claims/ledger/gap.md"), claim);
    let seen = sandbox.get(".aitp/registry/evidence/seen.md");
    assert_has(seen, "status: \"retracted\"\nretracted: \"Wrong sign\"");
    assert_eq!(sandbox.json(&["import", "."])["id"], Value::Null);
    assert_eq!(fields(&sandbox, "gap")["limits"], json!(["odd L", "h=0"]));
}

#[test]
fn an_export_replaces_only_what_the_ledger_has() {
    let sandbox = store();
    sandbox.text(&["import", "."]);
    for scope in ["first", "second"] {
        sandbox.text(&["revise", "claim", "gap", "--scope", scope, "--why", "w"]);
        sandbox.text(&["export", "aitp", "out"]);
    }
    sandbox.text(&["revise", "claim", "gap", "--scope", "third", "--why", "w"]);
    assert_eq!(sandbox.json(&["import", "out"])["id"], Value::Null, "an old export undoes nothing");
    let path = "out/.aitp/registry/claims/gap.md";
    sandbox.put(path, sandbox.get(path).replace("second", "theirs"));
    sandbox.put("out/.aitp/extra.txt", "theirs");
    sandbox.text(&["claim", "add", "New", "--in", "ring"]);
    let before = files(&sandbox, "out");
    assert_has(sandbox.failure(&["export", "aitp", "out"]), format!("lacks what is in {path}"));
    assert_eq!(files(&sandbox, "out"), before);
    sandbox.text(&["export", "aitp", "out", "--force"]);
    assert_has(sandbox.get(path), "third");
    assert_eq!(sandbox.get("out/.aitp/extra.txt"), "theirs");
    assert_has(sandbox.failure(&["export", "aitp", "-"]), "is a folder");
}

#[test]
fn no_id_or_link_takes_an_export_out_of_its_folder() {
    let sandbox = store();
    record(&sandbox, "claims/odd", "claim_id: ../../../../up\ntopic_id: ../../..\nstatement: Up");
    sandbox.text(&["import", "."]);
    sandbox.text(&["export", "aitp", "deep/out"]);
    assert_has(sandbox.get("deep/out/.aitp/registry/claims/odd.md"), "../../../../up");
    assert!(files(&sandbox, "deep").keys().all(|path| path.starts_with("out/.aitp")));

    sandbox.put("linked/.aitp/note.txt", "");
    fs::create_dir(sandbox.root.join("aside")).unwrap();
    symlink(sandbox.root.join("aside"), sandbox.root.join("linked/.aitp/registry")).unwrap();
    assert_has(sandbox.failure(&["export", "aitp", "linked", "--force"]), "symbolic link");
    assert!(files(&sandbox, "aside").is_empty());
}

#[test]
fn records_made_here_go_out_and_only_change_here() {
    let sandbox = Sandbox::new();
    let goal = sandbox.id(&["intent", "add", "Find the gap"]);
    let claim = sandbox
        .id(&["claim", "add", "It is 2", "--for", &goal, "--check", "false", "--input", "in"]);
    let loose = sandbox.id(&["claim", "add", "Unrelated"]);
    sandbox.text(&["job", "add", "Scan", "--for", &goal]);
    sandbox.put("in", "1");
    sandbox.failure(&["verify"]);
    let result = sandbox.column(&["list", "result"], "id").remove(0);
    assert_has(sandbox.text(&["export", "aitp", "out"]), "no place for: job 1.");
    let path = format!("out/.aitp/registry/validation_results/{result}.md");
    assert_has(sandbox.get(&path), format!("topic_id: \"{goal}\"\nclaim_id: \"{claim}\""));
    assert_has(sandbox.get(&path), "contract_id: \"unstated\"");
    assert_has(sandbox.get(format!("out/.aitp/registry/claims/{loose}.md")), "\"unfiled\"");
    assert_eq!(sandbox.json(&["import", "out"])["id"], Value::Null);

    let other = Sandbox::new();
    let account = other.json(&["import", sandbox.root.join("out").to_str().unwrap()]);
    assert_eq!((&account["dangling"], other.standing(&claim).as_str()), (&json!([]), "contested"));

    sandbox.put(&path, sandbox.get(&path).replace("\"failed\"", "\"passed\""));
    assert_has(sandbox.text(&["import", "out"]), "it was made in Warrant");
    assert_eq!(sandbox.standing(&claim), "refuted");
}

#[test]
fn what_was_signed_or_resolved_here_goes_out_as_settled() {
    let sandbox = store();
    evidence(&sandbox, "seen", "status: supports");
    on_gap(&sandbox, "checkpoints", "checkpoint_id", "ask", "options: [log, linear]\nstatus: open");
    on_gap(&sandbox, "promotion_packets", "packet_id", "packet", "evidence_refs: [seen]");
    on_gap(&sandbox, "proof_obligations", "obligation_id", "owed", "status: open");
    sandbox.text(&["import", "."]);
    sandbox.text(&["revise", "evidence", "seen", "--resolves", "owed", "--why", "w"]);
    sandbox.text(&["key", "create", "--unprotected", "--file", "../key"]);
    sandbox.text(&["approve", "ask", "--option", "log", "--key", "../key"]);
    sandbox.text(&["approve", "packet", "--key", "../key"]);
    sandbox.text(&["export", "aitp", "."]);
    for (path, line) in [
        ("registry/checkpoints/ask", "status: \"decided\"\ndecision: \"log\""),
        ("registry/promotion_packets/packet", "status: \"promoted\""),
        ("memory/l2/entries/memory-packet", "statement: \"The gap is 2|J-h|.\""),
        ("registry/proof_obligations/owed", "status: \"resolved\""),
    ] {
        assert_has(sandbox.get(format!(".aitp/{path}.md")), line);
    }
    assert_eq!(sandbox.json(&["import", "."])["id"], Value::Null);
    assert_eq!(sandbox.standing("packet"), "promoted");
}

#[test]
fn forgotten_text_is_not_exported() {
    let sandbox = store();
    sandbox.text(&["import", "."]);
    sandbox.text(&["forget", "gap", "--why", "private"]);
    sandbox.text(&["import", "."]);
    sandbox.text(&["export", "aitp", "out"]);
    let claim = sandbox.get("out/.aitp/registry/claims/gap.md");
    assert_has(&claim, "claim_id: \"gap\"\ntopic_id: \"ring\"");
    assert!(!claim.contains("2|J-h|") && !claim.contains("A body"), "{claim}");
}

#[test]
fn a_legacy_topic_keeps_its_reviews_and_sources() {
    let sandbox = Sandbox::new();
    let legacy = |path: &str, front: &str| page(&sandbox, &format!("old/ring/{path}"), front);
    legacy("state", "title: A ring\nlane: toy_numeric\nquestion: Is it gapped?");
    legacy("L0/sources/flat", "title: Flat\ndoi: 10.1/x");
    legacy("L0/sources/deep/source", "title: Deep\narxiv_id: '1509.02295'");
    for (name, outcome) in [("a", "pass"), ("b", "contradiction"), ("c", "timeout")] {
        legacy(
            &format!("L3/candidates/{name}"),
            &format!("claim: Claim {name}\nstatus: validated"),
        );
        legacy(
            &format!("L4/reviews/of-{name}"),
            &format!("candidate_id: {name}\noutcome: {outcome}\nl4_cycle: 2"),
        );
    }
    legacy("L4/reviews/a_v1", "candidate_id: a\noutcome: fail\nl4_cycle: 1");
    legacy("L4/reviews/stray", "candidate_id: gone\noutcome: fail");
    sandbox.put("old/ring/L4/outputs/data.f64", [0, 1, 2]);
    page(&sandbox, "old/L2/entries/shared", "statement: Known to all");
    assert_has(
        sandbox.text(&["import", "old"]),
        "13 files: 12 mapped, 0 duplicating those, 1 kept",
    );
    let standings = ["ring.a", "ring.b", "ring.c"].map(|id| sandbox.standing(id));
    assert_eq!(standings, ["reported", "contested", "open"]);
    assert_has(sandbox.text(&["why", "ring.a"]), "reviewed again in cycle 2");
    assert_eq!(fields(&sandbox, "ring.L0.sources.flat")["uri"], "doi:10.1/x");
    assert_eq!(fields(&sandbox, "ring.L0.sources.deep.source")["uri"], "arxiv:1509.02295");
    assert_eq!(sandbox.json(&["show", "ring.L4.reviews.stray"])["kind"], "note");
    assert_eq!(sandbox.column(&["list", "memory"], "title"), ["Known to all"]);
    assert_eq!(sandbox.json(&["import", "old/ring"])["id"], Value::Null);
    sandbox.text(&["export", "aitp", "out"]);
    assert_eq!(files(&sandbox, "out/ring"), files(&sandbox, "old/ring"));
}

#[test]
fn a_candidate_that_v5_migrated_is_one_claim() {
    let sandbox = store();
    page(&sandbox, "ring/L3/candidates/one", "claim: The gap is 2|J-h|.");
    page(&sandbox, "ring/L4/reviews/one", "outcome: fail");
    sandbox.text(&["import", "."]);
    assert_eq!(sandbox.column(&["list", "claim"], "alias"), ["gap"]);
    assert_eq!(sandbox.standing("gap"), "contested");
    assert_eq!(sandbox.json(&["show", "ring"])["title"], "A ring");
}
