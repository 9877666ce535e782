"""An input for `benchmarks.interfaces` to time."""

from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    """A `recipe` with its `vars` is run through the command, Python and HTTP; `arguments` only as a command.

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
