"""Logs: read what is new, group it into templates, and say what stands out."""
