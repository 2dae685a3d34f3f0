//! The parts of a brief that tie work to its purpose: bounds, feedback, drift, and what bears on
//! it from elsewhere.

use super::Item;
use super::items::{LONG_BYTES, TITLE_BYTES, about, item, limits, reason};
use super::sections::Gathering;
use crate::graph::{Flag, Slot};
use crate::model::Standing::{Failed, Grounded, Promoted, Retracted, Supported, Ungrounded};
use crate::model::{Id, Intent, Kind, Record, Role, Set};
use crate::ops::drift::{Reach, Warning, warnings};
use crate::ops::list;
use crate::ops::scope::Scope;
use crate::view::Summary;
use crate::{Result, text};

/// How many intents above or beside a scope are looked at.
const NEAR: usize = 8;

/// Says what an intent's work must keep to.
pub(super) fn bounds_of(intent: &Intent) -> Vec<String> {
    let constraints =
        intent.constraints.iter().map(|constraint| format!("constraint: {constraint}"));
    let scope =
        (!intent.scope.is_empty()).then(|| format!("files: {}", text::some(&intent.scope, 8)));
    let permissions = (!intent.permissions.is_empty())
        .then(|| format!("permits at most: {}", Set::of(&intent.permissions).names()));
    scope.into_iter().chain(permissions).chain(constraints).collect()
}

impl Gathering<'_, '_> {
    /// Adds the intents above a scope, with what each of them requires.
    pub fn bounds(&mut self, top: Option<&Id>) -> Result<()> {
        let above = top.map(|top| self.view.above(top)).transpose()?.unwrap_or_default();
        let mut items = Vec::new();
        for (id, _) in above.iter().skip(1).take(NEAR) {
            let found = self.view.get(id)?;
            let Record::Intent(intent) = &found.record else { continue };
            let note = Some(text::line(&bounds_of(intent).join("; "), LONG_BYTES / 2))
                .filter(|note| !note.is_empty());
            items.push(Item { note, standing: None, ..item(self.view, &found, TITLE_BYTES, None) });
        }
        items.sort_by_key(|item| item.note.is_none());
        self.push("It serves", items, above.len().saturating_sub(1), "");
        Ok(())
    }

    pub fn feedback(&mut self) -> Result<()> {
        let open = |standing| {
            move |slot: Slot| slot.is(Kind::Feedback, standing) && !slot.has(Flag::Retired)
        };
        self.list(
            "Feedback to answer",
            &[(&open(Grounded), 4), (&open(Ungrounded), 2)],
            "feedback list",
            about,
        )
    }

    pub fn drift(&mut self, focus: Option<&Summary>) -> Result<()> {
        let jobs = if let Some(focus) = focus {
            Vec::from_iter((focus.kind == Kind::Job).then(|| focus.id.clone()))
        } else {
            let taken = list::taken(self.view, self.scope)?.into_iter().take(3);
            taken.chain(list::ready(self.view, self.scope, 1)?.0).collect()
        };
        let found = warnings(self.view, self.scope, Reach::Few(2, &jobs))?;
        let total = found.warnings.len() + found.omitted;
        let item = |Warning { record, signal, message, .. }| Item {
            id: record.name().to_owned(),
            standing: Some(record.standing),
            text: text::line(&format!("{signal}: {message}"), 2 * TITLE_BYTES),
            note: None,
        };
        self.push("Drift", found.warnings.into_iter().map(item).collect(), total, "drift");
        Ok(())
    }

    /// Adds what a scope names as related, and what is known under the intents above it and linked to it.
    pub fn bearing(&mut self, top: Option<&Id>, focus: Option<&Summary>) -> Result<()> {
        let (view, Some(top)) = (self.view, top) else { return Ok(()) };
        let mut near: Vec<_> =
            view.above(top)?.into_iter().skip(1).take(NEAR).map(|(id, _)| id).collect();
        let mut links =
            Scope::under(view, top)?.first(view, |slot| slot.holds(Kind::Link), NEAR)?;
        for role in [Role::Related, Role::After] {
            links.extend(
                view.graph
                    .first(top.as_str(), Slot::link(role), NEAR)?
                    .into_iter()
                    .map(|(_, id)| id),
            );
        }
        let mut ids = Vec::new();
        for id in links.iter().chain([top]).chain(focus.map(|focus| &focus.id)) {
            let node = view.node(id)?;
            let related = node
                .facts
                .targets(Role::Related)
                .take(NEAR)
                .filter(|id| view.node(id).is_ok())
                .cloned();
            match node.kind() {
                Kind::Link if node.standing() != Retracted => near.extend(related),
                _ if !links.contains(id) => ids.extend(related),
                _ => {}
            }
        }
        let is_known = |slot: Slot| match slot.kind() {
            Some(Kind::Claim) => {
                !slot.is_criterion()
                    && (slot.standing().reaches(Supported) || slot.standing().has_fallen())
            }
            _ => false,
        };
        let is_lesson = |slot: Slot| {
            slot.is(Kind::Memory, Promoted)
                || (slot.standing() == Failed
                    && matches!(slot.kind(), Some(Kind::Note | Kind::Route)))
        };
        let (mut total, mut claims) = (ids.len(), Vec::new());
        near.retain(|id| !self.scope.has_intent(id));
        for id in &near {
            let own = Scope::under(view, id)?;
            total += own.count(|slot| is_lesson(slot) || is_known(slot));
            ids.extend(own.first(view, is_lesson, 2)?);
            claims.extend(own.first(view, is_known, 1)?);
        }
        let mut seen = foldhash::HashSet::default();
        let ids: Vec<_> =
            ids.into_iter().chain(claims).filter(|id| seen.insert(id.clone())).take(NEAR).collect();
        view.refresh(&ids)?;
        self.add("Bears on it", &ids, total, "", |view, found| match found.node.kind() {
            Kind::Claim if found.node.standing().has_fallen() => reason(view, found),
            Kind::Claim => limits(view, found),
            _ => about(view, found),
        })
    }
}
