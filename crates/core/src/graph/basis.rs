//! The files that a claim rests on, and which of them no longer hold it up.

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use warrant_ledger::Result;

use super::{Flag, Node};
use crate::model::{Kind, Pin, Standing};

/// A pinned path, with whether git ignores it, which decides how it is hashed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Watch(CompactString);

impl Watch {
    pub fn new(path: &str, ignored: bool) -> Self {
        Self(format_compact!("{}{path}", if ignored { '!' } else { '=' }))
    }

    pub fn from_key(key: &str) -> Self {
        Self(key.into())
    }

    pub fn key(&self) -> &str {
        &self.0
    }

    pub fn path(&self) -> &str {
        self.0.get(1..).unwrap_or_default()
    }

    pub fn is_ignored(&self) -> bool {
        self.0.starts_with('!')
    }

    /// Returns whether a pin of this path takes in all of another.
    fn covers(&self, other: &Self) -> bool {
        let below = other.path().strip_prefix(self.path()).is_some_and(|r| r.starts_with('/'));
        self.path() == other.path()
            || (self.is_ignored() == other.is_ignored() && (below || self.path() == "."))
    }
}

impl From<&Pin> for Watch {
    fn from(pin: &Pin) -> Self {
        Self::new(&pin.path, pin.ignored)
    }
}

/// What is at a path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Sight {
    /// The first half of its content's hash.
    Is([u8; 16]),
    Gone,
    /// Something is there, and it cannot be read. That holds nothing up.
    Unreadable,
    /// It is not on this machine: it is neither missing nor verified.
    #[default]
    Unseen,
}

impl Sight {
    pub fn of(sha256: &str) -> Self {
        let mut half = [0; 16];
        _ = hex::decode_to_slice(sha256.get(..32).unwrap_or_default(), &mut half);
        Self::Is(half)
    }

    pub fn rank(self) -> i64 {
        match self {
            Self::Is(hash) => i64::from_le_bytes(std::array::from_fn(|i| hash[i])),
            _ => 0,
        }
    }

    /// Returns whether this is known to differ from what was pinned.
    pub fn breaks(self, pinned: Self) -> bool {
        self != pinned && self != Self::Unseen
    }
}

impl From<&Pin> for Sight {
    fn from(pin: &Pin) -> Self {
        pin.sha256.as_deref().map_or(Self::Gone, Self::of)
    }
}

/// Returns the pins, among a claim's evidence, runs and reports, that a change has broken.
///
/// A stale record stops mattering once a current one rests on what its changed paths hold now.
/// A run can take over only from another run, because a run says nothing about the claim.
pub(crate) fn broken_basis(
    supporters: &[Node],
    mut sight: impl FnMut(&Watch) -> Result<Sight>,
) -> Result<Vec<(Watch, Sight)>> {
    use Standing::{Approved, Passed, Reported, Stale, Succeeded, Supports};
    let mut current: Vec<(&Watch, bool)> = Vec::new();
    for node in supporters {
        if matches!(node.standing(), Supports | Succeeded | Passed | Reported | Approved) {
            current.extend(node.facts.pins.iter().map(|pin| (&pin.0, node.kind() == Kind::Run)));
        }
    }
    current.sort_unstable();
    current.dedup();
    let mut broken = Vec::new();
    for node in supporters.iter().filter(|n| n.standing() == Stale && !n.has(Flag::Undermined)) {
        for (watch, pinned) in &node.facts.pins {
            let now = sight(watch)?;
            let takes_over = |&(cover, is_run): &(&Watch, bool)| {
                cover.covers(watch) && (!is_run || node.kind() == Kind::Run)
            };
            if now.breaks(*pinned)
                && (!matches!(now, Sight::Is(_)) || !current.iter().any(takes_over))
            {
                broken.push((watch.clone(), *pinned));
            }
        }
    }
    broken.sort_unstable();
    broken.dedup_by(|a, b| a.0 == b.0);
    Ok(broken)
}
