//! Which files have changed under a record.

use crate::graph::{Flag, Node, Sight, Slot, Watch, broken_basis};
use crate::model::{Id, Kind, Standing};
use crate::ops::scope::Scope;
use crate::view::View;
use crate::{Result, text};

/// Returns the pins whose change leaves a claim without its check's answer or its basis.
pub(in crate::ops) fn broken_pins(view: &View<'_, '_>, claim: &Id) -> Result<Vec<(Watch, Sight)>> {
    let graph = view.graph;
    let supporters =
        graph.supporters(claim)?.iter().map(|id| view.node(id)).collect::<Result<Vec<_>>>()?;
    let mut broken = broken_basis(&supporters, |watch| graph.sight(watch))?;
    if !supporters.iter().any(|node| node.standing() == Standing::Passed) {
        let passed_once = |slot: Slot| slot.holds(Kind::CheckResult) && slot.has(Flag::HeldUp);
        for result in Scope::under(view, claim)?.first(view, passed_once, 1)? {
            broken.extend(changed_under(view, &view.node(&result)?)?);
        }
    }
    broken.sort_unstable();
    broken.dedup_by(|a, b| a.0 == b.0);
    Ok(broken)
}

/// Returns those of a record's own pins that no longer hold.
pub(super) fn changed_under(view: &View<'_, '_>, node: &Node) -> Result<Vec<(Watch, Sight)>> {
    let mut changed = Vec::new();
    for pin in &node.facts.pins {
        changed.extend(view.graph.sight(&pin.0)?.breaks(pin.1).then(|| pin.clone()));
    }
    Ok(changed)
}

/// Says what happened at some pinned paths: "data vanished; a.json changed".
pub(super) fn describe_changes(view: &View<'_, '_>, pins: &[(Watch, Sight)]) -> Result<String> {
    let mut parts =
        [(Vec::new(), "vanished"), (Vec::new(), "became unreadable"), (Vec::new(), "changed")];
    for (watch, pinned) in pins {
        let part = match view.graph.sight(watch)? {
            Sight::Gone => 0,
            Sight::Unreadable => 1,
            _ => 2,
        };
        let files = view.survey.borrow_mut().changed_in(view.graph.0, watch, *pinned);
        let whole = if watch.path() == "." { "the workspace's files" } else { watch.path() };
        parts[part].0.extend(if files.is_empty() || view.caller.publishes {
            vec![whole.to_owned()]
        } else {
            files
        });
    }
    let said = parts.iter().filter(|part| !part.0.is_empty());
    Ok(said
        .map(|(paths, verb)| format!("{} {verb}", text::some(paths, 3)))
        .collect::<Vec<_>>()
        .join("; "))
}
