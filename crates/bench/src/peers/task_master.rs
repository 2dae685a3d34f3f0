//! Task Master, a task list in one JSON file.

use anyhow::Result;
use serde_json::json;

use super::{Peer, SIZE};
use crate::data::records::{self, Record};
use crate::harness::mcp::Server;
use crate::harness::{Expect, Probe, Sandbox};

pub const PEER: Peer =
    Peer { name: "Task Master", program: Some("npm/node_modules/.bin/task-master-mcp") };

pub fn next(sandbox: Sandbox) -> Result<Probe> {
    let task = |record: Record| {
        json!({
            "id": record.number + 1,
            "title": record.title,
            "description": record.detail,
            "status": if record.is_open() { "pending" } else { "done" },
            "priority": record.priority_name().replace("critical", "high"),
            "dependencies": record.blockers().iter().map(|number| number + 1).collect::<Vec<_>>(),
            "subtasks": [],
        })
    };
    let tasks: Vec<_> = records::all(SIZE).map(task).collect();
    let file = json!({"master": {"tasks": tasks, "metadata": {}}});
    sandbox.write("work/.taskmaster/tasks/tasks.json", file.to_string())?;
    let arguments = json!({"projectRoot": sandbox.path("work")});
    server(sandbox)?.tool_probe("next_task", move || arguments.clone(), Expect::text("\"pending\""))
}

/// Returns the server, with its default tools, and with telemetry and self-update off.
pub fn server(sandbox: Sandbox) -> Result<Server> {
    let config = json!({"global": {"anonymousTelemetry": false}});
    sandbox.write("work/.taskmaster/config.json", config.to_string())?;
    Ok(Server::new(sandbox.with_variable("TASKMASTER_SKIP_AUTO_UPDATE", "1"), &[""; 0]))
}
