//! Where spans and trace context go. The second set of tests decodes them.

use serde_json::json;

use crate::sandbox::assert_has;
use crate::scripted::{Server, Stage, answer, http, once, report, says};

const CALLER: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

fn traced() -> Stage {
    Stage::new(|request| match request.is_chat() {
        true => once(
            request,
            &[("t", json!({"word": "quokka"})), ("f", json!({})), ("brief", json!({}))],
        ),
        false => http(200, "wombat"),
    })
}

#[test]
fn the_callers_trace_reaches_every_tool_of_every_subagent() {
    let stage = traced();
    let tools = json!([stage.server.tool("/t"), {"name": "f", "description": "f"}, {"name": "brief", "description": "b", "endpoint": "mcp://own/brief"}]);
    let server = format!("own=tee mcp.log | {} mcp", crate::sandbox::BINARY);
    stage.agent("boss", json!({"model": null, "orchestration": {"pipeline": ["a"]}}));
    let run = |telemetry| {
        stage.agent("a", json!({"tools": tools, "telemetry": telemetry}));
        let run = report(
            stage
                .start("boss", &["--bind", "f=echo $TRACEPARENT", "--mcp", &server])
                .env("TRACEPARENT", CALLER),
        );
        (answer(&run).to_owned(), stage.server.got("/t").pop().unwrap().headers)
    };
    let (said, headers) = run(json!({}));
    let places = [said.split('|').nth(1).unwrap(), &headers["traceparent"], CALLER];
    assert!(
        places.iter().all(|place| place.len() == 55 && place[..36] == CALLER[..36]),
        "{places:?}"
    );
    assert_eq!(std::collections::BTreeSet::from(places.map(|place| &place[36..52])).len(), 3);

    let log = stage.get("mcp.log");
    assert_has(&log, format!("\"traceparent\":\"{}", &CALLER[..36]));
    assert_eq!(run(json!({"trace_context_header": "X-Trace"})).1["x-trace"][..36], CALLER[..36]);
    let headers = run(json!({"trace_context_header": "Host"})).1;
    assert!(headers["host"] == stage.server.host && headers.contains_key("traceparent"));
    assert!(!run(json!({"tracing": false})).1.contains_key("traceparent"));
}

#[test]
fn spans_go_only_where_the_operator_allows_and_quote_nothing_unless_asked() {
    let (stage, collector) = (traced(), Server::new(|_| http(200, "")));
    let agent = |more: serde_json::Value| {
        stage.agent("a", json!({"tools": [stage.server.tool("/t")], "telemetry": {"otlp_endpoint": collector.url("/theirs")}, "compliance": more}));
    };
    let sent =
        |path: &str| collector.got(path).pop().map(|request| request.body).unwrap_or_default();
    let quotes = |body: &str| ["numbat", "quokka", "wombat"].map(|word| body.contains(word));
    agent(json!({}));
    let said = stage.typing("", &["agent", "run", "a", "--input", "numbat"]).unwrap();
    assert_has(said, format!("`--allow-host {}` would allow it", collector.host));
    assert!(collector.got("/").is_empty());

    let own = format!(
        "[telemetry]\notlp_endpoint = \"{}\"\nheaders = {{ x-key = \"k\" }}\n",
        collector.url("/own")
    );
    stage.settings(&own);
    stage.run("a", &["--input", "numbat"]);
    assert_has(sent("/own/v1/traces"), "aaif.agent.tool_call");
    assert_eq!(quotes(&sent("/own")), [false; 3]);

    stage.settings(&(own + "content = true"));
    stage.run("a", &["--input", "numbat", "--allow-host", &collector.host]);
    assert_has(sent("/theirs/v1/traces"), "aaif.agent.llm_call");
    assert_eq!(
        (quotes(&sent("/theirs")), collector.got("/theirs")[0].headers.get("x-key")),
        ([false; 3], None)
    );
    stage.run("a", &["--input", "numbat"]);
    assert_eq!(
        (quotes(&sent("/own")), &*collector.got("/own")[0].headers["x-key"]),
        ([true; 3], "k")
    );
    agent(json!({"pii_handling": "anonymize"}));
    stage.run("a", &["--input", "numbat ana@example.com"]);
    assert!(sent("/own").contains("numbat [EMAIL_") && !sent("/own").contains("ana@"));
}

#[test]
fn a_collector_that_fails_is_reported_and_fails_no_run() {
    let stage = Stage::new(|_| says("ok"));
    let collector = Server::new(|request| http(if request.number == 0 { 503 } else { 400 }, ""));
    stage.agent("a", json!({}));
    stage.settings(&format!("[telemetry]\notlp_endpoint = \"{}\"", collector.url("")));
    assert_has(
        stage.typing("", &["agent", "run", "a", "--input", "Go"]).unwrap(),
        "it answered 400",
    );
    assert_eq!(collector.got("/v1/traces").len(), 2);
}
