//! A request as one provider can take it.

use std::borrow::Cow;

use serde_json::Value;
use warrant_aaif::model::{Number, Whole};

use crate::history::{self, Entry};
use crate::json::Json;
use crate::schema::{self, Dialect};
use crate::wire::{Wire, version};
use crate::{Format, Provider, Request, Route};

/// The keys that `extended` may not set in any wire format, as [`squash`] spells them.
const PROTECTED: &str = "model models modelid messages contents input prompt promptvariables \
    system systeminstruction instructions cachedcontent conversation previousresponseid \
    tools functions toolconfig mcpservers stream streamoptions background";

/// The words by which an error blames a schema.
const KEYWORDS: &str = "schema $schema $id $ref ref $defs defs definitions const \
    additionalproperties patternproperties propertynames unevaluatedproperties \
    anyof oneof allof exclusiveminimum exclusivemaximum minimum maximum multipleof \
    minlength maxlength pattern format minitems maxitems uniqueitems prefixitems \
    default examples title nullable";

pub(crate) struct Ask<'a> {
    pub route: &'a Route,
    pub wire: Wire,
    request: &'a Request<'a>,
    dialect: Dialect,
    pub stream: bool,
    /// Whether to ask for a stream's usage, in the OpenAI chat format.
    pub stream_usage: bool,
    format: Format<'a>,
    pub max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub frequency_penalty: Option<f64>,
    pub presence_penalty: Option<f64>,
    pub stop: Option<Value>,
    pub seed: Option<Value>,
}

impl<'a> Ask<'a> {
    pub fn new(route: &'a Route, request: &'a Request<'a>) -> Self {
        let params = request.params;
        let float = |number: Option<&Number>| number.and_then(Number::as_f64);
        let wire = Wire::of(route);
        let mut ask = Self {
            route,
            wire,
            request,
            dialect: if wire == Wire::Gemini { Dialect::Reduced } else { Dialect::Full },
            stream: request.stream,
            stream_usage: request.stream,
            format: format(route, wire, request),
            max_tokens: params.and_then(|it| it.max_tokens.as_ref()).map(Whole::get),
            temperature: request.temperature,
            top_p: float(params.and_then(|it| it.top_p.as_ref())),
            frequency_penalty: float(params.and_then(|it| it.frequency_penalty.as_ref())),
            presence_penalty: float(params.and_then(|it| it.presence_penalty.as_ref())),
            stop: params
                .and_then(|it| it.stop.clone())
                .filter(|it| !it.is_empty())
                .map(Value::from),
            seed: params
                .and_then(|it| it.seed.as_ref())
                .map(|seed| seed.0.as_i64().map_or_else(|| seed.get().into(), Value::from)),
        };
        ask.limit();
        ask
    }

    /// Drops or narrows the parameters that the provider is known to reject.
    fn limit(&mut self) {
        use Provider::{AzureOpenai, Bedrock, Cohere, Deepseek, Fireworks, Groq, Mistral};
        use Provider::{Openai, Together, Xai};
        let (provider, model) = (self.route.provider, self.route.model.as_str());
        let clamp =
            |value: &mut Option<f64>, low, high| *value = value.map(|it| it.clamp(low, high));
        let reasons = matches!(provider, Openai | AzureOpenai)
            && (matches!(model.as_bytes(), [b'o', b'1'..=b'9', ..])
                || version(model, "gpt") >= Some((5, 0)));
        if reasons || self.thinking().is_some() || version(model, "claude") >= Some((4, 7)) {
            (self.temperature, self.top_p) = (None, None);
        }
        if reasons || provider == Xai {
            self.stop = None;
        }
        if reasons || matches!(provider, Xai | Groq) {
            (self.frequency_penalty, self.presence_penalty) = (None, None);
        }
        if model.contains("claude") && self.temperature.is_some() {
            self.top_p = None;
        }
        if self.wire == Wire::Anthropic || matches!(provider, Bedrock | Together | Cohere) {
            clamp(&mut self.temperature, 0.0, 1.0);
        }
        match provider {
            Mistral => clamp(&mut self.temperature, 0.0, 1.5),
            Deepseek => self.seed = None,
            Cohere => {
                clamp(&mut self.top_p, 0.01, 0.99);
                clamp(&mut self.frequency_penalty, 0.0, 1.0);
                clamp(&mut self.presence_penalty, 0.0, 1.0);
            }
            _ => {}
        }
        self.stream_usage &= !matches!(provider, Mistral | Cohere | Groq | Together | Fireworks);
    }

    /// Gives up whatever a refusal names, of the things that a request can do without.
    pub fn concede(&mut self, refusal: &str) {
        for word in refusal.split(|c: char| !c.is_ascii_alphanumeric() && !"_$".contains(c)) {
            match squash(word).as_str() {
                "temperature" => self.temperature = None,
                "topp" => self.top_p = None,
                "frequencypenalty" => self.frequency_penalty = None,
                "presencepenalty" => self.presence_penalty = None,
                "stop" | "stopsequences" => self.stop = None,
                "seed" => self.seed = None,
                "streamoptions" => self.stream_usage = false,
                "responseformat" | "outputconfig" | "jsonschema" | "jsonobject"
                | "responsejsonschema" | "responsemimetype" => self.format = Format::Text,
                word if KEYWORDS.split(' ').any(|it| it == word) => self.dialect = Dialect::Plain,
                _ => {}
            }
        }
    }

    pub fn system(&self) -> Option<Cow<'a, str>> {
        let system = self.request.system;
        // Without the word, JSON mode is refused, or writes white space until the limit.
        if matches!(self.format, Format::Json) && !system.to_lowercase().contains("json") {
            return Some(format!("{system}\n\nAnswer in JSON.").trim_start().to_owned().into());
        }
        Some(system.into()).filter(|_| !system.trim_start().is_empty())
    }

    pub fn history(&self) -> Vec<Entry<'a>> {
        history::history(self.route, self.request.messages)
    }

    /// Returns the tools, each written from its name, its description and its schema.
    pub fn tools(&self, write: fn(Json<'a>, Json<'a>, Json<'a>) -> Json<'a>) -> Json<'a> {
        Json::list(self.request.tools.iter().map(|tool| {
            write(
                history::tool_name(self.route.provider, &tool.name).into(),
                Some(tool.description.as_str()).filter(|text| !text.is_empty()).into(),
                schema::adapt(&tool.schema, self.dialect).into(),
            )
        }))
    }

    /// Returns whether the reply must be JSON.
    pub fn wants_json(&self) -> bool {
        !matches!(self.format, Format::Text)
    }

    /// Returns the schema of the reply.
    pub fn schema(&self) -> Option<Cow<'a, Value>> {
        let Format::Schema(schema) = self.format else { return None };
        Some(schema::adapt(schema, self.dialect))
    }

    /// Returns Claude's `thinking`, if `extended` turns it on.
    pub fn thinking(&self) -> Option<&'a Value> {
        let thinking = self.extended().find_map(|(key, value)| match (self.wire, key) {
            (Wire::Anthropic, "thinking") => Some(value),
            (Wire::Bedrock, "additionalModelRequestFields") => value.get("thinking"),
            _ => None,
        });
        thinking.filter(|thinking| thinking["type"] != "disabled")
    }

    /// Returns the fields of `extended` that may be sent.
    pub fn extended(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let params = self.request.params.filter(|_| self.request.extended);
        let fields = params.and_then(|params| params.extended.as_ref()).into_iter().flatten();
        fields.map(|(key, value)| (key.as_str(), value)).filter(|(key, value)| {
            // Bedrock hands these to the model as fields of its own request.
            let nested =
                value.as_object().filter(|_| squash(key) == "additionalmodelrequestfields");
            !is_protected(key) && !nested.is_some_and(|it| it.keys().any(|key| is_protected(key)))
        })
    }
}

/// Returns as much of the wanted format as the provider can take.
fn format<'a>(route: &Route, wire: Wire, request: &Request<'a>) -> Format<'a> {
    match (request.format, route.provider) {
        (Format::Schema(schema), _) if schema["type"] != "object" => Format::Text,
        (format, Provider::Openai | Provider::AzureOpenai | Provider::Xai) => format,
        (Format::Schema(schema), _) if wire == Wire::Anthropic => {
            let can = version(&route.model, "claude") >= Some((4, 5)) && schema::is_closed(schema);
            if can { request.format } else { Format::Text }
        }
        // With tools, the others refuse a format, or enforce it so that no tool can be called.
        _ if matches!(wire, Wire::Anthropic | Wire::Bedrock) || !request.tools.is_empty() => {
            Format::Text
        }
        (_, Provider::Groq) if request.stream => Format::Text,
        (Format::Schema(_), Provider::Deepseek) => Format::Json,
        (Format::Schema(_), Provider::Groq) if !route.model.contains("gpt-oss") => Format::Json,
        (format, _) => format,
    }
}

/// Some servers read keys in any case. Go's also take `ſ` for `s`, so keys must be ASCII.
fn is_protected(key: &str) -> bool {
    let key = squash(key);
    !key.is_ascii() || PROTECTED.split(' ').any(|it| it == key)
}

/// Makes `top_p` and `topP` the same.
fn squash(word: &str) -> String {
    word.chars().filter(|c| *c != '_').map(|c| c.to_ascii_lowercase()).collect()
}
