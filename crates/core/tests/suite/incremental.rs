//! After any writes, edits and merges, in any order, the index equals one built from nothing.

use fastrand::Rng;
use rusqlite::types::Value as Cell;
use serde_json::{Value, json};
use warrant_core::Error;
use warrant_core::model::Verdict;
use warrant_core::ops::{Action, Exec, List, Search, Verify};

use crate::human::Human;
use crate::world::World;

const FILES: [&str; 3] = ["a", "b", "dir/c"];
const KINDS: [&str; 17] = [
    "link",
    "feedback",
    "policy",
    "intent",
    "job",
    "claim",
    "evidence",
    "run",
    "result",
    "note",
    "handoff",
    "obligation",
    "route",
    "request",
    "memory",
    "decision",
    "key",
];

/// Ids that any of the clones has made, so that some lead nowhere in a given one.
#[derive(Default)]
struct Ids(Vec<String>);

impl Ids {
    fn one(&self, random: &mut Rng, letters: &str) -> Option<String> {
        let fitting: Vec<_> = self.0.iter().filter(|id| letters.contains(&id[..1])).collect();
        random.choice(fitting).cloned()
    }

    fn some(&self, random: &mut Rng, letters: &str) -> Vec<String> {
        (0..random.usize(..3)).filter_map(|_| self.one(random, letters)).collect()
    }
}

fn paths(random: &mut Rng) -> Vec<&'static str> {
    ["a", "b", "dir"].into_iter().filter(|_| random.u8(..3) == 0).collect()
}

fn entry(random: &mut Rng, ids: &Ids) -> Value {
    let text = format!("word{}", random.u16(..));
    let check =
        random.choice([None, Some("grep -q 0 a"), Some("grep -q 0 .warrant/weather")]).flatten();
    let relation =
        random.choice(["depends_on", "blocks", "supersedes", "conflicts_with", "supports"]);
    match random.u8(..27) {
        19 | 20 => {
            json!({"kind": "link", "from": ids.one(random, "i"), "relation": relation, "to": ids.one(random, "i")})
        }
        21 => {
            json!({"kind": "feedback", "text": text, "intent": ids.one(random, "i"), "basis": ids.some(random, "cejq")})
        }
        22 => json!({
            "kind": "policy", "text": text, "approval_from": random.choice(["medium", "high", "critical"]),
            "weights": {"urgency": random.u8(..9)},
        }),
        23 => {
            json!({"id": ids.one(random, "i"), "why": "w", "title": format!("goal{}", random.u8(..3)), "feedback": ids.some(random, "f")})
        }
        24 => json!({
            "id": ids.one(random, "i"), "why": "w", "urgency": f64::from(random.u8(..3)) / 2.0,
            "permissions": random.choice(["read", "write", "network"]), "goal_type": random.choice(["achieve", "maintain", "perform"]),
        }),
        25 | 26 => {
            json!({"kind": "intent", "title": text, "source": "agent", "parent": ids.some(random, "i").pop()})
        }
        14 => json!({"kind": "request", "text": text, "about": ids.one(random, "ic")}),
        15 => {
            let claim = ids.one(random, "c");
            json!([
                {"kind": "obligation", "text": text, "claim": claim, "as": "o"},
                {"kind": "evidence", "text": text, "claim": claim, "stance": "supports", "resolves": random.bool().then_some("@o")},
            ])
        }
        16 => {
            json!({"kind": "run", "command": text, "subject": ids.one(random, "c"), "outcome": random.choice([None, Some("failed")])})
        }
        17 => json!({"id": ids.one(random, "ev"), "why": "w", "resolves": ids.some(random, "or")}),
        18 => {
            json!({"id": ids.one(random, "i"), "why": "w", "risk": random.choice(["low", "high"])})
        }
        0 => {
            json!({"kind": "intent", "title": text, "parent": ids.some(random, "i").pop(), "after": ids.some(random, "ij")})
        }
        1 => {
            json!({"kind": "job", "title": text, "intent": ids.one(random, "i"), "after": ids.some(random, "ij")})
        }
        2 | 3 => json!({
            "kind": "claim", "text": text, "intent": ids.one(random, "i"), "criterion": random.bool(),
            "depends_on": ids.some(random, "c"), "check": check, "inputs": paths(random),
        }),
        4 | 5 => json!({
            "kind": "evidence", "text": text, "claim": ids.one(random, "c"), "files": paths(random),
            "stance": if random.u8(..5) == 0 { "contradicts" } else { "supports" }, "runs": ids.some(random, "r").pop(),
        }),
        6 => {
            json!({"kind": "result", "text": text, "subject": ids.one(random, "cj"), "outcome": random.choice(["passed", "passed", "failed"]), "files": paths(random)})
        }
        7 => json!({"kind": random.choice(["note", "handoff"]), "text": text}),
        8 | 9 => {
            json!({"id": ids.one(random, "c"), "why": "w", "depends_on": ids.some(random, "c")})
        }
        10 => {
            json!({"id": ids.one(random, "c"), "why": "w", "check": check, "intent": ids.one(random, "i")})
        }
        11 => {
            json!({"id": ids.one(random, "i"), "why": "w", "parent": ids.one(random, "i"), "priority": random.choice(["high", "low"])})
        }
        12 => json!({"id": ids.one(random, "ij"), "why": "w", "after": ids.some(random, "ij")}),
        _ => json!({"id": ids.one(random, "e"), "why": "w", "files": paths(random)}),
    }
}

/// Has one of three humans decide, or enrol or revoke another.
fn sign(random: &mut Rng, ids: &mut Ids, world: &mut World) -> Result<(), Error> {
    let [human, other] = [0, 0].map(|_| Human::new(random.u8(..5).saturating_sub(2)));
    match random.u8(..16) {
        0 | 1 => human.enrol(world, &other).map(drop),
        2 if other.fingerprint() != Human::new(0).fingerprint() => {
            human.revoke(world, &other, &[]).map(drop)
        }
        3 | 4 => {
            let claim = ids.one(random, "c");
            let written = world.try_write(json!([
                {"kind": "evidence", "claim": claim, "stance": "supports", "text": "t", "files": paths(random), "as": "e"},
                {"kind": "memory", "claim": claim, "scope": "s", "evidence": ["@e"], "failure_modes": ["f"]},
            ]))?;
            ids.0.extend(written.iter().map(|receipt| receipt.id.to_string()));
            human.decide(world, written[1].id.as_str(), Verdict::Approve).map(drop)
        }
        roll => {
            let verdict = if roll < 8 { Verdict::Reject } else { Verdict::Approve };
            human.decide(world, &ids.one(random, "icqmilp").unwrap_or_default(), verdict).map(drop)
        }
    }
}

fn step(random: &mut Rng, ids: &mut Ids, world: &mut World, other: &World) {
    let outcome = match random.u8(..34) {
        24..=28 => sign(random, ids, world),
        0..=10 | 29.. => world
            .try_write(entry(random, ids))
            .map(|written| ids.0.extend(written.iter().map(|one| one.id.to_string()))),
        11..=13 => {
            let action = random.choice([
                Action::Done,
                Action::Done,
                Action::Pause,
                Action::Reopen,
                Action::Drop,
                Action::Retract,
            ]);
            world
                .try_act(&ids.one(random, "ijcervqml").unwrap_or_default(), action.unwrap())
                .map(drop)
        }
        14..=16 => {
            world.put(".warrant/weather", random.u8(..2).to_string());
            world.workspace.run(Verify { id: ids.one(random, "c"), all: false }).map(drop)
        }
        17 => {
            let (claim, inputs) = (ids.one(random, "c").unwrap_or_default(), vec!["a".into()]);
            let run = world.workspace.run(Exec {
                claim,
                inputs,
                command: vec!["true".into()],
                ..Exec::default()
            });
            run.map(|run| ids.0.push(run.run.id.to_string()))
        }
        18..=20 => {
            let file = random.choice(FILES).unwrap();
            world.put(file, random.u8(..2).to_string());
            if random.u8(..6) == 0 {
                world.remove(file);
            }
            Ok(())
        }
        21 | 22 => {
            // Some or all of the other's transactions arrive, out of order, noticed at odd times.
            let mut files = other.transactions();
            files.retain(|file| !world.root().join(file).exists());
            random.shuffle(&mut files);
            files.truncate(if random.bool() { usize::MAX } else { random.usize(..4) });
            for file in files {
                world.copy_from(other, &file);
                if random.bool() {
                    list(world, "job");
                }
            }
            Ok(())
        }
        _ => {
            random
                .choice(world.transactions())
                .inspect(|file| world.remove(file.to_str().unwrap()));
            Ok(())
        }
    };
    assert!(matches!(outcome, Ok(()) | Err(Error::Refused { .. })), "{outcome:?}");
}

fn list(world: &mut World, kind: &str) -> Vec<warrant_core::Summary> {
    world.run(List { kind: kind.into(), ..List::default() }).records
}

fn tables(world: &World) -> Vec<Vec<Cell>> {
    let db = rusqlite::Connection::open(world.root().join(".warrant/local/index.db")).unwrap();
    let mut rows = Vec::new();
    for query in [
        "SELECT * FROM edges",
        "SELECT * FROM tallies",
        "SELECT * FROM watches",
        "SELECT id FROM nodes",
        "SELECT id, fingerprint FROM transactions",
    ] {
        let mut query = db.prepare(query).unwrap();
        let columns = query.column_count();
        rows.extend(
            query
                .query_map([], |row| (0..columns).map(|at| row.get(at)).collect())
                .unwrap()
                .map(Result::unwrap),
        );
    }
    rows
}

/// Returns the standings, conflicts and cycles that were met, to show that the steps reach them.
fn assert_equals_rebuilt(world: &mut World, random: &mut Rng) -> Vec<String> {
    let mut rebuilt = world.fork();
    let own = world.files(".warrant/local/manifests").into_iter().chain(FILES.map(Into::into));
    own.filter(|file| world.root().join(file).exists())
        .for_each(|file| rebuilt.copy_from(world, &file));
    std::fs::create_dir_all(rebuilt.root().join("dir")).unwrap();
    let mut records: Vec<_> = KINDS.iter().flat_map(|kind| list(&mut rebuilt, kind)).collect();
    random.shuffle(&mut records);
    let mut met = Vec::new();
    // One record at a time first: each must be right after a look at only the files it needs.
    for record in &records {
        let shown = json!(world.show(record.id.as_str()));
        let mut expected = json!(rebuilt.show(record.id.as_str()));
        shown.get("output").inspect(|&output| expected["output"] = output.clone());
        assert_eq!(shown, expected);
        met.push(format!("{} {}", record.kind, record.standing));
        met.extend(record.conflict.then(|| "conflict".into()));
        met.extend(shown.to_string().contains("depends on itself").then(|| "cycle".into()));
    }
    assert_eq!(json!(world.brief(None)), json!(rebuilt.brief(None)));
    assert_eq!(world.drift(), rebuilt.drift());
    met.extend(world.drift().iter().map(|(signal, _)| (*signal).to_owned()));
    assert_eq!(tables(world), tables(&rebuilt));
    let found = |world: &mut World| {
        json!(
            world
                .run(Search {
                    text: records.first().map(|r| r.title.clone()).unwrap_or_default(),
                    limit: Some(1000),
                    kind: None
                })
                .hits
                .iter()
                .map(|hit| &hit.record.id)
                .collect::<std::collections::BTreeSet<_>>()
        )
    };
    assert_eq!(found(world), found(&mut rebuilt));
    met
}

#[test]
fn the_incremental_index_equals_a_rebuilt_one() {
    crate::world::in_folders();
    let seeds = std::env::var("WARRANT_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let mut met = std::collections::BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut random, mut ids) = (Rng::with_seed(seed), Ids::default());
        let (mut ours, mut theirs) = (World::new(), World::new());
        for world in [&ours, &theirs] {
            FILES.iter().for_each(|file| world.put(file, "0"));
        }
        let start = ours.try_write(json!([
            {"kind": "intent", "title": "goal", "as": "goal"},
            {"kind": "job", "title": "work", "intent": "@goal"},
            {"kind": "claim", "text": "met", "intent": "@goal", "criterion": true, "check": "true", "inputs": ["b"]},
            {"kind": "claim", "text": "one"},
            {"kind": "claim", "text": "other"},
        ]));
        ids.0.extend(start.unwrap().iter().map(|receipt| receipt.id.to_string()));
        ours.run(Verify::default());
        Human::root_of(&mut ours).enrol(&mut ours, &Human::new(1)).unwrap();
        theirs.pull(&ours);
        // Random steps seldom close a cycle, so each clone starts with half of one.
        ours.write(json!({"id": ids.0[3], "depends_on": [ids.0[4]], "why": "w"}));
        theirs.write(json!({"id": ids.0[4], "depends_on": [ids.0[3]], "why": "w"}));
        for round in 1..=250 {
            if random.u8(..4) == 0 {
                std::mem::swap(&mut ours, &mut theirs);
            }
            step(&mut random, &mut ids, &mut ours, &theirs);
            if round % 40 == 10 {
                met.extend(assert_equals_rebuilt(&mut ours, &mut random));
            }
        }
    }
    for expected in [
        "conflict",
        "cycle",
        "claim suspect",
        "claim validated",
        "claim refuted",
        "claim contested",
        "intent achieved",
        "job blocked",
        "result superseded",
        "claim accepted",
        "intent needs_approval",
        "memory promoted",
        "memory suspect",
        "decision lapsed",
        "decision stale",
        "decision void",
        "decision superseded",
        "key revoked",
        "obligation resolved",
        "link holds",
        "link retires",
        "link conflicts",
        "intent superseded",
        "feedback grounded",
        "feedback resolved",
        "policy approved",
        "intent_revised",
        "far_from_signed",
    ] {
        assert!(met.contains(expected), "the steps never led to: {expected}; only to {met:?}");
    }
}
