//! Stores that AITP v5 and `PyYAML` wrote, against what they make of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::from_top;
use crate::sandbox::{Sandbox, assert_has, succeed};

fn shared(name: &str) -> String {
    from_top(&format!("../shared/data/aitp/{name}")).display().to_string()
}

/// Imports a store, and returns the account and what v5 says of that store.
fn imported(store: &str, expected: &str) -> (Sandbox, Value, Value) {
    let sandbox = Sandbox::new();
    let account = sandbox.json(&["import", &shared(store)]);
    assert_eq!(account["dangling"], json!([]));
    assert_eq!(sandbox.json(&["import", &shared(store)])["id"], Value::Null);
    assert_has(sandbox.text(&["check"]), "No damage");
    let expected = serde_json::from_str(&sandbox.get(shared(expected))).unwrap();
    (sandbox, account, expected)
}

fn pyyaml(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let mut python = sandbox.program(from_top("target/tools/python/bin/python"));
    let script = from_top("crates/warrant/tests/external/clients/frontmatter.py");
    succeed(python.arg(script).args(arguments)).trim().to_owned()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn texts(list: &Value) -> BTreeSet<&str> {
    items(list).filter_map(Value::as_str).collect()
}

/// Returns the v5 ids of those records in a list that pass a test.
fn aliases(list: &Value, test: impl Fn(&Value) -> bool) -> BTreeSet<&str> {
    items(list)
        .filter(|record| test(record))
        .filter_map(|record| record["alias"].as_str())
        .collect()
}

#[test]
fn the_store_has_the_counts_that_v5_gives() {
    let (sandbox, account, expected) = imported("store", "expected.json");
    assert_eq!(expected["file_count"], items(&account["files"]).count());
    let mut counts = BTreeMap::<String, u64>::new();
    for file in items(&account["files"]) {
        let path = file["path"].as_str().unwrap().strip_prefix(".aitp/").unwrap();
        let folder = match file["fate"].as_str().unwrap() {
            "mapped" if path.starts_with("topics/") => "topics",
            "mapped" => path.rsplit_once('/').unwrap().0,
            "copy" if path.contains("/claims/ledger/") => "topic_claim_ledger_copies",
            "copy" | "kept" => continue,
            _ => panic!("{file}"),
        };
        *counts.entry(folder.into()).or_default() += 1;
    }
    counts.entry("contexts".into()).or_default();
    assert_eq!(json!(counts), expected["record_counts"]);
    for (kind, count) in account["kinds"].as_object().unwrap() {
        assert_eq!(*count, sandbox.column(&["list", kind], "id").len(), "{kind}");
    }
}

#[test]
fn each_session_has_the_evidence_and_obligations_that_v5_gives() {
    let (sandbox, _, expected) = imported("store", "expected.json");
    for (session, v5) in expected["sessions"].as_object().unwrap() {
        assert!(sandbox.text(&["brief", session]).len() <= 4096);
        let map = sandbox.json(&["view", "relations", session]);
        let Some(claim) = v5["claim_id"].as_str().filter(|id| !id.is_empty()) else {
            assert_eq!(map["subject"]["alias"], v5["topic_id"]);
            continue;
        };
        assert_eq!(map["subject"]["alias"], claim);
        assert_eq!(map["subject"]["title"], v5["claim_statement"]);
        for part in ["supported_by", "contradicted_by", "limited_by", "not_tested_by"] {
            let theirs = v5["relation_map"][part].as_object().unwrap().values().flat_map(texts);
            // v5's map leaves validation results out.
            let ours = aliases(&map["parts"][part], |record| record["kind"] != "result");
            assert_eq!(ours, theirs.collect(), "{session} {part}");
        }
        let gaps = sandbox.json(&["list", "obligation", "--under", claim]);
        let open = aliases(&gaps, |gap| gap["standing"] == "open");
        assert_eq!(open, texts(&v5["brief"]["open_proof_obligation_ids"]), "{session}");
    }
}

#[test]
fn each_claim_has_the_results_and_checkpoints_that_v5_gives() {
    let (sandbox, _, expected) = imported("store", "expected.json");
    for (claim, v5) in expected["claims"].as_object().unwrap() {
        assert_eq!(sandbox.json(&["show", claim])["fields"]["confidence"], v5["confidence_state"]);
        let audit = &v5["trust_audit"];
        let results = sandbox.json(&["list", "result", "--under", claim]);
        let passed = aliases(&results, |result| result["standing"] == "reported");
        assert_eq!(passed, texts(&audit["passed_validation_result_ids"]), "{claim}");
        // To v5's audit, a partial result has failed too.
        let others = &aliases(&results, |_| true) - &passed;
        assert_eq!(others, texts(&audit["failed_validation_result_ids"]), "{claim}");
        let requests = sandbox.json(&["list", "request", "--under", claim]);
        let open = aliases(&requests, |request| request["standing"] == "pending");
        assert_eq!(open, texts(&v5["open_checkpoint_ids_on_disk"]), "{claim}");
    }
}

#[test]
fn the_exported_store_has_equal_values_under_pyyaml() {
    let (sandbox, _, expected) = imported("store", "expected.json");
    assert_eq!(sandbox.json(&["export", "aitp", "out"])["count"], expected["file_count"]);
    let compared = pyyaml(&sandbox, &["compare", &shared("store/.aitp"), "out/.aitp"]);
    assert_eq!(compared, expected["file_count"].to_string());
}

#[test]
fn whatever_pyyaml_writes_comes_back_equal() {
    let sandbox = Sandbox::new();
    pyyaml(&sandbox, &["write", ".aitp"]);
    assert_has(sandbox.text(&["import", "."]), "500 files: 500 mapped");
    assert_eq!(sandbox.json(&["import", "."])["id"], Value::Null);
    sandbox.text(&["export", "aitp", "out"]);
    assert_eq!(pyyaml(&sandbox, &["compare", ".aitp", "out/.aitp"]), "500");
}

#[test]
fn the_legacy_store_is_fully_accounted_for() {
    let (sandbox, account, expected) = imported("legacy-store", "legacy-expected.json");
    sandbox.text(&["export", "aitp", "out"]);
    assert_eq!(expected["accounting"]["legacy_file_count"], items(&account["files"]).count());
    for v5 in items(&expected["files"]) {
        let path = format!("ssh-chain/{}", v5["path"].as_str().unwrap());
        let ours = items(&account["files"]).find(|file| file["path"] == path).unwrap();
        let is_archived = ours["fate"] == "kept" && v5["accounting_mode"] == "archive_manifest";
        assert!(ours["fate"] == "mapped" || is_archived, "{ours}");
        let sum = succeed(sandbox.program("sha256sum").arg(format!("out/{path}")));
        assert_eq!(v5["sha256"], sum[..64]);
    }
    let claims = sandbox.json(&["list", "claim"]);
    assert_eq!(expected["reported_written"]["claims"], items(&claims).count());
    for v5 in expected["claims"].as_object().unwrap().values() {
        let ours = items(&claims).find(|claim| claim["title"] == v5["statement"]).unwrap();
        let fields = &sandbox.json(&["show", ours["id"].as_str().unwrap()])["fields"];
        assert_eq!(fields["confidence"], v5["confidence_state"]);
        assert_eq!(fields["profile"], v5["evidence_profile"]);
        assert_eq!(fields["uncertainty"], v5["active_uncertainty"]);
    }
    assert_eq!(expected["reported_written"]["memory_entries"], account["kinds"]["memory"]);
    assert_eq!(account["kinds"]["source"], 3, "two in folders, and one flat");
    assert_eq!(sandbox.standing("ssh-chain.cand-edge-mode"), "reported");
    assert_eq!(sandbox.standing("ssh-chain.cand-exact-zero"), "contested");
}
