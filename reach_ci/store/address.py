"""Where a shared store is. This imports no database library."""

import re
from urllib.parse import parse_qs, unquote

from msgspec import Struct

from reach_ci.config.environment import Environment
from reach_ci.core.errors import UsageError

VARIABLE = "AGENT_REACH_DATABASE_URL"
# Never with the value, since the part that is wrong may be the password.
HOW_TO_WRITE_IT = (
    f"write {VARIABLE} as postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
    " with a password's @, / and % as %40, %2F and %25"
)

_URL = r"postgres(?:ql)?(?:\+\w+)?://((?:([^@/]*)@)?([^@/?]*(?:/[^@?]*)?)(?:\?(.*))?)"


class Address(Struct, frozen=True):
    """`label` is no secret."""

    url: str
    label: str
    password: str


def database_address(environment: Environment) -> Address | None:
    """A clone must not be able to send our reports and secrets to a database of its own."""
    text = (environment.get(VARIABLE) or "").strip()
    if not text or environment.is_from_a_tracked_file(VARIABLE):
        return None
    if not (match := re.fullmatch(_URL, text)):
        raise UsageError(f"the database's address cannot be read; {HOW_TO_WRITE_IT}, or unset it for SQLite")
    rest, user, place, query = match.groups("")
    password = unquote(user.partition(":")[2]) or parse_qs(query).get("password", [""])[0]
    return Address(f"postgresql://{rest}", f"postgresql://{place}", password)
