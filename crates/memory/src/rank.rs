//! The ranking that all stores share. A store offers candidates one by one, in any order, and a
//! ranking keeps neither their text nor their vectors.
#![expect(clippy::cast_precision_loss, reason = "counts are far below 2^52")]

use foldhash::HashMap;

use crate::row::Mark;
use crate::terms;

/// BM25's usual saturation and length weight.
const K1: f64 = 1.2;
const B: f64 = 0.75;
/// The usual damping of reciprocal rank fusion.
const FUSION: f64 = 60.0;

/// BM25 with the matching items as its corpus, so that no store has to keep statistics.
pub struct Keywords {
    /// Each is between spaces.
    pub terms: Vec<String>,
    /// Each item's number of terms, and how often it has each of the query's.
    found: HashMap<Mark, (usize, Vec<usize>)>,
}

impl Keywords {
    pub fn new(query: &str) -> Self {
        Self { terms: terms::of_query(query), found: HashMap::default() }
    }

    pub fn offer(&mut self, terms: &str, mark: Mark) {
        if !self.terms.iter().any(|term| terms.contains(term)) {
            return;
        }
        let (mut length, mut counts) = (0, vec![0; self.terms.len()]);
        for word in terms.split_ascii_whitespace() {
            length += 1;
            if let Some(at) = self.terms.iter().position(|term| &term[1..term.len() - 1] == word) {
                counts[at] += 1;
            }
        }
        self.found.insert(mark, (length, counts));
    }

    pub fn best(self, count: usize) -> Vec<Mark> {
        let items = self.found.len() as f64;
        let mean = self.found.values().map(|(length, _)| length).sum::<usize>() as f64 / items;
        let rarity = |term: usize| {
            let having = self.found.values().filter(|(_, counts)| counts[term] > 0).count() as f64;
            ((items - having + 0.5) / (having + 0.5)).ln_1p()
        };
        let rarities: Vec<_> = (0..self.terms.len()).map(rarity).collect();
        let scored = self.found.into_iter().map(|(mark, (length, counts))| {
            let damping = K1 * (1.0 - B + B * length as f64 / mean);
            let weights = counts.iter().map(|&n| n as f64 / (n as f64 + damping));
            (mark, weights.zip(&rarities).map(|(weight, rarity)| weight * rarity).sum())
        });
        best(scored, count)
    }
}

/// Cosine similarity. A vector of another length, or with no direction, matches nothing.
pub struct Nearest {
    /// The query, at length one.
    pub direction: Vec<f32>,
    /// How many are wanted.
    pub count: usize,
    found: HashMap<Mark, f64>,
}

impl Nearest {
    pub fn new(query: &[f32], count: usize) -> Option<Self> {
        Some(Self { direction: direction(query)?, count, found: HashMap::default() })
    }

    pub fn offer(&mut self, vector: &[u8], mark: Mark) {
        if vector.len() != size_of_val(&self.direction[..]) {
            return;
        }
        let (mut product, mut square) = (0.0, 0.0);
        for (x, y) in crate::row::floats(vector).map(f64::from).zip(&self.direction) {
            product += x * f64::from(*y);
            square += x * x;
        }
        let cosine = product / square.sqrt();
        if cosine.is_finite() {
            self.found.insert(mark, cosine);
        }
    }

    pub fn has_enough(&self) -> bool {
        self.found.len() >= self.count
    }

    pub fn best(self) -> Vec<Mark> {
        best(self.found, self.count)
    }
}

/// Returns a vector at length one, unless it is zero or not finite.
#[expect(clippy::cast_possible_truncation, reason = "each is between -1 and 1")]
pub fn direction(vector: &[f32]) -> Option<Vec<f32>> {
    let length = vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    length.is_normal().then(|| vector.iter().map(|&x| (f64::from(x) / length) as f32).collect())
}

pub fn fuse(rankings: [Vec<Mark>; 2], count: usize) -> Vec<Mark> {
    let mut scores = HashMap::default();
    for (place, mark) in rankings.into_iter().flat_map(|ranking| (1..).zip(ranking)) {
        *scores.entry(mark).or_default() += 1.0 / (FUSION + f64::from(place));
    }
    best(scores, count)
}

fn best(scored: impl IntoIterator<Item = (Mark, f64)>, count: usize) -> Vec<Mark> {
    let order = |a: &(Mark, f64), b: &(Mark, f64)| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(&a.0));
    let mut scored = Vec::from_iter(scored);
    if count < scored.len() {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(mark, _)| mark).collect()
}
