//! Turning intents into jobs.

use serde_json::{Value, json};
use warrant_core::Result;
use warrant_core::model::Standing::{Blocked, Done, Dropped, Ready, Taken};
use warrant_core::ops::{Action, Plan};

use crate::goals::criterion;
use crate::world::{World, assert_has};

/// Returns the id of each record that a plan writes.
fn plan(world: &mut World, plan: Plan) -> Result<Vec<String>> {
    let changes = world.workspace.run(plan)?.outcomes.changes;
    Ok(changes.iter().map(|change| change.receipt.id.to_string()).collect())
}

fn whole(intent: &str, jobs: Value) -> Plan {
    Plan {
        intent: Some(intent.into()),
        jobs: serde_json::from_value(jobs).unwrap(),
        ..Plan::default()
    }
}

#[test]
fn jobs_come_from_unmet_criteria_and_unplanned_leaves_and_only_once() {
    let mut world = World::new();
    let top = world.intent("top");
    let [leaf, planned] =
        ["leaf", "planned"].map(|title| world.goal(title, json!({"parent": top})));
    world.job("by hand", &planned);
    let claim = criterion(&mut world, &top);
    let met = world
        .claim("met", json!({"intent": top, "criterion": true, "check": "true", "inputs": ["b"]}));
    world.put("b", "");
    world.verify(&met);
    let before = world.transactions();
    assert_eq!(plan(&mut world, Plan { dry_run: true, ..Plan::default() }).unwrap().len(), 2);
    assert_eq!((world.transactions(), world.next()), (before, vec!["by hand".into()]));

    let made = plan(&mut world, Plan::default()).unwrap();
    assert_eq!(world.next(), ["by hand", "leaf"]);
    let last = world.show(&made[0]);
    assert_eq!((last.record.standing, &last.fields["meets"]), (Blocked, &json!(claim)));
    assert!(plan(&mut world, Plan::default()).unwrap().is_empty());

    world.put("a", "good");
    world.verify(&claim);
    let own = world.claim("The leaf's own", json!({"intent": leaf, "criterion": true}));
    plan(&mut world, Plan::default()).unwrap();
    assert_eq!([&made[0], &made[1]].map(|job| world.standing(job)), [Dropped; 2]);
    assert_eq!(world.next(), ["by hand", "Meet: The leaf's own"]);
    world.revise(&own, json!({"text": "Reworded"}));
    plan(&mut world, Plan::default()).unwrap();
    assert_eq!(world.next(), ["by hand", "Meet: Reworded"]);
}

#[test]
fn regenerating_keeps_finished_work_and_what_others_hold() {
    let mut world = World::new();
    let goal = world.intent("Ship XML");
    let jobs = ["done", "held", "open"].map(|title| world.job(title, &goal));
    world.act(&jobs[0], Action::Done);
    world.become_("bea");
    world.act(&jobs[1], Action::Take);
    world.become_("cy");
    world.revise(&goal, json!({"title": "Ship CSV"}));
    let new = world.job("new", &goal);
    assert!(plan(&mut world, Plan::default()).unwrap().is_empty());
    plan(&mut world, Plan { regenerate: true, ..Plan::default() }).unwrap();
    assert_eq!(
        [&jobs[0], &jobs[1], &jobs[2], &new].map(|job| world.standing(job)),
        [Done, Taken, Dropped, Ready]
    );
}

#[test]
fn a_whole_plan_is_applied_in_one_call_and_can_be_edited() {
    let mut world = World::new();
    let goal = world.intent("Ship CSV");
    let first = json!([{"title": "parse"}, {"title": "test", "after": "parse", "detail": "Later removed"}, {"title": "tweet", "after": ["test"]}]);
    let before = world.transactions().len();
    let jobs = plan(&mut world, whole(&goal, first.clone())).unwrap();
    assert_eq!((world.transactions().len(), world.next()), (before + 1, vec!["parse".into()]));
    world.act(&jobs[0], Action::Done);
    assert!(plan(&mut world, whole(&goal, first)).unwrap().is_empty());

    let second = json!([{"title": "parse", "detail": "too late"}, {"title": "fuzz"}, {"title": "test", "after": ["fuzz"]}]);
    plan(&mut world, whole(&goal, second)).unwrap();
    assert_eq!(
        jobs.iter().map(|job| world.standing(job)).collect::<Vec<_>>(),
        [Done, Blocked, Dropped]
    );
    assert!(jobs.iter().all(|job| !world.show(job).fields.contains_key("detail")));
    let before = world.transactions();
    for (bad, said) in [
        (json!([{"title": "x"}, {"title": "x"}]), "job 2: an earlier job has the same title"),
        (json!([{"title": "x", "after": ["y"]}]), "job 1: after: no record"),
        (json!([{"title": "x", "after": ["y"]}, {"title": "y"}]), "comes later"),
        (json!([{"detail": "x"}]), "lacks `title`"),
    ] {
        assert_has(plan(&mut world, whole(&goal, bad)).unwrap_err().to_string(), said);
    }
    assert_eq!(world.transactions(), before);
}
