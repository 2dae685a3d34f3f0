//! One attempt at a provider.

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue};

use crate::ask::Ask;
use crate::draft::Draft;
use crate::frames::{Frame, Frames};
use crate::{Fault, FaultKind, Provider, Request, Route, Turn, Web};

/// The most times that a request is sent again with something given up.
const CONCESSIONS: usize = 3;

/// It needs a runtime that has I/O and time enabled. Dropping a future closes its request.
#[derive(Clone, Debug)]
pub struct Client {
    web: Web,
}

impl Client {
    pub fn new(web: Web) -> Self {
        Self { web }
    }

    /// Asks for one reply. `on_text` gets its text as it arrives, whether it is streamed or not.
    ///
    /// If the provider rejects a schema's keyword or an optional parameter by name, it is asked
    /// again without that. Nothing else is retried, and there is no time limit.
    pub async fn chat(
        &self,
        route: &Route,
        request: &Request<'_>,
        on_text: &dyn Fn(&str),
    ) -> Result<Turn, Fault> {
        let attempt = async {
            let mut ask = Ask::new(route, request);
            let mut frames = self.open(&mut ask).await?;
            let mut draft = Draft::new(on_text);
            while !draft.closed {
                match frames.next().await? {
                    Some(Frame::Event(event)) => ask.wire.read(&event, &mut draft)?,
                    Some(Frame::Done) => {
                        draft.complete |= !draft.items.is_empty();
                        break;
                    }
                    None => break,
                }
            }
            frames.close().await;
            draft.finish(route, request.tools)
        };
        attempt.await.map_err(|fault| fault.tidy(route))
    }

    async fn open(&self, ask: &mut Ask<'_>) -> Result<Frames, Fault> {
        let mut left = CONCESSIONS;
        loop {
            let url = ask.wire.url(ask.route, ask.stream)?;
            let fault = match self.post(ask.route, url, ask.wire.write(ask)).await {
                Err(fault) if left > 0 && is_rejection(&fault) => fault,
                outcome => return outcome,
            };
            let rejected = ask.wire.write(ask);
            ask.concede(&fault.message);
            if ask.wire.write(ask) == rejected {
                return Err(fault);
            }
            left -= 1;
        }
    }

    pub(crate) async fn post(
        &self,
        route: &Route,
        url: Url,
        body: Vec<u8>,
    ) -> Result<Frames, Fault> {
        let mut request = self.web.client(&url).map_err(Fault::refused)?.post(url).body(body);
        request = request.header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if route.provider == Provider::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = route.key() {
            let (name, scheme) = match route.provider {
                Provider::Anthropic => (HeaderName::from_static("x-api-key"), ""),
                Provider::Google => (HeaderName::from_static("x-goog-api-key"), ""),
                Provider::AzureOpenai => (HeaderName::from_static("api-key"), ""),
                _ => (AUTHORIZATION, "Bearer "),
            };
            let mut value = HeaderValue::try_from([scheme, key].concat())
                .map_err(|_| Fault::refused("the key has a character that a header cannot hold"))?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        Frames::open(request.send().await?).await
    }
}

/// Returns whether the provider found fault with the request's body.
fn is_rejection(fault: &Fault) -> bool {
    fault.kind == FaultKind::Refused
        && ["HTTP 400", "HTTP 422"].iter().any(|status| fault.message.starts_with(status))
}
