"""A JUnit XML report, by itself or printed in a log, as text: its failed tests and what they said."""

import re
from collections.abc import Iterable, Iterator

from reach_ci.core.text import count

# pytest writes a report as one line, which may be longer than any that is read.
BETWEEN_CASES = b"><testcase "

# Reading starts at the root, past any document type, so no entity can be declared.
_ROOT = re.compile(rb"(?:<\?xml[^>\n]{0,200}+>)?[ \t]*+(<testsuites?[\s>])")
_MOST_TEXT = 100_000
_VERDICTS = ("failure", "error")
_OUTPUTS = ("system-out", "system-err")


class _Report:
    def __init__(self) -> None:
        from xml.parsers import expat

        self.is_over = False
        self._error = expat.ExpatError
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._characters
        self._depth = self._tests = self._failed = self._size = 0
        self._case: dict[str, str] = {}
        self._said: list[str] = []
        self._is_failed = self._is_skipped = self._is_wanted = False
        self._text: list[str] = []

    def feed(self, line: bytes) -> bytes:
        """A line that spoils the report ends it, and is passed on as it is."""
        try:
            self._parser.Parse(line)
        except self._error:
            return self.close() + line
        return self._written()

    def close(self) -> bytes:
        self._end_case()
        self._text.append("Error: the JUnit report is damaged or cut here, so it may have more failed tests\n")
        self.is_over = True
        return self._written()

    def _written(self) -> bytes:
        text, self._text = "".join(self._text), []
        return text.encode()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if tag in ("testcase", "testsuite"):
            self._end_case()
            self._case = attributes
            self._tests += tag == "testcase"
        self._is_failed |= tag in _VERDICTS
        self._is_skipped |= tag == "skipped"  # Node's runner gives a test that is still to do a failure too.
        self._is_wanted = tag in _VERDICTS or (tag in _OUTPUTS and self._is_failed)
        if self._is_wanted:
            self._characters(f"\n{attributes.get('message', '')}\n")

    def _characters(self, text: str) -> None:
        if self._is_wanted:
            self._said.append(text)
            self._size += len(text)
            if self._size > _MOST_TEXT and "\n" in text:  # Only whole lines, so that no half of a secret is left.
                self._said[-1], self._is_wanted = text.rpartition("\n")[0], False

    def _end(self, tag: str) -> None:
        self._depth -= 1
        self._is_wanted = False
        if tag in ("testcase", "testsuite"):
            self._end_case()
        if not self._depth:
            self._text.append(f"{count(self._tests, 'test')}, {self._failed} failed\n")
            self.is_over = True

    def _end_case(self) -> None:
        if self._is_failed and not self._is_skipped:
            group, name = self._case.get("classname", ""), self._case.get("name", "(no name)")
            title = " ".join((name if name.startswith(group) else f"{group}.{name}").split())
            self._text.append(f"Failed test: {title}{''.join(self._said)}\n{self._case.get('file', '')}\n")
            self._failed += 1
        self._case, self._said, self._size, self._is_failed, self._is_skipped = {}, [], 0, False, False


def with_xml_line_ends(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """In a log, a carriage return overwrites its line. In a file that is itself a report, it ends the line."""
    is_report = None
    for block in blocks:
        if is_report is None:
            is_report = block.lstrip().startswith((b"<?xml ", b"<testsuite"))
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if is_report else block


def decode_junit(blocks: Iterable[bytes]) -> Iterator[bytes]:
    report = None
    for block in blocks:
        if not report and (b"<" not in block or b"<testsuite" not in block):
            yield block
            continue
        parts = []
        for line in block.splitlines(keepends=True):
            if not report and (root := _ROOT.match(line)):
                report, line = _Report(), line[root.start(1) :]
            parts.append(report.feed(line) if report else b"" if line.startswith(b"<?xml ") else line)
            report = None if report and report.is_over else report
        yield b"".join(parts)
    if report:
        yield report.close()
