"""A process is running."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import psutil

from reach_ci.core.deadline import Deadline
from reach_ci.host.checks import Observation, Watched


class _Running(NamedTuple):
    """How many processes go by each name, and their command lines."""

    names: Counter[str]
    lines: list[str]


def survey(entries: Sequence[Watched], deadline: Deadline) -> _Running:
    # Our own command line, and that of the shell which started us, hold the very words that are looked for.
    above_us = {parent.pid for parent in psutil.Process().parents()}
    found = _Running(Counter(), [])
    for process in psutil.process_iter(["name", "cmdline", "status"]):
        if process.info["status"] == psutil.STATUS_ZOMBIE or process.pid == os.getpid():
            continue
        words = process.info["cmdline"] or []
        found.names.update({process.info["name"], *_programs(words), *map(os.path.basename, _programs(words))})
        if process.pid not in above_us and "processes=" not in (line := " ".join(words)):
            found.lines.append(line)
    return found


def check(watched: Watched, found: _Running) -> Iterator[Observation]:
    """One word is a program's or a script's name. Several are a part of a command line."""
    wanted, least = watched.subject, watched.options.get("least", 1)
    running = sum(wanted in line for line in found.lines) if " " in wanted else found.names[wanted]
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
