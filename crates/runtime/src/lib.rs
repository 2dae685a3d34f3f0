//! Runs AAIF agents durably.
//!
//! A [`Library`] gathers a definition and those it refers to into a [`Bundle`]. The [`Runtime`]
//! makes that a [`Crew`], under what the operator has granted, or says what it still needs. A run
//! is ordinary code whose every step has a key in a journal: resuming runs the code again from its
//! start, and a step that the journal has an outcome for is not taken.
//!
//! It all runs on one thread. It reaches the ledger only through [`Ledger`].

mod compliance;
mod crew;
mod disk;
mod engine;
mod evaluate;
mod ledger;
mod library;
mod memory;
mod needs;
mod operator;
mod record;
mod routes;
mod runtime;
mod secrets;
mod shell;
mod stash;
mod state;
mod support;
mod telemetry;
mod text;
mod tools;
mod vetting;
mod web;

pub use compliance::{Audit, Detector, Head};
pub use crew::Crew;
pub use engine::{Event, Start};
pub use evaluate::{Case, Evaluation, Measure, Verdict};
pub use ledger::{Answer, Ledger, LedgerTool, Question};
pub use library::{Bundle, Library, Listed};
pub use needs::{Need, Needs, Overview};
pub use operator::{Grant, Grants, HostName, Machine, Options, SecretUse, TrustStore, Trusted};
pub use record::{
    Course, Failure, Journal, Lane, Origin, Report, Runs, Signal, Spent, Status, Step, Transfer,
    Wait, WaitKind, troubled,
};
pub use runtime::{Budget, Runtime};
pub use shell::Ended;
pub use state::Arrival;
pub use support::{MANIFEST, conformance};
pub use telemetry::Metrics;
pub use warrant_aaif::{Error, Result};

pub const DEFAULT_QUEUE: &str = "default";
