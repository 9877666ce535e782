"""Which definitions a change removes or gives another signature, by patterns that fit most languages."""

import re
from collections.abc import Iterator
from functools import cache

from reach_ci.git.diff import FileDiff, Hunk
from reach_ci.git.file_types import language_of

_LINE_LENGTH = 300
_SIGNATURE_LINES = 40
_WORD = re.compile(r"(\w+)")
_COMMENT = re.compile(r"\s*+(?:#(?!\s*+define\s)|/[/*]|\*(?:[\s/]|$))")
_IS_CLASS = re.compile(r"\s*+(?:export\s++)?class\s")
_IMPORT = re.compile(r"\s*+(?:from\s++\S++\s++)?(?:import\s|use\s|export\s*+\{)")
_DEFINITION = re.compile(
    r"\s*+(?:[a-z()]+ ){0,3}(?:class|defp?|function\*?|fn|fun|func(?: \([^)]*\))?|sub)"
    r" +(?:self\.)?(\w+)\s*(?:[(<\[{:]|$)"
    r"|\s*+(?:export\s+)?(?:const|let)\s+(\w+)[^=(]{0,80}=\s*(?:async\s*)?(?:function\b|\((?:[^()]*\).{0,80}=>|$))"
    r"|\s*+(?:(?:public|private|protected|internal|static)\s+)[\w<>\[\],.?*&: ]{0,120}?\b(\w+)\("
    r"|(?!return\b|else\b)[A-Za-z_][\w:<>]*[ *&]+(?:\w+[ *&:]+){0,4}(\w+)\([^;]*$"
)
# What may stand before a name that a line defines, and what then follows it.
_DEFINING = (
    (r"\s*+(?:[a-z()]++ ){0,3}(?:class|defp?|function\*?|fn|fun|func(?: \([^)]*\))?|sub) ++(?:self\.)?", ""),
    (r"\s*+(?:[a-z()]++ ){0,3}(?:interface|trait|type|module|object|record)\s++|\s*+#\s*+define\s++", r"[^,]|$"),
    (r"\s*+(?:[a-z()]++ ){0,3}(?:struct|enum|union) ++", r"\s*+(?:[{<(:]|$)"),
    (r"(?:export |pub )?(?:let|var|val) ++", r"[^(,]"),
    (r"(?:export |pub )?(?:const|static|typedef) ++(?:[\w*]++ ++){0,3}\(?\**+|\} ++", r"\s*+[=;:\[)]"),
    (r"\s*+(?:[a-z]++ )*(?:static|private|protected|public) [\w<>\[\],.? ]*", r"\s*+[=;(]"),
    (r"\s*+(?:async |static |get )?", r"\([^()]*+\)(?::[^=]++)? \{$| = (?:async )?\([^()]*+\).*=>"),
    ("", r"\([^;]*$|(?:: [^=]++)? ?=(?!=)"),
)
# Where the type comes first, as in C. In other languages only prose looks like this.
_TYPE_FIRST = (
    r"(?!\s*+(?:return|else|new|await|throw|yield|case|assert)\b)"
    r"\s*+(?:[\w<>\[\]]++[ *&:,]++){0,5}[\w<>\[\]]++[ *&]++(?:\w++::)?",
    r"\([^;]*$",
)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def is_import(line: str) -> bool:
    return bool(_IMPORT.match(line))


def defined_name(line: str) -> str:
    if is_comment(line) or not (match := _DEFINITION.match(line[:_LINE_LENGTH])):
        return ""
    return match[match.lastindex or 0]


def may_define(path: str, line: str, name: str) -> bool:
    """Wider than `defined_name`: types, constants, fields and methods with no keyword count too."""
    if is_comment(line):
        return False
    forms = _defining_forms(has_types_first=language_of(path) in ("other", "csharp", ""))
    return bool(forms.match(_without(name, line[:_LINE_LENGTH].replace("\0", "\1"))))


@cache
def _defining_forms(*, has_types_first: bool) -> re.Pattern[str]:
    forms = (*_DEFINING, _TYPE_FIRST) if has_types_first else _DEFINING
    return re.compile("|".join(rf"(?:{opening})\x00(?:{rest})" for opening, rest in forms))


def _without(name: str, line: str) -> str:
    """With a NUL in the name's place. A pattern for each name would take longer to compile than its lines to read."""
    parts = _WORD.split(line)
    if name not in parts:
        return f"{line} \0"
    parts[parts.index(name)] = "\0"
    return "".join(parts).rstrip()


def _parameters(definition: str) -> str:
    return re.sub(r"\s|,(?=\s*$)", "", definition.partition("(")[2].rpartition(")")[0])


def _signatures(hunk: Hunk, other_side: str) -> Iterator[tuple[str, str]]:
    lines = [row[1 : 10 * _LINE_LENGTH] for row in hunk.rows if row[0] != other_side]
    # A long signature may start above the hunk, where only git's heading shows it.
    opening = "".join(lines[:_SIGNATURE_LINES])
    if hunk.heading.rstrip().endswith(("(", ",")) and ")" in opening and "(" not in opening.partition(")")[0]:
        lines.insert(0, hunk.heading)
    for at, line in enumerate(lines):
        if name := defined_name(line):
            end, depth = at + 1, line.count("(") - line.count(")")
            while depth > 0 and end < min(len(lines), at + _SIGNATURE_LINES):
                end, depth = end + 1, depth + lines[end].count("(") - lines[end].count(")")
            yield name, "" if _IS_CLASS.match(line) else _parameters("".join(lines[at:end]))


def altered_definitions(file: FileDiff) -> dict[str, bool]:
    """By name: whether the file still has it, with another signature."""
    before = {pair for hunk in file.hunks for pair in _signatures(hunk, "+")} if file.status != "added" else set()
    after = {pair for hunk in file.hunks for pair in _signatures(hunk, "-")} if before else set()
    if not (gone := {name for name, _ in before - after}):
        return {}
    kept = {name for name, _ in after}
    imports = " ".join(row for hunk in file.hunks for row in hunk.rows if row[0] == "+" and is_import(row[1:]))
    gone -= set(re.findall(r"\w+", imports))
    names = sorted(name for name in gone if len(name) > 2 and not name.startswith("__"))
    return {name: name in kept for name in names}
