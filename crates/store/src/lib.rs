//! One workspace in a PostgreSQL database, which many machines share.
//!
//! A [`Store`] keeps texts and knows nothing of what they mean: transactions, leases, notes and
//! journals. Workers and queues are those of apalis. Each change is one statement, so a process
//! that freezes holds no lock, and each may be sent twice, so a lost connection can be tried again.
//! Every call blocks, and may be made on any thread.

#![expect(
    clippy::needless_pass_by_value,
    reason = "it does not know that an async closure is called"
)]

mod address;
mod config;
mod journal;
mod link;
mod log;
mod notes;
mod queue;
mod schema;
mod store;
mod worker;

pub use address::{connect_options, password_in};
pub use config::Config;
pub use journal::{Lines, Progress};
pub use notes::Leases;
pub use store::Store;
pub use warrant_ledger::{Trouble, TroubleKind};
pub use worker::Hold;

pub type Result<T> = std::result::Result<T, Trouble>;
