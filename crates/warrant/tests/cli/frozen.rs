//! What earlier versions stored still opens, whole. Each folder of `tests/frozen` was written by the
//! first version of its format, and is never edited.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::sandbox::{Sandbox, in_folders};
use crate::scripted::{Stage, answer, report, says};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen");

fn formats() -> Vec<PathBuf> {
    let all: Vec<_> = fs::read_dir(FROZEN).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(all.iter().any(|folder| folder.ends_with(warrant_ledger::FORMAT.to_string())));
    all
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn copy(from: &Path, sandbox: &Sandbox, to: &str) {
    for file in files(from) {
        sandbox.put(Path::new(to).join(file.strip_prefix(from).unwrap()), fs::read(&file).unwrap());
    }
}

#[test]
fn a_frozen_ledger_has_every_field_and_standing_that_it_had() {
    for frozen in formats() {
        let sandbox = Sandbox::new();
        copy(&frozen.join("ledger"), &sandbox, ".warrant/ledger");
        copy(&frozen.join("data"), &sandbox, "data");
        let before = sandbox.ledger();
        assert_eq!(sandbox.json(&["check"])["transactions"], files(&frozen.join("ledger")).count());

        let mut rows = Vec::new();
        for kind in sandbox.column(&["describe"], "kind") {
            for record in sandbox.json(&["list", &kind]).as_array().unwrap() {
                rows.push(format!("{} {kind} {}", record["id"], record["standing"]));
            }
        }
        for warning in sandbox.json(&["drift", "--all"]).as_array().unwrap() {
            let answered = warning.get("answer").map(|_| &warning["signal"]);
            rows.extend(
                answered.map(|signal| format!("{} drift {signal} answered", warning["id"])),
            );
        }
        rows.sort();
        let standings = fs::read_to_string(frozen.join("standings.txt")).unwrap();
        assert_eq!(rows.join("\n").replace('"', ""), standings.trim());

        let mut last = std::collections::BTreeMap::new();
        for text in before.values() {
            let transaction: Value = text.parse().unwrap();
            let changes = transaction["changes"].as_array().unwrap().iter();
            last.extend(changes.map(|own| (own["id"].as_str().unwrap().to_owned(), own.clone())));
        }
        for (id, change) in last {
            let shown = sandbox.json(&["show", &id]);
            assert_eq!(shown["fields"], change["fields"], "{id}");
        }
        assert_eq!(sandbox.ledger(), before);
    }
}

#[test]
fn a_frozen_run_resumes_and_repeats_no_write() {
    in_folders();
    for frozen in formats() {
        let stage = Stage::new(|request| says(request.said("tool").join("|")));
        copy(&frozen.join("runs"), &stage, "../.local/state/warrant/runs/elsewhere");
        let runs: Vec<_> = files(&frozen.join("runs")).collect();
        for run in &runs {
            let id = run.file_stem().unwrap().to_str().unwrap();
            let given = ["--result", "ask", "green", "--bind", "pay=echo again"];
            let mut resume =
                stage.command(&[&["--json", "agent", "resume", id][..], &given].concat());
            resume.env("WARRANT_DATA_KEY", "a key for tests only, 32 or more");
            assert_eq!(answer(&report(&mut resume)), "paid|green");
        }
        assert_eq!((runs.len(), stage.server.chats().len()), (2, 2));
    }
}
