"""A forge's webhook. Only which merge request it names is believed; all else is asked of the forge."""

import hmac
from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeVar
from urllib.parse import parse_qs

import msgspec

from reach_ci.forges import marker

T = TypeVar("T")


class WebhookCall(NamedTuple):
    """The names of `headers` are in lower case."""

    headers: Mapping[str, str]
    body: bytes

    def first_of(self, headers: tuple[str, ...]) -> str:
        return next(filter(None, map(self.headers.get, headers)), "")

    def has(self, header: str, expected: bytes) -> bool:
        return hmac.compare_digest(self.headers.get(header, "").encode("latin-1"), expected)

    def payload(self, kind: type[T]) -> T:
        """Raises `ValueError`. A hook can be set to send its JSON as the field of a form."""
        if self.body.startswith(b"payload="):
            return msgspec.json.decode(parse_qs(self.body.decode()).get("payload", [""])[0], type=kind)
        return msgspec.json.decode(self.body, type=kind)


class NamedMergeRequest(NamedTuple):
    """A merge request that a webhook names. `project` is its path."""

    project: str
    number: int


class WebhookFormat(Protocol):
    """The first of `id_headers` that is sent names the delivery."""

    id_headers: tuple[str, ...]

    def is_signed(self, call: WebhookCall, secret: bytes) -> bool: ...

    def to_review(self, call: WebhookCall) -> NamedMergeRequest | None:
        """The open merge request, if what happened to it can change its review."""


def is_a_persons(comment: str | None) -> bool:
    """By its marker and not its author, since the token may be that of a person who comments too."""
    return not (comment or "").startswith(marker.START)
