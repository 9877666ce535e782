"""A file exists, is fresh and is large enough, as last night's backup should be."""

import os
import time
from collections.abc import Iterator

from reach_ci.core.deadline import Deadline
from reach_ci.core.durations import duration_in_words, rough_duration
from reach_ci.core.text import byte_size, printable_path
from reach_ci.host.checks import Observation, Watched
from reach_ci.host.run_probe import probe


def check(watched: Watched, deadline: Deadline) -> Iterator[Observation]:
    """Of a glob or a folder, the newest file counts. Backups often lie on a mount that can hang, hence the probe."""
    path, name = os.path.abspath(os.path.expanduser(watched.subject)), watched.shown
    found = probe("newest", [path], deadline.remaining * 0.8, deadline)[path]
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
