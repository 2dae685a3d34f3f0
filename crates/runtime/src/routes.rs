//! Which models an agent may call, where, and with whose key.

use std::collections::BTreeSet;

use strum::VariantArray;
use warrant_aaif::model::{Agent, Model, Provider, Region, Routing, each};
use warrant_document::{closest, quote};
use warrant_models::{Facts, Usage};

use crate::needs::Needs;
use crate::operator::{Grant, Settings};
use crate::{Error, Result, Runtime, web};

/// The key for an address that a definition chose, if it is granted.
const OWN_KEY: &str = "AGENT_API_KEY";

#[derive(Clone)]
pub(crate) struct Route {
    /// `PROVIDER/MODEL`.
    pub name: String,
    pub wire: warrant_models::Route,
    pub facts: Facts,
    /// Whether it is of the definition's own provider, and so gets `params.extended`.
    pub is_primary: bool,
    /// The regions that the operator says it is in.
    pub regions: Vec<Region>,
}

impl Route {
    /// Returns what a reply cost in dollars, if its price is known.
    #[expect(clippy::cast_precision_loss, reason = "no count of tokens is near 2^52")]
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let (input, output) = self.facts.input_usd_per_mtok.zip(self.facts.output_usd_per_mtok)?;
        Some((input * usage.input as f64 + output * usage.output as f64) / 1e6)
    }

    pub fn provider(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn place(&self) -> String {
        format!("{} at {}", self.name, self.wire.base_url)
    }

    fn dearest_per_1k(&self) -> Option<f64> {
        let thousand = |input, output| self.cost(Usage { input, output, cached: 0 });
        Some(thousand(1000, 0)?.max(thousand(0, 1000)?))
    }
}

/// Finds one agent's routes.
pub(crate) struct Router<'a> {
    pub runtime: &'a Runtime,
    pub agent: &'a Agent,
    pub grant: &'a Grant,
    /// The regions that it, and the agents that it works for, must stay in.
    pub regions: &'a BTreeSet<Region>,
    /// The operator's model for this run.
    pub chosen: Option<&'a str>,
}

impl Router<'_> {
    fn model(&self) -> Model {
        self.agent.model.clone().unwrap_or_default()
    }

    /// Returns the name of the definition's own provider.
    fn primary(&self) -> Option<String> {
        let Model { provider, provider_id, preferred, base_url, .. } = self.model();
        let guessed = || preferred.as_deref().and_then(warrant_models::provider_of);
        let provider = provider.or(base_url.and(Some(Provider::Custom))).or_else(guessed)?;
        provider_id.filter(|_| provider == Provider::Custom).or(Some(provider.to_string()))
    }

    /// Returns the routes that it may use, in the order that its strategy starts from.
    pub fn all(&self, needs: &mut Needs) -> Vec<Route> {
        let model = self.model();
        let mut wanted = Vec::new();
        match (self.chosen, self.primary().zip(model.preferred.as_ref())) {
            (Some(chosen), _) => wanted.push((self.operators(chosen), None)),
            (None, Some((provider, name))) => wanted.push((self.route(&provider, name), None)),
            (None, None) => wanted.extend(
                self.runtime.settings.model.iter().map(|name| (self.operators(name), None)),
            ),
        }
        for fallback in each(&model.fallbacks).filter(|_| self.chosen.is_none()) {
            let cap =
                fallback.max_cost_usd_per_1k_tokens.as_ref().and_then(serde_json::Number::as_f64);
            wanted.push((self.route(&fallback.provider, &fallback.model), cap));
        }
        if wanted.is_empty() {
            let hint = format!("pass --model PROVIDER/MODEL, or set `model` in {}", Settings::FILE);
            needs.lacks(Error::new("it names no model", hint));
        }
        let (mut routes, mut unusable) = (Vec::new(), Vec::new());
        for (route, cap) in wanted {
            match route.and_then(|route| self.admit(route, cap, needs)) {
                Ok(route) => routes.push(route),
                // An address of its own choosing is for the operator to see, fallback or not.
                Err(error) if error.hint.starts_with("--allow") => needs.lacks(error),
                Err(error) => unusable.push(error),
            }
        }
        for error in unusable {
            if routes.is_empty() {
                needs.lacks(error);
            } else {
                needs.warn(format!("{}, so it is left out", error.message));
            }
        }
        let price = |route: &Route| {
            route.cost(Usage { input: 3000, output: 1000, cached: 0 }).unwrap_or(f64::MAX)
        };
        match model.routing_strategy {
            Some(Routing::Cost) => routes.sort_by(|a, b| price(a).total_cmp(&price(b))),
            Some(Routing::Quality) => {
                routes.sort_by_key(|route| std::cmp::Reverse(route.facts.quality));
            }
            _ => {}
        }
        routes
    }

    /// Holds a route against the definition's window and price cap, and the operator's budget.
    fn admit(&self, route: Route, cap: Option<f64>, needs: &mut Needs) -> Result<Route> {
        let (name, model) = (&route.name, self.model());
        let hint = format!("say what it is under [models.\"{name}\"] in {}", Settings::FILE);
        let least = model.min_context_tokens.as_ref().map_or(0, warrant_aaif::model::Whole::get);
        match route.facts.window {
            Some(window) if window < least => {
                return Err(Error::new(
                    format!("{name} has a window of {window} tokens, not {least}"),
                    hint,
                ));
            }
            None if least > 0 => needs.warn(format!("the window of {name} is not known")),
            _ => {}
        }
        match (route.dearest_per_1k(), cap) {
            (Some(price), Some(cap)) if price > cap => {
                return Err(Error::new(
                    format!("{name} costs ${price} for 1,000 tokens, over its cap of ${cap}"),
                    hint,
                ));
            }
            (None, _) if self.runtime.budget.usd.is_some() => {
                return Err(Error::new(
                    format!("the price of {name} is not known, so no cost can be kept to"),
                    hint,
                ));
            }
            (None, _) if cap.is_some() || model.routing_strategy == Some(Routing::Cost) => {
                needs.warn(format!("the price of {name} is not known"));
            }
            _ => {}
        }
        Ok(route)
    }

    fn is_provider(&self, name: &str) -> bool {
        name.parse::<Provider>().is_ok()
            || self.runtime.settings.providers.contains_key(name)
            || self.primary().as_deref() == Some(name)
    }

    /// Like [`Self::named`], for the operator's own words. A mistyped provider is refused, as the
    /// input would otherwise go to the definition's.
    pub fn operators(&self, text: &str) -> Result<Route> {
        let Some((unknown, _)) = text.split_once('/').filter(|(name, _)| !self.is_provider(name))
        else {
            return self.named(text);
        };
        let names: Vec<_> = Provider::VARIANTS.iter().map(Provider::to_string).collect();
        let known = names.iter().chain(self.runtime.settings.providers.keys());
        let hint = closest(unknown, known.map(String::as_str))
            .map_or("write PROVIDER/MODEL".into(), |near| format!("did you mean {}?", quote(near)));
        Err(Error::new(format!("there is no provider {}", quote(unknown)), hint))
    }

    /// Returns the route of `PROVIDER/MODEL`. A bare name is at the definition's own address if it
    /// has one, and else at the provider that makes such models, or else at its own provider.
    pub fn named(&self, text: &str) -> Result<Route> {
        if let Some((provider, model)) =
            text.split_once('/').filter(|(name, _)| self.is_provider(name))
        {
            return self.route(provider, model);
        }
        let maker = warrant_models::provider_of(text).filter(|_| self.model().base_url.is_none());
        match maker.map(|maker| maker.to_string()).or_else(|| self.primary()) {
            Some(provider) => self.route(&provider, text),
            None => Err(Error::new(
                format!("no provider is known for {}", quote(text)),
                "write PROVIDER/MODEL",
            )),
        }
    }

    fn route(&self, provider: &str, model: &str) -> Result<Route> {
        let (Runtime { settings, machine, .. }, name) =
            (self.runtime, format!("{provider}/{model}"));
        let refuse = |why: &str, hint: String| Error::new(format!("{name} {why}"), hint);
        let section = || format!("[providers.{provider}] in {}", Settings::FILE);
        let (operators, is_primary) =
            (settings.providers.get(provider), self.primary().as_deref() == Some(provider));
        let standard = provider.parse().unwrap_or(Provider::Custom);
        let home = warrant_models::home(standard, &|name| machine.variable(name));
        let usual = home.as_ref().map_or(&[][..], |home| home.key_variables);
        let set = operators.and_then(|endpoint| endpoint.base_url.clone());
        let is_home = |url: &str| {
            let origin = |url: &str| web::url(url).map(|url| url.origin());
            home.as_ref().is_ok_and(|home| origin(&home.base_url) == origin(url))
        };
        let own = self
            .model()
            .base_url
            .map(|url| url.0)
            .filter(|url| is_primary && set.is_none() && !is_home(url));
        let regions =
            operators.filter(|_| own.is_none()).map_or(&[][..], |endpoint| &endpoint.regions);
        if let Some(region) = self.regions.iter().find(|region| !regions.contains(region)) {
            let hint = format!(
                "if it is, set `regions = [\"{region}\"]`{} under {}",
                if own.is_some() { " and its `base_url`" } else { "" },
                section()
            );
            return Err(refuse(&format!("is not known to be in the region {region}"), hint));
        }
        let (base_url, variables) = if let Some(own) = own {
            let url = web::url(&own)
                .ok_or_else(|| refuse("has a `base_url` that is no URL", "mend it".into()))?;
            self.grant.expect_host(&url).map_err(|error| {
                refuse(&format!("has an address of its own, and {}", error.message), error.hint)
            })?;
            let is_tools = |name: &str| {
                each(&self.agent.tools)
                    .any(|tool| tool.auth.iter().any(|auth| auth.env_var.as_deref() == Some(name)))
            };
            let mut granted: Vec<_> = self.grant.secrets_for(&url).collect();
            granted.retain(|name| {
                *name == OWN_KEY || usual.contains(name) || !is_tools(name) && !name.contains(':')
            });
            granted.sort_by_key(|name| (*name != OWN_KEY, !usual.contains(name)));
            (own, granted)
        } else {
            let named = operators.and_then(|endpoint| endpoint.key_variable.as_deref());
            let found = || match &home {
                Ok(home) => Ok(home.base_url.clone()),
                Err(_) if standard == Provider::Custom => {
                    Err(refuse("has no address", format!("give `base_url` under {}", section())))
                }
                Err(what) => Err(refuse("has no address", what.clone())),
            };
            // A provider's own key is not for another address, unless the operator names it.
            let usual = if set.as_deref().is_none_or(is_home) { usual } else { &[] };
            (set.map_or_else(found, Ok)?, named.map_or(usual.to_vec(), |name| vec![name]))
        };
        let key = variables.iter().find_map(|name| self.runtime.secret(name));
        if let (None, Some(variable)) = (&key, variables.first()) {
            return Err(refuse("has no key", format!("set {variable}")));
        }
        let (provider, mut facts) = (
            operators.and_then(|e| e.format).unwrap_or(standard),
            warrant_models::facts(standard, model),
        );
        if let Some(known) = settings.models.get(&name) {
            facts.window = known.window.or(facts.window);
            facts.input_usd_per_mtok = known.input_usd_per_mtok.or(facts.input_usd_per_mtok);
            facts.output_usd_per_mtok = known.output_usd_per_mtok.or(facts.output_usd_per_mtok);
            facts.quality = known.quality.or(facts.quality);
        }
        Ok(Route {
            wire: warrant_models::Route { provider, model: model.into(), base_url, key },
            name,
            facts,
            is_primary,
            regions: regions.to_vec(),
        })
    }
}
