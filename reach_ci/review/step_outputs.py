"""What the review's steps hand to each other."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from reach_ci.core.records import CommentAnswer, Finding, Usage
from reach_ci.git.diff import FileDiff
from reach_ci.redaction.scan import Credential

Treatment = Literal["source", "checks", "skip"]
# A path and a function in it; a path alone, for what is outside its functions; or a name alone, for edits that hold it.
Ground = tuple[str, str]
# By path and function, how many lines of code a change adds and removes there.
Extents = dict[str, dict[str, int]]


class ChangedFile(Struct, frozen=True):
    """`reason` says why a file is not source. `credentials` are offsets into `diff.text()`.

    `former_path` is the file of secrets that it was before the change, if it had another name.
    """

    diff: FileDiff
    treatment: Treatment
    reason: str = ""
    credentials: list[Credential] = []
    former_path: str = ""

    @property
    def path(self) -> str:
        return self.diff.path


class Change(Struct, frozen=True, kw_only=True):
    """`origin` says where whole files can be read: in git's objects, on disk, or only in the diff itself.

    `series` has the patches of a diff file that changes a file more than once.
    """

    label: str
    title: str
    description: str
    commits: list[str]
    base: str
    head: str
    origin: Literal["commits", "work tree", "diff"]
    files: list[ChangedFile]
    series: tuple[FileDiff, ...] = ()
    is_one_commit: bool = False


class CheckResults(Struct, frozen=True, kw_only=True):
    """`notes` has, by path, what could not be checked."""

    findings: list[Finding] = []
    silenced: int = 0
    notes: dict[str, str] = {}
    complete: bool = True


class Claim(Struct, frozen=True, kw_only=True):
    """A defect as the model reports it. Its quote is trusted more than its line."""

    path: str = ""
    line: int | None = None
    quote: str | None = ""
    scenario: str = ""
    title: str
    severity: str = "minor"
    replacement: str | None = None


class Verdict(Struct, frozen=True):
    """What the second pass makes of a finding."""

    verdict: Literal["refuted", "stands"]
    reason: str = ""


class KeptFinding(Struct, frozen=True):
    """Stored in the summary's marker. It stands `offset` lines into the edit that is named, or with none on no line.

    `basis` is a hash of its function and of its `grounds`, which are what was looked up for it.
    """

    claim: Claim
    edit: str
    offset: int
    removed: bool
    grounds: list[Ground] = []
    basis: str = ""


class Passage(Struct, frozen=True):
    """Stored in the summary's marker: a part of the walkthrough, and the names of some edits that it tells of."""

    text: str
    edits: list[str]


class ModelMemory(Struct, frozen=True):
    """Stored in the summary's marker: which edits this reviewer has read, what it found, and what that cost."""

    reviewer: str = ""
    edits: list[str] = []
    findings: list[KeptFinding] = []
    usage: Usage = Usage()
    walkthrough: list[Passage] = []
    rules: list[str] = []  # Names of the guidelines that it read under.
    # Unset in the markers of earlier releases, which a rerun must leave as they are.
    extents: Extents | UnsetType = UNSET
    cleared: list[KeptFinding] | UnsetType = UNSET  # Findings that were fixed or refuted, and may come back.


class ModelResults(Struct, frozen=True, kw_only=True):
    """`absent` says why no model took part; `failures` has, by path, why a file was not fully reviewed.

    `unchanged` are the paths that were reviewed before, and `doubted` the earlier findings that it judged anew.
    `shaken` are the earlier findings that rest on code which has changed.
    `fresh` has the fingerprints of the findings that are this run's own, and `read_anew` the paths of a full review.
    """

    findings: list[Finding] = []
    absent: str = ""
    failures: dict[str, str] = {}
    dropped: int = 0
    unchanged: frozenset[str] = frozenset()
    doubted: list[Finding] = []
    shaken: list[Finding] = []
    memory: ModelMemory | None = None
    fresh: frozenset[str] = frozenset()
    read_anew: frozenset[str] = frozenset()
    effort: str = ""
    refuted: int = 0
    seconds: float = 0.0
    answers: list[CommentAnswer] = []
