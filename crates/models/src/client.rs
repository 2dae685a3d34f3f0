//! One attempt at a provider.

use std::sync::mpsc;

use futures_util::StreamExt;
use genai::{Error, ServiceTarget};
use reqwest::Url;
use serde_json::json;

use crate::ask::Ask;
use crate::draft::Draft;
use crate::wire::{self, Wire};
use crate::{Fault, FaultKind, Request, Route, Turn, Web};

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
    /// again without that. If it answers a streamed request with no stream, it is asked unstreamed.
    /// Nothing else is retried, and only a stream has a limit: on its size.
    pub async fn chat(
        &self,
        route: &Route,
        request: &Request<'_>,
        on_text: &dyn Fn(&str),
    ) -> Result<Turn, Fault> {
        let (mut ask, mut left) = (Ask::new(route, request), CONCESSIONS);
        ask.check()?;
        loop {
            let mut draft = Draft::new(ask.wire, on_text);
            let outcome = match ask.stream {
                true => self.streamed(&ask, &mut draft).await,
                false => self.whole(&ask, &mut draft).await,
            };
            match outcome {
                Ok(()) if ask.stream && !draft.streamed => ask.stream = false,
                Ok(()) => return draft.finish(route, request.tools),
                Err(fault) => {
                    let written = |ask: &Ask| json!([ask.request(), ask.options()]);
                    let rejected = (left > 0 && draft.is_empty() && is_rejection(&fault))
                        .then(|| written(&ask));
                    ask.concede(&fault.message);
                    if rejected.is_none_or(|rejected| rejected == written(&ask)) {
                        return Err(fault.tidy(route));
                    }
                    left -= 1;
                }
            }
        }
    }

    async fn whole(&self, ask: &Ask<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let (client, target) = self.aim(ask.route, ask.wire.url(ask.route, false)?, ask.alias())?;
        match client.exec_chat(target, ask.request(), Some(&ask.options())).await {
            Ok(reply) => {
                draft.inspect(&reply.captured_raw_body.unwrap_or_default())?;
                match ask.wire {
                    Wire::Openai => Ok(()),
                    _ => draft.end(reply.content, &reply.usage, reply.stop_reason.as_ref()),
                }
            }
            Err(Error::ChatResponseGeneration { response_body, cause, .. }) => {
                draft.inspect(&response_body)?;
                match ask.wire {
                    Wire::Openai => Ok(()),
                    _ => Err(Fault::transient(format!("the reply cannot be read: {cause}"))),
                }
            }
            Err(error) => Err(Fault::of_genai(error)),
        }
    }

    /// Reads a stream. If what came is not one that genai can read, the draft says so.
    async fn streamed(&self, ask: &Ask<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let (client, target) = self.aim(ask.route, ask.wire.url(ask.route, true)?, ask.alias())?;
        let (sink, frames) = mpsc::channel();
        let options =
            ask.options().with_raw_frame_fn(move |_, it| _ = sink.send(it.to_owned_frame()));
        let reply = client.exec_chat_stream(target, ask.request(), Some(&options)).await;
        let mut stream = reply.map_err(Fault::of_genai)?.stream;
        loop {
            let event = stream.next().await;
            if let Err(fault) = frames.try_iter().try_for_each(|frame| draft.frame(frame)) {
                return if draft.streamed { Err(fault) } else { Ok(()) };
            }
            match event {
                None => return Ok(()),
                Some(Ok(event)) => draft.event(event)?,
                Some(Err(Error::ChatResponse { body, .. })) => match ask.wire {
                    // The frame held no error: genai takes a null one, or usage alone, for one.
                    Wire::Openai => {}
                    Wire::Gemini if body.get("error").is_none() => {}
                    _ if draft.streamed => return Err(Fault::of_body(None, &body)),
                    _ => return Ok(()),
                },
                Some(Err(error)) => return Err(Fault::of_genai(error)),
            }
        }
    }

    pub(crate) fn aim(
        &self,
        route: &Route,
        url: Url,
        name: &str,
    ) -> Result<(genai::Client, ServiceTarget), Fault> {
        let web = self.web.client(&url).map_err(Fault::refused)?;
        let client = genai::Client::builder().with_reqwest(web).build().map_err(Fault::of_genai)?;
        Ok((client, wire::target(route, url, name)))
    }
}

/// Returns whether the provider found fault with the request's body.
fn is_rejection(fault: &Fault) -> bool {
    fault.kind == FaultKind::Refused
        && ["HTTP 400", "HTTP 422"].iter().any(|status| fault.message.starts_with(status))
}
