//! What was written, by whom and why, with what each revision changed.

use maud::{Markup, html};
use serde_json::Value;
use similar::utils::diff_words;
use similar::{Algorithm, ChangeTag};
use warrant_core::ops::{Difference, Log, LoggedTransaction};
use warrant_core::{Result, Workspace, text};

use super::parts::{capital, empty, exact, number, time, words};
use super::{Page, Ui};
use crate::place::View;
use crate::prose;

/// How much of each side of a difference is shown, from shortly before where they part.
const SIDE_BYTES: usize = 1500;
/// How many changes of one transaction are shown.
const CHANGES: usize = 4;

pub fn differences(all: &[Difference]) -> Markup {
    html! { @for Difference { field, from, to } in all {
        div.difference { span.aside { (capital(&words(text::line(field, 80)))) } " " (difference(from, to)) }
    } }
}

fn difference(from: &Value, to: &Value) -> Markup {
    let [from, to] = [from, to].map(|side| match side {
        Value::Null => String::new(),
        Value::Array(items) => {
            items.iter().map(|item| exact(item, usize::MAX)).collect::<Vec<_>>().join("\n")
        }
        side => exact(side, usize::MAX),
    });
    let same = from.bytes().zip(to.bytes()).take_while(|(a, b)| a == b).count();
    let start = from.floor_char_boundary(same.saturating_sub(200));
    let [from, to] = [&from, &to].map(|side| text::clip(&side[start..], SIDE_BYTES));
    html! { span.whole dir="auto" {
        @if start > 0 { "…" }
        @for (tag, words) in diff_words(Algorithm::Myers, &*from, &*to) { @match tag {
            ChangeTag::Equal => (words),
            ChangeTag::Delete => del { (words) },
            ChangeTag::Insert => ins { (words) },
        } }
    } }
}

impl Ui<'_> {
    pub(super) fn activity(&self, workspace: &mut Workspace) -> Result<Page> {
        let log = workspace.run(Log { id: None, limit: Some(50) })?;
        let body = html! {
            h1 { "Activity" }
            section.card { @if log.is_empty() { (empty("Nothing has been written yet.")) } @else { (self.history(&log, None)) } }
            @if log.len() == 50 { (empty("These are the latest 50 writes. `warrant log` has them all.")) }
        };
        Ok(Page { title: "Activity".into(), body })
    }

    /// Returns transactions, newest first. `own` is the record whose page they are on.
    pub(super) fn history(&self, log: &[LoggedTransaction], own: Option<&str>) -> Markup {
        html! { ol.history { @for written in log { li {
            div.meta { span { (time(written.time)) } span { (text::line(&written.actor, 60)) } }
            @let (owns, others): (Vec<_>, Vec<_>) = written.changes.iter().partition(|change| own == Some(&change.id));
            @for change in owns.iter().chain(&others).take(CHANGES) { div.change {
                @if change.revision { "Revised " } @else { "Added " }
                @if own == Some(&change.id) { "this " (change.kind) }
                @else { (change.kind) " " a href=(self.href(View::Records.at(&change.id))) dir="auto" { (prose::line(if change.title.is_empty() { &change.name } else { &change.title }, 140)) } }
                @if let Some(why) = &change.why { p.aside { "Why: " (prose::line(why, 400)) } }
                (differences(&change.differences))
            } }
            @let more = written.omitted + written.changes.len().saturating_sub(CHANGES);
            @if more > 0 { p.aside { "and " (number(more)) " more" } }
        } } } }
    }
}
