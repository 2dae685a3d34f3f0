//! A part of the ledger to list from: all of it, or what is under one record.

use crate::Result;
use crate::graph::{Flag, Slot, Tally};
use crate::model::{Id, Kind};
use crate::view::View;

/// The lists of the index that make up a scope. Its size is that of its tree of intents, however
/// many records are filed under them.
pub(super) struct Scope {
    lists: Vec<(Id, Tally)>,
    /// The intents that have nothing under them.
    leaves: Vec<Id>,
}

impl Scope {
    /// Returns what is directly under one record.
    pub fn under(view: &View<'_, '_>, id: &Id) -> Result<Self> {
        Ok(Self { lists: vec![(id.clone(), view.graph.tally(id)?)], leaves: Vec::new() })
    }

    /// Returns all that is under a record, at any depth, or without one the whole ledger.
    pub fn of(view: &View<'_, '_>, top: Option<&Id>) -> Result<Self> {
        let mut scope = Self::under(view, top.unwrap_or(&Id::ALL))?;
        let mut seen: foldhash::HashSet<_> = top.cloned().into_iter().collect();
        let mut next = 0;
        while let Some((id, tally)) = scope.lists.get(next).filter(|_| top.is_some()) {
            if tally.any(|slot| slot.holds(Kind::Intent)) {
                for (child, tally) in view.graph.sub_intents(id)? {
                    match tally {
                        None => scope.leaves.push(child),
                        Some(tally) if seen.insert(child.clone()) => {
                            scope.lists.push((child, tally))
                        }
                        Some(_) => {}
                    }
                }
            }
            next += 1;
        }
        Ok(scope)
    }

    /// Like [`of`](Self::of), after looking at the files that its standing depends on.
    pub fn refreshed(view: &View<'_, '_>, top: Option<&Id>) -> Result<Self> {
        if let Some(top) = top {
            let scope = Self::of(view, Some(top))?;
            let is_pinned = |slot: Slot| {
                matches!(slot.kind(), Some(Kind::Claim | Kind::Memory | Kind::Feedback))
                    && slot.has(Flag::Pinned)
            };
            view.refresh_many(scope.count(is_pinned), || scope.first(view, is_pinned, usize::MAX))?;
            view.refresh_below(top)?;
            if scope.count(|slot| slot.has(Flag::Pinned)) == 0 {
                return Ok(scope);
            }
        } else {
            view.refresh_all()?;
        }
        Self::of(view, top)
    }

    /// Returns the record that it is under, unless it is the whole ledger.
    pub fn top(&self) -> Option<&Id> {
        self.lists.first().map(|(id, _)| id).filter(|id| **id != Id::ALL)
    }

    pub fn has_intent(&self, id: &Id) -> bool {
        self.lists.iter().any(|(key, _)| key == id || *key == Id::ALL) || self.leaves.contains(id)
    }

    pub fn counts(&self) -> impl Iterator<Item = (Slot, usize)> {
        self.lists.iter().flat_map(|(_, tally)| tally.0.iter().copied())
    }

    pub fn count(&self, test: impl Fn(Slot) -> bool) -> usize {
        self.lists.iter().map(|(_, tally)| tally.count(&test)).sum()
    }

    /// Returns the first records, in the order of their ranks, whose slots pass a test.
    pub fn first(
        &self,
        view: &View<'_, '_>,
        test: impl Fn(Slot) -> bool,
        limit: usize,
    ) -> Result<Vec<Id>> {
        Ok(self.ranked(view, test, limit)?.into_iter().map(|(_, id)| id).collect())
    }

    /// Returns some records, among which are the newest so many.
    pub fn newest(&self, view: &View<'_, '_>, limit: usize) -> Result<Vec<Id>> {
        let is_scored =
            |slot: Slot| slot.kind().is_some_and(Kind::is_work) && slot.standing().is_pending();
        let mut found =
            self.first(view, |slot| slot.kind().is_some() && !is_scored(slot), limit)?;
        for (key, slot) in self.slots(&is_scored) {
            found.extend(view.graph.newest(key.as_str(), slot, limit)?);
        }
        Ok(found)
    }

    pub fn ranked(
        &self,
        view: &View<'_, '_>,
        test: impl Fn(Slot) -> bool,
        limit: usize,
    ) -> Result<Vec<(i64, Id)>> {
        let mut found = Vec::new();
        for (key, slot) in self.slots(&test) {
            found.extend(view.graph.first(key.as_str(), slot, limit)?);
        }
        found.sort_unstable();
        found.dedup();
        found.truncate(limit);
        Ok(found)
    }

    /// Returns how many records whose slots pass a test come before a rank.
    pub fn count_before(
        &self,
        view: &View<'_, '_>,
        test: impl Fn(Slot) -> bool,
        rank: i64,
    ) -> Result<usize> {
        self.slots(&test).map(|(key, slot)| Ok(view.graph.count_before(key, slot, rank)?)).sum()
    }

    fn slots(&self, test: &impl Fn(Slot) -> bool) -> impl Iterator<Item = (&Id, Slot)> {
        let slots =
            self.lists.iter().flat_map(|(key, tally)| tally.0.iter().map(move |e| (key, e.0)));
        slots.filter(move |(_, slot)| test(*slot))
    }
}
