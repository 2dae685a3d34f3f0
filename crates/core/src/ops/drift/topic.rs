//! Work whose words do not fit the intent that it is filed under. This only advises: a text and
//! its opposite have the same words.
//!
//! A family is an intent with its work and criteria. Each piece of work is compared, by the cosine
//! of stemmed TF-IDF vectors, with the rest of its own family and with a sample of others. All
//! samples are bounded, so judging one job costs the same in any ledger.

use foldhash::HashMap;

use super::{Patrol, Reach, Sign, Signal};
use crate::Result;
use crate::graph::{Flag, Node, Slot};
use crate::model::{Id, Kind, Record, Standing};
use crate::ops::scope::Scope;
use crate::search::{self, Vector};
use crate::view::View;

/// How many other families are compared with, and how many members stand for each.
const RIVALS: usize = 24;
const RIVAL_MEMBERS: usize = 12;
/// How many members stand for a piece of work's own family.
const OWN_MEMBERS: usize = 48;
/// Work fits its family if its cosine there is this many times what other families give.
const FITS: f32 = 1.05;
/// It also fits if it reaches this share of what its siblings do, as under "Miscellaneous".
const OF_USUAL: f32 = 0.6;
/// The cosine that chance gives, where other families give less or there are none.
const CHANCE: f32 = 0.03;
/// The least product of a piece of work's terms and its family's at which a miss means anything.
const ENOUGH_TEXT: usize = 1200;

impl Patrol<'_, '_> {
    pub(super) fn off_topic(&mut self) -> Result<()> {
        let view = self.view;
        let is_open = |slot: Slot| slot.holds(Kind::Intent) && !slot.has(Flag::Retired);
        let mut intents = match self.reach {
            Reach::Few(jobs) => {
                jobs.iter().filter_map(|job| view.node(job).ok()?.verdict.home).collect()
            }
            _ => [
                self.scope.first(view, is_open, usize::MAX)?,
                Vec::from_iter(self.scope.top().cloned()),
            ]
            .concat(),
        };
        intents.sort_unstable();
        intents.dedup();
        let mut corpus = None;
        for intent in intents {
            let node = view.node(&intent)?;
            if node.kind() != Kind::Intent || node.is_finished() || node.facts.is_bin {
                continue;
            }
            let mut members = members(
                view,
                &intent,
                if let Reach::Few(_) = self.reach { OWN_MEMBERS } else { usize::MAX },
            )?;
            let sampled = members.len().min(OWN_MEMBERS);
            if let Reach::Few(jobs) = self.reach {
                let is_own = |job: &&Id| {
                    view.node(job).is_ok_and(|job| job.verdict.home.as_ref() == Some(&intent))
                };
                let more: Vec<_> = jobs
                    .iter()
                    .filter(is_own)
                    .filter(|job| !members.contains(job))
                    .cloned()
                    .collect();
                members.extend(more);
            }
            if !members.is_empty() {
                let corpus = match &corpus {
                    Some(known) => known,
                    None => corpus.insert(Corpus::of(view)?),
                };
                self.judge_family(corpus, (&intent, &node), &members, sampled)?;
            }
        }
        Ok(())
    }

    fn judge_family(
        &mut self,
        corpus: &Corpus,
        intent: (&Id, &Node),
        members: &[Id],
        sampled: usize,
    ) -> Result<()> {
        let view = self.view;
        let vector = |node: &Node| Ok(corpus.weigh(search::vector(view, node)?));
        let vectors =
            members.iter().map(|id| vector(&view.node(id)?)).collect::<Result<Vec<_>>>()?;
        let family = Family::of(&vector(intent.1)?, &vectors[..sampled]);
        let fit = |(at, vector): (usize, &Vector)| {
            let (own, rivals) = (
                family.cosine(vector, at < sampled),
                corpus.rivals(vector, [intent.0, &members[at]]),
            );
            (own / rivals.0.max(CHANCE), own, rivals.1)
        };
        let fits: Vec<_> = vectors.iter().enumerate().map(fit).collect();
        let mut usual: Vec<_> = fits[..sampled].iter().map(|fit| fit.0).collect();
        usual.sort_by(f32::total_cmp);
        let least = if sampled > 3 { FITS.min(OF_USUAL * usual[sampled / 2]) } else { FITS };
        for (at, (ratio, own, best)) in fits.into_iter().enumerate() {
            let (id, terms) = (&members[at], vectors[at].len());
            let is_asked = !matches!(self.reach, Reach::Few(jobs) if !jobs.contains(id));
            let others = family.weights.len().saturating_sub(if at < sampled { terms } else { 0 });
            if ratio >= least || terms * others < ENOUGH_TEXT || !is_asked {
                continue;
            }
            let found = view.get(id)?;
            if found.node.kind() == Kind::Claim
                || matches!(&found.record, Record::Job(job) if job.generated)
            {
                continue;
            }
            let best = best
                .filter(|(_, cosine)| *cosine > 2.0 * own.max(CHANCE))
                .map(|(id, _)| id.clone());
            let better = best.as_ref().map(|id| view.name(id)).transpose()?;
            let message = format!(
                "its words have little in common with {} and the rest of its work (similarity {own:.2}){}",
                view.name(intent.0)?,
                better.map(|name| format!(", and more with {name}")).unwrap_or_default()
            );
            let evidence = [intent.0.clone()].into_iter().chain(best).collect();
            self.raise(Signal::OffTopic, &found, Sign { evidence, ..Sign::new(message) })?;
        }
        Ok(())
    }
}

/// Returns the first of an intent's live work and criteria.
fn members(view: &View<'_, '_>, intent: &Id, most: usize) -> Result<Vec<Id>> {
    let is_member = |slot: Slot| {
        (slot.kind().is_some_and(Kind::is_work) || slot.is_criterion())
            && !matches!(
                slot.standing(),
                Standing::Dropped | Standing::Abandoned | Standing::Superseded
            )
    };
    Scope::under(view, intent)?.first(view, is_member, most)
}

/// The sum of a family's vectors, in which the intent's weighs as the root of their number.
struct Family {
    weights: HashMap<u32, f32>,
    squared: f32,
}

impl Family {
    #[expect(clippy::cast_precision_loss, reason = "a sample is small")]
    fn of(intent: &Vector, members: &[Vector]) -> Self {
        let mut weights = HashMap::default();
        let lead = (members.len() as f32).sqrt();
        for (vector, share) in members.iter().map(|vector| (vector, 1.0)).chain([(intent, lead)]) {
            for (term, weight) in vector {
                *weights.entry(*term).or_insert(0.0) += share * weight;
            }
        }
        // The order of a sum of floats shows in its last digits, so it must not be the map's.
        let mut all: Vec<f32> = weights.values().map(|weight| weight * weight).collect();
        all.sort_unstable_by(f32::total_cmp);
        Self { squared: all.iter().sum(), weights }
    }

    /// Returns a unit vector's cosine with the family, without its own part in that.
    fn cosine(&self, vector: &Vector, is_member: bool) -> f32 {
        let dot: f32 = vector
            .iter()
            .map(|(term, weight)| weight * self.weights.get(term).unwrap_or(&0.0))
            .sum();
        let own = f32::from(u8::from(is_member));
        (dot - own).max(0.0) / (self.squared - 2.0 * own * dot + own).max(f32::EPSILON).sqrt()
    }
}

/// A sample of families: how rare each term is among them, and what it weighs in each.
struct Corpus {
    intents: Vec<Id>,
    terms: HashMap<u32, (f32, [f32; RIVALS])>,
    /// The rarity of a term that none of them has.
    unseen: f32,
}

impl Corpus {
    #[expect(clippy::cast_precision_loss, reason = "a sample is small")]
    fn of(view: &View<'_, '_>) -> Result<Self> {
        search::catch_up(view)?;
        let (mut intents, mut families) = (Vec::new(), Vec::new());
        let candidates =
            Scope::of(view, None)?.first(view, |slot| slot.holds(Kind::Intent), 4 * RIVALS)?;
        for intent in candidates {
            let (node, members) = (view.node(&intent)?, members(view, &intent, RIVAL_MEMBERS)?);
            if !members.is_empty() && !node.facts.is_bin {
                let nodes = [Ok(node)].into_iter().chain(members.iter().map(|id| view.node(id)));
                families.push(
                    nodes.map(|node| search::vector(view, &node?)).collect::<Result<Vec<_>>>()?,
                );
                intents.push(intent);
            }
            if intents.len() == RIVALS {
                break;
            }
        }
        let count = families.iter().map(Vec::len).sum::<usize>() as f32;
        let mut terms: HashMap<u32, (f32, [f32; RIVALS])> = HashMap::default();
        families
            .iter()
            .flatten()
            .flatten()
            .for_each(|(term, _)| terms.entry(*term).or_default().0 += 1.0);
        let rarity = |among: f32| ((count + 2.0) / (among + 1.0)).ln();
        terms.values_mut().for_each(|term| term.0 = rarity(term.0));
        let mut corpus = Self { intents, terms, unseen: rarity(0.0) };
        for (at, vectors) in families.into_iter().enumerate() {
            let vectors: Vec<_> = vectors.into_iter().map(|vector| corpus.weigh(vector)).collect();
            let family = Family::of(&vectors[0], &vectors[1..]);
            for (term, weight) in family.weights {
                corpus
                    .terms
                    .entry(term)
                    .and_modify(|term| term.1[at] = weight / family.squared.sqrt());
            }
        }
        Ok(corpus)
    }

    /// Weighs a text's terms by their rarity, to a length of one.
    fn weigh(&self, mut vector: Vector) -> Vector {
        for (term, weight) in &mut vector {
            *weight *= self.terms.get(term).map_or(self.unseen, |term| term.0);
        }
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }

    /// Returns what the families of other intents give a vector, as the geometric mean of their
    /// mean and their best; and the best of them.
    #[expect(clippy::cast_precision_loss, reason = "a sample is small")]
    fn rivals(&self, vector: &Vector, own: [&Id; 2]) -> (f32, Option<(&Id, f32)>) {
        let mut cosines = [0.0; RIVALS];
        for (weight, term) in
            vector.iter().filter_map(|(term, weight)| Some((weight, self.terms.get(term)?)))
        {
            cosines.iter_mut().zip(term.1).for_each(|(cosine, theirs)| *cosine += weight * theirs);
        }
        let others: Vec<_> =
            self.intents.iter().zip(cosines).filter(|(id, _)| !own.contains(id)).collect();
        let mean = others.iter().map(|other| other.1).sum::<f32>() / others.len().max(1) as f32;
        let best = others.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        ((mean * best.map_or(0.0, |best| best.1)).sqrt(), best)
    }
}
