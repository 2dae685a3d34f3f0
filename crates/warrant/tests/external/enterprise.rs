//! Vaults, telemetry, audit and migration, with real servers and other people's readers.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::from_top;
use crate::pair::Pair;
use crate::runtime::provided;
use crate::sandbox::{BINARY, assert_has, succeed};
use crate::scripted::{Stage, answer, calls, http, once, report, says};
use crate::served::Served;

#[track_caller]
fn python(stage: &Stage, arguments: &[&str]) -> Value {
    let mut command = stage.program(from_top("target/tools/python/bin/python"));
    succeed(
        command.arg(from_top("crates/warrant/tests/external/agents/enterprise.py")).args(arguments),
    )
    .parse()
    .unwrap()
}

#[track_caller]
fn assert_valid(stage: &Stage, kind: &str, document: &str) {
    stage.put("../document.json", document);
    let schema = from_top(&format!("../shared/data/aaif/schema/{kind}.schema.json"));
    assert_eq!(
        python(stage, &["validate", schema.to_str().unwrap(), "../document.json"]),
        json!([]),
        "{document}"
    );
}

#[test]
fn secrets_come_from_a_real_vault_and_from_moto() {
    let stage = Stage::new(|request| {
        if request.is_chat() {
            once(request, &[("t", json!({}))])
        } else {
            http(200, &request.headers["x-api-key"])
        }
    });
    let folder = provided("VAULT_BIN");
    let signed_in = |mut command: Command| {
        command
            .env("PATH", format!("{folder}:/usr/bin:/bin"))
            .env("VAULT_ADDR", provided("VAULT"))
            .env("AWS_ENDPOINT_URL", provided("MOTO"));
        command.envs(
            ["VAULT_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
                .map(|name| (name, "dummy")),
        );
        command.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("AWS_DEFAULT_REGION", "us-east-1")]);
        command
    };
    let cli = |line: &str| {
        let (program, rest) = line.split_once(' ').unwrap();
        succeed(signed_in(stage.program(Path::new(&folder).join(program))).args(rest.split(' ')))
    };
    cli("vault kv put secret/shop token=vault-first-value other=x");
    cli("vault kv put secret/shop token=vault-second-value other=x");
    cli("vault secrets enable -path=old -version=1 kv");
    cli("vault kv put old/shop token=vault-unversioned");
    let made: Value = cli(r#"aws secretsmanager create-secret --region eu-west-1 --name shop --secret-string {"token":"aws-first-value"}"#).parse().unwrap();
    cli(
        r#"aws secretsmanager put-secret-value --region eu-west-1 --secret-id shop --secret-string {"token":"aws-second-value"}"#,
    );
    cli("aws secretsmanager create-secret --name plain --secret-string aws-plain-value");
    let (arn, first) = (made["ARN"].as_str().unwrap(), made["VersionId"].as_str().unwrap());
    for (provider, path, key, version, wanted) in [
        ("hashicorp_vault", "secret/data/shop", "token", "", Ok("vault-second-value")),
        ("hashicorp_vault", "secret/data/shop", "token", "1", Ok("vault-first-value")),
        ("hashicorp_vault", "old/shop", "", "", Ok("vault-unversioned")),
        ("hashicorp_vault", "secret/data/shop", "", "", Err("several keys")),
        ("hashicorp_vault", "secret/data/absent", "token", "", Err("No value found")),
        ("aws_secretsmanager", arn, "token", "", Ok("aws-second-value")),
        ("aws_secretsmanager", arn, "token", "AWSPREVIOUS", Ok("aws-first-value")),
        ("aws_secretsmanager", arn, "token", first, Ok("aws-first-value")),
        ("aws_secretsmanager", "plain", "", "", Ok("aws-plain-value")),
        ("aws_secretsmanager", "absent", "", "", Err("ResourceNotFound")),
    ] {
        let members = [("provider", provider), ("path", path), ("key", key), ("version", version)];
        let mut tool = stage.server.tool("/t");
        tool["auth"] = json!({"type": "api_key", "vault_ref": members.into_iter().filter(|member| !member.1.is_empty()).collect::<Value>()});
        stage.agent("a", json!({"tools": [tool], "runtime": {"max_retries": 0}}));
        let name = format!("{provider}:{path}#{key}").trim_end_matches('#').to_owned();
        let run = report(&mut signed_in(
            stage.start("a", &["--allow-secret", &format!("{name}@{}", stage.server.host)]),
        ));
        match wanted {
            Ok(secret) => {
                assert_eq!(
                    (answer(&run), &*stage.server.got("/t").pop().unwrap().headers["x-api-key"]),
                    (&*format!("${{{name}}}"), secret)
                );
                assert!(stage.kept().values().all(|text| !text.contains(secret)));
            }
            Err(said) => assert_has(run["error"]["message"].as_str().unwrap(), said),
        }
    }
}

/// Its first agent writes to memory, calls a tool that fails, delegates, and hands off.
fn busy() -> Stage {
    let stage = Stage::new(|request| match request.model() {
        "" => http(400, "no"),
        "boss" => calls(&[
            ("memory_write", json!({"key": "k", "text": "private words"})),
            ("pay", json!({})),
            ("invoke_subagent", json!({"alias": "sub", "input": "private words"})),
        ]),
        _ => says("private words"),
    });
    ["sub", "heir"].iter().for_each(|name| stage.agent(name, json!({})));
    let handoff = json!([{"condition": {"lang": "cel", "expr": "variables.iteration == 1"}, "target_agent": "heir"}]);
    let (memory, plan) = (
        json!([{"scope": "task", "key": "k", "content": ""}]),
        json!({"subagents": [{"ref": "sub"}], "handoff": handoff}),
    );
    stage.agent("boss", json!({"version": "1.2.3", "tools": [stage.server.tool("/pay")], "memory": memory, "orchestration": plan, "compliance": {"audit_log": true}}));
    stage
}

#[test]
fn spans_decode_with_the_official_protobuf_package_over_http_and_grpc() {
    for protocol in ["http/protobuf", "grpc"] {
        let stage = busy();
        let spans = python(
            &stage,
            &[
                "collect",
                protocol,
                "../.config/warrant/agents.toml",
                BINARY,
                "agent",
                "run",
                "boss",
                "--input",
                "private words",
            ],
        );
        assert!(!spans.to_string().contains("private words"));
        let spans = spans.as_array().unwrap();
        let label = |span: &Value| {
            let about = ["agent.name", "tool.name", "llm.model", "memory.scope", "target_agent.id"]
                .iter()
                .find_map(|key| span[key].as_str());
            format!(
                "{} {}",
                span["name"].as_str().unwrap().strip_prefix("aaif.agent.").unwrap(),
                about.unwrap()
            )
        };
        let above = |span: &Value| {
            spans.iter().find(|other| other["id"] == span["parent"]).map(label).unwrap_or_default()
        };
        let mut tree: Vec<_> =
            spans.iter().map(|span| format!("{} > {}", above(span), label(span))).collect();
        tree.sort();
        let own = [
            "handoff id-heir",
            "llm_call boss",
            "memory_read task",
            "memory_write task",
            "tool_call invoke_subagent",
            "tool_call memory_write",
            "tool_call pay",
        ];
        let mut wanted = vec![" > run boss".to_owned(), "handoff id-heir > run heir".into()];
        wanted.extend(own.map(|span| format!("run boss > {span}")));
        wanted.extend(
            [
                "run heir > llm_call heir",
                "run sub > llm_call sub",
                "tool_call invoke_subagent > run sub",
            ]
            .map(Into::into),
        );
        assert_eq!(tree, wanted);
        for (name, members) in [
            (
                "run boss",
                json!({"agent.id": "id-boss", "agent.version": "1.2.3", "model.provider": "mock", "model.name": "boss", "gen_ai.operation.name": "invoke_agent", "failed": false}),
            ),
            (
                "llm_call boss",
                json!({"llm.provider": "mock", "llm.input_tokens": 100, "llm.output_tokens": 10, "gen_ai.usage.input_tokens": 100, "gen_ai.operation.name": "chat"}),
            ),
            (
                "tool_call pay",
                json!({"tool.protocol": "http", "tool.endpoint": stage.server.url("/pay"), "gen_ai.tool.call.id": "call_1", "failed": true}),
            ),
            ("memory_write task", json!({"memory.backend": "in_memory"})),
            ("handoff id-heir", json!({"pass_context": true})),
        ] {
            let span = spans.iter().find(|span| label(span) == name).unwrap();
            members
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(key, value)| assert_eq!(&span[key], value, "{span}"));
        }
        let pay = spans.iter().find(|span| span["tool.name"] == "pay").unwrap();
        assert!(spans.iter().all(|span| span["trace"] == pay["trace"]));
        assert_eq!(
            stage.server.got("/pay")[0].headers["traceparent"],
            format!("00-{}-{}-01", pay["trace"].as_str().unwrap(), pay["id"].as_str().unwrap())
        );
    }
}

#[test]
fn promtool_reads_the_metrics_and_the_documented_audit_format_is_the_real_one() {
    let stage = busy();
    stage.settings("[models.\"mock/boss\"]\ninput_usd_per_mtok = 10.0\noutput_usd_per_mtok = 0.0");
    stage.agent(
        "odd \"name\"\\",
        json!({"runtime": {"timeout_seconds": 1}, "events": {"on_start": "nap"}}),
    );
    let served = Served::start(&stage, &["--agents", "--bind", "hook:nap=sleep 1.1"]);
    served.post("/api/start", &json!({"agent": "boss"}));
    served.post("/api/start", &json!({"agent": "odd \"name\"\\"}));
    let metrics = served.get("/metrics").body;
    for line in [
        "aaif_agent_run_duration_ms_count 2",
        "aaif_agent_run_total{status=\"timeout\"} 1",
        "aaif_agent_llm_tokens_total{model=\"sub\",provider=\"mock\",type=\"output\"} 10",
        "aaif_agent_tool_calls_total{status=\"error\",tool_name=\"pay\"} 1",
        "aaif_agent_cost_usd_total{model=\"boss\",provider=\"mock\"} 0.001",
    ] {
        assert_has(&metrics, format!("{line}\n"));
    }
    let check = |text: &str| {
        stage.put("metrics", text);
        let mut promtool = stage.program(from_top("target/tools/prometheus/usr/bin/promtool"));
        let output = promtool
            .args(["check", "metrics"])
            .stdin(std::fs::File::open(stage.root.join("metrics")).unwrap())
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    // Its one remark is on a name that AAIF prescribes.
    assert_eq!(
        check(&metrics).1,
        "aaif_agent_run_duration_ms metric names should not contain abbreviated units\n"
    );
    assert_eq!(check(&metrics.replace("duration_ms", "duration")), (true, String::new()));

    let verified = stage.json(&["agent", "audit", "verify"]);
    let log = format!("{}/log.jsonl", verified["log"].as_str().unwrap());
    assert_eq!(
        python(&stage, &["audit", &log, &stage.text(&["agent", "key"])]),
        verified["entries"]
    );
}

#[test]
fn a_run_that_awaits_approval_streams_between_two_servers_over_tls() {
    let (pair, ca) = (Pair::new(), provided("CA"));
    let [chain, key] = ["server.pem", "server.key"]
        .map(|name| Path::new(&ca).with_file_name(name).display().to_string());
    let tls = ["--agents", "--address", "127.0.0.1", "--cert", &chain, "--cert-key", &key];
    let (source, target) =
        (Served::start(&pair.here, &["--agents"]), Served::start(&pair.there, &tls));
    let introduce = |scheme: &str, token: &str, ca: &str| {
        pair.introduce(&format!("url = \"{scheme}://{}\"\ntoken = \"{token}\"\n{ca}", target.host))
    };
    let run = source.post("/api/start", &json!({"agent": "a", "user": "ana"})).json();
    run["waits"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|wait| _ = pair.here.decide("approve", wait, &[]));
    let (id, trusted) = (run["id"].as_str().unwrap(), format!("ca = \"{ca}\""));
    let waits =
        || assert!(crate::scripted::soon(|| pair.here.latest()["waits"][0]["tool"] == "pay"));
    let migrate = ["agent", "migrate", id, "--to", "there"];

    // After each refusal, the source's server takes the run up again.
    pair.there.text(&["agent", "revoke", "."]);
    for (scheme, token, ca, said) in [
        ("http", &*target.token, &*trusted, "has no https:// address"),
        ("https", &target.token, "", "cannot reach there"),
        ("https", "wrong", &trusted, "the token is absent, wrong or revoked"),
        ("https", &target.token, &trusted, "is not granted"),
    ] {
        waits();
        introduce(scheme, token, ca);
        assert_has(pair.here.failure(&migrate), said);
    }
    pair.there.text(&["agent", "grant", ".", "--allow-host", &pair.there.server.host]);

    waits();
    pair.here.text(&[&migrate[..], &["--file", "state.json"]].concat());
    let state = pair.here.get("state.json");
    assert_valid(
        &pair.here,
        "agent-state",
        &state.replace("id-a", "0b6f1c52-7a0e-4d53-9a41-5c1d2e3f4a02"),
    );
    let audience = pair.there.json(&["agent", "key"])["fingerprint"].take();
    let claims = python(
        &pair.here,
        &["token", "state.json", &pair.here.text(&["agent", "key"]), audience.as_str().unwrap()],
    );
    assert_eq!(
        (claims["exp"].as_i64().unwrap() - claims["iat"].as_i64().unwrap(), &claims["run_id"]),
        (900, &json!(id))
    );
    pair.here.put("lines", warrant_aaif::handoff::write(state.parse().unwrap()));
    let sent = python(&pair.here, &["hang_up", &target.host, &ca, &target.token, "lines"]);
    assert_eq!(
        sent,
        json!([
            "handoff_init",
            "context_chunk",
            "pipeline_state",
            "memory_item",
            "memory_item",
            "pending_tool"
        ])
    );
    assert_eq!(pair.here.json(&["agent", "settle", id])["status"], "queued");

    waits();
    assert_eq!(pair.here.json(&migrate)["status"], "moved");
    assert!(crate::scripted::soon(|| pair.there.latest()["status"] == "awaiting_approval"));
    pair.there.decide("approve", &pair.there.latest()["waits"][0], &[]);
    assert!(crate::scripted::soon(|| pair.there.latest()["status"] == "completed"));
    pair.assert_done_once(&pair.there.latest());
    assert_eq!(pair.here.latest()["status"], "moved");
}

#[test]
fn all_that_is_emitted_passes_the_official_schemas_and_the_official_corpus_passes() {
    let stage = busy();
    let corpus = from_top("../shared/data/aaif/conformance").display().to_string();
    let served = Served::start(&stage, &["--agents", "--corpus", &corpus]);
    let report = served.get("/.well-known/aaif-conformance.json");
    assert_eq!(
        ["passed", "total"].map(|key| report.json()["claims"][6]["test_suite"][key].clone()),
        [18, 18]
    );
    [report.body, stage.text(&["agent", "conformance"])]
        .iter()
        .for_each(|text| assert_valid(&stage, "conformance-report", text));
    [served.get("/.well-known/aaif-manifest.json").body, stage.text(&["agent", "manifest"])]
        .iter()
        .for_each(|text| assert_valid(&stage, "platform-manifest", text));

    for name in ["boss", "sub", "heir"] {
        let file = format!("agents/{name}.json");
        stage.put(&file, stage.get(&file).replace(&format!("\"agent_id\":\"id-{name}\","), ""));
    }
    stage.agent("lost", json!({"io": {"format": "json"}}));
    stage.put(
        "agents/lost.json",
        stage.get("agents/lost.json").replace("\"agent_id\":\"id-lost\",", ""),
    );
    for (agent, steps) in
        [("boss", "0"), ("boss", "1"), ("boss", "2"), ("boss", "9"), ("lost", "9")]
    {
        let run = stage.run(agent, &["--max-steps", steps]);
        assert_valid(
            &stage,
            "agent-state",
            &stage.text(&["agent", "export", run["id"].as_str().unwrap()]),
        );
    }
    let cases = json!([{"id": "a <b> \u{1}", "input": "x", "expected_output": "private words"}, {"id": "c", "input": "x"}]);
    stage.agent("tested", json!({"evaluation": {"test_cases": cases, "metrics": [{"name": "latency_ms", "threshold": -1}]}}));
    stage.failure(&["agent", "eval", "tested", "--junit", "junit.xml"]);
    let tests = python(&stage, &["junit", "junit.xml"]);
    assert_eq!(
        [&tests[0][1], &tests[1], &tests[2]],
        [&json!([]), &json!(["c", ["Error"]]), &json!(["latency_ms", ["Failure"]])]
    );
}

#[test]
fn the_official_checkpoint_restores_once_it_is_resealed() {
    let stage = crate::runtime::with_examples();
    stage.put(
        "state.json",
        std::fs::read(from_top("../shared/data/aaif/examples/invoice-chaser-checkpoint.json"))
            .unwrap(),
    );
    let resume = ["--json", "agent", "resume", "state.json", "--no-token"];
    assert_has(stage.failure(&resume), "its checksum is absent or wrong");
    stage.text(&["agent", "seal", "-i", "state.json"]);
    let run = report(stage.command(&resume).env("SENDGRID_API_KEY", "a-key"));
    assert_eq!(run["status"], "completed", "{run}");
    // Its pending call does not fit the tool's schema, so the model is told so, and nothing is sent.
    let chat = &stage.server.chats()[0];
    assert_has(chat.said("user")[0], "INV-2024-0912");
    assert_has(chat.said("tool")[0], "the arguments are wrong");
    assert!(stage.server.got("/mail").is_empty());
}
