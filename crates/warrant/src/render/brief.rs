//! A brief. The core has already cut its texts short and made them safe.

use warrant_core::ops::Briefing;

use super::{Render, Text, style};

impl Render for Briefing {
    fn render(&self, out: &mut Text) {
        for alert in &self.alerts {
            out.line(out.paint(style::BAD, format_args!("! {alert}")));
        }
        for section in &self.sections {
            out.heading(section.title);
            for item in &section.items {
                let standing = item.standing.map(|standing| out.standing(standing) + " ");
                out.line(format!("  {} {}{}", item.id, standing.unwrap_or_default(), item.text));
                if let Some(note) = &item.note {
                    out.line(out.paint(style::DIM, format_args!("    └ {note}")));
                }
            }
            if section.omitted > 0 {
                let more =
                    section.more.as_ref().map(|command| format!(": {command}")).unwrap_or_default();
                out.line(out.paint(style::DIM, format_args!("  +{} more{more}", section.omitted)));
            }
        }
        out.heading("Next step");
        out.line(format_args!("  {}\n", self.next_step));
        self.unconfirmed.iter().for_each(|line| out.line(line));
        out.line(out.paint(style::DIM, &self.totals));
    }
}
