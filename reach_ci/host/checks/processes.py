"""A process is running."""

import os
from collections.abc import Iterator

import psutil

from reach_ci.core.deadline import Deadline
from reach_ci.host.checks import Observation, Watched


def check(watched: Watched, deadline: Deadline) -> Iterator[Observation]:
    """One word is a program's or a script's name. Several are a part of a command line."""
    wanted, least = watched.subject, watched.options.get("least", 1)
    # Our own command line, and that of the shell which started us, hold the very words that are looked for.
    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    running = 0
    for process in psutil.process_iter(["name", "cmdline", "status"]):
        words = process.info["cmdline"] or []
        if " " in wanted:
            line = " ".join(words)
            is_it = wanted in line and process.pid not in ours and "processes=" not in line
        else:
            is_it = wanted in (process.info["name"], *_programs(words), *map(os.path.basename, _programs(words)))
        running += is_it and process.info["status"] != psutil.STATUS_ZOMBIE and process.pid != os.getpid()
    if running >= least:
        yield Observation(f"{watched.shown} is running" + (f" {running} times" if running > 1 else ""))
    elif running:
        yield Observation(
            f"{watched.shown} runs too few times", "major", f"There are {running}, and should be {least}."
        )
    else:
        yield Observation(f"{watched.shown} is not running", "critical")


def _programs(words: list[str]) -> list[str]:
    """The first word, and after an interpreter its script. `less app.py` does not run it."""
    interpreters = ("python", "node", "ruby", "perl", "php", "sh", "bash", "dash")
    is_script = bool(words) and os.path.basename(words[0]).rstrip("0123456789.") in interpreters
    return words[:1] + [word for word in words[1:] if is_script and not word.startswith("-")][:1]
