//! Random changes and searches, compared with a map.

use std::collections::BTreeMap;

use fastrand::Rng;
use warrant_memory::{Item, Query};

use crate::behaviour::{Shelf, at, item};

const WORDS: [&str; 5] = ["red", "green", "blue", "black", "white"];

fn vector(rng: &mut Rng) -> Vec<f32> {
    (0..rng.usize(4..6)).map(|_| rng.f32() - 0.5).collect()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(x, y)| x * y).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

/// Returns the items that have a score, best first, and the newer first among equals.
fn ranked(items: &[&Item], top_k: usize, score: impl Fn(&Item) -> Option<f32>) -> Vec<Item> {
    let mut scored: Vec<_> = items.iter().filter_map(|&item| Some((score(item)?, item))).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.written.cmp(&a.1.written)));
    scored.into_iter().take(top_k).map(|(_, item)| item.clone()).collect()
}

pub async fn agrees_with_a_model(store: &Shelf) {
    let mut rng = Rng::with_seed(34);
    let mut shelves = [(); 2].map(|()| BTreeMap::<String, Item>::new());
    for step in 0..500 {
        let which = rng.usize(..2);
        let (name, model) = (format!("{}{which}", store.name), &mut shelves[which]);
        let (id, now, top_k) = (rng.u8(..12).to_string(), at(step), rng.usize(1..8));
        let is_live = |item: &&Item| item.expires.is_none_or(|end| end > now);
        let live: Vec<_> = model.values().filter(is_live).collect();
        let search = async |query| store.search(&name, query, top_k, now).await.unwrap();
        let (word, towards) = (rng.choice(WORDS).unwrap(), vector(&mut rng));
        match rng.u8(..100) {
            0..40 => {
                // All texts are as long, so BM25 orders them by how often they have a word.
                let text = [(); 4].map(|()| rng.choice(WORDS).unwrap()).join(" ");
                let new = Item {
                    expires: rng.bool().then(|| at(step + rng.i64(0..60))),
                    vector: (rng.u8(..4) > 0).then_some(towards),
                    ..item(&id, &text, rng.i64(-9..9) * 1000 + step)
                };
                store.put(&name, &new).await.unwrap();
                model.insert(id, new);
            }
            40..48 => {
                store.remove(&name, &id).await.unwrap();
                model.remove(&id);
            }
            48 => {
                store.clear(&name).await.unwrap();
                model.clear();
            }
            49..60 => {
                let found = store.get(&name, &id, now).await.unwrap();
                assert_eq!(found.as_ref(), model.get(&id).filter(is_live), "step {step}");
            }
            60..70 => {
                let expected = ranked(&live, top_k, |_| Some(0.0));
                assert_eq!(search(Query::Recency).await, expected, "step {step}");
            }
            70..85 => {
                let times = |item: &Item| item.text.matches(word).map(|_| 1.0).reduce(|a, b| a + b);
                let expected = ranked(&live, top_k, times);
                assert_eq!(search(Query::Keyword(word)).await, expected, "step {step}");
            }
            _ => {
                let expected = ranked(&live, top_k, |item| {
                    let own = item.vector.as_ref().filter(|own| own.len() == towards.len())?;
                    Some(cosine(own, &towards))
                });
                assert_eq!(search(Query::Similarity(&towards)).await, expected, "step {step}");
            }
        }
    }
}
