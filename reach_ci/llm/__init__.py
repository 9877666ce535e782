"""Models: one client over a pure translator for each wire format."""
