//! A definition to start from.

use serde_json::{Value, json};

use crate::VERSION;
use crate::model::Provider;

/// Returns a draft that has no warnings and reaches the Portable level. `id` should be a new UUID.
pub fn starter(id: &str, name: &str, goal: &str, provider: Provider, model: &str) -> Value {
    json!({
        "sc_standard": "SC-006",
        "sc_version": VERSION,
        "agent_id": id,
        "status": "draft",
        "agent": {
            "name": name,
            "version": "0.1.0",
            "goal": goal,
            "instructions": "Work in small steps. Look facts up with your tools, and say what you could not check.",
            "model": {"provider": provider, "preferred": model},
            "tools": [{
                "name": "look_up",
                "description": "Returns the record that has this id.",
                "protocol": "http",
                "endpoint": "https://api.example.com/records/{id}",
                "parameters_schema": {
                    "type": "object",
                    "properties": {"id": {"type": "string", "description": "The record's id."}},
                    "required": ["id"],
                },
                "timeout_seconds": 30,
            }],
            "constraints": ["Never call work done that you have not checked."],
            "orchestration": {"max_iterations": 10},
            "runtime": {"timeout_seconds": 300},
            "compliance": {"human_in_the_loop": {"enabled": false}},
        },
    })
}
