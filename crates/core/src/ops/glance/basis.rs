//! The graph around a claim, with the path by which it fell.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::Slot;
use crate::model::{Id, Kind, Role, Standing};
use crate::ops::Operation;
use crate::ops::reasons::deciding;
use crate::ops::scope::Scope;
use crate::ops::why::first_fall;
use crate::view::{Summary, View};
use crate::{Result, Workspace, text};

/// How many records are given on one level, and how far down those that are off the path.
const WIDTH: usize = 4;
const DEPTH: usize = 3;
/// How many claims of a path are named before its middle is folded.
const NAMED: usize = 2;

/// What a claim rests on, what rests on it, and the path by which it fell. What is far away is only counted.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Basis {
    /// The claim.
    pub id: String,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Diagram {
    /// The claim is the first.
    pub spots: Vec<Spot>,
    pub ties: Vec<Tie>,
}

/// A record, a cause in words, or a count of records.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Spot {
    /// The claim is at 1, what rests on it at 0, and its basis below.
    pub level: usize,
    pub record: Option<Summary>,
    pub text: String,
    /// For a count, the record from which to see more.
    pub more: Option<Id>,
    pub on_path: bool,
}

/// One spot rests on another. They are given by their places.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Tie {
    pub from: usize,
    pub to: usize,
    pub on_path: bool,
}

impl Basis {
    /// How far a chain of fallen claims is followed.
    pub const LONGEST: usize = 5000;
}

impl Operation for Basis {
    type Reply = Diagram;

    fn run(self, workspace: &mut Workspace) -> Result<Diagram> {
        workspace.read(|view| {
            let id = view.resolve_as(&self.id, &[Kind::Claim])?;
            view.refresh_below(&id)?;
            let mut diagram = Diagram::default();
            let claim = view.summary(&id)?;
            let on_path = claim.standing.has_fallen();
            diagram.spots.push(Spot { on_path, ..Spot::of(1, claim) });
            if on_path {
                diagram.trace(view, &id)?;
            }
            let mut next = 0;
            while let Some(spot) = diagram.spots.get(next) {
                let claim = spot
                    .record
                    .as_ref()
                    .filter(|record| record.kind == Kind::Claim && spot.level <= DEPTH);
                if let Some(id) = claim.map(|claim| claim.id.clone()) {
                    diagram.ground(view, next, &id)?;
                }
                next += 1;
            }
            diagram.crown(view, &id).map(|()| diagram)
        })
    }
}

impl Spot {
    fn of(level: usize, record: Summary) -> Self {
        Self { record: Some(record), ..Self::words(level, String::new(), None) }
    }

    fn words(level: usize, text: String, more: Option<Id>) -> Self {
        Self { level, record: None, text, more, on_path: false }
    }
}

impl Diagram {
    fn place(&self, id: &Id) -> Option<usize> {
        self.spots
            .iter()
            .position(|spot| spot.record.as_ref().is_some_and(|record| record.id == *id))
    }

    fn width(&self, level: usize) -> usize {
        self.spots.iter().filter(|spot| spot.level == level).count()
    }

    fn hang(&mut self, from: usize, spot: Spot) {
        self.ties.push(Tie { from, to: self.spots.len(), on_path: spot.on_path });
        self.spots.push(spot);
    }

    /// Adds the claims that it fell with, and the reason that the last of them fell for.
    fn trace(&mut self, view: &View<'_, '_>, claim: &Id) -> Result<()> {
        let mut add = |spot: Spot| {
            let from = self.spots.len() - 1;
            self.hang(from, Spot { level: from + 2, on_path: true, ..spot });
        };
        let mut at = claim.clone();
        for named in 0..=NAMED {
            let (next, steps) =
                first_fall(view, &at, if named < NAMED { 1 } else { Basis::LONGEST })?;
            if steps > 1 {
                let hidden = text::count(steps - 1, "more suspect claim");
                add(Spot::words(0, hidden, Some(first_fall(view, &at, 1)?.0)));
            }
            if steps > 0 {
                add(Spot::of(0, view.summary(&next)?));
            }
            at = next;
        }
        if let Some(cause) = deciding(view, &view.get(&at)?)? {
            add(Spot { record: cause.record, ..Spot::words(0, cause.text, None) });
        }
        Ok(())
    }

    /// Adds a claim's premises, and what speaks for or against it, as far as there is room.
    fn ground(&mut self, view: &View<'_, '_>, from: usize, claim: &Id) -> Result<()> {
        use Standing::{Approved, Contradicts, Failed, Mixed, Passed, Reported, Stale, Supports};
        let speaks = |slot: Slot| {
            matches!(slot.kind(), Some(Kind::Evidence | Kind::CheckResult | Kind::Decision))
                && matches!(
                    slot.standing(),
                    Supports | Contradicts | Passed | Failed | Reported | Stale | Mixed | Approved
                )
        };
        let (below, level) = (Scope::under(view, claim)?, self.spots[from].level + 1);
        let findings = below.first(view, speaks, WIDTH)?;
        let mut folded = below.count(speaks) - findings.len();
        // The first of a folded stretch of the path is drawn already, as that fold.
        let is_folded =
            |id: &Id| self.spots.iter().any(|spot| spot.on_path && spot.more.as_ref() == Some(id));
        let mut premises: Vec<_> = view
            .node(claim)?
            .facts
            .targets(Role::Premise)
            .filter(|id| !is_folded(id))
            .cloned()
            .collect();
        premises
            .sort_by_cached_key(|id| view.node(id).is_ok_and(|node| !node.standing().has_fallen()));
        for id in premises.iter().chain(&findings) {
            match self.place(id) {
                Some(to) if self.ties.iter().any(|tie| (tie.from, tie.to) == (from, to)) => {}
                Some(to) => self.ties.push(Tie { from, to, on_path: false }),
                None if self.width(level) >= WIDTH => folded += 1,
                None if view.graph.node(id)?.is_some() => {
                    self.hang(from, Spot::of(level, view.summary(id)?))
                }
                None => self.hang(
                    from,
                    Spot::words(level, format!("{id}, which is not in this ledger"), None),
                ),
            }
        }
        if folded > 0 && self.width(level) <= WIDTH {
            self.hang(from, Spot::words(level, format!("{folded} more"), Some(claim.clone())));
        } else if folded > 0 {
            self.spots[from].text = format!("{folded} more below");
        }
        Ok(())
    }

    /// Adds the intent that it is a criterion of, and the claims that depend on it.
    fn crown(&mut self, view: &View<'_, '_>, claim: &Id) -> Result<()> {
        let slot = Slot::link(Role::Premise);
        let mut ids = Vec::from_iter(
            view.get(claim)?.record.served().filter(|id| view.node(id).is_ok()).cloned(),
        );
        let total = ids.len() + view.graph.count_before(claim, slot, i64::MAX)?;
        ids.extend(
            view.graph
                .first(claim.as_str(), slot, WIDTH - ids.len())?
                .into_iter()
                .map(|(_, id)| id),
        );
        view.refresh(&ids)?;
        let rest = (total > ids.len())
            .then(|| Spot::words(0, format!("{} more", total - ids.len()), None));
        for spot in view.summaries(&ids)?.into_iter().map(|record| Spot::of(0, record)).chain(rest)
        {
            self.ties.push(Tie { from: self.spots.len(), to: 0, on_path: false });
            self.spots.push(spot);
        }
        Ok(())
    }
}
