//! Acknowledging and handling drift warnings.

use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::Standing::{Dropped, Paused, Pending, Resolved};
use warrant_core::ops::{Action, Drift, Handle, Remedy, ReportIntent};

use crate::drift::{failing, take};
use crate::human::Human;
use crate::world::{World, assert_has};

fn handle(world: &mut World, id: &str, remedy: Remedy, fields: Value) -> Result<String> {
    let (id, why, fields) =
        (id.into(), Some("my reason".into()), serde_json::from_value(fields).unwrap());
    Ok(world.workspace.run(Handle { id, remedy, signal: None, why, fields })?.first.id.to_string())
}

fn weakened(world: &mut World) -> (String, String) {
    let (goal, claim) = failing(world);
    world.revise(&claim, json!({"check": "true"}));
    (goal, claim)
}

#[test]
fn i8_an_acknowledged_warning_stays_quiet_until_its_subject_changes() {
    let mut world = World::new();
    let (goal, claim) = weakened(&mut world);
    assert_has(
        handle(&mut world, &goal, Remedy::Acknowledge, json!({})).unwrap_err().to_string(),
        "no drift warning",
    );
    let note = handle(&mut world, &claim, Remedy::Acknowledge, json!({})).unwrap();
    assert_eq!(handle(&mut world, &claim, Remedy::Acknowledge, json!({})).unwrap(), note);
    world.verify(&claim);
    world.revise(&claim, json!({"timeout": "1h"}));
    assert_eq!((world.drift(), world.fork().drift()), (vec![], vec![]));
    assert!(world.brief(None).sections.iter().all(|section| section.title != "Drift"));
    let all = world.run(Drift { all: true, under: None }).warnings;
    assert_eq!(all[0].answer.as_ref().unwrap().id.as_str(), note);
    world.revise(&claim, json!({"check": "exit 0"}));
    assert_eq!(world.drift(), [("check_weakened", claim)]);
}

#[test]
fn a_warning_put_to_a_human_comes_back_for_good_if_they_reject_it() {
    let mut world = World::new();
    let human = Human::root_of(&mut world);
    let (_, claim) = weakened(&mut world);
    let request = handle(&mut world, &claim, Remedy::RequestUserConfirmation, json!({})).unwrap();
    assert_eq!((world.standing(&request), world.drift()), (Pending, vec![]));
    assert_has(world.section(None, "Needs a decision"), "check_weakened");
    let mut agreed = world.fork();
    human.approve(&mut agreed, &request);
    assert_eq!(agreed.drift(), []);
    human.reject(&mut world, &request);
    world.act(&request, Action::Retract);
    world.revise(&claim, json!({"text": "It is good, reworded"}));
    assert_eq!(world.drift(), [("check_weakened", claim.clone())]);
    for remedy in [Remedy::Acknowledge, Remedy::RequestUserConfirmation] {
        assert_has(
            handle(&mut world, &claim, remedy, json!({})).unwrap_err().to_string(),
            "rejected by",
        );
    }
}

#[test]
fn revise_intent_revises_it_and_cites_the_warning() {
    let mut world = World::in_git();
    let goal = world.goal("Ship it", json!({"scope": ["src"]}));
    let job = world.job("work", &goal);
    take(&mut world, &job);
    world.put("docs/a.md", "1");
    world.workspace.caller.folder = Some(world.root().join("docs"));
    assert_eq!(handle(&mut world, &job, Remedy::ReviseIntent, json!({})).unwrap(), goal);
    assert_eq!(
        (&world.show(&goal).fields["scope"], world.drift()),
        (&json!(["src", "docs/a.md"]), vec![])
    );
    let revision = world.run(ReportIntent { id: goal }).history.pop().unwrap();
    assert_eq!(
        (revision.why.as_deref(), revision.answers[0].standing),
        (Some("my reason"), Resolved)
    );
    assert_has(&revision.answers[0].title, "out_of_scope");

    let mut world = World::new();
    let (goal, claim) = weakened(&mut world);
    assert_has(
        handle(&mut world, &claim, Remedy::ReviseIntent, json!({})).unwrap_err().to_string(),
        "something to change",
    );
    handle(&mut world, &claim, Remedy::ReviseIntent, json!({"title": "Be fair"})).unwrap();
    assert_eq!(world.show(&goal).record.title, "Be fair");
}

#[test]
fn regenerate_jobs_and_pause_execution_do_that() {
    let mut world = World::new();
    let (goal, _) = failing(&mut world);
    let jobs = ["one", "two"].map(|title| world.job(title, &goal));
    world.revise(&goal, json!({"title": "Be better"}));
    handle(&mut world, &jobs[0], Remedy::PauseExecution, json!({})).unwrap();
    assert_eq!((world.standing(&jobs[0]), world.next()), (Paused, vec!["two".into()]));
    handle(&mut world, &jobs[1], Remedy::RegenerateJobs, json!({})).unwrap();
    assert_eq!(jobs.each_ref().map(|job| world.standing(job)), [Dropped; 2]);
    assert_eq!(world.next(), ["Meet: It is good"]);

    let mut world = World::new();
    let (goal, claim) = weakened(&mut world);
    world.job("work", &goal);
    handle(&mut world, &claim, Remedy::PauseExecution, json!({})).unwrap();
    assert_eq!((world.standing(&goal), world.next()), (Paused, vec![]));
}

#[test]
fn an_agent_cannot_acknowledge_its_own_weakened_check() {
    let mut world = World::new();
    let (_, claim) = weakened(&mut world);
    world.workspace.caller.is_agent = true;
    assert_has(
        handle(&mut world, &claim, Remedy::Acknowledge, json!({})).unwrap_err().hint(),
        "request_user_confirmation",
    );
}

#[test]
fn revise_intent_widens_the_scope_that_excludes_the_file() {
    let mut world = World::in_git();
    let top = world.goal("top", json!({"scope": ["src"]}));
    let part = world.goal("part", json!({"parent": top, "scope": ["src/x", "docs"]}));
    let job = world.job("work", &part);
    take(&mut world, &job);
    world.put("docs/a.md", "1");
    assert_has(&world.run(Drift::default()).warnings[0].message, &top);
    assert_eq!(handle(&mut world, &job, Remedy::ReviseIntent, json!({})).unwrap(), top);
    assert_eq!(world.drift(), []);
}
