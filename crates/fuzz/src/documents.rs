//! JSON, CBOR, YAML frontmatter and a handoff's lines.

use serde_json::Value;
use warrant_aaif::{Kind, handoff};
use warrant_document::{Document, Finding};
use warrant_formats::Frontmatter;

use crate::edits::{edited, list};

/// What is accepted is what `serde_json` reads, and every value has a place.
pub fn json(input: &[u8]) {
    let Ok(document) = Document::parse(input) else { return };
    if let (Ok(ours), Ok(theirs)) =
        (Document::strict(input), serde_json::from_slice::<Value>(input))
    {
        assert_eq!(ours, theirs);
    }
    let spare = serde_json::json!({"a": [1, {"b": "c"}], "c": {"d": 1}});
    assert_eq!(Document::parse_over(spare, input).expect("it has parsed").value, document.value);
    let mut pointers = Vec::new();
    list(&document.value, "", &mut pointers);
    let findings = pointers.iter().take(100).map(|at| Finding::error("any", "any", at, "any"));
    for finding in document.locate(findings.collect()).iter().filter(|own| own.code == "any") {
        assert!(finding.line.is_some() || Document::is_cbor(input));
    }
}

/// What has been read is written so that it reads the same.
pub fn frontmatter(input: &[u8]) {
    let Ok(read) = Frontmatter::parse(&String::from_utf8_lossy(input)) else { return };
    assert_eq!(Frontmatter::parse(&read.to_string()), Ok(read));
}

const STATE: &str = r#"{"sc_standard": "SC-006", "state_id": "6f1d2c4e-8a57-4b3c-9e10-52d7a0c9b8f3",
    "agent_id": "6f1d2c4e-8a57-4b3c-9e10-52d7a0c9b8f4", "run_id": "r", "checkpoint_at": "2027-01-02T03:04:05Z",
    "status": "paused", "conversation": [{"role": "user", "content": "a"}], "variables": {"a": 1}, "iteration": 1,
    "provenance": {"source_platform": "a", "migration_token": "b"}}"#;

/// No edited message panics, and no stream that is cut short finishes.
pub fn handoff(input: &[u8]) {
    let mut state: Value = STATE.parse().expect("it is JSON");
    assert_eq!(warrant_aaif::errors(Kind::AgentState, &state), []);
    warrant_aaif::integrity::seal(&mut state).expect("it is sound");
    let sound = format!("[{}]", handoff::write(state).trim().replace('\n', ","));
    let read = |lines: &[Value]| {
        let mut reader = handoff::Reader::open(lines.first()?.to_string().as_bytes()).ok()?;
        lines[1..].iter().try_for_each(|line| reader.read(line.to_string().as_bytes())).ok()?;
        reader.finish().ok()
    };
    let Value::Array(lines) = edited(&sound, input) else { return };
    if read(&lines).is_some() {
        assert_eq!(read(&lines[..lines.len() - 1]), None);
    } else {
        assert!(!input.is_empty());
    }
}
