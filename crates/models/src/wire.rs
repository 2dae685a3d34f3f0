//! Which of genai's adapters speaks to a route, and where it sends.

use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;

use crate::{Fault, Provider, Route};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    Openai,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
}

impl Wire {
    pub fn of(route: &Route) -> Self {
        match route.provider {
            // These models cannot both reason and call tools in the chat format.
            Provider::Openai | Provider::AzureOpenai
                if version(&route.model, "gpt") >= Some((5, 4)) =>
            {
                Self::Responses
            }
            Provider::Anthropic => Self::Anthropic,
            Provider::VertexAi if route.model.starts_with("claude") => Self::Anthropic,
            Provider::Google | Provider::VertexAi => Self::Gemini,
            Provider::Bedrock => Self::Bedrock,
            _ => Self::Openai,
        }
    }

    pub fn url(self, route: &Route, stream: bool) -> Result<Url, Fault> {
        let either = |streamed, whole| model_path(route, if stream { streamed } else { whole });
        let mut url = route.url(&match self {
            Self::Openai => "chat/completions".into(),
            Self::Responses => "responses".into(),
            Self::Anthropic if route.provider == Provider::Anthropic => "messages".into(),
            Self::Anthropic => either("streamRawPredict", "rawPredict"),
            Self::Gemini => either("streamGenerateContent", "generateContent"),
            Self::Bedrock => either("converse-stream", "converse"),
        })?;
        if self == Self::Gemini && stream {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        Ok(url)
    }
}

/// Returns a target with our own URL and headers, so that genai looks up no key or address.
pub(crate) fn target(route: &Route, url: Url, name: &str) -> ServiceTarget {
    let adapter = match (Wire::of(route), route.provider) {
        (Wire::Openai, Provider::Mistral) => AdapterKind::Mistral,
        (Wire::Openai, _) => AdapterKind::OpenAI,
        (Wire::Responses, _) => AdapterKind::OpenAIResp,
        (Wire::Anthropic, Provider::VertexAi) => AdapterKind::Vertex,
        (Wire::Anthropic, _) => AdapterKind::Anthropic,
        (Wire::Gemini, _) => AdapterKind::Gemini,
        (Wire::Bedrock, _) => AdapterKind::BedrockApi,
    };
    let mut headers = Vec::from_iter(route.key().map(|key| match route.provider {
        Provider::Anthropic => ("x-api-key", key.into()),
        Provider::Google => ("x-goog-api-key", key.into()),
        Provider::AzureOpenai => ("api-key", key.into()),
        _ => ("authorization", format!("Bearer {key}")),
    }));
    if route.provider == Provider::Anthropic {
        headers.push(("anthropic-version", "2023-06-01".into()));
    }
    ServiceTarget {
        endpoint: Endpoint::from_static("overridden:/"),
        auth: AuthData::RequestOverride { url: url.into(), headers: headers.into() },
        // What precedes the first `::` is a namespace to genai, and is not sent.
        model: ModelIden::new(adapter, format!("::{name}")),
    }
}

/// Returns the path of a method where the model is in the path. No name can leave its segment.
pub(crate) fn model_path(route: &Route, method: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@');
    let model = utf8_percent_encode(route.model.trim_start_matches("models/"), ESCAPED);
    match (route.provider, Wire::of(route)) {
        (Provider::Bedrock, _) => format!("model/{model}/{method}"),
        (Provider::Google, _) => format!("models/{model}:{method}"),
        (_, Wire::Anthropic) => format!("publishers/anthropic/models/{model}:{method}"),
        _ => format!("publishers/google/models/{model}:{method}"),
    }
}

/// Returns a model's version if it is of a family: `claude-opus-4-5` is 4.5, and `gpt-5` is 5.0.
pub(crate) fn version(model: &str, family: &str) -> Option<(u8, u8)> {
    let words = model.split_once(family)?.1.split(['-', '.', '@']);
    let mut words = words.skip_while(|word| !matches!(word.as_bytes(), [b'0'..=b'9']));
    let major = words.next()?.parse().ok()?;
    let minor = words.next().filter(|word| word.len() <= 2).and_then(|word| word.parse().ok());
    Some((major, minor.unwrap_or_default()))
}
