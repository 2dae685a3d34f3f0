//! What an endpoint means. It is a template and no URL, so no URL parser takes it.

use super::{Protocol, Tool};

/// At the end of an endpoint, this makes a tool stand for all that its server offers.
pub(crate) const WHOLE: &str = "#*";

/// Returns the host and port of an address, without any user or password.
pub(crate) fn host(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split(['/', '\\', '?', '#']).next()?;
    authority.rsplit('@').next().filter(|host| !host.is_empty())
}

/// Returns whether what is sent there would leave this machine unencrypted.
pub(crate) fn is_cleartext(url: &str) -> bool {
    let is_local = |host: &str| {
        host.starts_with("[::1]")
            || matches!(host.split(':').next(), Some("localhost" | "127.0.0.1"))
    };
    url.starts_with("http://") && !host(url).is_some_and(is_local)
}

impl Tool {
    /// Returns the protocol that is stated, or else the one that the endpoint implies.
    pub fn protocol(&self) -> Protocol {
        self.protocol.unwrap_or_else(|| match self.endpoint.as_deref() {
            Some(endpoint) if endpoint.starts_with("mcp://") => Protocol::Mcp,
            _ if self.url().is_some() => Protocol::Http,
            _ => Protocol::Function,
        })
    }

    /// Returns the endpoint, if it is an HTTP or HTTPS URL.
    pub fn url(&self) -> Option<&str> {
        let url = self.endpoint.as_deref()?.trim_end_matches(WHOLE);
        (url.starts_with("https://") || url.starts_with("http://")).then_some(url)
    }

    /// Returns the `SERVER` of `mcp://SERVER/TOOL`.
    pub fn mcp_server(&self) -> Option<&str> {
        self.endpoint.as_deref().filter(|at| at.starts_with("mcp://")).and_then(host)
    }

    /// Returns whether it stands for every tool of an MCP server, or every operation of an API.
    pub fn is_whole_server(&self) -> bool {
        matches!(self.protocol(), Protocol::Mcp | Protocol::Openapi)
            && self.endpoint.as_deref().is_some_and(|at| at.ends_with(WHOLE))
    }

    /// Returns the names that stand in braces in the endpoint.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let opened = self.endpoint.as_deref().unwrap_or_default().split('{').skip(1);
        opened.filter_map(|rest| Some(rest.split_once('}')?.0))
    }

    /// Returns the first of those names that is no parameter.
    pub(crate) fn stray_placeholder(&self) -> Option<&str> {
        self.placeholders()
            .take(100)
            .find(|&place| !self.parameters().any(|(name, _)| name == place))
    }

    /// Returns whether an argument decides the domain. In `{shop}.example.com` it does not.
    pub fn has_open_host(&self) -> bool {
        let fixed = self.url().and_then(host).and_then(|host| host.rsplit_once('}'));
        fixed.is_some_and(|(_, fixed)| fixed.matches('.').count() < 2)
    }

    /// Returns the method of an `http` tool: GET if its URL takes every parameter, and else POST.
    /// With no schema it may take any argument, so nothing shows that it only reads.
    pub fn http_method(&self) -> &'static str {
        let is_placed = |(name, _): (&String, _)| self.placeholders().any(|place| place == name);
        if self.parameters_schema.is_some() && self.parameters().all(is_placed) {
            "GET"
        } else {
            "POST"
        }
    }

    /// Returns why the endpoint is not well-formed. Nothing is resolved.
    pub(crate) fn endpoint_fault(&self) -> Option<&'static str> {
        let endpoint = self.endpoint.as_deref().unwrap_or_default();
        let has_host = host(endpoint).is_some() && !endpoint.contains(char::is_whitespace);
        match self.protocol() {
            Protocol::Http if !has_host || self.url().is_none() => {
                Some("an http tool needs an `endpoint` such as https://HOST/PATH")
            }
            Protocol::Mcp if !has_host && !endpoint.starts_with("stdio:") => Some(
                "an mcp tool needs an `endpoint` such as mcp://SERVER/TOOL, or its server's URL",
            ),
            Protocol::Openapi if endpoint.trim().is_empty() => {
                Some("an openapi tool needs the URL or path of its description as its `endpoint`")
            }
            _ => None,
        }
    }
}
