"""Ask the person at the terminal."""

import select
import sys
import threading

from reach_ci.core.deadline import POLL_SECONDS, Deadline
from reach_ci.core.markup import visible

_asking = threading.Lock()


def is_attended() -> bool:
    return all(stream and not stream.closed and stream.isatty() for stream in (sys.stdin, sys.stderr))


def ask_yes_or_no(question: str, deadline: Deadline) -> bool:
    with _asking:
        print(f"{visible(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        while not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
            if deadline.cancelled_by or not deadline.remaining:
                print(file=sys.stderr)
                return False
        return sys.stdin.readline().strip().lower() in ("y", "yes")
