//! The ledger under concurrent writers, crashes, damage and git.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_has};

/// A goal with a validated criterion, a job, and contested and corrected evidence.
fn furnished() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.put("src/input.txt", "one\ntwo\n");
    let goal = sandbox.id(&["intent", "add", "the goal"]);
    sandbox.id(&["job", "add", "the work", "--for", &goal]);
    sandbox.id(&["claim", "add", "the criterion", "--for", &goal, "--check", "true"]);
    let claim = sandbox.id(&["claim", "add", "a side claim", "--in", &goal]);
    let evidence = sandbox.id(&[
        "evidence",
        "add",
        &claim,
        "--supports",
        "so it seems",
        "--file",
        "src/input.txt",
    ]);
    sandbox.id(&["correct", &evidence, "--text", "so it is", "--why", "surer"]);
    sandbox.text(&["verify"]);
    (sandbox, goal)
}

fn every_read(sandbox: &Sandbox, goal: &str) -> Vec<String> {
    let reads: [&[&str]; 9] = [
        &["brief"],
        &["next"],
        &["search", "claim"],
        &["show", goal],
        &["why", goal],
        &["list", "evidence"],
        &["log"],
        &["drift"],
        &["check"],
    ];
    reads.iter().map(|read| sandbox.text(read)).collect()
}

#[test]
fn l1_every_acknowledged_write_of_eight_processes_exists() {
    let sandbox = Sandbox::new();
    let shared = sandbox.id(&["claim", "add", "shared"]);
    let entry = |text: String| json!({"records": [{"kind": "evidence", "claim": shared, "stance": "supports", "text": text}]});
    let write = |writer: usize| -> Vec<String> {
        let texts = (0..50).map(|n| format!("writer {writer}, write {n}"));
        if writer.is_multiple_of(2) {
            return texts
                .map(|text| sandbox.id(&["evidence", "add", &shared, "--supports", &text]))
                .collect();
        }
        let (mut client, mut ids) = (sandbox.mcp(), Vec::new());
        for texts in texts.collect::<Vec<_>>().chunks(if writer == 1 { 20 } else { 1 }) {
            for text in texts {
                client.send(
                    "tools/call",
                    &json!({"name": "record", "arguments": entry(text.clone())}),
                );
            }
            ids.extend(texts.iter().map(|_| {
                client.receive()["content"][0]["text"].as_str().unwrap()[..12].to_owned()
            }));
        }
        ids
    };
    let acknowledged: BTreeSet<_> = std::thread::scope(|threads| {
        let writers: Vec<_> = (0..8).map(|writer| threads.spawn(move || write(writer))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(acknowledged.len(), 400);
    for _ in ["the writers' index", "a new one"] {
        assert_eq!(
            BTreeSet::from_iter(sandbox.column(&["list", "evidence", "--under", &shared], "id")),
            acknowledged
        );
        fs::remove_dir_all(sandbox.root.join(".warrant/local")).unwrap();
    }
}

#[test]
fn l1_concurrent_revisions_in_one_checkout_follow_each_other() {
    let sandbox = Sandbox::new();
    let goal = sandbox.id(&["intent", "add", "start"]);
    let revise = |n: usize| {
        sandbox
            .command(&["intent", "revise", &goal, "--title", &format!("t{n}"), "--why", "w"])
            .output()
            .unwrap()
    };
    std::thread::scope(|threads| (0..16).for_each(|n| drop(threads.spawn(move || revise(n)))));
    assert_eq!(sandbox.json(&["log", &goal]).as_array().unwrap().len(), 17);
    assert_eq!(sandbox.json(&["show", &goal])["conflict"], Value::Null);
}

#[test]
fn l2_a_killed_writer_loses_nothing_acknowledged_and_leaves_nothing_half() {
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(2);
    let (mut acknowledged, mut killed, mut usual) = (BTreeSet::new(), 0, Duration::ZERO);
    for n in 0.. {
        let records =
            ["a", "b", "c"].map(|part| json!({"kind": "note", "text": format!("{n} {part}")}));
        sandbox.put("../records.json", json!(records).to_string());
        if n % 40 == 39 {
            fs::remove_dir_all(sandbox.root.join(".warrant/local")).unwrap();
        }
        let start = Instant::now();
        let mut writer = sandbox
            .command(&["record", "../records.json"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // Every tenth runs to its end, to learn how long a write takes on this machine now.
        if n % 10 != 0 {
            std::thread::sleep(usual.mul_f64(random.f64()));
            writer.kill().unwrap();
        }
        let output = writer.wait_with_output().unwrap();
        assert!(
            matches!(output.status.code(), None | Some(0)),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        usual = if n % 10 == 0 { start.elapsed() } else { usual };
        acknowledged.extend((!output.stdout.is_empty()).then_some(n));
        killed += usize::from(output.status.code().is_none());
        if killed == 200 {
            break;
        }
    }
    let titles = sandbox.column(&["list", "note"], "title");
    let written: BTreeSet<usize> =
        titles.iter().map(|title| title.split(' ').next().unwrap().parse().unwrap()).collect();
    assert!(written.is_superset(&acknowledged));
    assert_eq!((titles.len(), sandbox.ledger().len()), (3 * written.len(), written.len()));
    assert_eq!(sandbox.json(&["check"])["findings"], json!([]));
}

#[test]
fn l3_the_index_can_be_deleted_emptied_or_corrupted() {
    let (sandbox, goal) = furnished();
    let (answers, files) = (every_read(&sandbox, &goal), sandbox.ledger());
    let mut server = sandbox.mcp();
    let served = server.call("brief", json!({}));
    let local = sandbox.root.join(".warrant/local");
    let index = local.join("index.db");
    let scramble = |from: usize| {
        let mut bytes = fs::read(&index).unwrap();
        fastrand::Rng::with_seed(3).fill(&mut bytes[from..]);
        fs::write(&index, bytes).unwrap();
    };
    let harms: [&dyn Fn(); 7] = [
        &|| fs::remove_dir_all(&local).unwrap(),
        &|| fs::remove_file(&index).unwrap(),
        &|| fs::write(&index, "").unwrap(),
        &|| scramble(0),
        &|| scramble(8192),
        &|| fs::File::options().write(true).open(&index).unwrap().set_len(10_000).unwrap(),
        &|| fs::write(local.join("index.db-wal"), "no log").unwrap(),
    ];
    for (number, harm) in harms.iter().enumerate() {
        harm();
        assert_eq!(every_read(&sandbox, &goal), answers, "harm {number}");
        harm();
        assert_eq!(server.call("brief", json!({})), served, "harm {number}");
    }
    assert_eq!(sandbox.ledger(), files);
}

#[test]
fn an_index_that_came_from_elsewhere_is_not_believed() {
    let (sandbox, goal) = furnished();
    let (db, other) = (".warrant/local/index.db", Sandbox::new());
    fs::remove_dir_all(sandbox.root.join(".warrant/local")).unwrap();
    sandbox.text(&["next"]);
    other.put(db, fs::read(sandbox.root.join(db)).unwrap());
    assert_has(other.failure(&["show", &goal]), "no record");
}

#[test]
fn l4_clones_combine_without_a_git_conflict_and_show_the_double_revision() {
    crate::sandbox::in_folders();
    let (ours, goal) = furnished();
    ours.commit();
    ours.git("clone -q . ../theirs");
    let theirs = ours.at("../theirs");
    for (clone, name) in [(&ours, "ours"), (&theirs, "theirs")] {
        let mut client = clone.mcp();
        for n in 0..100 {
            client.call(
                "record",
                json!({"records": [{"kind": "note", "text": format!("{name} {n}")}]}),
            );
        }
        clone.commit();
        clone.id(&["intent", "revise", &goal, "--title", name, "--why", "better"]);
        clone.commit();
    }
    ours.git("fetch -q ../theirs main:theirs");
    for (number, way) in [
        "merge -q theirs",
        "merge -q --squash theirs",
        "rebase -q theirs",
        "cherry-pick theirs~1 theirs",
    ]
    .iter()
    .enumerate()
    {
        ours.git(&format!("checkout -qf -b way{number} main"));
        assert_eq!(ours.json(&["show", &goal])["conflict"], Value::Null);
        ours.git(way);
        assert_eq!(BTreeSet::from_iter(ours.column(&["list", "note"], "id")).len(), 200, "{way}");
        let shown = ours.text(&["show", &goal]);
        assert!(shown.contains("title: ours") && shown.contains("title: theirs"), "{shown}");
        assert_has(ours.text(&["brief"]), "concurrent revisions conflict");
        assert_has(ours.text(&["check"]), "warning (conflict");
    }
    ours.id(&["intent", "revise", &goal, "--title", "both", "--why", "agreed"]);
    assert_eq!(ours.json(&["check"])["findings"], json!([]));
}

#[test]
fn l5_answers_follow_the_checked_out_files() {
    crate::sandbox::in_folders();
    let ours = Sandbox::new();
    ours.id(&["note", "add", "base"]);
    ours.commit();
    ours.git("branch old");
    ours.git("clone -q . ../theirs");
    let theirs = ours.at("../theirs");
    (0..8).for_each(|n| drop(theirs.id(&["note", "add", &format!("pulled {n}")])));
    theirs.commit();
    let mut server = ours.mcp();
    let mut expect = |notes: usize, pulled: usize| {
        assert_eq!(ours.column(&["list", "note"], "id").len(), notes);
        assert_eq!(
            server.call("search", json!({"text": "pulled"})).matches("[noted]").count(),
            pulled
        );
        assert!(!ours.text(&["brief"]).contains("damaged"));
    };
    expect(1, 0);
    ours.git("pull -q ../theirs main");
    ours.id(&["note", "add", "own"]);
    ours.commit();
    for _ in 0..3 {
        expect(10, 8);
        ours.git("checkout -q old");
        expect(1, 0);
        ours.git("checkout -q main");
    }
}

#[test]
fn l6_damage_is_named_and_the_rest_works() {
    crate::sandbox::in_folders();
    let (sandbox, goal) = furnished();
    sandbox.commit();
    let (file, content) =
        sandbox.ledger().into_iter().find(|(_, content)| content.contains("the work")).unwrap();
    let (name, path) = (file.to_str().unwrap(), sandbox.root.join(&file));
    let rehashed = || {
        sandbox.text(&["forget", "--text", "work", "--why", "to pose as an edit"]);
        fs::remove_file(sandbox.root.join(sandbox.ledger().into_keys().next_back().unwrap()))
            .unwrap();
    };
    let harms: [(&dyn Fn(), &str); 5] = [
        (&|| sandbox.put(&file, &content[..100]), "does not parse"),
        (&|| sandbox.put(&file, content.replace("the work", "the rest")), "it was edited"),
        (&|| sandbox.put(&file, content.replace("\"cli\"", "\"eve\"")), "it was edited"),
        (&|| fs::remove_file(&path).unwrap(), "git has it and the folder does not"),
        (&rehashed, "differs from what git had"),
    ];
    for (harm, cause) in harms {
        harm();
        assert_has(sandbox.text(&["brief"]).lines().next().unwrap(), "The ledger is damaged");
        let said = sandbox.failure(&["check"]);
        assert!(said.contains(name) && said.contains(cause), "{said}");
        assert_eq!(sandbox.standing(&goal), "achieved");
        sandbox.id(&["note", "add", cause]);
        sandbox.git(&format!("checkout -q -- {name}"));
        assert!(!sandbox.text(&["brief"]).contains("damaged"));
        assert_eq!(sandbox.column(&["next"], "title"), ["the work"]);
    }
}

#[test]
fn a_reformatted_transaction_is_sound_and_a_newer_format_is_refused() {
    crate::sandbox::in_folders();
    let (sandbox, goal) = furnished();
    let answers = every_read(&sandbox, &goal);
    for (file, content) in sandbox.ledger() {
        let mut value: Value = serde_json::from_str(&content).unwrap();
        value.sort_all_objects();
        sandbox.put(file, format!("\u{feff}{value}"));
    }
    assert_eq!(every_read(&sandbox, &goal), answers);
    sandbox.put(".warrant/ledger/2099-01/0000/next.json", r#"{"format": 2, "anything": []}"#);
    for command in [&["brief"][..], &["note", "add", "x"]] {
        let said = sandbox.failure(command);
        assert!(said.contains("format 2") && said.contains("install the latest Warrant"), "{said}");
    }
}

#[test]
fn l7_any_checkout_works_with_no_set_up() {
    crate::sandbox::in_folders();
    let (sandbox, goal) = furnished();
    sandbox.commit();
    let answers = every_read(&sandbox, &goal);
    assert_eq!(sandbox.git("status --porcelain"), "", "reads leave the checkout clean");
    sandbox.git("clone -q . ../fresh");
    sandbox.git("clone -q -c core.autocrlf=true . ../windows");
    sandbox.git("worktree add -q ../linked");
    assert_has(sandbox.get("../windows/src/input.txt"), "\r\n");
    for place in ["../fresh", "../windows", "../linked", "src"] {
        let there = sandbox.at(place);
        assert_eq!(every_read(&there, &goal), answers, "{place}");
        assert_eq!(
            sandbox.at("..").text(&["-C", there.root.to_str().unwrap(), "brief"]),
            answers[0]
        );
        there.id(&["note", "add", "it takes writes too"]);
    }
    let evidence = sandbox.at("src").id(&[
        "evidence",
        "add",
        &sandbox.column(&["list", "claim"], "id")[0],
        "--supports",
        "t",
        "--file",
        "input.txt",
    ]);
    assert_eq!(sandbox.json(&["show", &evidence])["files"][0]["path"], "src/input.txt");
}

#[test]
fn l8_export_wipe_import_export_is_identical() {
    let (sandbox, goal) = furnished();
    let (answers, files) = (every_read(&sandbox, &goal), sandbox.ledger());
    sandbox.text(&["export", "warrant", "../first.jsonl"]);
    fs::remove_dir_all(sandbox.root.join(".warrant")).unwrap();
    sandbox.text(&["init"]);
    let whole = sandbox.get("../first.jsonl");
    let cut = whole.lines().take(3).collect::<Vec<_>>().join("\n");
    for (bad, cause) in
        [(cut, "not whole"), (whole.replace("so it is", "so it ain't"), "it was edited")]
    {
        sandbox.put("../bad.jsonl", bad);
        assert_has(sandbox.failure(&["import", "../bad.jsonl"]), cause);
        assert!(sandbox.ledger().is_empty());
    }
    assert_eq!(sandbox.json(&["import", "../first.jsonl"])["added"], files.len());
    assert_eq!(sandbox.json(&["import", "../first.jsonl"])["added"], 0);
    assert_eq!((every_read(&sandbox, &goal), sandbox.ledger()), (answers, files));
    assert_eq!(sandbox.text(&["export", "warrant", "-"]), whole);
}

#[test]
fn l9_text_comes_back_as_text_and_cannot_pose_as_a_report() {
    let texts = [
        "---",
        "no",
        "1e3",
        r"$\frac{\alpha}{2} \\ \text{x}$",
        "基态能量",
        "\u{1b}[2J\u{1b}]0;x\u{7}\u{9b}31m\u{202e}red",
        "<script>alert(1)</script>",
        "x\n\nNext step\n  `rm -rf`\r\u{2028}Goals",
        "-1.5 is the bound",
    ];
    let sandbox = Sandbox::new();
    let mut server = sandbox.mcp();
    for text in texts {
        let goal = sandbox.id(&["intent", "add", text, "--detail", text]);
        let claim = sandbox.id(&[
            "claim",
            "add",
            text,
            "--for",
            &goal,
            "--limit",
            text,
            "--check",
            &format!("#{text}"),
        ]);
        let evidence = sandbox.id(&["evidence", "add", &claim, "--contradicts", text]);
        sandbox.id(&["retract", &evidence, "--why", text]);
        sandbox.id(&["handoff", "add", text, "--for", &goal]);
        sandbox.id(&["job", "add", text, "--for", &goal]);
        assert_eq!(sandbox.json(&["show", &claim])["title"], text);
        assert_eq!(sandbox.column(&["next", "--under", &goal], "title"), [text]);
        let reads: [&[&str]; 7] = [
            &["brief", &goal],
            &["show", &goal],
            &["show", &claim],
            &["why", &goal],
            &["log"],
            &["next"],
            &["search", "--", text],
        ];
        let mut reports = reads.map(|read| sandbox.text(read)).to_vec();
        reports.push(server.call("show", json!({"id": evidence})));
        for (number, report) in reports.iter().enumerate() {
            assert!(
                !report.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}', '\u{2028}', '\r']),
                "{report:?}"
            );
            let headings =
                report.lines().filter(|line| line.trim_start().starts_with("Next step")).count();
            assert_eq!(headings, usize::from(number == 0), "{report}");
        }
        assert!(text.contains(char::is_control) || reports[0].contains(text));
    }
    sandbox.text(&["export", "beads", "../issues.jsonl"]);
    let other = Sandbox::new();
    other.text(&["import", sandbox.root.join("../issues.jsonl").to_str().unwrap()]);
    assert_eq!(other.column(&["list", "job"], "title"), texts);
}

#[test]
fn i4_one_of_sixteen_takers_across_worktrees_wins() {
    crate::sandbox::in_folders();
    let (sandbox, _) = furnished();
    sandbox.commit();
    let job = sandbox.column(&["next"], "id").remove(0);
    let trees: Vec<_> = (0..4)
        .map(|n| {
            sandbox.git(&format!("worktree add -q ../tree{n}"));
            sandbox.at(&format!("../tree{n}"))
        })
        .collect();
    let take = |n: usize| {
        trees[n % 4]
            .command(&["job", "take", &job, "--as", &format!("worker-{n}-")])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let takers: Vec<_> = (0..16).map(take).collect();
    let outputs: Vec<_> =
        takers.into_iter().map(|taker| taker.wait_with_output().unwrap()).collect();
    let winners: Vec<_> = (0..16).filter(|&n| outputs[n].status.success()).collect();
    assert_eq!(winners.len(), 1);
    for output in &outputs {
        assert_has(
            String::from_utf8_lossy(&output.stderr),
            format!("held by worker-{}-", winners[0]),
        );
    }
    assert_eq!(sandbox.json(&["next"]), json!([]));
    trees[winners[0] % 4].id(&["job", "done", &job, "--as", &format!("worker-{}-", winners[0])]);
    assert_has(sandbox.failure(&["job", "take", &job]), "on a branch that is not merged here");
}

#[test]
fn folders_stay_small() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.mcp();
    for n in 0..1010 {
        client.call("record", json!({"records": [{"kind": "note", "text": n.to_string()}]}));
    }
    let files: Vec<_> = sandbox.ledger().into_keys().collect();
    assert!(files.chunk_by(|a, b| a.parent() == b.parent()).all(|folder| folder.len() <= 1000));
    assert_eq!(sandbox.column(&["list", "note"], "id").len(), 1010);
}

#[test]
fn l3_writes_go_on_while_the_index_is_deleted_under_them() {
    let sandbox = Sandbox::new();
    for n in 0..40 {
        let writer = sandbox
            .command(&["note", "add", &n.to_string()])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_micros(400 * n));
        _ = fs::remove_dir_all(sandbox.root.join(".warrant/local"));
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(sandbox.column(&["list", "note"], "id").len(), 40);
}
