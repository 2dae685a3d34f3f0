//! What became of each file of a store.

use std::collections::BTreeMap;

use serde::Serialize;
use warrant_core::model::{Id, Kind};
use warrant_core::ops::Imported;

#[derive(Clone, Debug, Default, Serialize)]
pub struct AitpImport {
    #[serde(flatten)]
    pub records: Imported,
    /// How many records of each kind the store gave.
    pub kinds: BTreeMap<Kind, usize>,
    /// How many of them are decisions that nobody signed, and so only history.
    pub unsigned: usize,
    /// Ids that records refer to, and that neither the store nor the ledger has.
    pub dangling: Vec<String>,
    pub files: Vec<FileAccount>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileAccount {
    /// From the topics root.
    pub path: String,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "fate", rename_all = "snake_case")]
pub enum Fate {
    /// It gave these records.
    Mapped { records: Vec<Id> },
    /// It says the same as this record's own file, and an export writes it again.
    Copy { of: Id },
    /// It is no record, and is kept as it is.
    Kept,
    /// It gave no record. If its bytes could be read, they are kept.
    Unreadable { why: String, kept: bool },
}
