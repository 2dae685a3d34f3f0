//! A6: schemas are adapted, and what a provider rejects by name is given up.

use serde_json::{Value, json};
use warrant_models::{FaultKind, Format, Provider, Request};

use crate::{Reply, Server, WIRES, attempt, find, replies, route, sent, tool, weather};

fn rich() -> Value {
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "additionalProperties": false,
        "required": ["kind", "absent"],
        "properties": {
            "kind": {"const": "tree"},
            "const": {"type": ["null", "integer"], "enum": [1, 2], "minimum": 1},
            "root": {"$ref": "#/$defs/node", "description": "The top."},
            "id": {"oneOf": [{"type": "string", "pattern": "^a"}, {"type": "number"}, {"type": "null"}]},
        },
        "$defs": {"node": {
            "type": "object",
            "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/node"}}},
        }},
    })
}

fn adapted(model: (Provider, &str), schema: Value) -> Value {
    let body = sent(model, &Request { tools: &[tool("t", schema)], ..Request::default() });
    find(&body, &["parameters", "parametersJsonSchema", "input_schema"])[0].clone()
}

fn plain() -> Value {
    json!({"type": "object", "required": ["kind"], "properties": {
        "kind": {"type": "string", "enum": ["tree"]},
        "const": {"type": "integer", "description": "One of [1,2]."},
        "root": {"type": "object", "description": "The top.", "properties": {
            "children": {"type": "array", "items": {"type": "object"}},
        }},
        "id": {"type": "string"},
    }})
}

fn rejection(message: &str) -> Reply {
    Reply::json(400, &json!({"error": {"message": message}}))
}

#[test]
fn gemini_gets_a_reduced_schema_and_others_the_original() {
    let mut reduced = plain();
    reduced["properties"]["const"]["minimum"] = 1.into();
    reduced["properties"]["id"] = json!({"anyOf": [{"type": "string"}, {"type": "number"}]});
    assert_eq!(adapted(WIRES[3], rich()), reduced);
    WIRES[..3].iter().for_each(|model| assert_eq!(adapted(*model, rich()), rich()));
}

#[test]
fn a_root_is_always_a_simple_object() {
    let case = |op, more: &str| json!({"properties": {"op": {"const": op}, more: {"type": "array"}}, "required": ["op", more]});
    let list = json!({"type": "array", "items": {}});
    let united = json!({"type": "object", "required": ["op"], "properties": {
        "op": {"type": "string", "enum": ["get", "put"]}, "keys": list, "pairs": list,
    }});
    assert_eq!(
        adapted(WIRES[2], json!({"oneOf": [case("get", "keys"), case("put", "pairs")]})),
        united
    );
    for schema in
        [json!({}), json!(true), json!(null), json!({"type": "object"}), json!({"$ref": "#"})]
    {
        assert_eq!(adapted(WIRES[0], schema), json!({"type": "object", "properties": {}}));
    }
}

#[test]
fn references_cannot_multiply_without_bound() {
    let mut schema = json!({"$ref": "#/$defs/0"});
    for level in 0..40 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        schema["$defs"][level.to_string()] =
            json!({"properties": {"a": next, "b": next, "c": next}});
    }
    assert!(adapted(WIRES[3], schema).to_string().len() < 500_000);
}

#[test]
fn a_gateway_that_names_a_keyword_is_asked_once_more() {
    let tools = [tool("t", rich())];
    for (keyword, stream) in [("const", false), ("additionalProperties", true), ("$ref", true)] {
        let request = Request { tools: &tools, stream, ..Request::default() };
        let refusal = rejection(&format!("Unknown name \"{keyword}\" at 'tools[0]'"));
        let server = Server::scripted(vec![refusal.clone(), replies::of(0, stream)]);
        replies::check(&attempt(&route(WIRES[0], &server.url), &request).unwrap());
        let bodies: Value = server.seen().into_iter().map(|seen| seen.body).collect();
        assert_eq!(find(&bodies, &["parameters"]), [&rich(), &plain()]);

        let server = Server::scripted(vec![refusal]);
        let fault = attempt(&route(WIRES[0], &server.url), &request).unwrap_err();
        assert_eq!((fault.kind, server.seen().len()), (FaultKind::Refused, 2));
    }
}

#[test]
fn a_refusal_that_nothing_would_cure_is_not_retried() {
    for (tool, message) in [(tool("t", rich()), "A constraint failed."), (weather(), "Bad schema.")]
    {
        let server = Server::scripted(vec![rejection(message)]);
        let request = Request { tools: &[tool], ..Request::default() };
        assert!(attempt(&route(WIRES[0], &server.url), &request).is_err());
        assert_eq!(server.seen().len(), 1);
    }
}

#[test]
fn a_parameter_that_is_rejected_by_name_is_given_up() {
    let optional = ["temperature", "stream_options", "response_format"];
    let server =
        Server::start(move |seen| match optional.iter().find(|it| !seen.body[it].is_null()) {
            Some(name) => rejection(&format!("Unsupported parameter: '{name}'.")),
            None => replies::usual(seen),
        });
    let request = Request {
        temperature: Some(0.1),
        format: Format::Json,
        stream: true,
        ..Request::default()
    };
    replies::check(&attempt(&route(WIRES[0], &server.url), &request).unwrap());
    let counts: Vec<_> = server.seen().iter().map(|it| find(&it.body, &optional).len()).collect();
    assert_eq!(counts, [3, 2, 1, 0]);
}
