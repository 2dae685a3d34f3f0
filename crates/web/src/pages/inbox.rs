//! What waits for a human, each with the means to answer it.

use maud::{Markup, html};
use warrant_core::model::Standing;
use warrant_core::ops::{Inbox, Noted, Remedy, Signal, Warning};
use warrant_core::{Result, Summary, Workspace};

use super::parts::{badge, empty, number, sentence, standing, words};
use super::tree::SAMPLED;
use super::{Page, Ui};
use crate::place::{Place, View};
use crate::prose;

/// The most records of a packet that the inbox shows in place.
const INLINE: usize = 50;

fn heading(id: &str, title: &str, total: usize) -> Markup {
    html! { h2.section id=(id) { (title) " " span.count { (number(total)) } } }
}

impl Ui<'_> {
    pub(super) fn inbox(&self, workspace: &mut Workspace, place: &Place) -> Result<Page> {
        let needs =
            workspace.run(Inbox { under: place.id.clone(), offset: place.offset(Inbox::PAGE) })?;
        let crumbs = self.way(workspace, place.id.as_deref(), View::Inbox)?;
        let (decisions, feedback) = (&needs.decisions, &needs.feedback);
        // The oldest is the one that is open, so that new ones do not take its place.
        let waiting: Vec<_> = decisions.records.iter().rev().collect();
        // One that is long, or cannot be signed yet, is left to its own page.
        let first = waiting
            .first()
            .map(|first| &first.record.id)
            .filter(|id| workspace.packet_size(id).is_ok_and(|size| size <= INLINE));
        let first = first.and_then(|id| self.packet(workspace, id.as_str()).ok());
        let rest = &waiting[usize::from(first.is_some())..];
        let body = html! {
            (crumbs)
            h1 { "Inbox" }
            @if needs.totals() == [0; 4] {
                section.card { (empty("Nothing waits for you. Approvals, conflicts, drift and feedback will show here.")) }
            }
            @if decisions.total > 0 {
                (heading("decisions", "Decisions", decisions.total))
                @if let Some(first) = first { (first.body) }
                @if !rest.is_empty() { section.card { ul.rows { @for one in rest { li.row {
                    (self.noted(one))
                    a.button href=(self.href(View::Review.at(&one.record.id))) { "Review" span.unseen { " " (one.record.name()) } }
                } } } } }
            }
            @if needs.conflicts.total > 0 { (heading("conflicts", "Conflicts", needs.conflicts.total)) section.card { ul.rows { @for one in &needs.conflicts.records { li.row { (self.noted(one)) } } } } }
            @if needs.drift_total > 0 {
                (heading("drift", "Drift", needs.drift_total))
                @for warning in &needs.drift { (self.warning(warning)) }
            }
            @if feedback.total > 0 {
                (heading("feedback", "Feedback", feedback.total))
                @for one in &feedback.records { (self.feedback(one)) }
            }
            (self.pager(place, Inbox::PAGE, needs.totals().into_iter().max().unwrap_or(0)))
            @if needs.sampled { (empty(SAMPLED)) }
        };
        Ok(Page { title: "Inbox".into(), body })
    }

    pub(super) fn warning(&self, warning: &Warning) -> Markup {
        let Warning { signal, record, message, evidence, .. } = warning;
        let remedy = |remedy: Remedy, name: &str, done: &str| html! { button name="remedy" value=(remedy) data-done=(done) { (name) } };
        let subject = html! { input type="hidden" name="id" value=(record.id); input type="hidden" name="signal" value=(signal); };
        let widens = *signal == Signal::OutOfScope;
        html! { article.card {
            div.row { (badge("wary", words(signal))) div { (self.link(&record.id, &record.title)) div.meta { span.id { (record.name()) } span { (record.kind) ", " (words(record.standing)) } } } }
            p { (sentence(message)) }
            @if !evidence.is_empty() { ul.reasons { @for one in evidence.iter().take(4) { li { (standing(one.standing)) " " (self.link(&one.id, &one.title)) } } } }
            @if self.writes() { div.actions {
                details.act id={ "answer-" (signal) "-" (record.id) } {
                    summary.button { "Answer" span.unseen { " the warning on " (record.name()) } }
                    form data-api="handle" {
                        (subject)
                        label { "Why" input name="why" required; }
                        div.actions {
                            (remedy(Remedy::Acknowledge, "Acknowledge", "Acknowledged."))
                            @if widens { (remedy(Remedy::ReviseIntent, "Widen the scope", "The scope now has those files.")) }
                            @if matches!(signal, Signal::IntentRevised | Signal::CriteriaUnmet) { (remedy(Remedy::RegenerateJobs, "Plan the jobs anew", "Planned anew.")) }
                            (remedy(Remedy::PauseExecution, "Pause the work", "The work is paused."))
                            (remedy(Remedy::RequestUserConfirmation, "Put it up for signature", "It now waits for a decision."))
                        }
                        output {}
                    }
                }
                details.act id={ "revise-" (signal) "-" (record.id) } {
                    summary.button { "Revise the intent" span.unseen { " of " (record.name()) } }
                    form data-api="handle" {
                        (subject)
                        input type="hidden" name="remedy" value=(Remedy::ReviseIntent);
                        label { "Its new title" input name="fields.title" required; }
                        label { "The reason" input name="why" required; }
                        button.primary data-done="The intent is revised." { "Revise it" }
                        output {}
                    }
                }
            } }
        } }
    }

    fn feedback(&self, Noted { record, note, under, .. }: &Noted) -> Markup {
        html! { article.card {
            div.row { (self.entry(record, &html! { @if let Some(under) = under { span { "on " (prose::line(under, 120)) } } })) }
            @if let Some(proposal) = note { p { "It proposes: " (prose::line(proposal, 600)) } }
            (self.answer(record))
        } }
    }

    /// Returns the form that answers open feedback.
    pub(super) fn answer(&self, record: &Summary) -> Markup {
        let is_open = matches!(record.standing, Standing::Grounded | Standing::Ungrounded);
        html! {
            @if let Some(intent) = record.parent.as_ref().filter(|_| is_open && self.writes()) { details.act id={ "answer-" (record.id) } {
                summary.button { "Answer" span.unseen { " " (record.name()) } }
                form data-api="record" {
                    input type="hidden" name="records.0.id" value=(intent);
                    input type="hidden" name="records.0.feedback.0" value=(record.id);
                    label { "Your answer" input name="records.0.why" required; }
                    label { "A new title for the intent, unless it stays as it is" input name="records.0.title"; }
                    button.primary data-done="The feedback is answered." { "Record it" }
                    output {}
                }
            } }
        }
    }
}
