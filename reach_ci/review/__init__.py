"""Review a change: read it, check it, show it to a model, sum it up."""
