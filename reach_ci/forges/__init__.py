"""The forges: a folder each, one table, and what they have in common."""
