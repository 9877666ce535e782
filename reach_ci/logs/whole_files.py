"""The clusters of whole files, each given as its blocks of lines. Nothing is remembered."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from reach_ci.logs.mining.classifier import EventKind
from reach_ci.logs.mining.grouper import Batch, Grouper
from reach_ci.logs.mining.table import Cluster, ClusterTable
from reach_ci.redaction.redactor import Redactor

_LINES_AT_A_TIME = 65_536


def _batches(logs: Iterable[Iterable[bytes]], redactor: Redactor) -> Iterator[Batch]:
    grouper = Grouper(ClusterTable(), redactor)
    for number, blocks in enumerate(logs):
        yield from grouper.batches(blocks, str(number))


def clusters_of(logs: Iterable[Iterable[bytes]], redactor: Redactor) -> list[dict[str, Any]]:
    """The most frequent first. A stack trace counts once."""
    counts: Counter[EventKind | None] = Counter()
    for batch in _batches(logs, redactor):
        counts.update(batch.counts)
    rows: dict[Cluster, dict[str, Any]] = {}
    for kind, count in counts.items():
        if kind:
            cluster = kind.cluster.current
            empty = {"id": cluster.id, "template": cluster.text, "count": 0, "counts": Counter()}
            row = rows.setdefault(cluster, empty | {"example": kind.example})
            row["count"] += count
            row["counts"][kind.level_and_code or "plain"] += count
    return sorted(rows.values(), key=lambda row: -row["count"])


def ids_by_line(logs: Iterable[Iterable[bytes]], redactor: Redactor) -> Iterator[str]:
    """Text with one id on each line. It comes at the end, because a later line may still merge two clusters."""
    numbers: dict[EventKind, int] = {}
    lines, number = array("I"), 0
    for batch in _batches(logs, redactor):
        for kind in batch.kinds:
            number = numbers.setdefault(kind, len(numbers)) if kind else number
            lines.append(number)
    ids = [f"{kind.cluster.current.id}\n" for kind in numbers] or ["-\n"]  # Blank lines alone have none.
    rows = map(ids.__getitem__, lines)
    while text := "".join(islice(rows, _LINES_AT_A_TIME)):
        yield text
