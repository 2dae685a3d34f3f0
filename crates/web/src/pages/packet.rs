//! The review packet. What is signed is shown whole and as it is stored, since rendering can hide text.

use maud::{Markup, html};
use serde_json::Value;
use warrant_core::model::{Fields, Form, Verdict};
use warrant_core::ops::{Keys, Packet, Review};
use warrant_core::{Error, Result, Summary, Workspace, text};

use super::history::differences;
use super::parts::{alignment, capital, exact, sentence, standing, words};
use super::{Page, Ui};
use crate::place::View;
use crate::prose;
use crate::sign::usable;

/// How many signed records are open at first.
const OPEN: usize = 8;

impl Ui<'_> {
    pub(super) fn review(&self, workspace: &mut Workspace, id: &str) -> Result<Page> {
        let crumbs = self.way(workspace, Some(id), View::Records)?;
        let Page { title, body } = match self.packet(workspace, id) {
            Err(Error::Refused { message, .. }) => {
                Page { title: "Review".into(), body: html! { p.alert { (sentence(&message)) } } }
            }
            page => page?,
        };
        Ok(Page {
            title,
            body: html! { (crumbs) h1 { "Review" } h2.unseen { "The packet" } (body) },
        })
    }

    pub(super) fn packet(&self, workspace: &mut Workspace, id: &str) -> Result<Page> {
        let (packet, keys) = (workspace.run(Review { id: id.into() })?, workspace.run(Keys)?);
        let (subject, (first, rest)) =
            (&packet.subject, packet.signed.split_at(packet.signed.len().min(OPEN)));
        let warnings = workspace.warnings_on(&subject.id)?;
        let part = |title: &str, is_there: bool, body: &dyn Fn() -> Markup| html! { @if is_there { h3 { (title) } (body()) } };
        let body = html! { article.card.packet data-seen=(packet.digest()) {
            div.row.top { (self.entry(subject, &html! { span { (subject.kind) } })) }
            div.columns {
                div {
                    h3 { "What you sign" }
                    p.aside { "Your signature covers this, and lapses if any of it changes." }
                    @for (record, fields) in first { (self.signed(record, fields)) }
                    @if !rest.is_empty() { details #rest { summary { "And " (text::count(rest.len(), "more record")) } @for (record, fields) in rest { (self.signed(record, fields)) } } }
                    @if let Some(call) = packet.call.as_ref().filter(|_| !self.is_export()) { h3 { "And this call" } pre { (prose::exact(call)) } }
                    (part("And these files, as they are now", !packet.files.is_empty(), &|| html! { ul.files { @for pin in &packet.files {
                        li { code { (text::escape(&pin.path)) } " " span.aside { (pin.sha256.as_deref().map_or("absent".into(), |hash| text::clip(hash, 15))) } }
                    } } }))
                }
                div {
                    (part("Drift", !warnings.is_empty(), &|| html! { @for warning in &warnings { p.alert { (self.link(&warning.record.id, &warning.record.title)) ": " (prose::line(&warning.message, 600)) } } }))
                    (part("Changed since it was last signed", !packet.changes.is_empty(), &|| differences(&packet.changes)))
                    (part("How it stands", !packet.reasons.is_empty(), &|| self.reasons(&packet.reasons)))
                    (part("Alignment check", !packet.alignment.is_empty(), &|| alignment(&packet.alignment)))
                    (part("Also on file", !packet.doubts.is_empty(), &|| self.rows(&packet.doubts)))
                    (part("Rejected before, here or lately elsewhere", !packet.rejections.is_empty(), &|| self.rows(&packet.rejections)))
                }
            }
            div.verdict {
                @if self.writes() && !usable(&keys, self.site).is_empty() { (self.verdict(&packet)) }
                @else if self.writes() { (self.create(&keys)) }
                p.aside { "In a terminal: " code { "warrant approve " (subject.name()) } }
            }
        } };
        Ok(Page { title: format!("Review {}", subject.title), body })
    }

    fn signed(&self, record: &Summary, fields: &Fields) -> Markup {
        html! { div.signed {
            div.meta { (standing(record.standing)) a href=(self.href(View::Records.at(&record.id))) { (record.kind) " " (record.name()) } }
            dl { @for (name, value) in fields {
                dt { (capital(&words(name))) }
                @for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                    @let form = record.kind.field(name).map(|field| field.form);
                    @let item: &Value = if form == Some(Form::Pins) { &item["path"] } else { item };
                    dd.whole.code[!matches!(form, Some(Form::Text | Form::Texts))] dir="auto" { (exact(item, usize::MAX)) }
                }
            } }
        } }
    }

    fn verdict(&self, packet: &Packet) -> Markup {
        let options = packet.choices();
        let obstacle = packet.choose(Verdict::Approve, options.first().copied()).err();
        html! { form data-sign="decide" data-site=(self.site) data-then=(self.href(View::Inbox)) {
            input type="hidden" name="id" value=(packet.subject.id);
            input type="hidden" name="seen" value=(packet.digest());
            @if !options.is_empty() { fieldset {
                legend { "Your answer" }
                @for option in options { label.choice { input type="radio" name="option" value=(option) required; span.whole { (prose::exact(option)) } } }
            } }
            label { "Reason, if you wish" textarea name="why" rows="1" {} }
            @if let Some(obstacle) = &obstacle { p.alert { (sentence(&obstacle.to_string())) } }
            div.actions {
                button.primary name="verdict" value="approve" data-done={ "Approved." @if packet.call.is_some() { " Its run goes on once it is resumed." } } disabled[obstacle.is_some()] { "Approve with a passkey" }
                button name="verdict" value="reject" data-done="Rejected." formnovalidate { "Reject" }
            }
            output {}
        } }
    }
}
