"""A parsed file that remembers where each value stood, and collects the faults found in it."""

from collections.abc import Callable
from typing import Any

from reach_ci.core.decoding import decode
from reach_ci.core.errors import Fault, FileFaults, UsageError

KeyPath = tuple[str | int, ...]

SIZE_LIMIT = 4 * 1024 * 1024
FAULT_LIMIT = 100


class Document:
    def __init__(self, name: str) -> None:
        self.name = name
        self.data: Any = None
        self.lines: dict[KeyPath, int] = {}
        # How numbers and booleans were typed, for where text is wanted: `1.10` is not "1.1".
        self.spellings: dict[KeyPath, str] = {}
        self.faults: list[Fault] = []
        self.warnings: list[Fault] = []
        self.faulty_paths: set[KeyPath] = set()

    def line_of(self, path: KeyPath) -> int:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)

    def fault_at(self, path: KeyPath, message: str) -> Fault:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
        return Fault(self.name, self.line_of(path), f"{where}: {message}" if where else message)

    def respelt(self, data: Any, path: KeyPath, respell: Callable[[Any, Any], Any]) -> Any:
        """The data from `path`, with `respell(value, spelling)` in place of each value."""
        if isinstance(data, dict):
            return {key: self.respelt(value, (*path, key), respell) for key, value in data.items()}
        if isinstance(data, list):
            return [self.respelt(item, (*path, index), respell) for index, item in enumerate(data)]
        return data if data is None else respell(data, self.spellings.get(path, data))

    def fault(self, path: KeyPath, message: str) -> None:
        self.faulty_paths.add(path)
        self.faults.append(self.fault_at(path, message))
        if len(self.faults) >= FAULT_LIMIT:  # Nobody reads more, and each suggestion takes a search.
            raise FileFaults(self.faults, is_cut=True)

    def raise_faults(self) -> None:
        if self.faults:
            raise FileFaults(self.faults)


def source_text(name: str, data: bytes) -> str:
    """The text of a file that a user wrote for us, where a guessed character would be a wrong value."""
    if len(data) > SIZE_LIMIT:
        raise UsageError(f"{name} is larger than the limit of {SIZE_LIMIT // 2**20} MiB; split it")
    try:
        return decode(data, errors="strict").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileFaults([Fault(name, line, "this is not UTF-8 text; save the file as UTF-8")]) from None


def pasting_cure(lines: list[str]) -> str:
    """What to do about what a web page or a word processor left in these lines, which a parser has refused."""
    if any(line.startswith("```") for line in lines):
        return "remove the ``` lines that were copied with it"
    if any("\xa0" in line for line in lines):
        return "it holds a no-break space, as text from a web page may; type a plain space instead"
    return 'type straight quotes, ", for the curly ones' if any("\u201c" in line for line in lines) else ""
