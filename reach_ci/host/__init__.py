"""The health of this machine."""
