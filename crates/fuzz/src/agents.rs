//! AAIF definitions, their conditions, and other tools' forms of them.

use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::condition::Payload;
use warrant_aaif::convert::{Options, Target, export, import, yaml};
use warrant_aaif::encode::{Encoding, encode};
use warrant_aaif::model::{Definition, Structured};
use warrant_aaif::{Kind, Typed};
use warrant_document::Document;

use crate::edits::edited;

const DESK: &str = include_str!("../../../examples/agents/support-desk.json");

fn options() -> Options {
    Options { allow_lost_approval: true, model: None, url: Some("https://a.example".into()) }
}

/// A valid definition keeps its value through its type and CBOR, and every export can be read back.
pub fn definition(input: &[u8]) {
    let value = edited(DESK, input);
    warrant_aaif::check(Kind::Agent, &value);
    let Ok(typed) = Typed::<Definition>::new(value.clone()) else { return };
    assert_eq!(warrant_aaif::errors(Kind::Agent, &typed.to_value()), []);
    assert_eq!(Document::strict(&encode(Kind::Agent, &value, Encoding::Cbor)), Ok(value));
    warrant_aaif::mermaid::flowchart(&typed.agent);
    let target = Target::VARIANTS[input.len() % Target::VARIANTS.len()];
    let refusal = export(&typed, target, &options()).err().map(|error| error.message);
    assert!(!refusal.as_ref().is_some_and(|why| why.contains("not YAML")), "{refusal:?}");
}

/// Whatever is imported is valid AAIF.
pub fn foreign(input: &[u8]) {
    let desk = Typed::<Definition>::new(DESK.parse().expect("it is JSON")).expect("it is valid");
    let both = Target::VARIANTS.iter().filter_map(|target| Some((*target, target.source()?)));
    let (target, source) = both.cycle().nth(input.len() % 4).expect("it has no end");
    let options = Options { model: Some("openai/gpt-4o".into()), ..options() };
    let sound = export(&desk, target, &options).expect("it converts").output;
    let text = match sound.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")) {
        Some((front, body)) => format!("---\n{}\n---\n{body}", edited_yaml(front, input)),
        None => edited_yaml(&sound, input).to_string(),
    };
    if let Ok(imported) = import(&text, source, None, &options) {
        let value = Document::strict(imported.output.as_bytes()).expect("it is JSON");
        warrant_aaif::check(Kind::Agent, &value);
        assert!(Typed::<Definition>::new(value).is_ok());
    }
}

fn edited_yaml(sound: &str, edits: &[u8]) -> Value {
    edited(&yaml(sound).expect("it is YAML").to_string(), edits)
}

pub fn condition(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let payload = Payload::new(json!({"n": 3, "tags": ["a", "é"], "more": {"x": null}}));
    let rule = text.parse().unwrap_or(Value::Null);
    let texts = ["cel", "jsonpath", "jmespath"].map(|lang| (lang, json!(text)));
    for (lang, expr) in texts.into_iter().chain([("jsonlogic", rule)]) {
        let condition = serde_json::from_value::<Structured>(json!({"lang": lang, "expr": expr}));
        _ = condition.map(|own| own.compile().map(|compiled| compiled.holds(&payload)));
    }
}
