//! Types, encodings and pictures.

use fastrand::Rng;
use serde_json::{Value, json};
use strum::VariantArray;
use warrant_aaif::encode::{Encoding, encode};
use warrant_aaif::model::{Definition, Manifest, Provider, Report, State};
use warrant_aaif::{Kind, Root, Typed, check, mermaid, starter};
use warrant_document::Document;

use crate::values::{HOSTILE, mutate};
use crate::{desk_with, typed};

/// Returns a value that a schema allows, with its keys in any order.
fn instance(schema: &Value, rng: &mut Rng) -> Value {
    if let Some(choices) = schema.get("enum").or(schema.get("examples")) {
        return rng.choice(choices.as_array().unwrap()).unwrap().clone();
    }
    if let Some(forms) = schema["anyOf"].as_array() {
        return instance(rng.choice(forms).unwrap(), rng);
    }
    let anything = json!({"z": [null, 1.0, {"b": 1, "a": 2}], "a": rng.choice(HOSTILE)});
    match (schema["type"].as_str(), schema["properties"].as_object()) {
        (_, Some(known)) => {
            let mut members: Vec<_> =
                known.iter().map(|(key, inner)| (key.clone(), instance(inner, rng))).collect();
            members.extend(schema.get("patternProperties").map(|_| ("x-b/c".into(), anything)));
            rng.shuffle(&mut members);
            members.into_iter().collect()
        }
        (Some("array"), _) => json!([instance(&schema["items"], rng)]),
        (Some("string"), _) => rng.choice(HOSTILE).into(),
        (Some("boolean"), _) => rng.bool().into(),
        (Some("integer"), _) => rng.choice([json!(1), json!(30.0), json!(1e21)]).unwrap(),
        (Some("number"), _) => rng.choice([json!(1), json!(1.0), json!(0.1)]).unwrap(),
        (None, _) if schema.get("type").is_none() && rng.bool() => Value::Null,
        _ => anything,
    }
}

pub fn any(kind: Kind, seed: u64) -> Value {
    instance(kind.schema().source(), &mut Rng::with_seed(seed))
}

fn survives<T: Root>() {
    for seed in 0..30 {
        let document = any(T::KIND, seed);
        assert_eq!(Kind::of(&document), Some(T::KIND));
        for encoding in [Encoding::Json, Encoding::Cbor] {
            let read = Document::parse(&encode(T::KIND, &document, encoding)).unwrap().value;
            assert_eq!(Typed::<T>::new(read).unwrap().to_value().to_string(), document.to_string());
        }
    }
}

#[test]
fn every_field_and_extension_survives_its_type_and_cbor_in_order() {
    survives::<Definition>();
    survives::<State>();
    survives::<Manifest>();
    survives::<Report>();
}

#[test]
fn a_changed_document_keeps_its_order_and_gains_no_defaults() {
    let mut definition =
        typed(json!({"x-a": 1, "agent": {"goal": "g", "name": "n"}, "sc_standard": "SC-006"}));
    definition.agent.description = Some("d".into());
    let expected =
        r#"{"x-a":1,"agent":{"goal":"g","name":"n","description":"d"},"sc_standard":"SC-006"}"#;
    assert_eq!(definition.to_value().to_string(), expected);
}

#[test]
fn whatever_is_valid_has_a_type_and_no_check_panics() {
    let mut valid = 0;
    for seed in 0..1200 {
        let (kind, mut rng) = (Kind::VARIANTS[seed % 4], Rng::with_seed(seed as u64));
        let mut document = any(kind, rng.u64(..));
        mutate(&mut document, &mut rng);
        valid +=
            usize::from(!check(kind, &document).iter().any(warrant_document::Finding::is_error));
    }
    assert!((200..1000).contains(&valid), "{valid}");
}

#[test]
fn the_kind_is_the_hint_and_else_the_shape() {
    let cases = [
        (
            json!({"x-sc-schema": "schema/agent-state.schema.json", "agent": {}}),
            Some(Kind::AgentState),
        ),
        (json!({"sc_standard": "SC-006", "state_id": ""}), Some(Kind::AgentState)),
        (
            json!({"sc_standard": "SC-006", "platform": {}, "claims": []}),
            Some(Kind::ConformanceReport),
        ),
        (json!({"sc_standard": "SC-006", "agnet": {}}), Some(Kind::Agent)),
        (json!({"agent": {"goal": ""}}), Some(Kind::Agent)),
        (json!({"agent": {"build": {}}, "platform": "linux"}), None),
        (json!([]), None),
    ];
    cases.iter().for_each(|(value, kind)| assert_eq!(Kind::of(value), *kind, "{value}"));
}

#[test]
fn the_starter_and_the_example_have_no_findings() {
    let new = starter("0b9f6c1e-3d52-4a7e-8c44-1f2e3d4c5b6a", "A", "B", Provider::Ollama, "c");
    assert_eq!(check(Kind::Agent, &new), []);
    assert_eq!(check(Kind::Agent, &desk_with(&[])), []);
}

#[test]
fn each_topology_has_its_picture() {
    let chart = |plan: Value| {
        let mut plan = plan;
        plan["subagents"] = json!([{"ref": "a", "when": "x > 1"}, {"ref": "b", "alias": "synthesizer", "role": "fallback"}]);
        let text = mermaid::flowchart(&typed(desk_with(&[("/agent/orchestration", plan)])).agent);
        text.lines().skip(4).map(str::trim).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(
        chart(json!({"role": "router"})),
        "agent -->|\"x #62; 1\"| s0\nagent -->|\"otherwise\"| s1"
    );
    let pipeline =
        "agent -->|\"1\"| s1\nx0[[\"end#34;#93; ghost\"]]\ns1 -->|\"2\"| x0\nx0 --> agent";
    assert_eq!(chart(json!({"pipeline": ["synthesizer", "end\"]\nghost"]})), pipeline);
    let swarm = "merge{{\"merge\"}}\nagent -->|\"x #62; 1\"| s0\ns0 --> merge\nmerge --> s1";
    assert_eq!(chart(json!({"parallel_execution": true})), swarm);
}
