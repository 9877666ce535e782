"""W3C extended logs, as IIS and CloudFront write them. A directive names the columns of the rows after it."""

import re
from typing import NamedTuple

FIELDS = b"#Fields:"
DIRECTIVES = (FIELDS, b"#Software:", b"#Version:", b"#Date:", b"#Start-Date:", b"#End-Date:", b"#Remark:")

_CELL = re.compile(rb'"[^"]*+"|\S++')


class Columns(NamedTuple):
    width: int
    method: int | None
    status: int

    def request(self, row: bytes) -> tuple[bytes, bytes] | None:
        """The method and the first digit of the status, unless this is no row."""
        cells = row.split()
        if len(cells) != self.width:
            cells = row.split(b"\t") if b"\t" in row else _CELL.findall(row)
        if len(cells) != self.width or not (status := cells[self.status].strip()).isdigit():
            return None
        return b"" if self.method is None else cells[self.method], status[:1]


def layout_of(directive: bytes) -> str:
    """Its names, with a dash for each that is not needed, so that no text of the log is stored."""
    return " ".join(
        name.decode() if name in (b"cs-method", b"sc-status") else "-" for name in directive.lower().split()[1:]
    )


def columns_of(layout: str) -> Columns | None:
    """None if there is no status among them."""
    names = layout.split()
    if "sc-status" not in names:
        return None
    return Columns(len(names), names.index("cs-method") if "cs-method" in names else None, names.index("sc-status"))
