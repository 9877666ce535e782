"""A URL answers, with the right status and text, and soon enough."""

import time
from collections.abc import Iterator

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.durations import rough_duration
from reach_ci.core.errors import ToolError
from reach_ci.host.checks import Observation, Watched

_SEARCHED = 1024 * 1024


class _Enough(Exception):
    """A download is not followed to its end."""


def check(watched: Watched, deadline: Deadline) -> Iterator[Observation]:
    url, status, text = watched.shown, watched.options.get("status"), watched.options.get("text")
    body, started = bytearray(), time.monotonic()

    def keep(block: bytes) -> None:
        body.extend(block)
        if len(body) >= _SEARCHED:
            raise _Enough

    try:
        follows = not (status and 300 <= status < 400)
        answer = http.send("GET", watched.subject, deadline, headers={}, sink=keep, allow_redirects=follows)
        answer = answer._replace(body=answer.body or bytes(body))
    except _Enough:
        answer = http.HttpAnswer(200, {}, bytes(body))
    except ToolError as error:
        yield Observation(f"{url} does not answer", "critical", str(error))
        return
    seconds = time.monotonic() - started
    took = rough_duration(seconds, 1)
    if answer.status != status if status else answer.status >= 400:
        yield Observation(f"{url} answers {answer.status}" + (f", not {status}" if status else ""), "critical")
    elif text and text not in answer.text:
        yield Observation(f'{url} lacks the text "{text}"', "critical", f"It answered {answer.status}.")
    elif seconds > watched.options["slow"]:
        limit = rough_duration(watched.options["slow"], 1)
        yield Observation(f"{url} is slow", "major", f"It took {took}, and should take at most {limit}.")
    else:
        yield Observation(f"{url} answered {answer.status} in {took}")
