"""Times in words. With no script, a page cannot know the reader's zone, so they are in the server's."""

import time
from datetime import datetime

from reach_ci.core.text import count

HOUR = 3600
DAY = 24 * HOUR


def zone() -> str:
    return time.strftime("%Z")


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment)).astimezone().isoformat()


def span(seconds: float) -> str:
    """Roughly, for an age or a forecast."""
    for unit, length in (("day", DAY), ("hour", HOUR)):
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return f"{max(1, round(seconds / 60))} min"


def ago(moment: float) -> str:
    passed = time.time() - moment
    if passed < -1:
        return f"in {span(-passed)}" if passed < -60 else f"in {-passed:.0f} s"
    return f"{span(passed)} ago" if passed >= 60 else "just now"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
