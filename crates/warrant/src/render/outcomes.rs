//! What writes and runs came to.

use warrant_core::model::{Outcome, Standing};
use warrant_core::ops::{
    Changed, Executed, Forgotten, Outcomes, Planned, Receipt, Verified, Written,
};
use warrant_core::text;

use super::{Render, Text, style};

impl Render for Receipt {
    fn render(&self, out: &mut Text) {
        let mut parts =
            vec![format!("{} {} {}", self.name, self.kind, out.standing(self.standing))];
        parts.extend((!self.written).then(|| "nothing to change".to_owned()));
        parts.extend(self.note.iter().map(|note| text::line(note, 300)));
        if let (Some(subject), Some(standing)) = (&self.subject, self.subject_standing) {
            parts.push(format!("{subject} is {}", out.standing(standing)));
        }
        parts.extend(checked(out, self));
        out.line(parts.join("; "));
    }
}

/// Returns the alignment check of an intent that is still to be worked on.
fn checked(out: &Text, receipt: &Receipt) -> Option<String> {
    let line = super::goals::alignment_line(&receipt.alignment)
        .filter(|_| receipt.standing.is_pending())?;
    Some(out.paint(style::DIM, format_args!("alignment: {line}")))
}

impl Render for Outcomes {
    fn render(&self, out: &mut Text) {
        for Changed { receipt, title, revision, differences: changes } in &self.changes {
            let verb = match (self.dry_run, revision) {
                (true, true) => "would revise",
                (true, false) => "would add",
                (false, true) => "revised",
                (false, false) => "added",
            };
            // An id that a dry run makes up would not be the record's.
            let is_named = !self.dry_run || *revision || receipt.name != receipt.id.as_str();
            let name = if is_named { format!(" {}", receipt.name) } else { String::new() };
            let (kind, standing) = (receipt.kind, out.standing(receipt.standing));
            out.line(format!(
                "{verb} {kind}{name} {standing} {}",
                text::line(title, super::TITLE_BYTES)
            ));
            // The standing has said that.
            let (why, changes): (Vec<_>, Vec<_>) = changes
                .iter()
                .filter(|one| one.field != "status")
                .cloned()
                .partition(|one| one.field == "outcome");
            super::lists::differences(out, why.first().and_then(|why| why.to.as_str()), &changes);
            receipt.note.iter().for_each(|note| out.line(format!("    {}", text::line(note, 300))));
            let held =
                checked(out, receipt).filter(|_| receipt.standing == Standing::NeedsApproval);
            held.iter().for_each(|line| out.line(format_args!("    {line}")));
        }
        if self.changes.is_empty() {
            out.line("Nothing to change.");
        }
    }
}

impl Render for Planned {
    fn render(&self, out: &mut Text) {
        self.outcomes.render(out);
    }
}

impl Render for Written {
    fn render(&self, out: &mut Text) {
        self.records.iter().for_each(|receipt| receipt.render(out));
    }
}

impl Render for Executed {
    fn render(&self, out: &mut Text) {
        self.run.render(out);
        self.evidence.iter().for_each(|id| out.line(format_args!("{id} evidence comes from it")));
    }
}

impl Render for Verified {
    fn render(&self, out: &mut Text) {
        for check in &self.checks {
            out.line(out.summary(&check.subject));
            let earlier = if check.ran { "" } else { "; not rerun, as its inputs are the same" };
            out.line(format!("  └ {} ({}{earlier})", text::line(&check.said(), 600), check.id));
            check.output.iter().for_each(|output| out.quote("    ", output));
        }
        if let Some(command) = &self.command {
            out.line(format!(
                "Nothing was run. Run this in your shell, in the workspace:\n  {command}"
            ));
            out.line(format!("It runs {}:", text::count(self.due.len(), "check")));
            self.due.iter().for_each(|record| out.line(format!("  {}", out.summary(record))));
            return;
        }
        let count = |outcome| self.checks.iter().filter(|check| check.outcome == outcome).count();
        match self.checks.len() {
            0 if self.ok => out.line("No check is due."),
            1 if self.ok => {}
            _ => {
                let void = Some(count(Outcome::Void))
                    .filter(|&n| n > 0)
                    .map(|n| format!(", {n} said nothing"));
                let totals = format!(
                    "Checks: {} passed, {} failed{}.",
                    count(Outcome::Passed),
                    count(Outcome::Failed),
                    void.unwrap_or_default()
                );
                out.line(out.paint(if self.ok { style::GOOD } else { style::BAD }, totals));
            }
        }
    }
}

impl Render for Forgotten {
    fn render(&self, out: &mut Text) {
        if self.records.is_empty()
            && self.files.iter().all(|file| file.starts_with(".warrant/ledger/"))
        {
            return out
                .line(format_args!("{} tombstone: the lost transaction is given up", self.id));
        }
        let (records, files) =
            (text::count(self.records.len(), "record"), text::count(self.files.len(), "file"));
        out.line(format_args!("{} tombstone: erased from {records} in {files}", self.id));
        if !self.remaining.is_empty() {
            out.line(out.paint(
                style::WARY,
                "It is still there, in another letter case, an id or a damaged file, in:",
            ));
            self.remaining
                .iter()
                .for_each(|file| out.line(format_args!("  {}", text::line(file, 200))));
        }
        if self.in_database {
            out.line(out.paint(style::WARY, "The database's log and backups may still hold it, and so does each other machine until its next command. Change any secret in it."));
        }
        for run in &self.runs {
            out.line(format_args!(
                "  A run holds it: `warrant agent remove {}`",
                text::line(run, 40)
            ));
        }
        if self.in_git {
            out.line(out.paint(style::WARY, "Git still holds the old text. Change any secret in it, and rewrite git's history of:"));
            self.files.iter().for_each(|file| out.line(format_args!("  {file}")));
        } else {
            out.line("Git's index and history do not hold it.");
        }
    }
}
