//! Replies as text, the same for a terminal and for an agent.
//!
//! Users' text enters only through [`text::line`] or [`Text::quote`], so it can neither act on a
//! terminal nor start a line of its own.

pub mod agents;
mod authority;
mod brief;
pub mod documents;
pub mod evaluation;
mod goals;
mod hosts;
mod lists;
mod outcomes;
mod record;
mod research;
pub mod runs;
mod transfer;

use std::fmt::{Display, Write};

use anstyle::Style;
use warrant_core::model::{Standing, Tone};
use warrant_core::{Error, Summary, text};

pub const NOTHING_READY: &str = "No job is ready. `warrant brief` says what else needs doing.";
/// How much of a title a list shows.
const TITLE_BYTES: usize = 140;

pub mod style {
    use anstyle::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const BOLD: Style = Style::new().bold();
    pub const DIM: Style = Style::new().dimmed();
    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const WARY: Style = AnsiColor::Yellow.on_default();
    pub const BAD: Style = AnsiColor::Red.on_default().bold();
}

pub trait Render {
    fn render(&self, out: &mut Text);

    /// Returns its text without colour, for a reader that is no terminal.
    fn plain(&self) -> String {
        let mut text = Text::new(false);
        self.render(&mut text);
        text.finish()
    }
}

/// A report being written.
pub struct Text {
    written: String,
    colour: bool,
}

impl Text {
    pub fn new(colour: bool) -> Self {
        Self { written: String::new(), colour }
    }

    pub fn finish(self) -> String {
        self.written
    }

    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.written, "{line}");
    }

    pub fn paint(&self, style: Style, text: impl Display) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.to_string() }
    }

    fn heading(&mut self, title: impl Display) {
        if !self.written.is_empty() {
            self.line("");
        }
        self.line(self.paint(style::BOLD, title));
    }

    /// Writes users' text whole, with a bar before each line.
    fn quote(&mut self, indent: &str, quoted: &str) {
        for line in quoted.trim_end().lines() {
            self.line(
                format!("{indent}{} {}", self.paint(style::DIM, "│"), text::escape(line))
                    .trim_end(),
            );
        }
    }

    /// Writes lines, each with its depth, as a tree. Those at depth 0 have no branch.
    fn tree(&mut self, lines: &[(usize, String)]) {
        // For each depth, whether a line follows there before a shallower one does.
        let (mut later, mut has_sibling) = (Vec::new(), Vec::new());
        for (depth, _) in lines.iter().rev() {
            later.resize(depth + 1, false);
            has_sibling.push(std::mem::replace(&mut later[*depth], true));
        }
        let mut stems = Vec::new();
        for ((depth, line), has_sibling) in lines.iter().zip(has_sibling.into_iter().rev()) {
            stems.truncate(depth.saturating_sub(1));
            if *depth == 0 {
                self.line(line);
                continue;
            }
            // Past some depth a line would be nothing but stems.
            let shown = stems[stems.len().saturating_sub(40)..].concat();
            let branch = self
                .paint(style::DIM, format_args!("{shown}{}", if has_sibling { "├" } else { "└" }));
            self.line(format_args!("{branch} {line}"));
            stems.push(if has_sibling { "│ " } else { "  " });
        }
    }

    fn standing(&self, standing: Standing) -> String {
        let style = match standing.tone() {
            Tone::Good => style::GOOD,
            Tone::Wary => style::WARY,
            Tone::Bad => style::BAD,
            Tone::Plain => style::PLAIN,
        };
        self.paint(style, format_args!("[{standing}]"))
    }

    /// Returns a record in a line.
    fn summary(&self, record: &Summary) -> String {
        let notes = record.notes();
        let notes = if notes.is_empty() {
            String::new()
        } else {
            self.paint(style::DIM, format!("  ({})", notes.join("; ")))
        };
        format!(
            "{} {} {}{notes}",
            record.name(),
            self.standing(record.standing),
            text::line(&record.title, TITLE_BYTES)
        )
    }
}

impl Render for Error {
    fn render(&self, out: &mut Text) {
        out.line(format!(
            "{} {}",
            out.paint(style::BAD, "error:"),
            text::line(&self.to_string(), 1000)
        ));
        out.line(format!("{} {}", out.paint(style::BOLD, "hint:"), text::line(self.hint(), 1000)));
    }
}
