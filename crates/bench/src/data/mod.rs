//! The records that every tool is given. The same size always gives the same records.

pub mod aitp;
pub mod ledger;
pub mod records;
pub mod words;
