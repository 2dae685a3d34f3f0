//! Wiring Warrant into agent hosts, and answering their hooks.
//!
//! [`HOSTS`] says where each host keeps what. An [`Install`] is one host in one [`Scope`], and
//! comes to a list of pieces: a server entry, hooks, a skill and a note. [`install`], [`update`]
//! and [`uninstall`] bring files in line with those, [`status`] and [`doctor`] compare them, and
//! [`hook`] is what the hooks run. Nothing here prints or reads the environment, which comes in as
//! a [`Machine`].

mod binary;
mod config;
mod disk;
mod doctor;
pub mod hook;
mod host;
mod machine;
mod piece;
mod record;
mod seal;
mod status;
mod upgrade;
mod wire;
mod wiring;

pub use doctor::{Diagnosis, Finding, Level, doctor};
pub use host::{HOSTS, Host};
pub use machine::Machine;
pub use piece::{Install, Scope};
pub use status::{Installed, PieceState, State, Status, status};
pub use upgrade::Origin;
pub use wire::{Options, install, uninstall, update};
pub use wiring::{Action, Change, Outcome};
