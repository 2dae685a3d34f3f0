//! Work whose words do not fit the intent that it is filed under. This only advises: a text and
//! its opposite have the same words.

use super::{Patrol, Reach, Sign, Signal};
use crate::Result;
use crate::graph::{Flag, Node, Slot};
use crate::model::{Id, Kind, Record};
use crate::ops::scope::Scope;
use crate::search::{self, Corpus, FAMILIES, Likeness, Vector};
use crate::view::View;

/// How much is read, and what then counts as a misfit. Every sample is bounded, so judging one job
/// costs the same in any ledger.
struct Gauge {
    /// How many other families are compared with, and how many members stand for each.
    rivals: usize,
    rival_members: usize,
    /// How many members stand for a piece of work's own family.
    members: usize,
    /// Work fits if its cosine with its family is this many times what other families give.
    fits: f32,
    /// It also fits if it reaches this share of what its siblings do, as under "Miscellaneous".
    of_usual: f32,
    /// With no other family to compare with, only its siblings count, and it must reach this share.
    alone: f32,
}

const FULL: Gauge = Gauge {
    rivals: FAMILIES,
    rival_members: 16,
    members: 64,
    fits: 1.05,
    of_usual: 0.6,
    alone: 0.5,
};
/// A brief reads the full samples only for work that these small ones leave in doubt.
const SCREEN: Gauge =
    Gauge { rivals: 8, rival_members: 6, members: 16, fits: 1.3, of_usual: 0.6, alone: 0.6 };

/// The cosine that chance gives, where other families give less.
const CHANCE: f32 = 0.03;
/// How many terms a piece of work, and the rest of its family, need for a miss to mean anything.
const ENOUGH: (usize, usize) = (12, 40);
/// With less text, it means something if most siblings reach the first cosine, and the work reaches
/// the second with another family.
const TELLING: (f32, f32) = (0.12, 0.2);

struct Misfit {
    id: Id,
    cosine: f32,
    /// The intent that it fits far better, if there is one.
    rival: Option<Id>,
}

impl Patrol<'_, '_> {
    pub(super) fn off_topic(&mut self) -> Result<()> {
        let view = self.view;
        let (mut intents, only) = if let Reach::Few(_, jobs) = self.reach {
            (jobs.iter().filter_map(|job| view.node(job).ok()?.verdict.home).collect(), Some(jobs))
        } else {
            let is_live = |slot: Slot| slot.holds(Kind::Intent) && !slot.has(Flag::Retired);
            let below = self.scope.first(view, is_live, usize::MAX)?;
            ([Vec::from_iter(self.scope.top().cloned()), below].concat(), None)
        };
        let mut seen = foldhash::HashSet::default();
        let is_open =
            |node: Node| node.kind() == Kind::Intent && !node.is_finished() && !node.facts.is_bin;
        intents.retain(|id| seen.insert(id.clone()) && view.node(id).is_ok_and(is_open));
        if only.is_some() && SCREEN.misfits(view, &intents, only)?.is_empty() {
            return Ok(());
        }
        for Misfit { id, cosine, rival } in FULL.misfits(view, &intents, only)? {
            let found = view.get(&id)?;
            let (
                Record::Intent(_) | Record::Job(crate::model::Job { generated: false, .. }),
                Some(intent),
            ) = (&found.record, &found.node.verdict.home)
            else {
                continue;
            };
            let better = rival.as_ref().map(|id| view.name(id)).transpose()?;
            let message = format!(
                "its words have little in common with {} and the rest of its work (similarity {cosine:.2}){}",
                view.name(intent)?,
                better.map(|name| format!(", and more with {name}")).unwrap_or_default()
            );
            let evidence = [intent.clone()].into_iter().chain(rival).collect();
            self.raise(Signal::OffTopic, &found, Sign { evidence, ..Sign::new(message) })?;
        }
        Ok(())
    }
}

impl Gauge {
    /// Returns the members of some intents' families that do not fit: any, or only some jobs.
    fn misfits(
        &self,
        view: &View<'_, '_>,
        intents: &[Id],
        only: Option<&[Id]>,
    ) -> Result<Vec<Misfit>> {
        let (mut misfits, mut known) = (Vec::new(), None);
        for intent in intents {
            let mut ids = members(view, intent, only.map_or(usize::MAX, |_| self.members))?;
            let sampled = ids.len().min(self.members);
            let is_own = |job: &&Id| {
                view.node(job).is_ok_and(|job| job.verdict.home.as_ref() == Some(intent))
            };
            let more: Vec<_> = only
                .into_iter()
                .flatten()
                .filter(is_own)
                .filter(|job| !ids.contains(job))
                .cloned()
                .collect();
            ids.extend(more);
            if ids.is_empty() {
                continue;
            }
            let corpus = match &mut known {
                Some(corpus) => corpus,
                None => known.insert(self.corpus(view)?),
            };
            let family = [intent].into_iter().chain(&ids).map(|id| Ok((id, vector(view, id)?)));
            let all = self.judge(
                &ids,
                corpus.compare(&family.collect::<Result<Vec<_>>>()?, sampled),
                sampled,
            );
            misfits.extend(
                all.into_iter().filter(|misfit| only.is_none_or(|only| only.contains(&misfit.id))),
            );
        }
        Ok(misfits)
    }

    /// Judges a family's members, of which the first few stand for it.
    fn judge(&self, ids: &[Id], compared: Vec<Likeness>, sampled: usize) -> Vec<Misfit> {
        let ratio = |one: &Likeness| {
            one.cosine / one.rivals.as_ref().map_or(CHANCE, |rivals| rivals.usual.max(CHANCE))
        };
        let (mut cosines, mut ratios): (Vec<_>, Vec<_>) =
            compared[..sampled].iter().map(|one| (one.cosine, ratio(one))).unzip();
        cosines.sort_by(f32::total_cmp);
        ratios.sort_by(f32::total_cmp);
        // A misfit is among the lowest, so these are the median and the lower quartile of the rest.
        let usual = (sampled > 3).then(|| (ratios[sampled / 2], cosines[sampled.div_ceil(4)]));
        let misses = |(_, one): &(&Id, Likeness)| {
            let least = match (usual, &one.rivals) {
                (Some((usual, _)), Some(_)) => self.fits.min(self.of_usual * usual),
                (Some((usual, _)), None) => self.alone * usual,
                (None, _) => self.fits,
            };
            let is_telling = usual.is_some_and(|usual| usual.1 > TELLING.0)
                && one.rivals.as_ref().is_some_and(|rivals| rivals.best > TELLING.1);
            ratio(one) < least
                && (is_telling || (one.terms.0 >= ENOUGH.0 && one.terms.1 >= ENOUGH.1))
        };
        let misfit = |(id, Likeness { cosine, rivals, .. }): (&Id, Likeness)| {
            let rival = rivals.filter(|rivals| rivals.best > 2.0 * cosine.max(CHANCE));
            Misfit { id: id.clone(), cosine, rival: rival.map(|rivals| rivals.nearest) }
        };
        ids.iter().zip(compared).filter(misses).map(misfit).collect()
    }

    fn corpus(&self, view: &View<'_, '_>) -> Result<Corpus> {
        search::catch_up(view)?;
        let mut families = Vec::new();
        for intent in
            Scope::of(view, None)?.first(view, |slot| slot.holds(Kind::Intent), 4 * self.rivals)?
        {
            let members = members(view, &intent, self.rival_members)?;
            if !members.is_empty() && !view.node(&intent)?.facts.is_bin {
                let vectors = [&intent].into_iter().chain(&members).map(|id| vector(view, id));
                let vectors = vectors.collect::<Result<_>>()?;
                families.push((intent, vectors));
            }
            if families.len() == self.rivals {
                break;
            }
        }
        Ok(Corpus::of(families))
    }
}

fn vector(view: &View<'_, '_>, id: &Id) -> Result<Vector> {
    search::vector(view, &view.node(id)?)
}

/// Returns the first of an intent's live work and criteria.
fn members(view: &View<'_, '_>, intent: &Id, most: usize) -> Result<Vec<Id>> {
    let is_member = |slot: Slot| {
        (slot.kind().is_some_and(Kind::is_work) || slot.is_criterion()) && !slot.is_given_up()
    };
    // Any order will do that follows from the ledger, and merging the lists by rank would read them all.
    let mut ids = Vec::new();
    for (slot, _) in view.graph.tally(intent)?.0.into_iter().filter(|(slot, _)| is_member(*slot)) {
        if ids.len() < most {
            ids.extend(
                view.graph
                    .first(intent.as_str(), slot, most - ids.len())?
                    .into_iter()
                    .map(|(_, id)| id),
            );
        }
    }
    Ok(ids)
}
