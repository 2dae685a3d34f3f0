//! Immutable transactions, and a disposable SQLite index over them.
//!
//! The transactions are the only source of truth. They are files, or the rows of a [`Log`] that many
//! machines share. A [`Ledger`] notices which were added or
//! removed, keeps every [`Version`] of every record in the index, and hands each difference to a
//! [`Projection`], which derives its own tables in the same SQLite transaction. This crate knows
//! that a record has an id and revisions, and nothing of what it means.

mod error;
mod exchange;
mod fill;
mod folder;
mod follow;
mod history;
mod index;
mod ledger;
mod log;
mod salvage;
mod scan;
mod transaction;
mod writer;

pub use error::{Error, Result};
pub use exchange::{Exchange, Exchanged};
pub use fill::{Batch, Projection};
pub use folder::{FOLDER_SIZE, write_atomically};
pub use history::{Entry, History, Problem, Version, heads};
pub use index::summarise;
pub use ledger::{Ledger, Progress, Staleness};
pub use log::{Addition, Log, Page, Row, Trouble, TroubleKind};
pub use salvage::SALVAGE;
pub use scan::Depth;
pub use transaction::{
    Change, FORMAT, Fault, MAX_DEPTH, MAX_TRANSACTION_BYTES, Transaction, digest, is_name,
    name_from, random_name,
};
pub use writer::Writer;
