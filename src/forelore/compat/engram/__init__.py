"""For those who come from Engram: its MCP tools and its database."""
