"""A TCP port takes connections."""

import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from reach_ci.core.deadline import Deadline
from reach_ci.host.checks import Observation, Watched


def address_of(subject: str) -> tuple[str, int]:
    """A port alone is this machine's. Raises ValueError."""
    parts = urlsplit(f"//localhost:{subject}" if subject.isdecimal() else f"//{subject}")
    if not (parts.port and not parts.path):
        raise ValueError("write a port as 5432, db.example:5432 or [::1]:5432")
    return parts.hostname or "localhost", parts.port


def check(watched: Watched, deadline: Deadline) -> Iterator[Observation]:
    name = f"Port {watched.shown}"
    try:
        socket.create_connection(address_of(watched.subject), deadline.remaining).close()
    except (OSError, UnicodeError) as error:
        yield Observation(f"{name} takes no connection", "critical", str(error))
    else:
        yield Observation(f"{name} is open")
