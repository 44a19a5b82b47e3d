"""The two servers: `http` for the viewer, `mcp` for agents. They import only `api`."""
