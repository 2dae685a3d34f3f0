//! The API, MCP over HTTP and TLS, as other people's tools find them.

use crate::browser::busy;
use crate::from_top;
use crate::sandbox::{Sandbox, assert_has, succeed};
use crate::served::Served;

#[test]
fn the_mcp_conformance_suite_passes_for_what_is_advertised() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &[]);
    let url = format!("http://{}/mcp?token={}", served.host, served.token);
    // The other scenarios are of prompts, resources, logging and completion, or call tools of the suite's own.
    for scenario in [
        "server-initialize",
        "ping",
        "tools-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ] {
        let mut suite = sandbox.program(from_top("target/tools/node/bin/node"));
        suite.arg(from_top("crates/warrant/tests/external/clients/node_modules/.bin/conformance"));
        assert_has(
            succeed(suite.args(["server", "--url", &url, "--scenario", scenario])),
            " 0 failed",
        );
    }
}

#[test]
fn schemathesis_finds_no_server_error_and_no_reply_that_breaks_its_schema() {
    let busy = busy();
    let served = Served::start(&busy, &["--rate", "10000"]);
    // Made-up ids name nothing, so each read is also given a real one.
    let (claim, intent) = (
        busy.column(&["search", "central charge", "--kind", "claim"], "id").remove(0),
        busy.column(&["search", "critical Ising", "--kind", "intent"], "id").remove(0),
    );
    let mut run = busy.program(from_top("target/tools/python/bin/schemathesis"));
    run.args([
        "run",
        &format!("http://{}/api/openapi.json", served.host),
        "--header",
        &format!("Authorization: Bearer {}", served.token),
    ]);
    run.args(["--seed", "8", "--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"]);
    for (id, kind, more) in [
        (None, "", "coverage,fuzzing"),
        (Some(&*claim), "claim", "fuzzing"),
        (Some(&intent), "job", "fuzzing"),
        (busy.latest()["id"].as_str(), "result", "fuzzing"),
    ] {
        let fixed = id.map(|id| format!("[parameters]\n\"query.id\" = \"{id}\"\n\"query.kind\" = \"{kind}\"\n\"query.under\" = \"{intent}\"\n\"query.top\" = \"{intent}\"\n"));
        busy.put("schemathesis.toml", fixed.unwrap_or_default());
        let mut each = busy.program(run.get_program());
        succeed(each.args(run.get_args()).args([
            "--phases",
            more,
            "--max-examples",
            if id.is_some() { "3" } else { "40" },
        ]));
    }
}

#[test]
fn it_serves_tls_under_its_name() {
    let sandbox = Sandbox::new();
    let mut openssl = sandbox.program(from_top("target/tools/servers/bin/openssl"));
    openssl.args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=lab -addext subjectAltName=DNS:lab.example".split(' '));
    succeed(openssl.args(["-keyout", "../key.pem", "-out", "../chain.pem"]));
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let origin = format!("https://lab.example:{port}");
    let served = Served::start(
        &sandbox,
        &[
            "--port",
            &port,
            "--address",
            "127.0.0.1",
            "--cert",
            "../chain.pem",
            "--cert-key",
            "../key.pem",
            "--origin",
            &origin,
        ],
    );
    for version in ["--http1.1", "--http2"] {
        let mut curl = sandbox.program("curl");
        curl.args([
            "--fail",
            version,
            "--cacert",
            "../chain.pem",
            "--resolve",
            &format!("lab.example:{port}:127.0.0.1"),
            "--header",
            &format!("Origin: {origin}"),
        ]);
        assert_has(succeed(curl.arg(&served.url)), "What is the goal?");
    }
}
