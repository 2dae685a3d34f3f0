//! Replies that list things.

use serde_json::Value;
use warrant_core::ops::{Health, Hits, KindDoc, Level, LoggedTransaction, Page, Warning};
use warrant_core::text;

use super::{Render, TITLE_BYTES, Text, style};

impl Render for Page {
    fn render(&self, out: &mut Text) {
        self.records.iter().for_each(|record| out.line(out.summary(record)));
        if self.omitted > 0 {
            out.line(out.paint(style::DIM, format_args!("+{} more", self.omitted)));
        }
    }
}

impl Render for Hits {
    fn render(&self, out: &mut Text) {
        match (self.hits.is_empty(), self.complete) {
            (true, _) => out.line("Nothing matches."),
            (false, false) => {
                out.line(out.paint(style::DIM, "No record has all of the words. These have some:"));
            }
            (false, true) => {}
        }
        for hit in &self.hits {
            out.line(out.summary(&hit.record));
            hit.excerpt
                .iter()
                .for_each(|excerpt| out.line(out.paint(style::DIM, format_args!("  └ {excerpt}"))));
        }
        if self.more {
            out.line(out.paint(style::DIM, "There are more; add words, or raise the limit."));
        }
    }
}

impl Render for Vec<LoggedTransaction> {
    fn render(&self, out: &mut Text) {
        let short = |value: &Value| match value {
            Value::Null => "(none)".to_owned(),
            Value::String(text) => format!("\"{}\"", text::line(text, 200)),
            other => text::line(&other.to_string(), 200),
        };
        for transaction in self {
            let heading = out.paint(
                style::BOLD,
                format!(
                    "{} {}",
                    text::minute(transaction.time),
                    text::line(&transaction.actor, 100)
                ),
            );
            out.line(format!("{heading}  {}", out.paint(style::DIM, &transaction.id)));
            for change in &transaction.changes {
                let verb = if change.revision { "revised" } else { "added" };
                out.line(format!(
                    "  {verb} {} {}: {}",
                    text::line(&change.kind, 40),
                    change.name,
                    text::line(&change.title, TITLE_BYTES)
                ));
                change
                    .why
                    .iter()
                    .for_each(|why| out.line(format!("    why: {}", text::line(why, 400))));
                for difference in &change.differences {
                    out.line(format!(
                        "    {}: {} → {}",
                        text::line(&difference.field, 40),
                        short(&difference.from),
                        short(&difference.to)
                    ));
                }
            }
            if transaction.omitted > 0 {
                out.line(out.paint(style::DIM, format_args!("  +{} more", transaction.omitted)));
            }
        }
    }
}

impl Render for Vec<Warning> {
    fn render(&self, out: &mut Text) {
        if self.is_empty() {
            out.line("No drift.");
        }
        for warning in self {
            out.line(out.summary(&warning.record));
            out.line(format!(
                "  └ {}: {}",
                out.paint(style::WARY, warning.signal),
                warning.message
            ));
        }
    }
}

impl Render for Health {
    fn render(&self, out: &mut Text) {
        let level = |out: &Text, level| {
            out.paint(if level == Level::Damage { style::BAD } else { style::WARY }, level)
        };
        for finding in &self.findings {
            let age = if finding.new { "" } else { ", known" };
            out.line(format!(
                "{} ({}{age}) {}",
                level(out, finding.level),
                finding.code,
                finding.subject
            ));
            out.line(format_args!("  └ {}", finding.message));
        }
        for group in &self.groups {
            out.line(format!(
                "{} ({}) {} more, such as {}",
                level(out, group.level),
                group.code,
                group.count,
                group.example
            ));
        }
        let verdict = if self.ok { "No damage" } else { "There is damage" };
        let rest =
            if self.groups.is_empty() { "" } else { " `warrant check --all` lists every finding." };
        out.line(format!(
            "{verdict}; {} sound.{rest}",
            text::count(self.transactions, "transaction")
        ));
    }
}

impl Render for Vec<KindDoc> {
    fn render(&self, out: &mut Text) {
        for kind in self {
            out.line(format!("{}: {}", out.paint(style::BOLD, kind.kind), kind.doc));
            for field in &kind.fields {
                out.line(format!(
                    "  {} ({}; {}): {}",
                    field.name, field.mode, field.takes, field.doc
                ));
            }
        }
    }
}
