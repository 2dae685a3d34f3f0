//! The MCP server's budget, bounds and wording.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

#[test]
fn the_tools_are_few_flat_described_and_honestly_annotated() {
    let mut client = Sandbox::new().mcp();
    client.send("tools/list", &json!({}));
    let listed = client.receive();
    let tools = listed["tools"].as_array().unwrap();
    assert!(tools.len() <= 10 && listed.to_string().len() <= 6000, "{}", listed.to_string().len());
    for tool in tools {
        let writes = matches!(tool["name"].as_str(), Some("record" | "act" | "plan"));
        assert_eq!(tool["annotations"]["readOnlyHint"] == true, !writes, "{tool}");
        assert!(
            ["$ref", "anyOf", "oneOf", "null,", "null]"]
                .iter()
                .all(|union| !tool["inputSchema"].to_string().contains(union)),
            "{tool}"
        );
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(
                property["type"].is_string()
                    && property["description"].as_str().is_some_and(|text| !text.is_empty()),
                "{tool}"
            );
        }
    }
}

#[test]
fn long_replies_say_what_they_left_out_and_how_to_get_it() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.mcp();
    let notes: Vec<_> = (0..500).map(|n| json!({"kind": "note", "text": format!("note {n} {}", "长".repeat(if n == 0 { 9000 } else { 60 }))})).collect();
    let written = client.call("record", json!({"records": notes}));
    assert!(written.len() <= 8000 && written.contains("all 500 records were written"));
    let mut follow = |tool: &str, mut arguments: Value| {
        let mut whole = String::new();
        loop {
            let part = client.call(tool, arguments.clone());
            assert!(part.len() <= 8100, "{}", part.len());
            whole += &part;
            let Some((_, offset)) = part.rsplit_once("call again with offset ") else {
                return whole;
            };
            arguments["offset"] = offset.trim_end_matches(']').parse::<usize>().unwrap().into();
        }
    };
    assert_eq!(follow("show", json!({"id": written[..12]})).matches('长').count(), 9000);
    assert_eq!(
        follow("list", json!({"kind": "note", "limit": 1000})).matches("[noted]").count(),
        500
    );
}

#[test]
fn a_refusal_is_a_tool_error_with_a_hint() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.mcp();
    assert_has(
        client.try_call("brief", json!({"scope": "x"})).unwrap_err(),
        "unknown field `scope`, expected `id`",
    );
    assert_has(
        client.try_call("record", json!({"records": [{"kind": "evidence"}]})).unwrap_err(),
        "hint: give `claim`",
    );
    assert_has(
        client.call("describe", json!({"kind": "evidence"})),
        "stance (required, fixed; one of supports, contradicts, mixed, untested)",
    );
    assert!(sandbox.ledger().is_empty());
}

#[test]
fn a_server_started_before_init_serves_the_workspace_afterwards() {
    let outside = Sandbox::new().at("..");
    let mut client = outside.mcp();
    assert_has(client.try_call("brief", json!({})).unwrap_err(), "warrant init");
    outside.text(&["init"]);
    let id = &client.call("record", json!({"records": [{"kind": "note", "text": "x"}]}))[..12];
    assert_eq!(outside.json(&["show", id])["actor"], "mcp:test");
}

#[test]
fn calls_sent_just_before_the_client_hangs_up_are_answered() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.mcp();
    for n in 0..20 {
        client.send("tools/call", &json!({"name": "record", "arguments": {"records": [{"kind": "note", "text": n.to_string()}]}}));
    }
    drop(client.child.stdin.take());
    assert!((0..20).all(|_| client.receive()["isError"] == false));
    assert!(client.child.wait().unwrap().success());
    assert_eq!(sandbox.ledger().len(), 20);
}

#[test]
fn every_call_is_answered_however_long_ago_the_input_ended() {
    let sandbox = Sandbox::new();
    let id = sandbox.id(&["note", "add", &"word ".repeat(1500)]);
    let mut client = sandbox.mcp();
    // The replies overfill the pipe, and stay unread for longer than rmcp would wait.
    for _ in 0..40 {
        client.send("tools/call", &json!({"name": "show", "arguments": {"id": id}}));
    }
    client.end_input();
    std::thread::sleep(std::time::Duration::from_secs(6));
    for _ in 0..40 {
        assert_has(client.receive().to_string(), "word word");
    }
}
