"""The team's written rules. They are read from git at the target, so a change cannot rewrite those that judge it."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import ReviewSection
from reach_ci.core.decoding import decode
from reach_ci.core.markup import code_span, one_line
from reach_ci.core.records import fingerprint
from reach_ci.core.text import clip
from reach_ci.git.path_kinds import matcher
from reach_ci.git.repository import Repository
from reach_ci.review.step_outputs import Change, Claim

SIZE = 24_000

_HEADING = (
    "The project's guidelines, each for the folder that it is in; the nearest decides. A changed line that breaks a "
    "rule about code is a finding, even of style, and minor unless it does harm. Pass over what they say of tools "
    "and workflow."
)
_CUT = "\n[Cut: the rest is not shown.]"
# The whole content of a symbolic link, or of a file that only imports another.
_POINTER = r"@?([\w./-]+\.md)"
_SHORTEST_RULE = 8


class CitingClaim(Claim, frozen=True, kw_only=True):
    guideline: str | None = None


class _Guideline(NamedTuple):
    path: str
    folder: str
    text: str


def _folders(path: str) -> list[str]:
    """From the root down, each with its slash."""
    return ["", *(path[: slash.end()] for slash in re.finditer("/", path))]


class Guidelines:
    """One prompt holds at most `SIZE` characters of them, and at most a quarter of a small window."""

    def __init__(self, change: Change, context: Context, endpoint: Endpoint) -> None:
        self._context = context
        self._room = min(SIZE, (endpoint.prompt_room or SIZE * 2) * 3 // 4)
        self._warned: set[str] = set()
        self._all = _read(change, context)

    def __bool__(self) -> bool:
        return bool(self._all)

    def _over(self, paths: Iterable[str]) -> list[_Guideline]:
        folders = {folder for path in paths for folder in _folders(path)}
        return [each for each in self._all if each.folder in folders]

    def name_for(self, path: str) -> str:
        """Changes with the rules that hold for this file, and is empty where there are none."""
        texts = [each.text for each in self._over([path])]
        return fingerprint(*texts)[:12] if texts else ""

    def text(self, paths: Iterable[str]) -> str:
        """Where they do not fit, the short ones stay whole and the long ones share the rest."""
        guidelines, room, shown = self._over(paths), self._room, {}
        for at, each in enumerate(sorted(guidelines, key=lambda each: len(each.text))):
            share = room // (len(guidelines) - at)
            shown[each] = each.text if len(each.text) <= share else self._cut(each, share)
            room -= len(shown[each])
        parts = [f"=== {one_line(each.path)} ===\n{shown[each]}" for each in guidelines if shown[each]]
        return "\n\n".join([_HEADING, *parts]) if parts else ""

    def _cut(self, guideline: _Guideline, share: int) -> str:
        if guideline.path not in self._warned:
            self._warned.add(guideline.path)
            limit = f"a prompt holds {self._room:,} characters of guidelines; shorten it, or split it by folder"
            self._context.say("WARNING", f"Only the start of {one_line(guideline.path)} is used, since {limit}")
        start = guideline.text[: max(share - len(_CUT), 0)]
        return start and (start.rpartition("\n")[0] or start) + _CUT

    def cited(self, claim: Claim) -> Claim:
        """With the file and line of the rule that it rests on. A rule that is written nowhere is not cited."""
        words = re.findall(r"\w+", claim.guideline or "")[:60] if isinstance(claim, CitingClaim) else []
        if len("".join(words)) < _SHORTEST_RULE:
            return claim
        nearest_first = [*reversed(self._over([claim.path.strip().removeprefix("./")])), *self._all]
        for guideline in nearest_first:
            if found := re.search(r"\W+".join(words), guideline.text, re.IGNORECASE):
                line = guideline.text.count("\n", 0, found.start()) + 1
                rule = clip(" ".join(re.sub("[`*]", "", found[0]).split()), 300)
                citation = f'The rule, at {code_span(f"{guideline.path}:{line}")}: "{rule}"'
                return structs.replace(claim, scenario=f"{clip(claim.scenario.strip(), 2400)}\n\n{citation}")
        return claim


def _read(change: Change, context: Context) -> list[_Guideline]:
    repository, names = context.project.repository, context.settings.review.guidelines
    if not (repository and names and (commit := _target(change, context, repository))):
        return []
    sources = (file.path for file in change.files if file.treatment == "source")
    folders = sorted({folder for path in sources for folder in _folders(path)})
    places = {posixpath.normpath(folder + name.lstrip("/")): folder for folder in reversed(folders) for name in names}
    if own := [name for name in names if name not in ReviewSection().guidelines]:
        for path, folder in _matches(own, repository, commit, context):
            if folder in folders:
                places.setdefault(path, folder)
    texts = _texts(repository, commit, list(places))
    pointers = {
        path: posixpath.normpath(posixpath.join(posixpath.dirname(path), pointer[1]))
        for path, text in texts.items()
        if (pointer := re.fullmatch(_POINTER, text))
    }
    texts |= _texts(repository, commit, list(pointers.values()))
    found: dict[tuple[str, str], _Guideline] = {}
    for place, folder in sorted(places.items(), key=lambda item: item[1]):
        path = pointers.get(place, place)
        text = texts.get(path, "")
        # A diff file may be what brought this version.
        is_the_changes = change.origin == "diff" and any(file.path == path for file in change.files)
        if text and not is_the_changes and not any((above, text) in found for above in _folders(folder)):
            found[folder, text] = _Guideline(path, folder, context.redactor.text(text))
    return list(found.values())


def _matches(names: Sequence[str], repository: Repository, commit: str, context: Context) -> Iterator[tuple[str, str]]:
    """Each file that a pattern or a folder's name stands for, with the outermost folder from which it does."""
    tree = os.fsdecode(repository.run("ls-tree", "-rz", "--name-only", commit)).split("\0")
    for name in names:
        pattern = posixpath.normpath(name).lstrip("/")
        fits = matcher([f"/{pattern}"])
        if not (paths := list(filter(matcher([f"**/{pattern}"]), tree))):
            context.say("WARNING", f"review.guidelines names {one_line(name)}, but the target has no such file")
        for path in paths:
            yield from islice(((path, folder) for folder in _folders(path) if fits(path.removeprefix(folder))), 1)


def _target(change: Change, context: Context, repository: Repository) -> str | None:
    if (pin := context.project.pin) and context.project.distrusts_checkout:
        return pin.commit
    if change.origin == "diff":
        return "HEAD"
    named = context.change_range.request.base if context.change_range else ""
    return (named and repository.commit(named)) or change.base


def _texts(repository: Repository, commit: str, paths: Sequence[str]) -> dict[str, str]:
    inside = [path for path in paths if not path.startswith("..")]
    blobs = repository.blobs([f"{commit}:{path}" for path in inside])
    # Enough for a prompt in any encoding, with more left over to show that it was cut.
    starts = {path: decode(blob[: SIZE * 5]) for path, blob in zip(inside, blobs, strict=True) if blob}
    return {path: text.replace("\r\n", "\n").rstrip() for path, text in starts.items() if "\0" not in text}
