"""Work out what is new since the last review, and which of its findings still stand."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec import structs

from reach_ci.core.records import Finding, Usage, fingerprint
from reach_ci.git.diff import FileDiff
from reach_ci.merge_requests.recall import Recall
from reach_ci.review.edits import Edit, edit_at, edits_of, excerpt
from reach_ci.review.placement import place
from reach_ci.review.step_outputs import Claim, KeptFinding, ModelMemory

_MOST_NAMES = 3000


class Increment:
    """`unread` is what the model must see. `doubtful` are earlier findings there, for it to confirm or not."""

    def __init__(self, files: Sequence[FileDiff], recall: Recall, reviewer: str | None) -> None:
        """With no `reviewer`, as in a run that has no model, the last one's work stands."""
        self._edits = {file.path: edits_of(file) for file in files} if recall.posts else {}
        memory = _usable(recall, reviewer)
        self._earlier = memory
        self._reviewer = reviewer or memory.reviewer
        self._read = set(memory.edits)
        for edits in self._edits.values():
            if _name_of_all(edits) in self._read:
                self._read |= {edit.name for edit in edits}
        by_path = {file.path: file for file in files}
        earlier = [
            self._place_again(kept, by_path[kept.claim.path]) for kept in memory.findings if kept.claim.path in by_path
        ]
        self._standing: list[Finding] = []
        self.doubtful: list[Finding] = []
        for finding in filter(None, earlier):
            (self._standing if self._edit_of(finding).name in self._read else self.doubtful).append(finding)
        new = {path: [edit for edit in edits if edit.name not in self._read] for path, edits in self._edits.items()}
        self.unread = [excerpt(file, new[file.path]) for file in files if new[file.path]] if self._read else list(files)

    def _edit_of(self, finding: Finding) -> Edit:
        return edit_at(self._edits[finding.path or ""], finding.line or 0)

    def _place_again(self, kept: KeptFinding, file: FileDiff) -> Finding | None:
        edit = next((edit for edit in self._edits[file.path] if edit.name == kept.edit), None)
        finding = place(structs.replace(kept.claim, line=edit.line + kept.offset if edit else None), [file])
        # A fix often leaves the old line behind as a removed one, or as part of a longer one.
        if finding and finding.quote == kept.claim.quote and (finding.old_line is not None) == kept.removed:
            is_a_twin = edit is None and self._edit_of(finding).name in self._read
            return None if is_a_twin else finding
        self._read.discard(kept.edit)
        return None

    def standing(self, failed: Collection[str]) -> list[Finding]:
        return self._standing + [finding for finding in self.doubtful if finding.path in failed]

    def memory(self, findings: Sequence[Finding], failed: Collection[str], usage: Usage) -> ModelMemory:
        """Holds no line number, so that a clean rebase leaves it the same."""
        names: list[str] = []
        excess = sum(map(len, self._edits.values())) - _MOST_NAMES
        for path, edits in sorted(self._edits.items(), key=lambda item: -len(item[1])):
            read = [edit.name for edit in edits if path not in failed or edit.name in self._read]
            # A comment has only so much room. A file that is named whole is read whole again once it changes.
            if excess > 0 and len(read) == len(edits) > 1:
                read, excess = [_name_of_all(edits)], excess - len(read) + 1
            names += read
        kept = [self._keep(finding) for finding in findings] if self._edits else []
        return ModelMemory(self._reviewer, sorted(names), kept, self._earlier.usage + usage)

    def _keep(self, finding: Finding) -> KeptFinding:
        edit = self._edit_of(finding)
        claim = Claim(
            path=finding.path or "",
            quote=finding.quote,
            scenario=finding.body,
            title=finding.title,
            severity=finding.severity,
            replacement=finding.suggestion,
        )
        offset = (finding.line or 0) - edit.line
        return KeptFinding(claim, edit.name, offset, finding.old_line is not None)


def _name_of_all(edits: Sequence[Edit]) -> str:
    return fingerprint(*(edit.name for edit in edits))[:12]


def _usable(recall: Recall, reviewer: str | None) -> ModelMemory:
    try:
        memory = msgspec.convert(recall.memory.get("model", {}), ModelMemory)
    except msgspec.ValidationError:
        return ModelMemory()
    return memory if reviewer in (None, memory.reviewer) and not recall.afresh else ModelMemory()
