//! The pages in a real Chromium. With `WARRANT_SCREENSHOTS=FOLDER`, each is also saved there.

use serde_json::json;

use crate::from_top;
use crate::sandbox::{BINARY, Sandbox, assert_has, succeed};
use crate::scripted::{Stage, calls, http, says};
use crate::served::Served;
use crate::signatures::assert_openssh_verifies;

/// Runs one of the scripts on a page's address.
fn drive(sandbox: &Sandbox, script: &str, url: &str, more: &[&str]) {
    let mut node = sandbox.program("node");
    node.arg(from_top(&format!("crates/warrant/tests/external/clients/{script}.mjs")))
        .args([BINARY, url])
        .args(more);
    node.envs(std::env::vars().filter(|(name, _)| name == "WARRANT_SCREENSHOTS"));
    assert_has(succeed(&mut node), "all held");
}

/// Returns a night's work on a physics project, with something on every page.
pub fn busy() -> Stage {
    let stage = Stage::new(|request| {
        std::thread::sleep(std::time::Duration::from_millis(if request.is_chat() {
            120
        } else {
            50
        }));
        match request.turn() {
            _ if !request.is_chat() => http(200, "queued as job 4417"),
            0 => calls(&[
                ("ledger_search", json!({"text": "bond dimension"})),
                ("status", json!({"id": "4417"})),
            ]),
            1 => calls(&[("submit", json!({"sites": 64, "bond_dimension": 256}))]),
            _ => says("The sweep is queued."),
        }
    });
    stage.settings(
        "[models.\"mock/Sweeper\"]\ninput_usd_per_mtok = 3.0\noutput_usd_per_mtok = 15.0",
    );
    stage.put("data/gaps.csv", "8,0.196");
    stage.put("solver.c", "int main() {}");
    stage.put("../records.json", include_str!("busy.json"));
    stage.text(&["record", "../records.json"]);
    let id =
        |words: &str, kind: &str| stage.column(&["search", words, "--kind", kind], "id").remove(0);
    stage.output(&["verify"]);
    stage.put("data/gaps.csv", "8,0.197");
    stage.text(&[
        "claim",
        "revise",
        &id("central charge", "claim"),
        "--scope",
        "Periodic rings of $L \\le 64$ sites, at $h = J$",
        "--why",
        "Open chains were never run",
    ]);
    stage.text(&["job", "take", &id("entanglement entropy", "job"), "--as", "codex"]);
    stage.text(&["job", "done", &id("Lanczos", "job")]);
    stage.text(&["job", "done", &id("hopping", "job")]);
    stage.agent(
        "Sweeper",
        json!({"tools": [stage.server.tool("/submit"), stage.server.tool("/status/{id}")]}),
    );
    stage.text(&["work", &id("larger rings", "intent")]);
    stage
}

#[test]
fn every_page_of_an_empty_and_a_busy_project_is_sound_served_and_exported() {
    let empty = Sandbox::new();
    drive(&empty, "browse", &Served::start(&empty, &[]).url, &["empty", "There is no goal yet"]);
    let busy = busy();
    drive(
        &busy,
        "browse",
        &Served::start(&busy, &[]).url,
        &["busy", "data/gaps.csv changed", "Sweeper", "<math"],
    );
    busy.text(&["export", "html", "../site"]);
    let index = format!(
        "file://{}",
        busy.root.join("../site/index.html").canonicalize().unwrap().display()
    );
    drive(&busy, "browse", &index, &["export", "data/gaps.csv changed", "<math"]);
}

#[test]
fn real_projects_can_be_browsed() {
    for (name, source, text) in [
        ("beads-ui", "beads/beads-ui.jsonl", "waits for: Add mermaid.js"),
        ("omnirepo", "beads/omnirepo.jsonl", "Converge Omnirepo on its Constitution"),
        ("aitp", "aitp/store", "What it rests on"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.json(&["import", from_top(&format!("../shared/data/{source}")).to_str().unwrap()]);
        drive(&sandbox, "browse", &Served::start(&sandbox, &[]).url, &[name, text]);
    }
}

#[test]
fn l9_text_stays_text_and_the_page_follows_the_ledger_and_answers_it() {
    let sandbox = Sandbox::new();
    drive(&sandbox, "answer", &Served::start(&sandbox, &[]).url, &[]);
}

#[test]
fn a_passkey_approves_and_another_clone_and_openssh_verify_that() {
    let sandbox = Sandbox::new();
    let intent = sandbox.id(&["intent", "add", "Publish the data", "--risk", "high"]);
    drive(&sandbox, "passkey", &Served::start(&sandbox, &[]).url, &[&intent]);
    sandbox.commit();
    sandbox.git("clone -q . ../clone");
    let (clone, key) = (sandbox.at("../clone"), sandbox.json(&["key", "list"])[0].take());
    clone.text(&["check", "--root", key["fingerprint"].as_str().unwrap()]);
    assert_eq!(clone.standing(&intent), "active");
    clone.put("../passkey.pub", key["passkey"]["public"].as_str().unwrap());
    assert_openssh_verifies(&clone, "../passkey.pub");
    assert!(sandbox.root.join("../.config/warrant/roots").read_dir().unwrap().next().is_some());
}
