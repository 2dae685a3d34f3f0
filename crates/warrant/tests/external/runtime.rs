//! The runtime with the official examples, a real model, official MCP servers and real stores.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::from_top;
use crate::sandbox::{assert_has, succeed};
use crate::scripted::{Reply, Request, Stage, answer, calls, http, once, report, says, soon};

pub fn provided(name: &str) -> String {
    std::env::var(format!("WARRANT_TEST_{name}")).expect("`.ci/services COMMAND` provides this")
}

fn stores() -> String {
    let [redis, postgres, chroma] = ["REDIS", "POSTGRES", "CHROMA"].map(provided);
    format!(
        "[memory]\nredis = \"{redis}\"\npostgres = \"{postgres}\"\nchroma = \"{chroma}\"\nregions = [\"EU\"]\n"
    )
}

fn embedding(request: &Request) -> Reply {
    let vector = if request.body.contains("otter") || request.body.contains("mammal") {
        [1.0, 0.0]
    } else {
        [0.0, 1.0]
    };
    let data = json!([{"object": "embedding", "index": 0, "embedding": vector}]);
    http(
        200,
        json!({"object": "list", "model": "e", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}),
    )
}

/// Plays each example's model, and the services that it calls.
fn examples(request: &Request) -> Reply {
    let is = |role: &str| request.said("system").iter().any(|prompt| prompt.contains(role));
    let then = |wanted: &[(&str, Value)], output: Value| {
        if request.turn() == 0 { calls(wanted) } else { says(output) }
    };
    match () {
        () if request.path.ends_with("/embeddings") => embedding(request),
        () if !request.is_chat() => http(200, json!({"text": "served"})),
        () if request.is_judge() => says(json!({"broken": []})),
        () if is("Write the input") => says(json!({"urls": ["https://example.com/a"]})),
        () if is("research assistant") => then(
            &[
                ("fetch_url", json!({"url": "https://example.com/a"})),
                ("semantic_search", json!({"query": "q"})),
            ],
            json!({"executive_summary": "s", "key_findings": [], "references": []}),
        ),
        () if is("accounts-receivable assistant") => then(
            &[
                ("list_overdue_invoices", json!({"max_age_days": 30})),
                ("send_email", json!({"to": "a@example.com", "subject": "s", "body": "b"})),
                (
                    "log_reminder_sent",
                    json!({"invoice_id": "INV-7", "sent_at": "2027-01-01T09:00:00Z"}),
                ),
                ("memory_write", json!({"key": "reminder_log", "text": "Chased INV-7"})),
            ],
            json!({"emails_drafted": 1, "emails_sent": 1, "skipped": 0}),
        ),
        () if is("BI pipeline coordinator") => then(
            &[("deliver_report", json!({"report_markdown": "r"}))],
            json!({"report_id": "1", "status": "delivered"}),
        ),
        () if is("code review orchestration") => then(
            &[(
                "post_github_review",
                json!({"owner": "o", "repo": "r", "pull_number": 4, "body": "b", "event": "COMMENT"}),
            )],
            json!({"review_body": "b", "verdict": "COMMENT"}),
        ),
        () => says(format!("{} has spoken", request.model())),
    }
}

const KEYS: [&str; 3] = ["FETCH_API_KEY", "SENDGRID_API_KEY", "GITHUB_TOKEN"];

/// Returns a workspace with the official examples, the subagents that they lack, and their grants.
pub fn with_examples() -> Stage {
    let stage = Stage::new(examples);
    let url = |path: &str| stage.server.url(path);
    let provider = |name| {
        format!(
            "[providers.{name}]\nbase_url = \"{}\"\nformat = \"custom\"\nregions = [\"EU\"]\n",
            url("/v1")
        )
    };
    stage.settings(&(stores() + &["openai", "anthropic"].map(provider).concat()));
    let names =
        ["research-summarizer", "invoice-chaser", "code-review-swarm", "orchestrator-pipeline"];
    let texts = names.map(|name| {
        fs::read_to_string(from_top(&format!("../shared/data/aaif/examples/{name}.json"))).unwrap()
    });
    for (name, text) in names.iter().zip(&texts) {
        stage.put(format!("agents/{name}.json"), text);
        let definition: Value = serde_json::from_str(text).unwrap();
        for subagent in
            definition["agent"]["orchestration"]["subagents"].as_array().into_iter().flatten()
        {
            let (id, alias) =
                (subagent["ref"].as_str().unwrap(), subagent["alias"].as_str().unwrap());
            let agent = json!({"name": alias, "goal": "Help.", "model": {"provider": "openai", "preferred": alias}});
            if texts.iter().all(|text| !text.contains(&format!("\"agent_id\": \"{id}\""))) {
                stage.put(
                    format!("agents/{alias}.json"),
                    json!({"sc_standard": "SC-006", "agent_id": id, "agent": agent}).to_string(),
                );
            }
        }
    }
    let accounting = [
        from_top("target/tools/python/bin/python"),
        from_top("crates/warrant/tests/external/agents/accounting.py"),
    ];
    let mut grant = stage.command(&["agent", "grant", "agents", "--mcp"]);
    grant.arg(format!("accounting={} {}", accounting[0].display(), accounting[1].display()));
    for (name, target) in [
        ("fetch_url", url("/fetch")),
        ("send_email", url("/mail")),
        ("post_github_review", url("/repos/{owner}/{repo}/pulls/{pull_number}/reviews")),
        ("context:Payment portal URL", url("/portal")),
        ("context:Company coding standards", url("/wiki")),
        ("semantic_search", "echo []".into()),
        ("log_reminder_sent", "cat >>reminders".into()),
        ("deliver_report", "cat >>reports".into()),
        ("hook:log_tool_call_for_audit", "cat >>audit".into()),
    ] {
        grant.args(["--bind", &format!("{name}={target}")]);
    }
    succeed(grant.args(KEYS.map(|key| format!("--allow-secret={key}@{}", stage.server.host))));
    stage
}

#[test]
fn the_four_official_examples_run_to_the_end() {
    let stage = with_examples();
    let run = |arguments: &[&str]| {
        report(
            stage
                .command(&[&["--json", "agent"], arguments].concat())
                .envs(KEYS.map(|key| (key, "a-key"))),
        )
    };
    let start = |name, input: Value| run(&["run", name, "--input", &input.to_string()]);

    assert_eq!(
        start("Research Summarizer", json!({"urls": ["https://example.com/a"]}))["output"]["executive_summary"],
        "s"
    );
    assert_eq!(stage.server.got("/fetch")[0].headers["x-api-key"], "a-key");
    assert_eq!(start("Invoice Chaser", json!({}))["output"]["emails_sent"], 1);
    assert!(
        stage
            .server
            .chats()
            .iter()
            .any(|chat| chat.said("tool").concat().contains("INV-7 is overdue by less than 30"))
    );
    let review = start(
        "Code Review Swarm",
        json!({"diff": "d", "owner": "o", "repo": "r", "pull_number": 4}),
    );
    assert_eq!(
        (&review["output"]["verdict"], stage.server.got("/repos/o/r/pulls/4/reviews").len()),
        (&json!("COMMENT"), 1)
    );
    assert!(
        stage.server.chats().iter().any(|chat| chat.model() == "synthesizer"
            && chat.user().contains("logic_reviewer has spoken"))
    );
    assert_has(stage.get("audit"), "post_github_review");

    let (mut pipeline, mut approved) =
        (start("Business Intelligence Pipeline", json!({"dry_run": true})), Vec::new());
    while let Some(waits) = pipeline["waits"].as_array() {
        approved.extend(
            waits
                .iter()
                .inspect(|wait| _ = stage.decide("approve", wait, &[]))
                .map(|wait| wait["tool"].clone()),
        );
        pipeline = run(&["resume", pipeline["id"].as_str().unwrap()]);
    }
    assert_eq!(pipeline["output"]["status"], "delivered", "{pipeline:#}");
    assert_eq!(
        approved,
        [
            "fetch_url",
            "semantic_search",
            "list_overdue_invoices",
            "send_email",
            "log_reminder_sent",
            "memory_write",
            "deliver_report"
        ]
    );
    let chased = stage
        .server
        .chats()
        .into_iter()
        .rfind(|chat| chat.tools().contains(&"send_email"))
        .unwrap();
    ["\"dry_run\":true", "Chased INV-7", "Rivera Consulting"]
        .iter()
        .for_each(|part| assert_has(chased.user(), part));
    assert_eq!((stage.server.got("/mail").len(), stage.get("reports").lines().count()), (2, 1));
}

#[test]
fn a_real_model_calls_a_tool_in_both_wire_formats_and_achieves_an_intent() {
    let (stage, model) =
        (Stage::new(|_| http(200, "It is 17 degrees and foggy.")), provided("MODEL"));
    stage.text(&["agent", "grant", ".", "--allow-host", &model]);
    let city =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let weather = json!({"name": "get_weather", "description": "Get the weather in a city.", "endpoint": stage.server.url("/weather/{city}"), "parameters_schema": city});
    let at = |provider, path| json!({"provider": provider, "preferred": "smol", "base_url": format!("{model}{path}"), "params": {"max_tokens": 100}});
    for (n, (provider, path, streams)) in
        [("openai", "/v1", false), ("anthropic", "", true)].into_iter().enumerate()
    {
        stage.agent("a", json!({"model": at(provider, path), "tools": [weather], "runtime": {"streaming": streams}}));
        let run = stage.run("a", &["--input", "What is the weather in Paris?"]);
        assert!(
            !answer(&run).is_empty() && run["spent"]["input_tokens"].as_u64() > Some(100),
            "{run:#}"
        );
        assert_eq!(stage.server.got("/weather/").len(), n + 1, "{provider}");
    }

    let intent = stage.id(&["intent", "add", "The lamp is on"]);
    stage.id(&["claim", "add", "The lamp is on", "--for", &intent, "--check", "test -e lamp"]);
    stage.id(&["job", "add", "Switch the lamp on", "--for", &intent]);
    let switch = json!({"name": "switch_lamp_on", "description": "Switch the lamp on.", "parameters_schema": {"type": "object", "properties": {}}});
    stage.agent("a", json!({"goal": "Do your job with your tools.", "model": at("openai", "/v1"), "tools": [switch]}));
    stage.text(&["work", "--bind", "switch_lamp_on=touch lamp"]);
    assert_eq!(stage.standing(&intent), "achieved");
}

#[test]
fn official_mcp_servers_serve_as_tools_over_stdio_and_http() {
    let wanted = [
        ("write_file", json!({"path": "note.txt", "content": "☃"})),
        ("echo", json!({"message": "hello"})),
    ];
    let stage = Stage::new(move |request| match request.turn() {
        1 => calls(&[("read", json!({"path": "note.txt"}))]),
        _ => once(request, &wanted),
    });
    let (servers, address) =
        (provided("MCP"), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let mut everything = stage.program(format!("{servers}/mcp-server-everything"));
    everything
        .arg("streamableHttp")
        .env("PORT", address.port().to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut everything = everything.spawn().unwrap();
    soon(|| TcpStream::connect(address).is_ok());
    let tool = |name: &str, endpoint: &str| json!({"name": name, "description": "", "protocol": "mcp", "endpoint": endpoint});
    let tools = [
        tool("write_file", "mcp://files"),
        tool("read", "mcp://files/read_text_file"),
        tool("echo", &format!("http://{address}/mcp")),
    ];
    stage.agent("a", json!({"tools": tools}));
    stage.text(&[
        "agent",
        "grant",
        "a",
        "--mcp",
        &format!("files={servers}/mcp-server-filesystem ."),
        "--allow-host",
        &address.to_string(),
    ]);
    let outputs = [&["--json", "agent", "check", "a"][..], &["agent", "run", "a"]]
        .map(|arguments| stage.output(arguments));
    everything.kill().and_then(|()| everything.wait()).unwrap();
    let [checked, ran] = outputs.map(|output| {
        String::from_utf8(if output.status.success() {
            output.stdout
        } else {
            [output.stdout, output.stderr].concat()
        })
        .unwrap()
    });
    assert!(ran.ends_with("|Echo: hello|☃\n"), "{ran}");
    // Only a server that the operator named is believed when it says that a tool only reads.
    assert_has(checked, r#""reads":["read"],"writes":["write_file","echo"]"#);
}

#[test]
fn memory_lasts_on_redis_postgres_and_chroma() {
    let stage = Stage::new(|request| match request.user().lines().last() {
        _ if !request.is_chat() => embedding(request),
        Some("write") => once(
            request,
            &["a pebble", "the otter", "a stone"]
                .map(|text| ("memory_write", json!({"key": "k", "text": text}))),
        ),
        _ => once(request, &[("memory_search", json!({"key": "k", "query": "mammal"}))]),
    });
    stage.settings(&stores());
    for backend in ["redis", "postgres", "chroma"] {
        let memory = json!({"scope": "long_term", "key": "k", "content": "", "backend": backend, "embedding_model": "mock/e", "top_k": 1});
        stage.agent(
            backend,
            json!({"memory": [memory], "required_capabilities": [format!("memory.{backend}")]}),
        );
        stage.run(backend, &["--input", "write"]);
        assert_has(answer(&stage.run(backend, &[])), "the otter");
    }
    assert!(!stage.root.join("../.local/state/warrant/memory.sqlite").exists());
}

#[test]
fn botocore_agrees_with_our_aws_signature() {
    let stage = Stage::new(|request| {
        if request.is_chat() {
            once(request, &[("pay", json!({"id": "a b", "n": "☃"}))])
        } else {
            http(200, "ok")
        }
    });
    let mut tool = stage.server.tool("/pay/{id}?b=2&a=1");
    tool["parameters_schema"]["properties"]["n"] = json!({});
    tool["auth"] =
        json!({"type": "aws_sigv4", "env_var": "AWS", "scopes": ["eu-west-1", "execute-api"]});
    stage.agent("a", json!({"tools": [tool]}));
    report(
        stage
            .start("a", &["--allow-secret", &format!("AWS@{}", stage.server.host)])
            .env("AWS", "AKID:secret/key:session-token"),
    );
    let seen = stage.server.got("/pay").remove(0);
    stage.put(
        "seen",
        json!({"url": stage.server.url(&seen.path), "headers": seen.headers, "body": seen.body})
            .to_string(),
    );
    let mut python = stage.program(provided("BOTOCORE"));
    python
        .arg(from_top("crates/warrant/tests/external/agents/sigv4.py"))
        .stdin(fs::File::open(stage.root.join("seen")).unwrap());
    assert_eq!(seen.headers["authorization"].rsplit('=').next(), Some(succeed(&mut python).trim()));
    assert_eq!(seen.headers["x-amz-security-token"], "session-token");
}
