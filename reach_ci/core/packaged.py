"""Files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def packaged(folder: str) -> Path:
    """A wheel holds `recipes/` and `ci-templates/` inside the package; a checkout holds them beside it."""
    inside = _PACKAGE / "packaged"
    return (inside if inside.is_dir() else _PACKAGE.parent) / folder
