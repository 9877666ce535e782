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
    from reach_ci.git.repository import Repository

_URL = r"(https?://)(?:[^/@]*@)?([^/]+)/(.+?)/(?:-/)?{tail}/(\d+)(?:[/?#]|$)"
_REMOTE = r"(?:\w+://)?(?:[^/@]*@)?([^:/]+)(?::\d+)?[:/]/?(.*?)(?:\.git)?/?"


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


def known_project(forge: str, repository: "Repository | None", env: Mapping[str, str]) -> "MergeRequest | None":
    """This clone's project, if a pipeline's variables or the host of `origin` say that it is on this forge."""
    from msgspec import structs

    from reach_ci.forges.platform import platform_of

    origin = repository.ask("config", "remote.origin.url") if repository else None
    found = re.fullmatch(_REMOTE, origin or "")
    host, path = found.groups() if found else ("", "")
    server = platform_of(forge).known_server(env, host)
    return server and structs.replace(server, project=server.project or path)
