"""Whether a comment speaks to us, and whether it is a command."""

import re
from collections.abc import Collection
from typing import Literal

NAME = "reach-ci"

Command = Literal["", "again", "full"]

_LONGEST = 20_000
# A name in a quotation or in code is only being talked about.
_NOT_SAID = r"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|^ {0,3}>[^\n]*|`[^`\n]*`"
_COMMANDS: dict[str, Command] = {
    "review": "again",
    "review again": "again",
    "review in full": "full",
    "review again in full": "full",
    "review full": "full",
    "full review": "full",
}


def _call(names: Collection[str]) -> str:
    spellings = "|".join(re.escape(name.removesuffix("[bot]")) for name in names)
    return rf"(?i)(?<![\w/@.-])@(?:{spellings})(?:\[bot\])?(?![\w/-]|\.\w)"


def _said(body: str) -> str:
    return re.sub(_NOT_SAID, "", body[:_LONGEST])


def addresses(body: str, names: Collection[str]) -> bool:
    return bool(re.search(_call(names), _said(body)))


def command_in(body: str, names: Collection[str]) -> Command:
    """A command is a line of its own, so that a sentence about reviews starts none."""
    for line in _said(body).splitlines():
        rest, calls = re.subn(_call(names), " ", line)
        words = " ".join(word for word in re.findall(r"\w+", rest.lower()) if word != "please")
        if calls and words in _COMMANDS:
            return _COMMANDS[words]
    return ""
