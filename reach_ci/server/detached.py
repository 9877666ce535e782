"""Start work in a process of its own, which a restart of the server does not end."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError
from reach_ci.server.sessions import TOKEN_VARIABLE
from reach_ci.server.webhooks import SECRET_VARIABLE

_PATIENCE_SECONDS = 15
_LONGEST_COMPLAINT = 2000


def start(module: str, arguments: Sequence[str], folder: Path, has_begun: Callable[[], bool], given: str = "") -> bool:
    """Whether it was seen to begin. Raises what it printed if it ends before. `given` is its standard input."""
    environment = {name: value for name, value in os.environ.items() if name not in (TOKEN_VARIABLE, SECRET_VARIABLE)}
    patience = Deadline(_PATIENCE_SECONDS)
    # A file, since a pipe would break with the server.
    with tempfile.TemporaryFile() as printed:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=printed,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        waiter = threading.Thread(target=process.communicate, args=(given.encode(),), daemon=True)
        waiter.start()
        while waiter.is_alive() and patience.remaining and not has_begun():
            waiter.join(0.1)
        if (began := has_begun()) or waiter.is_alive():
            return began
        printed.seek(0)
        raise UsageError(printed.read(_LONGEST_COMPLAINT).decode(errors="replace").strip() or "it ended at once")
