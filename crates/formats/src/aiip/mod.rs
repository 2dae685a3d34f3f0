//! AIIP's four documents: checking them, and taking them to and from records.

mod export;
mod import;
mod merge;
mod rules;
mod tree;
mod types;

use std::sync::LazyLock;

use serde_json::Value;
use strum::VariantArray;
use warrant_document::{Finding, Schema, closest, quote};

pub(crate) use export::export;
pub use import::AiipImport;
pub(crate) use import::import;
pub use rules::RULES;
use types::{FeedbackFile, IntentFile, ReportFile, SpaceFile};

const VERSION: &str = "aiip.v0.1.0.";

/// A kind of AIIP document.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    IntentSpace,
    Intent,
    IntentFeedback,
    IntentReport,
}

impl Kind {
    pub fn extension(self) -> &'static str {
        [".aiip.json", ".intent.json", ".intentfeedback.json", ".intentreport.json"][self as usize]
    }

    /// Returns the kind that a file's name gives.
    pub fn of_file(path: &std::path::Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        Self::VARIANTS.iter().copied().find(|kind| name.ends_with(kind.extension()))
    }

    pub fn schema(self) -> &'static Schema {
        static SCHEMAS: [LazyLock<Schema>; 4] = [
            LazyLock::new(Schema::of::<SpaceFile>),
            LazyLock::new(Schema::of::<IntentFile>),
            LazyLock::new(Schema::of::<FeedbackFile>),
            LazyLock::new(Schema::of::<ReportFile>),
        ];
        &SCHEMAS[self as usize]
    }

    fn label(self) -> String {
        format!("{VERSION}{self}")
    }
}

/// Returns the kind of a document and all that is wrong with it, unless it is none of AIIP's.
pub fn check(value: &Value) -> Option<(Kind, Vec<Finding>)> {
    let label = value["schema"].as_str().filter(|label| label.starts_with("aiip."));
    let named = label.and_then(|label| label.strip_prefix(VERSION)?.parse().ok());
    // Other formats use the word `intent` too, so that key alone makes no document of ours.
    let has = |kind: &Kind| {
        value[<&str>::from(kind)].is_object() && (label.is_some() || *kind != Kind::Intent)
    };
    let Some(kind) = named.or(Kind::VARIANTS.iter().copied().find(has)) else {
        let labels: Vec<_> = Kind::VARIANTS.iter().map(|kind| kind.label()).collect();
        let near = closest(label?, labels.iter().map(String::as_str)).unwrap_or(&labels[0]);
        let message =
            format!("{} is no schema that Warrant knows; did you mean `{near}`?", quote(label?));
        return Some((
            Kind::IntentSpace,
            vec![Finding::error("unknown-value", "schema", "/schema", message)],
        ));
    };
    let mut findings = kind.schema().check(value);
    findings.extend(rules::check(kind, &value[<&str>::from(kind)]));
    Some((kind, findings))
}
