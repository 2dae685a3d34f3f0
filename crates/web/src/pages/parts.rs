//! The pieces that pages share.

use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::Value;
use warrant_core::model::{Id, Kind, Standing, Tone};
use warrant_core::ops::{
    Alignment, Crumb, Goal, Judged, Lineage, Noted, Part, Reason, Shelf, Signal,
};
use warrant_core::{Result, Summary, Workspace, text};

use super::Ui;
use crate::place::{Place, View};
use crate::prose;

const TITLE_BYTES: usize = 240;

/// Returns the class that gives a standing its colour and its sign.
pub fn tone(standing: Standing) -> &'static str {
    match standing.tone() {
        Tone::Good => "good",
        Tone::Wary => "wary",
        Tone::Bad => "bad",
        Tone::Plain
            if matches!(standing, Standing::Active | Standing::Taken | Standing::Running) =>
        {
            "busy"
        }
        Tone::Plain
            if matches!(
                standing,
                Standing::Done
                    | Standing::Supported
                    | Standing::Supports
                    | Standing::Reported
                    | Standing::Approved
            ) =>
        {
            "solid"
        }
        Tone::Plain => "plain",
    }
}

pub fn words(name: impl std::fmt::Display) -> String {
    name.to_string().replace('_', " ")
}

pub fn badge(tone: &str, word: impl std::fmt::Display) -> Markup {
    html! { span class={ "badge " (tone) } { (words(word)) } }
}

pub fn standing(standing: Standing) -> Markup {
    badge(tone(standing), standing)
}

pub fn number(number: impl std::fmt::Display) -> String {
    let digits: Vec<_> = number.to_string().chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}

pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Returns one of Warrant's own messages as a sentence.
pub fn sentence(message: &str) -> Markup {
    let message = format!("{}.", message.trim_end_matches('.'));
    let is_word =
        message.split(' ').next().is_some_and(|first| first.chars().all(char::is_alphabetic));
    prose::line(&if is_word { capital(&message) } else { message }, 1000)
}

pub fn plural(kind: Kind) -> String {
    capital(&match kind {
        Kind::Evidence | Kind::Feedback | Kind::Code => kind.to_string(),
        _ => format!("{kind}s").replace("ys", "ies"),
    })
}

pub fn time(time: Timestamp) -> Markup {
    html! { time datetime=(time.strftime("%FT%TZ")) { (text::minute(time)) } }
}

/// Returns a value exactly, up to some length.
pub fn exact(value: &Value, bytes: usize) -> String {
    prose::exact(&text::clip(
        &value.as_str().map_or_else(|| format!("{value:#}"), Into::into),
        bytes,
    ))
}

pub fn empty(message: &str) -> Markup {
    html! { p.empty { (prose::line(message, 400)) } }
}

/// Returns a titled box. A count of nothing is left out.
pub fn card(title: &str, count: usize, body: &Markup) -> Markup {
    html! { section.card { h2 { (title) @if count > 0 { " " span.count { (number(count)) } } } (body) } }
}

/// Returns the gravest of some drift signals.
pub fn signals(all: &[Signal]) -> Markup {
    html! { @if let [gravest, rest @ ..] = all { (badge("wary", format!("drift: {gravest}{}", if rest.is_empty() { "" } else { ", and more" }))) } }
}

pub fn progress(goal: &Goal) -> Markup {
    let meter = |name: &str, Part { done, total }: Part| {
        html! {
            @if total > 0 { span.part { progress value=(done) max=(total) aria-hidden="true" {} (number(done)) "/" (number(total)) " " (name) } }
        }
    };
    html! {
        @if goal.record.kind == Kind::Intent {
            // A closed goal stands as it did then, whatever has been edited since.
            @if goal.record.standing != Standing::Achieved { (meter("criteria met", goal.criteria)) }
            @if goal.criteria.total == 0 { span { "no criteria" } }
            (meter("finished", goal.work))
        }
    }
}

pub fn alignment(parts: &[Alignment]) -> Markup {
    let tone = |outcome| match outcome {
        Judged::Pass => "good",
        Judged::NeedsHuman => "wary",
        Judged::NotJudged => "plain",
    };
    html! { ul.rows {
        @for part in parts {
            li.row { (badge(tone(part.outcome), part.outcome)) div { (capital(part.part)) div.meta { span { (prose::line(&part.reason, 400)) } } } }
        }
    } }
}

impl Ui<'_> {
    pub(super) fn link(&self, id: &Id, title: &str) -> Markup {
        html! { a.title href=(self.href(View::Records.at(id))) dir="auto" { (prose::line(if title.trim().is_empty() { id.as_str() } else { title }, TITLE_BYTES)) } }
    }

    /// Returns a record's standing and title, over its name, its notes and whatever else is to be said.
    pub(super) fn entry(&self, record: &Summary, more: &Markup) -> Markup {
        // Where a line is cut short, priority and corrections are what goes.
        let first = Summary { priority: None, corrected: None, ..record.clone() }.notes();
        let last: Vec<_> =
            record.notes().into_iter().filter(|note| !first.contains(note)).collect();
        let notes = |all: &[String]| html! { @for note in all { span.note { (note) } } };
        html! {
            (standing(record.standing))
            div {
                (self.link(&record.id, &record.title))
                div.meta { span.id { (record.name()) } (notes(&first)) (more) (notes(&last)) }
            }
        }
    }

    pub(super) fn rows<'r>(&self, records: impl IntoIterator<Item = &'r Summary>) -> Markup {
        html! { ul.rows { @for record in records { li.row { (self.entry(record, &html! { span { (record.kind) } })) } } } }
    }

    pub(super) fn noted(&self, Noted { record, note, under, drift }: &Noted) -> Markup {
        let said = note
            .as_ref()
            .map(|note| prose::line(note, 200))
            .or_else(|| under.as_ref().map(|under| html! { "in " (prose::line(under, 80)) }));
        self.entry(
            record,
            &html! { (signals(drift)) @if let Some(said) = said { span { (said) } } },
        )
    }

    /// Returns a shelf's records, and a link to the rest.
    pub(super) fn shelf(&self, shelf: &Shelf, rest: impl Into<Place>, if_none: &str) -> Markup {
        html! {
            @if shelf.total == 0 { (empty(if_none)) }
            @else { ul.rows { @for one in &shelf.records { li.row { (self.noted(one)) } } } }
            (self.more(shelf.total.saturating_sub(shelf.records.len()), rest))
        }
    }

    pub(super) fn more(&self, count: usize, rest: impl Into<Place>) -> Markup {
        html! { @if count > 0 { a.more href=(self.href(rest)) { (number(count)) " more" } } }
    }

    pub(super) fn pager(&self, place: &Place, each: usize, total: usize) -> Markup {
        let (page, pages) = (place.number(), total.div_ceil(each));
        html! { @if pages > 1 || page > 1 {
            nav.pager aria-label="Pages" {
                @if page > 1 { a rel="prev" href=(self.href(place.turned_to(page - 1))) { "Previous" } }
                span { "Page " (number(page)) @if page as usize <= pages { " of " (number(pages)) } }
                @if (page as usize) < pages { a rel="next" href=(self.href(place.turned_to(page + 1))) { "Next" } }
            }
        } }
    }

    /// Returns the way down to the record that a view is narrowed to, if it is.
    pub(super) fn way(
        &self,
        workspace: &mut Workspace,
        id: Option<&str>,
        view: View,
    ) -> Result<Markup> {
        let crumbs = id.map(|id| workspace.run(Lineage { id: id.into() })).transpose()?;
        Ok(self.crumbs(&crumbs.unwrap_or_default(), view))
    }

    /// Returns the way up from a record. Its intents lead to a view, and all else to its own page.
    pub(super) fn crumbs(&self, crumbs: &[Crumb], view: View) -> Markup {
        html! { @if !crumbs.is_empty() {
            nav.crumbs aria-label="Filed under" {
                @if view != View::Records { a href=(self.href(view)) { "All" } }
                @for crumb in crumbs {
                    a href=(self.href(if crumb.kind == Kind::Intent { view } else { View::Records }.at(&crumb.id))) dir="auto" { (prose::line(&crumb.title, 80)) }
                }
            }
        } }
    }

    /// Returns reasons, which come in reading order with their depths, as nested lists.
    pub(super) fn reasons(&self, reasons: &[Reason]) -> Markup {
        let top = reasons.first().map_or(0, |first| first.depth);
        html! { ul.reasons {
            @for group in reasons.chunk_by(|_, next| next.depth > top) {
                li {
                    (prose::line(&group[0].text, 400))
                    @if let Some(record) = &group[0].record { " " (standing(record.standing)) " " (self.link(&record.id, &record.title)) }
                    @if group.len() > 1 { (self.reasons(&group[1..])) }
                }
            }
        } }
    }
}
