"""Try each thing that a run depends on."""
