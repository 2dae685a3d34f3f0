//! Running checks and commands.

use std::time::Duration;

use serde_json::json;
use warrant_core::model::Outcome::{self, Failed, Passed, Void};
use warrant_core::model::Standing::{
    self, Contested, Open, Refuted, Supported, Suspect, Validated,
};
use warrant_core::ops::{Action, Exec, Executed, Verify};

use crate::world::{World, assert_has};

fn exec(
    world: &mut World,
    claim: &str,
    script: &str,
    inputs: &[&str],
    outputs: &[&str],
) -> Executed {
    let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
    let (command, inputs, outputs) = (owned(&["sh", "-c", script]), owned(inputs), owned(outputs));
    world.run(Exec { claim: claim.into(), command, inputs, outputs, ..Exec::default() })
}

#[test]
fn t7_a_check_that_could_not_run_says_nothing() {
    let mut world = World::new();
    world.put("script", "#!/bin/sh");
    for check in
        ["no-such-program", "./script", "kill -9 $$", "sh -c 'kill -9 $$'; exit $?", "sleep 60"]
    {
        let claim = world.claim(check, json!({"check": check, "timeout": 1}));
        world.support(&claim, "yes", &[]);
        let verified = world.verify(&claim);
        assert_eq!(
            (verified.ok, verified.checks[0].outcome, world.standing(&claim)),
            (false, Void, Supported),
            "{check}"
        );
    }
}

#[test]
fn t7_a_job_that_failed_to_start_cannot_count_against_a_claim() {
    let mut world = World::new();
    let claim = world.claim("x", json!({}));
    let run = world.run(Exec {
        claim: claim.clone(),
        command: vec!["no-such-sbatch".into()],
        ..Exec::default()
    });
    assert_eq!((run.outcome, world.standing(&claim)), (Void, Open));
    let entry = json!({"kind": "evidence", "claim": claim, "stance": "contradicts", "text": "t", "runs": [run.run.id]});
    assert_has(world.refusal(entry), "says nothing about the claim");
    world.write(json!({"kind": "result", "subject": claim, "outcome": "void", "text": "the queue was down"}));
    assert_eq!(world.standing(&claim), Open);
}

#[test]
fn no_process_of_a_check_outlives_it() {
    let mut world = World::new();
    let beat = "(trap '' TERM; while :; do echo x >> .warrant/beat; sleep 0.02; done) & sleep 0.1";
    for check in [format!("{beat}; trap '' TERM; sleep 60"), beat.to_owned()] {
        let claim = world.claim("x", json!({"check": check, "timeout": "1s"}));
        world.verify(&claim);
        let beats = || std::fs::metadata(world.root().join(".warrant/beat")).unwrap().len();
        let before = beats();
        std::thread::sleep(Duration::from_millis(200));
        assert_eq!(beats(), before);
    }
}

#[test]
fn output_stays_local_and_bounded() {
    let mut world = World::new();
    let claim = world.claim(
        "x",
        json!({"check": "yes filler | head -c 9000000; echo; echo top$((1+1))secret; false"}),
    );
    let result = world.verify(&claim).id.unwrap();
    assert!(world.show(result.as_str()).output.unwrap().ends_with("top2secret"));
    assert_eq!(world.text_below(".warrant/local/logs").len(), 64 << 10);
    assert!(!world.text_below(".warrant/ledger").contains("top2secret"));
}

#[test]
fn inputs_that_change_while_a_check_runs_void_it() {
    let mut world = World::new();
    for (check, inputs, outcome) in [
        ("echo 2 > a", json!(["a"]), Void),
        ("sleep 0.05; echo 2 > a; echo 1 > a", json!(["a"]), Void),
        ("echo 1 > new", json!([]), Void),
        ("echo 1 > a", json!([]), Passed),
        ("echo 1 > elsewhere", json!(["a"]), Passed),
        ("true", json!(["misspelt"]), Void),
        ("test -f unmade", json!(["unmade"]), Failed),
    ] {
        world.put("a", "1\n");
        let claim = world.claim(check, json!({"check": check, "inputs": inputs}));
        assert_eq!(world.verify(&claim).checks[0].outcome, outcome, "{check}");
    }
}

#[test]
fn a_flaky_check_contests_its_claim_until_a_rerun() {
    for (answers, expected) in [
        ("pp", Validated),
        ("ff", Refuted),
        ("pf", Contested),
        ("fp", Contested),
        ("pfp", Validated),
        ("fpf", Refuted),
        ("pfpf", Contested),
    ] {
        let mut world = World::new();
        world.put("input", "");
        let claim = world.claim("x", json!({"check": "grep -q p weather", "inputs": ["input"]}));
        for answer in answers.chars() {
            world.put("weather", answer.to_string());
            world.verify(&claim);
        }
        assert_eq!(world.standing(&claim), expected, "{answers}");
    }
}

#[test]
fn standing_follows_the_inputs_and_the_check_as_they_are_now() {
    let mut world = World::new();
    let claim = world.claim("x", json!({"check": "grep -q good a", "inputs": ["a"]}));
    let mut after = |content: &str, verify: bool| -> Standing {
        world.put("a", content);
        if verify {
            world.verify(&claim);
        }
        world.standing(&claim)
    };
    assert_eq!(after("bad", true), Refuted);
    assert_eq!(after("good", false), Open);
    assert_eq!(after("good", true), Validated);
    assert_eq!(after("good, and more", false), Suspect);
    assert_eq!(after("bad", false), Refuted);
    assert_eq!(after("good", false), Validated);
    world.write(json!({"id": claim, "check": "grep -q better a", "why": "stricter"}));
    assert_eq!(world.standing(&claim), Open);
    assert_has(world.why(&claim), "its check was revised after");
}

#[test]
fn verify_reruns_what_is_stale_and_gates_on_what_still_fails() {
    let mut world = World::new();
    let claims = ["a", "b"].map(|file| {
        world.put(file, "good");
        world.claim(file, json!({"check": format!("grep -q good {file}"), "inputs": [file]}))
    });
    let verify = |world: &mut World, all| {
        let verified = world.run(Verify { id: None, all });
        (
            verified.ok,
            verified
                .checks
                .iter()
                .map(|check| (check.subject.id.to_string(), check.ran))
                .collect::<Vec<_>>(),
        )
    };
    let both = vec![(claims[0].clone(), true), (claims[1].clone(), true)];
    assert_eq!(verify(&mut world, false), (true, both.clone()));
    assert_eq!(verify(&mut world, false), (true, vec![]));
    let before = world.transactions();
    assert_eq!(verify(&mut world, true), (true, both));
    assert_eq!(world.transactions(), before, "the same answers add nothing");
    world.put("b", "bad");
    assert_eq!(verify(&mut world, false), (false, vec![(claims[1].clone(), true)]));
    assert_eq!(verify(&mut world, false), (false, vec![(claims[1].clone(), false)]));
}

#[test]
fn a_condition_judges_the_printed_json_and_records_only_what_it_used() {
    let mut world = World::new();
    let printed = r#"{"e": -1.5, "n": 3, "fit": {"err": 0.01, "user": "private"}, "xs": [1, 2], "host": "private"}"#;
    let mut judge = |output: &str, condition: &str| -> (Outcome, String) {
        world.put("printed", output);
        let claim = world.claim(condition, json!({"check": "cat printed", "condition": condition}));
        let check = world.verify(&claim).checks.remove(0);
        (check.outcome, json!(world.show(check.id.as_str()).fields.get("values")).to_string())
    };
    for (condition, outcome, values) in [
        ("abs(e + 1.5) < 1e-9", Passed, r#"{"e":-1.5}"#),
        ("math.abs(e) < 1", Failed, r#"{"e":-1.5}"#),
        ("n == 3 && n / 2.0 == 1.5", Passed, r#"{"n":3}"#),
        ("fit.err < 0.1 && xs[1] > 1", Passed, r#"{"fit.err":0.01,"xs[1]":2}"#),
        ("output['fit'].err < 0.1", Passed, r#"{"output[\"fit\"].err":0.01}"#),
        ("xs.all(x, x > 0)", Passed, r#"{"xs":[1,2]}"#),
        ("has(fit.other)", Failed, "null"),
        ("energy < 0", Void, "null"),
        ("e", Void, "null"),
    ] {
        assert_eq!(judge(printed, condition), (outcome, values.into()), "{condition}");
    }
    for output in [
        "step 1\r\n{\r\n \"e\": 1\r\n}\r\ndone in\n3\n",
        "{\"e\": 2}\n{\"e\": 1}",
        "\u{feff}{\"e\": 1}",
    ] {
        assert_eq!(judge(output, "e == 1").0, Passed, "{output:?}");
    }
    for diverged in [
        "{\"e\": NaN}",
        "final: {\"e\": 7}",
        "{\n \"e\": Infinity,\n \"all\": [\n  {\"e\": 1}\n ]\n}",
    ] {
        assert_eq!(judge(&format!("{{\"e\": 1}}\n{diverged}"), "e == 1").0, Void, "{diverged}");
        assert_eq!(judge(&format!("{diverged}\n{{\"e\": 1}}"), "e == 1").0, Passed, "{diverged}");
    }
    let (outcome, values) =
        judge(&format!("{{\"e\": {}{}}}", "[".repeat(120), "]".repeat(120)), "size(e) == 1");
    assert!(outcome == Passed && values.contains("sha256:"), "{values}");
    assert_eq!(judge("1.5", "output < 2").0, Passed);
    assert_eq!(judge("e = 1", "e == 1").0, Void);
    assert!(!world.text_below(".warrant/ledger").contains("private"));
}

#[test]
fn a_run_is_no_evidence_but_evidence_can_rest_on_one() {
    let mut world = World::in_git();
    world.put("scan.sh", "1");
    world.git("add -A");
    world.git("commit -qm first");
    let claim = world.claim("x", json!({}));
    let run = exec(&mut world, &claim, "cp scan.sh out", &["scan.sh"], &["out"]).run.id;
    assert_eq!(world.standing(&claim), Open);
    let code = world.show(run.as_str()).fields["code"].clone();
    assert_eq!((code["commit"].as_str().map(str::len), code.get("diff")), (Some(40), None));

    world.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "runs": [run]}));
    assert_eq!(world.standing(&claim), Supported);
    world.put("scan.sh", "2");
    let rerun = exec(&mut world, &claim, "cp scan.sh out", &["scan.sh"], &["out"]).run.id;
    assert!(world.show(rerun.as_str()).fields["code"]["diff"].is_string());
    assert_eq!(world.standing(&claim), Suspect, "nobody has said what the new output shows");
    world.write(json!({"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "runs": [rerun]}));
    assert_eq!(world.standing(&claim), Supported);
    world.act(rerun.as_str(), Action::Retract);
    assert_eq!(world.standing(&claim), Suspect);

    assert_eq!(exec(&mut world, &claim, "true", &[], &["unmade"]).outcome, Failed);
    assert_eq!(exec(&mut world, &claim, "echo 3 > scan.sh", &["scan.sh"], &[]).outcome, Void);
    assert_eq!(exec(&mut world, &claim, "echo 4 > out", &["."], &["out"]).outcome, Passed);
}

#[test]
fn a_recorded_command_holds_no_absolute_path_or_secret() {
    let mut world = World::new();
    world.workspace.caller.private = vec![("hunter22".into(), "$API_KEY".into())];
    let claim = world.claim("x", json!({}));
    let script = format!(
        ": {}/in.dat --out=/home/ada/x.dat -I/opt/ada/include hunter22 https://example.com/a/b >/dev/null",
        world.root().display()
    );
    let run = exec(&mut world, &claim, &script, &[], &[]).run.id;
    let expected =
        "sh -c ': ./in.dat --out=…/x.dat -I…/include $API_KEY https://example.com/a/b >/dev/null'";
    assert_eq!(world.show(run.as_str()).record.title, expected);
}

#[test]
fn a_confined_caller_runs_nothing() {
    let mut world = World::new();
    let goal = world.intent("g");
    let claim = world.claim("x", json!({"check": "touch ran"}));
    let job =
        world.write(json!({"kind": "job", "title": "j", "intent": goal, "check": "touch ran"}));
    world.workspace.caller.confined = true;
    assert_eq!(world.verify(&claim).command, Some(format!("warrant verify {claim}")));
    assert_has(
        world.try_act(&job, Action::Done).unwrap_err().hint(),
        format!("warrant job done {job}"),
    );
    assert!(
        world
            .workspace
            .run(Exec { claim, command: vec!["touch".into(), "ran".into()], ..Exec::default() })
            .is_err()
    );
    assert!(!world.root().join("ran").exists());
}

#[test]
fn a_failure_stays_in_sight_after_a_rerun_or_an_easier_check() {
    let mut world = World::new();
    world.put("a", "");
    let claim = world.claim("x", json!({"check": "test -f mood", "inputs": ["a"]}));
    let failure = world.verify(&claim).id.unwrap();
    world.put("mood", "");
    world.verify(&claim);
    world.verify(&claim);
    assert_has(world.why(&claim), format!("a rerun overruled {failure}"));
    world.write(json!({"id": claim, "check": "true", "why": "easier"}));
    world.verify(&claim);
    assert_has(world.why(&claim), format!("its check was revised after {failure}"));
}

#[test]
fn json_is_found_among_any_number_of_blank_lines() {
    let mut world = World::new();
    let check =
        r#"yes '' | head -n 1000000; echo '{"id": 9007199254740993}'; yes ' ' | head -n 1000000"#;
    let condition = "id == 9007199254740993 && id != 9007199254740992";
    let claim = world.claim("x", json!({"check": check, "condition": condition}));
    assert!(world.verify(&claim).ok);
}
