"""What a compiled template is, and what it is given."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

Scope = Mapping[str, Any]


# One that is never closed runs to the end, or the search would start again at each opening.
TAG = r"(?s)\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)"


class UrlEncoded(str):
    """What the filter `urlencode` gave, which a URL must not escape again."""

    def __str__(self) -> str:
        return self


class Piece(NamedTuple):
    """Part of a rendered text: the author's own, or a value that may need escaping."""

    text: str
    is_value: bool


class Template(Protocol):
    """`names` maps each name that is read to whether it is required. `is_lone` means one bare expression."""

    names: dict[str, bool]
    is_lone: bool

    def pieces(self, scope: Scope) -> Iterator[Piece]: ...

    def value(self, scope: Scope) -> Any: ...


def why_unset(name: str) -> str:
    return f"\"{name}\" has no value, as after a skipped step; give one with {{{{ {name} | default('') }}}}"
