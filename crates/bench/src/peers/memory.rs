//! server-memory, MCP's reference knowledge graph, in one JSONL file.

use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::{Peer, SIZE};
use crate::data::{records, words};
use crate::harness::mcp::Server;
use crate::harness::{Expect, Probe, Sandbox};

pub const PEER: Peer =
    Peer { name: "server-memory", program: Some("npm/node_modules/.bin/mcp-server-memory") };

pub fn search(sandbox: Sandbox) -> Result<Probe> {
    let arguments = || json!({"query": words::rare()});
    server(sandbox)?.tool_probe("search_nodes", arguments, Expect::text(words::rare()))
}

pub fn write(sandbox: Sandbox) -> Result<Probe> {
    let arguments = || {
        let (title, detail) = words::fresh();
        json!({"entities": [{"name": title, "entityType": "record", "observations": [detail]}]})
    };
    server(sandbox)?.tool_probe("create_entities", arguments, Expect::text("observations"))
}

/// Seeds entities alone. Relations would only add to the file that each call reads.
fn server(sandbox: Sandbox) -> Result<Server> {
    let mut lines = String::new();
    for record in records::all(SIZE) {
        let entity = json!({
            "type": "entity",
            "name": record.title,
            "entityType": "record",
            "observations": [record.detail],
        });
        writeln!(lines, "{entity}")?;
    }
    sandbox.write("memory.jsonl", lines)?;
    let file = sandbox.path("memory.jsonl").display().to_string();
    Ok(Server::new(sandbox.with_variable("MEMORY_FILE_PATH", file), &[""; 0]))
}
