//! Which of the four documents a value is, and a valid one with its type.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantArray;
use warrant_document::{Finding, Schema};

use crate::model::{Definition, Manifest, Report, State};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    Agent,
    AgentState,
    PlatformManifest,
    ConformanceReport,
}

impl Kind {
    /// Returns the kind that `x-sc-schema` names, or else the one that the keys suggest. It is
    /// `None` if nothing marks the value as AAIF.
    pub fn of(value: &Value) -> Option<Self> {
        let hint = value["x-sc-schema"].as_str().and_then(|name| name.strip_suffix(".schema.json"));
        let named = hint.and_then(|name| name.rsplit('/').next()?.parse().ok());
        // Other tools' JSON has keys such as `agent` too, so without `sc_standard` it takes more.
        let is_marked = value.get("sc_standard").is_some() && value.get("registry").is_none();
        let marks = [
            ("agent", "/agent/goal", Self::Agent),
            ("state_id", "/agent_id", Self::AgentState),
            ("claims", "/claims/0/test_suite", Self::ConformanceReport),
            ("checkpoint_at", "/agent_id", Self::AgentState),
            ("report", "/report/aaif_versions", Self::ConformanceReport),
            ("platform", "/platform/aaif_conformance_level", Self::PlatformManifest),
        ];
        let fits = |(key, more, _): &&(&str, &str, Self)| {
            value.get(key).is_some() && (is_marked || value.pointer(more).is_some())
        };
        named
            .or_else(|| marks.iter().find(fits).map(|mark| mark.2))
            .or(is_marked.then_some(Self::Agent))
    }

    /// Returns its schema, which is compiled at first use.
    pub fn schema(self) -> &'static Schema {
        static SCHEMAS: [OnceLock<Schema>; Kind::VARIANTS.len()] = [const { OnceLock::new() }; _];
        SCHEMAS[self as usize].get_or_init(match self {
            Self::Agent => Schema::of::<Definition>,
            Self::AgentState => Schema::of::<State>,
            Self::PlatformManifest => Schema::of::<Manifest>,
            Self::ConformanceReport => Schema::of::<Report>,
        })
    }
}

/// The type of a whole document.
pub trait Root: Serialize + DeserializeOwned {
    const KIND: Kind;
}

impl Root for Definition {
    const KIND: Kind = Kind::Agent;
}

impl Root for State {
    const KIND: Kind = Kind::AgentState;
}

impl Root for Manifest {
    const KIND: Kind = Kind::PlatformManifest;
}

impl Root for Report {
    const KIND: Kind = Kind::ConformanceReport;
}

/// A valid document as its type. It may be changed, and is written with its keys in their old order.
#[derive(Clone, Debug)]
pub struct Typed<T> {
    body: T,
    original: Value,
}

impl<T: Root> Typed<T> {
    /// Returns the document, or all that makes it invalid.
    pub fn new(value: Value) -> Result<Self, Vec<Finding>> {
        match crate::errors(T::KIND, &value) {
            errors if errors.is_empty() => Ok(Self { body: typed(&value), original: value }),
            errors => Err(errors),
        }
    }

    pub fn to_value(&self) -> Value {
        let mut value = to_value(&self.body);
        arrange(&mut value, &self.original);
        value
    }
}

impl<T> Deref for Typed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

impl<T> DerefMut for Typed<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.body
    }
}

pub(crate) fn typed<T: Root>(valid: &Value) -> T {
    T::deserialize(valid).expect("a type takes all that its own schema allows")
}

pub(crate) fn to_value(part: &impl Serialize) -> Value {
    serde_json::to_value(part).expect("our types have only text for keys")
}

/// Puts keys in the order that they have in `like`, and new ones last.
fn arrange(value: &mut Value, like: &Value) {
    match (value, like) {
        (Value::Object(members), Value::Object(like)) => {
            let mut rest = std::mem::take(members);
            for (key, like) in like {
                let Some(member) = rest.get_mut(key) else { continue };
                arrange(member, like);
                members.insert(key.clone(), member.take());
            }
            rest.into_iter().for_each(|(key, member)| _ = members.entry(key).or_insert(member));
        }
        (Value::Array(items), Value::Array(like)) => {
            items.iter_mut().zip(like).for_each(|(item, like)| arrange(item, like));
        }
        _ => {}
    }
}
