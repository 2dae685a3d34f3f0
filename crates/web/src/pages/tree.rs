//! The tree of intents.

use maud::{Markup, html};
use warrant_core::model::Kind;
use warrant_core::ops::{Goal, Limb, Outline};
use warrant_core::{Result, Workspace};

use super::parts::{empty, number, progress, signals};
use super::{Page, Ui};
use crate::place::{Place, View};

pub const SAMPLED: &str = "There is much work here, so only the latest was searched for drift. Open a smaller intent, or run `warrant drift`.";

impl Ui<'_> {
    pub(super) fn tree(&self, workspace: &mut Workspace, place: &Place) -> Result<Page> {
        let tree = workspace
            .run(Outline { top: place.id.clone(), offset: place.offset(Outline::PAGE) })?;
        let crumbs = self.way(workspace, place.id.as_deref(), View::Intents)?;
        let body = html! {
            (crumbs)
            h1 { "Intents" }
            section.card.tree {
                @if let Some(top) = &tree.top { div.row.top { (self.goal(top, None)) } }
                @match (tree.total, &tree.top) {
                    (0, None) => (empty("There is no goal yet. Set one with `warrant intent add TITLE`.")),
                    (0, _) => (empty("It has no criterion, sub-intent or open job.")),
                    _ => ul { @for limb in &tree.limbs { (self.limb(limb)) } },
                }
            }
            (self.pager(place, Outline::PAGE, tree.total))
            @if tree.sampled { (empty(SAMPLED)) }
        };
        Ok(Page { title: tree.top.map_or("Intents".into(), |top| top.record.title), body })
    }

    fn goal(&self, goal: &Goal, rest: Option<Markup>) -> Markup {
        let more = html! {
            @match goal.record.kind { Kind::Claim => span { "criterion" }, Kind::Job => span { "job" }, _ => (progress(goal)) }
            @if !goal.drift.is_empty() {
                a href=(self.href(if goal.record.kind == Kind::Intent { View::Inbox } else { View::Records }.at(&goal.record.id))) { (signals(&goal.drift)) }
            }
            @if let Some(rest) = rest { (rest) }
        };
        self.entry(&goal.record, &more)
    }

    fn limb(&self, Limb { goal, below, folded }: &Limb) -> Markup {
        let id = &goal.record.id;
        let rest = || html! { a.more href=(self.href(View::Intents.at(id))) { (number(folded)) @if below.is_empty() { " below it" } @else { " more" } } };
        html! { li {
            div.row.leaf[goal.record.kind != Kind::Intent] { (self.goal(goal, (below.is_empty() && *folded > 0).then(rest))) }
            @if !below.is_empty() {
                details open id={ "below-" (id) } {
                    summary { span.unseen { "What is below " (goal.record.name()) } }
                    ul { @for limb in below { (self.limb(limb)) } @if *folded > 0 { li { (rest()) } } }
                }
            }
        } }
    }
}
