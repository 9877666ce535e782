"""What the review's steps hand to each other."""

from typing import Literal

from msgspec import Struct

from reach_ci.core.credentials import Credential
from reach_ci.core.records import Finding
from reach_ci.forges.diff import FileDiff

Treatment = Literal["source", "checks", "skip"]


class ChangedFile(Struct, frozen=True):
    """`reason` says why a file is not source. `credentials` are offsets into `diff.text()`."""

    diff: FileDiff
    treatment: Treatment
    reason: str = ""
    credentials: list[Credential] = []

    @property
    def path(self) -> str:
        return self.diff.path


class Change(Struct, frozen=True, kw_only=True):
    """`origin` says where whole files can be read: in git's objects, on disk, or only in the diff itself."""

    label: str
    title: str
    description: str
    origin: Literal["commits", "work tree", "diff"]
    files: list[ChangedFile]


class CheckResults(Struct, frozen=True, kw_only=True):
    """`notes` has, by path, what could not be checked."""

    findings: list[Finding] = []
    silenced: int = 0
    notes: dict[str, str] = {}
    complete: bool = True


class ModelResults(Struct, frozen=True, kw_only=True):
    """`absent` says why no model took part; `failures` has, by path, why a file was not fully reviewed."""

    findings: list[Finding] = []
    absent: str = ""
    failures: dict[str, str] = {}
    dropped: int = 0
