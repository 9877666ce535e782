"""Failures and rate limits that a test schedules on a fake forge."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Fault:
    method: str
    path_regex: str
    times: float
    answer: Callable
    saved: bool = False
    delay: float = 0
    retry_after: float = 0
    closed_until: float = 0

    def matches(self, request):
        return self.method in (request.method, "*") and re.search(self.path_regex, request.path)


class Faults(list):
    def __init__(self):
        super().__init__()
        self.impatient = []

    def take(self, request):
        """The earliest scheduled fault that is due for this request, if any."""
        matching = [fault for fault in self if fault.matches(request)]
        if any(time.monotonic() < fault.closed_until for fault in matching):
            self.impatient.append(request)
        due = next((fault for fault in matching if fault.times > 0), None)
        if due:
            due.times -= 1
            due.closed_until = time.monotonic() + due.retry_after
        return due
