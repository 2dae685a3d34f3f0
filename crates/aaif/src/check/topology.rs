//! Warnings about subagents and the names that refer to them.

use std::collections::HashSet;

use warrant_document::quote;

use super::{Warnings, suggestion};
use crate::model::{Agent, Agreement, Orchestration, Subagent, each, is_uuid};

/// More than a report shows, and few enough that suggestions for them take no time.
const MAX_NAMED: usize = 500;
const AT: &str = "/agent/orchestration";

pub(super) fn check(plan: &Orchestration, agent: &Agent, out: &mut Warnings) {
    let subagents = || each(&plan.subagents);
    let aliases = subagents().map(|subagent| ((), subagent.alias.as_ref()));
    out.repeated(("/agent/orchestration/subagents", "alias"), aliases);

    let known: HashSet<_> = subagents().flat_map(|s| [s.name(), &s.r#ref]).collect();
    let steps = each(&plan.pipeline).enumerate().map(|(n, step)| (step, "pipeline/", Some(n), ""));
    let handoffs = each(&plan.handoff).enumerate();
    let targets = handoffs.map(|(n, to)| (&to.target_agent, "handoff/", Some(n), "/target_agent"));
    let referee = plan.consensus.as_ref().and_then(|rule| rule.referee_agent.as_ref());
    let referees = referee.map(|name| (name, "consensus", None, "/referee_agent"));
    let named = steps.chain(targets).chain(referees);
    let dangling = named.filter(|(name, ..)| !known.contains(name.as_str()) && !is_reference(name));
    for (name, list, n, field) in dangling.take(MAX_NAMED) {
        let near = suggestion(name, subagents().map(Subagent::name));
        let path = format!("{AT}/{list}{}{field}", n.map(|n| n.to_string()).unwrap_or_default());
        out.unready("dangling-name", path, format!("no subagent is called {}{near}", quote(name)));
    }

    let keys = || each(&agent.memory).filter_map(|memory| memory.key.as_deref());
    let declared: HashSet<_> = keys().collect();
    for (n, subagent) in subagents().enumerate() {
        let passed = each(&subagent.pass_memory_keys).enumerate();
        for (k, key) in passed.filter(|(_, key)| !declared.contains(key.as_str())) {
            let why = format!("no memory has the key {}{}", quote(key), suggestion(key, keys()));
            out.unwise("dangling-name", format!("{AT}/subagents/{n}/pass_memory_keys/{k}"), why);
        }
    }

    if plan.parallel_execution == Some(true) && each(&plan.pipeline).len() > 0 {
        let why = "the pipeline wins, so nothing runs in parallel; remove one of the two";
        out.unwise("two-topologies", format!("{AT}/parallel_execution"), why);
    }
    let Some(consensus) = &plan.consensus else { return };
    if consensus.strategy == Some(Agreement::Referee) && referee.is_none() {
        out.unready("incomplete", format!("{AT}/consensus/strategy"), "it needs `referee_agent`");
    }
    let voters = subagents().filter(|subagent| !plan.runs_last(subagent)).count();
    if consensus.min_votes.as_ref().is_some_and(|least| least.get() > voters as u64) {
        let why = format!("that many can never agree, as the number of voters is {voters}");
        out.unready("no-quorum", format!("{AT}/consensus/min_votes"), why);
    }
}

/// Returns whether a name looks like the id, path or URL of an agent that is defined elsewhere.
fn is_reference(name: &str) -> bool {
    name.contains(['/', '.', ':']) || is_uuid(name)
}
