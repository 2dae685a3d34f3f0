//! The tools that Warrant is measured beside. Each module seeds one, and makes its probes.
//!
//! A peer is seeded anew for each row. `bench/run` holds their versions.

pub mod agents;
pub mod aitp;
pub mod beads;
pub mod chainlink;
pub mod memory;
pub mod task_master;

use anyhow::Result;

use crate::Options;
use crate::harness::Sandbox;

/// How many records every tool holds when they are compared.
pub const SIZE: usize = 10_000;
/// The date of every peer's records.
const CREATED: &str = "2022-01-01T00:00:00Z";

pub struct Peer {
    pub name: &'static str,
    /// Its program, below the peers' folder, or `None` if the user gives its command line.
    program: Option<&'static str>,
}

impl Peer {
    /// Returns an empty sandbox for the peer, or `None` if it is not there to measure.
    pub fn sandbox(&self, options: &Options) -> Result<Option<Sandbox>> {
        self.sandbox_with("", options)
    }

    /// Like [`sandbox`](Self::sandbox), in a folder of its own for each suffix.
    pub fn sandbox_with(&self, suffix: &str, options: &Options) -> Result<Option<Sandbox>> {
        let program = match self.program {
            Some(program) => Some(options.peers.join(program)).filter(|path| path.exists()),
            None => options.aitp.first().map(Into::into),
        };
        let folder = options.scratch.join(self.name.to_lowercase().replace(' ', "-") + suffix);
        program.map(|program| Sandbox::at(folder, program).emptied()).transpose()
    }
}
