//! Replies that list things.

use serde_json::Value;
use warrant_core::ops::{Difference, Health, Hits, KindDoc, Level, LoggedTransaction, Page};
use warrant_core::text;

use super::{Render, TITLE_BYTES, Text, style};

impl Render for Page {
    fn render(&self, out: &mut Text) {
        for record in &self.records {
            out.line(out.summary(record));
            record
                .rank
                .iter()
                .for_each(|rank| out.line(out.paint(style::DIM, format_args!("  └ {rank}"))));
        }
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
                differences(out, change.why.as_deref(), &change.differences);
            }
            if transaction.omitted > 0 {
                out.line(out.paint(style::DIM, format_args!("  +{} more", transaction.omitted)));
            }
        }
    }
}

/// Writes the reason for a revision, and what it changed.
pub(super) fn differences(out: &mut Text, why: Option<&str>, differences: &[Difference]) {
    let short = |value: &Value| match value {
        Value::Null => "(none)".to_owned(),
        Value::String(text) => format!("\"{}\"", text::line(text, 200)),
        other => text::line(&other.to_string(), 200),
    };
    why.iter().for_each(|why| out.line(format!("    why: {}", text::line(why, 400))));
    for Difference { field, from, to } in differences {
        // Of long texts, the part that differs is what matters.
        let (from, to) = match (from.as_str(), to.as_str()) {
            (Some(old), Some(new)) if old.len().max(new.len()) > 200 => {
                let same = old
                    .chars()
                    .zip(new.chars())
                    .take_while(|(a, b)| a == b)
                    .map(|(a, _)| a.len_utf8())
                    .sum::<usize>();
                let start = old.floor_char_boundary(same.saturating_sub(40));
                let rest = |text: &str| {
                    short(&format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..]).into())
                };
                (rest(old), rest(new))
            }
            _ => (short(from), short(to)),
        };
        out.line(format!("    {}: {from} → {to}", text::line(field, 80)));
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
