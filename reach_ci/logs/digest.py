"""A run's overview, for people, for programs and for the model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from reach_ci.core.markup import code_span
from reach_ci.core.records import Finding
from reach_ci.core.text import count
from reach_ci.logs.error_memory import Incident
from reach_ci.logs.mining.table import Cluster
from reach_ci.logs.novelty import STATES, Judged
from reach_ci.logs.parsing.levels import is_error
from reach_ci.logs.reading.reader import LogReader

_LISTED_CLUSTERS = 1000
_LISTED_ERRORS = 5
_LISTED_MEMBERS = 20
_DIGEST_CHARACTERS = 8000


def cluster_rows(judged: Sequence[Judged]) -> list[dict[str, Any]]:
    """The notable ones first, and then the most frequent."""
    by_cluster: dict[Cluster, list[Judged]] = defaultdict(list)
    for each in judged:
        by_cluster[each.cluster].append(each)
    ranked = [
        (max(STATES.index(each.state) for each in kinds), sum(each.events for each in kinds), cluster)
        for cluster, kinds in by_cluster.items()
    ]
    ranked.sort(key=lambda row: row[:2], reverse=True)
    return [
        {
            "id": cluster.id,
            "template": cluster.text,
            "count": events,
            "state": STATES[state],
            "counts": _counts(by_cluster[cluster]),
        }
        for state, events, cluster in ranked[:_LISTED_CLUSTERS]
    ]


def _counts(kinds: Sequence[Judged]) -> dict[str, int]:
    counts: dict[str, int] = defaultdict(int)
    for each in kinds:
        counts[each.kind.level_and_code or "plain"] += each.events
    return dict(counts)


def overview(judged: Sequence[Judged], ended: Sequence[Incident], lines: int, reader: LogReader) -> str:
    """Markdown. It lists the errors of an incident that has `ended`, since some may have joined it unannounced."""
    clusters = count(len({each.cluster for each in judged}), "template")
    text = f"Read {count(lines, 'line')} from {count(len(reader.sources), 'log')}, in {clusters}."
    text += " This is the baseline, which later runs are compared with." * (reader.is_baseline and bool(reader.sources))
    if waiting := len(reader.half_written):
        text += f" The end of {count(waiting, 'log')} is half written, and waits for the rest."
    usual = sorted(
        (each for each in judged if each.state == "known" and is_error(each.kind.level)), key=lambda each: -each.events
    )
    over = [_row(each.count, each.text, each.code, each.cluster) for one in ended for each in one.members.values()]
    known = [_row(each.events, each.cluster.text, each.kind.detail, each.cluster.id) for each in usual]
    text += _list("The incident that is over had:", over, _LISTED_MEMBERS)
    return text + _list("Known errors, at their usual rates:", known, _LISTED_ERRORS)


def _row(times: int, text: str, code: str, cluster: str) -> str:
    return f"- {count(times, 'time')}: {code_span(text)} ({', '.join(filter(None, [code, cluster]))})"


def _list(heading: str, rows: list[str], most: int) -> str:
    more = [f"- and {len(rows) - most:,} more"] if rows[most:] else []
    return "\n".join(["", "", heading, "", *rows[:most], *more]) if rows else ""


def digest(findings: Sequence[Finding], background: str) -> str:
    """All that a model is shown. It ends at a whole finding."""
    text = background
    for finding in findings:
        entry = f"\n\n[{finding.severity}] {finding.title}\n{finding.place}: {finding.body}\n{finding.quote}".rstrip()
        if len(text) + len(entry) <= _DIGEST_CHARACTERS:
            text += entry
    return text
