//! How alike a text and a family of texts are: the cosine of their stemmed TF-IDF vectors. A family
//! is an intent with its work and criteria.

#![expect(clippy::cast_precision_loss, reason = "the counts are of small samples")]

use foldhash::HashMap;

use super::Vector;
use crate::model::Id;

/// The most families in a corpus.
pub(crate) const FAMILIES: usize = 64;

/// A vector of length one, with its terms numbered by a corpus.
type Unit = Vec<(usize, f32)>;

/// A sample of families: how rare each term is among their texts, and what it weighs in each.
#[derive(Default)]
pub(crate) struct Corpus {
    intents: Vec<Id>,
    /// The sample's own terms come first, and have a rarity and a row.
    numbers: HashMap<u32, usize>,
    rarities: Vec<f32>,
    rows: Vec<[f32; FAMILIES]>,
    /// The rarity of a term that the sample lacks.
    unseen: f32,
    /// For the family in hand, each term's weight, and how many of its texts have it.
    sums: Vec<(f32, u16)>,
    used: Vec<usize>,
}

/// How one member of a family compares.
pub(crate) struct Likeness {
    /// With the rest of its family.
    pub cosine: f32,
    /// How many terms it has, and how many that rest has.
    pub terms: (usize, usize),
    pub rivals: Option<Rivals>,
}

/// How alike a text and the other families are.
pub(crate) struct Rivals {
    /// The geometric mean of their mean and their best.
    pub usual: f32,
    pub best: f32,
    pub nearest: Id,
}

impl Corpus {
    /// Takes each family as its intent, with the vectors of that and then of its members.
    pub fn of(families: Vec<(Id, Vec<Vector>)>) -> Self {
        let mut corpus = Self::default();
        let number_all = |(intent, vectors): (Id, Vec<Vector>)| {
            corpus.intents.push(intent);
            vectors.iter().map(|vector| corpus.number(vector)).collect::<Vec<_>>()
        };
        let families: Vec<_> = families.into_iter().take(FAMILIES).map(number_all).collect();
        corpus.rarities.resize(corpus.numbers.len(), 0.0);
        families.iter().flatten().flatten().for_each(|(term, _)| corpus.rarities[*term] += 1.0);
        let count = families.iter().map(Vec::len).sum::<usize>() as f32;
        let rarity = |among: f32| ((count + 2.0) / (among + 1.0)).ln();
        corpus.rarities.iter_mut().for_each(|among| *among = rarity(*among));
        (corpus.unseen, corpus.rows) = (rarity(0.0), vec![[0.0; FAMILIES]; corpus.numbers.len()]);
        for (at, vectors) in families.into_iter().enumerate() {
            let units: Vec<_> = vectors.into_iter().map(|vector| corpus.weigh(vector)).collect();
            let length = corpus.sum(&units).sqrt();
            corpus
                .used
                .iter()
                .for_each(|&term| corpus.rows[term][at] = corpus.sums[term].0 / length);
        }
        corpus
    }

    /// Compares the members of a family, which come after its intent. The first few stand for it.
    pub fn compare(&mut self, family: &[(&Id, Vector)], sampled: usize) -> Vec<Likeness> {
        let unit = |(_, vector): &(&Id, Vector)| {
            let numbered = self.number(vector);
            self.weigh(numbered)
        };
        let units: Vec<_> = family.iter().map(unit).collect();
        let squared = self.sum(&units[..=sampled]);
        let place = |id: &Id| self.intents.iter().position(|intent| intent == id);
        let home = place(family[0].0);
        let compare = |at: usize| {
            let (unit, own) = (&units[at], f32::from(u8::from(at <= sampled)));
            let dot: f32 = unit.iter().map(|(term, weight)| weight * self.sums[*term].0).sum();
            let alone = unit.iter().filter(|(term, _)| at <= sampled && self.sums[*term].1 == 1);
            Likeness {
                cosine: (dot - own).max(0.0)
                    / (squared - 2.0 * own * dot + own).max(f32::EPSILON).sqrt(),
                terms: (unit.len(), self.used.len() - alone.count()),
                rivals: self.rivals(unit, [home, place(family[at].0)]),
            }
        };
        (1..family.len()).map(compare).collect()
    }

    fn number(&mut self, vector: &Vector) -> Unit {
        let number = |(term, weight): &(u32, f32)| {
            let next = self.numbers.len();
            (*self.numbers.entry(*term).or_insert(next), *weight)
        };
        vector.iter().map(number).collect()
    }

    fn weigh(&self, mut unit: Unit) -> Unit {
        unit.iter_mut()
            .for_each(|(term, weight)| *weight *= self.rarities.get(*term).unwrap_or(&self.unseen));
        let length = unit.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        unit.iter_mut().for_each(|(_, weight)| *weight /= length);
        unit
    }

    /// Sums a family, whose intent comes first and weighs as the root of its members' number.
    /// Returns the square of the sum's length.
    fn sum(&mut self, units: &[Unit]) -> f32 {
        self.used.drain(..).for_each(|term| self.sums[term] = (0.0, 0));
        self.sums.resize(self.numbers.len(), (0.0, 0));
        for (at, unit) in units.iter().enumerate() {
            let share = if at == 0 { ((units.len() - 1) as f32).sqrt() } else { 1.0 };
            for &(term, weight) in unit {
                let (sum, count) = &mut self.sums[term];
                if *count == 0 {
                    self.used.push(term);
                }
                (*sum, *count) = (*sum + share * weight, *count + 1);
            }
        }
        self.used.iter().map(|&term| self.sums[term].0.powi(2)).sum()
    }

    /// Compares a vector with the families at all but some places, if there are any.
    fn rivals(&self, unit: &Unit, own: [Option<usize>; 2]) -> Option<Rivals> {
        let mut cosines = [0.0; FAMILIES];
        for (row, weight) in
            unit.iter().filter_map(|(term, weight)| Some((self.rows.get(*term)?, weight)))
        {
            (0..FAMILIES).for_each(|at| cosines[at] += weight * row[at]);
        }
        let others = (0..self.intents.len()).filter(|&at| !own.contains(&Some(at)));
        let (count, sum) =
            others.clone().fold((0.0, 0.0), |(count, sum), at| (count + 1.0, sum + cosines[at]));
        let nearest = others.max_by(|&a, &b| cosines[a].total_cmp(&cosines[b]))?;
        let best = cosines[nearest];
        Some(Rivals {
            usual: (sum / count * best).sqrt(),
            best,
            nearest: self.intents[nearest].clone(),
        })
    }
}
