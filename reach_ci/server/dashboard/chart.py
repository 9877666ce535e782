"""A disk's use over time, in percent of the plot's width and height, so that the browser fits it to any screen."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from reach_ci.core.text import byte_size
from reach_ci.host.forecast import Sample
from reach_ci.server.dashboard.times import DAY, HOUR

Point = tuple[float, float]

_MOST_LABELS = 5
_SHORTEST = 6 * HOUR
# A distant forecast would squeeze the measurements into a corner.
_FURTHEST = 14 * DAY


class Chart(NamedTuple):
    """Heights count down from the top, as in SVG."""

    line: list[Point]
    forecast: Point | None
    reaches_full: bool
    times: list[tuple[float, str]]
    levels: list[tuple[float, str]]


def draw(samples: list[Sample], size: int | None, seconds_left: float | None) -> Chart:
    """Without the disk's `size`, the scale is in bytes."""
    latest, used = samples[-1]
    ahead = min(seconds_left or 0, _FURTHEST)
    start, end = min(samples[0][0], latest - _SHORTEST), latest + ahead
    top = size or max(value for _, value in samples) * 1.25 or 1

    def point(moment: float, value: float) -> Point:
        # A disk that was shrunk once held more than it can now.
        return round(100 * (moment - start) / (end - start), 2), round(100 - 100 * min(max(value / top, 0), 1), 2)

    forecast = None
    if seconds_left is not None:
        forecast = point(end, used + (top - used) * (ahead / seconds_left if seconds_left else 1))
    return Chart(
        line=[point(*sample) for sample in samples],
        forecast=forecast,
        reaches_full=ahead == seconds_left,
        times=[(point(moment, 0)[0], label) for moment, label in _time_labels(start, end)],
        levels=[(100 - share, f"{share}%" if size else byte_size(top * share / 100)) for share in (0, 50, 100)],
    )


def _time_labels(start: float, end: float) -> Iterator[tuple[float, str]]:
    """At round local times, clear of the edges, where a label would be cut."""
    wanted = (end - start) / HOUR / _MOST_LABELS
    hours = next((each for each in (2, 3, 6, 12) if each >= wanted), 24 * ceil(wanted / 24))
    margin = (end - start) * 0.06
    mark = datetime.fromtimestamp(start).replace(hour=0, minute=0, second=0, microsecond=0)
    while (moment := mark.timestamp()) < end - margin:
        if moment > start + margin:
            yield moment, time.strftime("%H:%M" if mark.hour else f"%b {mark.day}", time.localtime(moment))
        mark += timedelta(hours=hours)
