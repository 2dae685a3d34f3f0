//! Listening, and the routes.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Extension, Router, middleware};
use axum_server::Handle;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use warrant_aaif::corpus::Corpus;
use warrant_core::{Error, Result};

use crate::guard::{Guard, guard};
use crate::pages::{self, Audience, Ui};
use crate::place::Place;
use crate::reply::{HTML, JSON, Problem, tagged};
use crate::{Agents, Bearer, Desk, Project, Tokens, agents, api, openapi, sign, tokens};

const PORT: u16 = 9277;
/// How many requests work on the ledger at once.
const WORKERS: usize = 8;
/// How long the requests under way have to end, once the server is told to stop.
const GRACE: Duration = Duration::from_secs(5);

pub struct Settings {
    /// By default, loopback.
    pub address: Option<IpAddr>,
    /// By default, the usual one if it is free, and otherwise any.
    pub port: Option<u16>,
    /// The PEM files of a certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// The `https://NAME[:PORT]` at which others reach it.
    pub origin: Option<String>,
    /// Requests a second, for each token.
    pub rate: NonZeroU32,
    /// Whether the token in its address can write.
    pub writes: bool,
    pub tokens: Tokens,
    pub agents: Option<Agents>,
    /// What the conformance report is of. By default, Warrant's own.
    pub corpus: Option<Corpus>,
}

pub struct Server {
    /// Its address, with a token that is good until it stops.
    pub url: String,
    pub desk: Arc<Desk>,
    guard: Arc<Guard>,
    for_agents: Router<Arc<Desk>>,
    listeners: Vec<TcpListener>,
    tls: Option<RustlsConfig>,
    runtime: Runtime,
}

impl Server {
    /// The most that a request's body may hold.
    pub const BODY_BYTES: usize = 4 << 20;

    pub fn bind(project: Project, settings: Settings) -> Result<Self> {
        let Settings { address, port, tls, origin, rate, writes, tokens, agents, corpus } =
            settings;
        let origin = origin.as_deref().map(origin_of).transpose()?;
        if address.is_some_and(|address| !address.is_loopback())
            && (tls.is_none() || origin.is_none())
        {
            return Err(Error::refused(
                "any address but loopback needs TLS, and a name",
                "give --cert, --cert-key and --origin; or reach it through `ssh -L`",
            ));
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(WORKERS)
            .build();
        let runtime = runtime.map_err(|error| failed(&error))?;
        let tls = tls
            .map(|(chain, key)| runtime.block_on(RustlsConfig::from_pem_file(chain, key)))
            .transpose();
        let tls = tls.map_err(|error| {
            Error::refused(
                format!("cannot use that certificate: {error}"),
                "give the PEM files of a chain and its key",
            )
        })?;
        let mut listeners = listen(address, port.unwrap_or(PORT));
        for _ in (0..10).filter(|_| port.unwrap_or(0) == 0) {
            listeners = listeners.or_else(|_| listen(address, 0));
        }
        let listeners = listeners.map_err(|error| {
            Error::refused(format!("cannot listen there: {error}"), "give another --port")
        })?;
        let (scheme, session) = (if tls.is_some() { "https" } else { "http" }, tokens::fresh()?);
        let bound = listeners[0].local_addr().map_err(|error| failed(&error))?;
        let local = if address.is_some() {
            bound.to_string()
        } else {
            format!("localhost:{}", bound.port())
        };
        let (origin, site) = origin.unzip();
        let base = origin.clone().unwrap_or(format!("{scheme}://{local}"));
        let desk = Desk::new(project, site.unwrap_or("localhost".into()), agents);
        Ok(Self {
            url: format!("{base}/?token={session}"),
            for_agents: agents::routes(&desk, &base, corpus),
            desk,
            guard: Guard::new(tokens, (&session, writes), scheme, origin, rate),
            listeners,
            tls,
            runtime,
        })
    }

    /// Serves these routes too, behind the same guard, until a signal or `stop` ends it.
    pub fn run(self, more: Router, stop: impl Future<Output = ()>) -> Result<()> {
        let description = openapi::describe().to_string();
        let health = crate::health::routes(&self.desk);
        let router = Router::new()
            .route("/assets/{name}", get(asset))
            .route("/api/openapi.json", get(async move || ([(CONTENT_TYPE, JSON)], description)))
            .route("/api/sign", post(sign::answer))
            .merge(api::routes())
            .merge(self.for_agents)
            .route(
                "/api/{*rest}",
                any(async || {
                    Problem::new(
                        StatusCode::NOT_FOUND,
                        "there is no such operation",
                        "see /api/openapi.json",
                    )
                }),
            )
            .fallback(get(page))
            .with_state(self.desk)
            .merge(more)
            .layer(DefaultBodyLimit::max(Self::BODY_BYTES))
            .layer(middleware::from_fn_with_state(self.guard, guard))
            .merge(health);
        let service = router.into_make_service_with_connect_info::<SocketAddr>();
        let served = self.runtime.block_on(async {
            let (handle, mut all) = (Handle::new(), JoinSet::new());
            let interruption = warrant_os::interruption()?;
            for listener in self.listeners {
                let server = axum_server::from_tcp(listener)?
                    .handle(handle.clone())
                    .acceptor(axum_server::accept::NoDelayAcceptor);
                match self.tls.clone() {
                    Some(tls) => all.spawn(
                        server
                            .map(|plain| RustlsAcceptor::new(tls).acceptor(plain))
                            .serve(service.clone()),
                    ),
                    None => all.spawn(server.serve(service.clone())),
                };
            }
            tokio::select! {
                () = interruption => {}
                () = stop => {}
                Some(ended) = all.join_next() => ended??,
            }
            handle.graceful_shutdown(Some(GRACE));
            all.join_all().await.into_iter().collect::<io::Result<()>>()
        });
        served.map_err(|error| failed(&error))
    }
}

fn failed(error: &io::Error) -> Error {
    Error::refused(format!("the server stopped: {error}"), "start it again")
}

/// Returns an origin as a browser writes it, and its host's name.
fn origin_of(given: &str) -> Result<(String, String)> {
    let uri = given
        .to_lowercase()
        .parse::<Uri>()
        .ok()
        .filter(|uri| uri.scheme_str() == Some("https") && uri.path() == "/");
    let parts = uri
        .as_ref()
        .and_then(|uri| Some((uri.host()?, uri.port_u16().filter(|port| *port != 443))));
    let (name, port) = parts.ok_or_else(|| {
        Error::refused("that is no HTTPS origin", "write it as https://NAME or https://NAME:PORT")
    })?;
    Ok((
        format!("https://{name}{}", port.map(|port| format!(":{port}")).unwrap_or_default()),
        name.into(),
    ))
}

fn listen(address: Option<IpAddr>, port: u16) -> io::Result<Vec<TcpListener>> {
    let mut all = vec![TcpListener::bind((address.unwrap_or(Ipv4Addr::LOCALHOST.into()), port))?];
    // `localhost` means both, so whoever held the other one would be sent the token.
    if address.is_none() {
        match TcpListener::bind((Ipv6Addr::LOCALHOST, all[0].local_addr()?.port())) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
            other => all.extend(other),
        }
    }
    all.iter().try_for_each(|listener| listener.set_nonblocking(true)).map(|()| all)
}

async fn asset(Path(name): Path<String>) -> Response {
    let found = pages::ASSETS.iter().find(|asset| asset.0 == name);
    found.map_or(StatusCode::NOT_FOUND.into_response(), |(_, kind, text)| {
        ([(CONTENT_TYPE, *kind)], *text).into_response()
    })
}

async fn page(
    State(desk): State<Arc<Desk>>,
    Extension(bearer): Extension<Bearer>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let audience = if bearer.writes { Audience::Writer } else { Audience::Reader };
    let draw = move |workspace: &mut _, desk: &Desk| {
        Ok(Ui::new(&desk.project, audience, &desk.site).draw(workspace, Place::of(&uri).as_ref()))
    };
    Ok(match desk.serve(bearer, draw).await? {
        (StatusCode::OK, page) => tagged(&headers, HTML, page),
        (status, page) => (status, [(CONTENT_TYPE, HTML)], page).into_response(),
    })
}
