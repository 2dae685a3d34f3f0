//! Installs: what was changed, how they stand, and what is wrong with them.

use std::path::Path;

use warrant_core::text;
use warrant_hosts::{Action, Change, Diagnosis, Installed, Level, Origin, Outcome, State, Status};

use super::{Render, Text, style};

/// Returns a line that may hold paths, or text from a host's files.
fn safe(line: &str) -> String {
    text::line(line, 2000)
}

fn shown(path: &Path) -> String {
    safe(&path.to_string_lossy())
}

/// Names the pieces of one file, counting its hooks if there are several.
fn pieces(changes: &[&Change]) -> String {
    let names = changes.iter().map(|change| change.piece.clone());
    let (hooks, mut names): (Vec<_>, Vec<_>) = names.partition(|name| name.ends_with(" hook"));
    names.extend(if hooks.len() > 1 { vec![text::count(hooks.len(), "hook")] } else { hooks });
    names.join(", ")
}

impl Render for Outcome {
    fn render(&self, out: &mut Text) {
        let (unchanged, mut changes): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|change| change.action == Action::Unchanged);
        if !unchanged.is_empty() {
            let line = format!("unchanged {}", text::count(unchanged.len(), "piece"));
            out.line(out.paint(style::DIM, line));
        }
        changes.sort_by_key(|change| change.action == Action::Failed);
        for same in
            changes.chunk_by(|a, b| (a.action, &a.file, &a.note) == (b.action, &b.file, &b.note))
        {
            let style = match same[0].action {
                Action::Failed => style::BAD,
                Action::Kept | Action::Skipped => style::WARY,
                _ => style::GOOD,
            };
            let action = out.paint(style, format_args!("{:9}", same[0].action));
            let in_home =
                same[0].file.strip_prefix(&self.home).map(|rest| Path::new("~").join(rest));
            let file = shown(in_home.as_ref().unwrap_or(&same[0].file));
            out.line(format_args!("{action} {file}: {}", pieces(same)));
            same[0].note.iter().for_each(|note| out.line(format_args!("  └ {}", safe(note))));
        }
        if self.changes.is_empty() {
            out.line("There is nothing to change. `warrant status` lists the installs.");
        }
        if self.dry_run {
            return out.line("This was a dry run; nothing was changed.");
        }
        if !self.ok {
            return;
        }
        if !self.next.is_empty() {
            out.heading("Next");
            self.next.iter().for_each(|step| out.line(format_args!("  - {}", safe(step))));
        }
        if let Some(prompt) = self.prompt {
            out.heading("A first prompt to try");
            out.line(format_args!("  {prompt}"));
        }
    }
}

impl Render for Status {
    fn render(&self, out: &mut Text) {
        let binary = self.binary.as_deref().map_or("not on the PATH".into(), shown);
        out.line(format_args!("warrant {}: {binary}", self.version));
        let hosts: Vec<_> = self.hosts.iter().map(|host| host.name).collect();
        out.line(format_args!(
            "Hosts here: {}",
            if hosts.is_empty() { "none".into() } else { hosts.join(", ") }
        ));
        for file in &self.left {
            out.line(format_args!(
                "An uninstall kept what you edited in {}; --force removes it.",
                shown(file)
            ));
        }
        if self.installs.is_empty() {
            return out.line("No host is wired. Run `warrant install` in a project.");
        }
        out.heading("Installs");
        for Installed { install, gone, pieces, .. } in &self.installs {
            let faults: Vec<_> =
                pieces.iter().filter(|p| p.state != Some(State::Current)).collect();
            let state = match (gone, faults.is_empty()) {
                (true, _) => out.paint(style::WARY, "[gone]"),
                (_, true) => out.paint(style::GOOD, "[current]"),
                (_, false) => out.paint(style::WARY, "[differs]"),
            };
            let place = install.scope.root().map_or("for the user".into(), shown);
            out.line(format_args!("  {} {state} {place}", install.agent.name));
            for piece in faults {
                let state = piece.state.map_or("unreadable".into(), |state| state.to_string());
                out.line(format_args!("    └ {} is {state}: {}", piece.piece, shown(&piece.file)));
            }
        }
    }
}

impl Render for Diagnosis {
    fn render(&self, out: &mut Text) {
        for finding in &self.findings {
            let style = match finding.level {
                Level::Ok => style::GOOD,
                Level::Warning => style::WARY,
                Level::Error => style::BAD,
            };
            let level = out.paint(style, format_args!("{:7}", finding.level));
            out.line(format_args!("{level} {}", safe(&finding.message)));
            finding.fix.iter().for_each(|fix| out.line(format_args!("  └ fix: {}", safe(fix))));
        }
    }
}

impl Render for Origin {
    fn render(&self, out: &mut Text) {
        out.line(format_args!(
            "This would run `{}`, then `warrant update`.",
            safe(&self.command.join(" "))
        ));
    }
}
