"""SQL migrations that lose data, fail on a table with rows, or share their number."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from reach_ci.core.markup import code_span
from reach_ci.core.records import Severity
from reach_ci.git.diff import FileDiff
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import first_within, new_numbers, written_files
from reach_ci.review.checks.languages import is_migration
from reach_ci.review.checks.table_definitions import bare, contradictions

_NOT_CODE = r"(?s)--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*+'?|(\$\w{0,40}\$).*?(?:\1|\Z)"
_UNDO_PART = r"(?im)^-- *(?:\+goose down|\+migrate down|migrate:down|//@undo)"
_TABLE = r"(?:if (?:not )?exists )?(?:only )?(?P<table>[^ (]+)"
# By a statement in small letters: the rule, its severity, a title and a body.
_PATTERNS: dict[str, tuple[str, Severity, str, str]] = {
    rf"delete from {_TABLE}$": (
        "every-row", "major", "`DELETE` with no `WHERE`", "It deletes every row. If that is meant, say `WHERE true`.",
    ),
    rf"update {_TABLE} set (?!.*\b(?:where|from)\b)[^ =]+ ?= ?(?P<value>'|\d|true|false|null)": (
        "every-row", "major", "`UPDATE` with no `WHERE`",
        "It overwrites every row. If that is meant, say `WHERE true`.",
    ),
    rf"alter table {_TABLE} (?:.*, ?)?add (?!constraint|check)"
    r"(?!(?:[^,(]|\([^)]*\))*\b(?:default|generated|identity|auto_increment|\w*serial)\b)"
    r"(?:[^,(]|\([^)]*\))* not null": (
        "required-column", "major", "New `NOT NULL` column with no default",
        "On a table that has rows, most databases refuse this. Give it a default, or fill it first.",
    ),
    rf"(?:update|delete from|select|insert into|create (?:or replace )?\w+) {_TABLE}.* where .*?(?:(?:=|<>) ?null\b"
    rf"|not in \([^()]*\bnull ?[,)](?<!is null.)(?<!not null.))": (
        "null-comparison", "major", "Comparison with `NULL`", "It is never true. Write `IS NULL` or `IS NOT NULL`.",
    ),
    rf"(?:update|delete from) {_TABLE}.* where (?:.* )?(?P<name>[a-z][\w.]*) ?= ?(?P=name)(?: |$)": (
        "every-row", "major", "A column is compared with itself", "That holds for every row. Name the other side.",
    ),
    rf"update {_TABLE} set \w+ ?= ?[\w']+ and \w+ ?=": (
        "invalid", "major", "`AND` between two assignments", "It makes one value of both. Use a comma.",
    ),
    rf"(?:create|alter) table {_TABLE}.*?\b\w*(?:price|amount|balance|salary) (?:float|real|double)\b": (
        "inexact-money", "minor", "Money in a floating-point column", "Sums will be off. Use `NUMERIC`.",
    ),
    rf"(?:truncate(?: table)?|drop (?:table|schema|database)|alter table(?=.* drop column )) {_TABLE}": (
        "data-loss", "minor", "Data is dropped", "It cannot be brought back, and code that still runs may use it.",
    ),
    rf"grant (?:all|insert|update|delete).* on (?:table )?{_TABLE} to public\b": (
        "public-grant", "major", "Every role may write this table", "Grant it to the roles that need it.",
    ),
}  # fmt: skip
_SLIPS = {
    r"^(?:create|alter|insert|update|select) .*?(,) ?(?:\)|$|(?:from|where) )": "A comma with nothing after it",
    r"^(?:create table|alter table|insert into) (?!.*(?:\bgo\b|dbo|\[)).*?([\w)']) (?:create (?:unique )?(?:table"
    r"|index)"
    r"|alter table|insert into) ": "A semicolon is missing",
    r"^alter table \S+ add column [^,]*?([^ ,]) add column ": "A comma is missing between two columns",
}
_KEYWORDS = "create alter table insert update delete select index unique"
_LONGEST = 4000
_NUMBER = r"(?i)(v\d+(?:[._]\d+)*(?=__)|\d+(?:[._-]\d+)*(?=[_-]))"


def check(subject: CheckedChange) -> Iterator[Hit]:
    migrations = written_files(subject)
    for file, _, after in subject.versions.read(migrations):
        statements, new = list(_statements(after)), new_numbers(file)
        # What the migration has itself just made holds nothing to lose.
        made = {
            bare(found["table"])
            for _, text in statements
            if (found := re.match(rf"(?:create (?:\w+ )?table|.* rename to) {_TABLE}", text))
        }
        columns = {
            bare(name)
            for _, text in statements
            for name in re.findall(r" add (?:column )?(?:if not exists )?(\S+)", text)
        }
        tables: dict[str, set[str]] = {}
        for numbers, text in statements:
            subject.context.deadline.check()
            for at, title in [*contradictions(text, tables), *_slips(text)]:
                place = numbers[text.count(" ", 0, at)]
                if line := first_within(new, place, place) or first_within(new, numbers[0], numbers[-1]):
                    yield Hit("migration/invalid", "major", file.path, line, title, "The database refuses this.")
            for pattern, (rule, severity, title, body) in _PATTERNS.items():
                if (line := first_within(new, numbers[0], numbers[-1])) and (found := re.match(pattern, text)):
                    end = numbers[found[0].rstrip(" )").count(" ")]
                    line = first_within(new, end, end) or line
                    filled = re.match(r"update \S+ set ([^ =]+)", text) if rule == "every-row" else None
                    is_new = bare(found["table"]) in made or (filled and bare(filled[1]) in columns)
                    if not is_new or rule in ("invalid", "null-comparison", "public-grant", "inexact-money"):
                        yield Hit(f"migration/{rule}", severity, file.path, line, title, body)
    yield from _shared_numbers([file for file in migrations if file.status == "added"], subject)


def _slips(text: str) -> Iterator[tuple[int, str]]:
    yield from ((found.start(1), title) for slip, title in _SLIPS.items() if (found := re.match(slip, text)))
    if re.match(r"(?:create table|create index|alter table|insert into) ", text) and text.count("(") != text.count(")"):
        yield len(text) - 1, "Brackets do not pair up"
    for word in islice(re.finditer(r"[^ (]+", text), 2):
        for keyword in _KEYWORDS.split():
            is_cut = any(word[0] == keyword[:at] + keyword[at + 1 :] for at in range(len(keyword)))
            is_place = word.start() == 0 or text.startswith(("create ", "alter ", "drop "))
            if is_place and word[0] != keyword and (is_cut or sorted(word[0]) == sorted(keyword)):
                yield word.start(), f"`{keyword.upper()}` is misspelt"


def _statements(text: str) -> Iterator[tuple[list[int], str]]:
    """The line of each word, and the words, with no comments and with strings emptied."""
    text = re.split(_UNDO_PART, text, maxsplit=1)[0]
    code = re.sub(_NOT_CODE, lambda found: ("''" if found[0][0] in "'$" else " ") + "\n" * found[0].count("\n"), text)
    line = 1
    for statement in code.split(";"):
        rows = statement.lower().split("\n")
        if 0 < len(words := " ".join(statement.lower().split())) <= _LONGEST:
            yield [number for number, row in enumerate(rows, line) for _ in row.split()], words
        line += len(rows) - 1


def _number(path: str) -> str:
    found = re.match(_NUMBER, posixpath.basename(path))
    return found[1].lower() if found and is_migration(path) else ""


def _shared_numbers(added: list[FileDiff], subject: CheckedChange) -> Iterator[Hit]:
    numbered, repository = [file for file in added if _number(file.path)], subject.context.project.repository
    if not numbered:
        return
    pin = subject.context.project.pin
    # The clash is usually with what the target branch has gained meanwhile.
    commits = filter(None, {subject.change.base, pin and pin.commit})
    listed = [repository.run("ls-tree", "-rz", "--name-only", each) for each in commits] if repository else []
    gone = {file.diff.old_path for file in subject.change.files if file.diff.status in ("deleted", "renamed")}
    paths = {path for listing in listed for path in os.fsdecode(listing).split("\0") if path.endswith(".sql")} - gone
    taken: dict[tuple[str, str], str] = {}
    for path in [*sorted(paths), *(file.path for file in numbered)]:
        folder, name = posixpath.split(path)
        other = taken.setdefault((folder, _number(path)), name)
        # One migration may have a file for each database, as in `001_users.mysql.sql`.
        if other.partition(".")[0] != name.partition(".")[0] and path not in paths:
            body = f"So has {code_span(other)}. Most tools refuse that, or skip one. Give it the next free number."
            yield Hit("migration/same-number", "major", path, 1, "Migration with a number that is taken", body)
