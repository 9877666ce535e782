"""The templates of whole files, each given as its blocks of lines. Nothing is remembered."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from reach_ci.logs.mining.classifier import Kind
from reach_ci.logs.mining.grouper import Batch, Grouper
from reach_ci.logs.mining.table import Template, TemplateTable
from reach_ci.redaction.redactor import Redactor

_LINES_AT_A_TIME = 65_536


def _batches(logs: Iterable[Iterable[bytes]], redactor: Redactor) -> Iterator[Batch]:
    grouper = Grouper(TemplateTable(), redactor)
    for blocks in logs:
        yield from grouper.batches(blocks)


def templates_of(logs: Iterable[Iterable[bytes]], redactor: Redactor) -> list[dict[str, Any]]:
    """The most frequent first. A stack trace counts once."""
    counts: Counter[Kind | None] = Counter()
    for batch in _batches(logs, redactor):
        counts.update(batch.kinds)
    rows: dict[Template, dict[str, Any]] = {}
    for kind, count in counts.items():
        if kind:
            template = kind.template.current
            empty = {"id": template.id, "template": template.text, "count": 0, "counts": Counter()}
            row = rows.setdefault(template, empty | {"example": kind.example})
            row["count"] += count
            row["counts"][kind.label or "plain"] += count
    return sorted(rows.values(), key=lambda row: -row["count"])


def ids_by_line(logs: Iterable[Iterable[bytes]], redactor: Redactor) -> Iterator[str]:
    """Text with one id on each line. It comes at the end, because a later line may still merge two templates."""
    numbers: dict[Kind, int] = {}
    lines, number = array("I"), 0
    for batch in _batches(logs, redactor):
        for kind in batch.kinds:
            number = numbers.setdefault(kind, len(numbers)) if kind else number
            lines.append(number)
    ids = [f"{kind.template.current.id}\n" for kind in numbers]
    rows = map(ids.__getitem__, lines)
    while text := "".join(islice(rows, _LINES_AT_A_TIME)):
        yield text
