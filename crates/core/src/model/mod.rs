//! What records hold. [`records`] defines each kind once, for its type, its checks and its docs.

mod field;
mod given;
mod goal;
mod id;
mod kind;
mod passkey;
mod records;
mod settings;
mod signed;
mod standing;
mod values;

pub use field::{Field, Form, Mode, Role};
pub(crate) use given::{add_pins, checksum, parse_kind, read};
pub(crate) use goal::Set;
pub use goal::*;
pub(crate) use id::hash64;
pub use id::{Id, short_hash};
pub(crate) use passkey::site_of;
pub use passkey::{Assertion, challenge, passkey};
pub use records::*;
pub use settings::{AgentIntents, Settings, Term};
pub(crate) use signed::{Attested, can_sign, content_of};
pub use signed::{NAMESPACE, Seal, fingerprint, fresh_salt};
pub use standing::{Standing, Tone};
pub(crate) use values::choices;
pub use values::*;

/// A record's fields, as its transaction holds them.
pub type Fields = serde_json::Map<String, serde_json::Value>;

/// What stands where text was forgotten.
pub const FORGOTTEN: &str = "[forgotten]";
