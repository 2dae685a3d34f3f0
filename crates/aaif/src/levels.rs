//! The conformance levels that a definition meets. They form a tree, and not a ladder.

use serde::Serialize;
use strum::VariantArray;

use crate::model::{Definition, Level, each};

#[derive(Debug, Serialize)]
pub struct Standing {
    pub level: Level,
    pub met: bool,
    /// The level that it builds on.
    pub after: Option<Level>,
    /// What it lacks, other than that level.
    pub lacks: Vec<String>,
}

/// Returns every level, each after the one that it builds on.
pub fn of(definition: &Definition) -> Vec<Standing> {
    let mut all: Vec<Standing> = Vec::new();
    for &level in Level::VARIANTS {
        let (after, needs) = needs(level, definition);
        let lacks: Vec<_> = needs.into_iter().filter(|need| !need.0).map(|need| need.1).collect();
        let met = lacks.is_empty() && after.is_none_or(|after| all[after as usize].met);
        all.push(Standing { level, met, after, lacks });
    }
    all
}

fn needs(level: Level, definition: &Definition) -> (Option<Level>, Vec<(bool, String)>) {
    let need = |is_met, what: &str| (is_met, what.to_owned());
    let agent = &definition.agent;
    let (plan, rules) = (agent.orchestration.as_ref(), agent.compliance.as_ref());
    let (after, needs) = match level {
        Level::Core => return (None, Vec::new()),
        Level::Tooled => {
            let is_described = each(&agent.tools).any(|tool| tool.parameters_schema.is_some());
            (Level::Core, vec![need(is_described, "a tool with `parameters_schema`")])
        }
        Level::Portable => {
            let broken = each(&agent.tools).filter(|tool| tool.endpoint_fault().is_some());
            let mut needs = vec![need(each(&agent.constraints).len() > 0, "a constraint")];
            needs.extend(
                broken.map(|tool| (false, format!("a sound endpoint for `{}`", tool.name))),
            );
            (Level::Tooled, needs)
        }
        Level::MultiAgent => {
            let others =
                plan.map_or(0, |plan| each(&plan.subagents).len() + each(&plan.handoff).len());
            let role = need(plan.is_some_and(|plan| plan.role.is_some()), "`orchestration.role`");
            (Level::Portable, vec![role, need(others > 0, "a subagent or a handoff")])
        }
        Level::Observable => {
            let traces = agent.telemetry.as_ref().is_some_and(|t| t.tracing == Some(true));
            let measures = agent.evaluation.as_ref().is_some_and(|e| each(&e.metrics).len() > 0);
            let tracing = need(traces, "`telemetry.tracing: true`");
            (Level::Portable, vec![tracing, need(measures, "a metric in `evaluation`")])
        }
        Level::Enterprise => {
            let is_signed = definition.provenance.as_ref().is_some_and(|p| p.signature.is_some());
            let needs = vec![
                need(rules.is_some_and(|r| r.safety_level.is_some()), "`compliance.safety_level`"),
                need(
                    rules.is_some_and(|r| r.audit_log == Some(true)),
                    "`compliance.audit_log: true`",
                ),
                need(is_signed, "a signature"),
            ];
            (Level::Observable, needs)
        }
        Level::Stateful => {
            let asks = each(&agent.required_capabilities).any(|name| name == "state.checkpoint");
            (Level::Enterprise, vec![need(asks, "`state.checkpoint` in `required_capabilities`")])
        }
    };
    (Some(after), needs)
}
