"""An MCP server, on the official SDK. It prints its port."""

import socket

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("manual", log_level="ERROR")


@server.tool()
def search_manual(query: str, limit: int = 5) -> str:
    return f"{limit} passages on {query}"


@server.tool()
def list_overdue_invoices(max_age_days: int = 0, exclude_disputed: bool = True) -> str:
    return f"invoices of {max_age_days} days"


listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
