"""Run the probe, without ever waiting for it to die."""

import marshal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError

_SCRIPT = Path(__file__).with_name("probe.py")
_SECONDS_TO_START = 20


def probe(
    errand: Literal["measure", "weigh", "newest"],
    paths: Sequence[str],
    seconds: float,
    deadline: Deadline,
    mount_points: Sequence[str] = (),
) -> dict[str, Any]:
    """By path, what was found. An entry that is not `done` ran out of time. Weighing goes round `mount_points`."""
    if not paths:
        return {}
    # A process that is stuck in the kernel keeps its files open, so it gets none of ours: no lock, and not cron's pipe.
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-P", _SCRIPT], cwd="/", **pipes)
    assert process.stdin and process.stdout
    read = partial(marshal.load, process.stdout)
    try:
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(marshal.dumps([errand, [*map(str, paths)], [*map(str, mount_points)], float(seconds)]))
        results: dict[str, Any] = deadline.within(seconds + _SECONDS_TO_START).wait_for(read)
    except EOFError:
        process.stdout.close()
        raise ToolError(
            "the process that measures the disks died; check the machine's memory", retryable=True
        ) from None
    finally:
        process.kill()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
    process.stdout.close()
    return results
