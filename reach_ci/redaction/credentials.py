"""Find credentials in text. The redactor masks all that this finds, and the review reports what is not doubtful."""

from collections.abc import Iterable, Iterator
from functools import partial
from types import ModuleType

from reach_ci.redaction.scan import SHORTEST_TOKEN, Credential, Kind, Scan
from reach_ci.redaction.shapes import (
    addresses,
    calls,
    columns,
    commands,
    encoded,
    named,
    phrases,
    private_keys,
    secret_values,
    tokens,
    unnamed,
)
from reach_ci.redaction.values import is_placeholder

MASK = "[REDACTED]"

_SHORTEST = 8
_DEEPEST_ENCODING = 2
_SHAPES = (private_keys, tokens, addresses, phrases, named, commands, calls, columns, secret_values, unnamed)
# Of two that overlap, the kind that says more names the finding.
_RANK: dict[Kind, int] = {"token": 0, "private-key": 0, "url": 1, "env": 1, "assignment": 1, "argument": 2, "file": 4}


def find_credentials(text: str, *paths: str) -> list[Credential]:
    """All that stands where a credential stands, in order and without overlaps. `paths` name the text's file."""
    if not any(paths):
        return _search(text, _DEEPEST_ENCODING)
    return _merged(found for path in paths if path for found in _in_file(text, path))


def find_blocking(text: str, path: str) -> list[Credential]:
    """Quicker, for much text that nobody is shown: only the shapes whose findings can be critical."""
    from reach_ci.git.path_kinds import is_env_file

    scan = Scan(text, is_env_file=is_env_file(path))
    shapes = (private_keys, tokens, addresses, *[named] * scan.is_env_file, *[commands] * ("curl" in scan.words))
    return _merged(_in_any_text(scan, 1, shapes))


def _search(text: str, depth: int) -> list[Credential]:
    # Reports hold hundreds of keys and ids. A word with nothing beside it can only be a token.
    is_one_word = text.isascii() and text.isalnum()
    shortest = SHORTEST_TOKEN if is_one_word else _SHORTEST
    return _merged(_in_any_text(Scan(text), depth)) if len(text) >= shortest else []


def _in_any_text(scan: Scan, depth: int, shapes: Iterable[ModuleType] = _SHAPES) -> list[Credential]:
    found = [each for shape in shapes for each in shape.find(scan)]
    if depth and scan.mixed_words:
        found += encoded.find(scan, partial(_search, depth=depth - 1))
    return [
        each for each in found if each.kind == "private-key" or not _touches_a_mask(scan.text, each.start, each.end)
    ]


def _in_file(text: str, path: str) -> Iterator[Credential]:
    from reach_ci.git.path_kinds import is_env_file, is_program, is_test, is_translation
    from reach_ci.redaction.secret_files import holdings_of

    scan = Scan(text, is_env_file=is_env_file(path))
    for found in _in_any_text(scan, _DEEPEST_ENCODING):
        is_a_name = found.kind == "word" and (is_translation(path) or (is_program(path) and _is_bare(text, found)))
        yield found._replace(kind="variable") if is_a_name else found
    if not is_test(path):
        yield from unnamed.find(scan, anywhere=True)
    if holdings := holdings_of(path):
        yield from secret_values.in_file(scan, only_random=holdings != "secrets")


def _is_bare(text: str, found: Credential) -> bool:
    """Not in a literal of one word. A literal of several is a message."""
    return text[found.start - 1] not in "\"'" or " " in found.value or is_placeholder(found.value)


def _touches_a_mask(text: str, start: int, end: int) -> bool:
    """Text is often redacted twice, and a mask must survive that."""
    return text.find(MASK, max(0, start - len(MASK) + 1), end + len(MASK) - 1) >= 0


def _merged(found: Iterable[Credential]) -> list[Credential]:
    merged: list[Credential] = []
    for credential in sorted(found, key=lambda credential: credential.start):
        if not merged or credential.start >= merged[-1].end:
            merged.append(credential)
        else:
            best = min(merged[-1], credential, key=_rank)
            merged[-1] = best._replace(start=merged[-1].start, end=max(merged[-1].end, credential.end))
    return merged


def _rank(credential: Credential) -> tuple[bool, bool, int]:
    return credential.kind == "variable", credential.is_doubtful, _RANK.get(credential.kind, 3)
