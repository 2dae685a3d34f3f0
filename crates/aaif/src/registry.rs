//! AAIF's six registries, and where each provider is reached.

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

/// A provider's own endpoint for the OpenAI chat format.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub base_url: &'static str,
    /// The variable that its key is usually kept in, if it needs one.
    pub key_variable: Option<&'static str>,
}

impl Provider {
    /// Returns `None` if the address depends on the user's account.
    pub fn route(self) -> Option<Route> {
        let (base_url, key) = match self {
            Self::Openai => ("https://api.openai.com/v1", "OPENAI_API_KEY"),
            Self::Anthropic => ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
            Self::Google => {
                ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY")
            }
            Self::Mistral => ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
            Self::Cohere => ("https://api.cohere.ai/compatibility/v1", "COHERE_API_KEY"),
            Self::Groq => ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
            Self::Ollama => ("http://localhost:11434/v1", ""),
            Self::Huggingface => ("https://router.huggingface.co/v1", "HF_TOKEN"),
            Self::Together => ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
            Self::Fireworks => ("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
            Self::Deepseek => ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
            Self::Xai => ("https://api.x.ai/v1", "XAI_API_KEY"),
            Self::Openrouter => ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
            Self::VertexAi | Self::AzureOpenai | Self::Bedrock | Self::Custom => return None,
        };
        Some(Route { base_url, key_variable: Some(key).filter(|key| !key.is_empty()) })
    }
}
