//! Checking a value against a JSON Schema, in plain words.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError, Validator};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;
use std::mem::discriminant;

use crate::finding::shortened;
use crate::read::MAX_FINDINGS;
use crate::{Finding, child, closest, quote};

/// A compiled schema. No `$ref` is ever fetched.
pub struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    /// Returns the schema of a type. An `Option` may be absent, but may not be `null`, and a wrong
    /// `format` is only a warning. It takes a millisecond or so: keep it in a `LazyLock`.
    pub fn of<T: JsonSchema>() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.inline_subschemas = true;
        let generator = settings.with_transform(RecursiveTransform(without_null)).into_generator();
        let source = generator.into_root_schema_for::<T>().to_value();
        let validator = jsonschema::options().should_validate_formats(true).build(&source);
        Self { validator: validator.expect("our schemas are sound"), source }
    }

    /// Compiles a schema from a document. Formats are not checked, and where it refers to a schema
    /// elsewhere, any value passes.
    pub fn of_user(schema: &Value) -> Result<Self, String> {
        let mut source = schema.clone();
        without_remote(&mut source);
        let validator = jsonschema::options().should_validate_formats(false).build(&source);
        Ok(Self { validator: validator.map_err(|error| error.to_string())?, source })
    }

    /// Returns the first few things that are wrong with a value, in one line.
    pub fn faults(&self, value: &Value) -> Option<String> {
        let said: Vec<_> = self.check(value).into_iter().take(5).map(|one| one.message).collect();
        (!said.is_empty()).then(|| said.join("; "))
    }

    /// Returns where and why a value is no JSON Schema.
    pub fn fault(schema: &Value) -> Option<(String, String)> {
        let is_sound = jsonschema::draft202012::meta::is_valid(schema);
        let error = (!is_sound).then(|| jsonschema::meta::validate(schema).err())??;
        let path = error.instance_path().as_str();
        Some((path.into(), format!("{} cannot be {}", subject(path), shown(error.instance()))))
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    /// Returns all that is wrong with a value.
    pub fn check(&self, value: &Value) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.validator.is_valid(value) {
            let errors = self.validator.iter_errors(value);
            // Warnings must not crowd out the errors, which decide the verdict.
            let (mild, grave): (Vec<_>, _) =
                errors.partition(|e| matches!(e.kind(), Kind::Format { .. }));
            grave
                .into_iter()
                .chain(mild)
                .take(MAX_FINDINGS + 1)
                .for_each(|error| self.explain(&error, &mut findings));
        }
        findings.dedup();
        findings
    }

    fn explain(&self, error: &ValidationError, findings: &mut Vec<Finding>) {
        let (path, value) = (error.instance_path().as_str(), error.instance().as_ref());
        let finding = |code, message: String| Finding::error(code, "schema", path, message);
        let must = |code, rule: String| finding(code, format!("{} must {rule}", subject(path)));
        findings.push(match error.kind() {
            Kind::AdditionalProperties { unexpected: keys }
            | Kind::UnevaluatedProperties { unexpected: keys } => {
                let keys = keys.iter().take(MAX_FINDINGS + 1);
                return findings.extend(keys.map(|key| self.unknown_key(error, key)));
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                // If just one branch takes this sort of value, the author meant that one.
                let errors = context.iter().flatten().filter(|branch| is_at(branch, error));
                let mut fitting = context.iter().filter(|branch| {
                    !branch.iter().any(|e| is_at(e, error) && !wanted(e.kind()).is_empty())
                });
                match (fitting.next(), fitting.next()) {
                    (Some(branch), None) => {
                        return branch.iter().for_each(|error| self.explain(error, findings));
                    }
                    (None, _) => mismatch(path, value, errors.map(ValidationError::kind)),
                    _ => must("no-form", "take one of its allowed forms".into()),
                }
            }
            // A value of the wrong type is not in the list either, and the list says more.
            Kind::Type { .. } if self.around(error).is_some_and(|own| leaves_out(own, value)) => {
                return;
            }
            kind @ (Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. }) => {
                mismatch(path, value, [kind].into_iter())
            }
            Kind::Required { property } => {
                let key = quote(property.as_str().unwrap_or_default());
                finding("missing-key", format!("{} needs {key}", subject(path))).at_key()
            }
            Kind::Minimum { limit } => must("out-of-range", format!("be at least {limit}")),
            Kind::Maximum { limit } => must("out-of-range", format!("be at most {limit}")),
            Kind::MinLength { limit: 1 } | Kind::MinItems { limit: 1 } => {
                must("wrong-length", "not be empty".into())
            }
            Kind::MinItems { limit } => must("wrong-length", format!("have {limit} items or more")),
            Kind::MaxItems { limit } => must("wrong-length", format!("have at most {limit} items")),
            Kind::UniqueItems => must("repeated-item", "not hold the same item twice".into()),
            Kind::Pattern { pattern } => {
                let example = self.around(error).and_then(|schema| schema.pointer("/examples/0"));
                let example = example.map(|e| format!(", as {} does", shown(e)));
                must("wrong-pattern", format!("match {pattern}{}", example.unwrap_or_default()))
            }
            Kind::Format { format } => {
                let example = match format.as_str() {
                    "date-time" => ", such as 2027-01-31T09:00:00Z",
                    "uri" => ", such as https://example.com/path",
                    _ => "",
                };
                let message = format!("{} should be a {format}{example}", subject(path));
                Finding::warning("format", "schema", path, message)
            }
            _ => finding("invalid", error.masked_with(subject(path)).to_string()),
        });
    }

    /// Returns the schema that holds the keyword which failed.
    fn around(&self, error: &ValidationError) -> Option<&Value> {
        self.source.pointer(error.schema_path().as_str().rsplit_once('/')?.0)
    }

    fn unknown_key(&self, error: &ValidationError, key: &str) -> Finding {
        let known = self.around(error).and_then(|schema| schema["properties"].as_object());
        let known: Vec<_> = known.into_iter().flat_map(|all| all.keys()).map(|k| &**k).collect();
        let unused = known.iter().copied().filter(|key| error.instance().get(key).is_none());
        let mut homes = Vec::new();
        homes_of(key, &self.source, "", &mut homes);
        let advice = match (closest(key, unused), &homes[..]) {
            (_, [home]) if home.is_empty() => "it belongs at the top".into(),
            (_, [home]) => format!("it belongs in `{}`", &home[1..]),
            (Some(near), _) => format!("did you mean `{near}`?"),
            (None, _) => format!("the keys here are {}", known.join(", ")),
        };
        let path = child(error.instance_path().as_str(), key);
        let message = format!("unknown key {}; {advice}", quote(key));
        Finding::error("unknown-key", "schema", path, message).at_key()
    }
}

fn without_remote(schema: &mut Value) {
    match schema {
        Value::Object(members) => {
            members.retain(|key, member| {
                key != "$ref" || member.as_str().is_none_or(|to| to.starts_with('#'))
            });
            members.values_mut().for_each(without_remote);
        }
        Value::Array(items) => items.iter_mut().for_each(without_remote),
        _ => {}
    }
}

/// Collects the objects of a schema that have a key, each as `.outer.inner[]`.
fn homes_of(key: &str, schema: &Value, place: &str, homes: &mut Vec<String>) {
    if let Some(items) = schema.get("items") {
        homes_of(key, items, &format!("{place}[]"), homes);
    }
    for (name, member) in schema["properties"].as_object().into_iter().flatten() {
        homes.extend((name == key).then(|| place.to_owned()));
        homes_of(key, member, &format!("{place}.{name}"), homes);
    }
}

fn is_at(branch: &ValidationError, error: &ValidationError) -> bool {
    branch.instance_path() == error.instance_path()
}

/// Returns whether a schema lists the values that it takes, and surely not this one.
fn leaves_out(schema: &Value, value: &Value) -> bool {
    let one = schema.get("const").map(std::slice::from_ref);
    let listed = schema.get("enum").and_then(Value::as_array).map(Vec::as_slice).or(one);
    listed.is_some_and(|all| all.iter().all(|own| discriminant(own) != discriminant(value)))
}

enum Wanted<'a> {
    Type(JsonType),
    Value(&'a Value),
}

/// Returns the types or values that a keyword asks for.
fn wanted(kind: &Kind) -> Vec<Wanted<'_>> {
    match kind {
        Kind::Type { kind: TypeKind::Single(one) } => vec![Wanted::Type(*one)],
        Kind::Type { kind: TypeKind::Multiple(all) } => all.iter().map(Wanted::Type).collect(),
        Kind::Constant { expected_value } => vec![Wanted::Value(expected_value)],
        Kind::Enum { options } => {
            options.as_array().into_iter().flatten().map(Wanted::Value).collect()
        }
        _ => Vec::new(),
    }
}

fn mismatch<'a>(path: &str, value: &Value, kinds: impl Iterator<Item = &'a Kind>) -> Finding {
    let (mut types, mut values) = (Vec::new(), Vec::new());
    for wanted in kinds.flat_map(wanted) {
        match wanted {
            Wanted::Type(name) => types.push(noun(name)),
            Wanted::Value(value) => values.push(value),
        }
    }
    let (subject, given) = (subject(path), shown(value));
    if values.is_empty() {
        let message = format!("{subject} must be {}, not {given}", types.join(" or "));
        return Finding::error("wrong-type", "schema", path, message);
    }
    let names = values.iter().filter_map(|value| value.as_str());
    let near = value.as_str().and_then(|given| closest(given, names));
    let advice = near.map_or("use".into(), |near| format!("did you mean `{near}`? Use"));
    let all: Vec<_> = values.iter().map(|v| v.as_str().map_or(v.to_string(), Into::into)).collect();
    let choice = if all.len() > 1 { "one of: " } else { "" };
    let message = format!("{subject} cannot be {given}; {advice} {choice}{}", all.join(", "));
    Finding::error("unknown-value", "schema", path, message)
}

fn noun(name: JsonType) -> &'static str {
    match name {
        JsonType::Array => "an array",
        JsonType::Boolean => "true or false",
        JsonType::Integer => "a whole number",
        JsonType::Null => "null",
        JsonType::Number => "a number",
        JsonType::Object => "an object",
        JsonType::String => "a string",
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::Array(_) => noun(JsonType::Array).into(),
        Value::Object(_) => noun(JsonType::Object).into(),
        Value::String(text) => format!("{:?}", shortened(text)),
        other => other.to_string(),
    }
}

/// Returns what a message calls the value at a pointer.
fn subject(path: &str) -> String {
    let mut names = path.rsplit('/').filter(|name| !name.is_empty());
    match (names.next(), names.next()) {
        (None, _) => "the document".into(),
        (Some(index), Some(list)) if index.parse::<usize>().is_ok() => {
            quote(&format!("{list}[{index}]"))
        }
        (Some(name), _) => quote(name),
    }
}

/// Takes out the `null` that `schemars` allows for an `Option`.
fn without_null(schema: &mut schemars::Schema) {
    for keyword in ["type", "enum", "anyOf"] {
        let Some(Value::Array(choices)) = schema.get_mut(keyword) else { continue };
        choices.retain(|choice| match keyword {
            "type" => choice != "null",
            _ => !choice.is_null() && choice["type"] != "null",
        });
        match (keyword, &mut choices[..]) {
            ("type", [only]) => {
                let only = only.take();
                schema.insert(keyword.into(), only);
            }
            ("anyOf", [Value::Object(only)]) => {
                let only = std::mem::take(only);
                schema.remove(keyword);
                for (key, value) in only {
                    schema.ensure_object().entry(key).or_insert(value);
                }
            }
            _ => {}
        }
    }
}
