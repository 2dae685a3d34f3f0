//! Bad input, limits, retries and very deep graphs.

use serde_json::{Value, json};
use warrant_core::model::Standing;
use warrant_core::ops::{Action, Show};

use crate::world::{World, assert_has};

#[test]
fn bad_input_names_the_field_the_cause_and_the_fix() {
    let mut world = World::new();
    let goal = world.intent("goal");
    let claim = |field: &str, value: Value| json!({"kind": "claim", "text": "x", "check": "true", field: value});
    for (entry, said) in [
        (json!({"kind": "clam"}), "`clam` is not a kind of record | did you mean `claim`?"),
        (json!({"text": "x"}), "neither `kind` nor `id`"),
        (json!({"kind": "job", "title": "x"}), "this job lacks `intent` | give `intent`."),
        (json!({"id": goal, "title": "x"}), "a revision needs a reason"),
        (json!({"id": goal, "title": null, "why": "w"}), "this intent lacks `title`"),
        (json!([]), "give 1 to 100000"),
        (
            json!([{"kind": "note", "text": "fine"}, {"kind": "note", "text": " "}]),
            "record 2: text: it is empty",
        ),
        (claim("depends", json!([])), "did you mean `depends_on`?"),
        (claim("text", json!(1e3)), "text: 1000.0 is not text"),
        (claim("text", "x".repeat((1 << 20) + 1).into()), "the limit is 1048576"),
        (claim("limits", vec!["x"; 10_001].into()), "the limit is 10000"),
        (claim("criterion", json!("yes")), "criterion: it is not a boolean"),
        (claim("criterion", json!(true)), "a criterion needs an intent"),
        (claim("timeout", json!("soon")), "timeout: `soon` is not a time"),
        (claim("timeout", json!(0)), "timeout: `0` is not a time"),
        (claim("check", json!("a\0b")), "holds no NUL"),
        (claim("condition", json!("a <")), "condition: it does not parse"),
        (
            claim("condition", format!("{}a{}", "(".repeat(900), ")".repeat(900)).into()),
            "it does not parse",
        ),
        (claim("cites", json!(["none.tex"])), "cites: none.tex does not exist"),
        (claim("depends_on", json!(["@later"])), "`@later` names no record yet"),
        (claim("depends_on", json!([goal])), "is of kind intent, not claim"),
    ] {
        assert_has(world.refusal(entry), said);
    }
    world.write(claim("text", "x".repeat(1 << 20).into()));
}

#[test]
fn the_longest_conditions_do_not_overflow_the_stack() {
    let mut world = World::new();
    for condition in [
        format!("{}1 > 0", "1+".repeat(990)),
        format!("output{} > 0", ".a".repeat(990)),
        format!("{}true", "!".repeat(1990)),
    ] {
        let entry =
            json!({"kind": "claim", "text": "x", "check": "echo {}", "condition": condition});
        match world.try_write(entry) {
            Ok(written) => assert_eq!(world.verify(written[0].id.as_str()).checks.len(), 1),
            Err(error) => assert_has(error.to_string(), "does not parse"),
        }
    }
}

#[test]
fn cycles_are_refused() {
    let mut world = World::new();
    let ids: Vec<_> = world
        .try_write(json!([
            {"kind": "intent", "title": "top", "as": "top"},
            {"kind": "intent", "title": "below", "parent": "@top", "as": "below"},
            {"kind": "job", "title": "a", "intent": "@below", "as": "a"},
            {"kind": "job", "title": "b", "intent": "@below", "after": ["@a"]},
            {"kind": "claim", "text": "c", "as": "c"},
            {"kind": "claim", "text": "d", "depends_on": ["@c"]},
        ]))
        .unwrap()
        .into_iter()
        .map(|receipt| receipt.id)
        .collect();
    for (from, field, to, said) in [
        (0, "parent", 1, "cycle"),
        (0, "parent", 0, "cycle"),
        (2, "after", 3, "cycle"),
        (4, "depends_on", 5, "cycle"),
        (4, "depends_on", 4, "cycle"),
        (2, "after", 0, "wait for each other"),
        (0, "after", 3, "wait for each other"),
    ] {
        assert_has(world.refusal(json!({"id": ids[from], field: ids[to], "why": "w"})), said);
    }
    assert_eq!(world.standing(ids[2].as_str()), Standing::Ready);
}

#[test]
fn chains_ten_thousand_deep_fall_and_are_explained() {
    let mut world = World::new();
    let mut entries = vec![
        json!({"kind": "claim", "text": "0", "as": "c0"}),
        json!({"kind": "intent", "title": "0", "as": "i0"}),
    ];
    for n in 1..10_000 {
        entries.push(json!({"kind": "claim", "text": n.to_string(), "depends_on": [format!("@c{}", n - 1)], "as": format!("c{n}")}));
        entries.push(json!({"kind": "intent", "title": n.to_string(), "parent": format!("@i{}", n - 1), "as": format!("i{n}")}));
    }
    entries.push(json!({"kind": "job", "title": "leaf", "intent": "@i9999"}));
    let ids: Vec<_> =
        world.try_write(entries.into()).unwrap().into_iter().map(|r| r.id.to_string()).collect();
    let (root, top, end, leaf) = (&ids[0], &ids[1], &ids[19_998], &ids[20_000]);

    world.act(root, Action::Retract);
    let why = world.why(end);
    assert_has(&why, format!("through 9988 more suspect claims, on {root}\nwithdrawn as false"));
    assert!(why.lines().count() < 20);
    assert_has(world.refusal(json!({"id": root, "depends_on": [end], "why": "w"})), "cycle");
    world.act(leaf, Action::Done);
    assert_eq!(world.standing(top), Standing::Done);
    assert_has(world.brief(Some(top)).totals, "9999 intents (all finished), 1 job");
}

#[test]
fn a_retry_adds_nothing() {
    let mut world = World::new();
    world.put("a", "1");
    let plan = json!([
        {"kind": "intent", "title": "goal", "as": "goal"},
        {"kind": "job", "title": "work", "intent": "@goal"},
        {"kind": "claim", "text": "x", "as": "x"},
        {"kind": "evidence", "claim": "@x", "stance": "supports", "text": "t", "files": ["a"]},
        {"kind": "handoff", "text": "so far"},
    ]);
    let first = world.try_write(plan.clone()).unwrap();
    let again = world.try_write(plan).unwrap();
    assert!(first.iter().zip(&again).all(|(a, b)| a.id == b.id && a.written && !b.written));
    let revision = json!({"id": first[0].id, "title": "better", "why": "w"});
    world.write(revision.clone());
    world.write(revision);
    world.act(first[1].id.as_str(), Action::Done);
    world.act(first[1].id.as_str(), Action::Done);
    assert_eq!(world.transactions().len(), 3);
    assert_ne!(
        world.job("work", first[0].id.as_str()),
        first[1].id.as_str(),
        "finished work can be asked for anew"
    );
}

#[test]
fn a_unique_prefix_names_a_record() {
    let mut world = World::new();
    let (goal, _) = (world.intent("one"), world.intent("two"));
    assert_eq!(world.show(&goal[..9]).record.title, "one");
    assert_has(world.workspace.run(Show { id: "i-".into() }).unwrap_err().hint(), &goal);
    assert!(world.workspace.run(Show { id: String::new() }).is_err());
}
