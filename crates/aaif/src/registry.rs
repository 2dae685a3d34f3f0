//! AAIF's six registries.

use serde::Serialize;
use strum::VariantArray;

use crate::model::{Backend, Language, Protocol, Provider, Vault};

/// Providers that are registered, but must be written as `custom` with this `provider_id`.
pub const PROVISIONAL: [&str; 5] = ["copilot", "cline", "litellm", "vllm", "perplexity"];

/// Each registered capability, with the place under a manifest's `capabilities` that offers it.
/// Those under `io` have none, and are listed in the manifest's [`MORE_CAPABILITIES`].
pub const CAPABILITIES: [(&str, &str); 24] = [
    same("tool.function"),
    same("tool.mcp"),
    same("tool.http"),
    same("tool.openapi"),
    same("memory.vector"),
    same("memory.redis"),
    same("memory.postgres"),
    same("memory.pinecone"),
    same("memory.qdrant"),
    same("orchestration.parallel"),
    same("orchestration.handoff"),
    same("orchestration.pipeline"),
    same("orchestration.consensus"),
    ("condition.structured", "orchestration.condition_languages"),
    ("telemetry.otel", "telemetry.otel_traces"),
    ("compliance.data_residency", "compliance.data_residency_regions"),
    ("compliance.hitl", "compliance.human_in_the_loop"),
    same("compliance.audit_log"),
    same("io.streaming"),
    same("io.async"),
    same("io.batch"),
    ("auth.vault", "auth.vault.supported"),
    same("state.checkpoint"),
    ("state.restore", "state.checkpoint"),
];

/// The key at a manifest's root that lists capabilities for which its schema has no place.
pub const MORE_CAPABILITIES: &str = "x-capabilities";

const fn same(name: &str) -> (&str, &str) {
    (name, name)
}

#[derive(
    Clone,
    Copy,
    Debug,
    Serialize,
    strum::Display,
    strum::EnumString,
    VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Registry {
    Providers,
    Capabilities,
    ConditionLanguages,
    VaultProviders,
    MemoryBackends,
    ToolProtocols,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub id: String,
    /// `standard` or `provisional`.
    pub status: &'static str,
}

impl Registry {
    pub fn entries(self) -> Vec<Entry> {
        fn all<T: ToString>(status: &'static str, ids: &[T]) -> Vec<Entry> {
            ids.iter().map(|id| Entry { id: id.to_string(), status }).collect()
        }
        match self {
            Self::Providers => {
                let mut entries = all("standard", Provider::VARIANTS);
                entries.extend(all("provisional", &PROVISIONAL));
                entries
            }
            Self::Capabilities => all("standard", &CAPABILITIES.map(|(name, _)| name)),
            Self::ConditionLanguages => all("standard", Language::VARIANTS),
            Self::VaultProviders => all("standard", Vault::VARIANTS),
            Self::MemoryBackends => all("standard", Backend::VARIANTS),
            Self::ToolProtocols => all("standard", Protocol::VARIANTS),
        }
    }
}
