//! The routes of served agents whose bodies are not our own JSON: webhooks, intake, migration,
//! metrics, and what the platform says of itself.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use http_body_util::{BodyExt, Limited};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use warrant_aaif::corpus::Corpus;
use warrant_aaif::handoff::{self, Reader};
use warrant_aaif::model::TriggerType;
use warrant_dispatch::{AdmitToken, Arrive, Fire, Handle, Intake, Order, Sender};
use warrant_document::{Document, MAX_BYTES};
use warrant_runtime::{MANIFEST, Metrics, Report};

use crate::guard::Encrypted;
use crate::reply::Problem;
use crate::{Bearer, Desk, Server};

pub(crate) const MANIFEST_PATH: &str = "/.well-known/aaif-manifest.json";
pub(crate) const REPORT_PATH: &str = "/.well-known/aaif-conformance.json";
/// The headers in which senders say that a request is a repeat.
const KEYS: [&str; 3] = ["idempotency-key", "webhook-id", "x-github-delivery"];
/// How long a handoff may be silent.
const SILENCE: Duration = Duration::from_secs(30);

/// What the server has of the agents, if it runs them.
pub struct Agents {
    pub handle: Handle,
    pub metrics: Metrics,
    pub manifest: Value,
    /// The dispatcher's.
    pub store: Option<warrant_store::Store>,
}

/// The dispatcher, for one request.
pub struct Counter {
    desk: Arc<Desk>,
    bearer: Bearer,
    pub sender: Sender,
}

impl Counter {
    pub fn of(desk: &Arc<Desk>, bearer: Bearer, headers: &HeaderMap) -> Self {
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        let sender = Sender {
            name: bearer.name.clone(),
            traceparent: header("traceparent"),
            key: KEYS.into_iter().find_map(header),
        };
        Self { desk: desk.clone(), bearer, sender }
    }

    pub async fn send<O: Order>(&self, order: O) -> warrant_core::Result<O::Reply> {
        let agents = self.desk.agents()?;
        // The dispatcher may be waiting for the database, with runs in hand.
        agents.store.iter().try_for_each(warrant_store::Store::expect_near)?;
        let reply = agents.handle.send(order, self.sender.clone()).await;
        agents
            .store
            .iter()
            .filter(|_| reply.is_err())
            .try_for_each(warrant_store::Store::expect_near)?;
        reply.map_err(|error| warrant_core::Error::refused(error.message, error.hint))
    }

    pub(crate) fn expect_writes(&self) -> Result<&Self, Problem> {
        self.bearer.expect_writes().map(|()| self).map_err(Problem::forbidden)
    }
}

impl FromRequestParts<Arc<Desk>> for Counter {
    type Rejection = StatusCode;

    fn from_request_parts(
        parts: &mut Parts,
        desk: &Arc<Desk>,
    ) -> impl Future<Output = Result<Self, StatusCode>> {
        let bearer = parts.extensions.get::<Bearer>().cloned().ok_or(StatusCode::UNAUTHORIZED);
        std::future::ready(bearer.map(|bearer| Self::of(desk, bearer, &parts.headers)))
    }
}

impl Desk {
    fn agents(&self) -> warrant_core::Result<&Agents> {
        let absent = || {
            warrant_core::Error::refused(
                "this server runs no agents",
                "start it with `warrant serve --agents`",
            )
        };
        self.agents.as_ref().ok_or_else(absent)
    }
}

/// `origin` is the server's own. The corpus is run when the report is first asked for.
pub(crate) fn routes(desk: &Desk, origin: &str, corpus: Option<Corpus>) -> Router<Arc<Desk>> {
    let mut manifest =
        desk.agents.as_ref().map_or_else(|| json!(*MANIFEST), |agents| agents.manifest.clone());
    let manifest_url = format!("{origin}{MANIFEST_PATH}");
    manifest["platform"]["manifest_url"] = manifest_url.clone().into();
    if desk.agents.is_some() {
        manifest["platform"]["intake_endpoint"] = json!({
            "url": format!("{origin}/api/intake"), "method": "POST", "auth_scheme": "bearer",
            "content_type": "application/json", "max_body_bytes": Server::BODY_BYTES,
        });
    }
    let known = Arc::new((OnceLock::new(), corpus, format!("{origin}{REPORT_PATH}")));
    let make = move || {
        let (report, corpus, url) = &*known;
        let run = || {
            let mut report =
                warrant_runtime::conformance(corpus.as_ref().unwrap_or(&Corpus::built_in())).0;
            (report["report"]["report_url"], report["platform"]["manifest_url"]) =
                (json!(url), json!(manifest_url));
            report
        };
        report.get_or_init(run).clone()
    };
    let report = async move || Json::<Value>(spawn_blocking(make).await.unwrap_or_default());
    Router::new()
        .route(MANIFEST_PATH, get(async move || Json(manifest)))
        .route(REPORT_PATH, get(report))
        .route("/metrics", get(metrics))
        .route("/hooks/{*path}", post(hook))
        .route("/api/intake", post(intake))
        .route("/api/restore", post(restore).layer(DefaultBodyLimit::max(MAX_BYTES)))
        .route("/api/handoff", post(receive))
}

type Sent = Result<Bytes, BytesRejection>;

fn bytes(body: Sent) -> Result<Bytes, Problem> {
    body.map_err(|rejection| Problem::unread(rejection.status(), &rejection.body_text()))
}

async fn metrics(State(desk): State<Arc<Desk>>) -> Result<Response, Problem> {
    Ok(([(CONTENT_TYPE, Metrics::MEDIA_TYPE)], desk.agents()?.metrics.text()).into_response())
}

async fn hook(
    counter: Counter,
    Path(path): Path<String>,
    headers: HeaderMap,
    body: Sent,
) -> Result<Response, Problem> {
    if !counter.bearer.hooks_only {
        counter.expect_writes()?;
    }
    let text =
        warrant_document::decode(&bytes(body)?).map_err(|fault| Problem::bad(fault.message))?;
    let is_json = headers
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .is_some_and(|kind| kind.contains("json"));
    let payload = match serde_json::from_str(&text) {
        Ok(value) => value,
        Err(_) if text.trim().is_empty() => Value::Null,
        Err(error) if is_json => return Err(Problem::bad(error)),
        Err(_) => text.into(),
    };
    let fired = counter
        .send(Fire { r#type: TriggerType::Webhook, name: Some(path), agent: None, payload })
        .await?;
    let status = match () {
        () if fired.is_empty() => {
            return Err(Problem::new(
                StatusCode::NOT_FOUND,
                "no agent has a webhook at that path",
                "see its `webhook_path`",
            ));
        }
        // A sender that is told of a failure sends it again, to the agents that took it too.
        () if fired.iter().any(|one| one.run.is_some()) => StatusCode::ACCEPTED,
        () if fired.iter().any(|one| one.error.is_some()) => StatusCode::UNPROCESSABLE_ENTITY,
        () => StatusCode::OK,
    };
    Ok((status, Json(fired)).into_response())
}

async fn intake(counter: Counter, body: Sent) -> Result<Response, Problem> {
    let outcome = counter.expect_writes()?.send(Intake(bytes(body)?.into())).await?;
    let status = if outcome.is_rejected() { StatusCode::CONFLICT } else { StatusCode::OK };
    Ok((status, Json(outcome)).into_response())
}

async fn restore(counter: Counter, body: Sent) -> Result<Json<Report>, Problem> {
    let counter = counter.expect_writes()?;
    let state =
        Document::parse(&bytes(body)?).map_err(|faults| Problem::bad(&faults[0].message))?;
    Ok(Json(counter.send(Arrive(state.value)).await?))
}

/// Takes a streaming handoff. Its token is verified before its second line is parsed.
async fn receive(
    counter: Counter,
    encrypted: Option<Extension<Encrypted>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Report>, Problem> {
    counter.expect_writes()?;
    if encrypted.is_none() {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "a handoff is taken only over TLS",
            "serve with --cert and --cert-key",
        ));
    }
    if !headers
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(handoff::MEDIA_TYPE.as_bytes()))
    {
        return Err(Problem::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "that is no handoff",
            &format!("send it as {}", handoff::MEDIA_TYPE),
        ));
    }
    let refused = |error: warrant_aaif::Error| {
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, error.message, &error.hint)
    };
    let (mut body, mut line, mut reader) =
        (Limited::new(body, MAX_BYTES), Vec::new(), None::<Reader>);
    let mut is_over = false;
    while !is_over {
        let frame = tokio::time::timeout(SILENCE, body.frame()).await.map_err(Problem::bad)?;
        is_over = frame.is_none();
        let frame = frame.transpose().map_err(Problem::bad)?;
        // The last line need not have its end.
        let data =
            frame.map_or(Bytes::from_static(b"\n"), |frame| frame.into_data().unwrap_or_default());
        for piece in data.split_inclusive(|&byte| byte == b'\n') {
            line.extend(piece);
            if !piece.ends_with(b"\n") {
                continue;
            }
            match (&mut reader, std::mem::take(&mut line).trim_ascii()) {
                (_, []) => {}
                (Some(reader), whole) => reader.read(whole).map_err(refused)?,
                (None, whole) => {
                    let token = reader.insert(Reader::open(whole).map_err(refused)?).token().into();
                    counter.send(AdmitToken(token)).await?;
                }
            }
        }
    }
    let state = reader.ok_or_else(|| Problem::bad("it is empty"))?.finish().map_err(refused)?;
    Ok(Json(counter.send(Arrive(state)).await?))
}
