"""The filters that we add to Jinja2's, and limits on those of its own that can make much out of little."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

import jinja2
from jinja2.filters import FILTERS as JINJAS
from msgspec import Struct

from reach_ci.core import values
from reach_ci.core.markup import code_block, code_span, escape_markdown
from reach_ci.core.text import clip
from reach_ci.core.values import MISSING, TemplateError, refuse_length
from reach_ci.engine.templates import limits
from reach_ci.engine.templates.protocol import UrlEncoded


def settle(value: Any) -> Any:
    """Make a result plain data. This also finds an undefined value inside a list, which Jinja2 lets pass."""
    return _plain(value) if isinstance(value, str) else _plain(limits.bounded(value))


def _plain(value: Any) -> Any:
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, str):
        return "".join([value, ""])
    if value is None or isinstance(value, int | float | Struct):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in (value if isinstance(value, list) else limits.budgeted(value))]
    raise TemplateError("this is a function, not a value; call it or name a key")


def to_text(value: Any) -> str:
    return values.to_text(settle(value))


def _to_json(value: Any, indent: int | None = None) -> str:
    return limits.dump_json(json.loads(values.to_json(settle(value))), indent=indent, ensure_ascii=False)


def _number(name: str) -> Callable[..., Any]:
    """Jinja2 makes 0 of what is no number, which stays under every limit, so that nobody would be told."""

    def converted(value: Any, default: Any = MISSING, *more: Any, **named: Any) -> Any:
        number = JINJAS[name](value, default, *more, **named)
        if number is MISSING:
            raise TemplateError(
                f'"{clip(to_text(value), 60)}" is no number; take out what does not belong, as with '
                f"| replace('%', ''), or say what it counts as, as with | {name}(0)"
            )
        return number

    return converted


def _width(given: Any) -> Any:
    return len(given) if isinstance(given, str) else given


def _wrapped_size(text: Any, width: int = 79, _long: Any = True, wrapstring: Any = None, *_: Any, **__: Any) -> int:
    # Breaking a long word copies its rest for each line.
    longest = max(map(len, re.findall(r"\S+", str(text))), default=0)
    return len(str(text)) // width * len(wrapstring or "\n") + longest * (longest // width) // 1000


def _checked(name: str, check: Callable[..., Any]) -> Callable[..., Any]:
    """`check` takes the filter's own arguments, and gives the size of the result if it has not refused it."""
    original: Any = JINJAS[name]
    at = int(hasattr(original, "jinja_pass_arg"))

    @wraps(original)
    def checked(*arguments: Any, **named: Any) -> Any:
        subject = arguments[at]
        if name in ("join", "sum"):
            subject = list(subject)
        limits.check_budget()
        refuse_length(check(subject, *arguments[at + 1 :], **named) or 0)
        subject = limits.budgeted(subject) if name == "sum" else subject
        return original(*arguments[:at], subject, *arguments[at + 1 :], **named)

    return checked


_CHECKS: dict[str, Callable[..., Any]] = {
    "batch": lambda _, linecount, fill_with=None: 0 if fill_with is None else linecount,
    "center": lambda _, width=80: width,
    "format": lambda text, *given, **named: limits.refuse_percent(str(text), named or given),
    "indent": lambda text, width=4, *_, **__: (len(str(text).splitlines()) + 1) * _width(width),
    "join": lambda items, d="", attribute=None: (
        len(items) * len(str(d)) + (not attribute and limits.written_size(items))
    ),
    "replace": lambda text, old, new, count=None: str(text).count(str(old)) * len(str(new)),
    "round": lambda _, precision=0, method="": limits.refuse_rounding(precision),
    "slice": lambda _, slices, fill_with=None: slices * 100,
    "sum": lambda *_, **__: 0,
    "wordwrap": _wrapped_size,
}

FILTERS: dict[str, Callable[..., Any]] = {name: _checked(name, check) for name, check in _CHECKS.items()} | {
    "int": _number("int"),
    "float": _number("float"),
    "tojson": _to_json,
    "fromjson": json.loads,
    "urlencode": lambda value: UrlEncoded(JINJAS["urlencode"](settle(value))),
    "quote": lambda value: shlex.quote(to_text(value)),
    "md": lambda value: escape_markdown(to_text(value)),
    "code": lambda value: code_span(to_text(value)),
    "codeblock": lambda value, language="": code_block(to_text(value), language),
}
