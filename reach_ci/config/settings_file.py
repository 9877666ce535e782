"""Read one settings file into sections of checked values."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from reach_ci.config import kept
from reach_ci.config.environment import expand
from reach_ci.config.schema import SettingsFile
from reach_ci.core.conform import conform
from reach_ci.core.document import Document, KeyPath, pasting_cure, source_text
from reach_ci.core.errors import Fault, FileFaults
from reach_ci.core.yaml_document import DEPTH_LIMIT, read_yaml

T = TypeVar("T")
Sections = dict[str, dict[str, Any]]

_TOML_KEY_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_READ_ON_USE = ("smtp", "destinations", "mcp_servers", "schedules")
_OTHER_SPELLINGS: dict[KeyPath, str] = {
    ("model",): "llm",
    ("llm", "name"): "model",
    ("executor",): "agent",
    ("context",): "agent",
    ("routing",): "agent",
    ("agent", "max_steps"): "max_iterations",
}


def parse(name: str, data: bytes) -> Document:
    if document := kept.document(name, data):
        return document
    document = _read_toml(name, data) if name.lower().endswith(".toml") else read_yaml(name, data)
    if document.data is None:
        document.data = {}
    for path, new_key in _OTHER_SPELLINGS.items():
        _rename(document, path, new_key)
    return document


def _read_toml(name: str, data: bytes) -> Document:
    import tomllib

    document = Document(name)
    text = source_text(name, data)
    # tomllib's time is quadratic in the parts of a key.
    if deep := re.search(
        rf"(?m)(?:^[ \t\[]*+|[{{,][ \t]*+)(?:{_TOML_KEY_PART}[ \t]*+\.[ \t]*+){{{DEPTH_LIMIT}}}", text
    ):
        problem = f"it is nested past the limit of {DEPTH_LIMIT} levels; simplify it"
        raise FileFaults([Fault(name, text.count("\n", 0, deep.start()) + 1, problem)])
    try:
        document.data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = int(found[1]) if (found := re.search(r"at line (\d+)", str(error))) else 1
        usual = "write key = \"text\", with 'single quotes' around a backslash"
        cure = pasting_cure(text.split("\n")[line - 1 : line]) or usual
        raise FileFaults([Fault(name, line, f"not valid TOML: {error}; {cure}")]) from None
    # tomllib keeps no positions; finding tables and keys by their look is enough to point at a line.
    table: KeyPath = ()
    latest: dict[KeyPath, int] = {}  # The index that each array of tables has reached.
    for number, row in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*(\[\[?) *([\w.-]+) *\]", row):
            table = ()
            for part in header[2].split("."):
                table = (*table, latest[table], part) if table in latest else (*table, part)
            if header[1] == "[[":
                document.lines.setdefault(table, number)
                latest[table] = latest.get(table, -1) + 1
                table = (*table, latest[table])
            document.lines.setdefault(table, number)
        elif key := re.match(r"\s*([\w.-]+)\s*=", row):
            document.lines.setdefault((*table, *key[1].split(".")), number)
    return document


def _rename(document: Document, path: KeyPath, new_key: str) -> None:
    holder = document.data
    for key in path[:-1]:
        holder = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(holder, dict) or path[-1] not in holder:
        return
    value = holder.pop(path[-1])
    if path == ("model",) and isinstance(value, str):
        value = {"model": value}
    if new_key not in holder:
        holder[new_key] = value
    elif isinstance(value, dict) and isinstance(holder[new_key], dict) and not value.keys() & holder[new_key]:
        holder[new_key] |= value
    else:
        document.fault(path, f'means the same as "{new_key}", which is set too; keep one')
    for old, line in list(document.lines.items()):
        if old[: len(path)] == path:
            document.lines.setdefault((*path[:-1], new_key, *old[len(path) :]), line)


def names_an_address(value: Any) -> bool:
    return isinstance(value, dict) and (bool(value.get("base_url")) or any(map(names_an_address, value.values())))


class Variables(Struct, frozen=True):
    """How a file's `${NAME}` is read, and what to say of one that is not."""

    look_up: Callable[[str], str | None]
    why_missing: str
    are_withheld: bool = False


def _expanded(document: Document, value: Any, path: KeyPath, variables: Variables) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(document, entry, (*path, key), variables) for key, entry in value.items()}
    if isinstance(value, list):
        return [_expanded(document, item, (*path, index), variables) for index, item in enumerate(value)]

    def missing(name: str) -> str:
        # A fork's pipeline has no key, and must still be able to run the checks.
        if path[-1:] != ("api_key",):
            document.fault(path, f"${{{name}}} {variables.why_missing}")
        return ""

    return expand(value, variables.look_up, missing) if isinstance(value, str) else value


def sections(document: Document, variables: Variables) -> Sections:
    """The values that the file sets. `${NAME}` is replaced, except in the sections that are read on use."""
    data = document.data
    if isinstance(data, dict):
        data = data | _expanded(document, {key: data[key] for key in data.keys() - _READ_ON_USE}, (), variables)
    checked = conform(document, SettingsFile, data)
    document.raise_faults()
    return {
        name: section
        if name in _READ_ON_USE
        else {key: getattr(getattr(checked, name), key) for key, value in section.items() if value is not None}
        for name, section in data.items()
        if section
    }


class Unread(NamedTuple):
    """A part of a settings file that is read on use."""

    document: Document
    path: KeyPath
    data: Any
    variables: Callable[[], Variables]

    def read(self, record: type[T]) -> T:
        self.document.faults.clear()
        data = _expanded(self.document, self.data, self.path, self.variables())
        self.document.raise_faults()
        section = conform(self.document, record, data, self.path)
        self.document.raise_faults()
        return section

    def fault(self, message: str) -> FileFaults:
        return FileFaults([self.document.fault_at(self.path, message)])
