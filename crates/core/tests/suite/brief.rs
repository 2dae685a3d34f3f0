//! What a brief holds, and in which order.

use serde_json::json;
use warrant_core::ops::{Action, Briefing};

use crate::world::{World, assert_has};

fn titles(brief: &Briefing) -> Vec<&str> {
    brief.sections.iter().map(|section| section.title).collect()
}

fn ids(brief: &Briefing, title: &str) -> Vec<String> {
    let section = brief.sections.iter().find(|section| section.title == title);
    section
        .unwrap_or_else(|| panic!("no {title} in {brief:#?}"))
        .items
        .iter()
        .map(|item| item.id.clone())
        .collect()
}

#[test]
fn i2_what_came_after_a_handoff_leads_and_overtakes_it() {
    let mut world = World::new();
    let goal = world.intent("goal");
    let (good, bad) = (
        world.claim("good", json!({"intent": goal})),
        world.claim("bad", json!({"check": "false"})),
    );
    let handoff = json!({"kind": "handoff", "text": "all is well"});
    world.write(handoff.clone());
    assert_eq!(titles(&world.brief(None))[..2], ["Goals", "Handoff"]);

    let result = world.support(&good, "it converged", &[]);
    let failure = world.verify(&bad).id.unwrap().to_string();
    let brief = world.brief(None);
    assert_eq!(
        titles(&brief)[..3],
        ["Since the last handoff", "Goals", "Handoff (overtaken by what came since)"]
    );
    assert_eq!(ids(&brief, "Since the last handoff"), [failure.clone(), result]);
    for n in 0..20 {
        world.support(&good, &format!("more {n}"), &[]);
    }
    assert_eq!(ids(&world.brief(None), "Since the last handoff")[0], failure);
    world.write(handoff);
    assert_eq!(titles(&world.brief(None))[..2], ["Goals", "Handoff"]);
}

#[test]
fn i3_ten_thousand_records_resume_in_one_screen() {
    let mut world = World::new();
    let long = |word: &str, n: usize| format!("{word} {n} {}", "长\"text\u{1b} ".repeat(30));
    let mut entries = vec![json!({"kind": "intent", "title": "The one goal", "as": "goal"})];
    for n in 0..2000 {
        let stance = if n % 50 == 0 { "contradicts" } else { "supports" };
        entries.extend([
            json!({"kind": "job", "title": long("first", n), "intent": "@goal", "as": format!("j{n}")}),
            json!({"kind": "job", "title": long("second", n), "intent": "@goal", "after": [format!("@j{n}")]}),
            json!({"kind": "claim", "text": long("claim", n), "intent": "@goal", "limits": [long("limit", n)], "as": format!("c{n}")}),
            json!({"kind": "evidence", "claim": format!("@c{n}"), "stance": stance, "text": long("found", n)}),
            json!({"kind": "note", "text": long("note", n), "failure": n % 2 == 0}),
        ]);
    }
    let goal = world.write(entries.into());
    let mut theirs = world.fork();
    theirs.write(json!({"id": goal, "detail": "theirs", "why": "w"}));
    world.write(json!({"id": goal, "detail": "ours", "why": "w"}));
    world.pull(&theirs);

    let brief = world.brief(None);
    let json = json!(brief).to_string();
    assert!(json.len() <= 4096, "{}", json.len());
    assert_eq!(ids(&brief, "Goals"), [goal.as_str()]);
    assert_eq!(ids(&brief, "Needs a decision"), [goal.as_str()]);
    assert_has(&json, "limits: limit");
    assert_has(&brief.next_step, "warrant resolve");
    for (title, total) in [
        ("Fallen", 40),
        ("Ready", 2000),
        ("Blocked", 2000),
        ("Stands", 1960),
        ("Failed attempts", 1000),
    ] {
        let section = brief.sections.iter().find(|section| section.title == title).unwrap();
        assert!(
            !section.items.is_empty() && section.items.len() + section.omitted == total,
            "{section:?}"
        );
    }
}

#[test]
fn a_scoped_brief_shows_one_line_and_what_it_rests_on() {
    let mut world = World::new();
    let [ours, other, empty] = ["ours", "other", "empty"].map(|title| world.intent(title));
    let part = world.write(json!({"kind": "intent", "title": "part", "parent": ours}));
    let premise = world.claim("premise", json!({"intent": other}));
    let claim = world.claim("claim", json!({"intent": part, "depends_on": [premise]}));
    world.support(&claim, "yes", &[]);
    let job = world.job("our work", &part);
    world.job("unrelated", &other);

    let brief = world.brief(Some(&ours));
    assert_eq!(ids(&brief, "Goals"), [ours, part]);
    assert_eq!(ids(&brief, "Rests on, outside this scope"), [premise]);
    assert!(!json!(brief).to_string().contains("unrelated"));
    assert_eq!(ids(&world.brief(Some(&job)), "In focus"), [job]);
    assert_has(world.brief(Some(&empty)).totals, "This scope is empty");
}

#[test]
fn the_next_step_follows_the_loop() {
    let mut world = World::new();
    assert_has(world.brief(None).next_step, "warrant intent add");
    let goal = world.intent("goal");
    assert_has(world.brief(None).next_step, format!("warrant job add TITLE --for {goal}"));
    let claim =
        world.claim("made", json!({"intent": goal, "criterion": true, "check": "test -f made"}));
    let job = world.job("make it", &goal);
    assert_has(world.brief(None).next_step, format!("warrant job take {job}"));
    world.act(&job, Action::Take);
    assert_has(world.brief(None).next_step, format!("warrant job done {job}"));
    world.act(&job, Action::Done);
    assert_has(world.brief(None).next_step, "warrant verify");
    world.verify(&claim);
    assert_has(world.brief(None).next_step, format!("warrant why {claim}"));
    world.put("made", "");
    world.verify(&claim);
    assert_has(world.brief(None).next_step, format!("warrant intent close {goal}"));
}

#[test]
fn a_blocked_jobs_brief_leads_to_what_it_waits_for_and_a_void_check_to_its_cause() {
    let mut world = World::new();
    let goal = world.intent("goal");
    let (unrelated, first) = (world.job("unrelated", &goal), world.job("first", &goal));
    let job =
        world.write(json!({"kind": "job", "title": "second", "intent": goal, "after": [first]}));
    let brief = world.brief(Some(&job));
    assert_has(&brief.next_step, format!("warrant job take {first}"));
    assert!(!json!(brief).to_string().contains(&unrelated));

    let mut world = World::new();
    let claim = world.claim("x", json!({"check": "no-such-program"}));
    world.verify(&claim);
    assert_has(world.brief(None).next_step, "its check could not answer");
}
