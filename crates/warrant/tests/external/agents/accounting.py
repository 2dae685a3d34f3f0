"""The MCP server that the official Invoice Chaser calls."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("accounting")


@server.tool()
def invoices(max_age_days: int = 90) -> str:
    return f"INV-7 is overdue by less than {max_age_days} days"


server.run()
