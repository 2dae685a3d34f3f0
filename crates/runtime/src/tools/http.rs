//! An HTTP request that is filled in from a call's arguments.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, Request, Url};
use serde_json::{Map, Value};
use warrant_aaif::model;
use warrant_document::quote;

use super::auth::Credential;
use super::{Tag, Trouble};
use crate::engine::RESULT_BYTES;
use crate::operator::{Grant, address};
use crate::text::{clip, plain};
use crate::{Error, Result, Runtime, web};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) struct Operation {
    pub method: Method,
    /// A URL in which `{name}` stands for an argument.
    pub template: String,
    /// The arguments that go in the query, and in headers.
    pub query: Vec<String>,
    pub headers: Vec<String>,
    pub body: Body,
    pub credential: Option<Credential>,
}

pub(crate) enum Body {
    /// All the arguments that have no other place: as JSON, or in the query of a GET.
    Rest,
    /// One argument, as this type of content.
    Argument(String, String),
    Empty,
}

impl Operation {
    pub fn of(tool: &model::Tool, method: Option<Method>) -> Option<Self> {
        let method = method.or_else(|| tool.http_method().parse().ok())?;
        let (template, credential) = (tool.url()?.into(), Credential::of(tool));
        Some(Self {
            method,
            template,
            query: Vec::new(),
            headers: Vec::new(),
            body: Body::Rest,
            credential,
        })
    }

    /// Returns whether an argument has a say in the host, which is then checked at each call.
    fn has_varying_host(&self) -> bool {
        self.template.split(['/', '?']).nth(2).is_some_and(|host| host.contains('{'))
    }

    pub fn expect_granted(&self, runtime: &Runtime, grant: &Grant) -> Result<()> {
        if self.has_varying_host() {
            return self
                .credential
                .as_ref()
                .map_or(Ok(()), |credential| credential.expect_source(runtime, grant));
        }
        let url = web::url(&self.template)
            .ok_or_else(|| Error::new(format!("{} is no URL", quote(&self.template)), ""))?;
        self.credential.as_ref().map_or_else(
            || grant.expect_host(&url),
            |credential| credential.expect_granted(runtime, grant, &url),
        )
    }

    /// Fills in the template, and takes the arguments that it uses.
    fn url(&self, arguments: &mut Map<String, Value>) -> Result<Url, String> {
        let (mut parts, given) = (self.template.split('{'), arguments.clone());
        let mut url = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) =
                part.split_once('}').ok_or("its URL has a `{` that is not closed")?;
            let is_in_query = url.contains('?');
            let value = given.get(name).filter(|value| !value.is_null()).map(plain);
            arguments.shift_remove(name);
            if value.is_none()
                && is_in_query
                && url.ends_with('=')
                && (rest.is_empty() || rest.starts_with('&'))
            {
                // A parameter that is not given is left out, so that the server's default holds.
                url.truncate(url.rfind(['?', '&']).unwrap_or_default() + 1);
                url.push_str(rest.trim_start_matches('&'));
                continue;
            }
            let value = value.or(is_in_query.then(|| "".into()));
            // These would leave the path that the definition gives.
            let value = value.filter(|value| is_in_query || !matches!(&**value, "" | "." | ".."));
            url.extend(utf8_percent_encode(
                &value.ok_or(format!(
                    "{} must be given, and not be empty, `.` or `..`",
                    quote(name)
                ))?,
                RESERVED,
            ));
            url.push_str(rest);
        }
        web::url(url.trim_end_matches(['?', '&'])).ok_or("those arguments make no URL".into())
    }

    fn request(&self, arguments: &Value, tag: &Tag) -> Result<Request, String> {
        let mut rest = arguments.as_object().cloned().unwrap_or_default();
        let mut request = Request::new(self.method.clone(), self.url(&mut rest)?);
        let mut query: Map<_, _> =
            self.query.iter().filter_map(|name| rest.shift_remove_entry(name)).collect();
        let mut headers = vec![(ACCEPT, "application/json, */*;q=0.5".to_owned())];
        for (name, value) in self.headers.iter().filter_map(|name| rest.shift_remove_entry(name)) {
            headers.push((
                HeaderName::try_from(name).map_err(|error| error.to_string())?,
                plain(&value).into(),
            ));
        }
        let body = match &self.body {
            Body::Rest if self.method.is_safe() => {
                query.append(&mut rest);
                None
            }
            Body::Rest => Some(("application/json", Value::from(rest).to_string())),
            Body::Argument(name, kind) => {
                rest.get(name).map(|value| (kind.as_str(), encoded(kind, value)))
            }
            Body::Empty => None,
        };
        if pairs(&query).next().is_some() {
            request.url_mut().query_pairs_mut().extend_pairs(pairs(&query));
        }
        if let Some((kind, body)) = body {
            headers.push((CONTENT_TYPE, kind.into()));
            *request.body_mut() = Some(body.into());
        }
        headers.extend(
            (!self.method.is_safe())
                .then(|| (HeaderName::from_static("idempotency-key"), tag.id.clone())),
        );
        headers.extend(
            tag.trace.iter().filter_map(|(name, place)| Some((name.parse().ok()?, place.clone()))),
        );
        for (name, value) in headers {
            request.headers_mut().insert(
                &name,
                HeaderValue::try_from(value)
                    .map_err(|_| format!("{name} cannot hold that in a header"))?,
            );
        }
        Ok(request)
    }

    pub async fn call(
        &self,
        runtime: &Runtime,
        grant: &Grant,
        arguments: &Value,
        tag: &Tag,
    ) -> Result<String, Trouble> {
        let request = self.request(arguments, tag).map_err(Trouble::Answered)?;
        let first = request.url().clone();
        let sign = async |hop: &mut Request| match &self.credential {
            // A redirect elsewhere goes on without the secret, unless that host may have it too.
            Some(credential)
                if hop.url().origin() == first.origin()
                    || credential.expect_granted(runtime, grant, hop.url()).is_ok() =>
            {
                credential.sign(runtime, grant, hop).await
            }
            _ => Ok(()),
        };
        // A little more is read than a model is given, so that no secret is cut in two and missed.
        let reply = web::send(&runtime.web, grant, request, RESULT_BYTES + 4096, sign)
            .await
            .map_err(|miss| match miss {
                web::Miss::Unreached(why) if self.has_varying_host() => Trouble::Answered(why),
                miss => miss.into(),
            })?;
        let text = runtime.scrubbed(reply.text());
        let said = || {
            format!("{} answered {}: {}", address(&first), reply.status, clip(text.trim(), 4000))
        };
        match reply.status.as_u16() {
            200..=299 | 303 if text.trim().is_empty() => Ok(reply.status.to_string()),
            200..=299 | 303 => Ok(text),
            401 if self.credential.is_some() => {
                runtime.tokens.drain();
                Err(Trouble::Unsent(said()))
            }
            408 | 429 => Err(Trouble::Busy(said(), reply.retry_after)),
            503 if self.method.is_safe() => Err(Trouble::Busy(said(), reply.retry_after)),
            301 | 302 | 500 | 502.. => Err(Trouble::Lost(said())),
            _ => Err(Trouble::Answered(said())),
        }
    }
}

/// Returns the members of an object as those of a query. A list gives its name once for each item.
fn pairs(
    members: &Map<String, Value>,
) -> impl Iterator<Item = (&String, std::borrow::Cow<'_, str>)> {
    let given = members.iter().filter(|(_, value)| !value.is_null());
    given.flat_map(|(name, value)| {
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter()
            .map(move |item| (name, plain(item)))
    })
}

fn encoded(kind: &str, value: &Value) -> String {
    match value.as_object() {
        Some(members) if kind == "application/x-www-form-urlencoded" => form(pairs(members)),
        _ if kind.contains("json") => value.to_string(),
        _ => plain(value).into(),
    }
}

pub(super) fn form(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    pairs
        .into_iter()
        .map(|(name, value)| format!("{}={}", encode(name.as_ref()), encode(value.as_ref())))
        .collect::<Vec<_>>()
        .join("&")
}
