"""The files that a recipe and those that it calls were read from, so that it can be loaded again as it was."""

from pathlib import Path

from reach_ci.config.project import read_file
from reach_ci.core.document import Document
from reach_ci.core.errors import UsageError
from reach_ci.engine.recipe.locate import locate


class Sources:
    """What it was not given, it reads from the disk and notes. `calls` has the file for each folder and reference."""

    def __init__(self, files: dict[str, bytes] | None = None, calls: dict[tuple[str, str], str] | None = None) -> None:
        self.files = files or {}
        self.calls = calls or {}
        self.documents: dict[str, Document] = {}
        self.loads = 0

    def locate(self, reference: str, folder: Path) -> Path:
        key = (str(folder), reference)
        if key not in self.calls:
            self.calls[key] = str(locate(reference, folder))
        return Path(self.calls[key])

    def read(self, file: Path) -> bytes:
        if str(file) not in self.files:
            self.files[str(file)] = read_file(file) or b""
        return self.files[str(file)]

    def are_current(self) -> bool:
        try:
            return all(read_file(Path(file)) == data for file, data in self.files.items()) and all(
                str(locate(reference, Path(folder))) == file for (folder, reference), file in self.calls.items()
            )
        except UsageError:
            return False
