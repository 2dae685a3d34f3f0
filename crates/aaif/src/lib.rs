//! AAIF 3.4.0, the Autonomous Agent Interchange Format. It needs no network and no ledger.
//!
//! [`model`] defines the four documents, and their schemas derive from it. [`check`] judges a
//! JSON value, and [`Typed`] gives a valid one its type. The other modules answer one question each
//! about a valid document.

mod check;
pub mod condition;
pub mod convert;
pub mod corpus;
mod document;
pub mod encode;
mod error;
pub mod handoff;
pub mod integrity;
pub mod levels;
pub mod mermaid;
pub mod migration;
pub mod model;
pub mod negotiate;
pub mod registry;
mod starter;

pub use check::{check, errors};
pub use document::{Kind, Root, Typed};
pub use error::{Error, Result};
pub use starter::starter;

/// The version of the standard that this crate follows.
pub const VERSION: &str = "3.4.0";
