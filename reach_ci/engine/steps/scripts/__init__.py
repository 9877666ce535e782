"""Keeps values out of the scripts that `shell` steps hand to interpreters."""
