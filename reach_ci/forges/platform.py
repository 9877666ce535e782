"""All that differs between forges. Each one's folder has a `platform.py` whose `PLATFORM` says it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from reach_ci.forges.table import FORGES

if TYPE_CHECKING:
    from pathlib import Path

    from reach_ci.core.deadline import Deadline
    from reach_ci.core.events import Say
    from reach_ci.core.records import Finding
    from reach_ci.forges.ci_job_api import CiJobApi
    from reach_ci.forges.ci_log import CiStep, MarkedLine
    from reach_ci.forges.merge_request import MergeRequest
    from reach_ci.forges.pipeline import CiJobPage, Pipeline, Push
    from reach_ci.forges.protocol import Forge
    from reach_ci.forges.webhook import WebhookFormat

Env = Mapping[str, str]


class Platform(Protocol):
    """Only the two `connect` methods may import an SDK."""

    url_tail: str  # What stands between the project and the number in a merge request's address.
    has_subgroups: bool

    def from_url(self, server: str, path: str, number: int) -> "list[MergeRequest]":
        """The ways to read the parts of an address that has `url_tail`, likeliest first."""

    def known_server(self, env: Env, origin_host: str) -> "MergeRequest | None":
        """Never a guess: a self-hosted instance's token must not be sent to the public one."""

    def from_env(self, env: Env) -> "MergeRequest | None": ...
    def pipeline(self, env: Env) -> "Pipeline | None": ...
    def push(self, env: Env) -> "Push": ...
    def ci_job_page(self, env: Env) -> "CiJobPage": ...

    def annotations(self, findings: "Sequence[Finding]") -> Iterable[str]:
        """The lines to print so that the runner shows these."""

    def defused(self, text: str, *, is_json: bool) -> str:
        """The text with nothing in it that the runner would obey."""

    def failed_steps(self, lines: "Sequence[MarkedLine]") -> "list[CiStep]":
        """None of them, if the log is another runner's."""

    def write_pipeline(self, root: "Path", source: str) -> str:
        """Add the review to the project's pipeline, and return what to tell the user."""

    def webhooks(self) -> "WebhookFormat": ...
    def connect(self, request: "MergeRequest", token: str, deadline: "Deadline", say: "Say") -> "Forge": ...
    def connect_to_ci(self, pipeline: "Pipeline", token: str, deadline: "Deadline", say: "Say") -> "CiJobApi": ...


def platform_of(forge: str) -> Platform:
    platform: Platform = import_module(f"reach_ci.forges.{forge}.platform").PLATFORM
    return platform


def platforms() -> Iterator[Platform]:
    return map(platform_of, FORGES)


def connect(request: "MergeRequest", token: str, deadline: "Deadline", say: "Say") -> "Forge":
    return platform_of(request.forge).connect(request, token, deadline, say)
