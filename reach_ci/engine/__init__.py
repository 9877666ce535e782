"""Run a checked recipe."""
