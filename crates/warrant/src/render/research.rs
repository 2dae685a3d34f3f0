//! The views of the research records.

use warrant_core::ops::Report;
use warrant_core::text;

use super::{Render, Text, style};

impl Render for Report {
    fn render(&self, out: &mut Text) {
        self.subject.iter().for_each(|subject| out.line(out.summary(subject)));
        out.line(
            out.paint(style::BOLD, format!("{}: {}", self.view, self.verdict).replace('_', " ")),
        );
        for (name, entries) in self.parts.iter().filter(|part| !part.1.is_empty()) {
            out.heading(name[..1].to_uppercase() + &name[1..].replace('_', " "));
            for entry in entries {
                let said = entry.text.as_deref().map(|said| text::line(said, 1000));
                match (&entry.record, said) {
                    (Some(record), Some(said)) if *name == "edges" => {
                        out.line(format!("  {} {said}", record.name()));
                    }
                    (Some(record), Some(said)) => {
                        out.line(format!("  {}\n    └ {said}", out.summary(record)));
                    }
                    (Some(record), None) => out.line(format!("  {}", out.summary(record))),
                    (None, said) => out.line(format!("  - {}", said.unwrap_or_default())),
                }
            }
        }
    }
}
