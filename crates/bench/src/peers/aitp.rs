//! AITP v5, which is in no registry, so the user gives its server's command line.

use anyhow::Result;
use serde_json::json;

use super::{Peer, SIZE};
use crate::Options;
use crate::data::{aitp, words};
use crate::harness::mcp::Server;
use crate::harness::{Expect, Probe, Sandbox};

pub const PEER: Peer = Peer { name: "AITP v5", program: None };

pub fn start(sandbox: Sandbox, options: &Options) -> Probe {
    Server::new(sandbox, &options.aitp[1..]).start_probe()
}

/// Times a new server up to its brief of one session.
pub fn brief(sandbox: Sandbox, options: &Options) -> Result<Probe> {
    aitp::seed(&sandbox, SIZE)?;
    let arguments = json!({"base": sandbox.path("work"), "session_id": aitp::SESSION});
    let server = Server::new(sandbox, &options.aitp[1..]);
    Ok(server.once_probe("aitp_v5_get_execution_brief", &arguments, Expect::text("risk_level")))
}

pub fn write(sandbox: Sandbox, options: &Options) -> Result<Probe> {
    let claim = aitp::seed(&sandbox, SIZE)?;
    record_evidence(sandbox, &options.aitp[1..], claim)
}

/// Times a write to any server of v5's tools.
pub fn record_evidence(sandbox: Sandbox, start: &[impl ToString], claim: String) -> Result<Probe> {
    let base = sandbox.path("work");
    let arguments = move || {
        json!({
            "base": base,
            "topic_id": aitp::TOPIC,
            "claim_id": claim,
            "evidence_type": "derivation",
            "status": "supports",
            "summary": words::fresh().1,
        })
    };
    let expect = Expect::text("evidence_id");
    Server::new(sandbox, start).tool_probe("aitp_v5_record_evidence", arguments, expect)
}
