"""Time limits and cancellation. Everything that waits does so against a `Deadline`."""

import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from reach_ci.core.errors import Cancelled, TimedOut

T = TypeVar("T")

POLL_SECONDS = 0.05


class Deadline:
    """A point in time, never later than its parent's. Cancelling one cancels all that derive from it.

    `setting` is what a user would raise to move it.
    """

    def __init__(
        self, seconds: float = math.inf, parent: "Deadline | None" = None, setting: str = "the step's timeout"
    ) -> None:
        self.setting = setting
        self._parent = parent
        self._seconds = seconds
        self._end = time.monotonic() + seconds
        self._cancelled_by = ""
        if parent and parent._end < self._end:
            self._seconds, self._end, self.setting = parent._seconds, parent._end, parent.setting

    def within(self, seconds: float) -> "Deadline":
        return Deadline(seconds, self)

    def well_within(self, seconds: float) -> "Deadline":
        """Ends a little before this one does, which leaves time to hand over what there is."""
        early = self.remaining * 0.98
        return self.within(seconds) if seconds < early else Deadline(early, self, self.setting)

    def cancel(self, cause: str) -> None:
        # Signal handlers call this, so it takes no lock and waiters poll.
        self._cancelled_by = cause

    @property
    def cancelled_by(self) -> str:
        return self._cancelled_by or (self._parent.cancelled_by if self._parent else "")

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def check(self) -> None:
        if cause := self.cancelled_by:
            raise Cancelled(f"stopped by {cause}")
        if not self.remaining:
            raise TimedOut(self._seconds)

    def sleep(self, seconds: float) -> None:
        wake = time.monotonic() + seconds
        while (left := wake - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, POLL_SECONDS))

    def wait_for(self, work: Callable[[], T], grace: float = 0.0) -> T:
        """Run `work`, which may block, and give up on it at the deadline.

        A thread cannot be stopped, only left behind. Work that watches the deadline itself gets `grace`
        seconds to clean up and answer.
        """
        self.check()
        results: list[T] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        while thread.is_alive() and self.remaining and not self.cancelled_by:
            thread.join(POLL_SECONDS)
        thread.join(grace)
        if errors:
            context = errors[0].__context__
            try:
                raise errors[0]
            finally:  # Or an error that our caller is handling would pass for its cause.
                errors[0].__context__ = context
        if not results:
            self.check()
        return results[0]
