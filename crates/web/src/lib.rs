//! The review page and the HTTP API, as thin callers of `warrant_core`'s operations.
//!
//! A [`Server`] passes each request through one guard, and answers it from a [`Desk`]. Pages are
//! made here, whole, and [`export`] writes the same ones to a folder. Nothing here runs a command
//! from the ledger, and no token can approve: that takes a passkey's signature.

mod agents;
mod api;
mod desk;
mod export;
mod formula;
mod guard;
mod health;
mod openapi;
mod pages;
mod place;
pub mod prose;
mod reply;
mod server;
mod sign;
mod tokens;

pub use agents::{Agents, Counter};
pub use desk::{Desk, Project};
pub use export::export;
pub use server::{Server, Settings};
pub use tokens::{Bearer, Token, Tokens};
