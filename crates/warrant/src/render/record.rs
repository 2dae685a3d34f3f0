//! One record: `show` and `why`.

use serde_json::Value;
use warrant_core::model::{Form, Kind, Role};
use warrant_core::ops::{Explanation, Reason, Shown};
use warrant_core::{Summary, text};

use super::{Render, Text, style};

impl Render for Explanation {
    fn render(&self, out: &mut Text) {
        out.line(out.summary(&self.record));
        let reasons = self.reasons.iter().map(|reason| (reason.depth, said(out, reason)));
        out.tree(
            &reasons
                .chain(self.record.rank.iter().map(|rank| (1, rank.to_string())))
                .collect::<Vec<_>>(),
        );
        if self.unexplained > 0 {
            out.line(format!(
                "{} above left unexplained; ask why of each.",
                text::count(self.unexplained, "record")
            ));
        }
    }
}

pub(super) fn said(out: &Text, reason: &Reason) -> String {
    match &reason.record {
        Some(record) => format!("{} {}", reason.text, out.summary(record)).trim_start().to_owned(),
        None => reason.text.clone(),
    }
}

impl Render for Shown {
    fn render(&self, out: &mut Text) {
        let record = &self.record;
        let id = if record.name() == record.id.as_str() {
            String::new()
        } else {
            format!(" ({})", record.id)
        };
        let by = format!("{}, {}", text::line(&self.actor, 100), text::minute(self.time));
        out.line(format!(
            "{} {}{id} {}  {}",
            record.kind,
            record.name(),
            out.standing(record.standing),
            out.paint(style::DIM, by)
        ));
        out.quote("", &record.title);
        if record.unprotected {
            out.line(out.paint(
                style::WARY,
                "unprotected key: any agent with its holder's shell could sign with it",
            ));
        }
        if let Some(alias) = record.alias.as_deref().filter(|alias| *alias != record.name()) {
            out.line(format_args!("imported as: {}", text::line(alias, 300)));
        }
        if let Some(why) = &self.why {
            field(
                out,
                if record.kind.is_work() { "revised" } else { "corrected" },
                &why.as_str().into(),
            );
        }
        self.under.iter().for_each(|under| out.line(format_args!("under: {under}")));
        for (name, value) in &self.fields {
            match (name.as_str(), record.kind.field(name).map(|field| field.form)) {
                (name, _) if name == record.kind.title_field().name => {}
                ("log" | "retracted" | "seal" | "made_for" | "filed" | "warning", _)
                | ("check", Some(Form::Data))
                | (_, Some(Form::Link(Role::Parent, _) | Form::Pins)) => {}
                ("origin", _) => origin(out, value),
                (_, Some(Form::Link(..) | Form::Links(..))) => {
                    out.line(format_args!("{name}:"));
                    let ids = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    for id in ids.iter().filter_map(Value::as_str) {
                        let link = self.links.iter().find(|link| link.id.as_str() == id);
                        out.line(format!(
                            "  {}",
                            link.map_or(text::line(id, 80), |link| out.summary(link))
                        ));
                    }
                }
                _ => field(out, name, value),
            }
        }
        if !self.files.is_empty() {
            out.heading("Files");
            self.files.iter().for_each(|file| {
                out.line(format!("  {} ({})", text::line(&file.path, 400), file.state));
            });
        }
        if !self.reasons.is_empty() {
            out.heading("Why");
            self.reasons.iter().for_each(|reason| out.line(format!("  {}", said(out, reason))));
        }
        super::goals::alignment(out, &self.alignment);
        for (number, side) in (1..).zip(&self.alternatives) {
            out.heading(format!(
                "Revision {number}, by {}, {}",
                text::line(&side.actor, 100),
                text::minute(side.time)
            ));
            side.why.iter().for_each(|why| field(out, "why", &why.as_str().into()));
            side.fields.iter().for_each(|(name, value)| field(out, name, value));
        }
        let is_new = |other: &&Summary| {
            !self.reasons.iter().any(|reason| reason.record.as_ref() == Some(other))
        };
        records(out, "Filed under it", self.below.iter().filter(is_new));
        for (kind, count) in &self.omitted {
            let noun = if *kind == Kind::Evidence { "evidence record" } else { kind.into() };
            out.line(format!(
                "  +{}: warrant list {kind} --under {}",
                text::count(*count, noun),
                record.name()
            ));
        }
        records(out, "Depending on it", self.dependants.iter());
        if let Some(output) = &self.output {
            out.heading("End of its output");
            out.quote("  ", output);
        }
    }
}

pub(super) fn records<'a>(out: &mut Text, title: &str, records: impl Iterator<Item = &'a Summary>) {
    for (at, record) in records.enumerate() {
        if at == 0 {
            out.heading(title);
        }
        out.line(format!("  {}", out.summary(record)));
    }
}

/// Writes a field whole: on its line if it is short, and quoted below it if not.
pub(super) fn field(out: &mut Text, name: &str, value: &Value) {
    let plain =
        |value: &Value| match (value.as_str(), value["text"].as_str(), value["author"].as_str()) {
            (Some(text), ..) => text.to_owned(),
            (_, Some(text), Some(author)) => format!("{author}: {text}"),
            _ => value.to_string(),
        };
    let items = value
        .as_array()
        .map_or_else(|| vec![plain(value)], |items| items.iter().map(plain).collect());
    let (name, joined) = (text::line(name, 60), items.join(", "));
    if joined.len() <= 100 && !joined.contains('\n') {
        return out.line(format!("{name}: {}", text::escape(&joined)));
    }
    out.line(format_args!("{name}:"));
    items.iter().for_each(|item| out.quote("  ", item));
}

fn origin(out: &mut Text, origin: &Value) {
    for (name, value) in origin["prose"].as_object().into_iter().flatten() {
        field(out, name, value);
    }
    let rest = origin["rest"].as_object().into_iter().flatten();
    let short = rest.filter_map(|(name, value)| {
        Some(format!("{name} {}", value.as_str().filter(|v| (1..=24).contains(&v.len()))?))
    });
    let said = format!(
        "from {}: {}",
        origin["format"].as_str().unwrap_or_default(),
        short.collect::<Vec<_>>().join(", ")
    );
    out.line(out.paint(style::DIM, text::line(said.trim_end_matches([':', ' ']), 400)));
}
