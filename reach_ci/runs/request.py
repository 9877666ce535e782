"""What an entrance asks for."""

from pathlib import Path
from typing import Any

from msgspec import Struct


class RunRequest(Struct, frozen=True, kw_only=True):
    """`recipe` is a name or a file."""

    recipe: str
    vars: dict[str, Any] = {}
    settings_file: Path | None = None
    python_path: tuple[Path, ...] = ()
    dry_run: bool = False
    debug: bool = False
