"""Statements of SQL that contradict themselves, or a table that the same file makes."""

import re
from collections.abc import Iterator

_CONSTRAINTS = {"constraint", "primary", "foreign", "unique", "check", "key", "index", "exclude", "like", "fulltext"}
_CONSTRAINTS |= {"spatial", "period", "projection"}
_TYPE = (
    r"(?:(?:big|small)?(?:int|serial)|integer|text|(?:var)?char|boolean|uuid|timestamp(?:tz)?|date|numeric|decimal"
    r"|jsonb?)\b"
)
_BEFORE_A_TYPE = "as|default|with|without|unsigned|signed|long|national|generated|is|of|and|or|update|to|in"
_NAMES = r"\(([\w\"`, ]+)\)"


def bare(name: str) -> str:
    return name.rpartition(".")[2].strip('"`[] ')


def _items(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Where each item of the list that opens at `start` begins, and its text."""
    depth = 0
    for sign in re.compile(r"[(),\[\]]").finditer(text, start):
        depth += (sign[0] in "([") - (sign[0] in ")]")
        if depth == 0 or (depth == 1 and sign[0] == ","):
            item = text[start + 1 : sign.start()]
            yield sign.start() - len(item.lstrip()), item.strip()
            start = sign.start()
        if depth == 0:
            return


def contradictions(text: str, tables: dict[str, set[str]]) -> Iterator[tuple[int, str]]:
    """Where in the statement, and what. `tables` gains the columns of a table that it makes."""
    if made := re.match(r"create (?:\w+ )?table (?:if not exists )?([^ (]+) ?\(", text):
        yield from _of_table(text, made.end() - 1, tables.setdefault(bare(made[1]), set()))
        if re.search(r"\b(?:like|inherits|select)\b|if not exists", text):
            del tables[bare(made[1])]
    elif changed := re.match(r"(?:alter|drop) table (?:if exists )?(?:only )?([^ (]+)", text):
        tables.pop(bare(changed[1]), None)
    elif listed := re.match(rf"(?:create (?:unique )?index .*?\bon|insert into) ([^ (]+) ?{_NAMES}", text):
        yield from _unknown(listed[2], tables.get(bare(listed[1])), listed.start(2))
        if values := re.compile(r" ?values ?\(").match(text, listed.end()):
            count = len(list(_items(text, values.end() - 1)))
            if count and count != listed[2].count(",") + 1:
                yield values.end() - 1, "The values are not as many as the columns"


def _of_table(text: str, start: int, columns: set[str]) -> Iterator[tuple[int, str]]:
    columns.clear()
    items, has_key = [(at, item) for at, item in _items(text, start) if item], False
    for at, item in items:
        name, outline = re.split(r"[ (]", item)[0], re.sub(r"\(.*\)", lambda found: "~" * len(found[0]), item)
        if name in columns and name not in _CONSTRAINTS:
            yield at, "A column is given twice"
        columns.add(bare(name))
        if name in ("order", "group", "from", "to", "select", "where", "table") and re.match(rf"\w+ {_TYPE}", item):
            yield at, "A column is named by a reserved word"
        if "primary key" in outline and has_key:
            yield at, "A second primary key"
        has_key |= "primary key" in outline
        # Brackets are blanked one pair at a time here, since a second column may lie between two pairs.
        flat = re.sub(r"\([^()]*\)", lambda found: "~" * len(found[0]), item)
        second = re.match(rf"\S+ {_TYPE}[^()]*? (?!(?:{_BEFORE_A_TYPE}) )([a-z]\w*) {_TYPE}", flat)
        if second and name not in _CONSTRAINTS:
            yield at + second.start(1) - 2, "A comma is missing between two columns"
        if " not null" in outline and (clash := re.search(r"default null|on delete set null", item)):
            yield at + clash.start(), "A `NOT NULL` column is set to `NULL`"
    for at, item in items:
        if key := re.match(rf"(?:constraint \S+ )?(?:primary key|foreign key|unique) ?{_NAMES}", item):
            yield from _unknown(key[1], None if "like" in columns or "inherits" in text else columns, at)


def _unknown(names: str, columns: set[str] | None, at: int) -> Iterator[tuple[int, str]]:
    if columns and any(bare(name.split()[0]) not in {*columns, "rowid"} for name in names.split(",") if name.strip()):
        yield at, "This names a column that the table lacks"
