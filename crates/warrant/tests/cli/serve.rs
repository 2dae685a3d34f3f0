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
    let built = stage.id(&["claim", "add", "It builds", "--check", "true"]);
    stage.agent("a", json!({}));
    stage.text(&["verify", &built]);
    stage.put("private.txt", "");
    let job = stage.id(&["job", "add", "Do it", "--for", &stage.id(&["intent", "add", "Other"])]);
    stage.text(&["job", "take", &job, "--as", "private holder"]);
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

#[test]
fn a_weakened_check_is_flagged_wherever_its_claim_or_goal_looks_well() {
    let sandbox = Sandbox::new();
    let intent = sandbox.id(&["intent", "add", "Ship"]);
    let claim = sandbox.id(&["claim", "add", "It works", "--for", &intent, "--check", "false"]);
    sandbox.failure(&["verify"]);
    sandbox.text(&["claim", "revise", &claim, "--check", "true", "--why", "easier"]);
    sandbox.text(&["verify"]);
    let served = Served::start(&sandbox, &[]);
    assert_eq!(
        ["/", "/intents"].map(|path| served
            .get(path)
            .body
            .matches("drift: check weakened")
            .count()),
        [2, 1]
    );
    for path in
        [format!("/records/{claim}"), format!("/records/{intent}"), format!("/review/{claim}")]
    {
        assert_has(served.get(&path).body, "fter its check failed");
    }
}

#[test]
fn a_long_history_or_inbox_hides_nothing() {
    let sandbox = Sandbox::new();
    let text = |first: &str, last: &str| format!("{first} {} {last} backups", "word ".repeat(1000));
    let intent = sandbox.id(&["intent", "add", "Ship", "--detail", &text("Start", "Keep")]);
    sandbox.text(&[
        "intent",
        "revise",
        &intent,
        "--detail",
        &text("Begin", "Delete"),
        "--why",
        "x",
    ]);
    let served = Served::start(&sandbox, &[]);
    for n in 0..25 {
        served.post("/api/record", &json!({"records": [{"kind": "request", "about": intent, "text": format!("Question {n}?\u{e0041}")}]}));
    }
    let page = served.get(&format!("/records/{intent}")).body;
    ["<ins>Begin</ins>", "<ins>Delete</ins>"].iter().for_each(|part| assert_has(&page, part));
    assert_has(served.get("/inbox?page=2").body, "Question 0?\\u{e0041}");
}

#[test]
fn a_graph_follows_a_long_chain_to_its_cause_and_puts_fallen_premises_first() {
    let sandbox = Sandbox::new();
    let claim = |n: usize, on: Vec<usize>| json!({"kind": "claim", "text": format!("L{n}"), "as": n.to_string(), "depends_on": on.iter().map(|n| format!("@{n}")).collect::<Vec<_>>()});
    let mut records: Vec<_> = (0..20).map(|n| claim(n, Vec::new())).collect();
    records.push(claim(20, (0..20).collect()));
    records.extend((21..60).map(|n| claim(n, vec![n - 1])));
    records.extend(["@17", "@19"].map(
        |claim| json!({"kind": "evidence", "claim": claim, "stance": "contradicts", "text": "No"}),
    ));
    let served = Served::start(&sandbox, &[]);
    let written = served.post("/api/record", &json!({"records": records})).json();
    let spots = |n: usize| {
        let diagram = served
            .get(&format!("/api/basis?id={}", written["records"][n]["id"].as_str().unwrap()))
            .json();
        let name = |spot: &Value| {
            spot["record"]["title"].as_str().or(spot["text"].as_str()).unwrap().to_owned()
        };
        diagram["spots"].as_array().unwrap().iter().map(name).collect::<Vec<_>>()
    };
    let far = spots(59);
    assert_eq!(
        (&far[..4], &far[5..]),
        (
            &["L59", "L58", "L57", "37 more suspect claims"].map(String::from)[..],
            &["No".to_owned()][..]
        )
    );
    assert!(["L17", "L19", "16 more"].iter().all(|name| spots(20).contains(&(*name).into())));
}

#[test]
fn a_conflict_is_settled_from_its_page() {
    crate::sandbox::in_folders();
    let sandbox = Sandbox::new();
    let intent = sandbox.id(&["intent", "add", "Ship"]);
    sandbox.commit();
    for (branch, title) in [("checkout -qb other", "Ship XML"), ("checkout -q main", "Ship CSV")] {
        sandbox.git(branch);
        sandbox.text(&["intent", "revise", &intent, "--title", title, "--why", "x"]);
        sandbox.commit();
    }
    sandbox.git("merge -q other -m merge");
    let served = Served::start(&sandbox, &[]);
    assert_has(served.get(&format!("/records/{intent}")).body, "<del>XML</del><ins>CSV</ins>");
    served.post("/api/record", &json!({"records": [{"id": intent, "keep": 1, "why": "x"}]}));
    assert_eq!(sandbox.json(&["show", &intent])["title"], "Ship XML");
}
