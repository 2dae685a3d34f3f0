//! The intent tree as a Mermaid flowchart.

use std::fmt::Write;

use foldhash::HashMap;
use warrant_core::model::{Record, Standing, Tie};
use warrant_core::ops::Branch;

use super::NOTICE;

const STYLES: &str = "  classDef good fill:#d8f3dc,stroke:#1b7a3d,color:#111
  classDef wary fill:#fff3c4,stroke:#9a6b00,color:#111
  classDef bad fill:#ffd9d6,stroke:#b3261e,color:#111
  classDef over fill:#eee,stroke:#888,color:#555
";

pub(crate) fn mermaid(tree: &[Branch]) -> String {
    use Standing::{
        Abandoned, Accepted, Achieved, Blocked, Contested, Failed, NeedsApproval, Paused, Refuted,
        Superseded, Suspect, Validated,
    };
    let numbers: HashMap<_, _> =
        tree.iter().map(|branch| &branch.summary.id).zip(0_usize..).collect();
    let (mut chart, mut links) = (format!("%% {NOTICE}\nflowchart LR\n"), String::new());
    for (number, Branch { summary, record, .. }) in tree.iter().enumerate() {
        let (open, close, arrow) = match record {
            Record::Link(link) => {
                if let (Some(from), Some(to), Some(relation)) =
                    (numbers.get(&link.from), numbers.get(&link.to), link.relation)
                {
                    let arrow = if relation == Tie::ConflictsWith { "x-.-x" } else { "-.->" };
                    _ = writeln!(links, "  n{from} {arrow}|\"{relation}\"| n{to}");
                }
                continue;
            }
            Record::Intent(_) => ("[", "]", "-->"),
            Record::Claim(_) => ("{{", "}}", "---"),
            _ => ("(", ")", "---"),
        };
        let class = match summary.standing {
            Achieved | Validated | Accepted => ":::good",
            Suspect | Blocked | Paused | NeedsApproval => ":::wary",
            Failed | Refuted | Contested => ":::bad",
            Abandoned | Superseded => ":::over",
            _ => "",
        };
        let [title, name] = [&summary.title, summary.name()].map(warrant_document::mermaid_label);
        _ = writeln!(
            chart,
            "  n{number}{open}\"{title}<br>{name}: {}\"{close}{class}",
            summary.standing
        );
        if let Some(parent) = summary.parent.as_ref().and_then(|parent| numbers.get(parent)) {
            _ = writeln!(chart, "  n{parent} {arrow} n{number}");
        }
    }
    chart + &links + STYLES
}
