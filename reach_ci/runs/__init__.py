"""The one place where a run is wired together, whichever entrance asked for it."""
