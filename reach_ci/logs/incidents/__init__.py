"""Runs of errors: when they began, whether they go on, and which belong together."""
