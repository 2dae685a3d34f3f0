//! AITP's stores: the records of v5, and the L0-L4 topics that came before them.
//!
//! One [`table`] says what each family of v5 is here. [`inward`] and [`outward`] read it in the
//! two directions, for one record at a time and with no files involved. A record's origin holds
//! its whole document, and every file that is no record is [`kept`] beside the ledger.

mod account;
mod basis;
mod disk;
pub(crate) mod document;
mod export;
pub(crate) mod family;
mod import;
mod inward;
mod kept;
mod legacy;
mod mirror;
pub(crate) mod names;
mod outward;
mod store;
pub(crate) mod table;
mod tools;
mod yaml;

pub use account::{AitpImport, Fate, FileAccount};
pub(crate) use export::export;
pub(crate) use import::import;
pub(crate) use store::Store;
pub use tools::{Bases, V5Tool};

const FORMAT: &str = "aitp";
/// The folder of a topics root that holds v5's store.
const STORE: &str = ".aitp";
/// Where a record's prose has its Markdown.
const BODY: &str = "body";
/// Why a record was retracted, both as a field and as a key.
const RETRACTED: &str = "retracted";
