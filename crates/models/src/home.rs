//! Where a provider is.

use std::fmt;

use reqwest::Url;

use crate::{Fault, Provider};

/// A provider's own endpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    pub base_url: String,
    /// They are in order of preference. There are none if it needs no key.
    pub key_variables: &'static [&'static str],
}

/// Returns a provider's endpoint as the user's variables set it, or else what to set.
pub fn home(provider: Provider, variable: &dyn Fn(&str) -> Option<String>) -> Result<Home, String> {
    let first = |names: &[&str]| {
        let values = names.iter().filter_map(|name| variable(name));
        values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    };
    // These become part of a host or a path, so they must not be able to name another.
    let label = |names: &[&str]| match first(names) {
        Some(it) if it.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-') => Ok(Some(it)),
        Some(_) => Err(format!("set {} to letters, digits and hyphens only", names[0])),
        None => Ok(None),
    };
    let (key_variables, url_variables) = variables(provider);
    let base_url = match (provider, first(url_variables)) {
        (Provider::Ollama, Some(host)) => ollama(&host),
        (Provider::VertexAi, origin) => {
            let project = label(&["GOOGLE_CLOUD_PROJECT"])?.ok_or("set GOOGLE_CLOUD_PROJECT")?;
            let location = label(&["GOOGLE_CLOUD_LOCATION"])?.unwrap_or_else(|| "global".into());
            let origin = origin.unwrap_or_else(|| match location.as_str() {
                "global" => "https://aiplatform.googleapis.com".into(),
                "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
                _ => format!("https://{location}-aiplatform.googleapis.com"),
            });
            format!("{}/v1/projects/{project}/locations/{location}", origin.trim_end_matches('/'))
        }
        // Their SDKs take an origin here, and add the path themselves.
        (Provider::Groq, Some(origin)) => ending(&origin, "/openai/v1"),
        (Provider::Cohere, Some(origin)) => ending(&origin, "/compatibility/v1"),
        (Provider::Together | Provider::Fireworks, Some(origin)) => ending(&origin, "/v1"),
        (_, Some(url)) => url,
        (Provider::AzureOpenai, None) => return Err("set AZURE_OPENAI_ENDPOINT".into()),
        (Provider::Bedrock, None) => {
            let region = label(&["AWS_REGION", "AWS_DEFAULT_REGION"])?.ok_or("set AWS_REGION")?;
            format!("https://bedrock-runtime.{region}.amazonaws.com")
        }
        (Provider::Google, None) => "https://generativelanguage.googleapis.com/v1beta".into(),
        (Provider::Together, None) => "https://api.together.ai/v1".into(),
        (_, None) => provider.route().ok_or("set the model's `base_url`")?.base_url.into(),
    };
    match Url::parse(&base_url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Home { base_url, key_variables }),
        _ => Err(format!("set {} to an http or https URL", url_variables.join(" or "))),
    }
}

/// Returns the variables for a provider's key, and those for its address.
fn variables(provider: Provider) -> (&'static [&'static str], &'static [&'static str]) {
    match provider {
        Provider::Openai => (&["OPENAI_API_KEY"], &["OPENAI_BASE_URL"]),
        Provider::Anthropic => (&["ANTHROPIC_API_KEY"], &["ANTHROPIC_BASE_URL"]),
        Provider::Google => (&["GOOGLE_API_KEY", "GEMINI_API_KEY"], &["GOOGLE_GEMINI_BASE_URL"]),
        Provider::VertexAi => (&["VERTEX_ACCESS_TOKEN"], &["GOOGLE_VERTEX_BASE_URL"]),
        Provider::Mistral => (&["MISTRAL_API_KEY"], &[]),
        Provider::Cohere => (&["CO_API_KEY", "COHERE_API_KEY"], &["CO_API_URL"]),
        Provider::Groq => (&["GROQ_API_KEY"], &["GROQ_BASE_URL"]),
        Provider::Ollama => (&[], &["OLLAMA_HOST"]),
        Provider::AzureOpenai => (&["AZURE_OPENAI_API_KEY"], &["AZURE_OPENAI_ENDPOINT"]),
        Provider::Bedrock => (&["AWS_BEARER_TOKEN_BEDROCK"], &["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"]),
        Provider::Huggingface => (&["HF_TOKEN"], &[]),
        Provider::Together => (&["TOGETHER_API_KEY"], &["TOGETHER_BASE_URL"]),
        Provider::Fireworks => (&["FIREWORKS_API_KEY"], &["FIREWORKS_BASE_URL"]),
        Provider::Deepseek => (&["DEEPSEEK_API_KEY"], &[]),
        Provider::Xai => (&["XAI_API_KEY"], &[]),
        Provider::Openrouter => (&["OPENROUTER_API_KEY"], &[]),
        Provider::Custom => (&[], &[]),
    }
}

/// Reads `OLLAMA_HOST`, in which the scheme, the host and the port may each be missing.
fn ollama(host: &str) -> String {
    if host.contains("://") {
        return host.into();
    }
    let (authority, path) = host.split_at(host.find('/').unwrap_or(host.len()));
    let name = if authority.starts_with(':') { "127.0.0.1" } else { "" };
    let port = if authority.contains(':') && !authority.ends_with(']') { "" } else { ":11434" };
    format!("http://{name}{authority}{port}{path}")
}

fn ending(url: &str, end: &str) -> String {
    let url = url.trim_end_matches('/');
    format!("{}{end}", url.strip_suffix(end).unwrap_or(url))
}

/// A model, and how to reach it.
#[derive(Clone)]
pub struct Route {
    /// It decides the wire format.
    pub provider: Provider,
    pub model: String,
    /// [`Home`]'s, or one that a user typed.
    pub base_url: String,
    pub key: Option<String>,
}

impl Route {
    /// Returns the URL of an operation. The base keeps its query, and may lack the API's version.
    pub(crate) fn url(&self, operation: &str) -> Result<Url, Fault> {
        let mut url = Url::parse(&self.base_url)
            .map_err(|error| Fault::refused(format!("the base URL is not valid: {error}")))?;
        let base = url.path().trim_end_matches('/');
        let version = match self.provider {
            Provider::Anthropic | Provider::Ollama if !base.ends_with("/v1") => "/v1",
            Provider::Google if !base.contains("/v1") => "/v1beta",
            Provider::AzureOpenai if base.ends_with("/openai") => "/v1",
            Provider::AzureOpenai if base.is_empty() => "/openai/v1",
            _ => "",
        };
        url.set_path(&format!("{base}{version}/{operation}"));
        Ok(url)
    }

    /// Returns the key without the white space that a file or a paste leaves round it.
    pub(crate) fn key(&self) -> Option<&str> {
        self.key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }
}

impl fmt::Debug for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Route")
            .field("provider", &self.provider)
            .field("model", &self.model)
            .field("base_url", &self.base_url)
            .finish_non_exhaustive()
    }
}
