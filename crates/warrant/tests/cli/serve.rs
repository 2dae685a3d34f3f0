//! The server's guard, its API, its pages as text, and `export html`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};
use crate::scripted::{Stage, says};
use crate::served::Served;

fn mcp(method: &str, params: &Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

#[test]
fn no_route_shows_anything_without_a_token_or_to_another_site() {
    let sandbox = Sandbox::new();
    let id = sandbox.id(&["intent", "add", "Private goal"]);
    let served = Served::start(&sandbox, &[]);
    let description = served.send("GET /api/openapi.json", &[("authorization", "")], "").json();
    let api = description["paths"].as_object().unwrap().iter().map(|(path, item)| {
        format!("{} {path}", if item["post"].is_null() { "GET" } else { "POST" })
    });
    let rest = [
        "GET /",
        "GET /intents",
        &format!("GET /records/{id}"),
        "GET /assets/../intents",
        "POST /mcp",
        "POST /api/sign",
    ]
    .map(String::from);
    for line in api.chain(rest) {
        for (header, value, status) in [
            ("authorization", "", 401),
            ("authorization", "Bearer wrt_0", 401),
            ("host", "rebound.example", 403),
            ("host", "localhost.example", 403),
            ("origin", "http://localhost:1", 403),
            ("origin", "null", 403),
        ] {
            let answer = served.send(&line, &[(header, value)], "");
            assert!(
                answer.status == status && !answer.body.contains("Private"),
                "{line} {value}: {}",
                answer.status
            );
            assert_has(&answer.headers["content-security-policy"], "default-src 'none'");
        }
    }
    let page = served.send(&format!("GET /?token={}", served.token), &[("authorization", "")], "");
    assert!(
        page.body.contains("Private goal")
            && !page.body.contains(&served.token)
            && !page.headers.contains_key("set-cookie")
    );
    assert!(served.url.starts_with("http://localhost:"));
    assert_has(sandbox.failure(&["serve", "--address", "192.0.2.1"]), "needs TLS");
}

#[test]
fn a_token_has_a_name_and_rights_and_ends_when_it_is_revoked() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &[]);
    let [reader, writer] = [&["token", "create", "ci"][..], &["token", "create", "bot", "--write"]]
        .map(|line| format!("Bearer {}", sandbox.text(line).trim()));
    let send = |line, token: &str, body: &str| served.send(line, &[("authorization", token)], body);
    let records = json!({"records": [{"kind": "intent", "title": "Ship"}]});
    let call = mcp("tools/call", &json!({"name": "record", "arguments": records}));
    assert_eq!(
        [
            send("POST /api/record", &reader, &records.to_string()).status,
            send("POST /api/sign", &reader, "{}").status
        ],
        [403; 2]
    );
    assert_eq!(send("POST /mcp", &reader, &call).json()["result"]["isError"], true);
    assert!(
        !send("POST /mcp", &reader, &mcp("tools/list", &json!({})))
            .body
            .contains("\"name\":\"record\"")
    );
    assert!(
        sandbox.ledger().is_empty() && !send("GET /keys", &reader, "").body.contains("data-sign")
    );

    assert_eq!(send("POST /mcp", &writer, &call).json()["result"]["isError"], false);
    let shown = sandbox.json(&["show", "i-"]);
    assert_eq!((&shown["actor"], &shown["fields"]["source"]), (&json!("web:bot"), &json!("agent")));
    assert_eq!(sandbox.column(&["token", "list"], "name"), ["ci", "bot"]);
    assert_has(sandbox.failure(&["token", "create", "ci"]), "already");
    sandbox.text(&["token", "revoke", "bot"]);
    assert_eq!(
        [send("GET /api/brief", &writer, "").status, send("GET /api/brief", &reader, "").status],
        [401, 200]
    );
    sandbox.git("init -q ../other");
    sandbox.at("../other").text(&["init"]);
    assert_eq!(
        Served::start(&sandbox.at("../other"), &[])
            .send("GET /api/brief", &[("authorization", &reader)], "")
            .status,
        401
    );
}

#[test]
fn bodies_and_rates_have_limits() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &[]);
    let note = |padding: usize| {
        json!({"records": [{"kind": "note", "text": "x"}]}).to_string() + &" ".repeat(padding)
    };
    assert_eq!(served.send("POST /api/record", &[], &note((4 << 20) - 100)).status, 200);
    for line in ["POST /api/record", "POST /mcp"] {
        assert_eq!(served.send(line, &[], &note(4 << 20)).status, 413);
    }
    let slow = Served::start(&sandbox, &["--rate", "1"]);
    assert!((0..50).any(|_| slow.send("GET /", &[("authorization", "")], "").status == 429));
    assert_eq!(slow.get("/api/next").status, 200, "strangers do not use up a token's rate");
    assert!((0..50).any(|_| slow.get("/api/next").status == 429));
}

#[test]
fn the_api_answers_as_the_command_line_does_and_runs_no_check() {
    let sandbox = Sandbox::new();
    let served = Served::start(&sandbox, &[]);
    let records = json!([
        {"kind": "intent", "title": "Ship", "as": "i"},
        {"kind": "job", "title": "Parse", "intent": "@i", "check": "touch ran"},
        {"kind": "claim", "text": "It parses", "intent": "@i", "criterion": true, "check": "touch ran"},
    ]);
    assert_eq!(served.post("/api/record", &json!({"records": records})).status, 200);
    for (path, command) in [
        ("show?id=c-", "show c-"),
        ("why?id=i-", "why i-"),
        ("list?kind=job&limit=1", "list job"),
        ("next", "next"),
        ("drift", "drift"),
        ("search?text=parses", "search parses"),
    ] {
        assert_eq!(
            served.get(&format!("/api/{path}")).json(),
            sandbox.json(&command.split(' ').collect::<Vec<_>>()),
            "{path}"
        );
    }
    assert_has(served.get("/api/verify").json()["command"].as_str().unwrap(), "warrant verify");
    assert_eq!(served.post("/api/act", &json!({"id": "j-", "action": "done"})).status, 422);
    let outside = json!({"records": [{"kind": "evidence", "claim": "c-", "stance": "supports", "text": "x", "files": ["../.config"]}]});
    assert_eq!(served.post("/api/record", &outside).status, 422);
    assert!(!sandbox.root.join("ran").exists());
    assert_eq!(
        ["/api/show", "/api/show?id=nosuch", "/api/nosuch", "/records/nosuch", "/nosuch"]
            .map(|path| served.get(path).status),
        [400, 422, 404, 404, 404]
    );
}

#[test]
fn a_page_has_one_tag_until_what_it_shows_changes() {
    let sandbox = Sandbox::new();
    sandbox.put("data", "1");
    let claim = sandbox.id(&["claim", "add", "It holds"]);
    sandbox.id(&["evidence", "add", &claim, "--supports", "seen", "--file", "data"]);
    let served = Served::start(&sandbox, &[]);
    let tag = served.get("/").headers["etag"].clone();
    assert_eq!(served.send("GET /", &[("if-none-match", &tag)], "").status, 304);
    sandbox.put("data", "22");
    assert_has(served.send("GET /", &[("if-none-match", &tag)], "").body, "data changed");
}

#[test]
fn a_run_is_shown_only_by_the_server_of_its_own_workspace() {
    let stage = Stage::new(|_| says("private answer"));
    stage.agent("a", json!({}));
    let page = format!("/runs/{}", stage.run("a", &[])["id"].as_str().unwrap());
    let body = Served::start(&stage, &[]).get(&page).body;
    ["private answer", "100 in, 10 out"].iter().for_each(|part| assert_has(&body, part));
    stage.git("init -q ../other");
    stage.at("../other").text(&["init"]);
    assert_eq!(Served::start(&stage.at("../other"), &[]).get(&page).status, 404);
}

#[test]
fn an_export_links_only_to_itself_and_holds_nothing_local_or_forgotten() {
    let stage = Stage::new(|_| says("private answer"));
    let intent = stage.id(&["intent", "add", "Ship", "--risk", "high"]);
    let claim = stage.id(&[
        "claim",
        "add",
        "The password is hunter22",
        "--for",
        &intent,
        "--check",
        "printf '%s %s' private output; exit 1",
    ]);
    stage.failure(&["verify", &claim]);
    stage.agent("a", json!({}));
    stage.run("a", &["--input", "private input"]);
    let site = || {
        stage.text(&["export", "html", "../site"]);
        let files = std::fs::read_dir(stage.root.join("../site"))
            .unwrap()
            .map(|file| stage.get(file.unwrap().path()));
        files.collect::<String>().replace("&#39;", "").replace("%s %s' private output", "")
    };
    let all = site();
    assert!(
        all.contains("hunter22")
            && all.contains("100 in, 10 out")
            && !all.contains("private")
            && !all.contains("data-api")
    );
    assert!(!all.contains(stage.root.to_str().unwrap()));
    for link in regex::Regex::new(r#" (?:href|src|action)="([^"\#]+)"#).unwrap().captures_iter(&all)
    {
        assert!(stage.root.join("../site").join(&link[1]).is_file(), "{}", &link[1]);
    }
    stage.put("../site/CNAME", "mine");
    stage.text(&["forget", "--text", "hunter22", "--why", "a secret"]);
    stage.text(&["agent", "remove", stage.latest()["id"].as_str().unwrap()]);
    let all = site();
    assert!(!all.contains("hunter22") && !all.contains("100 in") && all.contains("mine"));
    assert_has(stage.failure(&["export", "html", "."]), "did not write");
}

#[test]
fn an_export_into_the_workspace_makes_nothing_suspect() {
    let sandbox = Sandbox::new();
    let claim = sandbox.id(&["claim", "add", "It builds", "--check", "true"]);
    sandbox.text(&["verify"]);
    sandbox.text(&["export", "html", "site"]);
    assert!(!sandbox.get(format!("site/records_{claim}.html")).contains("suspect"));
    assert_eq!(sandbox.standing(&claim), "validated");
}
