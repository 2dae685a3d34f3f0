//! The finding that a claim fell by.

use crate::Result;
use crate::graph::Slot;
use crate::model::{Id, Kind, Standing};
use crate::ops::scope::Scope;
use crate::view::View;

/// Returns the latest finding by which a claim is refuted or contested.
pub(in crate::ops) fn cause_of(view: &View<'_, '_>, claim: &Id) -> Result<Option<Id>> {
    if view.graph.node(claim)?.is_none_or(|node| node.kind() != Kind::Claim) {
        return Ok(None);
    }
    view.refresh_below(claim)?;
    let is_against = |slot: Slot| {
        slot.is(Kind::CheckResult, Standing::Failed) || slot.standing() == Standing::Contradicts
    };
    Ok(Scope::under(view, claim)?.first(view, is_against, 1)?.pop())
}
