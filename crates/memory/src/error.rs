//! Failures that say what to do next, and never show a password.

use std::iter::successors;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::Address;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}; {hint}")]
pub struct Error {
    pub message: String,
    pub hint: String,
}

/// A failure that does not yet name its store.
#[derive(Clone)]
pub enum Fault {
    /// The address has the wrong form. A parser's own words could quote part of a password.
    Address,
    /// A new connection may get further.
    Lost(String),
    Silent,
    Refused(String),
    Damaged,
}

impl Fault {
    /// Returns a fault with the error's deepest cause, which is the one that a person can act on.
    pub fn new(is_lost: bool, error: &dyn std::error::Error) -> Self {
        let cause = successors(Some(error), |error| error.source()).last().unwrap_or(error);
        if is_lost { Self::Lost(cause.to_string()) } else { Self::Refused(cause.to_string()) }
    }

    pub fn at(self, address: &Address) -> Error {
        let (kind, form, url, token) = match address {
            Address::InMemory => return self.in_file("the process"),
            Address::Sqlite(path) => return self.in_file(&path.display().to_string()),
            Address::Redis(url) => ("Redis", "redis://USER:PASSWORD@HOST:PORT/NUMBER", url, None),
            Address::Postgres(url) => {
                ("PostgreSQL", "postgres://USER:PASSWORD@HOST:PORT/DATABASE", url, None)
            }
            Address::Chroma { url, token, .. } => {
                ("Chroma", "http://HOST:PORT", url, token.as_deref())
            }
        };
        let hint = match self {
            Self::Address => &format!("write it as {form}, with special characters %-encoded"),
            _ if self.cause().contains("certificate") => {
                "check the host's name, and name a private authority's file in SSL_CERT_FILE"
            }
            Self::Lost(_) | Self::Silent => "check the URL, and that the server is running",
            Self::Refused(_) => "check the URL, the credentials and what they may do",
            Self::Damaged => "clear that memory",
        };
        // After an unescaped `/`, `?` or `#` in a password, what parses as the host is not one.
        let url = Url::parse(url).ok().filter(|url| {
            ![url.path(), url.query().unwrap_or(""), url.fragment().unwrap_or("")]
                .iter()
                .any(|part| part.contains('@'))
        });
        let place = url.as_ref().and_then(|url| url.authority().rsplit('@').next());
        let place = place.filter(|place| !place.is_empty()).map(|place| format!(" at {place}"));
        let password = url.as_ref().and_then(Url::password).unwrap_or("");
        let cause = [&percent_decode_str(password).decode_utf8_lossy(), token.unwrap_or("")]
            .iter()
            .filter(|secret| !secret.is_empty())
            .fold(self.cause().to_owned(), |cause, secret| cause.replace(secret, "***"));
        let message = format!("cannot use {kind}{} as memory: {cause}", place.unwrap_or_default());
        Error { message, hint: hint.into() }
    }

    fn in_file(&self, place: &str) -> Error {
        Error {
            message: format!("cannot keep memory in {place}: {}", self.cause()),
            hint: "check that it can be written and has room, or move it away to start anew".into(),
        }
    }

    fn cause(&self) -> &str {
        match self {
            Self::Address => "its URL is not valid",
            Self::Lost(cause) | Self::Refused(cause) => cause,
            Self::Silent => "it did not answer in time",
            Self::Damaged => "it holds data of another form",
        }
    }
}
