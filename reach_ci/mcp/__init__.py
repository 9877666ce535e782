"""Tools of MCP servers. Importing the SDK takes a second, so only `connection` and `transports` do."""
