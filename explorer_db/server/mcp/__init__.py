"""The Model Context Protocol server of `mcp`. Only `server` imports the SDK."""
