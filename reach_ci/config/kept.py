"""Settings files as they were when last found sound. A scheduler's runs read these, so a broken edit fails none.

This belongs to the process, as its working folder does, and is empty in all but the one that forks scheduled runs.
"""

import copy
import os
from collections.abc import Mapping
from pathlib import Path

from reach_ci.core.document import Document

_contents: dict[str, bytes | None] = {}
_documents: dict[bytes, Document] = {}


def keep(contents: Mapping[str, bytes | None], documents: Mapping[bytes, Document]) -> None:
    """`contents` is by absolute path, with None for a file that did not exist."""
    global _contents, _documents
    _contents, _documents = dict(contents), dict(documents)


def has(path: Path) -> bool:
    return bool(_contents) and os.path.abspath(path) in _contents


def content(path: Path) -> bytes | None:
    return _contents[os.path.abspath(path)]


def document(name: str, data: bytes) -> Document | None:
    """Parsed once, since a long timetable takes longer to parse than a short recipe does to run."""
    if data not in _documents:
        return None
    found = copy.copy(_documents[data])
    found.name, found.faults = name, []
    return found
