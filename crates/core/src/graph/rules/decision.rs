//! How signed records stand, and what waits for one.

use warrant_ledger::Result;

use super::Case;
use crate::graph::update::Update;
use crate::graph::{Flag, Mark, Slot, Tally, content_hash};
use crate::model::Standing::{
    self, Approved, Enrolled, Lapsed, Noted, Open, Pending, Promoted, Rejected, Revoked, Stale,
    Superseded, Suspect, Void,
};
use crate::model::{Kind, Role};

impl Case<'_> {
    /// Returns what humans have decided of this record as it is now. Any rejection that no later
    /// decision overrules beats every approval.
    pub(super) fn approval(&mut self, below: &Tally) -> Option<bool> {
        // An intent's lists also hold the decisions on the claims and requests under it.
        let is_intent = self.facts.kind == Kind::Intent;
        let own = |slot: Slot, standing| {
            slot.is(Kind::Decision, standing) && slot.has(Flag::Leading) == is_intent
        };
        let (approved, rejected) =
            (below.any(|s| own(s, Approved)), below.any(|s| own(s, Rejected)));
        let protected = below.any(|s| own(s, Approved) && !s.has(Flag::Unprotected));
        self.v.flag(Flag::Unprotected, approved && !rejected && !protected);
        self.v.mark(Mark::Rejected, rejected);
        (approved || rejected).then_some(!rejected)
    }

    /// Judges a request, a memory or a policy.
    pub(super) fn asked(&mut self, below: &Tally, approval: Option<bool>) -> Standing {
        let is_memory = self.facts.kind == Kind::Memory;
        let on_cycle = self.node.is_on_cycle(Role::Premise);
        let claim = || self.linked(Role::Premise).filter(|_| !on_cycle);
        let has_fallen = on_cycle
            || claim().any(|c| {
                c.is_none_or(|c| {
                    c.standing().has_fallen() || c.standing() == Open || c.is_marked(Mark::Rejected)
                })
            });
        let pinned =
            below.any(|s| s.has(Flag::Pinned)) || claim().flatten().any(|c| c.has(Flag::Pinned));
        let was_approved =
            below.any(|s| s.is(Kind::Decision, Lapsed) || s.is(Kind::Decision, Stale));
        let standing = match approval {
            Some(false) => Rejected,
            Some(true) if !is_memory => Approved,
            Some(true) if !has_fallen => Promoted,
            Some(true) => Suspect,
            None if is_memory && was_approved => Suspect,
            None => self.facts.said,
        };
        self.v.flag(Flag::Pinned, pinned);
        self.v.mark(Mark::Awaits, standing == Pending && self.v.flags & Flag::Retired as u16 == 0);
        standing
    }

    /// Judges a key, a revocation or a decision. Its signature was verified when it was read.
    pub(super) fn signed(&mut self, graph: &mut Update<'_>) -> Result<Standing> {
        let authority = graph.authority()?;
        let subject = self.linked(Role::Parent).next().flatten().map(crate::graph::Node::kind);
        self.v.flag(Flag::Leading, subject == Some(Kind::Intent));
        let Some(attested) =
            self.facts.attested.as_ref().filter(|_| authority.honours(self.id, self.facts))
        else {
            return Ok(Void);
        };
        self.v.flag(
            Flag::Unprotected,
            authority.is_unprotected(attested.enrols.as_ref().unwrap_or(&attested.signer)),
        );
        match (self.facts.kind, &attested.enrols) {
            (Kind::Key, Some(key)) if authority.is_revoked(key) => return Ok(Revoked),
            (Kind::Key, _) => return Ok(Enrolled),
            (Kind::Revocation, _) => return Ok(Noted),
            _ => {}
        }
        for other in graph.referrers(self.id, Role::Supersedes, None)? {
            let overrules = graph.node(&other)?.is_some_and(|later| {
                later.kind() == Kind::Decision
                    && later.facts.parent() == self.facts.parent()
                    && authority.honours(&other, &later.facts)
            });
            if overrules {
                return Ok(Superseded);
            }
        }
        if self.facts.bearing != Some(true) {
            return Ok(Rejected);
        }
        let signed = self.facts.targets(Role::Signs).zip(self.linked(Role::Signs));
        if content_hash(graph.graph, signed)? != attested.content {
            return Ok(Lapsed);
        }
        let mut changed = false;
        for (watch, pinned) in &self.facts.pins {
            changed |= graph.sight(watch)?.breaks(*pinned);
        }
        self.v.flag(Flag::HeldUp, true);
        self.v.flag(Flag::Pinned, !self.facts.pins.is_empty());
        Ok(if changed { Stale } else { Approved })
    }
}
