//! Where each provider is reached, and how a user names one of its models.

use super::Provider;

/// A provider's own endpoint for the OpenAI chat format.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub base_url: &'static str,
    /// The variable that its key is usually kept in, if it needs one.
    pub key_variable: Option<&'static str>,
}

impl Provider {
    /// Reads `PROVIDER/MODEL`. A custom provider needs more than a name, so it is not one.
    pub fn with_model(text: &str) -> Option<(Self, &str)> {
        let (provider, model) = text.split_once('/')?;
        Some((provider.parse().ok()?, model)).filter(|named| named.0 != Self::Custom)
    }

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
