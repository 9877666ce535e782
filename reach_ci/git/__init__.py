"""Repositories and diffs, read without checking out or running anything."""
