//! What was written, by whom and why, with what each revision changed.

use std::time::Duration;

use maud::{Markup, html};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use warrant_core::ops::{Difference, Log, LoggedTransaction};
use warrant_core::{Result, Workspace, text};

use super::parts::{capital, empty, exact, number, time, words};
use super::{Page, Ui};
use crate::place::View;
use crate::prose;

/// How many stretches of a difference are shown, and how much of each.
const RUNS: usize = 100;
const SAME_BYTES: usize = 240;
const CHANGED_BYTES: usize = 1500;
/// After this long, a difference is coarser than it need be.
const PATIENCE: Duration = Duration::from_millis(20);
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
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(&from, &to);
    let changes: Vec<_> = diff.iter_all_changes().collect();
    let runs: Vec<_> = changes.chunk_by(|a, b| a.tag() == b.tag()).collect();
    html! { span.whole dir="auto" {
        @for run in runs.iter().take(RUNS) {
            @let words: String = run.iter().map(similar::Change::value).collect();
            @match run[0].tag() {
                ChangeTag::Equal => (folded(&words, SAME_BYTES)),
                ChangeTag::Delete => del { (folded(&words, CHANGED_BYTES)) },
                ChangeTag::Insert => ins { (folded(&words, CHANGED_BYTES)) },
            }
        }
        @if runs.len() > RUNS { span.aside { " … and more changes, which " code { "warrant log" } " has" } }
    } }
}

/// Returns the two ends of a text that is too long.
fn folded(text: &str, bytes: usize) -> Markup {
    let (head, tail) = (
        text.floor_char_boundary(bytes / 2),
        text.ceil_char_boundary(text.len().saturating_sub(bytes / 2)),
    );
    html! { @if tail <= head + 40 { (text) } @else { (text[..head]) span.aside { " … " (number(tail - head)) " bytes … " } (text[tail..]) } }
}

impl Ui<'_> {
    pub(super) fn activity(&self, workspace: &mut Workspace) -> Result<Page> {
        let log = workspace.run(Log { limit: Some(50), ..Log::default() })?;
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
