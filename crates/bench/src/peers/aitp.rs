//! AITP v5, which is in no registry, so the user gives its server's command line.

use super::Peer;
use crate::Options;
use crate::harness::mcp::Server;
use crate::harness::{Probe, Sandbox};

pub const PEER: Peer = Peer { name: "AITP v5", program: None };

pub fn start(sandbox: Sandbox, options: &Options) -> Probe {
    Server::new(sandbox, &options.aitp[1..]).start_probe()
}
