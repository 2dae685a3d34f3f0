//! The corpus gets its verdicts, and the published schemas, registry and reference are current.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use strum::VariantArray;
use warrant_document::{Document, Finding};
use warrant_formats::aiip::{Kind, RULES, check};

const SCHEMA_RULES: [(&str, &str); 6] = [
    ("unknown-key", "Every object is closed."),
    ("missing-key", "Required keys are there."),
    ("wrong-type", "Each value has its type. None may be `null`."),
    ("unknown-value", "Each word is one of its enum."),
    ("out-of-range", "Each number is within its bounds."),
    ("wrong-pattern", "An id is 1 to 100 letters, digits, `.`, `_` and `-`, and no text is blank."),
];

fn from_top(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Returns the name and the findings of each file in a folder.
fn findings(folder: &str) -> Vec<(String, Vec<Finding>)> {
    let judge = |file: PathBuf| {
        let document = Document::parse(&std::fs::read(&file).unwrap()).unwrap();
        let (kind, findings) = check(&document.value).unwrap();
        assert_eq!(Some(kind), Kind::of_file(&file));
        (file.file_name().unwrap().display().to_string(), document.locate(findings))
    };
    std::fs::read_dir(from_top(folder)).unwrap().map(|file| judge(file.unwrap().path())).collect()
}

#[test]
fn the_corpus_has_a_case_for_every_rule_and_each_breaks_that_alone() {
    let mut met = BTreeSet::new();
    for (name, findings) in findings("aiip/corpus/reject") {
        let codes: Vec<_> =
            findings.iter().map(|finding| (finding.code, finding.is_error())).collect();
        assert_eq!(codes, [(name.split('.').next().unwrap(), true)], "{name}");
        assert!(findings[0].line.is_some() && findings[0].column.is_some(), "{name}");
        met.insert(findings[0].code);
    }
    for (name, findings) in [findings("aiip/corpus/pass"), findings("aiip/examples")].concat() {
        assert!(!findings.iter().any(Finding::is_error), "{name}: {findings:?}");
        met.extend(findings.iter().map(|finding| finding.code));
    }
    assert_eq!(met, SCHEMA_RULES.iter().chain(&RULES).map(|rule| rule.0).collect());
}

#[test]
fn every_finding_comes_at_once_with_its_place() {
    let text = "{\"schema\": \"aiip.v0.1.0.intent\", \"intent\": {\r\n  \"id\": \"a\", \"titel\": \"x\",\r\n  \"after\": [\"a\"],\r\n}}";
    let document = Document::parse(format!("\u{feff}{text}").as_bytes()).unwrap();
    let findings = document.locate(check(&document.value).unwrap().1);
    let found: Vec<_> =
        findings.iter().map(|one| (one.code, one.line.unwrap(), one.column.unwrap())).collect();
    assert_eq!(
        found,
        [
            ("missing-key", 1, 34),
            ("cycle", 1, 44),
            ("unknown-key", 2, 14),
            ("trailing-comma", 3, 17)
        ]
    );
}

/// Replaces, removes or repeats one value somewhere in a document.
fn mutate(value: &mut Value, random: &mut fastrand::Rng) {
    let mut members: Vec<_> = match value {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if let Some(at) = random.choice(0..members.len()).filter(|_| random.u8(..12) > 0) {
        mutate(members[at], random);
    } else {
        let others = [
            json!(null),
            json!("csv"),
            json!("import"),
            json!(7),
            json!([]),
            json!({}),
            json!([&*value, &*value]),
        ];
        *value = random.choice(others).unwrap();
    }
}

#[test]
fn the_rules_take_any_json_without_a_panic() {
    let example: Value = serde_json::from_slice(
        &std::fs::read(from_top("aiip/examples/invoices.aiip.json")).unwrap(),
    )
    .unwrap();
    let mut codes = BTreeSet::new();
    for seed in 0..1500 {
        let (mut value, random) = (example.clone(), &mut fastrand::Rng::with_seed(seed));
        (0..4).for_each(|_| mutate(&mut value["intent_space"], random));
        codes.extend(check(&value).unwrap().1.iter().map(|finding| finding.code));
    }
    assert!(
        ["cycle", "duplicate-id", "wrong-type"].iter().all(|code| codes.contains(code)),
        "{codes:?}"
    );
}

#[derive(Default)]
struct Reference {
    page: String,
    registry: serde_json::Map<String, Value>,
    /// The keys of each object that has a section, with that section's name.
    sections: Vec<(Vec<String>, String)>,
}

impl Reference {
    /// Says what a schema takes, and notes the objects and enums in it.
    fn takes<'a>(
        &mut self,
        name: &str,
        schema: &'a Value,
        pending: &mut Vec<(String, &'a Value)>,
    ) -> String {
        let keys =
            schema["properties"].as_object().map(|all| all.keys().cloned().collect::<Vec<_>>());
        match (schema["type"].as_str(), keys) {
            _ if schema["$ref"].is_string() => "[intent](#intent)".into(),
            _ if schema["const"].is_string() => format!("`{}`", schema["const"]),
            _ if schema["enum"].is_array() => {
                self.registry.insert(name.into(), schema["enum"].clone());
                let words = schema["enum"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|word| format!("`{}`", word.as_str().unwrap()));
                words.collect::<Vec<_>>().join(", ")
            }
            _ if schema["anyOf"].is_array() => {
                let forms = schema["anyOf"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|form| self.takes(name, form, pending));
                forms.collect::<Vec<_>>().join(" or ")
            }
            (Some("array"), _) => {
                format!("a list: {}", self.takes(name, &schema["items"], pending))
            }
            (_, Some(keys)) => {
                if !self.sections.iter().any(|section| section.0 == keys) {
                    let own = name.rsplit('.').next().unwrap().to_owned();
                    self.sections.push((keys.clone(), own.clone()));
                    pending.push((own, schema));
                }
                let section = &self.sections.iter().find(|section| section.0 == keys).unwrap().1;
                format!("[{section}](#{section})")
            }
            (Some("number" | "integer"), _) => {
                format!("{} to {}", schema["minimum"], schema["maximum"])
            }
            (Some("string"), _) if schema["examples"][0] == "ship-csv" => "an id".into(),
            (other, _) => other.unwrap_or("any value").into(),
        }
    }

    fn table<'a>(&mut self, name: &str, schema: &'a Value, pending: &mut Vec<(String, &'a Value)>) {
        self.page += "\n| Key | Takes | Meaning |\n|---|---|---|\n";
        for (key, member) in schema["properties"].as_object().unwrap() {
            let is_required =
                schema["required"].as_array().is_some_and(|all| all.contains(&json!(key)));
            let takes = self.takes(&format!("{name}.{key}"), member, pending);
            let meaning = member["description"].as_str().unwrap().replace('\n', " ");
            _ = writeln!(
                self.page,
                "| `{key}`{} | {takes} | {meaning} |",
                if is_required { ", required" } else { "" }
            );
        }
    }
}

fn assert_current(path: &str, text: &str) {
    if std::env::var_os("WARRANT_UPDATE_DOCS").is_some() {
        std::fs::create_dir_all(from_top(path).parent().unwrap()).unwrap();
        std::fs::write(from_top(path), text).unwrap();
    }
    assert!(
        std::fs::read_to_string(from_top(path)).unwrap() == text,
        "{path}: run the tests with WARRANT_UPDATE_DOCS=1"
    );
}

#[test]
fn the_schemas_the_registry_and_the_reference_are_current() {
    let page = "# AIIP reference\n\nGenerated, like the schemas and the registry in [`aiip/`](../../aiip), from the types that write these\ndocuments. To update them, run the tests with `WARRANT_UPDATE_DOCS=1`.\n".into();
    let (mut reference, mut pending) = (Reference { page, ..Reference::default() }, Vec::new());
    for kind in
        [Kind::Intent].iter().chain(Kind::VARIANTS.iter().filter(|kind| **kind != Kind::Intent))
    {
        let schema = kind.schema().source();
        assert_current(&format!("aiip/schemas/{kind}.schema.json"), &format!("{schema:#}\n"));
        _ = write!(
            reference.page,
            "\n## {}\n\n{}\n",
            kind.extension(),
            schema["description"].as_str().unwrap()
        );
        reference.table("file", schema, &mut pending);
        while !pending.is_empty() {
            let (name, object) = pending.remove(0);
            _ = write!(reference.page, "\n### {name}\n");
            reference.table(&name, object, &mut pending);
        }
    }
    reference.page += "\n## Error codes\n\nThe first six are the schemas' own. A fault in the JSON itself has the rule `syntax` or `limits`.\n\n| Code | Rule |\n|---|---|\n";
    SCHEMA_RULES
        .iter()
        .chain(&RULES)
        .for_each(|(code, rule)| _ = writeln!(reference.page, "| `{code}` | {rule} |"));
    assert_current("docs/reference/aiip.md", &reference.page);
    let line = |(name, words): (&String, &Value)| format!("  \"{name}\": {words}");
    assert_current(
        "aiip/registry.json",
        &format!(
            "{{\n{}\n}}\n",
            reference.registry.iter().map(line).collect::<Vec<_>>().join(",\n")
        ),
    );
}
