"""What is served, and to whom: keys and roles, the HTTP API, the status page, share links and the MCP tools."""
