"""Group lines into templates."""
