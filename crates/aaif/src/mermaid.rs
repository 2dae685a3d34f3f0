//! A Mermaid flowchart of how an agent runs its subagents.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::model::{Agent, Condition, Language, Orchestration, SubagentRole, Topology, each};

const ROOT: &str = "agent";

pub fn flowchart(agent: &Agent) -> String {
    let mut chart = Chart { text: "flowchart LR\n".into(), outsiders: BTreeMap::new() };
    chart.node(ROOT, ["([", "])"], &agent.name);
    if let Some(plan) = &agent.orchestration {
        chart.subagents(plan);
        for rule in each(&plan.handoff) {
            let target = chart.id(plan, &rule.target_agent);
            let when = describe(Some(&rule.condition)).map(|when| format!(" if {when}"));
            chart.edge(ROOT, "-.->", Some(format!("handoff{}", when.unwrap_or_default())), &target);
        }
    }
    chart.text
}

struct Chart {
    text: String,
    /// The ids of agents that are named, but are no subagents.
    outsiders: BTreeMap<String, String>,
}

impl Chart {
    fn subagents(&mut self, plan: &Orchestration) {
        let all: Vec<_> =
            each(&plan.subagents).enumerate().map(|(n, s)| (format!("s{n}"), s)).collect();
        all.iter().for_each(|(id, subagent)| self.node(id, ["[", "]"], subagent.name()));
        match plan.topology() {
            Some(Topology::Pipeline) => {
                let mut last = ROOT.to_owned();
                for (n, step) in each(&plan.pipeline).enumerate() {
                    let id = self.id(plan, step);
                    self.edge(&last, "-->", Some((n + 1).to_string()), &id);
                    last = id;
                }
                self.edge(&last, "-->", None, ROOT);
            }
            Some(Topology::Parallel) => {
                let strategy = plan.consensus.as_ref().and_then(|rule| rule.strategy);
                self.node(
                    "merge",
                    ["{{", "}}"],
                    &strategy.map_or("merge".into(), |s| s.to_string()),
                );
                for (id, subagent) in &all {
                    if plan.runs_last(subagent) {
                        self.edge("merge", "-->", None, id);
                    } else {
                        self.edge(ROOT, "-->", describe(subagent.when.as_ref()), id);
                        self.edge(id, "-->", None, "merge");
                    }
                }
            }
            _ => {
                for (id, subagent) in &all {
                    let otherwise = subagent.role.filter(|&role| role == SubagentRole::Fallback);
                    let when =
                        describe(subagent.when.as_ref()).or(otherwise.map(|_| "otherwise".into()));
                    self.edge(ROOT, "-->", when, id);
                }
            }
        }
    }

    /// Returns the node for a name, drawing it if it is no subagent's.
    fn id(&mut self, plan: &Orchestration, name: &str) -> String {
        let known = plan.find(name).map(|n| format!("s{n}"));
        known.or_else(|| self.outsiders.get(name).cloned()).unwrap_or_else(|| {
            let id = format!("x{}", self.outsiders.len());
            self.node(&id, ["[[", "]]"], name);
            self.outsiders.insert(name.into(), id.clone());
            id
        })
    }

    fn node(&mut self, id: &str, [open, close]: [&str; 2], name: &str) {
        _ = writeln!(self.text, "    {id}{open}{}{close}", label(name));
    }

    fn edge(&mut self, from: &str, arrow: &str, words: Option<String>, to: &str) {
        let words = words.map(|words| format!("|{}|", label(&words))).unwrap_or_default();
        _ = writeln!(self.text, "    {from} {arrow}{words} {to}");
    }
}

/// Returns what decides a condition, or `None` if it always holds.
fn describe(condition: Option<&Condition>) -> Option<String> {
    match condition? {
        Condition::Prose(words) => Some(words.clone()),
        Condition::Structured(found) => match (found.lang, &found.expr) {
            (Language::Always, _) => None,
            (Language::Never, _) | (_, None) => Some(found.lang.to_string()),
            (_, Some(expr)) => Some(expr.as_str().map_or_else(|| expr.to_string(), Into::into)),
        },
    }
}

fn label(text: &str) -> String {
    format!("\"{}\"", warrant_document::mermaid_label(text))
}
