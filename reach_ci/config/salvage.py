"""The sound part of a target branch's settings. A fault there must not block the change that mends it."""

from typing import NamedTuple

from reach_ci.config import settings_file
from reach_ci.config.project import ProjectFile
from reach_ci.core.document import FAULT_LIMIT, Document
from reach_ci.core.errors import FileFaults, UsageError
from reach_ci.core.events import Say


class Salvaged(NamedTuple):
    """The last two say whether what was lost may have told where code is to be sent, and which is not."""

    document: Document
    faults: list[str]
    lost_address: bool = False
    lost_ignore: bool = False


def salvage(file: ProjectFile, variables: settings_file.Variables, say: Say, only: str = "") -> Salvaged:
    """Under `review` only the faulty keys are left out. Elsewhere keys work together, so their section is.

    With `only`, no other section is read.
    """
    text, document = file.data or b"", Document(file.name)
    try:
        document = settings_file.parse(file.name, text)
        if only and isinstance(document.data, dict):
            document.data = {key: value for key, value in document.data.items() if key == only}
        settings_file.sections(document, variables)
        return Salvaged(document, [])
    except UsageError as error:
        faults = list(map(str, error.faults)) if isinstance(error, FileFaults) else [str(error)]
        is_whole = isinstance(document.data, dict) and len(faults) < FAULT_LIMIT
    for fault in faults:
        say("WARNING", f"Left out of the target branch's settings: {fault}")
    lost = {path[:2] if path[:1] == ("review",) else path[:1] for path in document.faulty_paths}
    data = {key: value for key, value in document.data.items() if (key,) not in lost} if is_whole else {}
    if review := data.get("review"):
        data["review"] = {key: value for key, value in review.items() if ("review", key) not in lost}
    document.data = data
    document.faults.clear()
    lost_address = (b"base_url" in text or b"provider" in text) and "llm" not in data
    return Salvaged(document, faults, lost_address, b"ignore:" in text and "ignore" not in (data.get("review") or ()))
