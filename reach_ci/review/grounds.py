"""What a finding rests on, so that a later push to any of it has the finding judged again."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from reach_ci.core.records import Finding, fingerprint
from reach_ci.git.diff import FileDiff
from reach_ci.review.code_base import CodeBase
from reach_ci.review.step_outputs import Ground

_MOST_GROUNDS = 60
_NEARBY = 10


class Sight(NamedTuple):
    """Lines that the model was shown for a `name`. With no `path`, it asked where the name stands."""

    name: str
    path: str = ""
    numbers: range = range(0)


def grounds_of(sights: Sequence[Sight], earlier: Sequence[Ground], code: CodeBase) -> list[Ground]:
    """What was asked for and read comes before single matching lines, since a marker has only so much room."""
    grounds: dict[Ground, None] = {}
    for sight in sorted(sights, key=lambda sight: (len(sight.numbers) == 1, sight.path, sight.name)):
        if len(grounds) >= _MOST_GROUNDS:
            break
        functions = [code.outline(sight.path).function_at(number) for number in sight.numbers]
        names = [function.name if function else "" for function in functions] if sight.path else [sight.name]
        grounds |= dict.fromkeys((sight.path, name) for name in names)
    return sorted([*(grounds | dict.fromkeys(earlier))][: _MOST_GROUNDS * 2])


def surroundings(finding: Finding, code: CodeBase) -> range:
    """The finding's function or, outside any, the lines near it."""
    line = finding.line or 0
    function = code.outline(finding.path or "").function_at(line)
    return function.numbers if function else range(line - _NEARBY, line + _NEARBY + 1)


def bears_on(sight: Sight, finding: Finding, code: CodeBase) -> bool:
    """Whether something that was shown unasked has to do with this finding."""
    return sight.name in re.findall(r"\w+", "\n".join([finding.title, finding.body, *_function(finding, code)]))


def _function(finding: Finding, code: CodeBase) -> list[str]:
    function = code.outline(finding.path).function_at(finding.line) if finding.path and finding.line else None
    return code.lines_if_any(finding.path or "")[function.start - 1 : function.end] if function else [finding.quote]


def basis_of(finding: Finding, grounds: Sequence[Ground], files: Mapping[str, FileDiff], code: CodeBase) -> str:
    """Changes when any of that code does. It holds no line number, so a clean rebase keeps it."""
    code.load(path for path, _ in grounds if path)
    if finding.line:
        near = surroundings(finding, code)
        edits = [
            line.sign + line.text for line in files[finding.path or ""].lines() if line.new in near and line.sign != " "
        ]
    else:
        edits = list(_changed_rows([files[finding.path or ""]] if finding.path in files else list(files.values())))
    parts = [*edits, *_function(finding, code)]
    for path, name in grounds:
        if path:
            outline = code.outline(path)
            owned = ((outline.function_at(number), line) for number, line in enumerate(code.lines_if_any(path), 1))
            parts += [line for owner, line in owned if (owner.name if owner else "") == name and line.strip()]
        else:
            word = re.compile(rf"\b{re.escape(name)}\b")
            parts += [row for row in _changed_rows(list(files.values())) if name in row and word.search(row)]
    return fingerprint("\n".join(parts))[:12]


def _changed_rows(files: Sequence[FileDiff]) -> Iterator[str]:
    return (row for file in files for hunk in file.hunks for row in hunk.rows if row[0] != " ")
