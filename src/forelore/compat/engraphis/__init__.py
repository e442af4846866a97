"""For those who come from Engraphis: its MCP tools, its REST routes and its database."""
