//! The file format: one transaction, its changes and their hashes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// The newest ledger format that this program reads, and the one that it writes.
pub const FORMAT: u64 = 1;

/// The largest transaction file, well below what git hosts accept.
pub const MAX_TRANSACTION_BYTES: usize = 48 << 20;

/// How deep a record's fields may nest, which leaves room within what the parser takes.
pub const MAX_DEPTH: usize = 100;

/// One atomic write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transaction {
    format: u64,
    /// The file's path below the ledger, without `.json`.
    pub id: String,
    pub time: Timestamp,
    pub actor: String,
    /// Covers the fields above and the ids of the changes, each of which has a hash of its own.
    /// Forgetting text in one change so touches no line that another change needs, and two
    /// branches that forget different records merge cleanly.
    hash: String,
    pub changes: Vec<Change>,
}

/// One whole version of one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub id: String,
    pub kind: String,
    /// The transactions whose versions of this record it replaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revises: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    pub fields: Map<String, Value>,
    hash: String,
}

/// Why a file is not a transaction.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("it is in format {0}, which is newer than this program")]
    Newer(u64),
    #[error("{0}")]
    Damaged(String),
}

impl Fault {
    pub fn is_newer(&self) -> bool {
        matches!(self, Self::Newer(_))
    }
}

impl Change {
    pub fn new(id: String, kind: String, fields: Map<String, Value>) -> Self {
        Self { id, kind, revises: Vec::new(), why: None, fields, hash: String::new() }
    }

    pub(crate) fn is_too_deep(&self) -> bool {
        fn exceeds(value: &Value, room: usize) -> bool {
            let below = |item| room == 0 || exceeds(item, room - 1);
            match value {
                Value::Array(items) => items.iter().any(below),
                Value::Object(map) => map.values().any(below),
                _ => false,
            }
        }
        self.fields.values().any(|value| exceeds(value, MAX_DEPTH))
    }

    fn expected_hash(&self) -> String {
        digest(&(&self.id, &self.kind, &self.revises, &self.why, &self.fields))
    }
}

impl Transaction {
    /// Returns a transaction with its hashes set.
    pub fn new(id: String, time: Timestamp, actor: String, changes: Vec<Change>) -> Self {
        let mut new = Self { format: FORMAT, id, time, actor, hash: String::new(), changes };
        new.seal();
        new
    }

    /// Parses a transaction and checks its hashes. Layout and line ends do not matter.
    pub fn decode(bytes: &[u8]) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let parsed = serde_json::from_slice::<Self>(bytes);
        let format = match &parsed {
            Ok(transaction) => transaction.format,
            Err(_) => serde_json::from_slice(bytes).map_or(FORMAT, |header: Header| header.format),
        };
        if format > FORMAT {
            return Err(Fault::Newer(format));
        }
        let transaction = parsed.map_err(|e| Fault::Damaged(format!("it does not parse: {e}")))?;
        transaction.verify().map_err(Fault::Damaged)?;
        Ok(transaction)
    }

    /// Is [`Self::decode`], for what is kept under an id.
    pub(crate) fn decode_at(bytes: &[u8], id: &str) -> Result<Self, Fault> {
        let transaction = Self::decode(bytes)?;
        match transaction.id == id {
            true => Ok(transaction),
            false => Err(Fault::Damaged(format!("it belongs at {}.json", transaction.id))),
        }
    }

    /// Returns the file's content.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec_pretty(self).expect("a transaction is plain JSON");
        bytes.push(b'\n');
        bytes
    }

    /// Returns one number that differs between any two contents of a transaction.
    pub fn fingerprint(&self) -> i64 {
        let hashes = self.changes.iter().map(|change| &change.hash).chain([&self.hash]);
        let sum = hashes.fold(Sha256::new(), Sha256::chain_update).finalize();
        i64::from_le_bytes(std::array::from_fn(|i| sum[i]))
    }

    pub(crate) fn seal(&mut self) {
        for change in &mut self.changes {
            change.hash = change.expected_hash();
        }
        self.hash = self.expected_hash();
    }

    fn expected_hash(&self) -> String {
        let ids: Vec<_> = self.changes.iter().map(|change| &change.id).collect();
        digest(&(self.format, &self.id, self.time.as_microsecond(), &self.actor, ids))
    }

    fn verify(&self) -> Result<(), String> {
        if self.hash != self.expected_hash() {
            return Err("it was edited: its hash does not match its header".into());
        }
        if !is_transaction_id(&self.id) {
            return Err("its id is not of the form MONTH/FOLDER/NAME".into());
        }
        let mut seen = foldhash::HashSet::default();
        for change in &self.changes {
            let well_formed = is_name(&change.id)
                && change.revises.iter().all(|id| is_transaction_id(id) && *id != self.id);
            if !well_formed || (self.changes.len() > 1 && !seen.insert(&change.id)) {
                return Err("one of its changes has a malformed or repeated id".into());
            }
            if change.hash != change.expected_hash() {
                return Err(format!("it was edited: the hash of {} does not match", change.id));
            }
        }
        Ok(())
    }
}

/// Returns the SHA-256, in hex, of a value's canonical JSON (RFC 8785).
pub fn digest(value: &impl Serialize) -> String {
    let canonical = serde_json_canonicalizer::to_vec(value).expect("hashed values are plain JSON");
    hex::encode(Sha256::digest(canonical))
}

/// Returns whether text can be a record's id or one part of a transaction's.
pub fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

fn is_transaction_id(id: &str) -> bool {
    id.split('/').count() == 3 && id.split('/').all(is_name)
}

/// Spells 50 of the given bits as ten characters that are hard to mistake for each other.
pub fn name_from(bits: u64) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    (0..10).map(|place| char::from(ALPHABET[(bits >> (5 * place) & 31) as usize])).collect()
}

/// Returns a name that needs no coordination with other writers.
pub fn random_name() -> String {
    name_from(getrandom::u64().expect("the system has a source of randomness"))
}
