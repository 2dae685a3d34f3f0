//! Erasing text.

use serde_json::json;
use warrant_core::model::{Outcome, Standing};
use warrant_core::ops::{CheckHealth, FORGOTTEN, Forget, Search};

use crate::world::{World, assert_has};

const SECRET: &str = "tok\"en-x9y8z7";

#[test]
fn forgotten_text_leaves_every_file_here_and_in_a_clone_that_pulls() {
    let mut world = World::in_git();
    let claim = world.claim("x", json!({"check": format!("echo '{SECRET}'")}));
    world.verify(&claim);
    let note = world.write(json!({"kind": "note", "text": format!("use {SECRET} here")}));
    world.write(json!({"id": note, "text": "gone", "why": format!("it held {SECRET}")}));
    let mut theirs = world.fork();
    let search = || Search { text: "x9y8z7".into(), ..Search::default() };
    assert_eq!((world.run(search()).hits.len(), theirs.run(search()).hits.len()), (1, 1));

    let forgotten =
        world.run(Forget { id: None, text: Some(SECRET.into()), why: "a token".into() });
    assert_eq!((forgotten.records.len(), forgotten.files.len(), forgotten.in_git), (2, 4, false));
    world.transactions().iter().for_each(|file| theirs.copy_from(&world, file));
    for clone in [&mut world, &mut theirs] {
        assert!(clone.run(search()).hits.is_empty());
        assert!(clone.run(CheckHealth::default()).findings.is_empty());
        assert!(!clone.text_below(".warrant").contains("x9y8z7"));
        assert_has(clone.text_below(".warrant/ledger"), format!("use {FORGOTTEN} here"));
    }
}

#[test]
fn forgetting_a_record_keeps_its_effect_and_says_what_git_holds() {
    crate::world::in_folders();
    let mut world = World::in_git();
    let claim = world.claim("x", json!({}));
    let against = world.contradict(&claim, "Jo at home says no");
    world.git("add -A");
    world.git("commit -qm first");
    assert!(
        world.run(Forget { id: Some(against.clone()), text: None, why: "a name".into() }).in_git
    );
    assert_eq!(
        (&*world.show(&against).record.title, world.standing(&claim)),
        (FORGOTTEN, Standing::Contested)
    );
    assert!(world.run(CheckHealth::default()).ok);
}

#[test]
fn branches_that_forget_different_records_of_one_transaction_merge() {
    crate::world::in_folders();
    let mut world = World::in_git();
    let notes = world.try_write(json!([{"kind": "note", "text": "first secret"}, {"kind": "note", "text": "second secret"}])).unwrap();
    world.git("add -A");
    world.git("commit -qm base");
    world.git("tag base");
    for (branch, note) in ["one", "two"].iter().zip(notes) {
        world.git(&format!("checkout -qb {branch} base"));
        world.run(Forget { id: Some(note.id.to_string()), text: None, why: "w".into() });
        world.git("add -A");
        world.git("commit -qm forget");
    }
    world.git("merge -q one");
    assert!(world.run(CheckHealth::default()).ok);
    assert!(!world.text_below(".warrant").contains("secret"));
}

#[test]
fn a_lost_transaction_can_be_given_up() {
    crate::world::in_folders();
    let mut world = World::in_git();
    world.intent("kept");
    world.intent("lost");
    world.git("add -A");
    world.git("commit -qm first");
    let file = world.transactions()[1].display().to_string();
    world.git(&format!("rm -q {file}"));
    world.git("commit -qm second");
    assert_eq!(world.run(CheckHealth::default()).findings[0].subject, file);
    world.run(Forget { id: Some(file), text: None, why: "reverted on purpose".into() });
    assert!(world.run(CheckHealth::default()).ok && world.brief(None).alerts.is_empty());
}

#[test]
fn forgetting_part_of_a_check_changes_no_standing_and_that_check_never_runs() {
    let mut world = World::new();
    world.put("out", "forgotten");
    let claim = world.claim("x", json!({"check": "grep -q s3cr3t out"}));
    world.verify(&claim);
    world.run(Forget { id: None, text: Some("s3cr3t".into()), why: "w".into() });
    assert_eq!(world.standing(&claim), Standing::Refuted);
    assert_eq!(world.verify(&claim).checks[0].outcome, Outcome::Void);
}

#[test]
fn forget_sweeps_drafts_and_names_what_it_could_not_reach() {
    crate::world::in_folders();
    let mut world = World::in_git();
    let note = world.write(json!({"kind": "note", "text": "ask Jane Doe"}));
    world.write(json!({"kind": "note", "text": "JANE DOE knows"}));
    world.git("add -A");
    world.put(".warrant/local/.draft-left", "Jane Doe");
    let forgotten = world.run(Forget { id: None, text: Some("Jane Doe".into()), why: "w".into() });
    assert_eq!(forgotten.remaining, [world.transactions()[1].display().to_string()]);
    assert!(!world.text_below(".warrant").contains("Jane Doe"));
    world.git("checkout -- .warrant");
    assert_has(
        &world.run(CheckHealth::default()).findings[0].message,
        format!("is back in {note}"),
    );
}

#[test]
fn text_that_only_a_kept_file_has_is_forgotten_too() {
    let mut world = World::new();
    world.put(".warrant/kept/aitp/store/notes.md", format!("It is {SECRET}."));
    let forgotten = world.run(Forget { text: Some(SECRET.into()), why: "w".into(), id: None });
    assert_eq!((forgotten.files.len(), forgotten.remaining.len()), (1, 0));
    assert_eq!(world.text_below(".warrant/kept"), format!("It is {FORGOTTEN}."));
}
