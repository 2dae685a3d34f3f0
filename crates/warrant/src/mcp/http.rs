//! The same tools over streamable HTTP. It keeps no session, so a restart loses nothing.

use std::sync::Arc;

use axum::Router;
use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use warrant_web::{Bearer, Desk, Server};

use super::agents::Agents;
use super::{INSTRUCTIONS, describe, info, no_such_tool, result, tools};

struct Remote(Arc<Desk>);

/// Returns the routes, which must be put behind the server's guard. That checks Host and Origin.
pub fn routes(desk: &Arc<Desk>) -> Router {
    route("/mcp", desk, Remote).merge(route("/mcp/agents", desk, Agents))
}

fn route<S: ServerHandler>(path: &str, desk: &Arc<Desk>, handler: fn(Arc<Desk>) -> S) -> Router {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(Server::BODY_BYTES)
        .disable_allowed_hosts();
    let desk = desk.clone();
    let service = StreamableHttpService::new(
        move || Ok(handler(desk.clone())),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Router::new().route_service(path, service)
}

fn bearer(context: &RequestContext<RoleServer>) -> Result<Bearer, ErrorData> {
    let bearer = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get());
    bearer.cloned().ok_or_else(|| ErrorData::invalid_request("there is no token", None))
}

impl ServerHandler for Remote {
    fn get_info(&self) -> ServerConfig {
        info(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let writes = bearer(&context)?.writes;
        Ok(ListToolsResult::with_all_items(
            tools::ALL.iter().filter(|tool| writes || !tool.writes).map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::ALL.iter().find(|tool| tool.name == request.name);
        let (tool, bearer) =
            (tool.ok_or_else(|| no_such_tool(tools::ALL.iter().map(describe)))?, bearer(&context)?);
        let allowed = if tool.writes { bearer.expect_writes() } else { Ok(()) };
        let answer = self.0.serve(bearer, move |workspace, _| {
            workspace.caller.is_agent = true;
            allowed.and_then(|()| tool.answer(workspace, request.arguments.unwrap_or_default()))
        });
        Ok(result(answer.await))
    }
}
