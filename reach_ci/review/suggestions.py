"""Offer a replacement for one click only if it covers the right lines and the file still parses with it."""

import re
import textwrap
import warnings
from typing import NamedTuple

from reach_ci.core.markup import code_block
from reach_ci.git.file_types import language_of
from reach_ci.redaction.credentials import MASK
from reach_ci.review import syntax
from reach_ci.review.signatures import defined_name

_LONGEST = 2000
_REACH = 60
_KEPT_ROW = r"^\d*[+ ]"
_NO_FIX = ("", "null", "none", "n/a", "todo", "fixme", "tbd")
_SENTENCE = re.compile(r"[A-Z][a-z]+,?(?: [^\s=;{}]+){2,}\.|[A-Z][a-z]+(?: [a-z]+){3,}")


class Offer(NamedTuple):
    """Either a `suggestion` to apply, or a `remark` for the finding's text, or nothing."""

    suggestion: str | None = None
    remark: str = ""


def offer(replacement: str | None, path: str, text: str | None, quoted: range) -> Offer:
    """`text` is the whole file, or None where the replacement cannot be put in place of the lines `quoted`."""
    if not (rows := _rows(replacement or "")):
        return Offer()
    if language_of(path) != "prose" and _SENTENCE.fullmatch(" ".join("\n".join(rows).split())):
        return Offer(remark="\n".join(rows).strip())
    plain = Offer(remark=possible_fix("\n".join(rows)))
    if text is None:
        return plain
    lines = text.split("\n")
    above, old, below = lines[: quoted.start - 1], lines[quoted.start - 1 : quoted.stop - 1], lines[quoted.stop - 1 :]
    if not old or not (unsigned := _without_signs(rows, old)):
        return plain
    plain = Offer(remark=possible_fix("\n".join(unsigned)))
    if not (new := _without_neighbours(unsigned, above, old, below)):
        return plain
    if "\n".join(new).rstrip() == "\n".join(old).rstrip():
        return Offer()
    return Offer("\n".join(new)) if _still_parses(path, text, "\n".join([*above, *new, *below])) else plain


def possible_fix(code: str) -> str:
    return f"A possible fix:\n\n{code_block(textwrap.dedent(code))}"


def _rows(replacement: str) -> list[str]:
    if len(replacement) > _LONGEST or MASK in replacement:
        return []
    rows = (
        re.sub(r"(?s)\A\s*```\w*\n(.*)\n\s*```\s*\Z", r"\1", replacement.replace("\r\n", "\n")).strip("\n").split("\n")
    )
    if all(re.match(r"\d+\+", row) for row in rows):
        rows = [row.partition("+")[2] for row in rows]
    return [] if "".join(rows).strip(" \t#/.").lower() in _NO_FIX else rows


def _without_signs(rows: list[str], old: list[str]) -> list[str] | None:
    """Models answer in the form of the diff, which often still parses. None if a sign may be either code or diff."""
    own = {"", "--", *map(_signs, old)}  # Such as a list's dashes, or an SQL comment's.

    def has_signs(rows: list[str]) -> bool:
        return any(_signs(row) not in own for at, row in enumerate(rows) if row[:1] == "+" or (row[:1], at) == ("-", 0))

    if not (has_signs(rows) or any(re.match(r"\d+\+\s", row) for row in rows)):
        return rows
    if not all(re.match(rf"{_KEPT_ROW}|-|$", row) for row in rows):
        return None
    kept = [re.sub(_KEPT_ROW, "", row) for row in rows if row[:1] != "-"]
    is_in_line = kept and _indentation(kept[0]) == _indentation(old[0])
    return kept if is_in_line and not has_signs(kept) else None


def _signs(row: str) -> str:
    return re.split(r"[^+-]", "".join(row.split()), maxsplit=1)[0]


def _indentation(row: str) -> str:
    return row[: len(row) - len(row.lstrip())]


def _without_neighbours(rows: list[str], above: list[str], old: list[str], below: list[str]) -> list[str] | None:
    """Models repeat the code around their quote. None if they do so with changes, which leaves the range in doubt."""
    bare = [row.strip() for row in rows]
    fits = range(min(len(rows) - 1, len(above)), 0, -1) if bare[0] != old[0].strip() else ()
    lead = next((size for size in fits if bare[:size] == [line.strip() for line in above[-size:]]), 0)
    rows = _indented(rows, above[-lead] if lead else old[0])[lead:]
    fits = range(min(len(rows) - 1, len(below)), 0, -1) if rows[-1].rstrip() != old[-1].rstrip() else ()
    rows = rows[: len(rows) - next((size for size in fits if rows[-size:] == below[:size]), 0)]
    own = {line.strip() for line in old}
    news = [row.strip() for row in rows if row.strip() not in own and len(row.strip()) > 8]
    beside = {line.strip() for line in (*above[-len(rows) :], *below[: len(rows)])}
    defined = {defined_name(line) for line in above[-_REACH:]} - {"", *map(defined_name, old)}
    return None if any(row in beside or defined_name(row) in defined for row in news) else rows


def _indented(rows: list[str], first: str) -> list[str]:
    """Models drop the indentation of the first line, or of all of them."""
    indent = _indentation(first)
    if rows[0] != rows[0].lstrip():
        return rows
    opens_block = rows[0].rstrip().endswith((":", "{", "(", "["))
    rest_kept = all(row.startswith(indent) for row in rows[1:] if row)
    rest_kept = rest_kept and not (opens_block and rows[1:] and not rows[1][len(indent) :][:1].isspace())
    return [indent + row if row and not (index and rest_kept) else row for index, row in enumerate(rows)]


def _still_parses(path: str, before: str, after: str) -> bool:
    language = language_of(path)
    if language in ("python", "toml") and _is_sound(language, before):
        return _is_sound(language, after)
    old, new = (syntax.error_lines(syntax.grammar_of(path), text) or [] for text in (before, after))
    return len(new) <= len(old)


def _is_sound(language: str, text: str) -> bool:
    """Python's grammar in ast-grep forgives wrong indentation, and TOML has none."""
    import tomllib

    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "", "exec", dont_inherit=True) if language == "python" else tomllib.loads(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
