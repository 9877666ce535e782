"""Follow a thread's line through later pushes: renames, reformatting, moves, and twins of the same line."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from reach_ci.core.records import Finding, fingerprint
from reach_ci.git.diff import FileDiff
from reach_ci.merge_requests.recall import OpenThread


class Spot(NamedTuple):
    """A line of the change. A removed one has its old number too."""

    path: str
    line: int
    old_line: int | None

    @classmethod
    def of(cls, finding: Finding) -> "Spot":
        return cls(finding.path or "", finding.line or 0, finding.old_line)


def _essence(text: str) -> str:
    """A line less what a formatter or a trailing comment changes."""
    code = re.split(r"(?<=\S)[ \t]{1,8}(?:#|//)", text[:2000], maxsplit=1)[0]
    return fingerprint(re.sub(r"[\s'\"`,;]", "", code) + text[2000:])[:8]


def anchors_of(files: Iterable[FileDiff]) -> dict[Spot, str]:
    """An anchor names a line and its two neighbours. It is stored in the thread's marker."""
    anchors = {}
    for file in files:
        for hunk in file.hunks:
            lines = [line for line in hunk.lines() if line.text.strip()]
            for is_old in (False, True) if file.removed else (False,):
                side = [line for line in lines if line.sign != ("+" if is_old else "-")]
                names = ["", *(_essence(line.text) for line in side), ""]
                for index, line in enumerate(side):
                    if not is_old or line.sign == "-":
                        anchor = f"{'-' * is_old}{names[index + 1]}.{names[index]}.{names[index + 2]}"
                        anchors[Spot(file.path, line.new, line.old if is_old else None)] = anchor
    return anchors


def locate(threads: Sequence[OpenThread], anchors: dict[Spot, str], paths: Collection[str]) -> dict[str, Spot]:
    """Where each thread's line is now. A file that is no longer among `paths` may have moved."""
    by_text = defaultdict(list)
    for spot, anchor in anchors.items():
        by_text[anchor.partition(".")[0]].append(spot)
    candidates = []
    for order, thread in enumerate(threads):
        text, *neighbours = thread.anchor.split(".")
        for spot in by_text[text]:
            agreement = sum(map(str.__eq__, neighbours, anchors[spot].split(".")[1:]))
            if spot.path == thread.path or (thread.path not in paths and agreement):
                candidates.append((-agreement, order, spot.path, spot.line, spot))
    located: dict[str, Spot] = {}
    taken = set()
    for _, order, _, _, spot in sorted(candidates, key=lambda candidate: candidate[:4]):
        thread = threads[order]
        # Of two equal lines, each belongs to the thread whose neighbours it has. One line may have several findings.
        claim = (spot, thread.rule, thread.title)
        if thread.fingerprint not in located and claim not in taken:
            located[thread.fingerprint] = spot
            taken.add(claim)
    return located
