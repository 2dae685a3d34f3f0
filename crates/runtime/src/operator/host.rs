//! The hosts that grants name.

use std::fmt;
use std::str::FromStr;

use reqwest::Url;
use serde::{Deserialize, Serialize};

/// `HOST`, `HOST:PORT` or `*.DOMAIN`. With no port it means HTTP's or HTTPS's own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostName {
    name: String,
    port: Option<u16>,
    /// Whether it stands for the hosts below the name.
    below: bool,
}

impl HostName {
    pub(crate) fn covers(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let is_named = match self.below {
            true => host.strip_suffix(&self.name).is_some_and(|rest| rest.ends_with('.')),
            false => host == self.name,
        };
        is_named && (self.port == url.port() || self.port == url.port_or_known_default())
    }

    /// A secret goes unencrypted only where the port was written out.
    pub(crate) fn keeps_secrets_at(&self, url: &Url) -> bool {
        self.covers(url) && (url.scheme() == "https" || self.port.is_some())
    }
}

/// Returns the host that a grant for this URL names.
pub(crate) fn address(url: &Url) -> String {
    let port = url.port().or((url.scheme() == "http").then_some(80));
    let host = url.host_str().unwrap_or_default();
    port.map_or(host.into(), |port| format!("{host}:{port}"))
}

impl FromStr for HostName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bad = || "write HOST, HOST:PORT or *.DOMAIN, with no path".to_owned();
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("", text.trim()));
        let (below, rest) = rest.strip_prefix("*.").map_or((false, rest), |rest| (true, rest));
        // A scheme with no port of its own keeps the one that was written.
        let port = Url::parse(&format!("x://{rest}")).map_err(|_| bad())?.port();
        let url = Url::parse(&format!("http://{rest}")).map_err(|_| bad())?;
        let name = url.host_str().filter(|name| !name.contains('*')).ok_or_else(bad)?.to_owned();
        if url.path() != "/" || !url.username().is_empty() || url.query().is_some() {
            return Err(bad());
        }
        Ok(Self { name, port: port.or((scheme == "http").then_some(80)), below })
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.below { "*." } else { "" }, self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// `VARIABLE@HOST` or `VAULT:PATH[#KEY]@HOST`: a secret, and a host that may get it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SecretUse {
    pub(crate) variable: String,
    pub(crate) host: HostName,
}

impl FromStr for SecretUse {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            !name.is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let is_in_vault = |name: &str| {
            name.split_once(':')
                .is_some_and(|(vault, _)| vault.parse::<warrant_aaif::model::Vault>().is_ok())
        };
        let (variable, host) = (text.split_once(['@', '=']).filter(|(name, _)| is_name(name)))
            .or(text.rsplit_once('@').filter(|(name, _)| is_in_vault(name)))
            .ok_or(
                "write VARIABLE@HOST or VAULT:PATH@HOST, with the secret's name and not its value",
            )?;
        Ok(Self { variable: variable.into(), host: host.parse()? })
    }
}

impl fmt::Display for SecretUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.variable, self.host)
    }
}

macro_rules! stored_as_text {
    ($($name:ident)*) => {$(
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    )*};
}

stored_as_text!(HostName SecretUse);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_covers_only_what_it_names() {
        for (granted, url, covers, keeps_secrets) in [
            ("api.example.com", "https://API.example.com/x", true, true),
            ("api.example.com", "http://api.example.com/x", true, false),
            ("api.example.com", "https://api.example.com:8443/", false, false),
            ("api.example.com", "https://api.example.com.evil.example/", false, false),
            ("api.example.com", "https://api.example.com@evil.example/", false, false),
            ("api.example.com:443", "https://api.example.com/", true, true),
            ("api.example.com:443", "http://api.example.com/", false, false),
            ("https://api.example.com/", "https://api.example.com/", true, true),
            ("http://intranet", "http://intranet/", true, true),
            ("*.example.com", "https://a.b.example.com/", true, true),
            ("*.example.com", "https://badexample.com/", false, false),
            ("127.0.0.1:8080", "http://127.0.0.1:8080/", true, true),
            ("127.0.0.1:8080", "http://127.0.0.1:8081/", false, false),
            ("[::1]:80", "http://[::1]/", true, true),
        ] {
            let (host, url): (HostName, Url) = (granted.parse().unwrap(), url.parse().unwrap());
            assert_eq!(
                (host.covers(&url), host.keeps_secrets_at(&url)),
                (covers, keeps_secrets),
                "{host} {url}"
            );
            assert_eq!(host.to_string().parse(), Ok(host));
        }
        for bad in ["", "*", "a.example/path", "a b", "me@a.example", "a.example:99999"] {
            assert!(bad.parse::<HostName>().is_err(), "{bad}");
        }
    }
}
