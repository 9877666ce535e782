"""What a refutation rests on, so that it lasts no longer than that code does."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import wraps
from typing import Any

from msgspec import structs

from reach_ci.agent.tool import Tool
from reach_ci.calls.context import Context
from reach_ci.core.records import Finding
from reach_ci.review.code_base import CodeBase
from reach_ci.review.grounds import Sight, basis_of, grounds_of
from reach_ci.review.increment import source_files
from reach_ci.review.step_outputs import Change, KeptFinding


def watched(tools: Sequence[Tool], sights: list[Sight]) -> list[Tool]:
    """The same file tools, which add what they show to `sights`."""

    def watch(tool: Tool) -> Tool:
        @wraps(tool.function)
        def function(**arguments: Any) -> str:
            shown: str = tool.function(**arguments)
            sights.extend(_sights(tool.name, arguments, shown))
            return shown

        return Tool(tool.name, tool.description, function, read_only=tool.read_only)

    return list(map(watch, tools))


def _sights(tool: str, arguments: Mapping[str, Any], shown: str) -> Iterator[Sight]:
    if tool == "read_file" and (numbers := re.findall(r"(?m)^(\d+): ", shown)):
        path = posixpath.normpath(arguments["path"].lstrip("/"))
        yield Sight("", path, range(int(numbers[0]), int(numbers[-1]) + 1))
    elif tool == "search_files":
        # A later push may add a line that the search would have found.
        if name := re.fullmatch(r"\W*(\w+)\W*", arguments["text"]):
            yield Sight(name[1])
        for path, number in re.findall(r"(?m)^(.+?):(\d{1,9}): ", shown):
            yield Sight("", path, range(int(number), int(number) + 1))


def with_evidence(
    refuted: Mapping[Finding, KeptFinding], sights: Mapping[Finding, Sequence[Sight]], change: Change, context: Context
) -> Iterator[KeptFinding]:
    code, files = CodeBase(change, context), {file.path: file for file in source_files(change, context)}
    for finding, kept in refuted.items():
        code.load(sight.path for sight in sights[finding] if sight.path)
        grounds = grounds_of(sights[finding], kept.grounds, code)
        yield structs.replace(kept, grounds=grounds, basis=basis_of(finding, grounds, files, code))
