"""The checks of `host-check`. Each is a module with `check(watched: Watched, deadline) -> Iterable[Observation]`.

Where one look serves all entries, the module has `survey(entries, deadline)`, and `check` gets that one's result.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reach_ci.core.records import Severity


class HostCheck(NamedTuple):
    """It looks at each entry of the var `of`, and takes these `options` there."""

    module: str
    of: str
    options: tuple[str, ...] = ()
    has_survey: bool = False


HOST_CHECKS = {
    "url": HostCheck("url", "urls", ("status", "text", "slow")),
    "certificate": HostCheck("certificate", "urls", ("days",)),
    "port": HostCheck("port", "ports"),
    "file": HostCheck("file_age", "files", ("age", "size"), has_survey=True),
    "unit": HostCheck("units", "units"),
    "process": HostCheck("processes", "processes", ("least",), has_survey=True),
}


class Watched(NamedTuple):
    """One entry of a var. `shown` is safe to print, and `options` are parsed, with the recipe's defaults."""

    subject: str
    shown: str
    options: Mapping[str, Any]


class Observation(NamedTuple):
    """`words` say how it stands. It is a problem if it has a `severity`. `part` tells apart several of one entry."""

    words: str
    severity: Severity | None = None
    detail: str = ""
    part: str = ""
