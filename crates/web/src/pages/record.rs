//! One record: what it says, why it stands so, what is under it, and its history.

use maud::{Markup, html};
use serde_json::Value;
use warrant_core::model::{Form, Kind, Role, Standing};
use warrant_core::ops::{Basis, Difference, Lineage, Log, Show, Shown};
use warrant_core::{Result, Workspace, text};

use super::history::differences;
use super::parts::{alignment, badge, capital, card, exact, plural, standing, time, words};
use super::{Page, Ui};
use crate::place::View;
use crate::prose::{self, MOST_BYTES};

/// How long a text can be and still be the page's heading.
const HEADING_BYTES: usize = 200;
/// How many items of a list are shown.
const ITEMS: usize = 50;
const VERSIONS: usize = 20;

impl Ui<'_> {
    pub(super) fn record(&self, workspace: &mut Workspace, id: &str) -> Result<Page> {
        let shown = workspace.run(Show { id: id.into() })?;
        let (record, id) = (&shown.record, shown.record.id.to_string());
        let why = workspace.explain(&id, Basis::LONGEST)?;
        let graph = (record.kind == Kind::Claim)
            .then(|| workspace.run(Basis { id: id.clone() }))
            .transpose()?;
        let log =
            workspace.run(Log { id: Some(id.clone()), limit: Some(VERSIONS + 1), own: true })?;
        let mut below = workspace.run(Log { id: Some(id.clone()), limit: Some(8), own: false })?;
        below.retain(|written| log.iter().all(|own| own.id != written.id));
        let warnings = workspace.warnings_on(&record.id)?;
        let crumbs = workspace.run(Lineage { id: id.clone() })?;
        let (title, fields) = (record.title.trim(), self.fields(&shown));
        let is_whole =
            title.len() <= HEADING_BYTES && !title.contains('\n') && !title.contains("](");
        let stored = Value::from(shown.fields.clone());
        let graph = graph.filter(|graph| graph.spots.len() > 1);
        let reasons = html! { @if !why.reasons.is_empty() {
            (card("How it stands", 0, &html! {
                (self.reasons(&why.reasons))
                @if let Some(rank) = &why.record.rank { p.aside { (capital(&rank.to_string())) } }
            }))
        } };
        let body = html! {
            (self.crumbs(&crumbs[..crumbs.len() - 1], View::Records))
            h1 dir="auto" { (prose::line(title.lines().next().unwrap_or(record.name()), if is_whole { HEADING_BYTES } else { HEADING_BYTES / 2 })) }
            div.meta.byline {
                (standing(record.standing)) span { (record.kind) } span.id { (record.name()) }
                @for note in record.notes() { span.note { (note) } }
                span { @if log.len() > 1 { "last changed by " } @else { "added by " } (text::line(&shown.actor, 60)) ", " (time(shown.time)) }
            }
            (self.actions(&shown))
            @if !shown.alternatives.is_empty() { (card("Its revisions conflict", 0, &self.conflict(&shown))) }
            @for warning in warnings.iter().take(ITEMS) { (self.warning(warning)) }
            @if warnings.len() > ITEMS { p.aside { code { "warrant drift --under " (id) } " has the other warnings." } }
            @if !is_whole { section.card.statement { (prose::block(title)) } }
            @if let Some(graph) = &graph { div.beside { (self.graph(graph)) (reasons) } }
            div.columns #details {
                div {
                    @if !fields.0.is_empty() { (card("What it says", 0, &html! { dl { (fields) } })) }
                    @if graph.is_none() { (reasons) }
                    (self.surroundings(&shown))
                }
                div {
                    @if !shown.alignment.is_empty() { (card("Alignment check", 0, &alignment(&shown.alignment))) }
                    (card("History", 0, &html! { (self.history(&log[..log.len().min(VERSIONS)], Some(&id))) @if log.len() > VERSIONS { p.aside { code { "warrant log " (id) } " has the earlier versions." } } details #stored { summary { "As it is stored" } pre { (exact(&stored, 2 * MOST_BYTES)) } } }))
                    @if !below.is_empty() { (card("Latest under it", 0, &self.history(&below, None))) }
                }
            }
        };
        Ok(Page { title: record.title.clone(), body })
    }

    /// Returns each side of a conflict, as it differs from the one after it.
    fn conflict(&self, Shown { record, alternatives, .. }: &Shown) -> Markup {
        let others = alternatives.iter().cycle().skip(1);
        html! {
            @for ((side, other), number) in alternatives.iter().zip(others).zip(1..) {
                h3 { "Revision " (number) " " span.aside { (text::line(&side.actor, 60)) ", " (time(side.time)) } }
                @if let Some(why) = &side.why { p.aside { "Why: " (prose::line(why, 400)) } }
                @let difference = |(field, to): (&String, &Value)| Difference { field: field.clone(), from: other.fields.get(field).cloned().into(), to: to.clone() };
                (differences(&side.fields.iter().map(difference).collect::<Vec<_>>()))
            }
            @if self.writes() { form data-api="record" {
                input type="hidden" name="records.0.id" value=(record.id);
                fieldset { legend { "Keep" } @for number in 1..=alternatives.len() {
                    label.choice { input type="radio" name="records.0.keep#" value=(number) required; "Revision " (number) }
                } }
                label { "Why" input name="records.0.why" required; }
                button.primary data-done="The conflict is settled." { "Settle it" }
                output {}
            } }
        }
    }

    fn actions(&self, Shown { record, .. }: &Shown) -> Markup {
        let (id, is_paused) = (&record.id, record.standing == Standing::Paused);
        html! { div.actions {
            @if record.kind == Kind::Intent {
                a.button href=(self.href(View::Intents.at(id))) { "Its tree" }
                a.button href=(self.href(View::Jobs.at(id))) { "Its jobs" }
            }
            (self.answer(record))
            @if self.writes() {
                @if Kind::DECIDED.contains(&record.kind) { a.button href=(self.href(View::Review.at(id))) { "Review and sign" } }
                @if record.kind.is_work() && record.standing.is_pending() {
                    form data-api="act" {
                        input type="hidden" name="id" value=(id);
                        button name="action" value=(if is_paused { "reopen" } else { "pause" }) data-done=(if is_paused { "Resumed." } else { "Paused." }) { @if is_paused { "Resume" } @else { "Pause" } }
                        output {}
                    }
                }
                @if record.kind == Kind::Intent {
                    details.act #feedback {
                        summary.button { "Give feedback" }
                        form data-api="record" {
                            input type="hidden" name="records.0.kind" value="feedback";
                            input type="hidden" name="records.0.intent" value=(id);
                            input type="hidden" name="records.0.source" value="human_review";
                            label { "What should whoever works on it know?" textarea name="records.0.text" required {} }
                            button.primary data-done="The feedback is on record." { "Record it" }
                            output {}
                        }
                    }
                }
            }
        } }
    }

    fn fields(&self, shown: &Shown) -> Markup {
        let kind = shown.record.kind;
        let imported = shown
            .fields
            .get("origin")
            .and_then(|origin| origin["prose"].as_object())
            .into_iter()
            .flatten();
        let own = shown
            .fields
            .iter()
            .filter_map(|(name, value)| Some((name, value, kind.field(name)?.form)));
        let own = own.filter(|(name, _, form)| {
            *name != kind.title_field().name
                && !matches!(form, Form::Data | Form::Pins | Form::Link(Role::Parent, _))
        });
        html! { @for (name, value, form) in own.chain(imported.map(|(name, value)| (name, value, Form::Text))) {
            @let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            dt { (capital(&words(text::line(name, 60)))) }
            @for item in items.iter().take(ITEMS) { dd { (self.value(shown, form, item, MOST_BYTES / items.len().min(ITEMS))) } }
            @if items.len() > ITEMS { dd.aside { "and " (items.len() - ITEMS) " more" } }
        } }
    }

    fn value(&self, shown: &Shown, form: Form, value: &Value, bytes: usize) -> Markup {
        let link = shown.links.iter().find(|link| *value == link.id.as_str());
        let prose = value.as_str().or(value["text"].as_str());
        html! { @match (form, link, prose) {
            (Form::Link(..) | Form::Links(..), Some(link), _) => { (standing(link.standing)) " " (self.link(&link.id, &link.title)) }
            (Form::Text | Form::Texts, _, Some(prose)) => {
                @if let Some(author) = value["author"].as_str() { p.aside { (text::line(author, 60)) } }
                @if bytes < MOST_BYTES { (prose::block(&text::clip(prose, bytes))) } @else { (prose::block(prose)) }
            }
            (Form::Choice(_) | Form::Choices(_), _, Some(word)) => (words(word)),
            (Form::Flag, ..) => "yes",
            (Form::Seconds, ..) => { (value) " s" }
            _ => code.whole { (exact(value, bytes)) },
        } }
    }

    fn surroundings(&self, shown: &Shown) -> Markup {
        let tone = |state| match state {
            "unchanged" => "good",
            "not on this machine" => "plain",
            _ => "wary",
        };
        html! {
            @if !shown.files.is_empty() {
                (card("Files", shown.files.len(), &html! { ul.rows { @for file in shown.files.iter().take(ITEMS) {
                    li.row { (badge(tone(file.state), file.state)) div { code { (text::line(&file.path, 400)) } } }
                } } }))
            }
            @if let Some(output) = shown.output.as_ref().filter(|_| !self.is_export()) { (card("The end of its output", 0, &html! { pre { (prose::exact(output)) } })) }
            @for group in shown.below.chunk_by(|a, b| a.kind == b.kind) {
                @let (kind, more) = (group[0].kind, shown.omitted.get(&group[0].kind).copied().unwrap_or(0));
                (card(&plural(kind), group.len() + more, &html! {
                    ul.rows { @for record in group { li.row { (self.entry(record, &html! {})) } } }
                    (self.more(more, View::List.at(kind).under(Some(shown.record.id.as_str()))))
                }))
            }
            @if !shown.dependants.is_empty() { (card("What depends on it", 0, &self.rows(&shown.dependants))) }
        }
    }
}
