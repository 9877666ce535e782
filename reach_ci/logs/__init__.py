"""Logs: read what is new, group it into clusters, and say what stands out."""
