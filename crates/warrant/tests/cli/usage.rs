//! Streams, exit codes and the shapes that scripts depend on.

use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has, succeed};

#[test]
fn exit_codes_tell_refusals_from_bad_usage() {
    let sandbox = Sandbox::new();
    let claim = sandbox.id(&["claim", "add", "x", "--check", "false"]);
    let cases: [(&[&str], i32); 10] = [
        (&["verify"], 1),
        (&["exec", &claim, "--", "false"], 1),
        (&["show", "nothing"], 1),
        (&["list", "clams"], 1),
        (&["brief"], 0),
        (&["drift"], 0),
        (&["search", "zebra"], 0),
        (&["evidence", "add", &claim], 2),
        (&["claim", "add", "--chek"], 2),
        (&["claim", "add", "y", "--scope", "--json"], 2),
    ];
    for (arguments, code) in cases {
        assert_eq!(sandbox.output(arguments).status.code(), Some(code), "{arguments:?}");
    }
    assert_has(sandbox.at("..").failure(&["brief"]), "hint: run `warrant init`");
    let refused = sandbox.output(&["--json", "show", "nothing"]);
    assert!(
        refused.stdout.is_empty()
            && serde_json::from_slice::<Value>(&refused.stderr).unwrap()["hint"].is_string()
    );
}

#[test]
fn a_write_prints_its_id_and_json_has_the_promised_shapes() {
    let sandbox = Sandbox::new();
    let goal = sandbox
        .text(&["intent", "add", "goal", "--risk", "low", "--priority", "high"])
        .trim()
        .to_owned();
    let job = sandbox.id(&["job", "add", "work", "--for", &goal]);
    let claim = sandbox.id(&["claim", "add", "met", "--for", &goal]);
    for (id, kind, standing, title) in [
        (&goal, "intent", "active", "goal"),
        (&job, "job", "ready", "work"),
        (&claim, "claim", "open", "met"),
    ] {
        for shown in [sandbox.json(&["show", id]), sandbox.json(&["list", kind])[0].take()] {
            assert_eq!(
                ["id", "kind", "standing", "title"].map(|key| shown[key].as_str().unwrap()),
                [id, kind, standing, title]
            );
        }
    }
    assert_has(sandbox.failure(&["job", "done", &goal]), "is of kind intent, not job");
    assert_eq!(sandbox.id(&["job", "take", &job]), sandbox.id(&["job", "done", &job]));
    let warning = sandbox.json(&["drift"])[0].take();
    assert_eq!(
        json!([warning["code"], warning["signal"], warning["id"]]),
        json!(["AIIP_DRIFT_WARNING", "criteria_unmet", goal])
    );
    sandbox.id(&["claim", "revise", &claim, "--check", "true", "--scope", "all", "--why", "w"]);
    sandbox.id(&["claim", "revise", &claim, "--clear", "scope", "--why", "w"]);
    assert_eq!(
        sandbox.json(&["show", &claim])["fields"],
        json!({"text": "met", "intent": goal, "criterion": true, "check": "true"})
    );
    assert!(sandbox.id(&["verify", &claim]).starts_with("v-"));
}

#[test]
fn exec_passes_output_on_and_keeps_the_environment_out_of_the_ledger() {
    let sandbox = Sandbox::new();
    let claim = sandbox.id(&["claim", "add", "x"]);
    let run = |json: &[&str]| {
        let mut command = sandbox.command(
            &[
                json,
                &[
                    "exec",
                    &claim,
                    "--supports",
                    "fine",
                    "--",
                    "sh",
                    "-c",
                    "echo $PLAIN",
                    "hunter22",
                ],
            ]
            .concat(),
        );
        succeed(command.env("PLAIN", "printed").env("API_TOKEN", "hunter22"))
    };
    assert_eq!(run(&[]), "printed\n");
    assert_eq!(
        serde_json::from_str::<Value>(&run(&["--json"])).unwrap()["subject_standing"],
        "supported"
    );
    let ledger = sandbox.ledger().into_values().collect::<String>();
    assert!(
        ledger.contains("$API_TOKEN")
            && !ledger.contains("hunter22")
            && !ledger.contains("printed")
    );
}

#[test]
fn an_interrupt_ends_the_check_and_counts_for_nothing() {
    let sandbox = Sandbox::new();
    let claim = sandbox.id(&[
        "claim",
        "add",
        "x",
        "--check",
        "echo $$ > ../new; mv ../new ../pid; exec sleep 600",
    ]);
    let verify =
        sandbox.command(&["verify"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.root.join("../pid").exists() {
        std::thread::sleep(Duration::from_millis(5));
    }
    kill_process(Pid::from_child(&verify), Signal::INT).unwrap();
    assert_has(
        String::from_utf8(verify.wait_with_output().unwrap().stdout).unwrap(),
        "interrupted",
    );
    let check = Pid::from_raw(sandbox.get("../pid").trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(check).is_err());
    assert_eq!(sandbox.standing(&claim), "open");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = Sandbox::new();
    for arguments in [
        &["note", "add", "x"][..],
        &["brief"],
        &["log", "--json"],
        &["export", "warrant", "-"],
        &["completions", "zsh"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = sandbox
            .command(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap();
        assert_eq!(status.code(), Some(0), "{arguments:?}");
    }
}

#[test]
fn colour_is_for_terminals_and_completions_know_nested_options() {
    let sandbox = Sandbox::new();
    assert!(!sandbox.text(&["brief"]).contains('\u{1b}'));
    assert!(succeed(sandbox.command(&["brief"]).env("CLICOLOR_FORCE", "1")).contains('\u{1b}'));
    assert_has(sandbox.text(&["completions", "bash"]), "--depends-on");
}

#[test]
fn record_reads_json_as_editors_save_it() {
    let sandbox = Sandbox::new();
    let note = r#"{"kind": "note", "text": "é"}"#;
    let utf16: Vec<u8> =
        format!("\u{feff}{note}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ids = [
        note.into(),
        format!("\u{feff}[\r\n{note}\r\n]\r\n").into(),
        format!("{note}\n{note}\n").into(),
        utf16,
    ]
    .map(|bytes: Vec<u8>| {
        sandbox.put("in.json", bytes);
        sandbox.id(&["record", "in.json"])
    });
    assert!(ids.iter().all(|id| *id == ids[0]));
    sandbox.put("in.json", format!("[\n{note},\n]"));
    assert_has(sandbox.failure(&["record", "in.json"]), "in.json:3: column 1: trailing comma");
    sandbox.put("in.json", "[".repeat(100_000));
    assert_has(sandbox.failure(&["record", "in.json"]), "recursion limit");
}

#[test]
fn a_folder_of_reading_is_searched_and_updated_in_place() {
    let sandbox = Sandbox::new();
    let filler = "word ".repeat(40_000);
    sandbox.put("books/one/bosons.MD", format!("\u{feff}{filler}\r\nLuttinger liquids\r\n"));
    sandbox.put("books/scan.pdf", [0xff, 0]);
    sandbox.put("books/.hidden/secret.txt", "Luttinger");
    let import = || sandbox.json(&["import", "--background", "books"]);
    assert_eq!([&import()["added"], &import()["skipped"]], [1, 1]);
    assert_eq!(sandbox.column(&["search", "luttinger"], "title"), ["books/one/bosons.MD"]);
    sandbox.put("books/one/bosons.MD", format!("{filler}\nLuttinger liquids\n"));
    assert_eq!(import()["unchanged"], 1);
    sandbox.put("books/one/bosons.MD", "Spinons");
    sandbox.put("books/latin1.txt", [0xe9]);
    assert_has(
        sandbox.failure(&["import", "--background", "books"]),
        "latin1.txt: line 1 is not UTF-8",
    );
    sandbox.put("books/latin1.txt", "é");
    assert_eq!(import()["changed"], 1);
}

#[test]
fn input_that_would_be_misread_or_exhaust_memory_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.put("src/a.rs", "");
    assert_has(sandbox.failure(&["intent", "add", "x", "--scope", "src\\a.rs"]), "backslashes");
    let zeros = format!("[{}0]", "0,".repeat(2_000_000));
    assert_has(sandbox.typing(&zeros, &["record"]).unwrap_err(), "more than 2000000 values");
    let deep = format!("{}1{}", "(".repeat(40), ")".repeat(40));
    let claim = ["claim", "add", "x", "--check", "true", "--condition", &deep];
    assert_has(sandbox.failure(&claim), "nests more than 32 deep");
    assert!(sandbox.ledger().is_empty());
    let commas = format!(r#"{{"kind": "note", "text": "\"{}"}}"#, ",".repeat(100_000));
    sandbox.typing(&commas.repeat(21), &["record"]).unwrap();
}
