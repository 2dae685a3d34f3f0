//! Agents' runs, each as a timeline of its steps. An export has their times and costs, and none of their text.

use maud::{Markup, html};
use serde_json::Value;
use warrant_core::model::Standing;
use warrant_core::ops::Show;
use warrant_core::{Result, Workspace, text};
use warrant_runtime::{Course, Report, Spent, Status, Step};

use super::parts::{badge, card, empty, exact, number, sentence, time};
use super::{Page, Ui};
use crate::place::{Place, View};

const RUNS: usize = 25;
const STEPS: usize = 100;
const TEXT_BYTES: usize = 4000;
/// In a timeline, a longer wait between steps is drawn as this long.
const GAP_MILLIS: i64 = 2000;

fn status(status: Status) -> Markup {
    let tone = match status {
        Status::Completed => "good",
        Status::Failed => "bad",
        Status::Running | Status::Queued => "busy",
        Status::Cancelled | Status::Moved => "plain",
        _ => "wary",
    };
    badge(tone, status)
}

fn tokens(spent: &Spent) -> String {
    format!("{} in, {} out", number(spent.input_tokens), number(spent.output_tokens))
}

fn cost(spent: &Spent) -> String {
    spent.usd.map_or("no price".into(), |usd| format!("${usd:.4}"))
}

fn length(millis: i64) -> String {
    if millis < 1000 {
        format!("{millis} ms")
    } else {
        format!("{}.{} s", number(millis / 1000), millis % 1000 / 100)
    }
}

/// Returns where each step's bar starts, and where the last one ends.
fn starts(steps: &[Step]) -> (Vec<i64>, i64) {
    let (mut skipped, mut end) = (steps.first().map_or(0, |first| first.began.as_millisecond()), 0);
    let start = |step: &Step| {
        skipped += (step.began.as_millisecond() - skipped - end - GAP_MILLIS).max(0);
        let start = step.began.as_millisecond() - skipped;
        end = end.max(start + step.millis.unwrap_or(0));
        start
    };
    (steps.iter().map(start).collect(), end.max(1))
}

impl Ui<'_> {
    pub(super) fn runs(&self, place: &Place) -> Result<Page> {
        let all = self.project.runs(place.offset(RUNS))?;
        let total = if all.len() == 0 { 0 } else { place.offset(RUNS) + all.len() };
        let body = html! {
            h1 { "Agent runs" }
            section.card {
                @if total == 0 { (empty("No agent has run here. `warrant work` or `warrant agent run FILE` starts one.")) }
                @else { ul.rows { @for run in all.take(RUNS) { li.row { @match run {
                    Ok(run) => {
                        (status(run.status))
                        div { a.title href=(self.href(View::Runs.at(&run.id))) { (text::line(&run.agent, 80)) } div.meta { (self.facts(&run)) } }
                    }
                    Err(_) => { (badge("bad", "damaged")) div { "A journal cannot be read. " code { "warrant agent runs" } " says why." } }
                } } } } }
            }
            (self.pager(place, RUNS, total))
        };
        Ok(Page { title: "Agent runs".into(), body })
    }

    fn facts(&self, run: &Report) -> Markup {
        html! {
            span.id { (run.name()) } span { (time(run.started)) }
            span { (tokens(&run.spent)) " tokens" } span { (cost(&run.spent)) }
            @if let Some((kind, id)) = run.work.as_ref().and_then(|work| work.split_once(' ')) { span { "on " a href=(self.href(View::Records.at(id))) { (kind) " " (id) } } }
        }
    }

    pub(super) fn run(&self, workspace: &mut Workspace, id: &str, place: &Place) -> Result<Page> {
        let Course { report, input, steps } = self.project.run(id)?;
        let (starts, end) = starts(&steps);
        let said = |title: &str, value: &Value| {
            card(title, 0, &html! { pre { (exact(value, TEXT_BYTES)) } })
        };
        let body = html! {
            nav.crumbs aria-label="Filed under" { a href=(self.href(View::Runs)) { "Agent runs" } }
            h1 { (text::line(&report.agent, 80)) }
            div.meta.byline { (status(report.status)) (self.facts(&report)) span { (number(report.spent.model_calls)) " model call" @if report.spent.model_calls != 1 { "s" } } }
            @if !self.is_export() {
                @if let Some(error) = &report.error { p.alert { (sentence(&error.message)) } }
                @for wait in &report.waits { p.alert {
                    @let request = wait.request.clone().and_then(|id| workspace.run(Show { id }).ok()).map(|shown| shown.record);
                    "Its call of " code { (text::line(&wait.tool, 80)) }
                    @match request {
                        Some(request) if request.standing == Standing::Pending => { " waits " a href=(self.href(View::Review.at(request.id))) { "for your decision" } }
                        Some(request) => { " is " (request.standing) }
                        None => " waits for its result",
                    }
                    ". The run goes on with " code { "warrant agent resume " (report.name()) } "."
                } }
            }
            (card("Timeline", steps.len(), &html! {
                @if steps.is_empty() { (empty("It has taken no step.")) }
                @else { ol.timeline { @for (step, start) in steps.iter().zip(starts).skip(place.offset(STEPS)).take(STEPS) { (self.step(step, &report, start, end)) } } }
                (self.pager(place, STEPS, steps.len()))
            }))
            @if !self.is_export() { div.grid.uneven { (said("Input", &input)) @if let Some(output) = &report.output { (said("Answer", output)) } } }
        };
        Ok(Page { title: format!("Run of {}", report.agent), body })
    }

    fn step(&self, step: &Step, run: &Report, start: i64, end: i64) -> Markup {
        let outcome = step.outcome.as_ref();
        let has_failed =
            step.undone.is_some() || outcome.is_some_and(|outcome| outcome["error"] == true);
        let class = if has_failed {
            "failed"
        } else if step.spent.is_some() {
            "model"
        } else {
            "tool"
        };
        let width = (step.millis.unwrap_or(end - start) * 1000 / end).max(4);
        let line = html! {
            span.what {
                @if step.agent != run.agent { (text::line(&step.agent, 40)) ": " }
                (text::line(&step.what, 80))
                @if let Some(spent) = &step.spent { " " span.aside { (text::line(&spent.model, 60)) } }
                @if has_failed { " " (badge("bad", "failed")) }
            }
            svg.bar viewBox="0 0 1004 10" preserveAspectRatio="none" aria-hidden="true" { rect class=(class) x=(start * 1000 / end) width=(width) height="10" {} }
            span.figure { (step.millis.map_or("no end yet".into(), length)) }
            span.figure { (step.spent.as_ref().map(tokens).unwrap_or_default()) }
            span.figure { (step.spent.as_ref().map(cost).unwrap_or_default()) }
        };
        let said =
            outcome.map(|outcome| outcome.get("text").or(outcome.get("calls")).unwrap_or(outcome));
        html! { li { @if self.is_export() { div.step { (line) } } @else {
            details id={ "step-" (step.began.as_nanosecond()) } {
                summary.step { (line) }
                @for value in [&step.arguments].into_iter().chain(said).filter(|value| !value.is_null()) { pre { (exact(value, TEXT_BYTES)) } }
                @if let Some(why) = &step.undone { p.aside { "It had no effect: " (text::line(why, 600)) } }
            }
        } } }
    }
}
