//! What search finds, and in which order.

use serde_json::json;
use warrant_core::ops::Search;

use crate::world::World;

fn find(world: &mut World, text: &str) -> Vec<String> {
    world
        .run(Search { text: text.into(), ..Search::default() })
        .hits
        .into_iter()
        .map(|hit| hit.record.title)
        .collect()
}

#[test]
fn words_match_across_forms_scripts_and_punctuation() {
    let mut world = World::new();
    let texts = [
        "横场伊辛模型的基态能量",
        "DMRG收敛很慢",
        "Schrödinger's equations",
        "Retrying the WebSocket",
        "lease_expiry in src/lease.rs",
    ];
    world.write(texts.map(|text| json!({"kind": "note", "text": text})).into());
    for (query, expected) in [
        ("基态", 0),
        ("伊辛模型 能量", 0),
        ("基态的能量", 0),
        ("态", 0),
        ("收敛", 1),
        ("ｄｍｒｇ", 1),
        ("schrodinger equation", 2),
        ("retries", 3),
        ("websock", 3),
        ("what is the lease expiry?", 4),
        ("\"lease\" OR NOT (x* NEAR:", 4),
    ] {
        assert_eq!(find(&mut world, query), [texts[expected]], "{query}");
    }
    for nothing in ["", "*", "zebra", "§"] {
        assert_eq!(find(&mut world, nothing), [""; 0]);
    }
}

#[test]
fn a_title_match_is_found_first_however_many_newer_records_mention_it() {
    let mut world = World::new();
    let goal = world.intent("Fix the cache");
    world.write((0..500).map(|n| json!({"kind": "job", "title": format!("Job {n}"), "detail": "mind the cache", "intent": goal})).collect());
    assert_eq!(find(&mut world, "cache")[0], "Fix the cache");
    let hits =
        world.run(Search { text: "cache".into(), kind: Some("job".into()), limit: Some(300) });
    assert_eq!(
        (hits.hits.len(), hits.more, hits.hits[0].excerpt.as_deref()),
        (300, true, Some("mind the cache"))
    );
}

#[test]
fn a_rare_word_outweighs_a_common_one() {
    let mut world = World::new();
    world.write(json!({"kind": "note", "text": "the quokka ran"}));
    world.write((0..200).map(|n| json!({"kind": "note", "text": format!("test {n}")})).collect());
    assert_eq!(find(&mut world, "test quokka")[0], "the quokka ran");
}

#[test]
fn only_present_text_is_found() {
    crate::world::in_folders();
    let mut world = World::new();
    let note = world.write(json!({"kind": "note", "text": "apples"}));
    assert_eq!(find(&mut world, "apples").len(), 1);
    world.write(json!({"id": note, "text": "pears", "why": "w"}));
    assert_eq!((find(&mut world, "apples").len(), find(&mut world, "pears").len()), (0, 1));
    assert_eq!(find(&mut world, &note), ["pears"]);
    world.remove(world.transactions()[1].to_str().unwrap());
    assert_eq!((find(&mut world, "apples").len(), find(&mut world, "pears").len()), (1, 0));
}
