//! The process's HTTP clients.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// HTTP clients that follow no redirect. Each is built at its first use, and clones share them.
#[derive(Clone, Debug, Default)]
pub struct Web(Arc<[[Slot; 2]; 2]>);

type Slot = OnceLock<Result<Client, String>>;

impl Web {
    /// Returns the client for URLs like this one.
    ///
    /// Only a client for `https` loads the system's roots, and one for loopback has no proxy.
    pub fn client(&self, url: &Url) -> Result<Client, String> {
        let secure = match url.scheme() {
            "https" => true,
            "http" => false,
            other => return Err(format!("`{other}:` is not http or https")),
        };
        let local = url.host_str().is_some_and(is_loopback);
        let build = || Self::builder(url).build().map_err(|error| crate::fault::causes(&error));
        self.0[usize::from(secure)][usize::from(local)].get_or_init(build).clone()
    }

    /// Returns the settings of that client, for one that needs more.
    pub fn builder(url: &Url) -> ClientBuilder {
        let builder = Client::builder()
            .user_agent(concat!("warrant/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .no_gzip()
            .connect_timeout(CONNECT_TIMEOUT);
        let builder = if url.scheme() == "https" { builder } else { builder.tls_certs_only([]) };
        if url.host_str().is_some_and(is_loopback) { builder.no_proxy() } else { builder }
    }
}

fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
    }
}

/// Returns the wait that `retry-after-ms` or `Retry-After` asks for. A date in the past is no wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let until = |date| {
        let date = DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    };
    let precise = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    precise
        .or_else(|| header(RETRY_AFTER.as_str()).and_then(|it| seconds(it).or_else(|| until(it))))
}

/// Reads a number of seconds, and caps it so that adding it to an instant cannot overflow.
pub(crate) fn seconds(text: &str) -> Option<Duration> {
    let number = text.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
    Some(Duration::from_secs_f64(number.min(u32::MAX.into())))
}
