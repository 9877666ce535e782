"""Write the files that add the review to a project's pipeline."""

from pathlib import Path

from reach_ci.core.errors import UsageError
from reach_ci.core.packaged import packaged
from reach_ci.forges.platform import platform_of
from reach_ci.git.repository import find_repository

# The templates stand as valid examples, with this in place of the real source.
_EXAMPLE_SOURCE = "git+https://git.example/tools/reach-ci.git@main"


def write_pipeline(forge: str, source: str, folder: Path) -> str:
    """Returns what to tell the user."""
    repository = find_repository(folder)
    return platform_of(forge).write_pipeline(repository.root if repository else folder, source)


def template(name: str, source: str) -> str:
    return (packaged("ci-templates") / name).read_text(encoding="utf-8").replace(_EXAMPLE_SOURCE, source)


def create(root: Path, name: str, text: str) -> None:
    path = root / name
    if path.exists() or path.is_symlink():
        raise UsageError(f"{name} exists already and was left alone; delete it to have it written again")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write {name} ({error.strerror}); check the folder {path.parent}") from None
