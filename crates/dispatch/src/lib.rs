//! Serving a workspace's agents: queues, triggers, and the intake of definitions and runs.
//!
//! A [`Dispatcher`] lives on the runtime's thread, and other threads send it [`Order`]s through a
//! [`Handle`]. It keeps nothing that a restart needs: a run is accepted once its journal and a mark
//! or a task are on disk, and a run that has a key has an id that follows from it.

mod arrivals;
mod dispatcher;
mod fleet;
mod handle;
mod intake;
mod orders;
mod queues;
mod roster;
mod triggers;
mod watch;

pub use arrivals::{AdmitToken, Arrive, AskReceipt};
pub use dispatcher::{Dispatcher, Settings};
pub use handle::{Handle, Order, Orders, Sender};
pub use intake::{Intake, Negotiated};
pub use orders::{Batch, ListAgents, Offer, Start, Steer};
pub use triggers::{Fire, Fired};
pub use warrant_runtime::{Error, Result};
