"""Where in a shell's script each value stands. In doubt, a place is not a plain one."""

import re
from collections.abc import Iterator

from reach_ci.engine.templates.outline import QUOTED, RAW

PLAIN = ""
SINGLE = "inside single quotes"
DOUBLE = "inside double quotes"

_ANSI = "inside $'...'"
_BACKTICKS = "inside backticks"
_ARITHMETIC = "inside arithmetic"
_BRACKETS = "inside $[...]"
_BRACES = "inside ${...}"
_HERE = "in a here-document"
_COMMENT = "in a comment"
_AFTER_A_SIGN = "right after $ or \\"
_GROUP = "("
_CASE = "case"

_MARK = f"[{RAW}{QUOTED}]"
_OPENED_BY = {"'": SINGLE, '"': DOUBLE, "$'": _ANSI, "`": _BACKTICKS, "${": _BRACES, "$[": _BRACKETS}
_OPENED_BY |= {"(": _GROUP, "$(": _GROUP, "case": _CASE}
_CLOSED_BY = {SINGLE: "'", _ANSI: "'", DOUBLE: '"', _BACKTICKS: "`", _BRACES: "}", _BRACKETS: "]"}
_CLOSED_BY |= {_GROUP: ")", _ARITHMETIC: ")", _CASE: "esac"}
_EXPANSION = rf"\\.|\$\$|\$?{_MARK}|\$\(\(|\$[({{\[]|`"
_WORD_START = r"(?<![^\s;&|()<>])"
_DELIMITER = r"""(?:'[^']*+'|"[^"]*+"|\\.|[^\s;&|()<>'"\\])*+"""
_IN_CODE = (
    rf"{_EXPANSION}|\$'|\(\(|['\"()\n]|<<<|<<(?P<dash>-?)[ \t]*+(?P<end>{_DELIMITER})"
    rf"|{_WORD_START}(?:#[^\n]*+|case(?=[ \t])|esac(?![^\s;&|()<>`]))"
)
_TOKENS = {
    place: re.compile(pattern, re.DOTALL)
    for place, pattern in {
        PLAIN: _IN_CODE,
        _GROUP: _IN_CODE,
        _CASE: _IN_CODE,
        SINGLE: f"{_MARK}|'",
        _ANSI: rf"\\.|{_MARK}|'",
        _BACKTICKS: rf"\\.|{_MARK}|`",
        DOUBLE: f'{_EXPANSION}|"',
        _BRACES: f"{_EXPANSION}|['\"}}]",
        _BRACKETS: rf"{_EXPANSION}|['\"\[\]]",
        _ARITHMETIC: f"{_EXPANSION}|['\"()]",
    }.items()
}


def places(script: str) -> Iterator[tuple[str, str]]:
    """Each mark in an outline of a script, in order, with its place."""
    stack, quoting = [PLAIN], [PLAIN]  # All that is open, and those of them that are not plain.

    def enter(*opened: str) -> None:
        stack.extend(opened)
        quoting.extend(place for place in opened if place not in (_GROUP, _CASE))

    documents: list[tuple[str, str]] = []
    at = 0
    while match := _TOKENS[stack[-1]].search(script, at):
        token, at = match[0], match.end()
        if token in (RAW, QUOTED):
            yield token, quoting[-1]
        elif token == _CLOSED_BY.get(stack[-1]):
            if stack.pop() not in (_GROUP, _CASE):
                quoting.pop()
        elif token in ("((", "$(("):
            enter(_ARITHMETIC, _ARITHMETIC)
        elif (token, stack[-1]) in (("(", _ARITHMETIC), ("[", _BRACKETS)):
            enter(stack[-1])
        elif token in _OPENED_BY:
            enter(_OPENED_BY[token])
        elif token == "\n":
            for document in documents:
                start, at = at, _end_of_document(script, at, *document)
                yield from _marks(script[start:at], _HERE)
            documents.clear()
        elif token.startswith("<<") and token != "<<<":
            documents.append((match["dash"], match["end"]))
            yield from _marks(token, _HERE)
        else:
            yield from _marks(token, _COMMENT if token[0] == "#" else _AFTER_A_SIGN)


def _marks(text: str, place: str) -> Iterator[tuple[str, str]]:
    return ((mark, place) for mark in re.findall(_MARK, text))


def _end_of_document(script: str, start: int, dash: str, delimiter: str) -> int:
    word = re.sub(r"""'([^']*)'|"([^"]*)"|\\(.)""", lambda match: match[match.lastindex or 0], delimiter)
    not_continued = r"(?<!\\\n)" if word == delimiter else ""
    tabs = r"\t*+" if dash else ""
    end = re.compile(rf"^{not_continued}{tabs}{re.escape(word)}$\n?", re.MULTILINE).search(script, start)
    return end.end() if end else len(script)
