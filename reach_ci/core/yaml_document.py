"""Read YAML as people mean it: `on`, `12:30`, `0755` and dates stay text, and a repeated key is a fault."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml

from reach_ci.core.document import Document, KeyPath, pasting_cure, source_text
from reach_ci.core.errors import Fault, FileFaults

DEPTH_LIMIT = 50
VALUE_LIMIT = 200_000
CHARACTER_LIMIT = 16_000_000

# The base loader resolves no types and builds no objects.
Loader: type[yaml.BaseLoader] = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_CONSTANTS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})(\.[0-9]+(?:[eE][-+]?[0-9]+)?)?")
_QUOTE_STAR = 'quote a value that starts with *, as in "*.svg" or "*/5 * * * *"'
_QUOTE_TEMPLATE = 'a value that starts with {{ must be quoted, as in "{{ name }}"'


def read_yaml(name: str, data: bytes) -> Document:
    text = source_text(name, data)
    document = Document(name)
    try:
        document.data = _Builder(document, yaml.parse(text, Loader)).whole()
    except yaml.MarkedYAMLError as error:
        raise FileFaults([_explain(name, text, error)]) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise FileFaults([Fault(name, line, "YAML does not allow this control character; remove it")]) from None
    return document


def _explain(name: str, text: str, error: yaml.MarkedYAMLError) -> Fault:
    lines = text.split("\n")
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    line = lines[marks[0]]
    if pasted := pasting_cure(lines[max(0, marks[0] - 1) : marks[0] + 1]):
        cure = pasted
    elif re.search(r"(?:^\s*+-|:|\[|,)\s*+\{\{", line):
        cure = _QUOTE_TEMPLATE
    elif "{{" in line and not re.search("[\"']", line):
        cure = 'quote a value that holds a template, as in "Hello {{ name }}"'
    elif re.search(r":\s+lambda\b", line):
        cure = 'quote the lambda, as in "lambda x: x"'
    elif "alias" in f"{error.context} {error.problem}" and "*" in line:
        cure = _QUOTE_STAR
    elif "cannot start any token" in str(error.problem) and re.search("[@%`]", line):
        cure = 'quote a value that starts with @, % or `, as in "@daily"'
    elif re.match(r" *\t", line):
        cure = "indent with spaces, not tabs"
    elif re.match(r"[ -]*+\w++:[^\s/]", lines[marks[-1]]):
        marks, cure = marks[-1:], "put a space after the colon"
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        cure = "put text that holds a backslash in 'single quotes'"
    elif "nesting depth" in str(error.problem):
        cure = f"keep within the limit of {DEPTH_LIMIT} levels"
    else:
        start = f" that starts on line {marks[-1] + 1}" if marks[-1] != marks[0] else ""
        cure = f'check the indentation, brackets and quotes of the entry{start}; text that holds ": " needs quotes'
    return Fault(name, marks[0] + 1, f"not valid YAML ({error.problem}); {cure}")


class _Builder:
    """Builds from the parser's events, since PyYAML's composer takes as long again and recurses without a limit."""

    def __init__(self, document: Document, events: Iterator[Any]) -> None:
        self._document = document
        self._seen: list[Any] = []
        self._events = (self._seen.append(event) or event for event in events)  # type: ignore[func-returns-value]
        self._anchors: dict[str, slice] = {}
        self._values = self._characters = 0

    def whole(self) -> Any:
        """An empty document, as after a closing `---`, is none."""
        data = None
        for start in self._events:
            if isinstance(start, yaml.DocumentStartEvent):
                first = next(self._events)
                if data is None:
                    self._document.lines.clear()
                    data = self._build(first, (), self._events)
                elif getattr(first, "value", None) != "":
                    raise self._refusal(start, "another document starts here; keep one, and remove this ---")
        return data

    def _refusal(self, event: Any, message: str) -> FileFaults:
        return FileFaults([Fault(self._document.name, event.start_mark.line + 1, message)])

    def _build(self, event: Any, path: KeyPath, events: Iterator[Any]) -> Any:
        kind = type(event)
        self._document.lines.setdefault(path, event.start_mark.line + 1)
        if kind is yaml.AliasEvent:
            events = self._replay(event)
            return self._build(next(events), path, events)
        self._values += 1
        if self._values > VALUE_LIMIT or self._characters > CHARACTER_LIMIT:
            limit = f"{VALUE_LIMIT:,} values or {CHARACTER_LIMIT:,} characters"
            raise self._refusal(event, f"it expands past the limit of {limit}; simplify it")
        if len(path) > DEPTH_LIMIT:
            raise self._refusal(event, f"it is nested past the limit of {DEPTH_LIMIT} levels; simplify it")
        if event.tag and (not event.tag.startswith("tag:yaml.org,2002:") or "python/" in event.tag):
            self._document.fault(path, f"the YAML tag {event.tag} is not supported; quote the value or remove the tag")
        start = len(self._seen) - 1
        if kind is yaml.ScalarEvent:
            value = self._scalar(event, path)
        elif kind is yaml.SequenceStartEvent:
            value = [self._build(item, (*path, index), events) for index, item in enumerate(_entries(events))]
        else:
            value = self._mapping(path, events)
        if event.anchor and events is self._events:
            self._anchors[event.anchor] = slice(start, len(self._seen))
        return value

    def _replay(self, alias: Any) -> Iterator[Any]:
        """Each use is built afresh, so that it counts towards the limits and its values have their lines."""
        if alias.anchor not in self._anchors:
            raise self._refusal(alias, f"no complete &{alias.anchor} comes before this alias; {_QUOTE_STAR}")
        return iter(self._seen[self._anchors[alias.anchor]])

    def _scalar(self, event: Any, path: KeyPath) -> Any:
        text = event.value
        self._characters += len(text)
        if event.style or event.tag == "tag:yaml.org,2002:str":
            return text
        if text in _CONSTANTS:
            self._document.spellings[path] = text
            return _CONSTANTS[text]
        if number := _NUMBER.fullmatch(text):
            self._document.spellings[path] = text
            return float(text) if number[1] else int(text)
        return text

    def _mapping(self, path: KeyPath, events: Iterator[Any]) -> Any:
        sources: list[tuple[KeyPath, Any]] = []
        own: dict[str, Any] = {}
        is_template = False
        for first in _entries(events):
            key: Any = next(self._replay(first)) if type(first) is yaml.AliasEvent else first
            if not isinstance(key, yaml.ScalarEvent):
                is_template = True
                for event in (first, None):
                    self._build(event or next(events), (*path, "?"), events)
            elif key.value == "<<":
                place = (*path, "<<", len(sources))
                value = self._build(next(events), place, events)
                listed = [((*place, at), each) for at, each in enumerate(value)] if isinstance(value, list) else []
                sources += reversed(listed) if listed else [(place, value)]
            else:
                if key.anchor and events is self._events and key is first:
                    self._anchors[key.anchor] = slice(len(self._seen) - 1, len(self._seen))
                if key.value.startswith("\xa0") and not key.style:
                    raise self._refusal(first, pasting_cure([key.value]))
                self._characters += len(key.value)
                place = (*path, key.value)
                first_line = self._document.lines.get(place)
                self._document.lines[place] = first.start_mark.line + 1
                if key.value in own:
                    self._document.fault(place, f"this key is already on line {first_line}; remove one of them")
                own[key.value] = self._build(next(events), place, events)
        if is_template:
            self._document.fault(path, _QUOTE_TEMPLATE)
            return "{{ none }}"  # Stands in, so that the same mistake is not reported again as a wrong type.
        return self._merged(sources, own, path) if sources else own

    def _merged(self, sources: list[tuple[KeyPath, Any]], own: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        """Later sources win, and the mapping's own keys over all."""
        found: dict[str, tuple[KeyPath, Any]] = {}
        for origin, source in sources:
            if isinstance(source, dict):
                found |= {key: (origin, value) for key, value in source.items()}
            else:
                self._document.fault((*path, "<<"), "only a mapping can be merged; point this at one")
        for key in found.keys() - own:
            origin, value = found[key]
            self._copy_spellings(value, (*origin, key), (*path, key))
        return {key: value for key, (_, value) in found.items()} | own

    def _copy_spellings(self, value: Any, origin: KeyPath, path: KeyPath) -> None:
        spellings = self._document.spellings
        if origin in spellings:
            spellings[path] = spellings[origin]
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            self._copy_spellings(value[key], (*origin, key), (*path, key))


def _entries(events: Iterator[Any]) -> Iterator[Any]:
    """The first event of each entry of the collection that has just started."""
    return takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), events)
