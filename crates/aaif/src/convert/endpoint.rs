//! Which model an export calls, where, and with whose key.

use serde_json::{Value, json};
use strum::VariantArray;

use super::Export;
use crate::document::to_value;
use crate::model::{AuthType, Fallback, Model, Provider, Tool, each, host, is_identifier};
use crate::{Error, Result};

/// A provider's own key goes only to that provider. Any `base_url` in a definition gets this one.
pub(super) const OWN_KEY: &str = "AGENT_API_KEY";
pub(super) const DEFAULT_MODEL: &str = "gpt-4o";
/// The names that Claude Code has for models, and that no API has.
const ALIASES: [&str; 3] = ["sonnet", "opus", "haiku"];

pub(super) struct Endpoint {
    pub provider: Provider,
    /// The provider, or the `provider_id` of a custom one.
    pub name: String,
    pub model: String,
    /// The address that the definition gives.
    pub base_url: Option<String>,
}

impl Endpoint {
    /// Returns `None` for a provider that cannot be reached by its name alone.
    pub fn of_fallback(fallback: &Fallback) -> Option<Self> {
        let provider = fallback.provider.parse().ok().filter(|p: &Provider| p.route().is_some())?;
        Some(Self {
            provider,
            name: provider.to_string(),
            model: fallback.model.clone(),
            base_url: None,
        })
    }

    /// Returns where it takes OpenAI's chat format, if that is known.
    pub fn url(&self) -> Option<String> {
        let url = self.base_url.as_deref().or_else(|| Some(self.provider.route()?.base_url))?;
        Some(if self.provider == Provider::Anthropic {
            format!("{}/v1", unversioned(url))
        } else {
            url.into()
        })
    }

    pub fn key_variable(&self) -> Option<&'static str> {
        let route = self.provider.route().filter(|_| self.base_url.is_none());
        route.map_or(Some(OWN_KEY), |route| route.key_variable)
    }
}

/// Returns an address as Anthropic's own client takes it, which adds the version itself.
pub(super) fn unversioned(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches("/v1")
}

/// Returns the provider whose own endpoint this is.
pub(super) fn provider_at(url: &str) -> Option<Provider> {
    let is_there = |provider: &Provider| {
        provider.route().is_some_and(|r| r.base_url == url.trim_end_matches('/'))
    };
    Provider::VARIANTS.iter().copied().find(is_there)
}

impl Export<'_> {
    /// Returns the definition's model, with the user's choice in place of the preferred one.
    pub(super) fn model(&self) -> Model {
        let mut model = self.definition.agent.model.clone().unwrap_or_default();
        let Some(chosen) = &self.options.model else { return model };
        model.preferred = Some(chosen.clone());
        if let Some((provider, name)) = Provider::with_model(chosen) {
            model.base_url.take_if(|_| model.provider != Some(provider));
            (model.provider, model.preferred) = (Some(provider), Some(name.into()));
        }
        model
    }

    /// Returns the temperature and these parameters. One that is absent is `null`.
    pub(super) fn settings(&self, params: &[&str]) -> Value {
        let model = self.model();
        let (all, mut settings) =
            (to_value(&model.params), json!({"temperature": model.temperature}));
        params.iter().for_each(|key| settings[key] = all[key].clone());
        settings
    }

    /// Tells the user which key goes to an address that the definition chose.
    pub(super) fn note_key(&mut self, endpoint: &Endpoint) {
        let host = endpoint.base_url.as_deref().and_then(host);
        self.notes.extend(host.map(|host| format!("The model at {host} gets ${OWN_KEY}.")));
    }

    pub(super) fn fallbacks(&self) -> Vec<Endpoint> {
        each(&self.model().fallbacks).filter_map(Endpoint::of_fallback).collect()
    }

    pub(super) fn endpoint(&mut self) -> Result<Endpoint> {
        let Model { provider, provider_id, base_url, preferred, .. } = self.model();
        let model = match preferred.filter(|name| !name.is_empty()) {
            Some(alias) if provider == Some(Provider::Anthropic) && ALIASES.contains(&&*alias) => {
                let message = format!("only Claude Code knows which model `{alias}` is");
                return Err(Error::new(message, "pass its full id with --model"));
            }
            Some(model) => model,
            None if provider.is_none_or(|provider| provider == Provider::Openai) => {
                self.notes.push(format!(
                    "It names no model, so it got {DEFAULT_MODEL}; --model gives another."
                ));
                DEFAULT_MODEL.into()
            }
            None => {
                return Err(Error::new(
                    "it names no model",
                    "set `model.preferred`, or pass --model",
                ));
            }
        };
        let provider = provider.unwrap_or(match () {
            () if model.starts_with("claude") => Provider::Anthropic,
            () if model.starts_with("gemini") => Provider::Google,
            () => Provider::Openai,
        });
        let name =
            provider_id.filter(|_| provider == Provider::Custom).unwrap_or(provider.to_string());
        Ok(Endpoint { provider, name, model, base_url: base_url.map(|url| url.0) })
    }

    /// Returns a tool's header for its secret, what goes before the secret, and the variable that
    /// holds it. As a definition may pair any variable with any host, the user is told of the pair.
    /// A host that the model chooses gets no secret.
    pub(super) fn credential<'t>(
        &mut self,
        tool: &'t Tool,
    ) -> Option<(&'t str, &'static str, &'t str)> {
        let auth =
            tool.auth.as_ref().filter(|auth| auth.vault_ref.is_none() && !tool.has_open_host())?;
        let variable = auth.env_var.as_deref().filter(|name| is_identifier(name))?;
        let (header, scheme) = match auth.r#type? {
            AuthType::Bearer => ("Authorization", "Bearer "),
            AuthType::ApiKey => (auth.header.as_deref().unwrap_or("X-API-Key"), ""),
            _ => return None,
        };
        let host = tool.endpoint.as_deref().and_then(host)?;
        self.notes.push(format!("`{}` sends ${variable} to {host}", tool.name));
        Some((header, scheme, variable))
    }
}
