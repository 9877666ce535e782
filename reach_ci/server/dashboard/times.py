"""Times in words. With no script, a page cannot know the reader's zone, so they are in the server's."""

import time
from datetime import datetime

from reach_ci.core.durations import rough_duration

HOUR = 3600
DAY = 24 * HOUR


def zone() -> str:
    return time.strftime("%Z")


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment)).astimezone().isoformat()


def brief(seconds: float) -> str:
    """Short enough for a table's cell."""
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 90:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 1.5 * HOUR else f"{seconds / HOUR:.1f} h"


def ago(moment: float) -> str:
    passed = time.time() - moment
    if passed < -1:
        return f"in {rough_duration(-passed)}"
    return f"{rough_duration(passed)} ago" if passed >= 60 else "just now"
