//! How well `off_topic` finds real work that was moved under a wrong parent.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::from_top;
use crate::sandbox::Sandbox;

const SEEDS: u64 = 20;
const TEXTS: [&str; 7] =
    ["title", "description", "design", "acceptance_criteria", "notes", "labels", "comments"];

/// Returns a project's rows with all work open, and each child's parent. Ids become numbers and
/// leave the texts, as an id such as `UI-3.2` gives its parent away.
fn anonymous(name: &str) -> (Vec<Value>, BTreeMap<usize, usize>) {
    let text =
        std::fs::read_to_string(from_top(&format!("../shared/data/beads/{name}.jsonl"))).unwrap();
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let number = |id: &Value| rows.iter().position(|row| row["id"] == *id);
    let prefix = rows[0]["id"].as_str().unwrap().split_inclusive('-').next().unwrap();
    let hide = |text: &str| {
        text.split(' ').filter(|word| !word.contains(prefix)).collect::<Vec<_>>().join(" ")
    };
    let (mut open, mut parents) = (Vec::new(), BTreeMap::new());
    for (at, row) in rows.iter().enumerate() {
        let mut links = row["dependencies"].as_array().into_iter().flatten();
        let parent = links.find(|link| link["type"] == "parent-child");
        parents.extend(parent.and_then(|link| Some((at, number(&link["depends_on_id"])?))));
        let mut new = json!({"id": format!("w-{at}"), "status": "open", "issue_type": row["issue_type"], "created_at": row["created_at"]});
        for field in TEXTS {
            let texts =
                row[field].as_array().map_or(std::slice::from_ref(&row[field]), Vec::as_slice);
            let texts = texts.iter().filter_map(|text| text.as_str().or(text["text"].as_str()));
            new[field] = hide(&texts.collect::<Vec<_>>().join(" ").replace('\n', " ")).into();
        }
        open.push(new);
    }
    (open, parents)
}

/// Moves one child in twenty, and returns how many of those were flagged and how many of the rest.
fn trial(rows: &[Value], mut parents: BTreeMap<usize, usize>, random: &mut Rng) -> [usize; 4] {
    let homes: BTreeSet<_> = parents.values().copied().collect();
    let moved = random.choose_multiple(parents.keys().copied(), parents.len().div_ceil(20));
    for child in &moved {
        let is_below = |home: &usize| {
            std::iter::successors(Some(home), |id| parents.get(id)).any(|id| id == child)
        };
        let wrong: Vec<_> =
            homes.iter().filter(|home| **home != parents[child] && !is_below(home)).collect();
        parents.insert(*child, *random.choice(wrong).unwrap());
    }
    let line = |(at, row): (usize, &Value)| {
        let mut row = row.clone();
        let link = |parent| json!({"depends_on_id": format!("w-{parent}"), "type": "parent-child"});
        row["dependencies"] = parents.get(&at).map(link).into_iter().collect();
        row.to_string() + "\n"
    };
    let sandbox = Sandbox::new();
    sandbox.put("issues.jsonl", rows.iter().enumerate().map(line).collect::<String>());
    sandbox.json(&["import", "issues.jsonl"]);
    let warnings = sandbox.json(&["drift"]);
    let flagged =
        warnings.as_array().unwrap().iter().filter(|warning| warning["signal"] == "off_topic");
    let flagged: Vec<usize> =
        flagged.map(|warning| warning["alias"].as_str().unwrap()[2..].parse().unwrap()).collect();
    let caught = flagged.iter().filter(|id| moved.contains(id)).count();
    [caught, moved.len(), flagged.len() - caught, parents.len() - moved.len()]
}

#[test]
fn off_topic_catches_four_in_five_misfiled_children_with_few_false_alarms() {
    let mut sums = [0; 4];
    for name in ["beads-ui", "omnirepo"] {
        let (rows, parents) = anonymous(name);
        for seed in 0..SEEDS {
            let counts = trial(&rows, parents.clone(), &mut Rng::with_seed(seed));
            sums = std::array::from_fn(|at| sums[at] + counts[at]);
        }
    }
    let [caught, moved, alarms, rest] = sums;
    println!("caught {caught} of {moved}, with {alarms} false alarms among {rest}");
    assert!(5 * caught >= 4 * moved && 20 * alarms <= rest);
}
