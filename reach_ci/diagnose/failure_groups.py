"""What the step that reads the logs hands to the step that writes the report."""

from msgspec import Struct


class FailureGroup(Struct, frozen=True, kw_only=True):
    """One way of failing, and the jobs that did so. `note` says why there is no excerpt, or what the forge said."""

    jobs: list[str]
    url: str = ""
    note: str = ""
    steps: list[str] = []
    tests: list[str] = []
    files: list[str] = []
    excerpt: str = ""
    signature: str = ""


class PipelineFailures(Struct, frozen=True, kw_only=True):
    """`excerpt` joins those of the failures. `passed_over` has the jobs that failed but were not looked into."""

    headline: str
    failures: list[FailureGroup] = []
    excerpt: str = ""
    passed_over: list[str] = []
