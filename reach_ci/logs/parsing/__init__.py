"""Find the message, level, codes and time in a raw line, whatever its format."""
