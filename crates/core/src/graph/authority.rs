//! Which keys may decide.
//!
//! Authority flows from the root through enrolments. Times in a ledger prove nothing, so
//! revocations take effect in order of their signers' nearness to the root: of two keys that
//! revoke each other, the senior stays.

use std::collections::{BTreeMap, BTreeSet};

use warrant_ledger::Result;

use super::{Facts, Graph, Node, read_record};
use crate::model::{Attested, Id, Role, content_of};

#[derive(Default)]
pub(crate) struct Authority {
    /// The root's fingerprint: the pinned one, or else that of the first key to enrol itself.
    pub root: Option<String>,
    /// Whether the ledger holds another root, or lacks the pinned one.
    pub is_disputed: bool,
    /// Each key whose enrolment counts, with its distance from the root.
    enrolled: BTreeMap<String, usize>,
    unprotected: BTreeSet<String>,
    /// Each revoked key, with what it signed that still counts.
    revoked: BTreeMap<String, BTreeSet<Id>>,
}

impl Authority {
    pub fn of(records: &[(Id, Node)], pinned: Option<String>) -> Self {
        let mut all: Vec<(&Id, &Facts, &Attested)> = records
            .iter()
            .filter_map(|(id, node)| Some((id, &*node.facts, node.facts.attested.as_deref()?)))
            .collect();
        all.sort_by_key(|(id, facts, _)| (facts.created, *id));
        let first =
            all.iter().find(|record| record.2.is_root()).map(|record| record.2.signer.clone());
        let mut authority = Self { root: pinned.or(first), ..Self::default() };
        let roots: BTreeSet<_> =
            all.iter().filter(|record| record.2.is_root()).map(|record| &record.2.signer).collect();
        authority.is_disputed = !roots.into_iter().eq(&authority.root);
        authority.enrol(&all);
        let mut revocations: Vec<_> =
            all.iter().filter(|record| record.2.revokes.is_some()).collect();
        revocations.sort_by_key(|record| authority.enrolled.get(&record.2.signer).copied());
        for (id, facts, attested) in revocations {
            if let Some(key) = attested.revokes.clone().filter(|_| authority.honours(id, facts)) {
                let mut keeps: BTreeSet<_> = facts.targets(Role::Related).cloned().collect();
                // A key that revokes itself means that revocation to count.
                keeps.insert((*id).clone());
                authority
                    .revoked
                    .entry(key)
                    .and_modify(|kept| kept.retain(|id| keeps.contains(id)))
                    .or_insert(keeps);
                authority.enrol(&all);
            }
        }
        authority
    }

    /// Works out which keys are enrolled, under the revocations so far.
    fn enrol(&mut self, all: &[(&Id, &Facts, &Attested)]) {
        self.enrolled = self.root.iter().map(|root| (root.clone(), 0)).collect();
        for depth in 1.. {
            let honoured = all.iter().filter(|(id, facts, _)| self.honours(id, facts));
            let keys: Vec<_> = honoured
                .filter_map(|record| Some((record.2.enrols.clone()?, record.2.unprotected)))
                .collect();
            let before = self.enrolled.len();
            for (key, unprotected) in keys {
                self.unprotected.extend(unprotected.then(|| key.clone()));
                self.enrolled.entry(key).or_insert(depth);
            }
            if self.enrolled.len() == before {
                break;
            }
        }
    }

    /// Returns whether a signed record counts.
    pub fn honours(&self, id: &Id, facts: &Facts) -> bool {
        facts.attested.as_ref().is_some_and(|attested| {
            let is_kept = |kept: &BTreeSet<Id>| kept.contains(id) || attested.is_root();
            Some(&attested.root) == self.root.as_ref()
                && self.enrolled.contains_key(&attested.signer)
                && self.revoked.get(&attested.signer).is_none_or(is_kept)
        })
    }

    /// Returns whether a key can sign anything new.
    pub fn may_sign(&self, key: &str) -> bool {
        self.enrolled.contains_key(key) && !self.is_revoked(key)
    }

    /// Returns whether one key is nearer the root than another, and so can revoke it even if revoked.
    pub fn outranks(&self, key: &str, other: &str) -> bool {
        self.enrolled
            .get(key)
            .zip(self.enrolled.get(other))
            .is_some_and(|(own, theirs)| own < theirs)
    }

    pub fn is_revoked(&self, key: &str) -> bool {
        self.revoked.contains_key(key)
    }

    pub fn is_unprotected(&self, key: &str) -> bool {
        self.unprotected.contains(key)
    }
}

/// Returns the hash of what some records say, unless one is absent or in conflict. They come in
/// the order of their ids.
pub(crate) fn content_hash<'a>(
    graph: Graph<'_>,
    records: impl Iterator<Item = (&'a Id, Option<&'a Node>)>,
) -> Result<Option<String>> {
    let mut contents = Vec::new();
    for (id, node) in records {
        let Some(node) = node.filter(|node| !node.facts.conflict) else { return Ok(None) };
        let record = read_record(&graph.history().at(node.facts.head())?);
        contents.push((id, node.kind(), record.as_ref().map(content_of).ok()));
    }
    Ok(Some(warrant_ledger::digest(&contents)))
}
