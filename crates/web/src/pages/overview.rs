//! One screen for someone who comes back: the goal, what needs them, what stands and what fell.

use maud::{Markup, html};
use warrant_core::model::Kind;
use warrant_core::ops::{Needs, Overview, Signal, Situation, Warning};
use warrant_core::{Result, Workspace, text};

use super::parts::{badge, card, empty, number, progress, signals, standing};
use super::{Page, Ui};
use crate::place::View;
use crate::prose;

impl Ui<'_> {
    pub(super) fn overview(&self, workspace: &mut Workspace) -> Result<Page> {
        let Situation { alerts, goals, goal_total, stands, proven, fallen, needs, work, handoff } =
            workspace.run(Overview {})?;
        let claims = || View::List.at(Kind::Claim);
        let goals = html! {
            @if goals.is_empty() { (empty("There is no goal yet. Set one with `warrant intent add TITLE`.")) }
            @else { ul.rows { @for goal in &goals { li.row { (self.entry(&goal.record, &html! { (signals(&goal.drift)) (progress(goal)) })) } } } }
            (self.more(goal_total - goals.len(), View::Intents))
        };
        let standing = html! {
            @if stands.total > 0 { p.aside { (number(proven)) " checked or signed · " (number(stands.total - proven)) " only reported or supported" } }
            (self.shelf(&stands, claims(), "Nothing has been checked yet. `warrant verify` runs the checks that are due."))
        };
        let count = needs.totals().iter().sum();
        let body = html! {
            h1.unseen { "Overview" }
            @for alert in &alerts { p.alert role="alert" { (alert) " See " code { "warrant check" } "." } }
            div.grid.overview {
                (card("What is the goal?", goal_total, &goals))
                (card("What needs me?", count, &self.needs(&needs, count)))
                (card("What stands?", stands.total, &standing))
                (card("What fell?", fallen.total, &self.shelf(&fallen, claims().standing("fallen"), "Nothing has fallen.")))
                @if work.total > 0 { (card("Under way, and next", work.total, &self.shelf(&work, View::Jobs, ""))) }
                @for last in &handoff.records {
                    (card("Last handoff", 0, &html! { (prose::block(&text::clip(&last.record.title, 700))) a.more href=(self.href(View::Records.at(&last.record.id))) { "Open it" } }))
                }
            }
        };
        Ok(Page { title: "Overview".into(), body })
    }

    /// Returns the first few things in the inbox.
    fn needs(&self, needs: &Needs, count: usize) -> Markup {
        let row = |mark: Markup, to: String, title: &str, about: &str| {
            html! {
                li.row { (mark) div { a.title href=(to) dir="auto" { (prose::line(title, 240)) } div.meta { span { (prose::line(about, 200)) } } } }
            }
        };
        let inbox = |part: &str| format!("{}#{part}", self.href(View::Inbox));
        let decisions = needs.decisions.records.iter().map(|one| {
            let about =
                one.note.clone().unwrap_or_else(|| format!("a {} to decide on", one.record.kind));
            row(
                standing(one.record.standing),
                self.href(View::Review.at(&one.record.id)),
                &one.record.title,
                &about,
            )
        });
        let conflicts = needs.conflicts.records.iter().map(|one| {
            row(
                badge("wary", "conflict"),
                self.href(View::Records.at(&one.record.id)),
                &one.record.title,
                "to be resolved",
            )
        });
        let warn = |one: &Warning| {
            row(badge("wary", "drift"), inbox("drift"), &one.record.title, &one.message)
        };
        let is_grave = |one: &&Warning| one.signal == Signal::CheckWeakened;
        let (grave, drift) = (
            needs.drift.iter().filter(is_grave).map(warn),
            needs.drift.iter().filter(|one| !is_grave(one)).map(warn),
        );
        let feedback = needs.feedback.records.iter().map(|one| {
            row(
                badge("plain", "feedback"),
                inbox("feedback"),
                &one.record.title,
                &format!("on {}", one.under.as_deref().unwrap_or_default()),
            )
        });
        let rows: Vec<_> =
            grave.chain(decisions).chain(conflicts).chain(drift).chain(feedback).take(4).collect();
        html! {
            @if count == 0 { (empty("Nothing waits for you.")) } @else { ul.rows { @for row in &rows { (row) } } }
            (self.more(count - rows.len(), View::Inbox))
            @if needs.sampled { " " span.aside { "Only the latest work was searched for drift." } }
        }
    }
}
