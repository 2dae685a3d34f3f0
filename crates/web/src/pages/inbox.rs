//! What waits for a human, each with the means to answer it.

use maud::{Markup, html};
use warrant_core::model::Kind;
use warrant_core::ops::{Inbox, Lineage, Noted, Remedy, Signal, Warning};
use warrant_core::{Result, Workspace, text};

use super::parts::{badge, card, empty, number, sentence, standing, words};
use super::tree::SAMPLED;
use super::{Page, Ui};
use crate::place::View;
use crate::prose;

fn heading(id: &str, title: &str, shown: usize, total: usize) -> Markup {
    html! { h2.section id=(id) { (title) " " span.count { (number(total)) } @if total > shown { " " span.aside { "the latest " (shown) } } } }
}

impl Ui<'_> {
    pub(super) fn inbox(&self, workspace: &mut Workspace, under: Option<&str>) -> Result<Page> {
        let needs = workspace.run(Inbox { under: under.map(Into::into) })?;
        let crumbs = under
            .map(|id| workspace.run(Lineage { id: id.into() }))
            .transpose()?
            .unwrap_or_default();
        let (decisions, feedback) = (&needs.decisions, &needs.feedback);
        // One that cannot be signed yet says why on its own page.
        let first = decisions
            .records
            .first()
            .and_then(|first| self.packet(workspace, first.record.id.as_str()).ok());
        let rest = &decisions.records[usize::from(first.is_some())..];
        let body = html! {
            (self.crumbs(&crumbs, View::Inbox))
            h1 { "Inbox" }
            @if decisions.total + needs.conflicts.total + needs.drift_total + feedback.total == 0 {
                section.card { (empty("Nothing waits for you. Approvals, conflicts, drift and feedback will show here.")) }
            }
            @if decisions.total > 0 {
                (heading("decisions", "Decisions", decisions.records.len(), decisions.total))
                @if let Some(first) = first { (first.body) }
                @if !rest.is_empty() { section.card { ul.rows { @for one in rest { li.row {
                    (self.noted(one))
                    a.button href=(self.href(View::Review.at(&one.record.id))) { "Review" span.unseen { " " (one.record.name()) } }
                } } } } }
            }
            @if needs.conflicts.total > 0 { (card("Conflicts", needs.conflicts.total, &self.shelf(&needs.conflicts, View::List.at(Kind::Link), ""))) }
            @if needs.drift_total > 0 {
                (heading("drift", "Drift", needs.drift.len(), needs.drift_total))
                @for warning in &needs.drift { (self.warning(warning)) }
            }
            @if feedback.total > 0 {
                (heading("feedback", "Feedback", feedback.records.len(), feedback.total))
                @for one in &feedback.records { (self.feedback(one)) }
            }
            @if needs.sampled { (empty(SAMPLED)) }
        };
        Ok(Page { title: "Inbox".into(), body })
    }

    fn warning(
        &self,
        Warning { signal, record, message, evidence, files, .. }: &Warning,
    ) -> Markup {
        let remedy =
            |remedy: Remedy, name: &str| html! { button name="remedy" value=(remedy) { (name) } };
        let is_outdated = matches!(signal, Signal::IntentRevised | Signal::CriteriaUnmet);
        html! { article.card {
            div.row { (badge("wary", words(signal))) div { (self.link(&record.id, &record.title)) div.meta { span.id { (record.name()) } span { (record.kind) ", " (words(record.standing)) } } } }
            p { (sentence(message)) }
            @if !files.is_empty() { p.aside { code { (text::line(&text::some(files, 8), 600)) } } }
            @if !evidence.is_empty() { ul.reasons { @for one in evidence.iter().take(4) { li { (standing(one.standing)) " " (self.link(&one.id, &one.title)) } } } }
            @if self.writes() { details.act id={ "answer-" (signal) "-" (record.id) } {
                summary.button { "Answer" span.unseen { " the warning on " (record.name()) } }
                form data-api="handle" {
                    input type="hidden" name="id" value=(record.id);
                    input type="hidden" name="signal" value=(signal);
                    label { "Why" input name="why" required; }
                    label { "A new title for its intent, if you revise that" input name="fields.title"; }
                    div.actions {
                        (remedy(Remedy::Acknowledge, "Acknowledge"))
                        (remedy(Remedy::ReviseIntent, if *signal == Signal::OutOfScope { "Widen or revise the intent" } else { "Revise the intent" }))
                        @if is_outdated { (remedy(Remedy::RegenerateJobs, "Plan the jobs anew")) }
                        (remedy(Remedy::PauseExecution, "Pause the work"))
                        (remedy(Remedy::RequestUserConfirmation, "Put it up for signature"))
                    }
                    output {}
                }
            } }
        } }
    }

    fn feedback(&self, Noted { record, note, under }: &Noted) -> Markup {
        html! { article.card {
            div.row { (self.entry(record, &html! { @if let Some(under) = under { span { "on " (prose::line(under, 120)) } } })) }
            @if let Some(proposal) = note { p { "It proposes: " (prose::line(proposal, 600)) } }
            @if let Some(intent) = record.parent.as_ref().filter(|_| self.writes()) { details.act id={ "answer-" (record.id) } {
                summary.button { "Answer" span.unseen { " " (record.name()) } }
                form data-api="record" {
                    input type="hidden" name="records.0.id" value=(intent);
                    input type="hidden" name="records.0.feedback.0" value=(record.id);
                    label { "Your answer" input name="records.0.why" required; }
                    label { "A new title for the intent, unless it stays as it is" input name="records.0.title"; }
                    button.primary { "Record it" }
                    output {}
                }
            } }
        } }
    }
}
