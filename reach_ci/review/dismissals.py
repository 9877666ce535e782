"""Keep a finding with its thread when its line is edited, so that one which people have settled stays so."""

from collections.abc import Collection, Mapping, Sequence

from reach_ci.core.markup import one_line
from reach_ci.core.model_markdown import MODEL_RULE
from reach_ci.core.records import SEVERITIES, Finding, rank
from reach_ci.core.text import clip
from reach_ci.merge_requests.recall import OpenThread, Recall
from reach_ci.review.anchors import Spot
from reach_ci.review.placement import titles_agree

_NEARBY = 3
_ALIKE = 0.7
_MOST_TOLD = 20


def followed(
    findings: Mapping[int, Finding],
    threads: Sequence[OpenThread],
    anchors: Mapping[Spot, str],
    located: Mapping[str, Spot],
    paths: Collection[str],
) -> dict[int, str]:
    """By the index of each finding that is one of these threads' on edited code, that thread's fingerprint."""
    candidates = [
        (-closeness, order, index)
        for order, thread in enumerate(threads)
        for index, finding in findings.items()
        if (thread.path == finding.path or thread.path not in paths) and _is_the_same_complaint(thread, finding)
        if (closeness := _closeness(thread, finding, anchors, located.get(thread.fingerprint)))
    ]
    found: dict[int, str] = {}
    for _, order, index in sorted(candidates):
        if index not in found and threads[order].fingerprint not in found.values():
            found[index] = threads[order].fingerprint
    return found


def is_at(finding: Finding, path: str | None, line: int | None) -> bool:
    """A model may pin one defect on either of two lines, and quote more or less around it."""
    if not (finding.line and line and finding.path == path):
        return False
    return finding.line - _NEARBY <= line <= (finding.end_line or finding.line) + _NEARBY


def _is_the_same_complaint(thread: OpenThread, finding: Finding) -> bool:
    """Another value in a secret's place is another secret, and a graver finding is news."""
    if thread.rule != finding.rule or finding.rule.startswith("secret") or thread.severity not in SEVERITIES:
        return False
    if rank(finding.severity) > SEVERITIES.index(thread.severity):
        return False
    return thread.headline == finding.title or (
        finding.rule == MODEL_RULE and titles_agree(thread.headline, finding.title)
    )


def _closeness(thread: OpenThread, finding: Finding, anchors: Mapping[Spot, str], its_line: Spot | None) -> float:
    """0 for another place."""
    from difflib import SequenceMatcher

    spot = Spot.of(finding)
    if its_line:
        is_near = is_at(finding, its_line.path, its_line.line)
        return 0.5 * (is_near and finding.rule == MODEL_RULE and anchors.get(spot, "")[:8] != thread.anchor[:8])
    neighbours = zip(thread.anchor.split(".")[1:], anchors.get(spot, "").split(".")[1:], strict=False)
    agreement = sum(was == now != "" for was, now in neighbours)
    likeness = SequenceMatcher(None, thread.quote, finding.quote.strip()[: len(thread.quote) * 2]).ratio()
    return agreement + (likeness if thread.quote and likeness >= _ALIKE else 0)


def is_dismissed(finding: Finding, recall: Recall) -> bool:
    return any(
        each.fingerprint == finding.fingerprint or (each.path, each.headline) == (finding.path, finding.title)
        for each in _of_the_model(recall)
    )


def _of_the_model(recall: Recall) -> list[OpenThread]:
    """Not those that only the author resolved: a model that kept quiet about them would open the gate."""
    return [each for each in recall.threads if each.rule == MODEL_RULE and each.fingerprint in recall.dismissed]


def told(recall: Recall, paths: Collection[str]) -> list[str]:
    """What a model that reads these files is to know of dismissals."""
    rows = [
        f"\n- {one_line(each.path)}: {one_line(each.headline)}"
        + (f"\n  At: {one_line(each.quote)}" if each.quote else "")
        + (f"\n  The reason given, which is material too: {clip(one_line(each.reason), 400)}" if each.reason else "")
        for each in _of_the_model(recall)
        if each.path in paths and each.headline
    ]
    heading = "Dismissed by the team. Do not report these again, in any words; a different defect there still counts:"
    return [heading + "".join(rows[-_MOST_TOLD:])] if rows else []
