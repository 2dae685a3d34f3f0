//! All that is on file about one claim, or about a topic that has none in focus.

use super::Entry;
use crate::Result;
use crate::model::{Claim, Id, Kind, Record, Role};
use crate::ops::scope::Scope;
use crate::view::{Found, View};

/// The most records that a view takes in, newest first.
const MOST: usize = 2000;

pub(super) struct Dossier<'a, 'w> {
    pub view: &'a View<'a, 'w>,
    pub subject: Found,
    /// What is filed under it and not retracted, oldest first, with the code states of its runs.
    pub records: Vec<Found>,
    /// The other objects and relations of its topic.
    pub shared: Vec<Found>,
}

impl<'a, 'w> Dossier<'a, 'w> {
    pub fn of(view: &'a View<'a, 'w>, name: &str) -> Result<Self> {
        let id =
            view.focus_of(&view.resolve_as(name, &[Kind::Claim, Kind::Session, Kind::Intent])?)?;
        view.refresh_below(&id)?;
        let subject = view.get(&id)?;
        let load = |mut ids: Vec<Id>| -> Result<Vec<Found>> {
            ids.reverse();
            view.refresh(&ids)?;
            let found = ids.iter().map(|id| view.get(id)).collect::<Result<Vec<_>>>()?;
            Ok(found.into_iter().filter(|found| found.record.retracted().is_none()).collect())
        };
        let mut records =
            load(Scope::under(view, &id)?.first(view, |slot| slot.kind().is_some(), MOST)?)?;

        let mut used: Vec<_> = records
            .iter()
            .flat_map(|found| found.node.facts.targets(Role::Related))
            .cloned()
            .collect();
        used.sort_unstable();
        used.dedup();
        used.retain(|id| {
            view.graph.node(id).is_ok_and(|n| {
                n.is_some_and(|n| n.kind() == Kind::Code && n.facts.parent() != Some(&subject.id))
            })
        });
        records.extend(load(used)?);
        let mut shared =
            match subject.node.verdict.home.as_ref().filter(|_| subject.node.kind() == Kind::Claim)
            {
                Some(topic) => load(Scope::under(view, topic)?.first(
                    view,
                    |s| s.holds(Kind::Object) || s.holds(Kind::Relation),
                    200,
                )?)?,
                None => Vec::new(),
            };
        shared.retain(|found| found.node.facts.parent() != Some(&id));
        Ok(Self { view, subject, records, shared })
    }

    /// Returns the claim's own fields, which for a topic are all unset.
    pub fn claim(&self) -> Claim {
        if let Record::Claim(claim) = &self.subject.record {
            claim.clone()
        } else {
            Claim::default()
        }
    }

    pub fn entry(&self, found: &Found, text: Option<String>) -> Entry {
        Entry { record: Some(self.view.sum_up(found)), text, datum: None }
    }

    /// Returns the records that pass a test.
    pub fn those(&self, test: impl Fn(&Found) -> bool) -> Vec<Entry> {
        self.records
            .iter()
            .filter(|found| test(found))
            .map(|found| self.entry(found, None))
            .collect()
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.records.iter().any(|found| found.node.kind() == kind)
    }

    /// Returns the texts that a function finds in the records.
    pub fn gather<T: IntoIterator<Item = String>>(
        &self,
        pick: impl Fn(&Found) -> Option<T>,
    ) -> Vec<String> {
        self.records.iter().filter_map(pick).flatten().collect()
    }

    /// Returns the ways in which the claim or its contracts say that it could be wrong.
    pub fn failure_modes(&self) -> Vec<String> {
        let contracted = self.gather(|found| match &found.record {
            Record::Contract(contract) => Some(contract.failure_modes.clone()),
            _ => None,
        });
        [self.claim().failure_modes, contracted].concat()
    }
}
