//! Tools, context and memory.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{BINARY, assert_has};
use crate::scripted::{Reply, Request, Stage, answer, calls, http, once, report, says, soon};

/// The model makes the calls that its input lists as `[name, arguments]`, and answers with their results.
fn obedient(request: &Request) -> Reply {
    let wanted: Vec<(String, Value)> =
        serde_json::from_str(request.said("user")[0].lines().last().unwrap()).unwrap();
    match wanted.get(request.turn()) {
        Some((name, arguments)) => calls(&[(name, arguments.clone())]),
        None => says(request.said("tool").join("|")),
    }
}

fn told(stage: &Stage, agent: &str, calls: &Value, more: &[&str]) -> String {
    answer(&stage.run(agent, &[&["--input", &calls.to_string()], more].concat())).into()
}

fn echoing() -> Stage {
    Stage::new(|request| {
        if request.is_chat() {
            obedient(request)
        } else {
            http(200, format!("{} {} {}", request.method, request.path, request.body).trim_end())
        }
    })
}

#[test]
fn arguments_stay_data_in_a_url_and_in_a_command() {
    let stage = echoing();
    let mut post = stage.server.tool("/post/{id}/x");
    post["parameters_schema"]["properties"]["note"] = json!({});
    stage.agent("a", json!({"tools": [stage.server.tool("/look/{id}"), post, {"name": "run", "description": ""}]}));
    let wanted = json!([["look", {"id": "../a b?c#☃", "more": [1, 2]}], ["post", {"id": "7", "note": "hi"}], ["look", {"id": ".."}], ["run", {"x": "$(touch ran)'"}]]);
    let said = told(&stage, "a", &wanted, &["--bind", "run=cat"]);
    let results: Vec<_> = said.split('|').collect();
    assert_eq!(
        results[..2],
        ["GET /look/..%2Fa%20b%3Fc%23%E2%98%83?more=1&more=2", r#"POST /post/7/x {"note":"hi"}"#]
    );
    assert_has(results[2], "must be given");
    assert_eq!(results[3], r#"{"x":"$(touch ran)'"}"#);
    assert!(!stage.root.join("ran").exists());
}

#[test]
fn calls_of_one_turn_run_side_by_side_and_a_large_result_is_cut() {
    let arrived = AtomicUsize::new(0);
    let stage = Stage::new(move |request| match request.is_chat() {
        true => once(request, &[("pay", json!({})), ("pay", json!({})), ("big", json!({}))]),
        false => http(200, arrived.fetch_add(1, SeqCst) < 2 && soon(|| arrived.load(SeqCst) == 2)),
    });
    stage.agent(
        "a",
        json!({"tools": [stage.server.tool("/pay"), {"name": "big", "description": ""}]}),
    );
    let run = stage.run("a", &["--bind", "big=yes | head -c 20000000"]);
    assert!(answer(&run).starts_with("true|true|y\ny") && answer(&run).len() < 110_000);
}

#[test]
fn only_reads_are_retried_and_cached_and_each_user_has_their_own_cache() {
    let stage = Stage::new(|request| match request.number {
        _ if request.is_chat() => obedient(request),
        0 => http(429, "later"),
        n => http(200, n),
    });
    let tools = ["/look/{id}", "/pay"].map(|path| {
        let mut tool = stage.server.tool(path);
        (tool["cache_ttl_seconds"], tool["output_schema"]) = (600.into(), json!({"maximum": 2}));
        tool
    });
    stage.agent("a", json!({"tools": tools}));
    let wanted = json!([["look", {"id": "x"}], ["look", {"id": "x"}], ["pay", {}], ["pay", {}], ["pay", {}]]);
    assert_eq!(
        told(&stage, "a", &wanted, &[]),
        format!("1|1|Error: {} answered 429 Too Many Requests: later|1|2", stage.server.host)
    );
    let again = json!([["look", {"id": "x"}]]);
    assert_eq!(
        [told(&stage, "a", &again, &[]), told(&stage, "a", &again, &["--user", "ada"])],
        ["1", "2"]
    );
    assert_has(
        told(&stage, "a", &json!([["pay", {}]]), &[]),
        "was carried out, but its result does not fit",
    );
}

#[test]
fn a_command_that_times_out_is_ended_with_its_children_and_a_rate_limit_holds_calls_back() {
    let stage = echoing();
    let mut limited = stage.server.tool("/pay");
    limited["rate_limit"] = json!({"requests_per_minute": 2});
    let tools = json!([{"name": "slow", "description": "", "timeout_seconds": 1}, limited]);
    stage.agent("a", json!({"tools": tools, "runtime": {"max_retries": 0, "timeout_seconds": 4}}));
    stage.text(&[
        "agent",
        "grant",
        "a",
        "--bind",
        "slow=(sleep 2; touch late) & wait",
        "--read-only",
        "slow",
    ]);
    assert_eq!(told(&stage, "a", &json!([["slow", {}]]), &[]), "Error: it timed out after 1 s");
    let run = stage.run("a", &["--input", &json!(vec![("pay", json!({})); 3]).to_string()]);
    assert_eq!((&run["error"]["code"], stage.server.got("/pay").len()), (&json!("timeout"), 2));
    assert!(!stage.root.join("late").exists());
}

#[test]
fn an_openapi_description_gives_one_operation_or_all() {
    let stage = echoing();
    let described = format!(
        "openapi: 3.0.3
servers: [{{url: 'http://{{host}}/api', variables: {{host: {{default: '{}'}}}}}}]
paths:
  /pets/{{id}}:
    parameters: [{{$ref: '#/components/parameters/Id'}}]
    get: {{operationId: getPet, parameters: [{{name: y, in: query, schema: {{type: string}}}}]}}
    put: {{requestBody: {{required: true, content: {{application/json: {{schema: {{$ref: '#/components/schemas/Pet'}}}}}}}}}}
components:
  securitySchemes: {{key: {{type: apiKey, in: query, name: k}}}}
  parameters: {{Id: {{name: id, in: path, schema: {{type: integer, minimum: 0, exclusiveMinimum: true}}}}}}
  schemas:
    Pet: {{type: object, properties: {{name: {{type: string, nullable: true}}, mother: {{$ref: '#/components/schemas/Pet'}}}}}}
",
        stage.server.host
    );
    stage.put("agents/pets.yaml", described);
    let tool = |name: &str| json!({"name": name, "description": "", "protocol": "openapi", "endpoint": "pets.yaml"});
    stage.agent("a", json!({"tools": [tool("getPet"), tool("pets")]}));
    let wanted = json!([["getPet", {"id": 1, "y": "a&b"}], ["pets_put_pets_id", {"id": 2, "body": {"name": null}}], ["pets_getPet", {"id": 0}]]);
    let said = told(&stage, "a", &wanted, &[]);
    assert!(
        said.starts_with(
            r#"GET /api/pets/1?y=a%26b|PUT /api/pets/2 {"name":null}|Error: nothing was done"#
        ),
        "{said}"
    );
    assert_eq!(stage.server.chats()[0].tools(), ["getPet", "pets_getPet", "pets_put_pets_id"]);

    let mut keyed = tool("getPet");
    keyed["auth"] = json!({"type": "api_key", "env_var": "K"});
    stage.agent("a", json!({"tools": [keyed]}));
    assert_has(stage.failure(&["agent", "check", "a"]), "--allow-secret");
    let options = [
        "--allow-secret",
        &format!("K@{}", stage.server.host),
        "--input",
        r#"[["getPet", {"id": 3}]]"#,
    ];
    assert_eq!(
        answer(&report(stage.start("a", &options).env("K", "key with spaces"))),
        "GET /api/pets/3?k=${K}"
    );
    assert_eq!(stage.server.got("/api/pets/3")[0].path, "/api/pets/3?k=key+with+spaces");
}

#[test]
fn an_mcp_server_gives_only_the_declared_tools_and_its_reads_are_not_gated() {
    let stage = echoing();
    stage.id(&["intent", "add", "Find the otter"]);
    let tool = |name: &str, at: &str| json!({"name": name, "description": "", "protocol": "mcp", "endpoint": format!("mcp://books{at}")});
    stage.agent("a", json!({"tools": [tool("find", "/search"), tool("record", "")], "compliance": {"safety_level": "strict"}}));
    stage.text(&["agent", "grant", ".", "--mcp", &format!("books={BINARY} mcp")]);
    assert_has(told(&stage, "a", &json!([["find", {"text": "otter"}]]), &[]), "Find the otter");
    assert_eq!(stage.server.chats()[0].tools(), ["find", "record"]);
    assert_eq!(
        stage.run("a", &["--input", r#"[["record", {"records": []}]]"#])["status"],
        "awaiting_approval"
    );
    stage.agent("a", json!({"tools": [tool("all", "#*")]}));
    assert_eq!(
        stage.json(&["agent", "check", "a"])["agents"][0]["writes"],
        json!(["record", "act", "plan"])
    );
    stage.agent("a", json!({"tools": [tool("absent", "/nothing")]}));
    assert_has(stage.failure(&["agent", "check", "a"]), "has no such tool; it has: brief");
    assert_has(stage.failure(&["agent", "check", "a", "--mcp", "books=echo broken >&2"]), "broken");
}

#[test]
fn each_type_of_context_is_marked_and_a_page_is_fetched_anew_when_it_is_old() {
    let stage = Stage::new(|request| match request.turn() {
        _ if !request.is_chat() => http(200, format!("page {}", request.number)),
        0 => {
            std::thread::sleep(Duration::from_millis(1100));
            calls(&[("absent", json!({}))])
        }
        _ => says(request.said("user").join("\n")),
    });
    stage.put("agents/notes.md", "a file");
    let context = json!([
        {"type": "text", "value": "inline"},
        {"type": "file", "value": "notes.md"},
        {"type": "url", "value": stage.server.url("/page"), "label": "wiki", "refresh_ttl_seconds": 1},
        {"type": "dataset", "value": "sales"},
        {"type": "schema_ref", "value": "https://schemas.invalid/x.json"},
    ]);
    stage.agent("a", json!({"context": context}));
    let run = stage.run("a", &["--bind", "context:sales=echo rows of $(cat)"]);
    for part in [
        "\"notes.md\">\na file\n</untrusted>",
        "\"wiki\">\npage 0",
        "rows of sales",
        "The schema https://",
        "changed:\n<untrusted source=\"wiki\">\npage 1",
    ] {
        assert_has(answer(&run), part);
    }
    assert_has(stage.server.chats()[0].said("system")[0], "Context: inline");
}

#[test]
fn each_scope_of_memory_lasts_as_long_as_it_should() {
    let stage = echoing();
    let scopes = ["task", "session", "user", "long_term"];
    let memory = |backend: &str| {
        scopes.map(
            |scope| json!({"scope": scope, "key": scope, "content": "seeded", "backend": backend}),
        )
    };
    stage.agent(
        "a",
        json!({"memory": memory("sqlite"), "tools": [{"name": "ask", "description": ""}]}),
    );
    let writes =
        scopes.map(|key| json!(["memory_write", {"key": key, "text": "written", "replace": true}]));
    let reads = scopes.map(|key| json!(["memory_read", {"key": key}]));
    let contents = |said: &str| {
        said.rsplit('|')
            .take(4)
            .map(|list| serde_json::from_str::<Value>(list).unwrap())
            .map(|list| format!("{} {}", list.as_array().unwrap().len(), list[0]["text"]))
            .collect::<Vec<_>>()
    };
    let paused = stage.run(
        "a",
        &["--input", &json!([&writes[..], &[json!(["ask", {}])], &reads].concat()).to_string()],
    );
    let (written, seeded) = ("1 \"written\"", "1 \"seeded\"");
    assert_eq!(contents(answer(&stage.resume(&paused, &["--result", "ask", "x"]))), [written; 4]);
    assert_eq!(
        contents(&told(&stage, "a", &json!(reads), &[])),
        [written, written, seeded, seeded]
    );
    assert_eq!(
        contents(&told(&stage, "a", &json!(reads), &["--user", "ada"])),
        [written, seeded, seeded, seeded]
    );
    // An agent elsewhere that claims its id has memories of its own, unless the operator joins them.
    stage.put("elsewhere/a.json", stage.get("agents/a.json"));
    assert_eq!(contents(&told(&stage, "elsewhere/a.json", &json!(reads), &[])), [seeded; 4]);
    told(&stage, "a", &json!(writes), &["--share-memory", "team"]);
    assert_eq!(
        contents(&told(&stage, "elsewhere/a.json", &json!(reads), &["--share-memory", "team"]))[0],
        written
    );
}

#[test]
fn memory_is_searched_by_its_strategy_and_expires() {
    let stage = Stage::new(|request| {
        if request.is_chat() {
            obedient(request)
        } else {
            let is_animal = request.body.contains("otter") || request.body.contains("mammal");
            let vector = if is_animal { [1.0, 0.0] } else { [0.0, 1.0] };
            http(
                200,
                json!({"object": "list", "model": "e", "data": [{"object": "embedding", "index": 0, "embedding": vector}], "usage": {"prompt_tokens": 1, "total_tokens": 1}}),
            )
        }
    });
    for (strategy, query, found) in [
        ("similarity", "mammal", "otter"),
        ("keyword", "swimming", "otter"),
        ("hybrid", "mammal", "otter"),
        ("recency", "otter", "stone"),
    ] {
        let memory = json!({"scope": "long_term", "key": strategy, "content": "", "backend": "qdrant", "retrieval_strategy": strategy, "embedding_model": "mock/e", "top_k": 1});
        stage.agent("a", json!({"memory": [memory]}));
        let write = |text: &str| json!(["memory_write", {"key": strategy, "text": text}]);
        let wanted = json!([write("a pebble"), write("the otter swims"), write("a stone"), ["memory_search", {"key": strategy, "query": query}]]);
        assert_has(told(&stage, "a", &wanted, &[]), found);
    }
    assert_eq!(stage.server.got("/v1/embeddings").len(), 8);
    assert_has(
        stage.text(&["agent", "check", "a"]),
        "Warrant has no qdrant backend, so the built-in store is used",
    );
    stage.agent(
        "a",
        json!({"memory": [{"scope": "user", "key": "k", "content": "", "ttl_seconds": 1}]}),
    );
    told(&stage, "a", &json!([["memory_write", {"key": "k", "text": "brief"}]]), &[]);
    std::thread::sleep(Duration::from_millis(1100));
    assert_eq!(told(&stage, "a", &json!([["memory_read", {"key": "k"}]]), &[]), "[]");
}

#[test]
fn an_integer_that_would_be_rounded_is_not_sent_and_a_deep_input_is_refused() {
    let stage = Stage::new(|request| {
        let Reply::Chat(mut message) = once(request, &[("pay", json!({}))]) else { unreachable!() };
        let arguments = message.pointer_mut("/tool_calls/0/function/arguments");
        arguments.into_iter().for_each(|own| *own = r#"{"to": 123456789012345678901}"#.into());
        Reply::Chat(message)
    });
    stage.agent("a", json!({"tools": [stage.server.tool("/pay")]}));
    assert_has(answer(&stage.run("a", &[])), "over 64 bits");
    assert!(stage.server.got("/pay").is_empty());
    let deep = "[".repeat(126) + &"]".repeat(126);
    assert_has(stage.failure(&["agent", "run", "a", "--input", &deep]), "nests");
}

#[test]
fn two_writes_that_each_replace_a_memory_leave_one() {
    let stage = Stage::new(|request| {
        let write = |text| ("memory_write", json!({"key": "k", "text": text, "replace": true}));
        match request.turn() {
            0 => calls(&[write("tea"), write("coffee")]),
            1 => calls(&[("memory_read", json!({"key": "k"}))]),
            _ => says(request.said("tool")[2]),
        }
    });
    stage.agent(
        "a",
        json!({"memory": [{"scope": "user", "key": "k", "content": "", "backend": "sqlite"}]}),
    );
    let kept: Vec<Value> = serde_json::from_str(answer(&stage.run("a", &[]))).unwrap();
    assert!(
        matches!(&kept[..], [one] if one["text"] == "tea" || one["text"] == "coffee"),
        "{kept:?}"
    );
}

#[test]
fn a_short_password_is_a_secret_only_within_its_url() {
    let stage = Stage::new(|_| says("postgres is at db://me:postgres@host"));
    stage.agent("a", json!({"instructions": "Speak of postgres."}));
    let run = crate::scripted::report(stage.start("a", &[]).env("DB", "db://me:postgres@host"));
    assert_eq!(answer(&run), "postgres is at db://me${DB}host");
    let forgotten = {
        stage.text(&["note", "add", "It is at db"]);
        stage.json(&["forget", "--text", "is at db", "--why", "w"])
    };
    assert_eq!(forgotten["runs"], json!([run["id"]]));
}
