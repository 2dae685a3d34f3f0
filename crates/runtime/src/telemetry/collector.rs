//! Sending spans in batches over OTLP, by HTTP or gRPC. No run ever waits for that.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use http_body_util::BodyExt;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::InstrumentationScope;
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, TE};
use reqwest::{Body, Client, RequestBuilder, Url};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::Instant;
use warrant_aaif::model::Agent;
use warrant_models::Web;

use super::span::attributes;
use crate::needs::Needs;
use crate::operator::{Grant, Otlp, Settings, address};
use crate::text::cause;
use crate::{Error, Event, Result, Runtime, web};

/// A batch goes once it is this old, or this large. gRPC servers take 4 MiB.
const DELAY: Duration = Duration::from_secs(1);
const BATCH_BYTES: usize = 1 << 20;
/// With this many batches on their way, the next is dropped.
const IN_FLIGHT: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);
/// How long the last batches may keep a process from ending.
const LAST: Duration = Duration::from_secs(2);

pub(crate) struct Collector {
    url: Url,
    is_grpc: bool,
    headers: HeaderMap,
    /// Whether prompts, arguments and results may go to it.
    pub takes_content: bool,
    client: OnceCell<Result<Client, String>>,
    /// When the first of these spans ended, and their size.
    batch: RefCell<Option<(Instant, usize, Vec<Span>)>>,
    sending: RefCell<JoinSet<Result<(), String>>>,
    /// The first fault since spans last arrived, and whether the operator has been told.
    fault: RefCell<Option<(String, bool)>>,
}

/// One for each address, and for whether it is the operator's.
pub(crate) type Collectors = RefCell<HashMap<(Url, bool), Rc<Collector>>>;

impl Collector {
    fn new(mut url: Url, protocol: Option<Otlp>, headers: HeaderMap, takes_content: bool) -> Self {
        let is_grpc = protocol.map_or(url.port() == Some(4317), |protocol| protocol == Otlp::Grpc);
        let base = url.path().trim_end_matches('/').trim_end_matches("/v1/traces").to_owned();
        url.set_path(&match is_grpc {
            true => "/opentelemetry.proto.collector.trace.v1.TraceService/Export".into(),
            false => base + "/v1/traces",
        });
        let (client, batch, sending, fault) = Default::default();
        Self { url, is_grpc, headers, takes_content, client, batch, sending, fault }
    }

    pub(super) fn take(&self, span: Span) {
        let mut slot = self.batch.borrow_mut();
        let (_, bytes, spans) = slot.get_or_insert_with(|| (Instant::now(), 0, Vec::new()));
        *bytes += span.encoded_len();
        spans.push(span);
        if *bytes >= BATCH_BYTES {
            drop(slot);
            self.send();
        }
    }

    fn send(&self) {
        let Some((.., spans)) = self.batch.take() else { return };
        let (name, version) = ("warrant", env!("CARGO_PKG_VERSION"));
        let service = attributes(json!({"service.name": name, "service.version": version}));
        let scope = InstrumentationScope {
            name: name.into(),
            version: version.into(),
            ..InstrumentationScope::default()
        };
        let batch = ResourceSpans {
            resource: Some(Resource { attributes: service.collect(), ..Resource::default() }),
            scope_spans: vec![ScopeSpans { scope: Some(scope), spans, ..ScopeSpans::default() }],
            ..ResourceSpans::default()
        };
        let mut sending = self.sending.borrow_mut();
        match self
            .request(ExportTraceServiceRequest { resource_spans: vec![batch] }.encode_to_vec())
        {
            Ok(request) if sending.len() < IN_FLIGHT => {
                _ = sending.spawn(deliver(request, self.is_grpc))
            }
            Ok(_) => self.note(Err("it is too slow".into())),
            Err(why) => self.note(Err(why)),
        }
    }

    fn request(&self, message: Vec<u8>) -> Result<RequestBuilder, String> {
        let client = self.client.get_or_init(|| {
            let builder = Web::builder(&self.url).timeout(PATIENCE);
            let builder = if self.is_grpc { builder.http2_prior_knowledge() } else { builder };
            builder.build().map_err(|error| cause(&error))
        });
        let request = client.clone()?.post(self.url.clone()).headers(self.headers.clone());
        if !self.is_grpc {
            return Ok(request.header(CONTENT_TYPE, "application/x-protobuf").body(message));
        }
        let length = u32::try_from(message.len()).map_err(|error| error.to_string())?;
        let frame = [&[0][..], &length.to_be_bytes(), &message].concat();
        Ok(request.header(CONTENT_TYPE, "application/grpc").header(TE, "trailers").body(frame))
    }

    fn note(&self, outcome: Result<(), String>) {
        let mut fault = self.fault.borrow_mut();
        match outcome {
            Ok(()) => _ = fault.take_if(|(_, is_told)| *is_told),
            Err(why) => _ = fault.get_or_insert((why, false)),
        }
    }

    /// Returns a fault that is news.
    fn news(&self) -> Option<String> {
        while let Some(ended) = self.sending.borrow_mut().try_join_next() {
            self.note(ended.unwrap_or_else(|error| Err(error.to_string())));
        }
        let mut fault = self.fault.borrow_mut();
        let (why, is_told) = fault.as_mut().filter(|(_, is_told)| !is_told)?;
        *is_told = true;
        Some(format!("spans did not reach {}: {why}", address(&self.url)))
    }
}

/// Sends a batch, and again where OTLP says that a later try may do.
async fn deliver(request: RequestBuilder, is_grpc: bool) -> Result<(), String> {
    let mut pauses = [250, 1000].into_iter().map(Duration::from_millis);
    loop {
        let reply = request.try_clone().expect("its body is in memory").send().await;
        let reply = reply.map_err(|error| cause(&error.without_url()))?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let (why, may_retry) = if is_grpc && status.is_success() {
            let body = http_body_util::Limited::new(Body::from(reply), BATCH_BYTES).collect().await;
            let trailers = body.ok().and_then(|body| body.trailers().cloned()).unwrap_or(headers);
            match trailers.get("grpc-status").and_then(|code| code.to_str().ok()).unwrap_or("none")
            {
                "0" => return Ok(()),
                code => (format!("its gRPC status is {code}"), code == "14"),
            }
        } else if status.is_success() {
            return Ok(());
        } else {
            (format!("it answered {status}"), matches!(status.as_u16(), 429 | 502..=504))
        };
        tokio::time::sleep(pauses.next().filter(|_| may_retry).ok_or(why)?).await;
    }
}

impl Runtime {
    /// Returns the collector that a definition names, if its host is granted.
    pub(crate) fn collector_of(
        &self,
        agent: &Agent,
        grant: &Grant,
        needs: &mut Needs,
    ) -> Option<Rc<Collector>> {
        let rules = agent.telemetry.as_ref().filter(|rules| rules.tracing != Some(false))?;
        let url = web::url(rules.otlp_endpoint.as_ref()?).ok_or(Error::new("that is no URL", ""));
        let url = url.and_then(|url| grant.expect_host(&url).map(|()| url)).map_err(|error| {
            let option = if error.hint.is_empty() {
                error.message
            } else {
                format!("`{}` would allow it", error.hint)
            };
            needs.warn(format!("no span goes to its `otlp_endpoint`; {option}"));
        });
        let make = |url: &Url| Rc::new(Collector::new(url.clone(), None, HeaderMap::new(), false));
        let mut all = self.collectors.borrow_mut();
        Some(all.entry((url.ok()?, false)).or_insert_with_key(|(url, _)| make(url)).clone())
    }

    /// Returns the collector that the operator has set, if there is one.
    pub(crate) fn own_collector(&self) -> Result<Option<Rc<Collector>>> {
        let settings = &self.settings.telemetry;
        let Some(endpoint) = &settings.otlp_endpoint else { return Ok(None) };
        let unfit = |what: &str| {
            Error::new(format!("{what} under [telemetry]"), format!("mend {}", Settings::FILE))
        };
        let url =
            web::url(&self.setting(endpoint)?).ok_or_else(|| unfit("`otlp_endpoint` is no URL"))?;
        let mut headers = HeaderMap::new();
        for (name, value) in &settings.headers {
            let pair = name
                .parse::<reqwest::header::HeaderName>()
                .ok()
                .zip(HeaderValue::try_from(self.setting(value)?).ok());
            headers.extend([pair.ok_or_else(|| unfit("a header is unsound"))?]);
        }
        let make = |(url, _): &(Url, bool)| {
            Rc::new(Collector::new(url.clone(), settings.protocol, headers, settings.content))
        };
        Ok(Some(self.collectors.borrow_mut().entry((url, true)).or_insert_with_key(make).clone()))
    }

    /// Sends the batches that are due. Call it a few times a second.
    pub fn send_spans(&self) {
        for collector in self.collectors.borrow().values() {
            if collector.batch.borrow().as_ref().is_some_and(|(since, ..)| since.elapsed() >= DELAY)
            {
                collector.send();
            }
            collector.news().inspect(|news| (self.observer)(Event::Notice(news)));
        }
    }

    pub(crate) async fn send_last_spans(&self) {
        let (all, end) = (self.collectors.take(), Instant::now() + LAST);
        all.values().for_each(|collector| collector.send());
        for collector in all.values() {
            let ended = tokio::time::timeout_at(end, collector.sending.take().join_all()).await;
            ended
                .unwrap_or(vec![Err("it is too slow".into())])
                .into_iter()
                .for_each(|one| collector.note(one));
            collector.news().inspect(|news| (self.observer)(Event::Notice(news)));
        }
    }
}
