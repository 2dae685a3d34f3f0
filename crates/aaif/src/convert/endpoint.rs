//! Which model an export calls, where, and with whose key.

use strum::VariantArray;

use super::Export;
use crate::model::{AuthType, Fallback, Model, Provider, Tool, each, is_identifier};
use crate::{Error, Result};

/// A provider's own key goes only to that provider. Any `base_url` in a definition gets this one.
pub(super) const OWN_KEY: &str = "AGENT_API_KEY";
pub(super) const DEFAULT_MODEL: &str = "gpt-4o";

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
    pub fn url(&self) -> Option<&str> {
        self.base_url.as_deref().or_else(|| Some(self.provider.route()?.base_url))
    }

    pub fn key_variable(&self) -> Option<&'static str> {
        match self.provider.route() {
            Some(route) if self.base_url.is_none() || route.key_variable.is_none() => {
                route.key_variable
            }
            _ => Some(OWN_KEY),
        }
    }
}

/// Returns the provider whose own endpoint this is.
pub(super) fn provider_at(url: &str) -> Option<Provider> {
    let is_there = |provider: &Provider| {
        provider.route().is_some_and(|r| r.base_url == url.trim_end_matches('/'))
    };
    Provider::VARIANTS.iter().copied().find(is_there)
}

impl Export<'_> {
    pub(super) fn model(&self) -> Model {
        self.definition.agent.model.clone().unwrap_or_default()
    }

    pub(super) fn fallbacks(&self) -> Vec<Endpoint> {
        each(&self.model().fallbacks).filter_map(Endpoint::of_fallback).collect()
    }

    pub(super) fn endpoint(&mut self) -> Result<Endpoint> {
        let Model { provider, provider_id, base_url, preferred, .. } = self.model();
        let model = match self.options.model.clone().or(preferred).filter(|name| !name.is_empty()) {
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
    pub(super) fn credential<'t>(
        &mut self,
        tool: &'t Tool,
    ) -> Option<(&'t str, &'static str, &'t str)> {
        let auth = tool.auth.as_ref().filter(|auth| auth.vault_ref.is_none())?;
        let variable = auth.env_var.as_deref().filter(|name| is_identifier(name))?;
        let (header, scheme) = match auth.r#type? {
            AuthType::Bearer => ("Authorization", "Bearer "),
            AuthType::ApiKey => (auth.header.as_deref().unwrap_or("X-API-Key"), ""),
            _ => return None,
        };
        self.notes.push(format!(
            "`{}` sends ${variable} to {}",
            tool.name,
            tool.endpoint.as_ref()?
        ));
        Some((header, scheme, variable))
    }
}
