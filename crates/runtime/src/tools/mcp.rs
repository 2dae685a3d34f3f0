//! Tools of MCP servers, over stdio or streamable HTTP. Only the operator names a command.

use std::collections::HashMap;
use std::process::Stdio;
use std::rc::Rc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion, RequestParamsMeta,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService, ServiceError,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use serde_json::{Value, json};
use warrant_aaif::model;
use warrant_document::quote;

use super::auth::Credential;
use super::{Offered, Remote, Tag, Trouble};
use crate::operator::Grant;
use crate::runtime::Pool;
use crate::text::{cause, clip, digest, word};
use crate::web::Miss;
use crate::{Error, Result, Runtime, shell, web};

/// A server may first have to be downloaded.
const START_TIME: Duration = Duration::from_mins(2);

type Session = RunningService<RoleClient, ClientConfig>;

/// The servers that this process has started or connected to.
#[derive(Default)]
pub(crate) struct Servers(Pool<Connected>);

struct Connected {
    session: Session,
    /// A digest of the credential that it was opened with.
    opened_with: String,
}

impl Servers {
    pub async fn close(&self) {
        let sessions = self.0.drain().into_iter().filter_map(Rc::into_inner);
        futures_util::future::join_all(sessions.map(|own| own.session.cancel())).await;
    }
}

#[derive(Clone)]
pub(crate) struct Address {
    /// A URL, or a command.
    pub at: String,
    credential: Option<Credential>,
    /// Whether the operator named it, so that it is believed when it says that a tool only reads.
    is_trusted: bool,
}

impl Address {
    pub fn of(runtime: &Runtime, tool: &model::Tool, grant: &Grant) -> Result<Self> {
        let name = tool.mcp_server().unwrap_or(&tool.name);
        let named = grant.servers.get(name).map(String::as_str);
        let at = named.or(tool.url()).ok_or_else(|| {
            Error::new(
                format!("the MCP server {} is not bound", quote(name)),
                format!("--mcp {}", word(&format!("{name}=COMMAND"))),
            )
        })?;
        let credential = Credential::of(tool);
        match (web::url(at), &credential) {
            (Some(url), Some(credential)) => credential.expect_granted(runtime, grant, &url)?,
            (Some(url), None) => grant.expect_host(&url)?,
            (None, _) if named.is_none() => {
                return Err(Error::new(format!("{} is no URL", quote(at)), ""));
            }
            // A command has the operator's variables already.
            (None, _) => {
                _ = credential.as_ref().map(|credential| credential.expect_source(runtime, grant))
            }
        }
        Ok(Self {
            at: at.into(),
            credential,
            is_trusted: named.is_some() || grant.bindings.contains_key(&tool.name),
        })
    }

    async fn session(&self, runtime: &Runtime, grant: &Grant) -> Result<Rc<Connected>, Miss> {
        let url = web::url(&self.at);
        let header = match url.as_ref().zip(self.credential.as_ref()) {
            Some((url, credential)) => Some(credential.header(runtime, grant, url).await?),
            None => None,
        };
        let value = header.as_ref().and_then(|header| header.1.to_str().ok());
        let opened_with = digest(&[value.unwrap_or_default()]);
        // A renewed token replaces the session of the old one.
        let auth = json!(self.credential.as_ref().map(|credential| &credential.auth));
        let key = digest(&[&self.at, &auth.to_string()]);
        let connect = async {
            let mut client = ClientConfig::default();
            client.client_info = Implementation::new("warrant", env!("CARGO_PKG_VERSION"));
            let lifecycle = ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::LATEST],
                legacy_version: None,
            };
            let Some(url) = &url else {
                let log = tempfile::tempfile().map_err(|error| error.to_string())?;
                let stderr = log.try_clone().map(Stdio::from).map_err(|error| error.to_string())?;
                let started =
                    TokioChildProcess::builder(shell::command(&self.at, &runtime.machine.root))
                        .stderr(stderr)
                        .spawn();
                let session = client
                    .serve_with_lifecycle(started.map_err(|error| error.to_string())?.0, lifecycle)
                    .await;
                return session.map_err(|error| format!("{}; {}", cause(&error), start_of(&log)));
            };
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(HashMap::from_iter(header));
            let transport =
                StreamableHttpClientTransport::with_client(runtime.web.client(url)?, config);
            client.serve_with_lifecycle(transport, lifecycle).await.map_err(|error| cause(&error))
        };
        let in_time = async {
            tokio::time::timeout(START_TIME, Box::pin(connect))
                .await
                .map_err(|late| late.to_string())
                .flatten()
                .map(|session| Connected { session, opened_with: opened_with.clone() })
        };
        let session = runtime
            .servers
            .0
            .get(
                &key,
                |own| own.opened_with == opened_with && !own.session.is_transport_closed(),
                Box::pin(in_time),
            )
            .await;
        session.map_err(|why| {
            Miss::Unreached(runtime.scrubbed(format!("its MCP server did not start: {why}")))
        })
    }

    pub(super) async fn offered(&self, runtime: &Runtime, grant: &Grant) -> Result<Vec<Offered>> {
        let session = self.session(runtime, grant).await?;
        let listed = tokio::time::timeout(START_TIME, session.session.list_all_tools())
            .await
            .map_err(|late| late.to_string());
        let listed = listed.and_then(|listed| listed.map_err(|error| error.to_string()));
        let offer = |tool: rmcp::model::Tool| Offered {
            reads: self.is_trusted
                && tool
                    .annotations
                    .as_ref()
                    .is_some_and(|hints| hints.read_only_hint == Some(true)),
            remote: Remote::Mcp(Box::new(self.clone()), tool.name.to_string()),
            description: tool.description.as_deref().unwrap_or_default().into(),
            schema: json!(tool.input_schema),
            name: tool.name.into(),
        };
        Ok(listed
            .map_err(|why| Error::new(format!("its MCP server lists no tools: {why}"), ""))?
            .into_iter()
            .map(offer)
            .collect())
    }

    pub async fn call(
        &self,
        runtime: &Runtime,
        grant: &Grant,
        tool: &str,
        arguments: &Value,
        tag: &Tag,
    ) -> Result<String, Trouble> {
        let mut request = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(arguments.as_object().cloned().unwrap_or_default());
        tag.trace.iter().for_each(|(_, place)| request.set_traceparent(place));
        let result = self.session(runtime, grant).await?.session.call_tool(request).await.map_err(
            |error| match error {
                ServiceError::McpError(error) => Trouble::Answered(error.message.into()),
                error => Trouble::Lost(format!("its MCP server gave no answer: {}", cause(&error))),
            },
        )?;
        let part =
            |block: Value| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
                Some(text) => text.to_owned(),
                None if block["type"] == "resource_link" => block.to_string(),
                None => format!("[content of the type {}, which is not shown]", block["type"]),
            };
        let parts: Vec<_> = result.content.iter().map(|block| part(json!(block))).collect();
        let text = result
            .structured_content
            .filter(|_| parts.is_empty())
            .map_or_else(|| parts.join("\n"), |value| value.to_string());
        if result.is_error == Some(true) { Err(Trouble::Answered(text)) } else { Ok(text) }
    }
}

/// Returns the first of what a server wrote to its standard error.
fn start_of(log: &std::fs::File) -> String {
    let bytes = warrant_os::read_at(log, 0, 2000).unwrap_or_default();
    clip(String::from_utf8_lossy(&bytes).trim(), 600).into()
}
