"""What a run produces. Gates and output formats work on these records alone."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec import Struct, field

Severity = Literal["info", "minor", "major", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


def rank(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def fingerprint(*parts: object) -> str:
    from hashlib import sha256

    return sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]


class Finding(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One thing to act on. Its texts are plain, never markup.

    `line` counts in the new file. A finding on removed code also has `old_line`, and `line` is then where
    that code used to be. `suggestion` replaces `line` through `end_line`.
    """

    rule: str
    severity: Severity
    title: str
    body: str = ""
    path: str | None = None
    line: int | None = None
    fingerprint: str = ""
    end_line: int | None = None
    old_line: int | None = None
    quote: str = ""
    suggestion: str | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path or ""


def worst(findings: Iterable[Finding]) -> Severity:
    return max((finding.severity for finding in findings), key=rank, default="info")


class CommentAnswer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An answer `to` the comments with these ids, in a model's Markdown. `withdraws` is a finding's fingerprint.

    A withdrawal that rests on a `proof`, a path and the hash of a line there, lasts as long as that line.
    """

    to: list[int]
    text: str
    withdraws: str = ""
    proof: tuple[str, str] | None = None


class ForMergeRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`memory` is kept in our comment for the next run, and each finding's anchor in its thread.

    The lists have threads whose finding is absent: those to leave open, and those whose code has not changed.
    `walkthrough` is the text that the body starts with, which is folded when long.
    """

    memory: dict[str, Any] = {}
    anchors: dict[str, str] = {}
    keep_open: list[str] = []
    unchanged: list[str] = []
    walkthrough: str = ""
    answers: list[CommentAnswer] = []
    reopened: list[str] = []  # Withdrawn threads whose proof is gone.


class Report(Struct, frozen=True, kw_only=True):
    """Readers get the `body`, then the findings, then the `footer`. Both texts are Markdown.

    They are `escaped` if all outside text in them is, so that a backslash is never a command's own.
    """

    title: str
    severity: Severity = "info"
    body: str = ""
    footer: str = ""
    escaped: bool = False
    findings: list[Finding] = []
    data: dict[str, Any] = {}
    mr: ForMergeRequest = field(default_factory=ForMergeRequest)


class Usage(Struct, frozen=True):
    """`input_tokens` include those read from a provider's cache, and those written to it.

    It is also stored by position, so a new field goes last.
    """

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


FailureKind = Literal["parameter_validation_error", "execution_error", "business_error"]
EntryKind = Literal["model", "tool_call_attempt", "call", "note"]
TaskStatus = Literal["ok", "max_iterations", "max_tokens", "deadline", "loop", "tool_failed", "model_failed"]


class TraceEntry(Struct, frozen=True, kw_only=True):
    """One thing that happened in an agent's task. `text` is the model's words, a call's result, or the loop's note.

    `failure` is set on a call that failed, also where a fallback then gave its result. Each attempt that a call took
    stands before it.
    """

    iteration: int
    kind: EntryKind
    text: str = ""
    tool: str = ""
    arguments: dict[str, Any] = {}
    failure: FailureKind | None = None
    seconds: float = 0.0
    tokens: int = 0


class Trace(Struct, frozen=True, kw_only=True):
    """An agent's task from start to end, redacted."""

    request_id: str
    task: str
    status: TaskStatus
    iterations: int
    usage: Usage
    entries: list[TraceEntry]


StepStatus = Literal["ok", "recovered", "skipped", "failed"]


class StepResult(Struct, frozen=True):
    """`detail` says why a step failed, was skipped or needed recovering."""

    name: str
    status: StepStatus
    attempts: int = 0
    seconds: float = 0.0
    detail: str = ""


class Receipt(Struct, frozen=True):
    to: str
    status: Literal["sent", "unchanged", "queued", "failed"]
    detail: str


class RunResult(Struct, frozen=True, kw_only=True):
    """A finished run, redacted. `worth_sending` is the report's `when`."""

    run_id: str
    recipe: str
    status: Literal["ok", "failed"]
    steps: list[StepResult]
    outputs: dict[str, Any] = {}
    last_output: dict[str, Any] = {}
    usage: Usage = Usage()
    report: Report | None = None
    deliveries: list[Receipt] = []
    errors: list[str] = []
    worth_sending: bool = True
    traces: list[Trace] = []
