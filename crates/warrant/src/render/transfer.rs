//! The accounts of imports and exports.

use std::collections::BTreeMap;

use warrant_core::model::Kind;
use warrant_core::ops::{Adopted, Imported};
use warrant_core::text;
use warrant_formats::aiip::AiipImport;
use warrant_formats::{AitpImport, BackgroundImport, BeadsImport, Export, Fate, Import};

use super::{Render, Text, style};

/// How many unreadable files are named.
const MOST_FILES: usize = 50;
const LEFT: &str = "Left alone, as the ledger has a newer import or a conflict";

impl Render for Import {
    fn render(&self, out: &mut Text) {
        match self {
            Self::Aiip(account) => account.render(out),
            Self::Aitp(account) => account.render(out),
            Self::Beads(account) => account.render(out),
            Self::Warrant(account) => account.render(out),
        }
    }
}

impl Render for AiipImport {
    fn render(&self, out: &mut Text) {
        self.outcomes.render(out);
        for (names, what) in [
            (&self.kept, "Changed in the ledger since, and kept as it is there"),
            (&self.not_done, "Not taken as done, which needs `warrant job done` or `intent close`"),
            (&self.absent, "Not in the file, and left alone without --prune"),
        ] {
            if !names.is_empty() {
                out.line(format!("{what}: {}.", text::line(&text::some(names, 10), 600)));
            }
        }
        dangling(out, "records or files", &self.dangling);
    }
}

impl Render for BackgroundImport {
    fn render(&self, out: &mut Text) {
        out.line(format!("Read as background: {}.", outcome(&self.records)));
        counts(
            out,
            &[(self.skipped, "Links and files of other types, skipped"), (self.records.left, LEFT)],
        );
    }
}

impl Render for AitpImport {
    fn render(&self, out: &mut Text) {
        let total = text::count(self.kinds.values().sum(), "record");
        out.line(format!("Read {total} from AITP: {}.", outcome(&self.records)));
        if !self.kinds.is_empty() {
            out.line(out.paint(style::DIM, format!("  {}", by_kind(&self.kinds))));
        }
        let unsigned = "Decisions and memory entries with no signature, kept as history only";
        counts(out, &[(self.unsigned, unsigned), (self.records.left, LEFT)]);
        dangling(out, "records", &self.dangling);
        let (mut mapped, mut copies, mut kept, mut unreadable) = (0, 0, 0, Vec::new());
        for file in &self.files {
            match &file.fate {
                Fate::Mapped { .. } => mapped += 1,
                Fate::Copy { .. } => copies += 1,
                Fate::Kept => kept += 1,
                Fate::Unreadable { why, kept } => unreadable.push((&file.path, why, *kept)),
            }
        }
        out.line(format!(
            "{}: {mapped} mapped, {copies} duplicating those, {kept} kept in .warrant/kept/aitp, {} unreadable.",
            text::count(self.files.len(), "file"),
            unreadable.len()
        ));
        for &(path, why, kept) in unreadable.iter().take(MOST_FILES) {
            let (path, why) = (text::line(path, 300), text::line(why, 400));
            let fate = if kept { "kept as it is" } else { "not kept" };
            out.line(out.paint(style::WARY, format!("  {path}: {why} ({fate})")));
        }
        if unreadable.len() > MOST_FILES {
            out.line(format_args!("  +{}: --json lists all", unreadable.len() - MOST_FILES));
        }
        if !unreadable.is_empty() {
            out.line("What is in those counts for nothing until you mend them and import again.");
        }
    }
}

impl Render for BeadsImport {
    fn render(&self, out: &mut Text) {
        let (intents, jobs) = (text::count(self.intents, "intent"), text::count(self.jobs, "job"));
        out.line(format!("Read {intents} and {jobs} from beads: {}.", outcome(&self.records)));
        let others = [
            (self.deleted, "Deleted rows, skipped"),
            (self.skipped, "Rows that are no issue or an older copy, skipped"),
            (self.records.left, LEFT),
        ];
        counts(out, &others);
        dangling(out, "issues", &self.dangling);
    }
}

impl Render for Adopted {
    fn render(&self, out: &mut Text) {
        let added = text::count(self.added, "transaction");
        out.line(format!("Added {added}; {} were here already.", self.unchanged));
        if !self.differing.is_empty() {
            let differing = text::some(&self.differing, 10);
            out.line(format!("Kept our own, different content of: {differing}."));
        }
    }
}

impl Render for Export {
    fn render(&self, out: &mut Text) {
        out.line(match &self.folder {
            Some(folder) => {
                format!(
                    "Exported {} to {}.",
                    text::count(self.count, "file"),
                    text::line(folder, 400)
                )
            }
            None => format!("Exported {}.", text::count(self.count, "record")),
        });
        if !self.left_out.is_empty() {
            out.line(format!("That format has no place for: {}.", by_kind(&self.left_out)));
        }
        if self.damaged > 0 {
            let damaged = text::count(self.damaged, "damaged transaction");
            out.line(out.paint(style::BAD, format!("Left out {damaged}; see `warrant check`.")));
        }
    }
}

fn outcome(Imported { added, changed, unchanged, .. }: &Imported) -> String {
    format!("{added} added, {changed} changed, {unchanged} unchanged")
}

fn by_kind(counts: &BTreeMap<Kind, usize>) -> String {
    counts.iter().map(|(kind, count)| format!("{kind} {count}")).collect::<Vec<_>>().join(", ")
}

/// Writes those of some counts that are not zero.
fn counts(out: &mut Text, counts: &[(usize, &str)]) {
    for (count, what) in counts.iter().filter(|count| count.0 > 0) {
        out.line(format_args!("{what}: {count}."));
    }
}

fn dangling(out: &mut Text, what: &str, names: &[String]) {
    if !names.is_empty() {
        let names = text::line(&text::some(names, 10), 400);
        out.line(format!("Links lead to {what} that are not here: {names}."));
    }
}
