//! The four documents. Each field is defined once: its type, schema and JSON-LD term derive from it.
//!
//! An absent field stays absent, because writing a default back would break a signature. Methods
//! such as [`Agent::safety_level`] apply the defaults.

/// Defines closed objects. `name?: Type` is a field that may be absent, and `..name` holds the
/// `x-` keys of a document's root.
macro_rules! objects {
    ($($(#[$meta:meta])* $name:ident { $($fields:tt)* })*) => {
        $(objects!(@ $(#[$meta])* $name [] $($fields)*);)*
    };
    (@ $(#[$meta:meta])* $name:ident [$($done:tt)*] $(#[$m:meta])* $field:ident?: $type:ty, $($rest:tt)*) => {
        objects!(@ $(#[$meta])* $name [$($done)* $(#[$m])*
            #[serde(default, deserialize_with = "super::present", skip_serializing_if = "Option::is_none")]
            pub $field: Option<$type>,] $($rest)*);
    };
    (@ $(#[$meta:meta])* $name:ident [$($done:tt)*] $(#[$m:meta])* $field:ident: $type:ty, $($rest:tt)*) => {
        objects!(@ $(#[$meta])* $name [$($done)* $(#[$m])* pub $field: $type,] $($rest)*);
    };
    (@ $(#[$meta:meta])* $name:ident [$($done:tt)*] ..$field:ident) => {
        objects!(@ $(#[$meta])* #[schemars(extend("patternProperties" = {"^x-": {}}))] $name [$($done)*
            /// A note for people.
            #[serde(rename = "_comment", default, skip_serializing_if = "Option::is_none")]
            pub comment: Option<String>,
            #[serde(flatten)] #[schemars(skip)] pub $field: super::Object,]);
    };
    (@ $(#[$meta:meta])* $name:ident [$($done:tt)*]) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[schemars(deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name { $($done)* }
    };
}

/// Defines lists of names. A name is in snake case unless it is given.
macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $($variant:ident $(= $text:literal)?),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($(#[serde(rename = $text)] #[strum(serialize = $text)])? $variant),* }
    )*};
}

mod agent;
mod endpoint;
mod meaning;
mod platform;
mod provider;
mod state;

pub use agent::*;
pub(crate) use endpoint::{WHOLE, host, is_cleartext};
pub use meaning::{Topology, each};
pub(crate) use meaning::{is_identifier, is_uuid};
pub use platform::*;
pub use provider::Route;
pub use state::*;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};
pub use serde_json::Number;

/// A JSON object whose content AAIF leaves open.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// Keeps a `null` apart from an absent field.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// Defines a value that is kept as it was written, and described by a schema.
macro_rules! described {
    ($($(#[$meta:meta])* $name:ident($inner:ty) = $schema:tt;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub struct $name(pub $inner);

        impl JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

described! {
    /// To JSON Schema, `30.0` and 2^70 are whole numbers too.
    Whole(Number) = {"type": "integer"};
    Version(String) = {"type": "string", "pattern": r"^\d+\.\d+\.\d+$", "examples": ["1.0.0"]};
    /// It should be a UUID, but is compared as opaque text.
    Id(String) = {"type": "string", "format": "uuid"};
    Time(String) = {"type": "string", "format": "date-time"};
    Uri(String) = {"type": "string", "format": "uri"};
}

impl Whole {
    /// Returns the nearest `u64`.
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it saturates")]
    pub fn get(&self) -> u64 {
        self.0.as_u64().unwrap_or_else(|| self.0.as_f64().unwrap_or_default() as u64)
    }
}

choices! {
    Standard { Sc006 = "SC-006" }
}
