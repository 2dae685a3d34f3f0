//! Bringing standing up to date with the files that it depends on, and with no others.

use foldhash::HashSet;

use super::View;
use crate::Result;
use crate::graph::{self, Flag, Sight, Slot, Watch};
use crate::model::{Id, Kind, Role};

/// After this many records, the search for the paths that matter costs more than a few paths do.
const LONG_WALK: usize = 128;
const FEW_PATHS: usize = 32;
/// After this many, it costs more than two paths for each of them.
const VERY_LONG_WALK: usize = 512;

impl View<'_, '_> {
    /// Looks at the files that some records' standing depends on. Every operation calls this, or
    /// one of the others here, before it reports a standing.
    pub fn refresh(&self, ids: &[Id]) -> Result<()> {
        if self.has_seen_all.get() {
            return Ok(());
        }
        let mut pending = ids.to_vec();
        let mut visited: HashSet<Id> = HashSet::default();
        let mut watches = Vec::new();
        while let Some(id) = pending.pop() {
            if !visited.insert(id.clone()) {
                continue;
            }
            if visited.len().is_power_of_two() && self.refresh_if_few(visited.len())? {
                return Ok(());
            }
            let Some(node) = self.graph.node(&id)?.filter(|node| node.has(Flag::Pinned)) else {
                continue;
            };
            match node.kind() {
                Kind::Intent => {
                    let counts = |s: Slot| {
                        s.has(Flag::Pinned) && (s.is_criterion() || s.holds(Kind::Intent))
                    };
                    pending.extend(self.graph.filed(&id, counts)?);
                }
                Kind::Claim | Kind::Memory | Kind::Request => {
                    watches.extend(self.graph.watches_of(&id)?);
                    pending.extend(node.facts.targets(Role::Premise).cloned());
                }
                Kind::Feedback => pending.extend(node.facts.targets(Role::Grounds).cloned()),
                _ => watches.extend(node.facts.pins.iter().map(|pin| pin.0.clone())),
            }
        }
        self.look_for(watches)
    }

    /// Like [`refresh`](Self::refresh), for one record and the findings filed under it.
    pub fn refresh_below(&self, id: &Id) -> Result<()> {
        self.look_for(self.graph.watches_of(id)?)?;
        self.refresh(std::slice::from_ref(id))
    }

    /// Like [`refresh`](Self::refresh), for a number of records that it is costly to list.
    pub fn refresh_many(&self, count: usize, ids: impl FnOnce() -> Result<Vec<Id>>) -> Result<()> {
        if self.refresh_if_few(count)? { Ok(()) } else { self.refresh(&ids()?) }
    }

    pub fn refresh_all(&self) -> Result<()> {
        self.look_at_all(self.graph.watches(usize::MAX)?)
    }

    /// Looks at every path, if that costs less than a walk over so many records.
    fn refresh_if_few(&self, records: usize) -> Result<bool> {
        let few = match records {
            ..LONG_WALK => return Ok(false),
            LONG_WALK..VERY_LONG_WALK => FEW_PATHS,
            _ => 2 * records,
        };
        let some = self.graph.watches(few + 1)?;
        if some.len() > few { Ok(false) } else { self.look_at_all(some).map(|()| true) }
    }

    fn look_at_all(&self, watches: Vec<(Watch, Sight)>) -> Result<()> {
        self.look_at(watches).inspect(|()| self.has_seen_all.set(true))
    }

    fn look_for(&self, mut watches: Vec<Watch>) -> Result<()> {
        watches.sort_unstable();
        watches.dedup();
        let with_sight = |watch| self.graph.sight(&watch).map(|sight| (watch, sight));
        self.look_at(watches.into_iter().map(with_sight).collect::<Result<_, _>>()?)
    }

    /// Looks at paths, given with what was last seen there, and judges anew what that changes.
    fn look_at(&self, mut watches: Vec<(Watch, Sight)>) -> Result<()> {
        let mut survey = self.survey.borrow_mut();
        watches.retain_mut(|(watch, sight)| {
            let now = survey.sight(self.graph.0, watch);
            std::mem::replace(sight, now) != now
        });
        if watches.is_empty() && !survey.has_learned() {
            return Ok(());
        }
        let db = self.writable()?;
        survey.store(db)?;
        Ok(graph::see(db, &watches)?)
    }
}
