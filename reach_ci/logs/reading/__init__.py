"""Read each line of a log exactly once, whatever rotates it."""
