"""Work out what is new since the last review, and which of its findings still stand."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import UNSET, structs

from reach_ci.calls.context import Context
from reach_ci.core.records import Finding, Usage, fingerprint
from reach_ci.git.diff import FileDiff
from reach_ci.merge_requests.recall import Recall
from reach_ci.review.code_base import CodeBase
from reach_ci.review.dismissals import is_at
from reach_ci.review.edits import Edit, edit_at, edits_of, excerpt
from reach_ci.review.grounds import Sight, basis_of, grounds_of, surroundings
from reach_ci.review.masked_hunks import masked
from reach_ci.review.placement import on_no_line, place_exactly, says_the_same
from reach_ci.review.step_outputs import Change, Claim, KeptFinding, ModelMemory
from reach_ci.review.taken_back import TakenBack, beside_gaps, extents_of
from reach_ci.review.walkthrough import Summaries, carried_on

_MOST_NAMES = 3000
_MOST_CLEARED = 30


def source_files(change: Change, context: Context) -> list[FileDiff]:
    return [masked(file, context.redactor) for file in change.files if file.treatment == "source" and not file.reason]


class Increment:
    """`unread` is what the model must see. `doubtful` are earlier findings there, for it to confirm or not.

    `shaken` are the earlier findings whose code has changed, and `revived` the cleared ones whose code has.
    `passed_over` counts the edits that would be read again, for one that is gone, if that cost less.
    """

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
        code.load(kept.claim.path for kept in (*memory.findings, *(memory.cleared or ())))
        earlier = []
        for kept in memory.findings:
            if finding := self._place_again(kept):
                earlier.append((kept, finding))
            elif not self._quoted(kept):
                self._read.discard(kept.edit)
        cleared = [(kept, finding) for kept in memory.cleared or () if (finding := self._place_again(kept))]
        self._cleared = [finding for _, finding in cleared]
        self._kept = {finding: kept for kept, finding in (*cleared, *earlier)}
        self.shaken = [finding for kept, finding in earlier if self._is_shaken(kept, finding)]
        self.revived = [finding for kept, finding in cleared if self._is_shaken(kept, finding)]
        leaning, self.passed_over = self._leaning_on_what_is_gone()
        self._read -= {edit.name for edit in leaning}
        self._read -= {edit.name for finding in (*self.shaken, *self.revived) for edit in self._edits_of(finding)}
        self._grounds = {finding.fingerprint: kept.grounds for finding, kept in self._kept.items()}
        self._standing: list[Finding] = []
        self.doubtful: list[Finding] = []
        for _, finding in earlier:
            is_read = all(edit.name in self._read for edit in self._edits_of(finding))
            (self._standing if is_read else self.doubtful).append(finding)
        new = {path: [edit for edit in edits if edit.name not in self._read] for path, edits in self._edits.items()}
        self.unread = [excerpt(file, new[file.path]) for file in files if new[file.path]] if self._read else list(files)
        is_as_before = not (self.unread or self._gone())
        self._spare = _MOST_NAMES - sum(map(len, self._edits.values()))
        self._extents = memory.extents if is_as_before or not recall.posts else extents_of(files, code, self._spare)

    def _gone(self) -> set[str]:
        names = {edit.name for edits in self._edits.values() for edit in edits}
        return set(self._earlier.edits) - names - set(map(_name_of_all, self._edits.values()))

    def _leaning_on_what_is_gone(self) -> tuple[list[Edit], int]:
        if not (self._read and (gone := self._gone())):
            return [], 0
        earlier, edits = self._earlier, [edit for edits in self._edits.values() for edit in edits]
        if earlier.extents is UNSET:  # An earlier release did not record where they stood.
            return edits if len(gone) > sum(edit.name not in self._read for edit in edits) else [], 0
        gaps = beside_gaps(earlier.edits, [edit.name for edit in edits])
        read = {path: [edit for edit in each if edit.name in self._read] for path, each in self._edits.items()}
        return TakenBack(earlier.extents, gaps, self._files, self._code).bore_on(read)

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
        if not (finding := self._quoted(kept)):
            return None
        is_edit_gone = all(edit.name != kept.edit for edit in self._edits[kept.claim.path])
        is_a_twin = is_edit_gone and self._edit_of(finding).name in self._read
        return None if is_a_twin else finding

    def _quoted(self, kept: KeptFinding) -> Finding | None:
        if not (file := self._files.get(kept.claim.path)):
            return None
        edit = next((edit for edit in self._edits[file.path] if edit.name == kept.edit), None)
        line = edit.line + kept.offset if edit else None
        finding = place_exactly(structs.replace(kept.claim, line=line), file, self._code)
        # A fix often leaves the old line behind as a removed one, or as part of a longer one.
        is_the_same = finding and finding.quote == kept.claim.quote and (finding.old_line is not None) == kept.removed
        return finding if is_the_same else None

    def _is_unjudged(self, finding: Finding, failed: Collection[str]) -> bool:
        return finding.path in failed if finding.path in self._files else bool(failed)

    def standing(self, failed: Collection[str]) -> list[Finding]:
        return self._standing + [finding for finding in self.doubtful if self._is_unjudged(finding, failed)]

    def rests_on(self, finding: Finding, sights: Sequence[Sight]) -> None:
        """A finding that is reported again keeps its earlier grounds too."""
        self._grounds[finding.fingerprint] = grounds_of(sights, self._grounds.get(finding.fingerprint, []), self._code)

    def memory(
        self, findings: Sequence[Finding], failed: Collection[str], usage: Usage, told: Summaries
    ) -> ModelMemory:
        """Holds no line number, so that a clean rebase leaves it the same."""
        kept = [self._keep(finding, failed) for finding in findings] if self._edits else []
        walkthrough = carried_on([] if self._is_afresh and told else self._earlier.walkthrough, told, self._edits)
        cleared = latest_cleared([self._keep(finding, failed) for finding in self._cleared_now(findings, failed)])
        return ModelMemory(
            self._reviewer,
            self._names_read(failed),
            kept,
            self._earlier.usage + usage,
            walkthrough,
            self._rules,
            self._extents,
            cleared or UNSET,
        )

    def _names_read(self, failed: Collection[str]) -> list[str]:
        """In the change's order, which tells a later run where one that is gone stood."""
        names: dict[str, list[str]] = {}
        excess = -self._spare
        for path, edits in sorted(self._edits.items(), key=lambda item: -len(item[1])):
            read = [edit.name for edit in edits if path not in failed or edit.name in self._read]
            # A comment has only so much room. A file that is named whole is read whole again once it changes.
            if excess > 0 and len(read) == len(edits) > 1:
                read, excess = [_name_of_all(edits)], excess - len(read) + 1
            names[path] = read
        in_order = [name for path in self._edits for name in names[path]]
        return sorted(in_order) if self._extents is UNSET else in_order

    def _cleared_now(self, findings: Sequence[Finding], failed: Collection[str]) -> list[Finding]:
        def is_reported(earlier: Finding) -> bool:
            return any(
                each.fingerprint == earlier.fingerprint
                or (is_at(each, earlier.path, earlier.line) and says_the_same(each, earlier))
                for each in findings
            )

        # One on no line would have its whole file read at every push, so the model lets it go for good.
        let_go = [
            each for each in (*self.doubtful, *self.revived) if not (each.line or self._is_unjudged(each, failed))
        ]
        return [each for each in (*self._cleared, *self.doubtful) if not (each in let_go or is_reported(each))]

    def _keep(self, finding: Finding, failed: Collection[str]) -> KeptFinding:
        claim = Claim(
            path=finding.path or "",
            quote=finding.quote,
            scenario=finding.body,
            title=finding.title,
            severity=finding.severity,
            replacement=finding.suggestion,
        )
        grounds = self._grounds.get(finding.fingerprint, [])
        # Until it is judged, it has to remember that its code changed.
        waiting = self._kept.get(finding) if self._is_unjudged(finding, failed) else None
        basis = (waiting and waiting.basis) or basis_of(finding, grounds, self._files, self._code)
        if not finding.line:
            return KeptFinding(claim, "", 0, False, grounds, basis)
        edit = self._edit_of(finding)
        return KeptFinding(claim, edit.name, finding.line - edit.line, finding.old_line is not None, grounds, basis)


def latest_cleared(cleared: Sequence[KeptFinding]) -> list[KeptFinding]:
    """With only what it takes to ask about them again, since a marker has only so much room."""
    return [
        structs.replace(kept, claim=structs.replace(kept.claim, scenario="", replacement=None))
        for kept in cleared[-_MOST_CLEARED:]
    ]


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
