//! JSON Schemas for providers that take only part of the language.
//!
//! An adapted schema only guides the model: the caller checks values against the original.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::json::Lenient;

/// How deep an adapted schema nests, and how many schemas it visits. References can multiply both.
const DEEPEST: usize = 32;
const MOST: usize = 5000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// Anything, if the root is a simple object and each array has `items`.
    Full,
    /// `Plain`, with `anyOf` and bounds.
    Reduced,
    /// One `type`, and `description`, `properties`, `required`, `items` and an `enum` of strings.
    Plain,
}

/// Returns the schema of an object in a dialect.
pub(crate) fn adapt(schema: &Value, dialect: Dialect) -> Cow<'_, Value> {
    let simple_root = schema["type"] == "object"
        && schema["properties"].is_object()
        && ["anyOf", "oneOf", "allOf", "enum", "const", "not"]
            .iter()
            .all(|it| schema[it].is_null());
    let has_items = |it: &Value| !is(it, "array") || it["items"].is_object();
    if dialect == Dialect::Full && simple_root && all(schema, &has_items) {
        return Cow::Borrowed(schema);
    }
    let mut walk =
        Walk { root: schema, plain: dialect == Dialect::Plain, path: Vec::new(), left: MOST };
    let mut root = walk.adapt(schema);
    if let Some(Value::Array(choices)) = root.remove("anyOf") {
        unite(&mut root, choices);
    }
    root.retain(|key, _| matches!(key.as_str(), "description" | "properties" | "required"));
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    if schema.as_object() == Some(&root) { Cow::Borrowed(schema) } else { Cow::Owned(root.into()) }
}

/// Returns whether constrained decoding takes a schema: it is simple, and every object is closed.
pub(crate) fn is_closed(schema: &Value) -> bool {
    const KEYWORDS: [&str; 9] = [
        "type",
        "description",
        "title",
        "properties",
        "required",
        "additionalProperties",
        "items",
        "enum",
        "anyOf",
    ];
    schema["anyOf"].is_null()
        && all(schema, &|it| {
            it.as_object().is_some_and(|it| it.keys().all(|key| KEYWORDS.contains(&key.as_str())))
                && it["type"].is_null() != it["anyOf"].is_null()
                && (!is(it, "array") || it["items"].is_object())
                && (!is(it, "object")
                    || (it["additionalProperties"] == false && it["properties"].is_object()))
        })
}

/// Returns whether OpenAI's strict mode takes a schema: it is closed, and nothing is optional.
pub(crate) fn is_strict(schema: &Value) -> bool {
    is_closed(schema)
        && all(schema, &|it| {
            let mut names = it["properties"].as_object().into_iter().flat_map(Map::keys);
            names.all(|name| it["required"].items().iter().any(|required| required == name))
        })
}

fn is(schema: &Value, kind: &str) -> bool {
    let named = &schema["type"];
    named == kind || named.items().iter().any(|it| it == kind)
}

/// Returns whether a schema and all those inside it pass a test.
fn all(schema: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    test(schema)
        && schema.as_object().into_iter().flatten().all(|pair| match (pair.0.as_str(), pair.1) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values().all(|it| all(it, test))
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(list)) => {
                list.iter().all(|it| all(it, test))
            }
            ("items" | "additionalProperties", inner @ Value::Object(_)) => all(inner, test),
            _ => true,
        })
}

type Schema = Map<String, Value>;

struct Walk<'a> {
    root: &'a Value,
    plain: bool,
    /// The schemas that are being adapted, outermost first.
    path: Vec<&'a Value>,
    left: usize,
}

impl<'a> Walk<'a> {
    /// Adapts a schema. One that recurs, or is past the limits, keeps only its type.
    fn adapt(&mut self, schema: &'a Value) -> Schema {
        let recurs = self.path.iter().any(|outer| std::ptr::eq(*outer, schema));
        let mut out = Schema::new();
        if !recurs && self.left > 0 && self.path.len() < DEEPEST {
            self.left -= 1;
            self.path.push(schema);
            out = self.own(schema);
            self.combine(schema, &mut out);
            self.path.pop();
        }
        let named = schema["type"].items().iter().find(|kind| *kind != "null");
        let implied = [("properties", "object"), ("items", "array"), ("enum", "string")];
        let implied = implied.iter().find(|it| out.contains_key(it.0)).map(|it| it.1);
        if let Some(kind) = named.unwrap_or(&schema["type"]).as_str().or(implied) {
            out.insert("type".into(), kind.into());
        }
        if out.get("type").is_some_and(|kind| kind == "array") {
            out.entry("items").or_insert_with(|| json!({}));
        }
        // Gemini rejects a required name that is not among the properties.
        let mut required = schema["required"].items().to_vec();
        required.extend_from_slice(out.remove("required").unwrap_or_default().items());
        let names =
            out.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let required: Vec<_> = names.filter(|it| required.iter().any(|name| name == *it)).collect();
        if !required.is_empty() {
            out.insert("required".into(), json!(required));
        }
        out
    }

    /// Returns what a schema says by itself.
    fn own(&mut self, schema: &'a Value) -> Schema {
        let mut out = Schema::new();
        for (key, value) in schema.as_object().into_iter().flatten() {
            let value = match (key.as_str(), value) {
                ("description", Value::String(_)) => value.clone(),
                ("minimum" | "maximum" | "minItems" | "maxItems", _) if !self.plain => {
                    value.clone()
                }
                ("items", Value::Object(_)) => self.adapt(value).into(),
                ("properties", Value::Object(named)) => {
                    named.iter().map(|(name, it)| (name, self.adapt(it))).collect()
                }
                _ => continue,
            };
            out.insert(key.clone(), value);
        }
        let values = schema.get("const").map_or(schema["enum"].items(), std::slice::from_ref);
        let values: Vec<_> = values.iter().filter(|value| !value.is_null()).collect();
        if values.iter().any(|value| !value.is_string()) {
            let said = format!("{} One of {}.", schema["description"].text(), json!(values));
            out.insert("description".into(), said.trim_start().into());
        } else if !values.is_empty() {
            out.insert("enum".into(), json!(values));
        }
        out
    }

    /// Adds what a schema says through other schemas.
    fn combine(&mut self, schema: &'a Value, out: &mut Schema) {
        let target = schema["$ref"].text().strip_prefix('#').and_then(|it| self.root.pointer(it));
        for part in target.into_iter().chain(schema["allOf"].items()) {
            merge(out, self.adapt(part));
        }
        let choices = schema["anyOf"].items().iter().chain(schema["oneOf"].items());
        let choices = choices.filter(|choice| choice["type"] != "null");
        let choices: Vec<Value> = choices.map(|choice| self.adapt(choice).into()).collect();
        // Gemini takes `anyOf` only where the schema has no type of its own.
        if self.plain || choices.len() < 2 || !schema["type"].is_null() {
            unite(out, choices);
        } else {
            out.insert("anyOf".into(), choices.into());
        }
    }
}

/// Adds one schema in place of the choices that have the first one's type.
fn unite(out: &mut Schema, choices: Vec<Value>) {
    let Some(first) = choices.first() else { return };
    let kind = first["type"].clone();
    let everywhere = |name: &&Value| choices.iter().all(|it| it["required"].items().contains(name));
    let required: Value = first["required"].items().iter().filter(everywhere).cloned().collect();
    let mut union = Schema::new();
    for choice in choices.into_iter().filter(|choice| choice["type"] == kind) {
        if let Value::Object(choice) = choice {
            merge(&mut union, choice);
        }
    }
    union.insert("required".into(), required);
    merge(out, union);
}

/// Merges objects by key and lists by item. Otherwise the earlier value stays.
fn merge(out: &mut Schema, more: Schema) {
    for (key, value) in more {
        match (out.get_mut(&key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => merge(old, new),
            (Some(Value::Array(old)), Value::Array(mut new)) => {
                new.retain(|item| !old.contains(item));
                old.append(&mut new);
            }
            (Some(_), _) => {}
            (None, value) => _ = out.insert(key, value),
        }
    }
}
