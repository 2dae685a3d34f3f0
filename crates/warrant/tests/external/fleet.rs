//! Workers and servers on many machines, some of which die or freeze.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::database::{Database, Process};
use crate::sandbox::{assert_has, succeed};
use crate::scripted::{Reply, Request, Server, Stage, http, once, says, soon};
use crate::served::Served;

/// Pays for its job or its input, and then answers.
fn payer(request: &Request) -> Reply {
    let task =
        request.said("user").first().and_then(|text| text.lines().next()).unwrap_or_default();
    if request.is_chat() {
        once(request, &[("pay", json!({"for": task}))])
    } else {
        http(200, "paid")
    }
}

/// Returns a server whose first answer to a payment waits for the flag.
fn holding() -> (Server, Arc<AtomicBool>) {
    let released = Arc::<AtomicBool>::default();
    let seen = released.clone();
    let server = Server::new(move |request| {
        (0..3).any(|_| soon(|| !request.is_chat() || request.number != 1 || seen.load(SeqCst)));
        payer(request)
    });
    (server, released)
}

/// Returns so many machines, each with a checkout at a path of its own, and the agent `a`.
fn fleet(
    database: &Database,
    server: &Server,
    count: usize,
    timeout: u32,
    mut members: Value,
) -> Vec<Stage> {
    let first = Stage::of(database.workspace(timeout), server.clone());
    members["tools"] = json!([server.tool("/pay")]);
    first.agent("a", members);
    first.commit();
    (0..count).map(|_| Stage::of(first.machine(), server.clone())).collect()
}

fn worker(stage: &Stage) -> Process {
    let log = File::options().append(true).create(true).open(stage.root.join("../log")).unwrap();
    Process::of(stage.command(&["work", "--wait"]).stderr(log))
}

fn one_job(stage: &Stage) -> String {
    stage.id(&["job", "add", "Pay it", "--for", &stage.id(&["intent", "add", "Pay"])])
}

#[test]
fn a_frozen_workers_run_goes_on_elsewhere_and_it_cannot_write_late() {
    let (database, (server, released)) = (Database::new(), holding());
    let all = fleet(&database, &server, 2, 3, json!({}));
    let (job, mut frozen) = (one_job(&all[0]), worker(&all[0]));
    assert!(soon(|| server.chats().len() == 2));
    assert_has(all[1].failure(&["job", "take", &job]), "is held by work-");
    frozen.signal(Signal::STOP);
    assert_eq!(all[1].json(&["work"])["jobs"][0]["outcome"], "done");
    all[1].text(&["job", "reopen", &job]);
    all[1].text(&["job", "take", &job]);
    let tables = "SELECT (SELECT count(*) FROM warrant.lines), (SELECT head FROM warrant.workspaces), (SELECT sum(version) FROM warrant.leases)";
    let before = database.sql("postgres", tables);

    released.store(true, SeqCst);
    frozen.signal(Signal::CONT);
    assert!(soon(|| all[0].get("../log").contains("was cut off")));
    assert_eq!((database.sql("postgres", tables), server.got("/pay").len()), (before, 1));
    let next =
        all[1].id(&["job", "add", "Pay more", "--for", &all[1].id(&["intent", "add", "More"])]);
    assert!(soon(|| all[1].standing(&next) == "done"), "{}", all[0].get("../log"));
    assert!(frozen.end(Signal::TERM));
    assert_eq!(database.sql("postgres", "SELECT count(*) FROM apalis.workers"), "0");
}

#[test]
fn a_call_is_approved_on_one_machine_and_made_on_another_under_that_ones_grants() {
    let (database, server) = (Database::new(), Server::new(payer));
    let all = fleet(&database, &server, 3, 20, json!({"compliance": {"safety_level": "strict"}}));
    all.iter().for_each(|stage| _ = stage.text(&["agent", "revoke", "."]));
    let run = all[0].run("a", &["--allow-host", &server.host, "--bind", "other=echo private"]);
    assert_eq!(
        database.sql("postgres", "SELECT count(*) FROM warrant.lines WHERE body LIKE '%private%'"),
        "0"
    );
    assert_eq!(all[0].resume(&run, &[])["status"], "awaiting_approval");
    assert_has(all[1].decide("approve", &run["waits"][0], &[]), server.url("/pay"));
    assert_has(all[2].failure(&["agent", "resume", run["id"].as_str().unwrap()]), "is not granted");
    all[2].text(&["agent", "grant", "agents", "--allow-host", &server.host]);
    assert_eq!(
        (&all[2].resume(&run, &[])["output"], server.got("/pay").len()),
        (&json!("paid"), 1)
    );

    let (job, _worker) = (one_job(&all[1]), worker(&all[2]));
    assert!(soon(|| all[1].latest()["status"] == "awaiting_approval"));
    assert_has(all[1].failure(&["sync", "--to", "folder"]), "would stay behind");
    all[1].decide("approve", &all[1].latest()["waits"][0], &[]);
    assert!(soon(|| all[1].standing(&job) == "done"));
}

#[test]
fn a_run_is_paused_from_another_machine_and_a_job_is_failed_by_one_worker() {
    let (database, (server, _)) = (Database::new(), holding());
    let all = fleet(&database, &server, 3, 20, json!({}));
    let _running = Process::of(&mut all[0].start("a", &[]));
    assert!(soon(|| server.chats().len() == 2));
    let id = all[1].latest()["id"].as_str().unwrap().to_owned();
    assert_has(all[1].failure(&["agent", "resume", &id]), "another process is running it");
    assert_eq!(all[1].json(&["agent", "pause", &id])["status"], "paused");

    let _workers: Vec<_> = all.iter().map(worker).collect();
    assert!(soon(|| database.sql("postgres", "SELECT count(*) FROM apalis.workers") == "3"));
    let intent = all[0].id(&["intent", "add", "Pay"]);
    all[0].text(&["job", "add", "Hopeless", "--for", &intent, "--check", "false"]);
    assert!(soon(|| all.iter().any(|stage| stage.get("../log").contains("ended: failed"))));
    let last = one_job(&all[0]);
    assert!(soon(|| all[0].standing(&last) == "done"));
    assert_eq!(server.got("/pay").iter().filter(|paid| paid.body.contains("Hopeless")).count(), 3);
}

#[test]
fn servers_share_a_queue_a_schedule_and_an_agents_concurrency() {
    let (database, [now, most]) =
        (Database::new(), [(); 2].map(|()| Arc::<AtomicUsize>::default()));
    let peak = most.clone();
    let server = Server::new(move |request| {
        if request.model() == "a" {
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(100));
            now.fetch_sub(1, SeqCst);
        }
        if request.model() == "clock" { says("Tick") } else { payer(request) }
    });
    let all = fleet(&database, &server, 3, 20, json!({"runtime": {"concurrency": 2}}));
    all.iter().for_each(|stage| {
        stage.agent(
            "clock",
            json!({"events": {"triggers": [{"type": "schedule", "schedule": "*/2 * * * * *"}]}}),
        )
    });
    let servers: Vec<_> = all.iter().map(|stage| Served::start(stage, &["--agents"])).collect();
    let request =
        json!({"agent": "a", "inputs": (0..24).map(|n| n.to_string()).collect::<Value>()})
            .to_string();
    let replies = std::thread::scope(|threads| {
        let send = |n: usize| {
            servers[n].send("POST /api/batch", &[("idempotency-key", "k")], &request).json()
        };
        [0, 1].map(|n| threads.spawn(move || send(n))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(replies[0], replies[1]);
    assert!(
        replies[0].as_array().unwrap().iter().all(|run| run["output"] == "paid"),
        "{}",
        replies[0]
    );
    assert_eq!((server.got("/pay").len(), peak.load(SeqCst)), (24, 2));
    assert!(
        servers.iter().filter(|served| served.get("/metrics").body.contains("model=\"a\"")).count()
            > 1
    );
    assert!(soon(|| server.chats().iter().filter(|chat| chat.model() == "clock").count() > 3));
    assert!(servers.into_iter().all(Served::terminate));
    // The first may have fired late.
    let runs = all[0].json(&["agent", "runs", "-n", "1000"]);
    let time = |run: &Value| {
        run["started"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second() / 2
    };
    let mut ticks: Vec<_> =
        runs.as_array().unwrap().iter().filter(|run| run["agent"] == "clock").map(time).collect();
    ticks.sort_unstable();
    assert!(ticks[1..].is_sorted_by(|a, b| a < b), "{ticks:?}");
}

#[test]
fn the_runs_of_a_server_that_drains_or_dies_go_on_at_another() {
    let database = Database::new();
    // One that drains gives them back, long before it would be missed.
    for (is_killed, timeout) in [(true, 3), (false, 600)] {
        let (server, _) = holding();
        let all = fleet(&database, &server, 3, timeout, json!({}));
        let first = Served::start(&all[0], &["--agents"]);
        let run =
            first.post("/api/start", &json!({"agent": "a", "input": "x", "wait": false})).json();
        assert!(soon(|| server.chats().len() == 2));
        all[1].text(&["agent", "revoke", "."]);
        let unable = Served::start(&all[1], &["--agents"]);
        if is_killed {
            drop(first)
        } else {
            assert!(first.terminate())
        }
        assert!(soon(|| database
            .sql("postgres", "SELECT count(*) FROM apalis.jobs WHERE attempts > 1")
            == "1"));
        let _able = Served::start(&all[2], &["--agents"]);
        unable.run_that_is("completed", &run["id"]);
        assert_eq!(server.got("/pay").len(), 1);
        assert!(soon(|| database.sql("postgres", "SELECT count(*) FROM apalis.jobs") == "0"));
    }
}

#[test]
fn eight_workers_finish_2000_jobs_though_they_are_killed_and_frozen_and_the_database_crashes() {
    const JOBS: usize = 2000;
    let (mut database, server, mut random) =
        (Database::new(), Server::new(payer), fastrand::Rng::with_seed(10));
    let all = fleet(&database, &server, 9, 4, json!({}));
    all.iter().for_each(|stage| stage.put("terms", "fair"));
    let (human, machines) = all.split_first().unwrap();
    let record = |n: usize| {
        let (goal, after) = (
            format!("@g{}", n / 50),
            Vec::from_iter((n % 10 == 9).then(|| format!("@j{}", n - 1))),
        );
        let intent =
            json!({"kind": "intent", "as": &goal[1..], "title": format!("Batch {}", n / 50)});
        let claim = json!({"kind": "claim", "intent": goal, "criterion": true, "text": format!("Batch {} is fair", n / 50), "check": "grep -q fair terms", "inputs": ["terms"]});
        let job = json!({"kind": "job", "as": format!("j{n}"), "title": format!("Invoice {n}"), "intent": goal, "after": after});
        n.is_multiple_of(50).then_some([intent, claim]).into_iter().flatten().chain([job])
    };
    human.put("../plan.json", (0..JOBS).flat_map(record).collect::<Value>().to_string());
    human.text(&["record", "../plan.json"]);
    let mut workers: Vec<_> = machines.iter().map(worker).collect();
    let (mut client, deadline) = (human.mcp(), Instant::now() + Duration::from_mins(15));
    let (mut thaws, mut mishaps) = (BTreeMap::new(), 0);
    while server.got("/pay").len() < JOBS * 9 / 10 || !thaws.is_empty() {
        assert!(Instant::now() < deadline, "{}", machines[0].get("../log"));
        std::thread::sleep(Duration::from_millis(random.u64(50..150)));
        thaws
            .extract_if(.., |_, at| *at < Instant::now())
            .for_each(|(n, _): (usize, _)| workers[n].signal(Signal::CONT));
        let n = random.usize(..8);
        if server.got("/pay").len() < 40 * (mishaps + 1) || mishaps == 44 || thaws.contains_key(&n)
        {
            continue;
        }
        mishaps += 1;
        if mishaps % 15 == 10 {
            database.crash();
            std::thread::sleep(Duration::from_secs(1));
            database.start();
        } else if mishaps % 2 == 0 {
            workers[n].end(Signal::KILL);
            workers[n] = worker(&machines[n]);
        } else {
            workers[n].signal(Signal::STOP);
            thaws.insert(n, Instant::now() + Duration::from_millis(random.u64(1000..9000)));
        }
    }

    // Where a payment was under way, a human looks at the bank's books.
    let paid = || {
        server.got("/pay").iter().map(|request| request.json["for"].to_string()).collect::<Vec<_>>()
    };
    let mut asked = 0;
    while human.column(&["list", "job", "--standing", "done"], "id").len() < JOBS {
        assert!(Instant::now() < deadline, "{}", client.call("brief", json!({})));
        let pending = human.column(&["list", "request", "--standing", "pending"], "title");
        std::thread::sleep(Duration::from_secs(2));
        for title in pending {
            let run = human.json(&["agent", "steps", &title.split_once("(run ").unwrap().1[..8]]);
            for wait in run["waits"].as_array().into_iter().flatten() {
                let option = if paid().contains(&wait["arguments"]["for"].to_string()) {
                    "happened"
                } else {
                    "retry"
                };
                human.decide("approve", wait, &["--option", option]);
                asked += 1;
            }
        }
    }
    assert!(soon(
        || human.column(&["list", "intent", "--standing", "achieved"], "id").len() == JOBS / 50
    ));
    assert!(workers.iter_mut().all(|worker| worker.end(Signal::TERM)));
    assert_eq!(
        (paid().len(), BTreeSet::from_iter(paid()).len(), mishaps >= 40),
        (JOBS, JOBS, true)
    );
    let finishes =
        "SELECT count(*) FROM warrant.transactions WHERE body LIKE '%\"status\": \"done\"%'";
    assert_eq!(database.sql("postgres", finishes), JOBS.to_string());
    let fresh = human.machine();
    fresh.put("terms", "fair");
    let standing = |sandbox: &crate::sandbox::Sandbox| {
        ["intent", "claim", "job"].map(|kind| sandbox.json(&["list", kind]))
    };
    let expected = standing(&fresh);
    assert!(all.iter().all(|stage| standing(stage) == expected));
    assert_eq!(fresh.json(&["check"])["ok"], true);
    println!("{mishaps} mishaps; a human was asked about {asked} payments");
}

#[test]
fn a_worker_checks_the_criteria_that_a_dead_one_left() {
    let (database, server) = (Database::new(), Server::new(payer));
    let all = fleet(&database, &server, 1, 20, json!({}));
    let stage = &all[0];
    stage.put("terms", "fair");
    let [left, unplanned] = ["Left", "Unplanned"].map(|title| {
        let intent = stage.id(&["intent", "add", title]);
        stage.id(&["claim", "add", title, "--for", &intent, "--check", "true", "--input", "terms"]);
        intent
    });
    stage.text(&["job", "done", &stage.id(&["job", "add", "Last", "--for", &left])]);
    one_job(stage);
    let mut other = worker(stage);
    assert!(soon(|| stage.standing(&left) == "achieved"));
    assert!(other.end(Signal::TERM));
    assert_eq!(stage.standing(&unplanned), "active");
}

#[test]
fn a_run_that_one_server_cannot_read_goes_to_one_that_can() {
    let (database, server) = (Database::new(), Server::new(payer));
    let all = fleet(&database, &server, 2, 20, json!({"compliance": {"pii_handling": "encrypt"}}));
    let keyed = |arguments: &[&str]| {
        let mut command = all[0].command(arguments);
        command.env("WARRANT_DATA_KEY", "k".repeat(32));
        command
    };
    let run = succeed(&mut keyed(&["--json", "agent", "run", "a", "--input", "x", "--detach"]))
        .parse::<Value>()
        .unwrap();
    let _blind = Served::start(&all[1], &["--agents"]);
    assert!(soon(|| database
        .sql("postgres", "SELECT count(*) FROM apalis.jobs WHERE attempts > 0")
        == "1"));
    Served::of(&mut keyed(&["serve", "--agents", "--port", "0"]))
        .run_that_is("completed", &run["id"]);
}

#[test]
fn a_waiting_worker_takes_a_reopened_job_and_a_stuck_run_keeps_the_ledger_from_moving() {
    let database = Database::new();
    let server = Server::new(|request| {
        if request.is_chat() && request.number > 4 { http(401, "no") } else { payer(request) }
    });
    let all = fleet(&database, &server, 1, 20, json!({}));
    let (job, mut waiting) = (one_job(&all[0]), worker(&all[0]));
    for _ in 0..2 {
        assert!(soon(|| all[0].standing(&job) == "done"));
        all[0].text(&["job", "reopen", &job]);
    }
    assert!(soon(|| all[0].get("../log").contains("ended: stuck")));
    waiting.end(Signal::TERM);
    assert_has(all[0].failure(&["sync", "--to", "folder"]), "is failed, and would stay behind");
}
