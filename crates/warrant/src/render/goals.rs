//! Intents: their tree, their alignment, their feedback and reports, drift, and the policy.

use warrant_core::model::{Kind, Term};
use warrant_core::ops::{
    Alignment, Branch, Heard, InForce, IntentReport, Judged, Warning, Warnings,
};
use warrant_core::text;

use super::lists::differences;
use super::record::records;
use super::{Render, TITLE_BYTES, Text, style};

const REMEDIES: &str = "Answer one with `warrant drift ack ID --why TEXT`, or `warrant drift handle ID` and one of \
    request_user_confirmation, revise_intent, regenerate_jobs, pause_execution.";

impl Render for Vec<Branch> {
    fn render(&self, out: &mut Text) {
        if self.is_empty() {
            out.line("There are no intents.");
        }
        let line = |branch: &Branch| {
            let role = if branch.summary.kind == Kind::Claim { "needs " } else { "" };
            let progress = branch
                .progress
                .iter()
                .map(|progress| out.paint(style::DIM, format_args!("  · {progress}")));
            (
                branch.depth,
                format!("{role}{}{}", out.summary(&branch.summary), progress.collect::<String>()),
            )
        };
        out.tree(&self.iter().map(line).collect::<Vec<_>>());
    }
}

pub(super) fn alignment(out: &mut Text, parts: &[Alignment]) {
    for (at, Alignment { part, outcome, reason }) in parts.iter().enumerate() {
        if at == 0 {
            out.heading("Alignment");
        }
        let (style, outcome) = match outcome {
            Judged::Pass => (style::GOOD, "pass"),
            Judged::NeedsHuman => (style::WARY, "needs a human"),
            Judged::NotJudged => (style::DIM, "not judged"),
        };
        out.line(format!("  {part}: {}; {reason}", out.paint(style, outcome)));
    }
}

/// Returns an alignment check in a line.
pub(super) fn alignment_line(parts: &[Alignment]) -> Option<String> {
    let of = |outcome| parts.iter().filter(move |part| part.outcome == outcome);
    let held =
        of(Judged::NeedsHuman).map(|part| format!("{} needs a human ({})", part.part, part.reason));
    let rest = [(Judged::Pass, "pass"), (Judged::NotJudged, "not judged")].into_iter().filter_map(
        |(outcome, word)| {
            let names: Vec<_> = of(outcome).map(|part| part.part).collect();
            (!names.is_empty()).then(|| format!("{} {word}", names.join(", ")))
        },
    );
    held.chain(rest).reduce(|all, next| all + "; " + &next)
}

impl Render for Vec<Heard> {
    fn render(&self, out: &mut Text) {
        if self.is_empty() {
            out.line("No feedback waits for an answer.");
        }
        self.iter().for_each(|one| heard(out, "", one));
    }
}

fn heard(out: &mut Text, indent: &str, Heard { record, intent, source, reason, .. }: &Heard) {
    out.line(format!("{indent}{}", out.summary(record)));
    let on = intent.iter().map(|intent| format!("on {intent}"));
    let about: Vec<_> = on.chain(source.map(|source| format!("from {source}"))).collect();
    out.line(out.paint(
        style::DIM,
        format_args!("{indent}  └ {}; {}", about.join(", "), text::line(reason, 300)),
    ));
}

impl Render for Warnings {
    fn render(&self, out: &mut Text) {
        self.warnings.iter().for_each(|one| warning(out, "", one));
        out.line(if self.warnings.is_empty() {
            "No drift.".into()
        } else {
            out.paint(style::DIM, format_args!("\n{REMEDIES}"))
        });
        if self.answered > 0 {
            out.line(format!(
                "{} acknowledged or put to a human: `warrant drift --all`.",
                text::count(self.answered, "warning")
            ));
        }
    }
}

fn warning(out: &mut Text, indent: &str, warning: &Warning) {
    out.line(format!("{indent}{}", out.summary(&warning.record)));
    out.line(format!(
        "{indent}  └ {}: {}",
        out.paint(style::WARY, warning.signal),
        warning.message
    ));
    for record in warning.evidence.iter().take(4) {
        out.line(format!("{indent}    see {}", out.summary(record)));
    }
    warning
        .answer
        .iter()
        .for_each(|answer| out.line(format!("{indent}    answered by {}", out.summary(answer))));
}

impl Render for IntentReport {
    fn render(&self, out: &mut Text) {
        out.line(out.summary(&self.record));
        out.line(format_args!("  {}", self.progress));
        records(out, "Criteria and parts", self.parts.iter());
        out.heading("History");
        for step in &self.history {
            let verb = match (step.kind, step.revision) {
                (Kind::Decision, _) => "decision",
                (Kind::Claim, false) => "added criterion",
                (Kind::Claim, true) => "revised criterion",
                (_, false) => "added",
                (_, true) => "revised",
            };
            let when = format!("{} {}", text::minute(step.time), text::line(&step.actor, 100));
            out.line(format!(
                "  {} {verb} {}: {}",
                out.paint(style::DIM, when),
                step.id,
                text::line(&step.title, TITLE_BYTES)
            ));
            differences(out, step.why.as_deref(), &step.differences);
            step.answers
                .iter()
                .for_each(|record| out.line(format!("    answers {}", out.summary(record))));
        }
        records(out, "Made for an earlier text", self.made_for_old_text.iter());
        if !self.feedback.is_empty() {
            out.heading("Feedback to answer");
            self.feedback.iter().for_each(|one| heard(out, "  ", one));
        }
        if !self.drift.is_empty() {
            out.heading("Drift");
            self.drift.iter().for_each(|one| warning(out, "  ", one));
        }
        alignment(out, &self.alignment);
    }
}

impl Render for InForce {
    fn render(&self, out: &mut Text) {
        let settings = &self.settings;
        let risky: Vec<&str> = settings.risky_permissions.iter().map(Into::into).collect();
        let terms = <Term as strum::VariantArray>::VARIANTS.iter().zip(settings.weights);
        let weights: Vec<_> = terms.map(|(term, weight)| format!("{term}={weight}")).collect();
        let patience = match (settings.neglect_after / 86_400, settings.neglect_after % 86_400) {
            (days, 0) => format!("{days}d"),
            _ => format!(
                "{:#}",
                jiff::SignedDuration::from_secs(settings.neglect_after.cast_signed())
            ),
        };
        out.line(format_args!("approval-from: {}", settings.approval_from));
        out.line(format_args!(
            "risky-permissions: {}",
            if risky.is_empty() { "none".into() } else { risky.join(",") }
        ));
        out.line(format_args!("agent-intents: {}", settings.agent_intents));
        out.line(format_args!("neglect-after: {patience}"));
        out.line(format_args!("weights: {}", weights.join(" ")));
        records(out, "Changes to the defaults", self.changes.iter());
    }
}
