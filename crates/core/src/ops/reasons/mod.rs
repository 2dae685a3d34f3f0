//! Saying in words why one record stands as it does. The deciding reason comes first.

mod cause;
mod claim;
mod files;
mod finding;
mod goal;
mod signed;
mod work;

pub(super) use cause::cause_of;
use schemars::JsonSchema;
use serde::Serialize;

pub(super) use self::files::broken_pins;
pub use self::work::Part;
pub(super) use self::work::{progress_of, unsigned_criteria};
use super::scope::Scope;
use crate::graph::{Mark, Node, Slot};
use crate::model::{Id, Kind, Role, Standing};
use crate::view::{Found, Summary, View};
use crate::{Result, text};

/// How many records one reason names before it counts the rest.
const FEW: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Reason {
    /// How far below the record in question it lies. Its own reasons are at 1.
    pub depth: usize,
    /// Empty where the record says it all.
    pub text: String,
    /// The record that it points to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Summary>,
}

pub(super) fn reasons(view: &View<'_, '_>, found: &Found) -> Result<Vec<Reason>> {
    tell(view, found, usize::MAX)
}

pub(super) fn deciding(view: &View<'_, '_>, found: &Found) -> Result<Option<Reason>> {
    Ok(tell(view, found, 1)?.pop())
}

/// Returns the deciding reason, as one line.
pub(super) fn headline(view: &View<'_, '_>, found: &Found) -> Result<String> {
    let Some(Reason { text, record, .. }) = deciding(view, found)? else {
        return Ok(String::new());
    };
    Ok(match record {
        Some(other)
            if other.kind.is_finding() || other.kind.is_signed() || other.kind == Kind::Link =>
        {
            let said = format!(
                "{text} {} {}: {}",
                other.name(),
                other.standing,
                text::line(&other.title, 120)
            );
            said.trim_start().to_owned()
        }
        Some(other) => format!("{text} {} ({})", other.name(), other.standing),
        None => text,
    })
}

fn tell(view: &View<'_, '_>, found: &Found, wanted: usize) -> Result<Vec<Reason>> {
    let below = Scope::under(view, &found.id)?;
    let mut telling =
        Telling { view, found, node: &found.node, below, reasons: Vec::new(), wanted };
    match found.node.kind() {
        Kind::Claim => telling.claim()?,
        Kind::Intent => telling.intent()?,
        Kind::Job => telling.job()?,
        Kind::Request | Kind::Memory if !found.node.facts.retracted => telling.asked()?,
        Kind::Link if found.node.standing() != Standing::Retracted => telling.link()?,
        Kind::Feedback if !found.node.facts.retracted => telling.feedback()?,
        Kind::Policy => telling.policy()?,
        _ => telling.finding()?,
    }
    telling.marks()?;
    telling.reasons.truncate(wanted);
    Ok(telling.reasons)
}

struct Telling<'a, 'w> {
    view: &'a View<'a, 'w>,
    found: &'a Found,
    node: &'a Node,
    below: Scope,
    reasons: Vec<Reason>,
    wanted: usize,
}

impl Telling<'_, '_> {
    fn has_enough(&self) -> bool {
        self.reasons.len() >= self.wanted
    }

    fn say(&mut self, text: impl AsRef<str>) {
        self.reasons.push(Reason { depth: 1, text: text::line(text.as_ref(), 400), record: None });
    }

    fn point(&mut self, text: &str, id: &Id) -> Result<()> {
        let is_named =
            |reason: &Reason| reason.record.as_ref().is_some_and(|other| other.id == *id);
        if self.has_enough() || self.reasons.iter().any(is_named) {
            return Ok(());
        }
        if self.view.graph.node(id)?.is_none() {
            self.say(format!("{text} {id}, which is not in this ledger"));
        } else {
            let record = Some(self.view.summary(id)?);
            self.reasons.push(Reason { depth: 1, text: text::line(text, 400), record });
        }
        Ok(())
    }

    fn point_all(&mut self, text: &str, ids: &[Id], total: usize) -> Result<()> {
        ids.iter().take(FEW).try_for_each(|id| self.point(text, id))?;
        if total > FEW {
            self.say(format!("and {} more", total - FEW));
        }
        Ok(())
    }

    /// Points to the first records filed under this one whose slots pass a test.
    fn filed(&mut self, text: &str, test: impl Fn(Slot) -> bool) -> Result<()> {
        let ids = self.below.first(self.view, &test, if self.has_enough() { 0 } else { FEW })?;
        self.point_all(text, &ids, self.below.count(test))
    }

    /// Points to those of this record's links in a role that pass a test. `None` is an absent one.
    fn linked(
        &mut self,
        text: &str,
        role: Role,
        test: impl Fn(Option<&Node>) -> bool,
    ) -> Result<()> {
        let mut ids = Vec::new();
        for id in self.node.facts.targets(role).filter(|_| !self.has_enough()) {
            if test(self.view.graph.node(id)?.as_ref()) {
                ids.push(id.clone());
            }
        }
        self.point_all(text, &ids, ids.len())
    }

    fn marks(&mut self) -> Result<()> {
        if self.node.is_marked(Mark::Conflict) {
            let command = format!("warrant resolve {}", self.view.name(&self.found.id)?);
            self.say(format!(
                "its revisions conflict; the less favourable counts until `{command}`"
            ));
        }
        if self.node.is_marked(Mark::OldText) {
            self.say(
                "it was made for an earlier text of its intent; revise it, or regenerate the plan",
            );
        }
        if self.node.facts.incomplete {
            self.say("it revises a transaction that is not in this ledger");
        }
        if self.node.is_on_cycle(Role::Parent) || self.node.is_on_cycle(Role::After) {
            self.say("a merge has put it on a cycle of links; revise one of them");
        }
        Ok(())
    }
}
