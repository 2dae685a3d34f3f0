//! Intents, jobs and leases.

use serde_json::json;
use warrant_core::model::Standing::{
    Abandoned, Achieved, Active, Blocked, Done, Dropped, Failed, Paused, Ready, Suspect, Taken,
};
use warrant_core::ops::{Action, CheckHealth, Verify};

use crate::world::{World, assert_has};

/// Returns a goal and its criterion, which holds while the file `a` says "good".
fn goal_with_criterion(world: &mut World) -> (String, String) {
    let goal = world.intent("goal");
    let fields =
        json!({"intent": goal, "criterion": true, "check": "grep -q good a", "inputs": ["a"]});
    (goal, world.claim("a is good", fields))
}

#[test]
fn i1_finished_jobs_do_not_achieve_an_intent() {
    let mut world = World::new();
    let (goal, criterion) = goal_with_criterion(&mut world);
    let job = world.job("work", &goal);
    world.put("a", "bad");
    assert_eq!((world.standing(&goal), world.drift()), (Active, vec![]));
    world.act(&job, Action::Done);
    assert_eq!(world.standing(&goal), Done);
    world.verify(&criterion);
    assert_eq!(
        (world.standing(&goal), world.drift()),
        (Failed, vec![("criteria_unmet", goal.clone())])
    );
    assert_has(world.try_act(&goal, Action::Done).unwrap_err().to_string(), "1 criterion unmet");

    world.put("a", "good");
    world.verify(&criterion);
    assert_eq!((world.standing(&goal), world.drift()), (Achieved, vec![]));
    world.put("a", "good?");
    assert_eq!(world.standing(&goal), Suspect);
}

#[test]
fn closing_fixes_an_achieved_intent_against_edits_but_not_refutations() {
    let mut world = World::new();
    let (goal, criterion) = goal_with_criterion(&mut world);
    let premise = world.claim("premise", json!({}));
    world.write(json!({"id": criterion, "depends_on": [premise], "why": "w"}));
    world.put("a", "good");
    world.verify(&criterion);
    world.act(&goal, Action::Done);

    world.put("a", "bad");
    assert_eq!(world.standing(&goal), Achieved);
    assert!(world.run(Verify::default()).checks.is_empty());
    assert!(world.brief(None).sections.iter().all(|section| section.title != "Fallen"));
    assert_has(world.refusal(json!({"kind": "job", "title": "more", "intent": goal})), "is closed");
    let against = world.contradict(&premise, "no");
    assert_eq!(world.standing(&goal), Suspect);
    world.act(&against, Action::Retract);
    assert_eq!(world.standing(&goal), Achieved);
    world.act(&criterion, Action::Retract);
    assert_eq!(world.standing(&goal), Failed);
}

#[test]
fn next_gives_ready_jobs_by_priority_and_then_age() {
    let mut world = World::new();
    let ids = world.try_write(json!([
        {"kind": "intent", "title": "usual", "as": "usual"},
        {"kind": "intent", "title": "urgent", "priority": "high", "as": "urgent"},
        {"kind": "intent", "title": "later", "after": ["@urgent"], "as": "later"},
        {"kind": "job", "title": "old", "intent": "@usual", "as": "old"},
        {"kind": "job", "title": "young", "intent": "@usual"},
        {"kind": "job", "title": "inherits", "intent": "@urgent"},
        {"kind": "job", "title": "waits", "intent": "@usual", "priority": "critical", "after": ["@old"]},
        {"kind": "job", "title": "gated", "intent": "@later"},
    ])).unwrap().into_iter().map(|receipt| receipt.id.to_string()).collect::<Vec<_>>();
    assert_eq!(world.next(), ["inherits", "old", "young"]);
    assert_eq!([world.standing(&ids[2]), world.standing(&ids[6])], [Blocked, Blocked]);
    for action in [Action::Take, Action::Done] {
        assert_has(
            world.try_act(&ids[6], action).unwrap_err().to_string(),
            format!("waits for {}", ids[3]),
        );
    }
    world.act(&ids[3], Action::Done);
    world.act(&ids[5], Action::Done);
    assert_eq!(world.next(), ["waits", "young"]);
    world.act(&ids[1], Action::Done);
    world.act(&ids[0], Action::Pause);
    assert_eq!((world.next(), world.standing(&ids[4])), (vec!["gated".into()], Paused));
    world.act(&ids[0], Action::Drop);
    assert_eq!(
        [&ids[0], &ids[3], &ids[4]].map(|id| world.standing(id)),
        [Abandoned, Done, Dropped]
    );
    world.act(&ids[0], Action::Reopen);
    assert_eq!(world.standing(&ids[4]), Ready);
}

#[test]
fn a_job_with_a_check_is_done_only_once_that_passes() {
    let mut world = World::new();
    let goal = world.intent("goal");
    let job =
        world.write(json!({"kind": "job", "title": "j", "intent": goal, "check": "test -f made"}));
    world.write(json!({"kind": "result", "subject": job, "outcome": "passed", "text": "trust me"}));
    assert_has(
        world.refusal(json!({"id": job, "status": "done", "why": "w"})),
        "not a field that you can set",
    );
    assert_has(world.try_act(&job, Action::Done).unwrap_err().to_string(), "check failed: exit 1");
    world.put("made", "");
    assert_eq!(world.act(&job, Action::Done).standing, Done);
    world.remove("made");
    assert!(!world.act(&job, Action::Done).written);
}

#[test]
fn a_lease_is_one_holders_until_it_is_released() {
    let mut world = World::in_git();
    let goal = world.intent("goal");
    let job = world.job("work", &goal);
    let before = world.transactions();
    world.become_("one");
    world.act(&job, Action::Take);
    assert_eq!((world.standing(&job), world.next().len()), (Taken, 0));
    assert!(world.try_act(&job, Action::Take).is_err(), "any second take is refused");
    world.wait(400);
    world.act(&job, Action::Renew);
    world.wait(400);
    world.become_("two");
    for action in [Action::Take, Action::Renew, Action::Release, Action::Done] {
        assert_has(world.try_act(&job, action).unwrap_err().to_string(), "held by one");
    }
    world.become_("one");
    world.act(&job, Action::Release);
    assert_eq!((world.next().len(), world.transactions()), (1, before));
}

#[test]
fn i5_a_dead_holders_lease_expires_and_its_late_finish_is_flagged() {
    let mut world = World::in_git();
    let goal = world.intent("goal");
    let (late, prompt) = (world.job("late", &goal), world.job("prompt", &goal));
    world.become_("slow");
    world.act(&late, Action::Take);
    world.act(&prompt, Action::Take);
    world.wait(601);
    assert_eq!(world.next(), ["late", "prompt"]);
    assert_has(world.why(&late), "the lease of slow ran out");

    world.become_("quick");
    world.act(&late, Action::Take);
    world.act(&prompt, Action::Take);
    assert_eq!(world.act(&prompt, Action::Done).note, None);
    world.become_("slow");
    assert_has(world.act(&late, Action::Done).note.unwrap(), "finished late");
    assert_has(world.act(&prompt, Action::Done).note.unwrap(), "finished late");
    assert_eq!(world.drift(), [("late_finish", late)]);
}

#[test]
fn a_wrong_clock_cannot_reorder_history() {
    let mut world = World::new();
    world.write(json!({"kind": "handoff", "text": "first"}));
    world.wait(-400 * 24 * 3600);
    world.write(json!({"kind": "handoff", "text": "second"}));
    assert_eq!(world.fork().brief(None).sections[0].items[0].text, "second");
}

#[test]
fn an_edit_does_not_undo_the_refutation_of_a_closed_intent() {
    let mut world = World::new();
    let (goal, criterion) = goal_with_criterion(&mut world);
    world.put("a", "good");
    world.verify(&criterion);
    world.act(&goal, Action::Done);
    assert_has(
        world.refusal(json!({"id": goal, "title": "a grander goal", "why": "w"})),
        "keeps the title",
    );
    world.put("a", "bad");
    world.verify(&criterion);
    world.put("a", "worse");
    assert_eq!(world.standing(&goal), Suspect);
    world.put("a", "good again");
    assert!(world.run(Verify::default()).ok);
    world.put("a", "anything");
    assert_eq!(world.standing(&goal), Achieved);
}

#[test]
fn a_suspect_intent_with_work_left_is_not_finished() {
    let mut world = World::new();
    let top = world.intent("top");
    let (goal, criterion) = goal_with_criterion(&mut world);
    world.write(json!({"id": goal, "parent": top, "why": "w"}));
    world.job("more", &goal);
    world.contradict(&criterion, "no");
    assert_eq!([world.standing(&goal), world.standing(&top)], [Suspect, Active]);
    assert!(world.try_act(&top, Action::Done).is_err());
}

#[test]
fn settling_a_conflict_does_not_finish_a_job_whose_new_check_never_ran() {
    let mut ours = World::new();
    let goal = ours.intent("goal");
    let job = ours.job("work", &goal);
    let mut theirs = ours.fork();
    ours.act(&job, Action::Done);
    theirs.write(json!({"id": job, "check": "false", "why": "w"}));
    ours.pull(&theirs);
    ours.write(json!({"id": job, "title": "better", "why": "w"}));
    assert_eq!(ours.standing(&job), Ready);
}

#[test]
fn work_that_waits_for_itself_through_intents_is_refused_or_reported() {
    let mut ours = World::new();
    let (x, y) = (ours.intent("x"), ours.intent("y"));
    let b = ours.job("b", &y);
    let mut theirs = ours.fork();
    ours.write(json!({"kind": "job", "title": "a", "intent": x, "after": [b]}));
    let closing = json!({"id": y, "after": [x], "why": "w"});
    assert_has(ours.refusal(closing.clone()), "could only wait for each other");
    theirs.write(closing);
    ours.pull(&theirs);
    assert_eq!(ours.run(CheckHealth::default()).findings[0].code, "deadlock");
}

#[test]
fn only_a_name_holds_a_named_lease_and_work_is_not_retracted() {
    let mut world = World::new();
    let goal = world.intent("goal");
    let job = world.job("work", &goal);
    world.become_("one");
    world.act(&job, Action::Take);
    world.workspace.caller.holder = None;
    for action in [Action::Release, Action::Done, Action::Retract] {
        assert!(world.try_act(&job, action).is_err(), "{action}");
    }
    world.act(&goal, Action::Drop);
    assert_has(world.try_act(&goal, Action::Done).unwrap_err().to_string(), "is abandoned");
}

#[test]
fn the_log_of_an_intent_has_its_newest_jobs_whatever_their_rank() {
    let mut world = World::new();
    let goal = world.intent("goal");
    for (n, priority) in ["high", "low", "high", "high", "low", "high"].into_iter().enumerate() {
        world.write(json!({"kind": "note", "text": format!("note {n}"), "about": goal}));
        world.write(json!({"kind": "job", "title": format!("job {n}"), "intent": goal, "priority": priority}));
    }
    let log = world.run(warrant_core::ops::Log { id: Some(goal), limit: Some(3), own: false });
    let titles: Vec<_> = log.iter().map(|entry| &entry.changes[0].title).collect();
    assert_eq!(titles, ["job 5", "note 5", "job 4"]);
}
