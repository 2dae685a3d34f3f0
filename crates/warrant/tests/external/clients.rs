//! The official MCP clients drive the whole loop.

use crate::from_top;
use crate::sandbox::{BINARY, Sandbox, assert_has, succeed};

fn assert_loop_ran(sandbox: &Sandbox, printed: &str, client: &str) {
    assert_has(printed, "the loop ran");
    assert_eq!(sandbox.column(&["list", "intent"], "standing"), ["suspect"]);
    assert_has(sandbox.text(&["log"]), format!("mcp:{client}"));
}

#[test]
fn the_python_client_drives_the_loop() {
    let sandbox = Sandbox::new();
    let mut python = sandbox.program(from_top("target/tools/python/bin/python"));
    let printed =
        succeed(python.arg(from_top("crates/warrant/tests/external/clients/loop.py")).arg(BINARY));
    assert_loop_ran(&sandbox, &printed, "python");
}

#[test]
fn the_typescript_client_drives_the_loop() {
    let sandbox = Sandbox::new();
    from_top("crates/warrant/tests/external/clients/node_modules");
    let printed = succeed(
        sandbox
            .program("node")
            .arg(from_top("crates/warrant/tests/external/clients/loop.mjs"))
            .arg(BINARY),
    );
    assert_loop_ran(&sandbox, &printed, "typescript");
}
