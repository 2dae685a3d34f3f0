//! The name of a record.

use std::fmt;

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use warrant_ledger::{is_name, name_from, random_name};

use super::Kind;

/// A record's id: a letter for its kind and ten random characters, such as `c-7k2m9x4qhd`.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(try_from = "CompactString")]
#[schemars(with = "String")]
pub struct Id(pub(crate) CompactString);

impl Id {
    /// Stands for the whole ledger in the index's lists.
    pub(crate) const ALL: Self = Self(CompactString::const_new(""));

    pub(crate) fn fresh(kind: Kind) -> Self {
        Self(format_compact!("{}-{}", kind.letter(), random_name()))
    }

    /// Returns the id for another tool's record. Every clone that imports it gets the same one.
    pub fn imported(format: &str, name: &str) -> Self {
        let [high, low] = [format, ""].map(|salt| hash64(&[salt, format, name]));
        Self(format_compact!("x-{}{}", name_from(high), &name_from(low)[..3]))
    }

    /// Returns the id of a signed record, which nothing with other content or another signer has.
    pub(crate) fn signed(kind: Kind, signer: &str, statement: &str) -> Self {
        let [high, low] = ["", "2"].map(|salt| name_from(hash64(&[salt, signer, statement])));
        Self(format_compact!("{}-{high}{low}", kind.letter()))
    }

    /// Returns an id that is the same whenever the same is said.
    pub(crate) fn of_content(kind: Kind, parts: &[&str]) -> Self {
        Self(format_compact!("{}-{}", kind.letter(), name_from(hash64(parts))))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<CompactString> for Id {
    type Error = String;

    fn try_from(text: CompactString) -> Result<Self, String> {
        if is_name(&text) { Ok(Self(text)) } else { Err(format!("{text:?} is not an id")) }
    }
}

impl std::str::FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        CompactString::from(text).try_into()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Returns a hash by which an import tells whether a value has changed.
pub fn short_hash(value: &serde_json::Value) -> String {
    format!("{:08x}", hash64(&[&value.to_string()]) >> 32)
}

/// Returns 64 bits of the SHA-256 of some texts.
pub(crate) fn hash64(parts: &[&str]) -> u64 {
    use sha2::{Digest, Sha256};
    let add = |sum: Sha256, part: &&str| sum.chain_update(part).chain_update([0xff]);
    let sum = parts.iter().fold(Sha256::new(), add).finalize();
    u64::from_le_bytes(std::array::from_fn(|i| sum[i]))
}
