"""What the model would nearly always ask for, fetched before it does: other users, and new callees."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from reach_ci.core.errors import ToolError
from reach_ci.core.markup import one_line
from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import language_of, suffixes_like
from reach_ci.git.path_kinds import is_test
from reach_ci.git.search import LineMatch
from reach_ci.review import chunks
from reach_ci.review.code_base import CodeBase
from reach_ci.review.grounds import Sight
from reach_ci.review.references import (
    Mentions,
    definition_at,
    definition_text,
    is_code,
    match_text,
    mentions_of,
    nearest_first,
)
from reach_ci.review.signatures import is_comment, is_import
from reach_ci.review.touched_names import Touched, touched_names

_MOST_NAMES = 150
_USES_SHOWN = 5
_DEFINITION_LENGTH = 900
_MOST_TRIED = 12
_SEARCHES = 3
_SMALLEST_NOTE = 150
# A name that stands in more places than this is the project's vocabulary, and a few of them would tell nothing.
_COMMON = {"calls": 60, "body": 12, "state": 10}
_GETTER = re.compile(r"\(\)[^{(]{0,40}\{\s*+return [\w.]++;?\s*+\}$")


class BriefingNote(NamedTuple):
    text: str
    sights: list[Sight]


class _Lead(NamedTuple):
    """A note before any file is read for it. The lowest `rank` is the most useful."""

    rank: float
    touched: Touched
    lines: list[LineMatch]


class Briefing:
    """One search serves every chunk. Unless it `investigates`, it tells only of signatures that no longer fit."""

    def __init__(
        self, unread: Sequence[FileDiff], files: Sequence[FileDiff], code: CodeBase, *, investigates: bool
    ) -> None:
        self._code = code
        self._written = {file.path: set(file.added_numbers()) for file in files}
        self._touched: dict[str, list[Touched]] = defaultdict(list)
        found: list[Touched] = []
        sources = [file for file in unread if is_code(file.path) and not is_test(file.path)]
        code.load(file.path for file in sources if investigates)
        for file in sources:
            if code.can_be_searched and len(found) < _MOST_NAMES * 3:
                found += touched_names(file, code if investigates else None)
        found.sort(key=lambda touched: touched.how not in ("signature", "gone"))
        names = set(islice(dict.fromkeys(touched.name for touched in found), _MOST_NAMES))
        for touched in (touched for touched in found if touched.name in names):
            self._touched[touched.path].append(touched)
        globs = sorted({f"*.{suffix}" for path in self._touched for suffix in suffixes_like(path)})
        self._mentions = _rare_mentions(names, code, globs)

    def notes(self, chunk: chunks.Chunk, room: int) -> list[BriefingNote]:
        """The most useful that fit in `room` characters, and nothing that the chunk shows anyway."""
        shown = {(file.path, line.new) for file in chunk for line in file.lines()}
        touched = [each for path in dict.fromkeys(file.path for file in chunk) for each in self._touched[path]]
        leads: dict[tuple[str, bool], _Lead] = {}
        for lead in sorted(filter(None, (self._lead(each, shown) for each in touched)), key=lambda lead: lead.rank):
            leads.setdefault((lead.touched.name, lead.touched.how == "calls"), lead)
        tried = list(leads.values())[:_MOST_TRIED]
        self._code.load(line.path for lead in tried for line in lead.lines[:_USES_SHOWN])
        notes = []
        for lead in tried:
            if room >= _SMALLEST_NOTE:
                note = self._definition(lead) if lead.touched.how == "calls" else self._users(lead)
                if note and len(note.text) <= room:
                    notes.append(note)
                    room -= len(note.text)
        return notes

    def _lead(self, touched: Touched, shown: set[tuple[str, int]]) -> _Lead | None:
        name, path, how, module = touched
        defining, using = (
            [line for line in lines.get(name, ()) if language_of(line.path) == language_of(path)]
            for lines in (self._mentions.defining, self._mentions.using)
        )
        if len(using) > _COMMON.get(how, len(using)):
            return None
        defining = [line for line in defining if is_code(line.path)]
        if how == "calls":
            defining = [line for line in defining if module in line.path]
            if any(line[:2] in shown for line in defining) or not (lines := _own_definition(path, defining)):
                return None
            return _Lead(1 + len(using) / _COMMON[how], touched, lines)
        using = [line for line in using if is_code(line.path) and not is_comment(line.text)]
        using = [line for line in using if line.number not in self._written.get(line.path, ())]
        if how != "state":
            using = list(_calls_of(touched, using, {line.path for line in defining if ";" not in line.text}))
        if how == "signature":
            using = [line for line in using if line[:2] not in shown]
        elif how != "gone":
            using = [
                line for line in using if line[:2] not in shown and not (is_test(line.path) or is_import(line.text))
            ]
        rank = {"state": 0.9, "body": 1.5}.get(how, -1) + min(len(using), _USES_SHOWN * 2) / 20
        return _Lead(rank, touched, nearest_first(using, [path])) if using else None

    def _definition(self, lead: _Lead) -> BriefingNote | None:
        name, line = lead.touched.name, lead.lines[0]
        if not (definition := definition_at(line, name, self._code)):
            return None
        if not definition.is_function:
            makers = (
                each
                for maker in (name, "__init__", "constructor")
                for each in self._code.outline(line.path).named(maker)
            )
            definition = next(
                (each for each in makers if each.is_function and each.start in definition.numbers), definition
            )
        body = " ".join(self._code.lines(line.path)[definition.start - 1 : definition.end])
        if _GETTER.search(body) or (not definition.is_function and len(body) > _DEFINITION_LENGTH):
            return None
        text = definition_text(line.path, definition, self._code, _DEFINITION_LENGTH)
        return BriefingNote(
            f"`{name}`, newly called, is defined in {text}", [Sight(name, line.path, definition.numbers)]
        )

    def _users(self, lead: _Lead) -> BriefingNote | None:
        name, path, how, _ = lead.touched
        lines = [line for line in map(self._code.masked, lead.lines[:_USES_SHOWN]) if line and name in line.text]
        what = {"signature": "has a new signature", "gone": "is no longer defined here"}.get(how)
        heading = (
            f"`{name}` in {one_line(path)} {what}, and is still used at:" if what else f"`{name}` is also used at:"
        )
        more = [f"and {len(lead.lines) - len(lines)} more"] * (len(lead.lines) > len(lines))
        sights = [Sight(name, line.path, range(line.number, line.number + 1)) for line in lines]
        return BriefingNote("\n  ".join([heading, *map(match_text, lines), *more]), sights) if lines else None


def _rare_mentions(names: set[str], code: CodeBase, globs: Sequence[str]) -> Mentions:
    """Common names may flood the search, which is then made again without them. The model can do with no briefing."""
    with suppress(ToolError):
        for _ in range(_SEARCHES):
            if not names:
                break
            mentions = mentions_of(sorted(names), code, globs)
            if not mentions.is_cut:
                return mentions
            names = {name for name in names if len(mentions.using[name]) <= _COMMON["calls"]}
    return Mentions({}, {}, is_cut=False)


def _own_definition(path: str, defining: list[LineMatch]) -> list[LineMatch]:
    """The caller's own file and package come first. Where several others define the name, there is no telling."""
    bodies = [line for line in defining if not (is_test(line.path) or line.text.rstrip().endswith(";"))]
    in_package = [line for line in bodies if posixpath.dirname(line.path) == posixpath.dirname(path)]
    nearest = [line for line in in_package if line.path == path] or in_package or bodies
    return nearest_first(nearest, [path]) if len(nearest) <= 2 else []


def _calls_of(touched: Touched, using: list[LineMatch], homes: set[str]) -> Iterator[LineMatch]:
    """Where other files define the name too, a use is this file's only if it stands there or names the file."""
    name, path, how, _ = touched
    called = re.compile(rf"@{name}\b|\b{name}\(")
    names_the_file = re.compile(rf"\b{re.escape(Path(path).stem)}(?:[.:'\"]| import)")
    for line in using:
        is_call = (
            called.search(line.text)
            or (how == "gone" and is_import(line.text))
            or language_of(path) in ("ruby", "elixir")
        )
        if is_call and (homes <= {path} or line.path == path or names_the_file.search(line.text)):
            yield line
