"""Work out what is new since the last review, and which of its findings still stand."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import structs

from reach_ci.core.records import Finding, Usage, fingerprint
from reach_ci.git.diff import FileDiff
from reach_ci.merge_requests.recall import Recall
from reach_ci.review.code_base import CodeBase
from reach_ci.review.edits import Edit, edit_at, edits_of, excerpt
from reach_ci.review.grounds import Sight, basis_of, grounds_of, surroundings
from reach_ci.review.placement import on_no_line, place_exactly
from reach_ci.review.step_outputs import Claim, Ground, KeptFinding, ModelMemory
from reach_ci.review.walkthrough import Summaries, carried_on

_MOST_NAMES = 3000


class Increment:
    """`unread` is what the model must see. `doubtful` are earlier findings there, for it to confirm or not."""

    def __init__(
        self,
        files: Sequence[FileDiff],
        recall: Recall,
        reviewer: str | None,
        code: CodeBase,
        rules: Mapping[str, str] | None = None,
    ) -> None:
        """With no `reviewer`, as in a run that has no model, the last one's work stands.

        `rules` names, by path, the guidelines that hold. A file is read again when they are new.
        """
        self._edits = {file.path: edits_of(file) for file in files} if recall.posts else {}
        self._files = {file.path: file for file in files}
        self._code = code
        self._grounds: dict[str, list[Ground]] = {}
        memory = _usable(recall, reviewer)
        self._earlier = memory
        self._is_afresh = recall.afresh
        self._reviewer = reviewer or memory.reviewer
        self._read = set(() if recall.afresh else memory.edits)
        for edits in self._edits.values():
            if _name_of_all(edits) in self._read:
                self._read |= {edit.name for edit in edits}
        self._rules = memory.rules if rules is None else sorted(set(rules.values()))
        under_new_rules = [path for path, name in (rules or {}).items() if name not in memory.rules]
        for path in (*under_new_rules, *recall.reopened.values()):
            self._read -= {edit.name for edit in self._edits.get(path, ())}
        code.load(kept.claim.path for kept in memory.findings)
        earlier = [(kept, finding) for kept in memory.findings if (finding := self._place_again(kept))]
        shaken = [finding for kept, finding in earlier if self._is_shaken(kept, finding)]
        self._read -= {edit.name for finding in shaken for edit in self._edits_of(finding)}
        self._standing: list[Finding] = []
        self.doubtful: list[Finding] = []
        for kept, finding in earlier:
            self._grounds[finding.fingerprint] = kept.grounds
            is_read = all(edit.name in self._read for edit in self._edits_of(finding))
            (self._standing if is_read else self.doubtful).append(finding)
        new = {path: [edit for edit in edits if edit.name not in self._read] for path, edits in self._edits.items()}
        self.unread = [excerpt(file, new[file.path]) for file in files if new[file.path]] if self._read else list(files)

    def _edit_of(self, finding: Finding) -> Edit:
        return edit_at(self._edits[finding.path or ""], finding.line or 0)

    def _edits_of(self, finding: Finding) -> list[Edit]:
        """What the model must read to judge it. For one on no line, that is its file, or else the whole change."""
        if finding.line:
            return [self._edit_of(finding)]
        return self._edits.get(finding.path or "") or [edit for edits in self._edits.values() for edit in edits]

    def _is_shaken(self, kept: KeptFinding, finding: Finding) -> bool:
        if kept.basis:
            return kept.basis != basis_of(finding, kept.grounds, self._files, self._code)
        near = surroundings(finding, self._code)
        return any(edit.line in near and edit.name not in self._read for edit in self._edits[finding.path or ""])

    def _place_again(self, kept: KeptFinding) -> Finding | None:
        if not kept.edit:
            return on_no_line(kept.claim) if kept.basis and self._files else None
        if not (file := self._files.get(kept.claim.path)):
            return None
        edit = next((edit for edit in self._edits[file.path] if edit.name == kept.edit), None)
        line = edit.line + kept.offset if edit else None
        finding = place_exactly(structs.replace(kept.claim, line=line), file, self._code)
        # A fix often leaves the old line behind as a removed one, or as part of a longer one.
        if finding and finding.quote == kept.claim.quote and (finding.old_line is not None) == kept.removed:
            is_a_twin = edit is None and self._edit_of(finding).name in self._read
            return None if is_a_twin else finding
        self._read.discard(kept.edit)
        return None

    def standing(self, failed: Collection[str]) -> list[Finding]:
        def is_unjudged(finding: Finding) -> bool:
            return finding.path in failed if finding.path in self._files else bool(failed)

        return self._standing + list(filter(is_unjudged, self.doubtful))

    def rests_on(self, finding: Finding, sights: Sequence[Sight]) -> None:
        """A finding that is reported again keeps its earlier grounds too."""
        self._grounds[finding.fingerprint] = grounds_of(sights, self._grounds.get(finding.fingerprint, []), self._code)

    def memory(
        self, findings: Sequence[Finding], failed: Collection[str], usage: Usage, told: Summaries
    ) -> ModelMemory:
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
        walkthrough = carried_on([] if self._is_afresh and told else self._earlier.walkthrough, told, self._edits)
        return ModelMemory(self._reviewer, sorted(names), kept, self._earlier.usage + usage, walkthrough, self._rules)

    def _keep(self, finding: Finding) -> KeptFinding:
        claim = Claim(
            path=finding.path or "",
            quote=finding.quote,
            scenario=finding.body,
            title=finding.title,
            severity=finding.severity,
            replacement=finding.suggestion,
        )
        grounds = self._grounds.get(finding.fingerprint, [])
        basis = basis_of(finding, grounds, self._files, self._code)
        if not finding.line:
            return KeptFinding(claim, "", 0, False, grounds, basis)
        edit = self._edit_of(finding)
        return KeptFinding(claim, edit.name, finding.line - edit.line, finding.old_line is not None, grounds, basis)


def _name_of_all(edits: Sequence[Edit]) -> str:
    return fingerprint(*(edit.name for edit in edits))[:12]


def model_memory(memory: Mapping[str, Any]) -> ModelMemory:
    try:
        return msgspec.convert(memory.get("model", {}), ModelMemory)
    except msgspec.ValidationError:
        return ModelMemory()


def _usable(recall: Recall, reviewer: str | None) -> ModelMemory:
    memory = model_memory(recall.memory)
    return memory if reviewer in (None, memory.reviewer) else ModelMemory(usage=memory.usage)
