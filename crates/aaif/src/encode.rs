//! A valid document as JSON, CBOR or JSON-LD.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::Kind;
use crate::model::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Encoding {
    Json,
    Cbor,
    Jsonld,
}

pub fn encode(kind: Kind, document: &Value, encoding: Encoding) -> Vec<u8> {
    match encoding {
        Encoding::Json => format!("{document:#}\n").into(),
        Encoding::Jsonld => format!("{:#}\n", linked(kind, document)).into(),
        Encoding::Cbor => {
            let mut bytes = Vec::new();
            ciborium::into_writer(document, &mut bytes).expect("memory can be written");
            bytes
        }
    }
}

const PREFIXES: [(&str, &str); 6] = [
    ("aaif", "https://schemacommons.org/SC-006/vocab#"),
    ("sc", "https://schemacommons.org/SC-006/"),
    ("schema", "https://schema.org/"),
    ("dcterms", "http://purl.org/dc/terms/"),
    ("prov", "http://www.w3.org/ns/prov#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
];

/// Returns the term that AAIF's vocabulary has for a key. Most are the key in camel case.
fn term(parent: &str, key: &str) -> String {
    let (prefix, name) = match key {
        "sc_standard" | "sc_version" => ("sc", &key[3..]),
        "agent_id" => ("sc", key),
        "description" | "value" | "name" => ("schema", key),
        "label" | "key" => ("schema", "name"),
        "status" => ("schema", "creativeWorkStatus"),
        "tags" => ("schema", "keywords"),
        "skills" => ("schema", "knowsAbout"),
        "endpoint" => ("schema", "url"),
        "content" => ("schema", "text"),
        "version" if parent != "vault_ref" => ("schema", key),
        "provenance" => ("prov", "Entity"),
        "authored_by" => ("prov", "wasAttributedTo"),
        "source_platform" => ("dcterms", "source"),
        "created_at" => ("dcterms", "created"),
        "updated_at" => ("dcterms", "modified"),
        "license" => ("dcterms", key),
        "sc_refs" => ("dcterms", "relation"),
        "agent" => ("aaif", "AgentDefinition"),
        "model" => ("aaif", "modelConfig"),
        "when" => ("aaif", "condition"),
        "context" => ("aaif", "contextItems"),
        "preferred" => ("aaif", "preferredModel"),
        "params" => ("aaif", "samplingParams"),
        "extended" => ("aaif", "extendedParams"),
        "vault" => ("aaif", "vaultProvider"),
        "io" => ("aaif", "ioContract"),
        "mode" => ("aaif", "executionMode"),
        "environment" => ("aaif", "deployEnvironment"),
        "lang" | "expr" => return camel("aaif:condition_", key),
        "type" => return camel("aaif:context_", key),
        "protocol" => return camel("aaif:tool_", key),
        "scope" | "backend" => return camel("aaif:memory_", key),
        "path" | "version" => return camel("aaif:vault_", key),
        _ => ("aaif", key.trim_start_matches('_')),
    };
    camel(&format!("{prefix}:"), name)
}

fn camel(start: &str, name: &str) -> String {
    let whole = format!("{start}{name}");
    let mut words = whole.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        joined.extend(
            letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters),
        );
    }
    joined
}

/// Returns the document with a context of its own, so that nothing need be fetched to read it.
fn linked(kind: Kind, document: &Value) -> Value {
    let (mut body, schema) = (document.clone(), kind.schema().source());
    let mut context: Object =
        PREFIXES.iter().map(|(name, iri)| ((*name).into(), json!(iri))).collect();
    context.insert("@version".into(), json!(1.1));
    terms(&mut body, schema, "", &mut context);
    let mut linked = Object::from_iter([("@context".into(), context.into())]);
    linked.extend(body.as_object_mut().map(std::mem::take).unwrap_or_default());
    linked.into()
}

/// Adds a term for each key of a value. Terms are scoped to their parent, as AAIF gives some keys
/// two meanings, and what it leaves open becomes a JSON literal.
fn terms(value: &mut Value, schema: &Value, parent: &str, context: &mut Object) {
    let members = match value {
        Value::Object(members) => members,
        Value::Array(items) => {
            return items
                .iter_mut()
                .for_each(|item| terms(item, &schema["items"], parent, context));
        }
        _ => return,
    };
    // A condition is a string, or else this object.
    let schema = schema.pointer("/anyOf/1").unwrap_or(schema);
    for (key, mut member) in std::mem::take(members) {
        let (schema, key) = (&schema["properties"][&key], as_term(&key));
        let definition = context.entry(&key).or_insert_with(|| json!({"@id": term(parent, &key)}));
        let is_closed = schema.get("properties").or(schema.get("anyOf")).is_some();
        match schema["type"].as_str() {
            Some("array") => definition["@container"] = json!("@list"),
            Some("string") if schema["format"] == "date-time" => {
                definition["@type"] = json!("xsd:dateTime");
            }
            Some("string" | "integer" | "number" | "boolean") => {}
            _ if is_closed => {}
            _ => definition["@type"] = json!("@json"),
        }
        if is_closed || schema["items"].get("properties").is_some() {
            let mut inner = definition["@context"].as_object().cloned().unwrap_or_default();
            terms(&mut member, schema, &key, &mut inner);
            definition["@context"] = inner.into();
        }
        members.insert(key, member);
    }
}

/// Percent-encodes an extension's key, which could otherwise be read as an IRI or a keyword.
fn as_term(key: &str) -> String {
    key.bytes().fold(String::new(), |mut term, byte| {
        match byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) {
            true => term.push(byte.into()),
            false => _ = write!(term, "%{byte:02X}"),
        }
        term
    })
}
