//! Warrant's records, their standing, and every operation on them.
//!
//! Each operation in [`ops`] is one request type with one reply type, run on a [`Workspace`].
//! The CLI and the MCP server are thin callers of these. Nothing here prints or reads the
//! environment: the actor, the clock and progress reports come in through a [`Caller`].

mod caller;
mod error;
mod files;
mod graph;
mod lease;
pub mod model;
pub mod ops;
mod process;
mod search;
pub mod text;
mod view;
mod workspace;

pub use caller::{Caller, Observer, Stream};
pub use error::{Error, Result};
pub use view::Summary;
pub use warrant_ledger::Transaction;
pub use workspace::Workspace;
