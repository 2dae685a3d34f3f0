//! Findings in documents, each with its source line.

use std::path::Path;

use serde::Serialize;
use warrant_core::text;
use warrant_document::Finding;

use super::{Render, Text, style};

#[derive(Serialize)]
pub struct Validation {
    pub valid: bool,
    /// The files in the folders that were JSON of some other sort.
    pub skipped: Vec<String>,
    pub files: Vec<Checked>,
}

/// One file and its findings.
#[derive(Serialize)]
pub struct Checked {
    file: String,
    kind: Option<&'static str>,
    pub valid: bool,
    pub findings: Vec<Finding>,
}

impl Checked {
    pub fn new(path: &Path, kind: Option<&'static str>, findings: Vec<Finding>) -> Self {
        let valid = !findings.iter().any(Finding::is_error);
        Self { file: path.display().to_string(), kind, valid, findings }
    }
}

impl Render for Validation {
    fn render(&self, out: &mut Text) {
        self.files.iter().for_each(|file| file.render(out));
        let findings = self.files.iter().flat_map(|file| &file.findings);
        let warnings = findings.filter(|finding| !finding.is_error()).count();
        let invalid = self.files.iter().filter(|file| !file.valid).count();
        let all = text::count(self.files.len(), "document");
        let mut parts = vec![match invalid {
            0 => out.paint(style::GOOD, format_args!("{all} valid")),
            _ => out.paint(style::BAD, format_args!("{invalid} of {all} invalid")),
        }];
        parts.extend((warnings > 0).then(|| text::count(warnings, "warning")));
        let (count, names) =
            (text::count(self.skipped.len(), "other file"), text::some(&self.skipped, 5));
        parts.extend(
            (!self.skipped.is_empty())
                .then(|| format!("{count} passed over: {}", text::escape(&names))),
        );
        out.line(parts.join(", "));
    }
}

impl Render for Checked {
    fn render(&self, out: &mut Text) {
        let safe = |raw: &str| text::escape(raw).replace('\t', "    ");
        for finding in &self.findings {
            let style = if finding.is_error() { style::BAD } else { style::WARY };
            let place = match finding.line.zip(finding.column) {
                Some((line, column)) => format!("{}:{line}:{column}", self.file),
                None if finding.path.is_empty() => self.file.clone(),
                None => format!("{}#{}", self.file, finding.path),
            };
            let level = out.paint(style, format_args!("{}[{}]", finding.level, finding.code));
            out.line(format_args!("{}: {level}: {}", safe(&place), safe(&finding.message)));
            if let Some(excerpt) = &finding.excerpt {
                let (before, bar) = (safe(excerpt.before.trim_start()), out.paint(style::DIM, "│"));
                let gap = " ".repeat(unicode_width::UnicodeWidthStr::width(&*before));
                out.line(format_args!("  {bar} {before}{}", safe(&excerpt.after)));
                out.line(format_args!("  {bar} {gap}{}", out.paint(style, "^")));
            }
        }
    }
}
