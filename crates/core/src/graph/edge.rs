//! The rows by which nodes are found, and their counts.
//!
//! One table holds every list that a read needs, sorted: what is filed under a record, what
//! links to it, what pins a file, and what bears a name or a mark.

use std::ops::RangeInclusive;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{Flag, Mark, Node};
use crate::model::{Id, Kind, Role, Standing, hash64};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    pub dst: CompactString,
    pub slot: Slot,
    pub rank: i64,
    pub src: CompactString,
}

/// One list below a key. From its high byte down: the role, the kind, the standing, then flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Slot(pub i64);

impl Slot {
    const MARK: u8 = 100;
    /// From a name to the record that bears it.
    pub const NAME: Self = Self::pack(101, 0, 0, 0);
    /// From a watched path to the records that pin it, ranked by the content that they pin.
    pub const PIN: Self = Self::pack(102, 0, 0, 0);
    /// From a claim or job to the paths that records under it pin.
    pub const WATCH: Self = Self::pack(103, 0, 0, 0);

    const fn pack(role: u8, kind: u8, standing: u8, flags: u16) -> Self {
        let [high, low] = flags.to_be_bytes();
        Self(i64::from_be_bytes([0, 0, 0, role, kind, standing, high, low]))
    }

    fn unpack(self) -> (u8, usize, usize, u16) {
        let [.., role, kind, standing, high, low] = self.0.to_be_bytes();
        (role, kind.into(), standing.into(), u16::from_be_bytes([high, low]))
    }

    pub fn link(role: Role) -> Self {
        Self::pack(role as u8, 0, 0, 0)
    }

    pub fn mark(mark: Mark) -> Self {
        Self::pack(Self::MARK, 0, 0, mark as u16)
    }

    /// Returns the slots of all links in a role, or only of those from one kind of child.
    pub fn range(role: Role, kind: Option<Kind>) -> RangeInclusive<Self> {
        let (low, high) = kind.map_or((0, u8::MAX), |kind| (kind as u8, kind as u8));
        Self::pack(role as u8, low, 0, 0)..=Self::pack(role as u8, high, u8::MAX, u16::MAX)
    }

    /// Returns the kind of the records in this slot, if they are filed under its key.
    pub fn kind(self) -> Option<Kind> {
        let (role, kind, ..) = self.unpack();
        Kind::VARIANTS.get(kind).copied().filter(|_| role == Role::Parent as u8)
    }

    pub fn holds(self, kind: Kind) -> bool {
        self.kind() == Some(kind)
    }

    pub fn standing(self) -> Standing {
        let standing = Standing::VARIANTS.get(self.unpack().2).filter(|_| self.kind().is_some());
        standing.copied().unwrap_or_default()
    }

    pub fn is(self, kind: Kind, standing: Standing) -> bool {
        self.holds(kind) && self.standing() == standing
    }

    pub fn has(self, flag: Flag) -> bool {
        self.kind().is_some() && self.unpack().3 & flag as u16 != 0
    }

    pub fn is_criterion(self) -> bool {
        self.holds(Kind::Claim) && self.has(Flag::Leading)
    }

    /// Returns whether these are jobs or intents that still have work in them.
    pub fn is_unfinished(self) -> bool {
        self.standing().is_pending() || self.has(Flag::Unfinished)
    }

    /// Returns whether these are jobs or intents that were dropped, abandoned or superseded.
    pub fn is_given_up(self) -> bool {
        use Standing::{Abandoned, Dropped, Superseded};
        self.kind().is_some_and(Kind::is_work)
            && matches!(self.standing(), Dropped | Abandoned | Superseded)
    }

    pub fn is_counted(self) -> bool {
        self.kind().is_some()
            || self == Self::link(Role::Supersedes)
            || self == Self::link(Role::Resolves)
            || self.unpack().0 == Self::MARK
    }
}

/// How many records are in each slot below one key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally(pub Vec<(Slot, usize)>);

impl Tally {
    pub fn count(&self, test: impl Fn(Slot) -> bool) -> usize {
        self.0.iter().filter(|(slot, _)| test(*slot)).map(|(_, count)| count).sum()
    }

    pub fn any(&self, test: impl Fn(Slot) -> bool) -> bool {
        self.0.iter().any(|(slot, _)| test(*slot))
    }

    pub fn add(&mut self, slot: Slot, change: isize) {
        let place = self.0.binary_search_by_key(&slot, |entry| entry.0).unwrap_or_else(|place| {
            self.0.insert(place, (slot, 0));
            place
        });
        self.0[place].1 = self.0[place].1.saturating_add_signed(change);
        if self.0[place].1 == 0 {
            self.0.remove(place);
        }
    }
}

/// Returns every edge that a node puts in the index, sorted.
pub(crate) fn edges(id: &Id, node: &Node) -> Vec<Edge> {
    let (facts, verdict, rank) = (&node.facts, &node.verdict, node.rank());
    let mut edges = Vec::with_capacity(4);
    let mut add = |dst: &str, slot, rank, src: &str| {
        edges.push(Edge { dst: dst.into(), slot, rank, src: src.into() });
    };
    let id = id.as_str();
    let filed =
        Slot::pack(Role::Parent as u8, facts.kind as u8, verdict.standing as u8, verdict.flags);
    let home = verdict.home.as_ref().map_or("", Id::as_str);
    for list in ["", home] {
        add(list, filed, rank, id);
    }
    for (role, target) in &facts.links {
        match role {
            Role::Parent => add(target.as_str(), filed, rank, id),
            _ => add(target.as_str(), Slot::link(*role), 0, id),
        }
    }
    for &mark in Mark::VARIANTS.iter().filter(|&&mark| node.is_marked(mark)) {
        for list in ["", if facts.kind == Kind::Intent { id } else { home }] {
            add(list, Slot::mark(mark), -facts.time, id);
        }
    }
    for name in &facts.names {
        add(name, Slot::NAME, -facts.time, id);
    }
    if let Some(owner) = facts.parent().filter(|_| !facts.pins.is_empty()) {
        let unique = hash64(&[id]).cast_signed();
        for (watch, pinned) in &facts.pins {
            add(watch.key(), Slot::PIN, pinned.rank(), id);
            add(owner.as_str(), Slot::WATCH, unique, watch.key());
        }
    }
    edges.sort_unstable();
    edges.dedup();
    edges
}
