"""`agent-reach serve`: the HTTP API and the dashboard."""
