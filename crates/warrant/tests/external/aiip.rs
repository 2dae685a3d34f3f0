//! Other people's implementations read our schemas and our views.

use serde_json::{Value, json};

use crate::from_top;
use crate::sandbox::{Sandbox, assert_has, succeed};

const HOSTILE: &str =
    "\"] --> n0; end %% `x` <img src=x onerror=alert(1)> {{é}} |基态|\nclick n0 call f()";

fn python(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let mut python = sandbox.program(from_top("target/tools/python/bin/python"));
    python.arg(from_top("crates/warrant/tests/external/clients/aiip.py")).args(arguments);
    serde_json::from_str(&succeed(&mut python)).unwrap()
}

/// Returns a workspace with the examples, a revision from feedback, and text that looks like markup.
fn lived_in() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["invoices.aiip", "no-xml.intentfeedback"] {
        sandbox
            .json(&["import", from_top(&format!("aiip/examples/{name}.json")).to_str().unwrap()]);
    }
    sandbox.json(&[
        "--as",
        HOSTILE.lines().next().unwrap(),
        "intent",
        "revise",
        "xml",
        "--title",
        HOSTILE,
        "--feedback",
        "no-xml",
        "--why",
        HOSTILE,
    ]);
    sandbox
}

#[test]
fn jsonschema_agrees_with_validate_on_the_corpus_and_on_our_exports() {
    let (sandbox, corpus) = (lived_in(), from_top("aiip"));
    for (kind, of) in [
        ("aiip", "import"),
        ("intent", "xml"),
        ("intentfeedback", "no-xml"),
        ("intentreport", "xml"),
    ] {
        sandbox.json(&["export", "aiip", &format!("out.{kind}.json"), "--of", of]);
    }
    let output = sandbox.output(&["--json", "validate", ".", corpus.to_str().unwrap()]);
    let files = serde_json::from_slice::<Value>(&output.stdout).unwrap()["files"].take();
    let (mut arguments, mut ours) = (vec!["schemas", corpus.to_str().unwrap()], Vec::new());
    for file in files.as_array().unwrap() {
        arguments.push(file["file"].as_str().unwrap());
        ours.push(
            file["findings"].as_array().unwrap().iter().all(|finding| finding["rule"] != "schema"),
        );
    }
    assert!(ours.len() > 40 && ours.iter().filter(|valid| !**valid).count() > 10);
    assert_eq!(python(&sandbox, &arguments), json!(ours));
}

#[test]
fn mermaids_parser_reads_the_chart_and_finds_just_our_nodes() {
    let sandbox = lived_in();
    sandbox.json(&["export", "mermaid", "chart.mmd"]);
    let mut node = sandbox.program("node");
    let read = succeed(
        node.arg(from_top("crates/warrant/tests/external/clients/mermaid.mjs")).arg("chart.mmd"),
    );
    // Five intents, three criteria and two jobs; seven of them under another, and two links.
    let read: Value = serde_json::from_str(&read).unwrap();
    assert_eq!((read["labels"].as_array().unwrap().len(), &read["edges"]), (10, &json!(9)));
    assert_has(read["labels"].to_string(), &HOSTILE[..HOSTILE.find('\n').unwrap()]);
}

#[test]
fn the_prov_package_traces_a_revision_to_its_feedback() {
    let sandbox = lived_in();
    sandbox.json(&["export", "prov", "prov.json"]);
    let read = python(&sandbox, &["prov", "prov.json"]);
    assert_eq!(
        read["revisions"],
        json!([[HOSTILE, "Import XML invoices", "None of the 40 pilot customers sends XML"]])
    );
    assert_eq!((&read["activities"], &read["agents"]), (&json!(3), &json!(2)));
}
