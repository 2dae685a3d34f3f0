//! Subagents as a tool that an agent's model may call.

use serde_json::json;
use warrant_aaif::model::{Orchestration, Topology, each};

use super::call::{Asked, Outcome};
use super::task::Brief;
use super::topology::Target;
use super::{Flow, Stop, Task};
use crate::text::{plain, structured};
use crate::tools::{Own, Tool};

impl<'a> Task<'a> {
    /// Returns the subagents that its model may call.
    pub fn delegates(&self) -> Vec<Target<'a>> {
        let (subagents, payload) =
            (self.plan().into_iter().flat_map(|plan| each(&plan.subagents)), self.payload());
        let is_router = self.plan().and_then(Orchestration::topology) == Some(Topology::Router);
        let targets = subagents
            .filter(|subagent| !is_router || subagent.when.is_none())
            .map(|subagent| self.listed(subagent));
        targets.filter(|&target| self.is_wanted(target, &payload)).collect()
    }

    /// Returns the tool by which its model delegates, unless its topology has done that already.
    pub fn delegation(&self) -> Option<Tool> {
        matches!(self.plan()?.topology()?, Topology::Delegation | Topology::Router).then_some(())?;
        let delegates = Some(self.delegates()).filter(|all| !all.is_empty())?;
        let about = |target: &Target<'_>| {
            let agent = &self.run.crew.agents[target.member];
            let schema =
                agent.input.as_ref().map(|schema| format!(" Its input: {}", schema.source()));
            format!(
                "\n- {}: {}{}",
                target.name,
                agent.description.as_ref().unwrap_or(&agent.goal),
                schema.unwrap_or_default()
            )
        };
        let description = format!(
            "Gives a task to another agent, and returns its answer.{}",
            delegates.iter().map(about).collect::<String>()
        );
        let names: Vec<_> = delegates.iter().map(|target| target.name).collect();
        let input =
            json!({"type": ["string", "object"], "description": "All that it needs to know."});
        let schema = json!({"type": "object", "properties": {"alias": {"type": "string", "enum": names}, "input": input}, "required": ["alias", "input"]});
        Some(Tool::own(Own::Delegate, description, &schema))
    }

    pub async fn delegate(&self, asked: &Asked<'_>) -> Flow<Outcome> {
        let delegates = self.delegates();
        let Some(&target) = delegates.iter().find(|target| asked.arguments["alias"] == target.name)
        else {
            let names: Vec<_> = delegates.iter().map(|target| target.name).collect();
            return Ok(Outcome::error(format_args!(
                "`alias` must be one of: {}",
                names.join(", ")
            )));
        };
        let (agent, input) = (&self.run.crew.agents[target.member], &asked.arguments["input"]);
        let input = match agent.admit(input.clone()).or_else(|_| agent.admit(structured(input))) {
            Ok(input) => input,
            Err(faults) => {
                return Ok(Outcome::error(format_args!("that input does not fit: {faults}")));
            }
        };
        match self
            .start(
                asked.name,
                target,
                Brief { input, under: Some(asked.span.context.clone()), ..Brief::default() },
            )
            .await
        {
            Err(Stop::Failed(failure))
                if !failure.is_outage() && !["constraint", "pii"].contains(&&*failure.code) =>
            {
                self.in_time(async { Outcome::error(failure.message) }).await
            }
            outcome => outcome.map(|output| Outcome::of(plain(&output).into())),
        }
    }
}
