"""Templates and expressions: the two ways in which a recipe computes a value."""
