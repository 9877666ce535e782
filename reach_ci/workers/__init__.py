"""The queue: runs that are stored first and then done by whichever process is free."""
