"""Tie this run's findings to the threads of earlier runs, and say what became of the other threads."""

from collections import defaultdict
from typing import Any, NamedTuple

from msgspec import structs

from reach_ci.core.model_markdown import MODEL_RULE
from reach_ci.core.records import Finding, ForMergeRequest, fingerprint, rank
from reach_ci.merge_requests.recall import OpenThread, Recall
from reach_ci.review.anchors import Spot, anchors_of, locate
from reach_ci.review.dismissals import followed, is_at
from reach_ci.review.edits import content_name
from reach_ci.review.placement import says_the_same, squeezed, titles_agree
from reach_ci.review.step_outputs import Change, CheckResults, ModelResults

_UNPARSED = ("python/syntax", "conflict-marker")


class FindingSources(NamedTuple):
    checks: CheckResults
    lint: CheckResults | None
    model: ModelResults

    @property
    def findings(self) -> list[Finding]:
        found = list(self.checks.findings)
        for further in (self.lint.findings if self.lint else [], self.model.findings):
            found += _not_yet_said(further, found)
        return found


def _not_yet_said(findings: list[Finding], said: list[Finding]) -> list[Finding]:
    by_place = defaultdict(list)
    for finding in said:
        by_place[finding.place].append(finding)

    def is_said(finding: Finding) -> bool:
        as_severe = (other for other in by_place[finding.place] if rank(other.severity) >= rank(finding.severity))
        return any(says_the_same(other, finding) for other in as_severe)

    return [finding for finding in findings if not is_said(finding)]


def _kind(finding: Finding) -> str:
    """Tells two findings of one rule on one line apart. A model words the same one differently each time."""
    return "" if finding.rule == MODEL_RULE else fingerprint(finding.title)[:8]


def carry_on(change: Change, sources: FindingSources, recall: Recall) -> tuple[list[Finding], ForMergeRequest]:
    """The findings, each under the fingerprint of its thread if it has one."""
    found, paths = sources.findings, {file.path for file in change.files}
    wanted = {finding.path for finding in found} | {thread.path for thread in recall.threads}
    anchors = anchors_of(file.diff for file in change.files if file.path in wanted or not wanted <= paths)
    located = locate(recall.threads, anchors, paths)
    at = {
        (located[each.fingerprint], each.rule, each.title): each.fingerprint
        for each in recall.threads
        if each.fingerprint in located
    }
    spoken_for = {thread.fingerprint for thread in recall.threads}
    names = [at.pop((Spot.of(finding), finding.rule, _kind(finding)), None) for finding in found]
    unmatched = [each for each in recall.threads if each.fingerprint not in names]
    new = {index: finding for index, finding in enumerate(found) if names[index] is None}
    on_edited_lines = followed(new, unmatched, anchors, located, paths)
    findings = []
    for index, finding in enumerate(found):
        if (name := names[index] or on_edited_lines.get(index)) is None:
            name = finding.fingerprint
            while name in spoken_for:  # By a thread on an equal line elsewhere.
                name = fingerprint(name)
        findings.append(structs.replace(finding, fingerprint=name))

    present = {finding.fingerprint for finding in findings}
    absent = [
        thread for thread in recall.threads if thread.fingerprint not in present and thread.fingerprint in located
    ]
    # A thread stays on its own lines while they last, wherever the model now points, and so keeps its suggestion.
    staying = [each for each in unmatched if each.fingerprint in located and _is_intact(each, located, change)]
    memory: dict[str, Any] = {"change": content_name([file.diff for file in change.files])}
    return findings, ForMergeRequest(
        memory=memory | {"model": sources.model.memory or {}},
        anchors={each.fingerprint: f"{_kind(each)}:{anchors.get(Spot.of(each), '')}" for each in findings}
        | {each.fingerprint: f"{each.title}:{anchors[located[each.fingerprint]]}" for each in (*absent, *staying)},
        keep_open=[each.fingerprint for each in absent if _may_stand(each, located[each.fingerprint], sources)],
        unchanged=[
            each.fingerprint for each in absent if not _is_among(each, located[each.fingerprint], sources.model.shaken)
        ],
        answers=sources.model.answers,
        reopened=list(recall.reopened),
    )


def _is_intact(thread: OpenThread, located: dict[str, Spot], change: Change) -> bool:
    """Its anchor stands for only the first of its lines."""
    diff = next(file.diff for file in change.files if file.path == located[thread.fingerprint].path)
    return squeezed(thread.quote) in squeezed("\n".join(line.text for line in diff.lines() if line.sign != "-"))


def _is_among(thread: OpenThread, spot: Spot, findings: list[Finding]) -> bool:
    return thread.rule == MODEL_RULE and any(
        Spot.of(each) == spot or (is_at(each, spot.path, spot.line) and titles_agree(thread.headline, each.title))
        for each in findings
    )


def _may_stand(thread: OpenThread, spot: Spot, sources: FindingSources) -> bool:
    """Whether a finding whose line is still there is absent only because nobody looked."""
    if thread.rule == MODEL_RULE:
        return spot.path not in sources.model.read_anew and not _is_among(thread, spot, sources.model.doubted)
    source = sources.lint if thread.rule.startswith("lint/") else sources.checks
    is_unparsed = any(each.rule in _UNPARSED and each.path == spot.path for each in sources.checks.findings)
    return not (source and source.complete) or (is_unparsed and thread.rule.startswith(("python/", "lint/")))
