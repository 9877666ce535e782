"""The invisible first line of each of our comments. It is a stored format: later releases must read it.

    <!-- reach-ci:v1:KIND:RECIPE BASE64(ZLIB(JSON)) -->

Only the first line counts, so no text further down can pass for a marker.
"""

import re
import zlib
from base64 import b64decode, b64encode
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec import Struct

from reach_ci.core.records import Severity

START = "<!-- reach-ci:"
VERSION = 1
DESCRIPTION_END = f"{START}end -->"

_MARKER = re.compile(re.escape(START) + r"v(\d+):(\w+):([\w.-]*) (\S*) -->")
_STATE_LIMIT = 8 * 1024 * 1024


class State(Struct, frozen=True, kw_only=True):
    kind: ClassVar[str]


class UnthreadedFinding(Struct, frozen=True):
    """A finding that has no thread to record what became of it."""

    fingerprint: str
    rule: str
    severity: Severity
    title: str
    path: str
    fixed: bool = False


class SummaryState(State, frozen=True, kw_only=True):
    """`digest` stands for what the comment says, `refused` has findings that the forge would not place."""

    kind = "summary"
    digest: str = ""
    refused: list[str] = []
    memory: dict[str, Any] = {}
    unthreaded: list[UnthreadedFinding] = []


class DescriptionState(SummaryState, frozen=True, kw_only=True):
    kind = "description"


class ThreadState(State, frozen=True, kw_only=True):
    """`fixed` means that the finding is gone, even if its `line_remains`. It is `withdrawn` after a reply."""

    kind = "thread"
    fingerprint: str = ""
    rule: str = ""
    path: str = ""
    anchor: str = ""
    severity: str = ""
    title: str = ""
    quote: str = ""
    fixed: bool = False
    line_remains: bool = False
    withdrawn: bool = False


class AnswerState(State, frozen=True, kw_only=True):
    """An answer `to` these comments. `thread` is the comment that has the finding which they are about, if any."""

    kind = "answer"
    to: list[int] = []
    asker: str = ""
    thread: int = 0
    withdraws: bool = False
    proof: tuple[str, str] | None = None


S = TypeVar("S", bound=State)


def slug(recipe: str) -> str:
    return re.sub(r"[^\w.]+", "-", recipe)


def write(recipe: str, state: State) -> str:
    payload = b64encode(zlib.compress(msgspec.json.encode(state), 9)).decode()
    return f"{START}v{VERSION}:{state.kind}:{slug(recipe)} {payload} -->"


def recipe_of(text: str) -> str | None:
    """As `slug` spells it."""
    found = _MARKER.match(text)
    return found[3] if found else None


def read(recipe: str | None, kind: type[S], text: str) -> S | None:
    """None if `text` does not start with such a marker, of this `recipe` if one is named.

    A damaged or newer one is ours still, but empty.
    """
    found = _MARKER.match(text)
    if not found or found[2] != kind.kind or (recipe is not None and found[3] != slug(recipe)):
        return None
    try:
        data = zlib.decompressobj().decompress(b64decode(found[4]), _STATE_LIMIT)
        return msgspec.json.decode(data, type=kind) if found[1] == str(VERSION) else kind()
    except (ValueError, zlib.error, msgspec.DecodeError, RecursionError):
        return kind()


def split_description(recipe: str, description: str) -> tuple[str, str, str]:
    """The author's text before our part, our part, and their text after it."""
    searched = 0
    for end in re.finditer(re.escape(DESCRIPTION_END), description):
        # The nearest start, so that text after a start whose end was deleted is still the author's.
        start = description.rfind(f"{START}v", searched, end.start())
        searched = end.end()
        if start >= 0 and read(recipe, DescriptionState, part := description[start:searched]):
            return description[:start], part, description[searched:]
    return description, "", ""


def authors_text(description: str) -> str:
    """Without any part of ours, even one that was cut off."""
    return re.sub(f"(?s){re.escape(START)}.*?(?:{re.escape(DESCRIPTION_END)}|\\Z)", "", description).strip()
