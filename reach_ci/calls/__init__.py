"""Every call, whether a recipe or a model chose it, goes through `invoke`."""
