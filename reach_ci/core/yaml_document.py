"""Read YAML as people mean it: `on`, `12:30`, `0755` and dates stay text, and a repeated key is a fault."""

import re
from typing import Any

import yaml

from reach_ci.core.document import Document, KeyPath, source_text
from reach_ci.core.errors import Fault, FileFaults

DEPTH_LIMIT = 50
VALUE_LIMIT = 200_000

# The base loader resolves no types and builds no objects.
Loader: type[yaml.BaseLoader] = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_CONSTANTS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})(\.[0-9]+(?:[eE][-+]?[0-9]+)?)?")
_QUOTE_TEMPLATE = 'a value that starts with {{ must be quoted, as in "{{ name }}"'


def read_yaml(name: str, data: bytes) -> Document:
    text = source_text(name, data)
    document = Document(name)
    try:
        _refuse_deep_nesting(name, text)
        root = yaml.compose(text, Loader)
        document.data = _Builder(document).build(root, ()) if root else None
    except yaml.MarkedYAMLError as error:
        raise FileFaults([_explain(name, text, error)]) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise FileFaults([Fault(name, line, "YAML does not allow this control character; remove it")]) from None
    return document


def _refuse_deep_nesting(name: str, text: str) -> None:
    """The C composer recurses without a limit, and would crash the interpreter."""
    depth = 0
    for event in yaml.parse(text, Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEPTH_LIMIT:
            raise _too_large(name, event.start_mark, f"it is nested past the limit of {DEPTH_LIMIT} levels")


def _too_large(name: str, mark: Any, problem: str) -> FileFaults:
    return FileFaults([Fault(name, mark.line + 1, f"{problem}; simplify it")])


def _explain(name: str, text: str, error: yaml.MarkedYAMLError) -> Fault:
    lines = text.split("\n")
    marks = [min(mark.line, len(lines) - 1) for mark in (error.problem_mark, error.context_mark) if mark] or [0]
    line = lines[marks[0]]
    if re.search(r"(?:^\s*-|:|\[|,)\s*\{\{", line):
        cure = _QUOTE_TEMPLATE
    elif re.search(r":\s+lambda\b", line):
        cure = 'quote the lambda, as in "lambda x: x"'
    elif "alias" in f"{error.context} {error.problem}" and "*" in line:
        cure = 'quote a value that starts with *, as in "*.svg"'
    elif re.match(r" *\t", line):
        cure = "indent with spaces, not tabs"
    elif "escape" in str(error.problem) or "hexdecimal" in str(error.problem):
        cure = "put text that holds a backslash in 'single quotes'"
    elif "nesting depth" in str(error.problem):
        cure = f"keep within the limit of {DEPTH_LIMIT} levels"
    elif "another document" in str(error.problem):
        cure = "keep one document in the file, and remove this ---"
    else:
        start = f" that starts on line {marks[-1] + 1}" if marks[-1] != marks[0] else ""
        cure = f'check the indentation, brackets and quotes of the entry{start}; text that holds ": " needs quotes'
    return Fault(name, marks[0] + 1, f"not valid YAML ({error.problem}); {cure}")


class _Builder:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.values = 0

    def build(self, node: yaml.Node, path: KeyPath) -> Any:
        self.values += 1
        if self.values > VALUE_LIMIT or len(path) > DEPTH_LIMIT:
            problem = f"it expands past the limit of {VALUE_LIMIT:,} values or {DEPTH_LIMIT} levels"
            raise _too_large(self.document.name, node.start_mark, problem)
        self.document.lines.setdefault(path, node.start_mark.line + 1)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            self.document.fault(path, f"the YAML tag {node.tag} is not supported; quote the value or remove the tag")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else self._plain(node.value, path)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*path, index)) for index, item in enumerate(node.value)]
        return self._mapping(node, path)

    def _plain(self, text: str, path: KeyPath) -> Any:
        if text in _CONSTANTS:
            self.document.spellings[path] = text
            return _CONSTANTS[text]
        if number := _NUMBER.fullmatch(text):
            self.document.spellings[path] = text
            return float(text) if number[1] else int(text)
        return text

    def _mapping(self, node: yaml.Node, path: KeyPath) -> Any:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.document.fault(path, _QUOTE_TEMPLATE)
                return "{{ none }}"  # Stands in, so that the same mistake is not reported again as a wrong type.
            if key.value == "<<":
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    merged |= self._merge_source(source, path)
                continue
            place = (*path, key.value)
            first_line = self.document.lines.get(place)
            self.document.lines[place] = key.start_mark.line + 1
            if key.value in own:
                self.document.fault(place, f"this key is already on line {first_line}; remove one of them")
            own[key.value] = self.build(value, place)
        return merged | own

    def _merge_source(self, node: yaml.Node, path: KeyPath) -> dict[str, Any]:
        source = self.build(node, (*path, "<<"))
        if isinstance(source, dict):
            return source
        self.document.fault((*path, "<<"), "only a mapping can be merged; point this at one")
        return {}
