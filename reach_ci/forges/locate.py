"""Which merge request or pipeline is meant: the one that this process runs in, or the one at a URL."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from reach_ci.core.errors import UsageError
from reach_ci.forges.table import FORGES

if TYPE_CHECKING:
    from reach_ci.forges.merge_request import MergeRequest
    from reach_ci.forges.pipeline import Pipeline
    from reach_ci.forges.platform import Platform

_URL = r"(https?://)(?:[^/@]*@)?([^/]+)/(.+?)/(?:-/)?{tail}/(\d+)(?:[/?#]|$)"


def ci_platforms(env: Mapping[str, str]) -> "Iterator[Platform]":
    """Those whose CI job this process is: more than one where a runner runs inside another's job."""
    for forge, row in FORGES.items():
        if row.in_ci_job(env):
            from reach_ci.forges.platform import platform_of

            yield platform_of(forge)


def from_pipeline(env: Mapping[str, str]) -> "MergeRequest | None":
    return next(filter(None, (platform.from_env(env) for platform in ci_platforms(env))), None)


def current_pipeline(env: Mapping[str, str]) -> "Pipeline | None":
    return next((platform.pipeline(env) for platform in ci_platforms(env)), None)


def from_url(url: str) -> "list[MergeRequest]":
    """The ways to read the URL, likeliest first."""
    from reach_ci.forges.platform import platforms

    for platform in platforms():
        tail = re.escape(platform.url_tail.removeprefix("-/"))
        if found := re.match(_URL.format(tail=tail), url.strip()):
            return platform.from_url(found[1] + found[2], found[3], int(found[4]))
    tails = " or .../".join(f"{platform.url_tail}/1" for platform in platforms())
    raise UsageError(f"--mr takes an address such as https://HOST/GROUP/PROJECT/{tails}")
