//! The intent tree as a Markdown page.

use std::fmt::Write;

use warrant_core::model::{Record, Standing};
use warrant_core::ops::Branch;
use warrant_core::text;

use super::NOTICE;

/// Returns text as one line in which nothing is markup.
fn plain(said: &str) -> String {
    let line = text::escape(&said.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
    let mut safe = String::new();
    for (at, c) in line.char_indices() {
        // At the start of a line these would begin a list or a rule.
        let is_marker = matches!(c, '-' | '+' | '=' | '.' | ')')
            && line[..at].bytes().all(|byte| byte.is_ascii_digit());
        safe.extend((is_marker || "\\`*_[]<>#|~&$".contains(c)).then_some('\\'));
        safe.push(c);
    }
    safe
}

pub(crate) fn markdown(tree: &[Branch]) -> String {
    let mut page = format!("<!-- {NOTICE} -->\n\n# Intents\n");
    let mut last = None;
    for Branch { depth, summary, progress, record, .. } in tree {
        let (title, standing) = (plain(&summary.title), summary.standing);
        let tag = format!("`{}` **{standing}**", summary.name());
        if let Record::Intent(intent) = record {
            _ = write!(
                page,
                "\n{} {title}\n\n{tag}: {}\n",
                "#".repeat((depth + 2).min(6)),
                progress.as_deref().unwrap_or_default()
            );
            intent
                .detail
                .iter()
                .flat_map(|detail| detail.split("\n\n"))
                .for_each(|part| _ = write!(page, "\n{}\n", plain(part)));
            let shown = [
                "goal_type",
                "source",
                "priority",
                "time_horizon",
                "risk",
                "permissions",
                "affects",
                "scope",
                "constraints",
            ];
            let fields = record.to_fields();
            for (at, (name, value)) in
                shown.iter().filter_map(|name| fields.get_key_value(*name)).enumerate()
            {
                let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let values: Vec<_> =
                    values.iter().filter_map(|value| value.as_str()).map(plain).collect();
                _ = writeln!(
                    page,
                    "{}- {}: {}",
                    if at == 0 { "\n" } else { "" },
                    name.replace('_', " "),
                    values.join("; ")
                );
            }
        } else {
            let (heading, is_ticked) = match record {
                Record::Claim(_) => ("Criteria", Some(standing.is_proven())),
                Record::Job(_) => ("Jobs", Some(standing == Standing::Done)),
                _ => ("Relations", None),
            };
            if last != Some(summary.kind) {
                _ = write!(page, "\n{heading}:\n\n");
            }
            let tick = is_ticked.map_or("", |is_ticked| if is_ticked { "[x] " } else { "[ ] " });
            let check = record.check().map(|check| format!("; check: {}", plain(check.command)));
            _ = writeln!(page, "- {tick}{title} ({tag}{})", check.unwrap_or_default());
        }
        last = Some(summary.kind);
    }
    page
}
