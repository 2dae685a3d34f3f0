//! What a definition's fields mean, with the defaults applied.

use serde_json::Value;

use super::{Agent, Approval, Condition, Orchestration, Role, Safety, Subagent, Tool, Whole};

/// Returns the items of a list that may be absent.
pub fn each<T>(list: &Option<Vec<T>>) -> std::slice::Iter<'_, T> {
    list.as_deref().unwrap_or_default().iter()
}

impl Agent {
    pub fn safety_level(&self) -> Safety {
        self.compliance.as_ref().and_then(|rules| rules.safety_level).unwrap_or(Safety::Standard)
    }

    pub fn approval(&self) -> Option<&Approval> {
        self.compliance.as_ref()?.human_in_the_loop.as_ref()
    }

    /// Returns whether a human must approve its writes. That is the default from `strict` up,
    /// and for an agent that requires its platform to be able to ask.
    pub fn is_gated(&self) -> bool {
        let stated = self.approval().and_then(|approval| approval.enabled);
        let asks =
            |name: &String| matches!(&**name, "compliance.hitl" | "compliance.human_in_the_loop");
        stated.unwrap_or(
            self.safety_level() >= Safety::Strict || each(&self.required_capabilities).any(asks),
        )
    }

    pub fn max_iterations(&self) -> Option<&Whole> {
        self.orchestration.as_ref()?.max_iterations.as_ref()
    }

    /// Returns every condition, with its JSON pointer.
    pub fn conditions(&self) -> Vec<(String, &Condition)> {
        let mut all = Vec::new();
        let mut add = |list: &str, field: &str, found: Vec<_>| {
            for (n, condition) in found.into_iter().enumerate() {
                let located = |condition| (format!("/agent/{list}/{n}/{field}"), condition);
                all.extend(Option::map(condition, located));
            }
        };
        if let Some(Orchestration { subagents, handoff, .. }) = &self.orchestration {
            let whens = each(subagents).map(|subagent| subagent.when.as_ref());
            add("orchestration/subagents", "when", whens.collect());
            let rules = each(handoff).map(|rule| Some(&rule.condition));
            add("orchestration/handoff", "condition", rules.collect());
        }
        let triggers = self.events.iter().flat_map(|events| each(&events.triggers));
        add("events/triggers", "filter", triggers.map(|t| t.filter.as_ref()).collect());
        let trigger = self.approval().and_then(|approval| approval.trigger.as_ref());
        all.extend(
            trigger.map(|when| ("/agent/compliance/human_in_the_loop/trigger".into(), when)),
        );
        all
    }
}

/// How an agent runs its subagents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Topology {
    Pipeline,
    Parallel,
    Router,
    /// Its model chooses.
    Delegation,
}

impl Orchestration {
    /// Returns the first topology that is declared, or `None` if there is no one to run.
    pub fn topology(&self) -> Option<Topology> {
        match () {
            () if each(&self.pipeline).len() > 0 => Some(Topology::Pipeline),
            () if each(&self.subagents).len() == 0 => None,
            () if self.parallel_execution == Some(true) => Some(Topology::Parallel),
            () if self.role == Some(Role::Router) => Some(Topology::Router),
            () => Some(Topology::Delegation),
        }
    }

    /// Returns the index of the subagent with this alias, or else with this `ref`.
    pub fn find(&self, name: &str) -> Option<usize> {
        let by_alias = each(&self.subagents).position(|s| s.alias.as_deref() == Some(name));
        by_alias.or_else(|| each(&self.subagents).position(|subagent| subagent.r#ref == name))
    }

    /// Returns whether a swarm runs this subagent after the others, to merge or judge their work.
    pub fn runs_last(&self, subagent: &Subagent) -> bool {
        let referee = self.consensus.as_ref().and_then(|rule| rule.referee_agent.as_deref());
        subagent.name() == "synthesizer"
            || referee.is_some_and(|name| name == subagent.name() || name == subagent.r#ref)
    }
}

impl Subagent {
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.r#ref)
    }
}

impl Tool {
    /// Returns each parameter's name and schema.
    pub fn parameters(&self) -> impl Iterator<Item = (&String, &Value)> {
        let properties = self.parameters_schema.as_ref().and_then(|all| all.get("properties"));
        properties.and_then(Value::as_object).into_iter().flatten()
    }
}

/// Returns whether a name can stand in code as a variable.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(crate) fn is_uuid(id: &str) -> bool {
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
