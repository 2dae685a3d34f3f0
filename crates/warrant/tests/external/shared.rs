//! A ledger in PostgreSQL: joining, moving, outages and upkeep. The first set of tests runs on one too.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;
use warrant_store::{Config, Store};

use crate::database::{Database, PASSWORD};
use crate::from_top;
use crate::runtime::provided;
use crate::sandbox::{Sandbox, assert_has, succeed};
use crate::scripted::soon;
use crate::served::Served;

fn titles(sandbox: &Sandbox) -> Vec<String> {
    let mut all = sandbox.column(&["list", "intent"], "title");
    all.sort();
    all
}

fn at(sandbox: &Sandbox, store: Option<String>) -> Sandbox {
    let mut other = sandbox.clone();
    other.store = store;
    other
}

#[test]
fn a_clone_joins_by_itself_and_no_password_is_committed_shown_or_sent_astray() {
    let (database, first) = (Database::new(), Sandbox::with(None));
    let url = database.url("warrant", "postgres");
    assert_has(at(&first, Some(url.clone())).failure(&["intent", "add", "Lost"]), "`warrant sync`");
    first.text(&["init", "--store", &url]);
    first.commit();
    assert_has(
        first.get(".warrant/store.toml"),
        format!("url = \"postgres://warrant@127.0.0.1:{}/postgres\"", database.port),
    );
    at(&first, Some(url.clone())).text(&["intent", "add", "Ours"]);
    database.workspace(20).text(&["intent", "add", "Another workspace's"]);

    let clone = first.machine();
    let list = |more: &[(&str, &str)]| {
        clone.command(&["list", "intent"]).envs(more.iter().copied()).output().unwrap()
    };
    assert_has(
        String::from_utf8(list(&[("PGPASSWORD", PASSWORD)]).stderr).unwrap(),
        "password authentication failed",
    );
    assert!(list(&[("PGPASSWORD", PASSWORD), ("PGHOST", "127.0.0.1")]).status.success());
    clone.put("../.pgpass", format!("127.0.0.1:{}:*:warrant:{PASSWORD}\n", database.port));
    fs::set_permissions(clone.root.join("../.pgpass"), fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(titles(&clone), ["Ours"]);
    let config = clone.get(".warrant/store.toml");
    clone.put(".warrant/store.toml", format!("\u{feff}{}", config.replace('\n', "\r\n")));
    assert_eq!(titles(&clone), ["Ours"]);

    let keyed = at(&clone, Some(url.clone()));
    let claim = keyed.id(&["claim", "add", "It connects"]);
    let run = keyed.id(&["exec", &claim, "--", "echo", &url, PASSWORD]);
    assert!(!keyed.text(&["show", &run]).contains(PASSWORD));
    assert_eq!(
        database.sql(
            "postgres",
            &format!("SELECT count(*) FROM warrant.transactions WHERE body LIKE '%{PASSWORD}%'")
        ),
        "0"
    );
    for (bad, said) in [
        (url.replace("4711", "4712"), "password authentication failed"),
        (database.url("warrant", "absent"), "create that database"),
        (database.url("warrant", "template1"), "lacks Warrant's tables"),
        (url.replace("-horse-", "/horse#"), "is not sound"),
        (url.replace("postgres://", "mysql://"), "does not start with postgres://"),
    ] {
        let told = at(&clone, Some(bad)).failure(&["brief"]);
        assert!(told.contains(said) && !told.contains("horse"), "{told}");
    }
    clone.put(".warrant/store.toml", config.replace("warrant@", &format!("warrant:{PASSWORD}@")));
    let told = clone.failure(&["brief"]);
    assert!(told.contains("may have no password") && !told.contains("horse"), "{told}");
    clone.put(".warrant/store.toml", "workspace = \"other\"");
    assert_has(clone.failure(&["intent", "add", "Lost"]), "set WARRANT_STORE");
    assert_has(keyed.failure(&["intent", "add", "Lost"]), "has no workspace other");
    assert!(!first.root.join(".warrant/ledger").read_dir().unwrap().any(|_| true));
}

#[test]
fn tls_is_verified() {
    let url = provided("POSTGRES") + "?sslmode=verify-full";
    let sandbox = Sandbox::with(Some(format!("{url}&sslrootcert={}", provided("CA"))));
    sandbox.text(&["intent", "add", "Sealed"]);
    assert_has(at(&sandbox, Some(url.clone())).failure(&["brief"]), "sslrootcert=FILE");
    let misnamed = format!(
        "{}&hostaddr=127.0.0.1&sslrootcert={}",
        url.replace("@127.0.0.1", "@localhost"),
        provided("CA")
    );
    assert_has(at(&sandbox, Some(misnamed)).failure(&["brief"]), "not valid for name");
}

#[test]
fn a_ledger_moves_there_and_back_with_its_history_and_signatures() {
    let (database, folder) = (Database::new(), Sandbox::with(None));
    let url = Some(database.url("warrant", "postgres"));
    folder.text(&["import", from_top("../shared/data/beads/beads-ui.jsonl").to_str().unwrap()]);
    folder.text(&["key", "create", "--unprotected"]);
    let risky = folder.id(&["intent", "add", "Launch", "--risk", "high"]);
    folder.typing("", &["approve", &risky, "--key", "../.config/warrant/key"]).unwrap();
    let note = folder.id(&["note", "add", "The code is sesame-99 or 12345 or 12345"]);
    folder.text(&["forget", "--text", "12345", "--why", "a secret"]);
    folder.commit();
    let (before, log, branch) = (folder.ledger(), folder.json(&["log"]), folder.machine());
    let (shared, mut running) = (at(&folder, url.clone()), folder.mcp());
    running.call("next", json!({}));
    assert_has(shared.failure(&["init"]), "`warrant sync`");
    assert_eq!(shared.json(&["sync"])["to_database"], before.len());
    assert_has(running.try_call("next", json!({})).unwrap_err(), "has moved");
    folder.commit();

    let other = shared.machine();
    fs::remove_dir_all(other.root.join(".warrant/ledger")).unwrap();
    assert_eq!((other.standing(&risky), other.json(&["log"])), ("active".into(), log));
    assert_eq!(at(&other, url.clone()).ledger(), before);
    other.text(&["intent", "revise", &risky, "--title", "Launch twice", "--why", "more"]);
    other.text(&["forget", &note, "--why", "a secret"]);
    assert_eq!(shared.standing(&risky), "needs_approval");
    let index = fs::read(shared.root.join(".warrant/local/index.db")).unwrap();
    assert!(!String::from_utf8_lossy(&index).contains("sesame"));

    branch.text(&["intent", "add", "From an older branch"]);
    branch.commit();
    shared.git(&format!("pull -q --no-rebase {} main", branch.root.display()));
    assert_has(shared.text(&["check"]), "the database lacks 1 transaction");
    assert_eq!(shared.json(&["sync", "--to", "database"])["to_database"], 1);
    let all = other.ledger();
    assert_eq!(shared.json(&["sync", "--to", "folder"])["store"], "folder");
    assert_eq!((folder.ledger(), &folder.json(&["check"])["ok"]), (all, &json!(true)));
    assert!(folder.ledger().values().all(|text| !text.contains("sesame")));
    assert_has(other.failure(&["note", "add", "Late"]), "has moved from the database");
}

#[test]
fn a_ledger_moves_on_to_another_database_whole() {
    let database = Database::new();
    database.sql("postgres", "CREATE DATABASE next");
    let (old, url) = (database.workspace(20), database.url("warrant", "next"));
    let straggler = old.machine();
    straggler.text(&["intent", "add", "Only in the database"]);
    old.text(&["sync", &url]);
    assert_eq!(titles(&at(&straggler, Some(url))), ["Only in the database"]);
    assert_has(straggler.failure(&["note", "add", "Late"]), "has moved");
}

#[test]
fn rows_that_were_edited_or_deleted_are_named_and_a_folder_mends_an_edit() {
    let database = Database::new();
    let sandbox = database.workspace(20);
    _ = ["One", "Two", "Three"].map(|title| sandbox.id(&["intent", "add", title]));
    sandbox.text(&["sync"]);
    database.sql("postgres", "UPDATE warrant.transactions SET body = replace(body, 'One', 'Won')");
    assert_has(sandbox.failure(&["check"]), "it was edited");
    assert_has(sandbox.text(&["brief"]), "The ledger is damaged");
    sandbox.text(&["sync"]);
    assert_eq!(titles(&sandbox), ["One", "Three", "Two"]);
    database.sql("postgres", "DELETE FROM warrant.transactions WHERE number = 2");
    assert_has(sandbox.failure(&["check"]), "has lost its transactions 2 to 2");
    database.sql("postgres", "UPDATE warrant.transactions SET body = '' WHERE number = 3");
    assert_has(sandbox.machine().failure(&["sync", "--to", "folder"]), "stays in the database");
    sandbox.text(&["sync"]);
    assert_eq!(sandbox.json(&["sync", "--to", "folder"])["lost"], 1);
    sandbox.text(&["sync"]);
    assert_eq!((titles(&sandbox).len(), &sandbox.json(&["check"])["ok"]), (3, &json!(true)));
}

#[test]
fn writers_on_many_machines_see_each_other_at_once_and_make_no_conflict() {
    let database = Database::new();
    let first = database.workspace(20);
    let (intent, reader) =
        (first.id(&["intent", "add", "Shared"]), std::sync::Mutex::new(first.mcp()));
    let job = first.id(&["job", "add", "One job", "--for", &intent]);
    // A commit that dawdles is what a later number would overtake.
    database.sql("postgres", "
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() * 0.01); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON warrant.transactions INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle()");
    let write = |machine: Sandbox, number: usize| {
        let (has_job, mut client) =
            (machine.output(&["job", "take", &job]).status.success(), machine.mcp());
        for turn in 0..20 {
            let word = format!("word{number}x{turn}x");
            client.call("record", json!({"records": [{"kind": "note", "text": word}, {"id": intent, "title": word, "why": "mine"}]}));
            assert_has(reader.lock().unwrap().call("search", json!({"text": word})), &word);
        }
        has_job
    };
    let holders = std::thread::scope(|threads| {
        let all = [0, 1, 2, 3, 4, 5]
            .map(|number| (first.machine(), number))
            .map(|(machine, number)| threads.spawn(move || write(machine, number)));
        all.map(|thread| usize::from(thread.join().unwrap())).iter().sum::<usize>()
    });
    assert_eq!((holders, first.column(&["list", "note"], "id").len()), (1, 120));
    assert!(first.json(&["show", &intent])["conflict"].as_bool() != Some(true));
    assert_eq!(
        database.sql("postgres", "SELECT count(*), max(number) FROM warrant.transactions"),
        "122|122"
    );
    assert_eq!(first.json(&["log", "-n", "200"]), first.machine().json(&["log", "-n", "200"]));
}

#[test]
fn a_file_that_one_machine_lacks_changes_nothing_for_the_others() {
    let database = Database::new();
    let here = database.workspace(20);
    let there = here.machine();
    here.put("data.csv", "1\n");
    let intent = here.id(&["intent", "add", "Have data"]);
    let claim = here.id(&[
        "claim",
        "add",
        "It has a row",
        "--for",
        &intent,
        "--check",
        "grep -q 1 data.csv",
        "--input",
        "data.csv",
    ]);
    here.text(&["verify"]);
    assert_has(there.text(&["why", &claim]), "data.csv: not on this machine");
    assert_eq!(there.standing(&claim), "reported");
    assert_has(there.failure(&["verify", &claim]), "needs data.csv, which is not on this machine");
    here.text(&["job", "add", "Use it", "--for", &intent, "--meets", &claim]);
    assert_has(there.failure(&["work", "--command", "touch ../worked"]), "is not on this machine");
    there.text(&["verify", "--all"]);
    assert!(!there.root.join("../worked").exists());
    assert_eq!([&here, &there].map(|one| one.standing(&claim)), ["validated", "reported"]);

    here.commit();
    assert_eq!(here.machine().standing(&claim), "validated");
    here.git("rm -q data.csv");
    here.commit();
    assert_eq!(here.machine().standing(&claim), here.standing(&claim));
    assert_ne!(here.standing(&claim), "reported");
}

#[test]
fn while_the_database_is_away_writes_fail_and_reads_say_how_old_they_are() {
    let mut database = Database::new();
    let sandbox = database.workspace(20);
    let claim = sandbox.id(&["claim", "add", "Known", "--check", "touch ../ran"]);
    let (served, mut client) = (Served::start(&sandbox, &["--agents"]), sandbox.mcp());
    let probe = |path: &str| {
        served
            .send(&format!("GET {path}"), &[("authorization", ""), ("host", "10.0.0.7")], "")
            .status
    };
    assert_eq!([probe("/healthz"), probe("/readyz")], [200, 200]);
    let note = json!({"records": [{"kind": "note", "text": "New"}]});
    let slow = [
        "exec",
        &claim,
        "--",
        "sh",
        "-c",
        "touch ../began; until [ -e ../go ]; do sleep 0.1; done",
    ];
    let mut slow = crate::database::Process::of(&mut sandbox.command(&slow));
    assert!(soon(|| sandbox.root.join("../began").exists()));

    database.crash();
    sandbox.put("../go", "");
    for write in
        [&["note", "add", "New"][..], &["verify"], &["check"], &["agent", "runs"], &["work"]]
    {
        assert_has(sandbox.failure(write), "cannot reach the database at 127.0.0.1");
    }
    assert!(!sandbox.root.join("../ran").exists());
    let listed = sandbox.output(&["--json", "list", "claim"]);
    assert_has(String::from_utf8(listed.stdout).unwrap(), "Known");
    let api = served.get("/api/list?kind=claim");
    for told in [
        String::from_utf8(listed.stderr).unwrap(),
        sandbox.text(&["brief"]),
        client.call("list", json!({"kind": "claim"})),
        served.get("/jobs").body,
        api.headers["warrant-stale"].clone(),
    ] {
        assert_has(told, "This is the ledger as it was ");
    }
    assert_has(client.try_call("record", note.clone()).unwrap_err(), "nothing was written");
    assert_eq!(served.post("/api/record", &note).status, 503);
    assert!(soon(|| [probe("/healthz"), probe("/readyz")] == [200, 503]));

    database.start();
    assert!(slow.0.wait().unwrap().success());
    assert!(soon(|| probe("/readyz") == 200 && client.try_call("record", note.clone()).is_ok()));
    assert!(!served.get("/api/list?kind=note").headers.contains_key("warrant-stale"));

    database.signal(Signal::STOP);
    let began = Instant::now();
    assert_has(sandbox.failure(&["note", "add", "Frozen"]), "did not answer within 3 s");
    assert!(began.elapsed() < Duration::from_secs(20));
}

#[test]
fn the_schema_is_upgraded_with_its_data_and_a_newer_one_is_refused() {
    let (database, folder) = (Database::new(), Sandbox::with(None));
    let (url, config) = (database.url("warrant", "postgres"), Config::fresh(None).unwrap());
    let store = Store::open(&config, Some(&url)).unwrap();
    store.migrate(1).and_then(|()| store.enter()).unwrap();
    folder.text(&["intent", "add", "Kept"]);
    let (file, text) = folder.ledger().pop_first().unwrap();
    let id = file.strip_prefix(".warrant/ledger").unwrap().with_extension("");
    database.sql("postgres", &format!(
        "INSERT INTO warrant.transactions VALUES ('{}', 1, '{}', $${text}$$); UPDATE warrant.workspaces SET head = 1", store.id(), id.display()));
    let sandbox = at(&Sandbox::with(None), Some(url));
    sandbox.put(Config::FILE, config.text());
    assert_has(sandbox.failure(&["brief"]), "upgrade it with `warrant init`");
    std::thread::scope(|threads| _ = [(); 4].map(|()| threads.spawn(|| sandbox.text(&["init"]))));
    assert_eq!(
        (titles(&sandbox), sandbox.json(&["agent", "runs"])),
        (vec!["Kept".into()], json!([]))
    );

    database.sql("postgres", "UPDATE warrant.migrations SET version = 99 WHERE version = 2");
    for command in [&["init"][..], &["brief"], &["note", "add", "Late"]] {
        assert_has(sandbox.failure(command), "install the latest Warrant");
    }
}

#[test]
fn the_roles_backup_and_restore_of_the_docs_work() {
    let database = Database::new();
    for role in ["owner", "member", "reader"] {
        database.sql("postgres", &format!("CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'"));
    }
    database.sql("postgres", "CREATE DATABASE lab OWNER owner");
    let owner = Sandbox::with(Some(database.url("owner", "lab")));
    let [member, reader] =
        ["member", "reader"].map(|role| at(&owner, Some(database.url(role, "lab"))));
    assert_has(member.failure(&["brief"]), "see the roles");
    let page = fs::read_to_string(from_top("docs/integrations/teams.md")).unwrap();
    database.sql(
        "lab",
        &format!(
            "SET ROLE owner; {}",
            page.split("```").find_map(|block| block.strip_prefix("sql")).unwrap()
        ),
    );
    member.text(&["init"]);
    let intent = member.id(&["intent", "add", "Before"]);
    member.text(&["job", "add", "Do it", "--for", &intent]);
    let stage = crate::scripted::Stage::of(
        member.clone(),
        crate::scripted::Server::new(|_| crate::scripted::says("Done")),
    );
    stage.agent("a", json!({}));
    assert_eq!(member.json(&["work"])["jobs"][0]["outcome"], "done");
    let queued = member.id(&["agent", "run", "a", "--input", "Go", "--detach"]);
    Served::start(&member, &["--agents"]).run_that_is("completed", &json!(queued));
    member.text(&["agent", "remove", &queued]);
    assert_eq!(
        (reader.standing(&intent), &reader.json(&["agent", "runs"])[0]["output"]),
        ("done".into(), &json!("Done"))
    );
    assert_has(reader.failure(&["note", "add", "Mine"]), "permission denied");

    let dump = owner.root.join("../lab.dump");
    succeed(database.program("pg_dump", "lab").args(["--format", "custom", "--file"]).arg(&dump));
    member.text(&["intent", "add", "Lost with the database"]);
    owner.commit();
    database.sql("postgres", "DROP DATABASE lab WITH (FORCE)");
    database.sql("postgres", "CREATE DATABASE lab OWNER owner");
    succeed(database.program("pg_restore", "lab").arg(&dump));
    member.machine().text(&["intent", "add", "After"]);
    assert_eq!(titles(&member), ["After", "Before"]);
    assert_has(member.text(&["brief"]), "has gone back in time");
    succeed(
        member
            .program("sh")
            .args(["-c", "cp -r .warrant/lost/. .warrant/ledger && rm -r .warrant/lost"]),
    );
    member.text(&["sync"]);
    assert_eq!((titles(&member).len(), &member.json(&["check"])["ok"]), (3, &json!(true)));

    assert_eq!(
        member.json(&["forget", "--text", "Do it", "--why", "private"])["runs"][0],
        member.json(&["agent", "runs"])[0]["id"]
    );
    database.sql("lab", "REVOKE ALL ON warrant.leases FROM member");
    member.text(&["note", "add", "No lease is needed"]);
    assert_has(member.failure(&["next"]), "permission denied");
}

#[test]
fn a_clone_does_not_make_a_second_workspace_of_one_ledger() {
    let (database, first) = (Database::new(), Sandbox::with(None));
    let url = database.url("warrant", "postgres");
    first.text(&["intent", "add", "Ours"]);
    first.commit();
    let second = first.machine();
    let id = first.id(&["sync", "--store", &url]);
    assert_has(second.failure(&["sync", "--store", &url]), format!("workspace = \"{id}\""));
    second.put(Config::FILE, format!("workspace = \"{id}\""));
    at(&second, Some(url.clone())).text(&["intent", "add", "Theirs"]);
    assert_eq!(titles(&at(&first, Some(url))), ["Ours", "Theirs"]);
}
