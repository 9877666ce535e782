"""A file exists, is fresh and is large enough, as last night's backup should be."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from reach_ci.core.deadline import Deadline
from reach_ci.core.durations import duration_in_words, rough_duration
from reach_ci.core.text import byte_size, printable_path
from reach_ci.host.checks import Observation, Watched
from reach_ci.host.run_probe import probe


def survey(entries: Sequence[Watched], deadline: Deadline) -> dict[str, Any]:
    """Backups often lie on a mount that can hang, hence the probe, in which no path waits for another."""
    paths = {each.subject: os.path.abspath(os.path.expanduser(each.subject)) for each in entries}
    found = probe("newest", list(paths.values()), deadline.remaining * 0.8, deadline)
    return {subject: found[path] for subject, path in paths.items()}


def check(watched: Watched, newest: dict[str, Any]) -> Iterator[Observation]:
    """Of a glob or a folder, the newest file counts."""
    found, name = newest[watched.subject], watched.shown
    if not found.get("done"):
        yield Observation(f"{name} cannot be looked at", "critical", "Its file system does not answer.")
    elif "modified" not in found:
        yield Observation(f"{name} is missing", "critical", found.get("error", ""))
    else:
        age, oldest, least = time.time() - found["modified"], watched.options["age"], watched.options.get("size", 0)
        facts = f"{printable_path(found['file'])} has {byte_size(found['size'])}, and is {rough_duration(age)} old"
        if oldest and age > oldest:
            yield Observation(f"{name} is older than {duration_in_words(oldest)}", "critical", f"{facts}.")
        elif found["size"] < least:
            yield Observation(f"{name} is smaller than {byte_size(least)}", "critical", f"{facts}.")
        else:
            yield Observation(facts)
