//! Whether a platform can run an agent, by its manifest.

use serde::Serialize;
use serde_json::Value;

use crate::document::to_value;
use crate::model::{
    Agent, AuthType, Condition, Manifest, OfferedVault, Provider, Region, Routing, Safety,
    Topology, Vault, each,
};
use crate::registry::{CAPABILITIES, MORE_CAPABILITIES};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Weight {
    /// Approval, residency or audit. No agent runs without these.
    Safeguard,
    /// A required capability, a vault or a condition language. From `strict` up it must be there.
    Required,
    /// The definition uses it, but a platform may do without or find a substitute.
    Used,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Accepted,
    Degraded,
    Rejected,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    pub weight: Weight,
    pub capability: String,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub safety_level: Safety,
    pub missing: Vec<Gap>,
}

/// Returns whether a platform has a capability, by its registered name or its place in a manifest.
pub fn offers(manifest: &Manifest, name: &str) -> bool {
    let mut offer = Offer::of(manifest);
    offer.needs(Weight::Required, name);
    offer.missing.is_empty()
}

pub fn negotiate(agent: &Agent, manifest: &Manifest) -> Outcome {
    let mut offer = Offer::of(manifest);
    offer.safeguards(agent);
    offer.requirements(agent);
    offer.uses(agent);
    let (mut missing, safety_level) = (offer.missing, agent.safety_level());
    missing.sort_by(|a, b| (&a.capability, a.weight).cmp(&(&b.capability, b.weight)));
    missing.dedup_by(|a, b| a.capability == b.capability);
    missing.sort();
    let verdict = match missing.first().map(|gap| gap.weight) {
        None => Verdict::Accepted,
        Some(Weight::Safeguard) => Verdict::Rejected,
        Some(Weight::Required) if safety_level >= Safety::Strict => Verdict::Rejected,
        Some(_) => Verdict::Degraded,
    };
    Outcome { verdict, safety_level, missing }
}

struct Offer<'a> {
    offered: Value,
    more: &'a Value,
    missing: Vec<Gap>,
}

fn lists(list: &Value, item: &str) -> bool {
    list.as_array().is_some_and(|items| items.iter().any(|listed| listed == item))
}

impl<'a> Offer<'a> {
    fn of(manifest: &'a Manifest) -> Self {
        let more = manifest.extensions.get(MORE_CAPABILITIES).unwrap_or(&Value::Null);
        Self { offered: to_value(&manifest.platform.capabilities), more, missing: Vec::new() }
    }

    fn at(&self, place: &str) -> &Value {
        place.split('.').fold(&self.offered, |value, key| &value[key])
    }

    /// Asks for a capability, by its registered name or by its place in a manifest.
    fn needs(&mut self, weight: Weight, name: &str) {
        let place = CAPABILITIES.iter().find(|known| known.0 == name).map_or(name, |known| known.1);
        let is_offered = match self.at(place) {
            Value::Array(items) => !items.is_empty(),
            Value::Null => lists(self.more, name),
            other => other == true,
        };
        // Whoever requires a safeguard by name means it as much as one who turns it on.
        let guards = name.starts_with("compliance.") && name != "compliance.pii_scrubbing";
        let weight = if guards { Weight::Safeguard } else { weight };
        self.missing.extend((!is_offered).then(|| Gap { weight, capability: name.into() }));
    }

    /// Asks for an item of one of a manifest's lists.
    fn needs_in(&mut self, weight: Weight, place: &str, item: &dyn ToString) {
        let capability = format!("{place}: {}", item.to_string());
        let is_offered = lists(self.at(place), &item.to_string());
        self.missing.extend((!is_offered).then_some(Gap { weight, capability }));
    }

    fn safeguards(&mut self, agent: &Agent) {
        let Some(rules) = &agent.compliance else { return };
        if agent.is_gated() {
            self.needs(Weight::Safeguard, "compliance.hitl");
        }
        if rules.audit_log == Some(true) || agent.safety_level() == Safety::Regulated {
            self.needs(Weight::Safeguard, "compliance.audit_log");
        }
        if let Some(region) = rules.data_residency.filter(|&region| region != Region::Global) {
            self.needs_in(Weight::Safeguard, "compliance.data_residency_regions", &region);
        }
    }

    fn requirements(&mut self, agent: &Agent) {
        each(&agent.required_capabilities).for_each(|name| self.needs(Weight::Required, name));
        for secret in each(&agent.tools).filter_map(|tool| tool.auth.as_ref()?.vault_ref.as_ref()) {
            let vault: &dyn ToString = match secret.provider {
                Vault::AwsSecretsmanager => &OfferedVault::AwsSecretsManager,
                Vault::AzureKeyvault => &OfferedVault::AzureKeyVault,
                Vault::GcpSecretmanager => &OfferedVault::GcpSecretManager,
                _ => &secret.provider,
            };
            self.needs_in(Weight::Required, "auth.vault.providers", vault);
        }
        for (_, condition) in agent.conditions() {
            if let Condition::Structured(found) = condition {
                self.needs_in(Weight::Required, "orchestration.condition_languages", &found.lang);
            }
        }
    }

    fn uses(&mut self, agent: &Agent) {
        let mut names = Vec::new();
        for tool in each(&agent.tools) {
            names.push(format!("tool.{}", tool.protocol()));
            let auth = tool.auth.as_ref().and_then(|auth| auth.r#type);
            // A manifest has no field for these two.
            let auth = auth.filter(|kind| !matches!(kind, AuthType::None | AuthType::Basic));
            names.extend(auth.map(|kind| format!("auth.{kind}")));
        }
        if let Some(plan) = &agent.orchestration {
            let topology = match plan.topology() {
                Some(Topology::Pipeline) => Some("pipeline"),
                Some(Topology::Parallel) => Some("parallel"),
                Some(Topology::Router) => Some("dynamic_routing"),
                Some(Topology::Delegation) | None => None,
            };
            let handoff = each(&plan.handoff).next().and(Some("handoff"));
            let used = [topology, handoff, plan.consensus.as_ref().and(Some("consensus"))];
            names.extend(used.iter().flatten().map(|name| format!("orchestration.{name}")));
            let (count, place) = (each(&plan.subagents).len(), "orchestration.max_subagents");
            if self.at(place).as_u64().is_some_and(|most| count as u64 > most) {
                let capability = format!("{place}: {count}");
                self.missing.push(Gap { weight: Weight::Required, capability });
            }
        }
        names.iter().for_each(|name| self.needs(Weight::Used, name));
        let Some(model) = &agent.model else { return };
        if let Some(strategy) = model.routing_strategy.filter(|&s| s != Routing::PreferredFirst) {
            self.needs_in(Weight::Used, "model.routing_strategies", &strategy);
        }
        let is_offered = |name: &str| lists(self.at("model.providers"), name);
        let stands_in = each(&model.fallbacks).any(|fallback| is_offered(&fallback.provider))
            || model.provider == Some(Provider::Custom)
                && model.provider_id.as_deref().is_some_and(is_offered);
        if let Some(provider) = model.provider.filter(|_| !stands_in) {
            self.needs_in(Weight::Used, "model.providers", &provider);
        }
    }
}
