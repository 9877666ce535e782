"""What an agent may do beyond reading in its working folder."""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from reach_ci.core.errors import UsageError

_FORMS = "choose from write, write=FOLDER, read=FOLDER, shell=COMMAND or http=HOST"
_HOST = r"(?:[\w-]+(?:\.[\w-]+)*|\[[0-9a-f:]+\])(?::\d{1,5})?"


class Grants(NamedTuple):
    """`shell` has the words that a command must start with. A host with no port stands for any port."""

    read: list[str]
    write: list[str]
    shell: list[list[str]]
    http: list[str]


def parse_grants(texts: Iterable[str]) -> Grants:
    grants = Grants([], [], [], [])
    for text in texts:
        kind, value = (part.strip() for part in re.split("[=:]|$", text, maxsplit=1))
        kind = kind.lower()
        if kind == "write" or (kind == "read" and value):
            getattr(grants, kind).append(value or ".")
        elif kind == "shell" and (words := _words(value)):
            grants.shell.append(words)
        elif kind == "http" and re.fullmatch(_HOST, value.lower()):
            grants.http.append(value.lower())
        else:
            # The value is not repeated: a URL may hold a secret.
            hint = {"http": ", with a host such as api.example.com and no scheme or path"}.get(kind, "")
            raise UsageError(f'the grant "{kind}" is incomplete or unknown; {_FORMS}{hint}')
    return grants


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
