"""Find, load and check recipes."""
