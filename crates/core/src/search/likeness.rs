//! How alike a text and a family of texts are: the cosine of their stemmed TF-IDF vectors. A family
//! is an intent with its work and criteria.

#![expect(clippy::cast_precision_loss, reason = "the counts are of small samples")]

use foldhash::HashMap;

use super::Vector;
use crate::model::Id;

/// The sum of a family's unit vectors, in which the intent's weighs as the root of their number.
pub(crate) struct Family {
    /// Each term's weight, and how many of the texts have it.
    terms: HashMap<u32, (f32, u16)>,
    squared: f32,
}

impl Family {
    pub fn of(intent: &Vector, members: &[Vector]) -> Self {
        let mut terms: HashMap<u32, (f32, u16)> = HashMap::default();
        // The length is summed as the terms come, as the order of a map would show in its last digits.
        let (lead, mut squared) = ((members.len() as f32).sqrt(), 0.0);
        for (vector, share) in members.iter().map(|vector| (vector, 1.0)).chain([(intent, lead)]) {
            for (term, weight) in vector {
                let (sum, count) = terms.entry(*term).or_default();
                squared += share * weight * (2.0 * *sum + share * weight);
                (*sum, *count) = (*sum + share * weight, *count + 1);
            }
        }
        Self { terms, squared }
    }

    /// Returns a unit vector's cosine with the rest of the family, and how many terms that has.
    pub fn cosine(&self, vector: &Vector, is_member: bool) -> (f32, usize) {
        let (mut dot, mut terms) = (0.0, self.terms.len());
        for (weight, (sum, count)) in
            vector.iter().filter_map(|(term, weight)| Some((weight, self.terms.get(term)?)))
        {
            dot += weight * sum;
            terms -= usize::from(is_member && *count == 1);
        }
        let own = f32::from(u8::from(is_member));
        (
            (dot - own).max(0.0) / (self.squared - 2.0 * own * dot + own).max(f32::EPSILON).sqrt(),
            terms,
        )
    }
}

/// A sample of families: how rare each term is among their texts, and what it weighs in each.
pub(crate) struct Corpus {
    intents: Vec<Id>,
    /// Each term's rarity, and where its row of weights starts.
    terms: HashMap<u32, (f32, usize)>,
    weights: Vec<f32>,
    /// The rarity of a term that none of them has.
    unseen: f32,
}

/// How alike a text and other families are.
pub(crate) struct Rivals<'a> {
    /// The geometric mean of their mean and their best.
    pub usual: f32,
    pub best: f32,
    pub nearest: &'a Id,
}

impl Corpus {
    /// Takes each family as its intent, with the vectors of that and then of its members.
    pub fn of(families: Vec<(Id, Vec<Vector>)>) -> Self {
        let (intents, families): (Vec<_>, Vec<_>) = families.into_iter().unzip();
        let mut terms: HashMap<u32, (f32, usize)> = HashMap::default();
        for (term, _) in families.iter().flatten().flatten() {
            let row = terms.len() * intents.len();
            terms.entry(*term).or_insert((0.0, row)).0 += 1.0;
        }
        let count = families.iter().map(Vec::len).sum::<usize>() as f32;
        let rarity = |among: f32| ((count + 2.0) / (among + 1.0)).ln();
        terms.values_mut().for_each(|term| term.0 = rarity(term.0));
        let weights = vec![0.0; terms.len() * intents.len()];
        let mut corpus = Self { intents, terms, weights, unseen: rarity(0.0) };
        for (at, vectors) in families.into_iter().enumerate() {
            let vectors: Vec<_> = vectors.into_iter().map(|vector| corpus.weigh(vector)).collect();
            let family = Family::of(&vectors[0], &vectors[1..]);
            for (term, (weight, _)) in family.terms {
                corpus.weights[corpus.terms[&term].1 + at] = weight / family.squared.sqrt();
            }
        }
        corpus
    }

    /// Weighs a text's terms by their rarity, to a length of one.
    pub fn weigh(&self, mut vector: Vector) -> Vector {
        for (term, weight) in &mut vector {
            *weight *= self.terms.get(term).map_or(self.unseen, |term| term.0);
        }
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }

    /// Compares a unit vector with the families of all but some intents, if there are any.
    pub fn rivals(&self, vector: &Vector, own: [&Id; 2]) -> Option<Rivals<'_>> {
        let mut cosines = vec![0.0; self.intents.len()];
        for (weight, (_, row)) in
            vector.iter().filter_map(|(term, weight)| Some((weight, self.terms.get(term)?)))
        {
            cosines
                .iter_mut()
                .zip(&self.weights[*row..])
                .for_each(|(cosine, theirs)| *cosine += weight * theirs);
        }
        let others: Vec<_> =
            self.intents.iter().zip(cosines).filter(|(id, _)| !own.contains(id)).collect();
        let mean = others.iter().map(|other| other.1).sum::<f32>() / others.len() as f32;
        let (nearest, best) = others.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Rivals { usual: (mean * best).sqrt(), best, nearest })
    }
}
