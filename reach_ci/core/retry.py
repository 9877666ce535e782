"""The one retry loop."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError

T = TypeVar("T")

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
LONGEST_REQUESTED_PAUSE = 120.0
OUTAGE_PATIENCE = 15.0


def retry(
    attempt: Callable[[], T],
    deadline: Deadline,
    *,
    retries: int,
    patience: float = math.inf,
    on_retry: Callable[[ToolError, float], None] | None = None,
) -> T:
    """Call `attempt` until it succeeds, fails for good, or has had `retries` extra tries.

    No try starts more than `patience` seconds after the first failure, unless the far side named the pause.
    """
    give_up_at = math.inf
    failures = 0
    while True:
        try:
            return attempt()
        except ToolError as error:
            give_up_at = min(give_up_at, time.monotonic() + patience)
            if error.retry_after is None:
                pause = min(FIRST_PAUSE * 2 ** min(failures, 10), LONGEST_PAUSE)
                worth_waiting = time.monotonic() + pause < give_up_at
            else:
                pause = error.retry_after
                worth_waiting = pause <= LONGEST_REQUESTED_PAUSE
            if not (error.retryable and failures < retries and worth_waiting and pause < deadline.remaining):
                raise
            if on_retry:
                on_retry(error, pause)
        failures += 1
        deadline.sleep(pause)
