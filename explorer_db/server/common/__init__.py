"""What the HTTP and MCP servers share: settings, services, the executor and validation."""
