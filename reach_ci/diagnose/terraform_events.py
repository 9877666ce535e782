"""The `-json` of Terraform and OpenTofu, as the text that they print without it."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from reach_ci.diagnose.runner_markup import strip_markup

_MOST_HELD = 1024 * 1024
_EVENT = b'{"@level":'
# `validate` prints one indented document, where the other commands print an event to a line.
_VALIDATION = b'{\n  "format_version": "1.0",\n  "valid": '
_JSON = re.compile(rb"(?m)^(?:%b.*|%b.*\n(?: .*\n)*+\}$)" % (re.escape(_EVENT), re.escape(_VALIDATION)))


class _TerraformPosition(msgspec.Struct):
    line: int


class _TerraformRange(msgspec.Struct):
    filename: str
    start: _TerraformPosition


class _TerraformValue(msgspec.Struct):
    traversal: str
    statement: str


class _TerraformSnippet(msgspec.Struct):
    code: str
    start_line: int
    context: str | None = None
    values: list[_TerraformValue] = []


class _TerraformDiagnostic(msgspec.Struct):
    severity: str
    summary: str
    detail: str = ""
    address: str = ""
    range: _TerraformRange | None = None
    snippet: _TerraformSnippet | None = None

    def rows(self) -> Iterator[str]:
        yield f"{self.severity.capitalize()}: {self.summary}"
        if self.address:
            yield f"  with {self.address},"
        if self.range:
            context = f", in {self.snippet.context}" if self.snippet and self.snippet.context else ""
            yield f"  on {self.range.filename} line {self.range.start.line}{context}:"
        if self.snippet:
            for number, code in enumerate(self.snippet.code.split("\n"), self.snippet.start_line):
                yield f"{number:4}: {code}"
            yield from (f"    {value.traversal} {value.statement}" for value in self.snippet.values)
        yield self.detail

    def boxed(self) -> str:
        """The box says where a warning ends."""
        return "\u2577\n\u2502 " + "\n".join(self.rows()).replace("\n", "\n\u2502 ") + "\n\u2575"


class _TerraformEvent(msgspec.Struct, rename={"module": "@module", "message": "@message"}):
    module: str = ""
    message: str = ""
    type: str = ""
    diagnostic: _TerraformDiagnostic | None = None
    diagnostics: list[_TerraformDiagnostic] = []


_DECODER = msgspec.json.Decoder(_TerraformEvent)


def decode_terraform_events(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for block in blocks:
        text, held = held + block, b""
        if b"{" in text:
            # An indented document may go on in the next block.
            start = text.rfind(b"\n{\n") + 1
            if text.startswith(b"{\n", start) and len(text) - start < _MOST_HELD and b"\n}" not in text[start:]:
                text, held = text[:start], text[start:]
            if _EVENT in text or _VALIDATION in text:
                text = _JSON.sub(_as_text, text)
        yield text
    yield held


def _as_text(found: re.Match[bytes]) -> bytes:
    try:
        event = _DECODER.decode(found[0])
    except (ValueError, msgspec.DecodeError, RecursionError):
        return found[0]
    if diagnostics := [event.diagnostic] if event.diagnostic else event.diagnostics:
        text = "\n".join(each.boxed() for each in diagnostics)
    elif event.module in ("terraform.ui", "tofu.ui"):
        text = f"  run {event.message.lstrip()}" if event.type == "test_run" else event.message
    else:  # Vault and other programs log in the same form, and their fields matter.
        return found[0]
    return b"".join(strip_markup([text.encode() + b"\n"])).removesuffix(b"\n")
