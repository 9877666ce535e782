"""The loop in which a model chooses the calls."""
