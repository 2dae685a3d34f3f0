//! A request as one provider can take it.

use genai::chat::{ChatMessage, ChatOptions, ChatRequest, ReasoningEffort, Tool};
use serde_json::{Value, json};
use warrant_aaif::convert::present;
use warrant_aaif::model::{Number, Whole};

use crate::history::{history, tool_name};
use crate::schema::{self, Dialect};
use crate::wire::{Wire, version};
use crate::{Fault, Format, Provider, Request, Route};

/// The keys that `extended` may not set in any wire format, as [`squash`] spells them.
const PROTECTED: &str = "model models modelid messages contents input prompt promptvariables \
    system systeminstruction instructions cachedcontent conversation previousresponseid \
    tools functions toolconfig mcpservers stream streamoptions background \
    websearchoptions websearch searchparameters searchsettings enablesearch plugins datasources container";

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
    stream_usage: bool,
    format: Format<'a>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    stop: Option<Vec<String>>,
    seed: Option<Value>,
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
            temperature: request.temperature,
            top_p: float(params.and_then(|it| it.top_p.as_ref())),
            frequency_penalty: float(params.and_then(|it| it.frequency_penalty.as_ref())),
            presence_penalty: float(params.and_then(|it| it.presence_penalty.as_ref())),
            stop: params.and_then(|it| it.stop.clone()).filter(|it| !it.is_empty()),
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

    /// Returns the model's name for genai, which picks its behaviour by it. The real name goes in
    /// the URL or in [`Self::fields`], as genai would cut off an ending such as `-max`, and turn
    /// off OpenAI's cache.
    pub fn alias(&self) -> &str {
        let model = self.route.model.as_str();
        match self.wire {
            // It then gives another model's calls the stand-in signature that these demand.
            Wire::Gemini
                if model.contains("gemini")
                    && version(model, "gemini").is_none_or(|it| it >= (3, 0)) =>
            {
                "gemini-3"
            }
            Wire::Bedrock if self.thinking().is_none() => model,
            Wire::Bedrock => "anthropic.claude",
            Wire::Anthropic => "claude",
            _ => "model",
        }
    }

    pub fn request(&self) -> ChatRequest {
        let mut system = self.request.system.to_owned();
        // Without the word, JSON mode is refused, or writes white space until the limit.
        if matches!(self.format, Format::Json) && !system.to_lowercase().contains("json") {
            system = format!("{system}\n\nAnswer in JSON.").trim_start().into();
        }
        let system = (!system.trim_start().is_empty()).then(|| ChatMessage::system(system));
        let tools = self.request.tools.iter().map(|tool| Tool {
            // Bedrock rejects an empty one, and elsewhere genai would write a null.
            description: Some(tool.description.clone())
                .filter(|it| !it.is_empty() || self.wire != Wire::Bedrock),
            schema: Some(schema::adapt(&tool.schema, self.dialect).into_owned()),
            strict: (self.wire == Wire::Responses).then_some(false),
            ..Tool::new(tool_name(self.route.provider, &tool.name).into_owned())
        });
        ChatRequest {
            messages: history(self.route, system, self.request),
            tools: Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty()),
            ..ChatRequest::default()
        }
    }

    pub fn options(&self) -> ChatOptions {
        let wire = self.wire;
        ChatOptions {
            temperature: self.temperature,
            top_p: self.top_p,
            stop_sequences: self.stop.clone().unwrap_or_default(),
            max_tokens: self.max_tokens().filter(|_| !self.renames_limit()),
            reasoning_effort: (wire == Wire::Bedrock && self.budget() > 0)
                .then(|| ReasoningEffort::Budget(self.budget())),
            extra_body: Some(self.fields()),
            capture_raw_body: Some(true),
            capture_usage: Some(wire != Wire::Openai || self.stream_usage),
            capture_tool_calls: Some(wire == Wire::Responses),
            capture_reasoning_content: Some(matches!(wire, Wire::Responses | Wire::Anthropic)),
            ..ChatOptions::default()
        }
    }

    /// Returns the fields that genai has no option for. Each replaces the whole of genai's own.
    ///
    /// Formats are among them, as genai would make a schema's optional properties required.
    fn fields(&self) -> Value {
        let (provider, model) = (self.route.provider, &self.route.model);
        let wants_json = !matches!(self.format, Format::Text);
        let schema = match self.format {
            Format::Schema(schema) => Some(schema::adapt(schema, self.dialect)),
            _ => None,
        };
        let named = |it| json!({"name": "answer", "strict": schema::is_strict(it), "schema": it});
        let mode = wants_json.then(|| json!({"type": "json_object"}));
        let mut fields = match self.wire {
            Wire::Openai => json!({
                "model": model,
                "max_completion_tokens": self.max_tokens().filter(|_| self.renames_limit()),
                "frequency_penalty": self.frequency_penalty,
                "presence_penalty": self.presence_penalty,
                (if provider == Provider::Mistral { "random_seed" } else { "seed" }): self.seed,
                "response_format": schema.as_deref().map(|it| match provider {
                    Provider::Cohere => json!({"type": "json_object", "schema": it}),
                    _ => json!({"type": "json_schema", "json_schema": named(it)}),
                }).or(mode),
            }),
            Wire::Responses => {
                let mut format = schema.as_deref().map(named);
                format.iter_mut().for_each(|it| it["type"] = "json_schema".into());
                let text = format.or(mode).map(|format| json!({"format": format}));
                // Or genai asks for summaries, which only a verified organisation may have.
                json!({"model": model, "text": text, "reasoning": {}})
            }
            Wire::Anthropic => {
                let closed = schema.filter(|it| schema::is_closed(it));
                let config =
                    closed.map(|it| json!({"format": {"type": "json_schema", "schema": it}}));
                json!({"model": model, "output_config": config})
            }
            Wire::Gemini => json!({"generationConfig": present(json!({
                "maxOutputTokens": self.max_tokens(),
                "temperature": self.temperature,
                "topP": self.top_p,
                "stopSequences": self.stop,
                "seed": self.seed,
                "responseMimeType": wants_json.then_some("application/json"),
                "responseJsonSchema": schema,
            }))}),
            Wire::Bedrock => json!({}),
        };
        fields = present(fields);
        self.extended().for_each(|(key, value)| overlay(&mut fields[key], value));
        fields
    }

    fn renames_limit(&self) -> bool {
        use Provider::{AzureOpenai, Groq, Openai};
        self.wire == Wire::Openai && matches!(self.route.provider, Openai | AzureOpenai | Groq)
    }

    /// Claude requires a limit, which must leave room after a budget for thinking.
    fn max_tokens(&self) -> Option<u32> {
        let asked = self.request.params.and_then(|it| it.max_tokens.as_ref()).map(Whole::get);
        let asked = asked.map(|most| u32::try_from(most).unwrap_or(u32::MAX));
        let (claude, budget) = (version(&self.route.model, "claude"), self.budget());
        let required = self.wire == Wire::Anthropic
            || (self.wire == Wire::Bedrock && (claude.is_some() || budget > 0));
        let usual = if claude == Some((3, 0)) { 4096 } else { 8192 };
        match asked {
            Some(most) if self.wire == Wire::Responses => Some(most.max(16)),
            Some(most) if most > budget => asked,
            _ if required => Some(budget.saturating_add(asked.unwrap_or(usual))),
            _ => asked,
        }
    }

    fn budget(&self) -> u32 {
        let budget = self.thinking().and_then(|it| it["budget_tokens"].as_u64());
        budget.and_then(|it| it.try_into().ok()).unwrap_or_default()
    }

    /// Returns Claude's `thinking`, if `extended` turns it on and genai can send it.
    fn thinking(&self) -> Option<&'a Value> {
        let thinking = self.extended().find_map(|(key, value)| match (self.route.provider, key) {
            (Provider::Anthropic, "thinking") => Some(value),
            (Provider::Bedrock, "additionalModelRequestFields") => {
                value.get("thinking").filter(|it| it["budget_tokens"].is_u64())
            }
            _ => None,
        });
        thinking.filter(|thinking| thinking["type"] != "disabled")
    }

    /// Refuses a field of `extended` that genai would leave out, as it may be a guardrail.
    pub fn check(&self) -> Result<(), Fault> {
        let is_lost = |(key, value): &(&str, &Value)| match (self.wire, self.route.provider) {
            (Wire::Bedrock, _) => {
                *key != "additionalModelRequestFields"
                    || self.thinking().is_none()
                    || value.as_object().is_some_and(|fields| fields.len() > 1)
            }
            pair => pair == (Wire::Anthropic, Provider::VertexAi),
        };
        self.extended().find(is_lost).map_or(Ok(()), |(key, _)| {
            Err(Fault::refused(format!(
                "`{key}` in `params.extended` cannot be sent to this provider; remove it, or use a gateway"
            )))
        })
    }

    /// Returns the fields of `extended` that may be sent.
    fn extended(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        let params = self.request.params.filter(|_| self.request.extended);
        let fields = params.and_then(|params| params.extended.as_ref()).into_iter().flatten();
        fields.map(|(key, value)| (key.as_str(), value)).filter(|(key, _)| !is_protected(key))
    }
}

/// Merges objects by key. Otherwise the new value wins.
fn overlay(old: &mut Value, new: &Value) {
    match new.as_object().filter(|_| old.is_object()) {
        Some(fields) => fields.iter().for_each(|(key, new)| overlay(&mut old[key], new)),
        None => old.clone_from(new),
    }
}

/// Returns as much of the wanted format as the provider can take.
fn format<'a>(route: &Route, wire: Wire, request: &Request<'a>) -> Format<'a> {
    match (request.format, route.provider) {
        (Format::Schema(schema), _) if schema["type"] != "object" => Format::Text,
        (format, Provider::Openai | Provider::AzureOpenai | Provider::Xai) => format,
        (Format::Schema(schema), Provider::Anthropic) => {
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
