//! An evaluation, as a table and as JUnit's XML.

use maud::{PreEscaped, html};
use serde::Serialize;
use warrant_core::text::{count, line};
use warrant_runtime::{Evaluation, Verdict};
use warrant_work::Recorded;

use super::{Render, Text, style};

#[derive(Serialize)]
pub struct Evaluated<'a> {
    #[serde(flatten)]
    pub evaluation: &'a Evaluation,
    /// The claim that it is evidence on, or else why there is none.
    pub claim: Option<Recorded>,
    pub unrecorded: Option<String>,
}

fn badge(out: &Text, verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Passed => style::GOOD,
        Verdict::Inconclusive => style::WARY,
        Verdict::Failed => style::BAD,
    };
    out.paint(style, format_args!("{verdict:<12}"))
}

impl Render for Evaluated<'_> {
    fn render(&self, out: &mut Text) {
        let Evaluation { agent, verdict, judges, cases, metrics, spent, .. } = self.evaluation;
        let names =
            cases.iter().map(|case| &case.id).chain(metrics.iter().map(|metric| &metric.name));
        let width = names.map(|name| line(name, 60).chars().count()).max().unwrap_or(0);
        for case in cases {
            let run = case
                .run
                .as_ref()
                .map(|run| format!("run {run:.8}, {} ms", case.latency_ms))
                .unwrap_or_default();
            out.line(format_args!(
                "{:width$}  {}  {}",
                line(&case.id, 60),
                badge(out, case.verdict),
                out.paint(style::DIM, run)
            ));
            (case.verdict != Verdict::Passed)
                .then(|| out.line(format_args!("  └ {}", line(&case.reason, 600))));
        }
        (!metrics.is_empty()).then(|| out.line(""));
        for metric in metrics {
            out.line(format_args!(
                "{:width$}  {}  {}",
                line(&metric.name, 60),
                badge(out, metric.verdict),
                metric.figures()
            ));
        }
        let judges = if judges.is_empty() {
            String::new()
        } else {
            format!("; judged by {}", line(&judges.join(", "), 200))
        };
        out.line(format_args!(
            "\n{}: {verdict}{judges}; {}",
            line(agent, 80),
            super::runs::total(spent)
        ));
        if let withheld @ 1.. = cases.iter().map(|case| case.withheld_writes).sum() {
            out.line(format_args!("Not sent: {}. --live sends them.", count(withheld, "write")));
        }
        self.claim.iter().for_each(|claim| {
            out.line(format_args!("It is evidence on {}, which is {}.", claim.id, claim.standing))
        });
        self.unrecorded
            .iter()
            .for_each(|why| out.line(format_args!("It is not recorded: {}.", line(why, 600))));
    }
}

/// Each case and each metric is a test. What is inconclusive is an error, and no failure.
pub fn junit(evaluation: &Evaluation) -> String {
    // XML has no way to write most control characters.
    let text = |text: &str| line(text, 4000).replace(['\u{fffe}', '\u{ffff}'], "");
    let cases = evaluation
        .cases
        .iter()
        .map(|case| ("cases", &case.id, case.verdict, case.reason.clone(), case.latency_ms / 1e3));
    let metrics = evaluation
        .metrics
        .iter()
        .map(|metric| ("metrics", &metric.name, metric.verdict, metric.figures(), 0.0));
    let tests: Vec<_> = cases.chain(metrics).collect();
    let [failures, errors] = [Verdict::Failed, Verdict::Inconclusive]
        .map(|wanted| tests.iter().filter(|test| test.2 == wanted).count());
    let (agent, time) = (text(&evaluation.agent), tests.iter().map(|test| test.4).sum::<f64>());
    let xml = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites {
            testsuite name=(agent) tests=(tests.len()) failures=(failures) errors=(errors) skipped="0" time=(format!("{time:.3}")) {
                @for (group, name, verdict, said, time) in &tests {
                    "\n"
                    testcase classname={(agent) "." (group)} name=(text(name)) time=(format!("{time:.3}")) {
                        @match verdict {
                            Verdict::Passed => system-out { (text(said)) },
                            Verdict::Failed => failure message=(text(said)) {},
                            Verdict::Inconclusive => error message=(text(said)) {},
                        }
                    }
                }
            }
        }
    };
    xml.into_string() + "\n"
}
