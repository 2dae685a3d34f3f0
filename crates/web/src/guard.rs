//! What every request must pass, and what every answer carries.
//!
//! A token is never a cookie: browsers send those to every port of a host, and so to any other
//! server on this machine. With no credential that a browser adds by itself, nothing can be forged.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Query, Request, State};
use axum::http::header::{
    AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE,
};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultKeyedRateLimiter, Quota};
use serde::Deserialize;

use crate::agents::{MANIFEST_PATH, REPORT_PATH};
use crate::reply::{HTML, Problem};
use crate::tokens::{SESSION, hash};
use crate::{Bearer, Tokens, pages};

/// The policy of every page. An export can only have this much of it.
pub const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'";
const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Client {
    Known(String),
    Stranger(IpAddr),
}

pub struct Guard {
    tokens: Tokens,
    /// The hash of the token that ends with this process, and whether that can write.
    session: (String, bool),
    scheme: &'static str,
    /// Where it is reached, if not on loopback.
    origin: Option<String>,
    limiter: DefaultKeyedRateLimiter<Client>,
}

/// Marks a request that came over TLS, here or at a proxy under this server's name.
#[derive(Clone)]
pub struct Encrypted;

#[derive(Deserialize)]
struct Given {
    token: String,
}

impl Guard {
    pub fn new(
        tokens: Tokens,
        session: (&str, bool),
        scheme: &'static str,
        origin: Option<String>,
        rate: NonZeroU32,
    ) -> Arc<Self> {
        let quota = Quota::per_second(rate).allow_burst(rate.saturating_add(rate.get()));
        let session = (hash(session.0), session.1);
        Arc::new(Self {
            tokens,
            session,
            scheme,
            origin,
            limiter: DefaultKeyedRateLimiter::keyed(quota),
        })
    }

    /// Refuses a request that a page of another site has made, or that was sent to another name.
    fn expect_ours(&self, request: &mut Request) -> Result<(), Problem> {
        let named = || request.headers().get(HOST)?.to_str().ok()?.parse::<Authority>().ok();
        let host = request.uri().authority().cloned().or_else(named).filter(|host| {
            let name = host.host().trim_matches(['[', ']']);
            let is_own = self
                .origin
                .as_ref()
                .is_some_and(|origin| *origin == format!("https://{host}").to_lowercase());
            is_own
                || name == "localhost"
                || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        });
        let refused = |what| {
            let hint = "use the address that `warrant serve` printed, or name yours with --origin";
            Problem::new(StatusCode::FORBIDDEN, format!("that {what} is not this server's"), hint)
        };
        let host = host.ok_or_else(|| refused("Host"))?;
        let own = format!("{}://{host}", self.scheme);
        if self.scheme == "https" || self.origin == Some(format!("https://{host}").to_lowercase()) {
            request.extensions_mut().insert(Encrypted);
        }
        let is_ours =
            |origin: &HeaderValue| [&own].into_iter().chain(&self.origin).any(|own| origin == own);
        request
            .headers()
            .get_all(ORIGIN)
            .iter()
            .all(is_ours)
            .then_some(())
            .ok_or_else(|| refused("Origin"))
    }

    fn bearer(&self, request: &Request) -> Option<Bearer> {
        let secret = match request.headers().get(AUTHORIZATION) {
            Some(header) => {
                let parts = header.to_str().ok()?.split_once(' ');
                parts
                    .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?
                    .1
                    .trim()
                    .to_owned()
            }
            None => Query::<Given>::try_from_uri(request.uri()).ok()?.0.token,
        };
        let session = (hash(&secret) == self.session.0).then(|| Bearer {
            name: SESSION.into(),
            writes: self.session.1,
            hooks_only: false,
        });
        session.or_else(|| self.tokens.bearer(&secret))
    }

    /// Returns the answer to a request that goes no further.
    fn stop(&self, request: &mut Request, peer: IpAddr) -> Option<Response> {
        if let Err(problem) = self.expect_ours(request) {
            return Some(problem.into_response());
        }
        let bearer = self.bearer(request);
        if self.limiter.len() > 10_000 {
            self.limiter.retain_recent();
        }
        let client = bearer
            .as_ref()
            .map_or(Client::Stranger(peer), |bearer| Client::Known(bearer.name.clone()));
        if self.limiter.check_key(&client).is_err() {
            let problem = Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too many requests",
                "wait a second, or raise --rate",
            );
            return Some(([(RETRY_AFTER, "1")], problem).into_response());
        }
        if let Some(bearer) = bearer {
            if bearer.hooks_only && !request.uri().path().starts_with("/hooks/") {
                return Some(
                    Problem::new(
                        StatusCode::FORBIDDEN,
                        "this token is for webhooks alone",
                        "use another",
                    )
                    .into_response(),
                );
            }
            request.extensions_mut().insert(bearer);
            return None;
        }
        let (path, challenge) = (request.uri().path(), [(WWW_AUTHENTICATE, "Bearer")]);
        let is_asset =
            pages::ASSETS.iter().any(|asset| path.strip_prefix("/assets/") == Some(asset.0));
        if is_asset || ["/api/openapi.json", MANIFEST_PATH, REPORT_PATH].contains(&path) {
            return None;
        }
        let hint = "send `Authorization: Bearer TOKEN`; `warrant token create NAME` makes one";
        Some(
            match ["/api/", "/mcp", "/hooks/", "/metrics"]
                .iter()
                .any(|start| path.starts_with(start))
            {
                true => (
                    challenge,
                    Problem::new(
                        StatusCode::UNAUTHORIZED,
                        "the token is absent, wrong or revoked",
                        hint,
                    ),
                )
                    .into_response(),
                false => {
                    (StatusCode::UNAUTHORIZED, challenge, [(CONTENT_TYPE, HTML)], pages::door())
                        .into_response()
                }
            },
        )
    }
}

pub async fn guard(
    State(guard): State<Arc<Guard>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.stop(&mut request, peer.ip()) {
        Some(response) => response,
        None => next.run(request).await,
    };
    let policy = format!("{POLICY}; frame-ancestors 'none'");
    for (name, value) in HEADERS.into_iter().chain([("content-security-policy", &*policy)]) {
        response.headers_mut().extend(
            HeaderValue::from_str(value).map(|value| (HeaderName::from_static(name), value)),
        );
    }
    response
}
