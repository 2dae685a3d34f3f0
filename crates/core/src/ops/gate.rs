//! What waits for a human, and what humans have signed.

use super::scope::Scope;
use crate::Result;
use crate::graph::{Flag, Gate, Mark, Ruling, Slot, read_record};
use crate::model::{Id, Kind, Record, Role, Standing};
use crate::view::{Found, View};

/// Returns the line that the human is to run.
pub fn gate_line(name: &str) -> String {
    format!("a human must run `warrant approve {name}` in their own terminal")
}

/// Returns what a human must do before work can go on, if that is what it waits for.
pub(super) fn gate(view: &View<'_, '_>, work: &Id) -> Result<Option<String>> {
    if view.graph.node(work)?.is_none_or(|node| node.verdict.gate < Gate::Approval) {
        return Ok(None);
    }
    let gated = view.above(work)?.into_iter().find(|(_, intent)| intent.is_marked(Mark::Gated));
    let Some((id, intent)) = gated else { return Ok(None) };
    let name = view.name(&id)?;
    Ok(Some(match intent.aim().alignment.contains(&Ruling::Exceeds) {
        true => format!(
            "{name} asks for more permissions than an intent above it allows; revise one of them"
        ),
        false => gate_line(&name),
    }))
}

/// Returns the intent above a record that a human has rejected, if there is one.
pub(super) fn rejected_above(view: &View<'_, '_>, id: &Id) -> Result<Option<Id>> {
    if view.node(id)?.verdict.gate < Gate::Approval {
        return Ok(None);
    }
    let mut above = view.above(id)?.into_iter();
    Ok(above.find(|(_, node)| node.aim().alignment.contains(&Ruling::Rejected)).map(|(id, _)| id))
}

/// Returns the records that the approvals of an intent cover, while they hold.
pub(super) fn signed_with(view: &View<'_, '_>, intent: &Id) -> Result<foldhash::HashSet<Id>> {
    let holds = |slot: Slot| slot.is(Kind::Decision, Standing::Approved) && slot.has(Flag::Leading);
    let mut signed = foldhash::HashSet::default();
    for decision in view.graph.filed(intent, holds)? {
        signed.extend(view.node(&decision)?.facts.targets(Role::Signs).cloned());
    }
    Ok(signed)
}

/// Returns the last approval of an intent that has since lapsed.
pub(super) fn lapsed_approval(view: &View<'_, '_>, intent: &Id) -> Result<Option<Found>> {
    let has_lapsed =
        |slot: Slot| slot.is(Kind::Decision, Standing::Lapsed) && slot.has(Flag::Leading);
    Scope::under(view, intent)?
        .first(view, has_lapsed, 1)?
        .first()
        .map(|id| view.get(id))
        .transpose()
}

/// Returns the version that a record had when a decision was made.
pub(super) fn as_signed(view: &View<'_, '_>, decision: &Found, id: &Id) -> Result<Option<Record>> {
    let versions = view.graph.history().of(id.as_str())?;
    Ok(versions
        .iter()
        .rfind(|version| version.time < decision.version.time)
        .and_then(|version| read_record(version).ok()))
}
