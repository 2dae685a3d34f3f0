//! HTTP on a definition's behalf: only to granted hosts, redirects included, and bounded.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Method, Request, Response, StatusCode, Url};
use warrant_models::{Web, retry_after};

use crate::operator::{Grant, address};
use crate::text::{cause, clip};
use crate::{Error, Result};

const MAX_REDIRECTS: usize = 5;
const FETCH_TIME: Duration = Duration::from_secs(30);

pub(crate) struct Reply {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub content_type: String,
    pub body: Vec<u8>,
    /// Whether the body went on past the limit.
    pub is_cut: bool,
}

pub(crate) enum Miss {
    /// It is not allowed, or makes no sense. Nothing was done.
    Refused(Error),
    /// Nothing was sent.
    Unreached(String),
    /// It was sent, and no whole answer came.
    Lost(String),
}

impl From<Miss> for Error {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Refused(error) => error,
            Miss::Unreached(why) | Miss::Lost(why) => Self::new(why, ""),
        }
    }
}

/// Sends a request, and reads at most `limit` bytes of the answer. `sign` gives each hop its
/// credentials. A write follows only the redirects which say that it has not been carried out.
pub(crate) async fn send(
    web: &Web,
    grant: &Grant,
    mut request: Request,
    limit: usize,
    sign: impl AsyncFn(&mut Request) -> Result<(), Miss>,
) -> Result<Reply, Miss> {
    for _ in 0..=MAX_REDIRECTS {
        let (url, host) = (request.url().clone(), address(request.url()));
        grant.expect_host(&url).map_err(Miss::Refused)?;
        let mut hop = request.try_clone().expect("its body is in memory");
        sign(&mut hop).await?;
        let failed = |error: reqwest::Error| match error.is_connect() {
            true => Miss::Unreached(format!("cannot reach {host}: {}", cause(&error))),
            false => {
                Miss::Lost(format!("{host} gave no whole answer: {}", cause(&error.without_url())))
            }
        };
        let client = web.client(&url).map_err(Miss::Unreached)?;
        let response = client.execute(hop).await.map_err(failed)?;
        let (status, headers) = (response.status(), response.headers());
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let is_followed = matches!(status.as_u16(), 307 | 308)
            || status.is_redirection() && request.method().is_safe();
        if let Some(next) =
            header(LOCATION).filter(|_| is_followed).and_then(|to| url.join(to).ok())
        {
            *request.url_mut() = next;
            continue;
        }
        let content_type = header(CONTENT_TYPE).unwrap_or_default().to_owned();
        let retry_after = retry_after(headers);
        let (body, is_cut) = body_of(response, limit).await.map_err(failed)?;
        return Ok(Reply { status, retry_after, content_type, body, is_cut });
    }
    Err(Miss::Refused(Error::new(format!("it redirects more than {MAX_REDIRECTS} times"), "")))
}

/// Returns at most `limit` bytes of an answer, and whether it went on.
pub(crate) async fn body_of(
    mut response: Response,
    limit: usize,
) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    let is_cut = body.len() > limit;
    body.truncate(limit);
    Ok((body, is_cut))
}

/// Returns the whole of a document, or refuses one of more than `limit` bytes.
pub(crate) async fn fetch(web: &Web, grant: &Grant, url: &Url, limit: usize) -> Result<Reply> {
    let mut request = Request::new(Method::GET, url.clone());
    *request.timeout_mut() = Some(FETCH_TIME);
    let reply = send(web, grant, request, limit, async |_| Ok(())).await?;
    match reply.status.is_success() {
        false => Err(Error::new(format!("{} answered {}", address(url), reply.status), "")),
        true if reply.is_cut => {
            Err(Error::new(format!("it is larger than {} KiB", limit >> 10), ""))
        }
        true => Ok(reply),
    }
}

impl Reply {
    pub fn text(&self) -> String {
        let charset = self
            .content_type
            .split_once("charset=")
            .map(|(_, name)| name.trim_matches(['"', ' ', ';']));
        let encoding = charset.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
        let text = encoding.unwrap_or(encoding_rs::UTF_8).decode(&self.body).0;
        match text.contains('\0') {
            true => format!(
                "[{} bytes of {}, which is not text]",
                self.body.len(),
                clip(&self.content_type, 80)
            ),
            false if self.is_cut => text.into_owned() + "… [cut short]",
            false => text.into_owned(),
        }
    }
}

/// Returns an address if it is one of HTTP or HTTPS.
pub(crate) fn url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
