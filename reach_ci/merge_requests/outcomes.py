"""What became of each finding on a merge request, read from our comments alone."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from msgspec import structs

from reach_ci.core.model_markdown import MODEL_RULE
from reach_ci.core.records import Finding, rank
from reach_ci.core.text import clip
from reach_ci.forges.marker import ThreadState, UnthreadedFinding
from reach_ci.forges.merge_request_session import SaidSoFar, Thread

# `unreported` is gone though its line is the same. `resolved` is the author's own doing, and still counts.
Fate = Literal["open", "fixed", "unreported", "withdrawn", "dismissed", "resolved"]

_MOST_UNTHREADED = 100
_TITLE_LENGTH = 200
_HEADLINE = r"(?m)^\*\*(.+)\*\* \((info|minor|major|critical), `"


class FindingOutcome(NamedTuple):
    """`thread` is None for a finding that stood only in the summary."""

    fate: Fate
    rule: str
    severity: str
    title: str
    path: str
    thread: Thread | None = None


def outcomes(said: SaidSoFar, author: str) -> list[FindingOutcome]:
    """A person may resolve a thread after the last run, so a dismissal is read from the forge and not from a marker."""
    return [outcome_of(thread, author) for thread in said.threads] + [
        FindingOutcome("fixed" if each.fixed else "open", each.rule, each.severity, each.title, each.path)
        for each in said.state.unthreaded
    ]


def outcome_of(thread: Thread, author: str) -> FindingOutcome:
    state = thread.state
    title, severity = state.title, state.severity
    if not severity and (headline := re.search(_HEADLINE, thread.comment.body)):  # The first markers had neither.
        title, severity = _unescaped(headline[1]), headline[2]
    return FindingOutcome(_fate(thread, author), state.rule, severity, title, state.path, thread)


def reason_given(thread: Thread) -> str:
    """The words of whoever settled it: our last answer, or what the reviewer who resolved it wrote there."""
    if thread.is_withdrawn:
        said = [each.body.partition("\n")[2] for each in thread.replies if each.is_ours][-1:]
        said = [_unescaped(each.removeprefix("**Withdrawn.**")) for each in said]
    else:
        resolver = thread.comment.resolved_by
        said = [each.body for each in thread.replies if each.author.login == resolver and not each.is_ours]
    return " ".join(re.sub(r"(?m)^>.*", "", "\n".join(said)).split())


def _unescaped(markdown: str) -> str:
    return re.sub(r"\\(\W|_)|\u200b", r"\1", markdown)


def _fate(thread: Thread, author: str) -> Fate:
    if thread.is_withdrawn:
        return "withdrawn"
    if thread.state.fixed:
        return "unreported" if thread.state.line_remains else "fixed"
    if thread.comment.resolved_by is None:
        return "open"
    return "resolved" if thread.comment.resolved_by == author else "dismissed"


def thread_state(finding: Finding, anchor: str) -> ThreadState:
    return ThreadState(
        fingerprint=finding.fingerprint,
        rule=finding.rule,
        path=finding.path or "",
        anchor=anchor,
        severity=finding.severity,
        title=clip(finding.title, _TITLE_LENGTH),
        # Only the model's quotes are masked, and no scan for secrets could see into a marker.
        quote=finding.quote.strip()[:_TITLE_LENGTH] if finding.rule == MODEL_RULE else "",
    )


def unthreaded(
    earlier: Sequence[UnthreadedFinding], findings: Sequence[Finding], inline: Collection[str], *, complete: bool
) -> list[UnthreadedFinding]:
    """The worst of those with no thread. Only a `complete` run can tell that an earlier one is gone."""
    now = {
        each.fingerprint: UnthreadedFinding(
            each.fingerprint, each.rule, each.severity, clip(each.title, _TITLE_LENGTH), each.path or ""
        )
        for each in findings
    }
    known = {*inline, *(each.fingerprint for each in earlier)}
    new = Counter((each.rule, each.path, each.title) for each in now.values() if each.fingerprint not in known)
    gone = []
    for each in earlier:
        if each.fingerprint in now:
            continue
        if not each.fixed and new[complaint := (each.rule, each.path, each.title)]:
            new[complaint] -= 1  # An edit to its line gave it another fingerprint, and fixed nothing.
        else:
            gone.append(structs.replace(each, fixed=each.fixed or complete))
    listed = [each for each in (*gone, *now.values()) if each.fingerprint not in inline]
    return sorted(listed, key=lambda each: -rank(each.severity))[:_MOST_UNTHREADED]
