//! What is known of common models. `docs/agents/models.md` gives the figures' source and date.

use crate::Provider;

/// A figure is `None` if it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Facts {
    /// The most tokens of input.
    pub window: Option<u64>,
    pub input_usd_per_mtok: Option<f64>,
    pub output_usd_per_mtok: Option<f64>,
    /// Our own coarse tier, from 1 to 5.
    pub quality: Option<u8>,
}

/// A name, its window, its prices for input and output, and its tier, which is 0 for embeddings.
type Row = (&'static str, u64, f64, f64, u8);

const OPENAI: &[Row] = &[
    ("gpt-6.3-astra", 922_000, 8.0, 40.0, 5),
    ("gpt-6.2-astra", 922_000, 8.0, 40.0, 5),
    ("gpt-6-astra", 922_000, 10.0, 50.0, 5),
    ("gpt-6.2-sol", 922_000, 2.0, 10.0, 4),
    ("gpt-6.1-sol", 922_000, 2.0, 10.0, 4),
    ("gpt-6-sol", 922_000, 2.0, 10.0, 4),
    ("gpt-6.1-terra", 922_000, 1.0, 5.0, 4),
    ("gpt-6-luna", 922_000, 0.1, 0.5, 3),
    ("gpt-5.5", 1_050_000, 5.0, 30.0, 4),
    ("gpt-5.4", 1_050_000, 2.5, 15.0, 4),
    ("gpt-5.4-mini", 272_000, 0.75, 4.5, 3),
    ("gpt-5", 272_000, 1.25, 10.0, 4),
    ("gpt-5-mini", 272_000, 0.25, 2.0, 3),
    ("gpt-4.1", 1_047_576, 2.0, 8.0, 3),
    ("gpt-4.1-mini", 1_047_576, 0.4, 1.6, 2),
    ("gpt-4o", 128_000, 2.5, 10.0, 3),
    ("gpt-4o-mini", 128_000, 0.15, 0.6, 2),
    ("o3", 200_000, 2.0, 8.0, 4),
    ("o4-mini", 200_000, 1.1, 4.4, 3),
    ("text-embedding-3-large", 8191, 0.13, 0.0, 0),
    ("text-embedding-3-small", 8191, 0.02, 0.0, 0),
];

const ANTHROPIC: &[Row] = &[
    ("claude-fable-5-2", 1_000_000, 8.0, 40.0, 5),
    ("claude-opus-5-5", 1_000_000, 4.0, 20.0, 5),
    ("claude-opus-5", 1_000_000, 5.0, 25.0, 5),
    ("claude-opus-4-8", 1_000_000, 5.0, 25.0, 5),
    ("claude-opus-4-7", 1_000_000, 5.0, 25.0, 5),
    ("claude-opus-4-6", 1_000_000, 5.0, 25.0, 5),
    ("claude-opus-4-5", 200_000, 5.0, 25.0, 5),
    ("claude-sonnet-5-5", 1_000_000, 2.0, 10.0, 4),
    ("claude-sonnet-5", 1_000_000, 2.0, 10.0, 4),
    ("claude-sonnet-4-6", 1_000_000, 3.0, 15.0, 4),
    ("claude-sonnet-4-5", 200_000, 3.0, 15.0, 4),
    ("claude-haiku-5-5", 1_000_000, 0.1, 0.5, 3),
    ("claude-haiku-4-5", 200_000, 1.0, 5.0, 3),
    ("claude-3-5-haiku", 200_000, 0.8, 4.0, 2),
    ("claude-haiku-3-5", 200_000, 0.8, 4.0, 2),
];

const GOOGLE: &[Row] = &[
    ("gemini-4-carbon", 1_048_576, 4.0, 20.0, 5),
    ("gemini-3.1-pro-preview", 1_048_576, 2.0, 12.0, 4),
    ("gemini-3.8-flash", 1_048_576, 0.75, 3.75, 4),
    ("gemini-3.5-flash", 1_048_576, 1.5, 9.0, 3),
    ("gemini-3.5-flash-lite", 1_048_576, 0.3, 2.5, 2),
    ("gemini-2.5-pro", 1_048_576, 1.25, 10.0, 4),
    ("gemini-2.5-flash", 1_048_576, 0.3, 2.5, 3),
    ("gemini-2.5-flash-lite", 1_048_576, 0.1, 0.4, 2),
    ("gemini-embedding-001", 2048, 0.15, 0.0, 0),
    ("gemini-embedding-2", 8192, 0.2, 0.0, 0),
];

const MISTRAL: &[Row] = &[
    ("mistral-large-latest", 1_048_576, 0.7, 2.1, 3),
    ("mistral-medium-latest", 262_144, 1.5, 7.5, 3),
    ("mistral-small-latest", 262_144, 0.15, 0.6, 2),
    ("mistral-embed", 8192, 0.1, 0.0, 0),
];

const COHERE: &[Row] = &[
    ("command-a-03-2025", 256_000, 2.5, 10.0, 3),
    ("command-r7b-12-2024", 128_000, 0.0375, 0.15, 1),
];

const GROQ: &[Row] = &[
    ("openai/gpt-oss-120b", 131_072, 0.33, 0.71, 3),
    ("openai/gpt-oss-20b", 131_072, 0.17, 0.36, 2),
    ("llama-3.3-70b-versatile", 128_000, 0.59, 0.79, 2),
    ("llama-3.1-8b-instant", 128_000, 0.05, 0.08, 1),
];

const DEEPSEEK: &[Row] =
    &[("deepseek-v4-pro", 1_000_000, 1.32, 3.96, 4), ("deepseek-flash", 1_000_000, 0.3, 1.2, 3)];

const XAI: &[Row] = &[
    ("grok-4.7", 500_000, 2.0, 6.0, 4),
    ("grok-4.6", 500_000, 2.0, 6.0, 4),
    ("grok-4.3", 1_000_000, 1.25, 2.5, 3),
];

/// Returns what the catalogue says of a model. A dated snapshot matches its family.
///
/// A cloud that resells a model is taken to charge what its maker does.
pub fn facts(provider: Provider, model: &str) -> Facts {
    let (rows, model) = match provider {
        Provider::Openai | Provider::AzureOpenai => (OPENAI, model),
        Provider::Anthropic => (ANTHROPIC, model),
        Provider::VertexAi if model.starts_with("claude") => (ANTHROPIC, model),
        Provider::Bedrock => (ANTHROPIC, model.split_once("anthropic.").map_or("", |it| it.1)),
        Provider::Google | Provider::VertexAi => (GOOGLE, model.trim_start_matches("models/")),
        Provider::Mistral => (MISTRAL, model),
        Provider::Cohere => (COHERE, model),
        Provider::Groq => (GROQ, model),
        Provider::Deepseek => (DEEPSEEK, model),
        Provider::Xai => (XAI, model),
        // A local model's window is a setting of its server. Those tagged `cloud` are not local.
        Provider::Ollama if !model.ends_with("cloud") => {
            let free = Some(0.0);
            return Facts {
                input_usd_per_mtok: free,
                output_usd_per_mtok: free,
                ..Facts::default()
            };
        }
        _ => return Facts::default(),
    };
    let row = rows.iter().find(|row| model.strip_prefix(row.0).is_some_and(is_snapshot));
    row.map_or_else(Facts::default, |&(_, window, input, output, tier)| Facts {
        window: Some(window),
        input_usd_per_mtok: Some(input),
        output_usd_per_mtok: Some(output),
        quality: Some(tier).filter(|tier| *tier > 0),
    })
}

/// Returns whether what follows a family's name picks only a snapshot, and not another model.
fn is_snapshot(end: &str) -> bool {
    let end = end.split_once("-v1").map_or(end, |it| it.0);
    let is_date =
        |date: &str| date.len() >= 8 && date.bytes().all(|b| b.is_ascii_digit() || b == b'-');
    matches!(end, "" | "-latest") || end.strip_prefix(['-', '@']).is_some_and(is_date)
}

/// Returns the provider that a bare name belongs to. Many serve open models, so those have none.
pub fn provider_of(model: &str) -> Option<Provider> {
    Some(match model.split('-').collect::<Vec<_>>()[..] {
        _ if model.contains(['/', ':']) => return None,
        ["gpt", "oss", ..] => return None,
        ["gpt" | "chatgpt" | "o1" | "o3" | "o4", ..] | ["text", "embedding", "3" | "ada", ..] => {
            Provider::Openai
        }
        ["claude", ..] => Provider::Anthropic,
        ["gemini", ..] => Provider::Google,
        ["mistral" | "ministral" | "magistral" | "codestral" | "devstral", _, ..] => {
            Provider::Mistral
        }
        ["command" | "embed", _, ..] => Provider::Cohere,
        ["deepseek", _, ..] => Provider::Deepseek,
        ["grok", ..] => Provider::Xai,
        _ => return None,
    })
}
