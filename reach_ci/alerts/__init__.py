"""What stands, and who was told of it."""
