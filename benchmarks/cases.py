"""An input for `benchmarks.interfaces` to time."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    """A `recipe` with its `vars` is run through the command, Python, HTTP and MCP; `arguments` only as a command.

    `before` is called ahead of each command. `over_http(home)` times a case that only a server has, in seconds.
    Each run starts in `folder` with an empty store, so a recipe that remembers does all its work each time.
    A module's `cases(folder)` is a generator, which may keep a loopback server up while its case is timed.
    """

    name: str
    folder: Path
    recipe: str = ""
    vars: dict | None = None
    to: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    env: dict | None = None
    before: Callable[[], None] = lambda: None
    over_http: Callable[[str], float] | None = None
