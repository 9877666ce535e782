"""What an entrance asks for."""

from pathlib import Path
from typing import Any

from msgspec import Struct


class RunRequest(Struct, frozen=True, kw_only=True):
    """`recipe` is a name or a file. `to_if_mr` is a destination to add where there is a merge request."""

    recipe: str
    vars: dict[str, Any] = {}
    to: tuple[str, ...] = ()
    to_if_mr: str = ""
    ping: str = ""
    mr_url: str = ""
    settings_file: Path | None = None
    python_path: tuple[Path, ...] = ()
    dry_run: bool = False
    debug: bool = False
