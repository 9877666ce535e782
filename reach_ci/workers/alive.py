"""A file that a worker keeps touching, for a probe to look at."""

import os
import time
from pathlib import Path

from reach_ci.config.environment import Environment
from reach_ci.core.errors import ReachError

FRESH_SECONDS = 30


def default_file(environment: Environment) -> Path:
    """Containers may share their home folder, but not their host name."""
    return environment.home / f"worker-{os.uname().nodename}.alive"


def touch(file: Path) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)


def check(file: Path) -> None:
    try:
        age = time.time() - file.stat().st_mtime
    except FileNotFoundError:
        raise ReachError(f"no worker is running: there is no {file}") from None
    if age > FRESH_SECONDS:
        raise ReachError(f"the worker has not touched {file} for {age:.0f} s; restart it")
