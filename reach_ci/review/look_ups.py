"""The model's tools in the first pass. They only read, say when a result is cut, and note what they showed."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

from reach_ci.agent.tool import Tool
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import one_line
from reach_ci.core.text import clip
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_test
from reach_ci.git.search import LineMatch
from reach_ci.review.chunks import Chunk
from reach_ci.review.code_base import CodeBase
from reach_ci.review.grounds import Sight
from reach_ci.review.references import (
    definition_at,
    definition_text,
    function_around,
    mentions_of,
    nearest_first,
    numbered,
)

_PASSAGE = 8000
_LIST = 3500
_SHORTEST_RESULT = 1200
_FILE_START = 5000
_MOST_ASIDES = 8
_OVERDRAFT = 1.4
_MOST_DEFINITIONS = 3
_FILES_AT_ONCE = 20
_MATCH_LENGTH = 160
_SHORT_MATCH = 40
_MOST_GLOBS = 50


class LookUps:
    """For one chunk, which the model has before it. Well past the `allowance` of characters, results are cut short."""

    def __init__(self, code: CodeBase, chunk: Chunk, allowance: int) -> None:
        self.sights: list[Sight] = []
        self._code = code
        self._homes = {file.path for file in chunk}
        self._in_diff: dict[str, set[int]] = defaultdict(set)
        for file in chunk:
            self._in_diff[file.path].update(line.new for line in file.lines() if line.sign != "-")
        self._allowance = allowance
        self._sizes: list[int] = []
        functions = (self.find_definition, self.find_uses, self.search, self.read_file)
        self.tools = [Tool(func=function, read_only=True) for function in functions]

    @property
    def are_spent(self) -> bool:
        return sum(self._sizes) >= self._allowance

    def _room(self, usual: int) -> int:
        return max(min(usual, int(self._allowance * _OVERDRAFT) - sum(self._sizes)), _SHORTEST_RESULT)

    def _paid(self, text: str) -> str:
        self._sizes.append(len(text))
        return text

    def find_definition(self, name: str) -> str:
        """Show a function, type or constant."""
        word, owner = _last_name(name)
        self.sights.append(Sight(word))
        mentions = mentions_of([word], self._code)
        candidates = nearest_first(mentions.defining[word], self._homes)
        self._code.load(line.path for line in candidates[:_FILES_AT_ONCE])
        candidates = [line for line in candidates[:_FILES_AT_ONCE] if self._is_in(owner, line)] or candidates
        places = {
            (line.path, definition): line
            for line in candidates[: _MOST_DEFINITIONS * 3]
            if (definition := definition_at(line, word, self._code))
        }
        if not places:
            uses = self._listed(mentions.using[word], lambda raw, shown: word in shown.text, mentions.is_cut)
            told = f"No definition of {word} was recognised. It stands at:\n{uses}"
            return self._paid(told if uses else f"No line holds {word}.")
        # A body says more than a declaration.
        best = [place for place, line in places.items() if not line.text.rstrip().endswith((";", ","))]
        best = [place for place in places if place[1].is_function or place in best] or list(places)
        room, texts, shown = self._room(_PASSAGE), list[str](), set()
        for path, definition in best[:_MOST_DEFINITIONS]:
            if not texts or room > _PASSAGE // 2:
                share = room // 2 if texts else room
                texts.append(definition_text(path, definition, self._code, share, self._in_diff[path]))
                room -= len(texts[-1])
                shown.add(places[path, definition])
                self.sights.append(Sight(word, path, definition.numbers))
        others = [line for line in candidates if line not in shown]
        if listed := self._listed(others, lambda raw, shown: word in shown.text, mentions.is_cut, _LIST // 4):
            texts.append(f"Also defined at:\n{listed}")
        return self._paid("\n".join(texts))

    def _is_in(self, owner: str, line: LineMatch) -> bool:
        """Whether the class, receiver or package that was named with a definition is this one's."""
        if not owner or owner in re.findall(r"\w+", f"{line.path} {line.text}"):
            return bool(owner)
        return any(line.number in each.numbers for each in self._code.outline(line.path).named(owner))

    def find_uses(self, name: str) -> str:
        """List the lines that hold this name."""
        word, _ = _last_name(name)
        self.sights.append(Sight(word))
        found = self._code.search(rf"\b{word}\b")
        listed = self._listed(found.lines, lambda raw, shown: word in shown.text, found.is_cut)
        return self._paid(listed or f"No line holds {word}.")

    def search(self, pattern: str, path: str = "") -> str:
        """List the lines that match a regular expression. path is a file, folder or glob."""
        if not pattern.strip() or "\n" in pattern or "\0" in pattern + path or len(pattern + path) > 2000:
            raise ToolError("give a pattern of one short line")
        globs = _globs(path)
        found = self._code.search(pattern, globs)
        if globs and not found.lines and not self._code.has_files(globs):
            raise ToolError(f"no file matches the path {path}")
        # A match in a line that holds a secret could spell it out letter by letter.
        listed = self._listed(found.lines, lambda raw, shown: raw.text.strip("\ufeff\r") == shown.text, found.is_cut)
        return self._paid(listed or "No line matches. Secrets and ignored files are not searched.")

    def read_file(self, path: str, start_line: int = 1, end_line: int = 0, before: bool = False) -> str:
        """Show a file's lines after the change, or before it."""
        lines, start = self._code.lines(path, before=before), max(start_line, 1)
        if not any(lines):
            return f"{path} is empty."
        if start > len(lines):
            raise ToolError(f"{path} has only {len(lines)} lines")
        if 0 < end_line < start:
            raise ToolError("end_line is before start_line")
        end = min(end_line if end_line > 0 else len(lines), len(lines))
        name, room = self._code.name(path), self._room(_PASSAGE if end_line > 0 else _FILE_START)
        rows, last = numbered(lines, range(start, end + 1), room, () if before else self._in_diff[name])
        if not before:
            self.sights.append(Sight("", name, range(start, last + 1)))
        cut = [f"[Cut: the file has {len(lines):,} lines. For more, pass start_line={last + 1}.]"] * (last < end)
        return self._paid("\n".join(rows + cut))

    def _with_few_asides(self, lines: list[LineMatch]) -> list[LineMatch]:
        """Tests and documents would crowd out the code, unless they are all that there is."""
        paths = {line.path for line in lines}
        aside = {path for path in paths if language_of(path) == "prose" or (is_test(path) and path not in self._homes)}
        main = [line for line in lines if line.path not in aside]
        return main + [line for line in lines if line.path in aside][:_MOST_ASIDES] if main else lines

    def _listed(
        self,
        lines: Sequence[LineMatch],
        counts: Callable[[LineMatch, LineMatch], bool],
        is_cut: bool,
        room: int = _LIST,
    ) -> str:
        """By file and function, the nearest first. `counts` judges a match by its raw and its masked line."""
        kept = self._with_few_asides(nearest_first(lines, self._homes))
        by_file = [(path, list(group)) for path, group in groupby(kept, lambda match: match.path)]
        room, rows = min(room, self._room(room)), list[str]()
        for at, (path, matches) in enumerate(by_file):
            if at % _FILES_AT_ONCE == 0:
                self._code.load(path for path, _ in by_file[at : at + _FILES_AT_ONCE])
            heading, function = [f"{one_line(path)}:"], ""
            for shown in (shown for raw in matches if (shown := self._code.masked(raw)) and counts(raw, shown)):
                if room <= 0:
                    return "\n".join([*rows, "[Cut: there are more. Search with a narrower pattern or path.]"])
                before, function = function, function_around(shown, self._code)
                inside = f"in {function}: " * (function not in ("", before) and function not in shown.text)
                text = inside + clip(shown.text.strip(), _MATCH_LENGTH)
                is_repeat = shown.number in self._in_diff[path] and len(text) > _SHORT_MATCH
                news = [*heading, f"{shown.number} {'[in the diff]' if is_repeat else text}"]
                rows, heading, room = rows + news, [], room - sum(map(len, news))
                self.sights.append(Sight("", path, range(shown.number, shown.number + 1)))
        rows += ["[Cut: tests and documents have more. Search with their path.]"] * bool(rows and lines[len(kept) :])
        return "\n".join(rows + ["[Cut: too much matched to search every file.]"] * is_cut)


def _last_name(name: str) -> tuple[str, str]:
    """Of `shop.Cart.total()`: `total` and `Cart`."""
    words = re.findall(r"\w+", re.sub(r"(?<=\w)\(.*", "", name[:300]))
    if not words:
        raise ToolError("give the name of a function, type, field or constant")
    return words[-1], "".join(words[-2:-1])


def _globs(path: str) -> list[str]:
    """Git knows no braces, and its `*` already crosses folders."""
    globs = [path.strip().removeprefix("./").lstrip("/:").replace("**/", "*")]
    while braces := re.search(r"\{([^{}]*)\}", globs[0]):
        globs = [glob.replace(braces[0], choice, 1) for glob in globs for choice in braces[1].split(",")]
        if len(globs) > _MOST_GLOBS:
            raise ToolError(f"the path stands for more than {_MOST_GLOBS} globs")
    return [glob for glob in globs if glob not in ("", ".")]
