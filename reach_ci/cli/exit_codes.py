"""What the process's exit code means."""

DONE = 0
FAILED = 1
WRONG_USAGE = 2
FINDINGS = 3
