//! An item in the form that every store can hold, whatever characters it has.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Fault;
use crate::{Item, terms};

/// Nanoseconds since 1970. They only order and filter: a [`Body`] has the exact times.
pub type Nanos = i64;

pub const NEVER: Nanos = Nanos::MAX;

pub fn nanos(time: Timestamp) -> Nanos {
    let far = if time.as_second() < 0 { Nanos::MIN } else { NEVER - 1 };
    time.as_nanosecond().try_into().map_or(far, |nanos: Nanos| nanos.min(NEVER - 1))
}

/// Returns the 32 hexadecimal digits that stand for a shelf's name or an item's id.
pub fn key(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..16])
}

/// An item's place on its shelf. The greater is the newer.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark {
    pub written: Nanos,
    pub key: String,
}

#[derive(Clone)]
pub struct Row {
    pub mark: Mark,
    pub expires: Nanos,
    /// See [`terms::of_text`].
    pub terms: String,
    pub body: Body,
}

#[derive(Clone)]
pub struct Body {
    /// A [`Record`] in JSON, which has no NUL.
    pub record: String,
    /// Little-endian `f32`s.
    pub vector: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Record<Text> {
    id: Text,
    text: Text,
    written: Timestamp,
    expires: Option<Timestamp>,
}

impl Row {
    pub fn new(item: &Item) -> Self {
        let Item { id, text, written, expires, vector } = item;
        let record = Record { id, text, written: *written, expires: *expires };
        Self {
            mark: Mark { written: nanos(*written), key: key(id) },
            expires: expires.map_or(NEVER, nanos),
            terms: terms::of_text(text),
            body: Body {
                record: serde_json::json!(record).to_string(),
                vector: vector
                    .as_ref()
                    .map(|all| all.iter().flat_map(|x| x.to_le_bytes()).collect()),
            },
        }
    }

    /// Returns both times as [`STAMP`] digits that sort by when the item was written, for stores
    /// that have no columns.
    pub fn stamp(&self) -> String {
        let digits = |time: Nanos| (time ^ Nanos::MIN).cast_unsigned();
        format!("{:016x}{:016x}", digits(self.mark.written), digits(self.expires))
    }
}

pub const STAMP: usize = 32;

/// Returns when an item was written and what follows its stamp, unless it has expired.
pub fn unstamp(stamped: &[u8], now: Nanos) -> Option<(Nanos, &[u8])> {
    let (stamp, rest) = stamped.split_at_checked(STAMP)?;
    let time = |digits| {
        let number = u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
        Some(number.cast_signed() ^ Nanos::MIN)
    };
    let (written, expires) = stamp.split_at(STAMP / 2);
    (time(expires)? > now).then_some((time(written)?, rest))
}

impl Body {
    pub fn item(self) -> Result<Item, Fault> {
        let Record { id, text, written, expires } =
            serde_json::from_str(&self.record).map_err(|_| Fault::Damaged)?;
        let vector = self.vector.map(|bytes| floats(&bytes).collect());
        Ok(Item { id, text, written, expires, vector })
    }
}

pub fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes)
}
