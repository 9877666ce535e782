"""From a recipe's name to its file."""

import os
from pathlib import Path

from reach_ci.core.errors import UsageError
from reach_ci.core.packaged import packaged
from reach_ci.core.text import suggest

_SUFFIXES = (".yaml", ".yml")


def named_recipes(folder: Path) -> dict[str, Path]:
    """The project's `recipes/` and the packaged ones, which no file in a checkout can shadow."""
    files = [file for place in (folder / "recipes", packaged("recipes")) for file in sorted(place.glob("*.y*ml"))]
    return {file.stem: file for file in files if file.suffix in _SUFFIXES}


def locate(reference: str, folder: Path) -> Path:
    is_path = "/" in reference or reference.lower().endswith(_SUFFIXES)
    names = {} if is_path else named_recipes(folder)
    if reference in names:
        return names[reference]
    path = folder / os.path.expanduser(reference)
    for file in (path, *(Path(f"{path}{suffix}") for suffix in _SUFFIXES)):
        if file.exists() and not file.is_dir():
            return file
    if is_path:
        raise UsageError(f"there is no recipe file {reference}; check the path")
    known = {*names, *(file.stem for file in folder.glob("*.yaml"))} - {"agent_reach"}
    raise UsageError(f'there is no recipe "{reference}"; {suggest(reference, known)}')
