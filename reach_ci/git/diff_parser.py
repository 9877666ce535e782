"""Read unified diffs from git, Mercurial, Subversion, Bazaar and diff(1)."""

import codecs
import re
from typing import Any

from reach_ci.core.errors import Fault, FileFaults
from reach_ci.core.text import printable_path
from reach_ci.git.diff import LONGEST_PATH, FileDiff, Hunk

_NO_FILE = b"/dev/null"
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)")
_QUOTED = r'"(?:\\.|[^"\\])*"'
_GIT_HEADERS = ("index ", "old mode ", "new mode ", "new file mode ", "deleted file mode ", "similarity ", "dissimil")
_GIT_NAMES = {"rename from ": "old", "rename to ": "new", "copy from ": "old", "copy to ": "new"}
_KINDS = {"120000": "symlink", "160000": "submodule"}
_EPOCH = r"\t(1970-01-01|1969-12-31|\(nonexistent\)|\(revision 0\))"


def parse_diff(text: str, name: str) -> list[FileDiff]:
    return _Parser(text, name).parse()


class _Parser:
    def __init__(self, text: str, name: str) -> None:
        # Only "\n" ends a line: a lone "\r" or a form feed is content, unless there is nothing else.
        text = text if "\n" in text else text.replace("\r", "\n")
        self._rows = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        self._name = name
        self._at = 0

    def _peek(self, ahead: int = 0) -> str:
        return self._rows[self._at + ahead] if self._at + ahead < len(self._rows) else "\0"

    def _take(self) -> str:
        self._at += 1
        return self._peek(-1)

    def _fault(self, message: str) -> FileFaults:
        return FileFaults([Fault(self._name, min(self._at + 1, len(self._rows)), message)])

    def _header(self) -> str:
        # It may hold two paths, with each byte spelt in four characters.
        if len(self._peek()) > 10 * LONGEST_PATH:
            raise self._long_path()
        return self._take()

    def _long_path(self) -> FileFaults:
        return self._fault(f"a path here is longer than the limit of {LONGEST_PATH:,} bytes; rename the file")

    def parse(self) -> list[FileDiff]:
        files = []
        indexed = b""
        while self._at < len(self._rows):
            row = self._peek()
            if row.startswith("diff --git "):
                files.append(self._git_file())
            elif row.startswith("--- ") and self._peek(1).startswith("+++ "):
                files.append(self._plain_file())
            elif row.startswith(("diff --cc ", "diff --combined ")):
                raise self._fault("this is a merge's combined diff; compare two commits instead, with git diff A B")
            elif _HUNK.match(row):
                raise self._fault("this hunk follows no file header or a damaged hunk; make the diff again")
            else:
                indexed = row[7:].encode() if row.startswith("Index: ") else indexed
                if binary := _binary_name(self._take(), indexed):
                    files.append(_file(binary, binary, [], kind="binary"))
            if files and not files[-1].path:
                raise self._fault("a file's header above has no name; make the diff again")
            if files and max(len(files[-1].disk_path), len(files[-1].old_path) // 4) > LONGEST_PATH:
                raise self._long_path()
        return files

    def _git_file(self) -> FileDiff:
        old, new = _without_prefixes(*_split_names(self._header().removeprefix("diff --git ")))
        facts: dict[str, Any] = {}
        exact: dict[str, bytes] = {}
        while self._peek().startswith((*_GIT_HEADERS, *_GIT_NAMES)):
            row = self._header()
            if prefix := next((prefix for prefix in _GIT_NAMES if row.startswith(prefix)), None):
                exact[_GIT_NAMES[prefix]] = _unquote(row.removeprefix(prefix))
                facts["status"] = "renamed" if row.startswith("rename") else "modified"
                continue
            if ids := re.match(r"index ([0-9a-f]+)\.\.([0-9a-f]+)", row):
                facts["old_id"], facts["new_id"] = (each if each.strip("0") else "" for each in ids.groups())
            if " file mode " in row:
                facts["status"] = "added" if row.startswith("new") else "deleted"
            if not row.startswith("old") and (kind := _KINDS.get(row.split()[-1])):
                facts["kind"] = kind
        if self._peek().startswith(("Binary file", "GIT binary patch")):
            self._take()
            facts["kind"] = "binary"
        elif self._peek().startswith("--- ") and self._peek(1).startswith("+++ "):
            names = (_header_name(self._header()), _header_name(self._header()))
            old, new = (old, new) if _NO_FILE in names else _without_prefixes(*names)
        return _file(exact.get("old", old), exact.get("new", new), self._hunks(), **facts)

    def _plain_file(self) -> FileDiff:
        old_row, new_row = self._header(), self._header()
        old, new = _header_name(old_row), _header_name(new_row)
        hunks = self._hunks()
        signs = {row[0] for hunk in hunks for row in hunk.rows}
        status = "modified"
        if old == _NO_FILE or (signs == {"+"} and re.search(_EPOCH, old_row)):
            status = "added"
        elif new == _NO_FILE or (signs == {"-"} and re.search(_EPOCH, new_row)):
            status = "deleted"
        if _NO_FILE in (old, new):
            name = re.sub(rb"^[ab]/|^/", b"", new if old == _NO_FILE else old)
        else:
            name = _without_prefixes(old, new)[1]
        return _file(name, name, hunks, status=status)

    def _hunks(self) -> list[Hunk]:
        if self._at == len(self._rows) and self._peek(-1).startswith("+++ "):
            raise self._fault("the diff ends before this file's first hunk; make the diff again")
        hunks = []
        while header := _HUNK.match(self._peek()):
            self._take()
            old_count, new_count = int(header[2] or 1), int(header[4] or 1)
            # A side with no lines names the line before the hunk.
            old_start, new_start = int(header[1]) + (not old_count) or 1, int(header[3]) + (not new_count) or 1
            rows = self._hunk_rows(old_count, new_count)
            if 1 in (old_start, new_start):
                rows = [row[0] + row[2:] if row[1:2] == "\ufeff" else row for row in rows]
            if any(row[0] != " " for row in rows):  # Editing a patch by hand can leave one that changes nothing.
                hunks.append(Hunk(old_start, new_start, rows, header[5]))
        if self._peek().startswith("@@"):
            raise self._fault("this @@ header is damaged; make the diff again")
        return hunks

    def _hunk_rows(self, old_left: int, new_left: int) -> list[str]:
        rows = []
        source, at = self._rows, self._at
        while (old_left > 0 or new_left > 0) and at < len(source):
            row = source[at] or " "  # Editors and mailers strip the space of a blank context line.
            sign = row[0]
            if sign in "+- ":
                old_left -= sign != "+"
                new_left -= sign != "-"
                rows.append(row.removesuffix("\r") or " ")
            elif sign != "\\":
                break
            at += 1
        self._at = at
        while self._peek().startswith("\\") or (not self._peek() and not (old_left or new_left)):
            self._take()
        # Text may follow a hunk, but rows that lead up to an added one are more of the hunk.
        ahead = 0
        while self._peek(ahead).startswith((" ", "-")) and not self._peek(ahead).startswith("--"):
            ahead += 1
        if old_left or new_left or self._peek(ahead).startswith("+"):
            raise self._fault("the hunk does not have the lines that its @@ header counts; make the diff again")
        return rows


def _file(old: bytes, new: bytes, hunks: list[Hunk], **facts: Any) -> FileDiff:
    signs = "".join([row[0] for hunk in hunks for row in hunk.rows])
    return FileDiff(
        path=printable_path(new),
        old_path=printable_path(old),
        disk_path=new,
        hunks=hunks,
        added=signs.count("+"),
        removed=signs.count("-"),
        **facts,
    )


def _unquote(name: str) -> bytes:
    if not name.startswith('"') or not re.fullmatch(r'"(?:\\(?:[0-3][0-7]{2}|[abtnvfr"\\])|[^"\\])*"', name):
        return name.encode()
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1")


def _header_name(row: str) -> bytes:
    name, tab, _ = row[4:].partition("\t")
    return _unquote(name if tab else name.rstrip(" "))  # A name that has a space of its own is followed by a tab.


def _split_names(names: str) -> tuple[bytes, bytes]:
    """git does not quote a space, but unless the file moved (which later rows say) the halves are equally long."""
    if names.endswith(" ") and names[len(names) // 2 - 1 :][:2] != "  ":  # Padding, as from a terminal.
        names = names.rstrip(" ")
    if names.startswith('"') and (quoted := re.fullmatch(f"({_QUOTED}) (.+)", names)):
        return _unquote(quoted[1]), _unquote(quoted[2])
    middle = len(names) // 2
    old, new = (
        (names[:middle], names[middle + 1 :]) if names[middle : middle + 1] == " " else names.rpartition(" ")[::2]
    )
    return _unquote(old), _unquote(new)


def _without_prefixes(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Drop `a/` and `b/`, or the two folders that were compared. Equal first parts belong to the path."""
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition(b"/"), new.partition(b"/")
    if old_rest and new_rest and (old_top != new_top or old_top in (b"", b".")):
        return old_rest, new_rest
    return old, new


def _binary_name(row: str, indexed: bytes) -> bytes | None:
    """The file that a tool other than git reports as binary."""
    if row.startswith("Binary files ") and row.endswith(" differ"):
        old, _, new = row[13:-7].encode().partition(b" and ")
        old, new = _without_prefixes(old, new)
        return new if old == new else None
    if row.startswith("Binary file ") and row.endswith(" has changed"):
        return row[12:-12].encode()
    return indexed if row.startswith("Cannot display: file marked as a binary") else None
