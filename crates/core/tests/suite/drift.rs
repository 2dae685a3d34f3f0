//! Each drift signal: a case that fires, and near ones that do not.

use std::time::Duration;

use serde_json::json;
use warrant_core::ops::{Action, Drift, Touch};

use crate::goals::criterion;
use crate::human::Human;
use crate::world::{World, assert_has};

const DAY: i64 = 24 * 3600;

fn message(world: &mut World) -> String {
    world.run(Drift::default()).warnings.remove(0).message
}

fn finish_jobs(world: &mut World, intent: &str, count: usize) {
    for _ in 0..count {
        let job = world.job("One more", intent);
        world.act(&job, Action::Done);
    }
}

/// Takes a job. The file system's clock ticks more coarsely than the one that dates a lease.
pub fn take(world: &mut World, job: &str) {
    world.act(job, Action::Take);
    std::thread::sleep(Duration::from_millis(25));
}

/// Returns a goal and its criterion, whose check has failed.
pub fn failing(world: &mut World) -> (String, String) {
    let goal = world.intent("Be good");
    let claim = criterion(world, &goal);
    world.put("a", "bad");
    world.verify(&claim);
    (goal, claim)
}

#[test]
fn criteria_unmet_needs_all_work_to_be_finished() {
    let mut world = World::new();
    let (goal, _) = failing(&mut world);
    let jobs = ["one", "two"].map(|title| world.job(title, &goal));
    world.act(&jobs[0], Action::Done);
    assert_eq!(world.drift(), []);
    world.act(&jobs[1], Action::Done);
    assert_eq!(world.drift(), [("criteria_unmet", goal)]);
}

#[test]
fn intent_revised_follows_the_text_that_work_was_made_for_across_branches() {
    let mut world = World::new();
    let goal = world.intent("Ship CSV");
    let (job, claim) = (world.job("Old", &goal), criterion(&mut world, &goal));
    let mut branch = world.fork();
    world.revise(&goal, json!({"title": "ship  csv.", "priority": "high", "scope": ["src"]}));
    assert_eq!(world.drift(), []);
    world.revise(&goal, json!({"title": "Ship TSV"}));
    let new = world.job("New", &goal);
    let unaware = branch.job("Later, on a branch", &goal);
    world.pull(&branch);
    let flagged = |ids: &[&String]| {
        ids.iter().map(|id| ("intent_revised", (*id).clone())).collect::<Vec<_>>()
    };
    assert_eq!(world.drift(), flagged(&[&unaware, &claim, &job]));
    world.revise(&job, json!({}));
    assert_eq!(world.drift(), flagged(&[&unaware, &claim]));
    assert_has(world.section(None, "Drift"), "made for an earlier text");
    world.revise(&goal, json!({"title": "Ship CSV"}));
    assert_eq!(world.drift(), flagged(&[&job, &new]));
}

#[test]
fn intent_dead_is_work_that_came_after_the_end() {
    let mut world = World::new();
    let goal = world.intent("Ship XML");
    let [before, after, held, _untouched] =
        ["a", "b", "c", "d"].map(|title| world.job(title, &goal));
    world.act(&before, Action::Done);
    let mut branch = world.fork();
    world.act(&goal, Action::Drop);
    assert_eq!(world.drift(), []);
    branch.act(&after, Action::Done);
    world.pull(&branch);
    assert_eq!(world.drift(), [("intent_dead", after)]);
    branch.act(&held, Action::Take);
    let new = branch.intent("Ship CSV");
    branch.write(json!({"kind": "link", "from": new, "relation": "supersedes", "to": goal}));
    assert_eq!(branch.drift(), [("intent_dead", held)]);
    assert_has(message(&mut branch), format!("still held, though {goal} was superseded"));
}

#[test]
fn out_of_scope_is_what_changed_outside_it_while_a_job_was_held() {
    let mut world = World::in_git();
    ["src/a.rs", "docs/old.md", "docs/theirs.md", "gone"]
        .iter()
        .for_each(|file| world.put(file, "0"));
    world.put(".gitignore", "target");
    world.git("add -A");
    world.git("commit -qm start");
    world.git("checkout -qb colleague");
    world.put("docs/theirs.md", "1");
    world.git("commit -qam theirs");
    world.git("checkout -q -");
    world.put("docs/old.md", "edited beforehand");
    // Git dates its commits to the second.
    std::thread::sleep(Duration::from_secs(1));
    let top = world.goal("top", json!({"scope": ["src", "**/*.toml", "gone"]}));
    let goal = world.goal("goal", json!({"parent": top, "scope": ["src", "*.toml", "docs"]}));
    let job = world.job("work", &goal);
    take(&mut world, &job);
    ["src/new/b.rs", "crates/x/Cargo.toml", "target/out"]
        .iter()
        .for_each(|file| world.put(file, "1"));
    world.git("merge -q colleague");
    assert_eq!(world.drift(), []);

    world.put("docs/new.md", "1");
    world.git("add docs/new.md");
    world.git("commit -qm docs");
    world.put("src2/c.rs", "1");
    world.remove("gone");
    let files = |world: &mut World| world.run(Drift::default()).warnings.remove(0).files;
    assert_eq!(files(&mut world), ["docs/new.md", "gone", "src2/c.rs"]);
    assert_has(world.section(None, "Drift"), "3 files changed outside");
    world.remove("src2/c.rs");
    assert_has(world.act(&job, Action::Done).note.unwrap(), "docs/new.md, gone");
    let mut clone = world.fork();
    assert_eq!((clone.drift(), files(&mut clone).len()), (vec![("out_of_scope", job)], 2));
    clone.revise(&top, json!({"scope": null}));
    assert_eq!(files(&mut clone), ["gone"]);
}

#[test]
fn out_of_scope_with_no_job_held_is_what_no_goal_may_change() {
    let mut world = World::in_git();
    let [code, _] = ["src", "docs"].map(|folder| world.goal(folder, json!({"scope": [folder]})));
    std::thread::sleep(Duration::from_millis(25));
    world.put("docs/a.md", "1");
    assert_eq!(world.drift(), []);
    world.put("ci.yml", "1");
    assert_eq!(world.drift(), [("out_of_scope", code)]);
    world.intent("Anything");
    assert_eq!(world.drift(), []);
}

#[test]
fn a_trace_tells_whose_change_it_was_and_stays_out_of_the_ledger() {
    let mut world = World::in_git();
    let touch = |world: &mut World| {
        world.run(Touch { paths: vec!["docs/a.md".into(), "/elsewhere".into()] });
    };
    touch(&mut world);
    assert!(world.files(".warrant/local/traces").is_empty());
    let jobs = ["docs", "src"].map(|folder| {
        let goal = world.goal(folder, json!({"scope": [folder]}));
        let job = world.job("work", &goal);
        world.become_(folder);
        take(&mut world, &job);
        job
    });
    world.put("docs/a.md", "1");
    assert_eq!(world.drift(), []);
    let before = world.transactions();
    touch(&mut world);
    assert_eq!(
        (world.drift(), world.transactions()),
        (vec![("out_of_scope", jobs[1].clone())], before)
    );
}

#[test]
fn i7_a_check_that_is_weakened_after_it_failed_is_drift() {
    for (change, said) in [
        (json!({"check": "true"}), Some("`grep -q good a` became `true`")),
        (json!({"check": "grep -q good a || true"}), Some("became")),
        (json!({"check": "grep -q good a && true; true"}), Some("became")),
        (json!({"check": null}), Some("the check was removed")),
        (json!({"criterion": false}), Some("stopped being a criterion")),
        (json!({"inputs": ["b"]}), Some("stopped resting on a")),
        (json!({"check": "grep -q good a && test -s a"}), None),
        (json!({"inputs": ["a", "b"], "condition": "x > 1.0"}), None),
        (json!({"timeout": "1h", "text": "It is really good"}), None),
    ] {
        let mut world = World::new();
        let (_, claim) = failing(&mut world);
        world.revise(&claim, change.clone());
        assert_eq!(
            world.drift(),
            Vec::from_iter(said.map(|_| ("check_weakened", claim))),
            "{change}"
        );
        said.inspect(|said| assert_has(message(&mut world), said));
    }
}

#[test]
fn check_weakened_ends_with_the_old_check_or_a_signature_and_not_with_a_pass() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let (goal, claim) = failing(&mut world);
    world.put("a", "still bad");
    world.revise(&claim, json!({"check": "true"}));
    world.verify(&claim);
    world.act(&goal, Action::Done);
    assert_has(world.section(None, "Drift"), "check_weakened");
    world.revise(&claim, json!({"check": "grep -q good a"}));
    assert!(!world.drift().iter().any(|one| one.0 == "check_weakened"));
    world.revise(&claim, json!({"check": "true"}));
    human.approve(&mut world, &claim);
    assert_eq!(world.drift(), []);

    // A check that was passing may change freely.
    let mut world = World::new();
    let (_, claim) = failing(&mut world);
    world.put("a", "good");
    world.verify(&claim);
    world.revise(&claim, json!({"check": "true"}));
    assert_eq!(world.drift(), []);
}

#[test]
fn a_check_that_is_weakened_in_steps_is_drift_until_its_intent_is_signed() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let (goal, claim) = failing(&mut world);
    for check in ["grep -q good a && true", "true"] {
        world.revise(&claim, json!({"check": check}));
    }
    world.verify(&claim);
    assert_eq!(world.drift(), [("check_weakened", claim)]);
    human.approve(&mut world, &goal);
    assert_eq!(world.drift(), []);
}

#[test]
fn stray_files_outlast_a_release_and_a_job_that_was_never_taken_but_not_a_revert() {
    let mut world = World::in_git();
    world.put("kept", "0");
    world.git("add -A");
    world.git("commit -qm start");
    let goal = world.goal("goal", json!({"scope": ["src"]}));
    let jobs = ["released", "never taken"].map(|title| world.job(title, &goal));
    std::thread::sleep(Duration::from_secs(1));
    take(&mut world, &jobs[0]);
    for (file, content) in [("kept", "1"), ("kept", "0"), ("stray", "1")] {
        world.put(file, content);
        world.git("add -A");
        world.git("commit -qm work");
    }
    world.act(&jobs[0], Action::Release);
    world.put("loose", "1");
    world.act(&jobs[1], Action::Done);
    let strayed = jobs.each_ref().map(|job| world.show(job).fields["strayed"].clone());
    assert_eq!((strayed, world.drift().len()), ([json!(["stray"]), json!(["loose"])], 2));
}

#[test]
fn a_pass_that_only_changed_tests_bought_is_a_weakened_check() {
    for (edits, fires) in
        [(&["tests/want"][..], true), (&["src/got"], false), (&["src/got", "tests/want"], false)]
    {
        let mut world = World::in_git();
        world.put("src/got", "1");
        world.put("tests/want", "2");
        let goal = world.intent("goal");
        let job = world.write(
            json!({"kind": "job", "title": "t", "intent": goal, "check": "cmp src/got tests/want"}),
        );
        assert!(!world.verify(&job).ok);
        let value = if edits.len() == 2 {
            "3"
        } else if fires {
            "1"
        } else {
            "2"
        };
        edits.iter().for_each(|file| world.put(file, value));
        world.act(&job, Action::Done);
        assert_eq!(world.drift(), Vec::from_iter(fires.then_some(("check_weakened", job.clone()))));
        for (got, want) in [("1", "2"), ("2", "2")] {
            world.put("src/got", got);
            world.put("tests/want", want);
            world.verify(&job);
        }
        assert_eq!(world.drift(), [], "the test was put back, and the code mended");
    }
}

#[test]
fn neglected_is_an_important_intent_passed_by_for_lesser_work() {
    let mut world = World::new();
    let (big, small) = (world.goal("big", json!({"priority": "high"})), world.intent("small"));
    let part = world.goal("part", json!({"parent": big}));
    let waiting = world.job("waiting", &part);
    finish_jobs(&mut world, &small, 9);
    assert_eq!(world.drift(), []);
    finish_jobs(&mut world, &small, 1);
    assert_eq!(world.drift(), [("neglected", big.clone())]);
    world.act(&waiting, Action::Take);
    assert_eq!(world.drift(), []);
    world.act(&waiting, Action::Release);
    finish_jobs(&mut world, &part, 1);
    world.wait(30 * DAY);
    assert_eq!(world.drift(), [], "nothing at all was done, so nothing was passed by");
    finish_jobs(&mut world, &small, 1);
    assert_eq!(world.drift(), [("neglected", big.clone())]);
    world.act(&big, Action::Pause);
    assert_eq!(world.drift(), []);
}

#[test]
fn agent_effort_is_work_for_agents_intents_while_the_users_waits() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let own = world.intent("The user's");
    let made = world.goal("The agent's", json!({"parent": own, "source": "agent"}));
    finish_jobs(&mut world, &made, 5);
    assert_eq!(world.drift(), [], "a part of the user's goal, with nothing else to do");
    world.job("What the user asked for", &own);
    assert_eq!(world.drift(), [("agent_effort", made.clone())]);
    let mut signed = world.fork();
    human.approve(&mut signed, &own);
    assert_eq!(signed.drift(), []);
    finish_jobs(&mut world, &own, 5);
    assert_eq!(world.drift(), []);
}

#[test]
fn far_from_signed_is_many_small_steps_or_giving_up() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let goal = world.intent("Import CSV invoices without losing rows");
    human.approve(&mut world, &goal);
    world.revise(&goal, json!({"title": "Import CSV invoices without losing many rows"}));
    assert_eq!(world.drift(), []);
    world.revise(&goal, json!({"title": "Import invoices, skipping many bad lines"}));
    assert_eq!(world.drift(), [("far_from_signed", goal.clone())]);
    assert_has(message(&mut world), "last signed: Import CSV invoices without losing rows");
    human.approve(&mut world, &goal);
    assert_eq!(world.drift(), []);
    world.act(&goal, Action::Drop);
    assert_has(message(&mut world), "has since been abandoned");
}

#[test]
fn abandoning_an_unmet_part_of_a_signed_intent_is_shown_to_its_signer() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let goal = world.intent("Import invoices");
    let part = world.goal("Lose no row", json!({"parent": goal}));
    world.claim("Every row arrives", json!({"intent": part, "criterion": true}));
    let idea = world.goal("Try threads", json!({"parent": goal, "source": "agent"}));
    world.claim("It is faster", json!({"intent": idea, "criterion": true}));
    let mut unsigned = world.fork();
    unsigned.act(&part, Action::Drop);
    assert_eq!(unsigned.drift(), []);
    human.approve(&mut world, &goal);
    world.act(&idea, Action::Drop);
    assert_eq!(world.drift(), []);
    world.act(&part, Action::Drop);
    assert_eq!(world.drift(), [("far_from_signed", part.clone())]);
    assert_has(world.section(None, "Given up"), "Lose no row");
    let report = world.run(warrant_core::ops::ReportIntent { id: goal });
    assert_has(report.progress, "2 sub-intents given up");
    assert_eq!(report.parts.len(), 2);
}

const PARSING: [&str; 4] = [
    "Parse quoted fields: a CSV field in double quotes may hold commas, line breaks and doubled quotes, and the parser must give them back unchanged",
    "Detect the delimiter: sniff whether a CSV file uses commas, semicolons or tabs from its header row, before the parser reads any field",
    "Report bad rows: when a row of the file has too few fields, the parser names its line and column and goes on to the next row",
    "Stream large files: read each CSV row through a fixed buffer, so that the parser's memory does not grow with the file or a long field",
];
const STYLING: [&str; 3] = [
    "Dark theme: give the dashboard a dark colour palette with enough contrast for every button, chart and menu",
    "Phone layout: stack the dashboard's charts in one column on a narrow screen, with the menu behind a button",
    "Animate the sidebar: slide the dashboard menu in and out smoothly, and fade each chart's colour legend on hover",
];

#[test]
fn off_topic_needs_foreign_words_and_enough_of_them() {
    let mut world = World::new();
    let (parser, dashboard) =
        (world.intent("A sound CSV parser"), world.intent("A handsome dashboard"));
    PARSING.iter().for_each(|title| drop(world.job(title, &parser)));
    STYLING[..2].iter().for_each(|title| drop(world.job(title, &dashboard)));
    world.job("Pick colours", &parser);
    assert_eq!(world.drift(), []);
    let stray = world
        .write(json!({"kind": "job", "title": STYLING[2], "intent": parser, "priority": "high"}));
    assert_eq!(world.drift(), [("off_topic", stray.clone())]);
    assert_has(message(&mut world), format!("and more with {dashboard}"));
    assert_has(world.section(None, "Drift"), "off_topic");
    world.revise(&stray, json!({"intent": dashboard}));
    assert_eq!(world.drift(), []);
}

#[test]
fn a_clean_file_is_no_change_whatever_its_line_ends_and_no_filter_runs() {
    let mut world = World::in_git();
    world.goal("goal", json!({"scope": ["src"]}));
    world.put(".gitattributes", "*.md eol=crlf filter=spy");
    ["a.md", "b.md"].iter().for_each(|file| world.put(file, "one\r\ntwo\r\n"));
    world.git("add -A");
    world.git("commit -qm start");
    world.git("config filter.spy.clean >spied");
    world.git("config filter.spy.required true");
    world.put("a.md", "one\r\ntwo\r\n");
    assert_eq!(world.drift(), []);
    world.put("b.md", "one\r\nTWO\r\n");
    assert_eq!(world.run(Drift::default()).warnings[0].files, ["b.md"]);
    assert!(!world.root().join("spied").exists());

    world.workspace.caller.publishes = true;
    assert_eq!(world.drift(), [], "a published page names no file that the ledger does not");
}

#[test]
fn a_record_has_its_own_warning_however_many_others_have_one() {
    let mut world = World::new();
    let goal = world.intent("goal");
    let jobs: Vec<_> = (0..60).map(|n| world.job(&format!("job {n}"), &goal)).collect();
    world.revise(&goal, json!({"title": "another goal"}));
    for job in [&jobs[0], &jobs[59]] {
        assert_eq!(world.workspace.warnings_on(&job.parse().unwrap()).unwrap().len(), 1);
    }
}
