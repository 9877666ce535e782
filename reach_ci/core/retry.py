"""The one retry loop."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import RateLimited, ToolError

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
    first_pause: float = FIRST_PAUSE,
    patience: float = math.inf,
    has_fallback: bool = False,
    on_retry: Callable[[ToolError, float], None] | None = None,
) -> T:
    """Call `attempt` until it succeeds, fails for good, or has had `retries` extra tries.

    No try starts more than `patience` seconds after the first failure, unless a rate limit named the pause
    and there is nobody else to ask.
    """
    give_up_at = math.inf
    failures = 0
    while True:
        try:
            return attempt()
        except ToolError as error:
            give_up_at = min(give_up_at, time.monotonic() + patience)
            backoff = min(first_pause * 2 ** min(failures, 10), max(first_pause, LONGEST_PAUSE))
            pause = backoff if error.retry_after is None else error.retry_after
            is_promised = isinstance(error, RateLimited) and error.retry_after is not None and not has_fallback
            worth_waiting = pause <= LONGEST_REQUESTED_PAUSE and (is_promised or time.monotonic() + pause < give_up_at)
            if not (error.retryable and failures < retries and worth_waiting and pause < deadline.remaining):
                raise
            if on_retry:
                on_retry(error, pause)
        failures += 1
        deadline.sleep(pause)
